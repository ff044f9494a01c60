"""From a table's prose columns to their language models, one for each level that has any."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from synthtab.codecs.given import Given
from synthtab.core.cells import Bools, Ints, headcount, take
from synthtab.core.errors import SynthtabError
from synthtab.core.wording import listed
from synthtab.evaluation.study import whole_subjects
from synthtab.identifiers.detection.links import NAME_KINDS
from synthtab.identifiers.generation.repeats import merged_histogram
from synthtab.model.prose import Prose
from synthtab.nn.language import LanguageModel, Passages
from synthtab.prose import Corpus, common_tokens, taught
from synthtab.prose.details import without_details
from synthtab.runtime.devices import generator_on
from synthtab.runtime.pool import worker_pool
from synthtab.runtime.ranks import Ranks
from synthtab.schema.profile import TableProfile, set_aside
from synthtab.training import History, OnStep
from synthtab.training.language import LanguageGradient, ScoredTexts, language_plan
from synthtab.training.stopping import EarlyStopping
from synthtab.training.table import COUNTED_ROWS, ValidatedTrainer

NARROW, WIDE, WIDE_FROM = 64, 160, 50_000  # widths, and the tokens that are worth the second
TIMES_THE_TABLE = 3  # a language model's share of the time
LONGEST = 500  # tokens of a text
MOST_CHARACTERS, MOST_ROWS = 25_000_000, 300_000  # the longest training reads no more
SCORED_ROWS, SCORED_EACH = 800, 4  # on each side, and of one subject


class ProseFit:
    """It reads the texts at once, to refuse them early, and trains after the table's network."""

    def __init__(
        self, profile: TableProfile, rng: np.random.Generator, deadline: float, on_step: OnStep
    ) -> None:
        hierarchy, levels = profile.schema.hierarchy, dict[int, list[str]]()
        for name in profile.schema.prose:
            levels.setdefault(hierarchy.depth_of(name) if hierarchy else 0, []).append(name)
        self._levels = [ProseExamples(profile, levels[depth], depth, rng) for depth in levels]
        self._rng, self._deadline, self._on_step = rng, deadline, on_step
        self._edges = np.cumsum([0, 1, *[TIMES_THE_TABLE] * len(levels)]).tolist()

    def share_of_table(self) -> tuple[float, OnStep]:
        return self._share(0) if self._levels else (self._deadline, self._on_step)

    def fit(
        self, device: torch.device, ranks: Ranks, *, is_cut: bool
    ) -> tuple[tuple[Prose, ...], tuple[LanguageModel, ...]]:
        """After Ctrl-C, which `is_cut` tells of, each network takes one step."""
        levels, networks = [], []
        for turn, examples in enumerate(self._levels, 1):
            deadline, on_step = self._share(turn)
            network, history = examples.fit(
                self._rng, device, 0 if is_cut else deadline, ranks, on_step
            )
            history = replace(history, ending="interrupt") if is_cut else history
            is_cut = history.ending == "interrupt"
            levels.append(replace(examples.prose, history=history))
            networks.append(network)
        return tuple(levels), tuple(networks)

    def _share(self, turn: int) -> tuple[float, OnStep]:
        """A network's deadline, from the time that is left, and its part of the progress bar."""
        (start, end), whole, now = self._edges[turn : turn + 2], self._edges[-1], time.monotonic()

        def on_step(step: int, steps: int) -> None:
            self._on_step(start * steps + (end - start) * step, whole * steps)

        return now + (self._deadline - now) * (end - start) / (whole - start), on_step


