"""Finding lookups and conditional values, by cross-tabulating promising pairs of columns."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from synthtab.core.cells import (
    DAY,
    NO_FIX,
    Bools,
    Floats,
    Ints,
    Measure,
    Rows,
    Value,
    count_subjects,
)
from synthtab.rules.lookup import Among, Conditional, Lookup
from synthtab.rules.rule import EVIDENCE, stands
from synthtab.rules.search.partners import MANY_COLUMNS, likeliest
from synthtab.rules.terms import PARTS, Term, past_among

MOST_NUMBERS = 2000
SCREENED_CELLS = 2e8
MOST_CASES = 5  # more conditionals on one pair of columns read better as a lookup
GLANCED_CASES, GLANCED_TWINS = 32, 32

Lines = np.recarray[Any, Any]


@dataclass(frozen=True)
class Coded:
    """A column's common values as codes. All others have the code -1, and no rule names them."""

    term: Term
    values: list[Value]
    codes: Ints
    subjects: Ints  # how many hold each value
    shares: Floats

    @classmethod
    def of(cls, term: Term, rows: Rows, subjects: Ints, min_count: int, quasi: bool) -> "Coded":
        cells = term.read(rows)
        codes, values = cells.factorise()
        holders = count_subjects(codes, subjects, len(values))
        is_number = np.array([isinstance(value, float) for value in values])
        common: Bools = holders >= cells.threshold(min_count)
        has_clock = term.is_time and not term.part and np.nansum(cells.numbers % DAY) > 0
        if quasi or has_clock:
            common &= ~is_number | [not term.is_time and value in NO_FIX for value in values]
        elif (common & is_number).sum() > MOST_NUMBERS:
            common &= ~is_number | (holders > np.sort(holders)[-MOST_NUMBERS])
        recoded = np.where(common, np.cumsum(common) - 1, -1)[codes]
        kept = [values[place] for place in np.flatnonzero(common)]
        return cls(term, kept, recoded, holders[common], np.bincount(codes)[common] / len(codes))


def coded_columns(
    rows: Rows,
    measures: Mapping[str, Measure],
    subjects: Ints,
    min_count: int,
    quasi: Collection[str],
) -> list[Coded]:
    """Those that vary and have a common value."""
    terms = (Term(name, measures[name] == "time") for name in rows)
    columns = (Coded.of(term, rows, subjects, min_count, term.column in quasi) for term in terms)
    return [column for column in columns if len(column.values) and column.shares[0] < 1]


def find_pairings(
    rows: Rows,
    measures: Mapping[str, Measure],
    subjects: Ints,
    columns: Sequence[Coded],
    min_count: int,
    known: Collection[str],
) -> list[Lookup | Conditional]:
    past = past_among(known, rows)
    times = [name for name in rows if measures[name] == "time" and name not in past]
    terms = (Term(name, True, part) for name in times for part in PARTS if part != "date")
    parts = [Coded.of(term, rows, subjects, min_count, quasi=False) for term in terms]
    parts = [part for part in parts if sum(isinstance(v, float) for v in part.values) > 1]
    lookups: list[Lookup] = []
    conditionals: list[Conditional] = []
    drawn = [column for column in columns if column.term.column not in known]
    given = [column for column in columns if column.term.column in known]
    for key, value in chain(_promising([*columns, *parts], drawn), _promising(drawn, given)):
        counts = cross_tabulate(key, value, subjects)
        if lookup := _lookup(key, value, counts, min_count):
            lookups.append(lookup)
        elif not key.term.part:
            cases = list(conditionals_of(key, value, counts))
            if len(cases) > MOST_CASES:
                lookups.append(_merged(cases))
            else:
                conditionals += cases
    simplest_first = sorted(columns, key=lambda column: len(column.values))
    ranks = {column.term: rank for rank, column in enumerate(simplest_first)}
    return [*lookups, *_without_implied(conditionals, lookups, ranks)]


def learn_lookup(
    key: Term, value: Term, rows: Rows, subjects: Ints, min_count: int, quasi: Collection[str]
) -> Lookup:
    """The lookup that gives each common key its commonest value."""
    keys, values = (
        Coded.of(term, rows, subjects, min_count, term.column in quasi and not term.part)
        for term in (key, value)
    )
    counts = cross_tabulate(keys, values, subjects)
    return _listing(keys, values, counts[counts.is_top & (counts.value >= 0)])


