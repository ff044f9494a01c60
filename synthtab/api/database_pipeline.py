"""The pipeline of a database: hold out, fit, sample, check and report. It prints nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from synthtab.api.assessment import Assessment, sourced
from synthtab.api.database_assessment import assess_database
from synthtab.api.database_checks import check_scale
from synthtab.api.database_reading import Database
from synthtab.api.destination import Declarations, Destination
from synthtab.api.frames import storable
from synthtab.api.provenance import database_provenance_of
from synthtab.api.run import KEPT_ROWS, OUTSIDE, ReportOptions, Run
from synthtab.core.errors import SynthtabError
from synthtab.core.notices import notify
from synthtab.core.position import Position
from synthtab.database.conforming import kept_in
from synthtab.database.holdout import is_only_referred_to, split
from synthtab.database.options import DatabaseOptions
from synthtab.database.polymorphic import with_targets
from synthtab.database.profile import DatabaseProfile
from synthtab.database.stages import plan_of
from synthtab.database.tables import Frames
from synthtab.evaluation import check_learner
from synthtab.evaluation.database.utility import check_targets
from synthtab.identifiers import overlap
from synthtab.io import Dialect, Sink
from synthtab.model.database.fit import fit_database
from synthtab.model.database.fitted import DatabaseModel
from synthtab.model.options import FitOptions
from synthtab.training import training_cells

FINDING = "Finding keys"


class DatabasePipeline(Run):
    _written = 0  # rows of the last copy

    def generate(
        self,
        real: Database,
        out: Destination,
        model_path: Path | None,
        options: DatabaseOptions,
        fit_options: FitOptions,
        scale: float,
        report_options: ReportOptions,
        holdout_sink: Sink | None,
        replicates: Sequence[Destination] = (),
    ) -> Assessment | None:
        """Every stage. Whatever can be refused is refused before training."""
        check_scale(scale)
        _check_private(real, fit_options)
        if report_options.wanted:
            check_learner()
        share, is_usual = report_options.share, report_options.holdout_share is None
        with self.listener.progress(FINDING):
            profile, holdout = split(real.frames, options, share, self.seed, is_usual)
        check_targets(profile.schema, targets := report_options.targets)
        layout, analyses = profile.tables.layout, report_options.analyses
        analyses.of_database(profile, [], None, self.seed)
        out.prepare(profile.schema)
        out.sink.check_room(
            {n: round(rows * scale) for n, rows in real.rows.items() if not layout.tables[n].copied}
        )
        held_out = rows_in(real.frames) - rows_in(profile.tables.frames)
        if holdout_sink:
            notify(holdout_sink.write([holdout]))
            self.listener.wrote_holdout(holdout_sink.path, held_out)

        growth = _growth(profile, real, share)
        model = self.fit(profile, fit_options, real.dialects, growth, model_path, held_out)
        keep = max(KEPT_ROWS, rows_in(real.frames))
        synthetic, written = self.write(model, scale, out, keep), self._written
        further = [
            self.write(model, scale, place, keep * bool(analyses.formulas), number)
            for number, place in enumerate(replicates, 1)
        ]
        self._check_identifiers(profile, [holdout] * bool(held_out), synthetic)
        if not report_options.wanted:
            return None
        caveats = [OUTSIDE] * options.is_private
        if (kept := rows_in(synthetic)) < written:
            caveats.append(
                f"The report looks at the copy's first subjects, with {kept:,} of its "
                f"{written:,} rows. Its sizes are theirs."
            )
        notify(caveats)
        provenance = database_provenance_of(model.manifest, self._fit_seconds, caveats)
        unseen = holdout if held_out else None
        name = out.sink.path.name
        own = analyses.of_database(profile, [synthetic, *further], unseen, self.seed)
        assessment = assess_database(
            profile, synthetic, unseen, self.seed, self.listener, name, provenance, targets, own
        )
        return sourced(assessment, rows=sum(real.rows.values()))

    def fit_and_save(
        self, real: Database, path: Path, options: DatabaseOptions, fit_options: FitOptions
    ) -> None:
        _check_private(real, fit_options)
        with self.listener.progress(FINDING):
            profile = DatabaseProfile(real.frames, options)
        self.fit(profile, fit_options, real.dialects, _growth(profile, real, 0), path)

    def fit(
        self,
        profile: DatabaseProfile,
        options: FitOptions,
        dialects: Mapping[str, Dialect],
        growth: Mapping[str, float] | None = None,
        save_to: Path | None = None,
        held_out: int = 0,
    ) -> DatabaseModel:
        """`growth` is how many times its rows in the profile each root has in the real database."""
        is_private = options.budget is not None
        if not is_private:
            with self.listener.progress("Finding rules"):
                plan_of(profile)
        self.listener.profiled_database(profile, held_out)
        notify(profile.schema.notices)
        kept = {
            name: each.public() if is_private else storable(each, *profile.schema.shown_in(name))
            for name, each in dialects.items()
        }

        def train(device: torch.device) -> DatabaseModel:
            begun = [""]

            def on_step(done: int, total: int) -> None:
                advance(done, total, begun[-1])

            with self.listener.progress("Training") as advance:
                model = fit_database(profile, options, self.seed, device, on_step, begun.append)
            manifest = replace(model.manifest, dialects=kept, growth=dict(growth or {}))
            return DatabaseModel(manifest, model.networks)

        cells = sum(training_cells(each.size, len(each.rows)) for each in profile.linked.values())
        return self._trained(train, cells, is_private, save_to)

    def blocks(
        self,
        model: DatabaseModel,
        scale: float,
        rng: np.random.Generator,
        position: Position,
        out: Destination | None = None,
    ) -> Iterator[dict[str, pd.DataFrame]]:
        check_scale(scale)
        manifest, sizes = model.manifest, model.manifest.sizes(scale)
        cells = sum(sizes[stage.table] * len(stage.own) for stage in manifest.plan.stages)
        typed = bool(out and out.sink.needs_types)
        drawn: Iterator[Frames] = model.on(self._device_for(cells)).frames(
            scale, rng, typed, position
        )
        drawn = with_targets(drawn, manifest.schema.source, rng)
        declarations = out.declarations if out else Declarations.of(manifest.dialects)
        labels = frozenset[str]().union(*(each.codec.pools.labels for each in manifest.stages))
        kept = kept_in(manifest.schema, manifest.plan, labels)
        return declarations.met_by(drawn, manifest.schema.source, kept, rng, position)

    def write(
        self,
        model: DatabaseModel,
        scale: float,
        out: Destination,
        keep: int = 0,
        replicate: int = 0,
    ) -> dict[str, pd.DataFrame]:
        """Returns the first subjects of each root, with about `keep` rows or more."""
        written = Counter(dict.fromkeys(model.manifest.dialects, 0))
        drawn = self.blocks(model, scale, *self.position.next_batch(self.seed, replicate), out)
        kept: list[Frames] = []
        sizes = model.manifest.sizes(scale)
        expected = {name: round(sizes[name]) for name in written if name in sizes}
        out.sink.check_room(expected)

        def blocks() -> Iterator[Frames]:
            for block in drawn:
                before = [written[name] for name in block]
                if keep and (sum(before) < keep or not all(before)):
                    kept.append({name: out.as_drawn(name, each) for name, each in block.items()})
                yield block
                written.update({name: len(frame) for name, frame in block.items()})
                advance(done := written.total(), max(sum(expected.values()), done, 1))

        with self.listener.progress("Sampling") as advance:
            self.gate.write(out.sink, blocks())
        self._written = written.total()
        self.gate.then(lambda: self.listener.wrote_database(out.sink.path, written, self.seed))
        self.gate.then(self._save_position)
        return whole_tables(kept)

    def _check_identifiers(
        self, profile: DatabaseProfile, holdouts: Iterable[Frames], synthetic: Frames
    ) -> None:
        made, *unseen = map(profile.schema.joined, [synthetic, *holdouts])
        overlaps = []
        for name, schema in profile.schema.schemas.items():
            if not profile.schema.layout.tables[name].copied:
                real = [profile.texts[name], *(schema.texts(each.frame(name)) for each in unseen)]
                known = {column: pd.concat(part[column] for part in real) for column in real[0]}
                texts = schema.texts(made.frame(name))
                found = overlap(known, texts, schema.identifiers, schema.locale)
                overlaps += [replace(each, column=f"{name}.{each.column}") for each in found]
        self.listener.checked(overlaps)


def whole_tables(blocks: Iterable[Frames]) -> dict[str, pd.DataFrame]:
    parts = defaultdict(list)
    for block in blocks:
        for name, frame in block.items():
            parts[name].append(frame)
    filled = {name: list(filter(len, frames)) or frames[:1] for name, frames in parts.items()}
    return {name: pd.concat(frames, ignore_index=True) for name, frames in filled.items()}


def _growth(profile: DatabaseProfile, real: Database, share: float) -> dict[str, float]:
    """By the highest of a root's tables that is not hidden. A private model is told no count."""
    layout, frames, growth = profile.schema.layout, profile.tables.frames, dict[str, float]()
    if profile.options.is_private:
        return {r: 1 / (1 - share) for r in layout.roots if not is_only_referred_to(layout, r)}
    for name in (name for name in layout.tables if name in frames and len(frames[name])):
        growth.setdefault(layout.root_of(name), real.rows[name] / len(frames[name]))
    return {root: growth[root] for root in layout.roots if root in growth}


def rows_in(frames: Frames) -> int:
    return sum(map(len, frames.values()))


def _check_private(real: Database, options: FitOptions) -> None:
    if options.budget and real.is_sample:
        raise SynthtabError(
            "A private fit needs every row in memory, and these tables have too many. Keep each "
            "subject by the toss of a coin, with its rows in every table, and fit on those."
        )
