"""What is asked of a sample beyond its size: conditions, balanced shares, and fairness."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from synthtab.core.cells import DAY, Bools, Cells, Floats, Rows, Value, concatenate, take
from synthtab.core.counter_rng import CounterRNG
from synthtab.core.errors import SynthtabError
from synthtab.model.fitted import FittedModel
from synthtab.model.vocabulary import Vocabulary
from synthtab.rules import (
    Comparison,
    Condition,
    Membership,
    parse_balance,
    parse_condition,
    parse_fair,
)
from synthtab.rules.lookup import Among
from synthtab.rules.order import Bound
from synthtab.rules.parity import Parity
from synthtab.rules.terms import PARTS, Term
from synthtab.runtime.devices import generator_on
from synthtab.runtime.pool import worker_pool
from synthtab.sampling import ConditionalSampler

MOST_BALANCED = 100  # values
PILOT_ROWS = 4000  # that show which values occur under conditions
SLACK = 0.011  # in the sum of the shares, so that three times 0.33 will do

Where = str | Sequence[str]


@dataclass(frozen=True)
class Conditions:
    conditions: tuple[Condition, ...] = ()
    balanced: Term | None = None
    shares: tuple[tuple[Among, float], ...] = ()  # if none are stated, they are equal
    fair: tuple[Term, ...] = ()  # the target, and then the sensitive columns

    @classmethod
    def read(
        cls, vocabulary: Vocabulary, where: Where, balance: str | None, fair: str | None = None
    ) -> Self:
        measures, texts = vocabulary.schema.measures, [where] if isinstance(where, str) else where
        if not isinstance(texts, Sequence) or {*map(type, (*texts, balance or ""))} != {str}:
            raise SynthtabError('Give conditions and shares as text, such as "age >= 65".')
        found = [c for text in texts for c in parse_condition(text, measures, vocabulary.read)]
        for name in dict.fromkeys(name for condition in found for name in condition.columns):
            _check_possible(name, [each for each in found if _is_simple(each, name)], vocabulary)
            _check_calendar(name, found, vocabulary)
        terms = () if fair is None else _fair_terms(fair, vocabulary)
        if balance is None:
            return cls(tuple(found), fair=terms)
        term, stated = parse_balance(balance, measures, vocabulary.read)
        for value in stated:
            _check_possible(term.column, [Membership(term, Among((value,)))], vocabulary)
        return cls(tuple(found), term, _shares(term, stated, vocabulary), terms)

    def met_by(self, rows: Rows) -> Bools:
        blank = np.zeros(len(next(iter(rows.values()))), dtype=bool)
        return ~np.any([blank, *(condition.broken(rows) for condition in self.conditions)], axis=0)

    def parity(self, rows: Rows) -> Parity:
        """The groups and outcomes among these rows."""
        parity = Parity.of(self.fair, rows)
        whole = [bins.term for bins in (parity.target, *parity.sensitive) if not bins.cuts]
        if self.balanced and self.balanced not in whole:
            raise SynthtabError(
                "A fair copy can be balanced only by its target or by a sensitive column, and only "
                f"by one that is not cut into ranges. Leave out the balance of {self.balanced}."
            )
        return parity

    def __bool__(self) -> bool:
        """Whether it asks for anything but fairness."""
        return bool(self.conditions or self.balanced)


class BalancedSampler:
    """The source of `count` rows that meet the conditions. Each value gets its share exactly."""

    def __init__(self, model: FittedModel, asked: Conditions, count: int, rng: np.random.Generator):
        network, codec = model.network, model.manifest.codec.alone
        self.notices: list[str] = []
        groups = self._groups(model, asked, generator_on(network.device, rng))
        self._share_out([share for _, share in groups], count, rng)
        seeded = [(conditions, generator_on(network.device, rng)) for conditions, _ in groups]
        with worker_pool(network.device) as pool:
            self._samplers = list(
                pool.map(lambda job: ConditionalSampler(network, codec, *job), seeded)
            )
        least = model.manifest.min_count / model.manifest.training_rows
        self.notices += [
            f"The model expects fewer than {model.manifest.min_count} real rows to meet "
            f"{' and '.join(map(str, sampler.conditions))}. Such rows are mostly its guesswork, "
            "and may lean on a few people."
            for sampler in self._samplers
            if sampler.share < least
        ]

    @property
    def parts(self) -> tuple[list[Sequence[Condition]], Floats, Floats]:
        """Each part's conditions, its share of the sample, and the chance that a row meets them."""
        chances = np.array([sampler.share for sampler in self._samplers])
        return [sampler.conditions for sampler in self._samplers], self._shares, chances

    def __call__(self, numbers: range, generator: torch.Generator) -> Rows:
        places = self._rng.shuffle(np.array(numbers, dtype=np.int64), max(self._count, 1))
        groups = np.searchsorted(self._ends, places, side="right")
        sizes = np.bincount(groups, minlength=len(self._samplers)).tolist()
        pairs = zip(self._samplers, sizes, strict=True)
        drawn = [each.sample(size, generator) for each, size in pairs if size or not numbers]
        return take(concatenate(drawn), groups.argsort(kind="stable").argsort())

    def _share_out(self, shares: Sequence[float], count: int, rng: np.random.Generator) -> None:
        self._count, self._rng = count, CounterRNG(int(rng.integers(2**63)))
        ends = np.cumsum(shares)
        self._shares = np.diff(ends, prepend=0) / ends[-1]
        self._ends = np.round(count * ends / ends[-1])

    def _groups(
        self, model: FittedModel, asked: Conditions, generator: torch.Generator
    ) -> list[tuple[tuple[Condition, ...], float]]:
        """The conditions on each part of the sample, and its share."""
        if not (term := asked.balanced):
            return [(asked.conditions, 1.0)]
        shares = asked.shares or [
            (Among((value,)), 1.0) for value in self._values(model, asked, term, generator)
        ]
        return [((*asked.conditions, Membership(term, among)), share) for among, share in shares]

    def _values(
        self, model: FittedModel, asked: Conditions, term: Term, generator: torch.Generator
    ) -> list[Value]:
        """Those that get equal shares: all but the blank, and what conditions exclude."""
        codec, name = model.manifest.codec.alone, term.column
        listed = Vocabulary.of_model(model.manifest.schema, codec).lists.get(name, ())
        simple = [each for each in asked.conditions if _is_simple(each, name)]
        values: list[Value] = [v for v in listed if v is not None and _meets(v, name, simple)]
        if values and len(simple) < len(asked.conditions):
            sampler = ConditionalSampler(model.network, codec, asked.conditions, generator)
            seen = set(sampler.sample(PILOT_ROWS, generator)[name].factorise()[1])
            if not seen.issuperset(values):
                values = [value for value in values if value in seen]
                self.notices.append(
                    f"Equal shares go to the values of {name!r} that occur under the conditions, "
                    f"which are {len(values)} of its {len(listed)}."
                )
        if not 0 < len(values) <= MOST_BALANCED:
            raise SynthtabError(
                f"Equal shares need a column with a list of up to {MOST_BALANCED} values, and "
                f'{name!r} has none. State the shares, as in "{term}: a=0.3, b=0.7".'
            )
        return values