def side_by_side(columns: Sequence[Coded], rows: Ints | slice = slice(None)) -> Ints:
    """[rows, columns]: their codes, in as few bytes as will do."""
    narrow = np.min_scalar_type(-max(len(column.values) for column in columns))
    return np.stack([column.codes[rows].astype(narrow) for column in columns], axis=1)


def _promising(keys: list[Coded], values: list[Coded]) -> Iterator[tuple[Coded, Coded]]:
    """The pairs in which rows that share a key nearly always share a value, for some key."""
    if not (keys and values):
        return
    count = len(values[0].codes)
    size = max(int(SCREENED_CELLS / len(keys) / len(values)), 3000)
    sample = np.random.default_rng(0).permutation(count)[: min(size, 50_000)]
    table = side_by_side(values, sample)
    surprises = np.stack([np.append(-np.log(v.shares), 0)[v.codes[sample]] for v in values], 1)
    surprises = surprises.astype(np.float32)
    names, places = np.array([value.term.column for value in values]), np.arange(len(values))
    for key in keys:
        codes = key.codes[sample]
        order = np.argsort(codes, kind="stable")[(codes < 0).sum() :]
        twins = np.flatnonzero(np.diff(codes[order]) == 0)
        if not len(twins):
            continue
        first, second = order[twins], order[twins + 1]
        starts = np.flatnonzero(np.diff(codes[first], prepend=-1))
        others: Ints | slice = slice(None)
        if len(values) > MANY_COLUMNS:
            scores = _evidence_at_a_glance(first, second, starts, table, surprises)
            others = likeliest(np.where(names == key.term.column, 0, scores))
        own, own_surprises = table[:, others], surprises[:, others]
        agree = own[first] == own[second]
        evidence = np.add.reduceat(agree * own_surprises[first], starts)
        misses = np.add.reduceat(~agree, starts, dtype=np.int32)
        clean = misses <= 0.03 * np.diff(starts, append=len(first))[:, None]
        some = (clean & (evidence > EVIDENCE / 2)).any(0)
        most = (clean.mean(0) > 0.7) & (evidence.sum(0) > EVIDENCE / 2)
        for place in places[others][some | most]:
            if values[place].term.column != key.term.column:
                yield key, values[place]


