"""Finding the numbers that are a product of other columns and of a factor that a label fixes."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from synthtab.core.cells import Floats, Ints, Measure, Rows, count_subjects, take, twins_of
from synthtab.core.errors import SynthtabError
from synthtab.core.precision import Precision
from synthtab.rules.factored import Factored
from synthtab.rules.formula import Formula
from synthtab.rules.precedence import Precedence
from synthtab.rules.rule import EVIDENCE, Rule
from synthtab.rules.terms import FUNCTIONS, Product, Term

MOST_KEYS, MOST_NUMBERS, MOST_PARTS = 12, 24, 4
FEWEST_TWINS, MOST_TWINS = 20, 200
FEWEST_VALUES = 10  # of a target
MOST_DECIMALS = 8
HOLDS = 0.95  # of the rows that follow another of their label
LEAST_BY_CHANCE = 0.3  # the share of rows that another row's factor must miss


def find_factors(
    rows: Rows,
    measures: Mapping[str, Measure],
    subjects: Ints,
    min_count: int,
    rules: Sequence[Rule],
    known: Collection[str],
) -> list[Factored]:
    """At most one for each column that no formula among the `rules` gives."""
    plain = [name for name in rows if name.partition("(")[0] not in FUNCTIONS]
    sizes = {name: len(pd.unique(rows[name].numbers)) for name in plain}
    numbers = [name for name in plain if measures[name] == "number" and sizes[name] > 1]
    numbers = sorted(numbers, key=lambda name: -sizes[name])[:MOST_NUMBERS]
    keys = [name for name in plain if measures[name] == "category"]
    keys = sorted(keys, key=lambda name: -len(rows[name].labels.categories))[:MOST_KEYS]
    given = {*known, *(rule.target for rule in rules if isinstance(rule, Formula))}
    targets = [name for name in numbers if name not in given and sizes[name] >= FEWEST_VALUES]
    if not (targets and numbers[1:]):
        return []
    screens = [_Screen(key, rows, numbers, subjects) for key in keys]
    screens = [screen for screen in screens if screen.size >= FEWEST_TWINS]
    found, precedence = list[Factored](), Precedence(rules, known)

    def add(guesses: Iterator[Factored]) -> None:
        learned = [_learned(guess, rows, subjects, min_count) for guess in guesses]
        rule, share = max(learned, key=lambda each: each[1], default=(None, 0))
        if rule and share >= HOLDS and precedence.add(rule.target, rule.columns):
            found.append(rule)

    # Gains are likelier to be the totals than losses are, so a profit follows its sales.
    for target in sorted(targets, key=lambda name: bool((rows[name].numbers < 0).any())):
        before = len(found)
        add(guess for rule in found[:before] for guess in _remainders(rule, target, screens))
        if len(found) == before:
            add(guess for screen in screens for guess in screen.guesses(target))
    return found


def confirmed_factors(rule: Factored, rows: Rows, subjects: Ints, min_count: int) -> Factored:
    """A declared rule that the rows bear out, with its factors."""
    rule, share = _learned(rule, rows, subjects, min_count)
    if share < HOLDS:
        raise SynthtabError(
            f"The table does not bear out the declared rule {str(rule)!r}: each label must have "
            f"its own factor in {HOLDS:.0%} of the rows. Take it out of the schema file."
        )
    return rule


def _learned(rule: Factored, rows: Rows, subjects: Ints, min_count: int) -> tuple[Factored, float]:
    """With the factors that enough subjects hold, and the share of rows that bear it out."""
    rule = replace(rule, precision=Precision.of(rows[rule.target].numbers))
    own, key = rule.factors_in(rows), rows[rule.key.column].labels
    usable = np.flatnonzero(~np.isnan(own) & (key.codes >= 0))
    if not len(usable):
        return rule, 0.0
    rows, subjects = take({name: rows[name] for name in rule.columns}, usable), subjects[usable]
    codes, size = key.codes[usable].astype(np.int64), len(key.categories)
    middle = pd.Series(own[usable]).groupby(codes).quantile(0.5, "lower").reindex(range(size))
    # Of the factors that give the most rows, the roundest.
    tried = np.array([*(middle.round(places) for places in range(MOST_DECIMALS)), middle])
    hits = [np.bincount(codes, ~rule.misses(rows, each[codes]), size) for each in tried]
    factors = tried[np.argmax(hits, axis=0), np.arange(size)]
    is_kept = ~rule.misses(rows, factors[codes])
    holders = count_subjects(np.where(is_kept, codes, -1), subjects, size)
    listed = np.flatnonzero(holders >= rule.threshold(rows, min_count))
    rule = replace(rule, factors=tuple((key.categories[c], float(factors[c])) for c in listed))
    labels = np.count_nonzero(holders)
    chance = rule.misses(rows, np.random.default_rng(0).permutation(factors[codes])).mean()
    evidence = -(holders.sum() - labels) * np.log1p(-min(chance, 0.99))
    if chance < LEAST_BY_CHANCE or evidence < EVIDENCE:
        return rule, 0.0
    return rule, float((is_kept.sum() - labels) / (len(codes) - labels))


class _Screen:
    """Pairs of rows with one label. In logarithms, a factor drops out of their differences."""

    def __init__(self, key: str, rows: Rows, numbers: Sequence[str], subjects: Ints) -> None:
        codes = rows[key].labels.codes.astype(np.int64)
        first, second = twins_of(codes, subjects)
        chosen = np.random.default_rng(0).permutation(np.flatnonzero(codes[first] >= 0))
        pairs = np.append(first[chosen[:MOST_TWINS]], second[chosen[:MOST_TWINS]])
        self.key, self.size = key, len(pairs) // 2
        self.rows = take({name: rows[name] for name in numbers}, pairs)
        parts = {part: self._gaps(part.value(self.rows)) for part in _parts(self.rows)}
        # A part that the label fixes, or that is mostly blank or zero, explains nothing.
        self._parts = {part: gaps for part, gaps in parts.items() if (np.abs(gaps) > 0).any()}

    def guesses(self, target: str) -> Iterator[Factored]:
        """Take on whichever part brings the pairs closest, until they agree."""
        left, chosen = self._gaps(self.rows[target].numbers), list[Product]()
        if (np.abs(left) > 0).mean() < 0.3:
            return
        options = {p: gaps for p, gaps in self._parts.items() if _name(p) != target}
        while options and len(chosen) < MOST_PARTS:
            costs = _cost(left - np.array(list(options.values())))
            if not costs.min() < 0.9 * _cost(left):
                break
            chosen.append(list(options)[costs.argmin()])
            left = left - options[chosen[-1]]
            options = {p: gaps for p, gaps in options.items() if _name(p) != _name(chosen[-1])}
        if chosen and self.agrees(guess := Factored(Term(self.key), target, _joined(chosen))):
            yield guess

    def agrees(self, guess: Factored) -> bool:
        gaps = self._gaps(guess.factors_in(self.rows))
        return bool((np.abs(gaps) < 0.01).sum() >= max(0.8 * np.isfinite(gaps).sum(), FEWEST_TWINS))

    def _gaps(self, numbers: Floats) -> Floats:
        logs = np.log(np.where(np.abs(numbers) > 0, np.abs(numbers), np.nan))
        return logs[: self.size] - logs[self.size :]


def _remainders(rule: Factored, target: str, screens: Sequence[_Screen]) -> Iterator[Factored]:
    """What is left of a total after some of its parts times another factor, such as a unit cost."""
    if rule.base or target in rule.columns:
        return
    screen = next(screen for screen in screens if screen.key == rule.key.column)
    parts = [Product((term,)) for term in rule.product.terms]
    parts += [Product((), rates=(rate,)) for rate in rule.product.rates]
    for some in (each for size in range(len(parts)) for each in combinations(parts, size + 1)):
        if screen.agrees(guess := Factored(rule.key, target, _joined(some), rule.target)):
            yield guess


def _parts(rows: Rows) -> Iterator[Product]:
    """Each column, and each that may be a rate as 1 plus or minus it."""
    for name, cells in rows.items():
        yield Product(((name, 1.0),))
        if not ((cells.numbers < 0) | (cells.numbers > 100)).any():
            scale = 0.01 if (cells.numbers > 1).any() else 1.0
            yield from (Product((), rates=((name, sign * scale),)) for sign in (-1, 1))


def _name(part: Product) -> str:
    return (part.terms or part.rates)[0][0]


def _joined(parts: Sequence[Product]) -> Product:
    terms = sorted(term for part in parts for term in part.terms)
    return Product(tuple(terms), rates=tuple(sorted(rate for part in parts for rate in part.rates)))


def _cost(gaps: Floats) -> Floats:
    """A pair that cannot be compared counts as one that is far apart."""
    return np.asarray(np.nan_to_num(np.abs(gaps).clip(max=1), nan=0.5).mean(axis=-1))