def _shares(
    term: Term, stated: Mapping[Value, float], vocabulary: Vocabulary
) -> tuple[tuple[Among, float], ...]:
    """What the stated shares leave goes to all other values together."""
    shares = [(Among((value,)), share) for value, share in stated.items() if share]
    total = sum(stated.values())
    if total > 1 + SLACK:
        raise SynthtabError(
            f"The shares add up to {total:g}, which is more than 1. "
            "Write each as a fraction, such as 0.3, or with a sign, such as 30%."
        )
    if not stated or total > 1 - SLACK:
        return tuple(shares)
    if term.column in vocabulary.lists and set(vocabulary.lists[term.column]) <= set(stated):
        raise SynthtabError(
            f"The shares add up to {total:g}, and {term.column!r} has no other value to take the "
            "rest. Make them add up to 1."
        )
    return (*shares, (Among(tuple(stated), negated=True), 1 - total))


def _fair_terms(text: str, vocabulary: Vocabulary) -> tuple[Term, ...]:
    if not isinstance(text, str):
        raise SynthtabError('Give the columns of a fair copy as text, as in "income: sex, race".')
    terms = parse_fair(text, vocabulary.schema.measures, vocabulary.read)
    hierarchy = vocabulary.schema.hierarchy
    if changing := [term for term in terms if hierarchy and hierarchy.depth_of(term.column)]:
        raise SynthtabError(
            f"{changing[0]} changes within a subject's history, and a fair copy chooses among "
            "whole histories. Name columns that are constant for a subject, or fit with "
            "--independent-rows."
        )
    return terms


def _is_simple(condition: Condition, name: str, parts: Collection[str | None] = (None,)) -> bool:
    """Whether it sets this whole column, or else one of these parts of it, against constants."""
    test = condition.rule if isinstance(condition, Comparison) else condition
    if not isinstance(test, Bound | Membership):
        return False
    return test.term.column == name and test.term.part in parts


def _meets(value: Value, name: str, conditions: Sequence[Condition]) -> bool:
    cells = Cells.of_numbers([value]) if isinstance(value, float) else Cells.of_labels([value])
    return not any(condition.broken({name: cells})[0] for condition in conditions)


def _check_possible(name: str, conditions: Sequence[Condition], vocabulary: Vocabulary) -> None:
    """Try the values at which the conditions turn. If none passes, no value does."""
    turns: list[Value] = [*vocabulary.labels[name], *(vocabulary.spans.get(name) or ())]
    for condition in conditions:
        test = condition.rule if isinstance(condition, Comparison) else condition
        turns += test.among.values if isinstance(test, Membership) else []
        turns += [test.constant] if isinstance(test, Bound) else []
    numbers = [turn for turn in turns if isinstance(turn, float)]
    numbers += [0.0] * (vocabulary.schema.measures[name] != "category")
    turns += [float(np.nextafter(n, side)) for n in numbers for side in (-np.inf, np.inf)]
    passing = [value for value in turns if _meets(value, name, conditions)]
    if any(vocabulary.has(name, value) for value in passing):
        return
    cause = vocabulary.lacking(name, passing[0]) if passing else "No value does."
    raise SynthtabError(f"No row can meet {' and '.join(map(str, conditions))}. {cause}")


def _check_calendar(name: str, found: Sequence[Condition], vocabulary: Vocabulary) -> None:
    """Try conditions on the parts of a date on every day that the model can give."""
    conditions = [each for each in found if _is_simple(each, name, set(PARTS) - {"hour"})]
    if not (conditions and (span := vocabulary.spans.get(name))):
        return
    days = {name: Cells.of_numbers(np.append(np.arange(*span, DAY), [span[1], np.nan]))}
    if np.any([condition.broken(days) for condition in conditions], axis=0).all():
        wanted = " and ".join(map(str, conditions))
        raise SynthtabError(f"No row can meet {wanted}. {vocabulary.range_of(name)}")