def _evidence_at_a_glance(
    first: Ints, second: Ints, starts: Ints, table: Ints, surprises: Floats
) -> Floats:
    """For each column: how unlikely its agreement is, in a few twins of each commoner key."""
    sizes = np.diff(starts, append=len(first))
    cases = np.argsort(-sizes, kind="stable")[:GLANCED_CASES]
    starts, sizes = starts[cases, None], sizes[cases, None].clip(max=GLANCED_TWINS)
    twins = starts + np.minimum(np.arange(sizes.max()), sizes - 1)  # the last fills up
    leaders = first[starts[:, 0]]
    misses = (table[second[twins]] != table[leaders, None]).sum(1, dtype=np.uint8)
    return np.asarray(((misses <= sizes // 16) * surprises[leaders] * sizes).sum(0))


def cross_tabulate(key: Coded, value: Coded, subjects: Ints) -> Lines:
    """A line for each pair of a common key and a value that occurs with it."""
    known, width = key.codes >= 0, len(value.values) + 1
    places, pairs = pd.factorize(key.codes[known] * width + value.codes[known] + 1, sort=True)
    keys, rows = pairs // width, np.bincount(places)
    is_top = np.zeros(len(pairs), dtype=bool)
    order = np.lexsort((-rows, keys))
    is_top[order[np.diff(keys[order], prepend=-1) > 0]] = True
    fields = {
        "key": keys,
        "value": pairs % width - 1,
        "rows": rows,
        "key_rows": np.bincount(keys, rows)[keys],
        "subjects": count_subjects(places, subjects[known], len(pairs)),
        "share": np.append(value.shares, 1)[pairs % width - 1],
        "is_top": is_top,
    }
    return np.rec.fromarrays(list(fields.values()), formats=None, names=list(fields))


def _lookup(key: Coded, value: Coded, counts: Lines, min_count: int) -> Lookup | None:
    top = counts[counts.is_top & (counts.value >= 0)]
    covered = counts.rows.sum()
    evidence = -((top.subjects - 1) * np.log(top.share)).sum()
    # Numbers that mostly do not recur are no key: the few that do are repeated rows.
    is_key = covered >= 0.5 * len(key.codes) or isinstance(key.values[0], str)
    # A column that tells only whether it is blank makes a conditional.
    telling = top[np.array([case is not None for case in key.values])[top.key]]
    if len(np.unique(telling.value)) < 2 or evidence < 2 * EVIDENCE or not is_key:
        return None
    by_chance = covered - np.bincount(counts.value + 1, counts.rows)[1:].max()
    dirty = covered - top.rows.sum()
    if stands(dirty, covered, by_chance):
        return _listing(key, value, top)
    is_shared = key.subjects > 1  # one subject's label, in a public column, proves nothing
    singles = ((top.rows == top.key_rows) & is_shared[top.key]).sum()
    mostly_single = singles >= 0.8 * max(is_shared.sum(), 20)
    if mostly_single and dirty < 0.2 * by_chance:
        listed = counts[(counts.is_top | (counts.subjects >= min_count)) & (counts.value >= 0)]
        if covered - listed.rows.sum() <= 0.02 * by_chance:
            return _listing(key, value, listed)
    return None


def _listing(key: Coded, value: Coded, lines: Lines) -> Lookup:
    pairs = zip(lines.key, lines.value, strict=True)
    return Lookup(key.term, value.term, tuple((key.values[k], value.values[v]) for k, v in pairs))


def conditionals_of(key: Coded, value: Coded, counts: Lines) -> Iterator[Conditional]:
    cases: dict[Value, list[Value]] = defaultdict(list)
    proven: set[Value] = set()
    top = counts[counts.is_top & (counts.value >= 0)]
    dirty = top.key_rows - top.rows
    evidence = -(top.subjects - 1) * np.log(top.share) - dirty * np.log(top.rows)
    for place in np.flatnonzero(evidence >= EVIDENCE / 3):
        line = top[place]
        case = key.values[line.key]
        is_notable = not isinstance(case, float) or case == 0 or key.shares[line.key] >= 0.02
        # A table offers thousands of cases, so one with exceptions is more often a mere tendency.
        by_chance = line.key_rows * (1 - line.share) / 3
        if is_notable and stands(dirty[place], line.key_rows, by_chance):
            cases[value.values[line.value]].append(case)
            if evidence[place] >= EVIDENCE:
                proven.add(value.values[line.value])
    # Once one case proves the rule, others join it on less evidence.
    cases = {result: when for result, when in cases.items() if result in proven}
    for result, when in cases.items():
        yield Conditional(key.term, value.term, Among(tuple(when)), Among((result,)))
    if len(cases.get(None, ())) > 1:  # with one such case, the reverse conditional says this
        blank = value.values.index(None)
        filled = sorted(set(counts.key) - set(counts.key[counts.value == blank]))
        if -key.subjects[filled].sum() * np.log1p(-value.shares[blank]) >= EVIDENCE:
            others = Among(tuple(key.values[place] for place in filled))
            yield Conditional(key.term, value.term, others, Among((None,), negated=True))


def _merged(cases: list[Conditional]) -> Lookup:
    fixing = (rule for rule in cases if not rule.then.negated)
    pairs = ((case, rule.then.values[0]) for rule in fixing for case in rule.when.values)
    return Lookup(cases[0].key, cases[0].value, tuple(pairs))


def _without_implied(
    conditionals: list[Conditional], lookups: list[Lookup], ranks: Mapping[Term, int]
) -> list[Conditional]:
    """Drop those that follow from two other rules, by way of a column with fewer values."""
    follows: dict[tuple[Term, Value], set[tuple[Term, Value]]] = defaultdict(set)
    for rule in conditionals:
        for case in () if rule.then.negated else rule.when.values:
            follows[rule.key, case].add((rule.value, rule.then.values[0]))
    for lookup in lookups:
        for case, result in lookup.pairs:
            follows[lookup.key, case].add((lookup.value, result))

    def is_implied(rule: Conditional, case: Value) -> bool:
        end = rule.value, rule.then.values[0]
        simpler = (step for step in follows[rule.key, case] if ranks[step[0]] < ranks[rule.key])
        return any(end in follows.get(step, ()) for step in simpler)

    # One at a time, or two rules could each be dropped for following from the other.
    implied = set()
    for rule in sorted(conditionals, key=lambda rule: -ranks[rule.key] - ranks[rule.value]):
        if not rule.then.negated and all(is_implied(rule, case) for case in rule.when.values):
            implied.add(rule)
            for case in rule.when.values:
                follows[rule.key, case].discard((rule.value, rule.then.values[0]))
    return [rule for rule in conditionals if rule not in implied]