class ProseExamples:
    """One row for each unit of the level, with its texts as tokens."""

    def __init__(
        self, profile: TableProfile, names: Sequence[str], depth: int, rng: np.random.Generator
    ) -> None:
        schema, hierarchy = profile.schema, profile.schema.hierarchy
        rows = np.arange(len(profile))
        rows = profile.nesting.source[profile.nesting.firsts(depth)] if hierarchy else rows
        size = sum(profile.texts[name].iloc[rows].str.len().mean() for name in names)
        rows = rng.permutation(rows)[: min(int(MOST_CHARACTERS / (size + 1)), MOST_ROWS)]
        least = max(c.min_count or profile.min_count for c in schema.columns if c.name in names)
        people = profile.people[rows]
        writers = np.tile(people, (len(names), 1))

        texts = (text for name in names for text in profile.texts[name].iloc[rows].tolist())
        corpus = without_details(Corpus.of(texts, LONGEST), _names_in(profile))
        corpus = common_tokens(corpus, writers, least)
        lengths = corpus.lengths.reshape(len(names), -1)
        self._is_filled = lengths.sum(0) > 0
        if not corpus.spellings or headcount(people[self._is_filled]) < max(2 * least, 10):
            raise SynthtabError(
                f"Too few subjects have written in {listed(names)} to learn prose from the words "
                f'that {least} of them share. For filler, set kind = "text" in the schema '
                "file, or give --column NAME=text."
            )
        self._subjects = people[:, 0]

        cells = take(profile.rows, rows)
        told = (name for name in cells if not hierarchy or hierarchy.depth_of(name) <= depth)
        given = {
            name: Given.fit(
                cells[name], 1, people, profile.min_count, rng, quasi=name in profile.quasi
            )
            for name in told
        }
        choices = [_lengths(each, self._subjects, least) for each in lengths]
        width = NARROW if len(corpus.tokens) < WIDE_FROM else WIDE
        self.prose = Prose(
            dict(zip(names, choices, strict=True)), depth, given, tuple(corpus.spellings), width
        )
        bins = np.array(list(map(_nearest, lengths, choices)))
        starts = (corpus.lengths.cumsum() - corpus.lengths).reshape(lengths.shape)
        arrays = bins.T, lengths.T, starts.T, corpus.tokens, taught(corpus, writers, least)
        self._rows = Passages(self.prose.cues(cells, len(rows)), *map(torch.tensor, arrays))

    def fit(
        self,
        rng: np.random.Generator,
        device: torch.device,
        deadline: float,
        ranks: Ranks,
        on_step: OnStep,
    ) -> tuple[LanguageModel, History]:
        subjects = self._subjects
        seen, unseen = _sides(subjects, self._is_filled, rng)
        rows = self._rows.to(device)
        training = rows.take(torch.tensor(~np.isin(subjects, subjects[unseen])))
        count = len(training.lengths)
        plan = language_plan(count, int((training.lengths + 1).sum()))

        network = self.prose.network(generator_on(torch.device("cpu"), rng)).to(device)
        counted = training.take(torch.arange(min(count, COUNTED_ROWS)))
        network.start_at_frequencies(counted)
        # Memorisation is judged by all words, as a reader of the output would see them.
        known = rows._replace(counted=rows.tokens < len(self.prose.spellings))

        def scored(which: Ints) -> ScoredTexts:
            owners = np.unique(subjects[which], return_inverse=True)[1]
            if owners.max() >= ranks.count:
                own = owners % ranks.count == ranks.own
                which, owners = which[own], owners[own] // ranks.count
            return ScoredTexts(known.take(torch.tensor(which)), torch.tensor(owners))

        with worker_pool(device) as pool:
            sides, steps = (scored(seen), scored(unseen)), plan.validation_steps(count, 1)
            stopping = EarlyStopping(network, *sides, steps, pool, ranks, deadline, network)
            batch, own = math.ceil(plan.batch / ranks.count), rng.spawn(ranks.count)[ranks.own]
            gradient = LanguageGradient(network, training, batch, own, pool)
            history = ValidatedTrainer(network, plan, gradient, stopping, ranks=ranks).fit(on_step)
        network.lengths.calibrate(counted)
        return network, history


def _sides(subjects: Ints, is_filled: Bools, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The rows that memorisation is judged by: some of training subjects, and some of the rest."""
    rows = np.flatnonzero(is_filled)
    rows = rows[pd.Series(rows).groupby(subjects[rows]).cumcount() < SCORED_EACH]
    writers = pd.factorize(subjects[rows])[0]
    aside = set_aside(writers, min(math.ceil(len(rows) / 10), SCORED_ROWS), rng)
    return rows[~aside][whole_subjects(writers[~aside], SCORED_ROWS, rng)], rows[aside]


def _names_in(profile: TableProfile) -> list[str]:
    identifiers = profile.schema.identifiers
    columns = (profile.texts[name] for name, each in identifiers.items() if each.kind in NAME_KINDS)
    return [name for column in columns for name in column.unique()]


def _lengths(lengths: Ints, subjects: Ints, min_count: int) -> tuple[int, ...]:
    """0 for a blank, and others that are each a mean over enough subjects."""
    one_each = lengths[lengths > 0][np.unique(subjects[lengths > 0], return_index=True)[1]]
    return (0, *sorted({round(mean) for mean, _ in merged_histogram(one_each, min_count)}))


def _nearest(lengths: Ints, choices: tuple[int, ...]) -> Ints:
    middles = np.add(choices[1:-1], choices[2:]) / 2
    return (lengths > 0) * (1 + np.searchsorted(middles, lengths))


def prose_notices(levels: Sequence[Prose]) -> Iterator[str]:
    for prose in levels:
        history, columns = prose.history, listed(list(prose.lengths))
        assert history
        yield (
            f"The prose of {columns} has {len(prose.spellings):,} words and marks, and a "
            f"memorisation of {history.kept.memorisation:.2f}; the limit is {history.limit:.2f}."
        )
        if history.kept.memorisation > history.limit:
            yield "Read the report's privacy section before you share any of that prose."
        if history.ending in ("time", "interrupt"):
            cause = "The time cap" if history.ending == "time" else "Ctrl-C"
            yield f"{cause} ended the training for {columns} early, so it may read badly."
