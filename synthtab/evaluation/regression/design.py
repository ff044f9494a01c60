"""The design matrix. The real rows settle its columns, and each copy gets the same ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np
import pandas as pd

from synthtab.core.cells import Cells, Floats, Ints, Rows, Value, count_subjects, headcount
from synthtab.evaluation.aggregates.facts import YEAR
from synthtab.evaluation.regression.formula import Formula, Term, Variable
from synthtab.evaluation.regression.observations import Sources

MOST_LEVELS = 60
MOST_COEFFICIENTS = 300
LARGEST = 1e30  # so that no product of numbers overflows
OTHERS = "all others"
UNITS = {"time": (YEAR, 30, ", in years since 2000"), "seconds": (60, 0, ", in minutes")}


@dataclass(frozen=True)
class Number:
    name: str
    is_log: bool
    unit: float = 1
    origin: float = 0

    def read(self, cells: Cells) -> Floats:
        values = cells.numbers.clip(-LARGEST, LARGEST) / self.unit - self.origin
        return np.log(np.where(values > 0, values, np.nan)) if self.is_log else values


@dataclass(frozen=True)
class Factor:
    """The commonest value comes first. Rare ones are pooled, or left out if that would be rare."""

    name: str
    values: Sequence[Value]
    is_pooled: bool

    @property
    def levels(self) -> list[str]:
        names = [value if isinstance(value, str) else f"{value:.12g}" for value in self.values]
        return names + [OTHERS] * self.is_pooled

    def read(self, cells: Cells) -> Floats:
        codes = cells.find(self.values)
        return np.where(cells.blank | (codes >= len(self.levels)), np.nan, codes)


class Design:
    def __init__(self, formula: Formula, sources: Sources, min_count: int) -> None:
        self.formula, self._sources, self._min_count = formula, sources, min_count
        self.outcome = self._outcome()
        self.readers = {one: self._reader(one) for one in formula.variables[1:]}
        self.readers[formula.outcome] = self.outcome
        choices = [self._choices(term) for term in formula.terms]
        if sum(prod(map(len, each)) for each in choices) > MOST_COEFFICIENTS:
            formula.refuse(f"it has over {MOST_COEFFICIENTS} coefficients. Leave out some terms.")
        self._columns = [column for each in choices for column in product(*each)]
        self.names = ["intercept", *(" × ".join(map(self._name, each)) for each in self._columns)]

    def read(self, rows: Rows) -> pd.DataFrame:
        """A column for each variable, in the formula's order, and NaN where a cell is of no use."""
        variables = self.formula.variables
        return pd.DataFrame(
            dict(enumerate(self.readers[v].read(rows[v.column]) for v in variables))
        )

    def usable(self, read: pd.DataFrame, real: pd.DataFrame, people: Ints) -> Ints:
        """The complete rows, less those whose crossed levels few real people have together.

        Their coefficient would be the mean of those few.
        """
        kept, is_complete = read.notna().all(axis=1), real.notna().all(axis=1).to_numpy()
        for term in self.formula.terms:
            factors = [one for one in term if isinstance(self.readers[one], Factor)]
            if places := list(map(self.formula.variables.index, factors)):
                codes, cells = pd.MultiIndex.from_frame(real[places][is_complete]).factorize()
                common = count_subjects(codes, people[is_complete], len(cells)) >= self._min_count
                kept &= pd.MultiIndex.from_frame(read[places]).isin(cells[common])
        return np.flatnonzero(kept)

    def matrix(self, read: pd.DataFrame) -> Floats:
        values = dict(zip(self.formula.variables, read.to_numpy().T, strict=True))
        columns = (
            np.prod([values[one] if at is None else values[one] == at for one, at in parts], axis=0)
            for parts in self._columns
        )
        return np.column_stack([np.ones(len(read)), *columns])

    def _choices(self, term: Term) -> list[list[tuple[Variable, int | None]]]:
        """A factor's first level gets no column where the rest of the term is in the model."""
        present = {frozenset[Variable](), *map(frozenset, self.formula.terms)}

        def levels(one: Variable) -> list[int | None]:
            if isinstance(reader := self.readers[one], Number):
                return [None]
            return list(range(frozenset(term) - {one} in present, len(reader.levels)))

        return [[(one, level) for level in levels(one)] for one in term]

    def _name(self, part: tuple[Variable, int | None]) -> str:
        reader = self.readers[part[0]]
        if isinstance(reader, Number):
            return reader.name
        return f"{reader.name}: {reader.levels[part[1] or 0]}"

    def _outcome(self) -> Number | Factor:
        variable = self.formula.outcome
        cells = self._sources.real.rows[variable.column]
        values = [value for value in cells.factorise()[1] if value is not None]
        if len(values) == 2 and variable.function != "log":
            factor = self._factor(variable)
            return Factor(factor.name, values, is_pooled=False)
        if isinstance(reader := self._reader(variable), Factor):
            self.formula.refuse(
                f"{variable.column!r} has {len(values):,} categories. Put a number, or a column "
                "with two values, before the ~."
            )
        return reader

    def _reader(self, variable: Variable) -> Number | Factor:
        name, function = variable
        measure, cells = self._sources.measures[name], self._sources.real.rows[name]
        if function == "log" and (measure in ("category", "time") or (cells.numbers <= 0).any()):
            self.formula.refuse(f"{name!r} is not always a number above zero, so it has no log.")
        if measure == "category" or function == "C":
            return self._factor(variable)
        unit, origin, wording = UNITS.get(measure, (1, 0, ""))
        return Number(f"{variable}{wording}", function == "log", unit, origin)

    def _factor(self, variable: Variable) -> Factor:
        name = variable.column
        cells, people = self._sources.real.rows[name], self._sources.people[name]
        codes, values = cells.factorise()
        holders = count_subjects(np.where(cells.blank, -1, codes), people, len(values))
        order = np.argsort(-np.bincount(codes), kind="stable")
        least = max(self._min_count, cells.min_count or 0)
        named = order[holders[order] >= least][:MOST_LEVELS]
        others = ~np.isin(codes, named) & ~cells.blank
        is_pooled = headcount(people[others]) >= least
        if not len(named) or len(named) + is_pooled < 2:
            self.formula.refuse(
                f"{name!r} has no two values that {least} subjects hold. Leave it out."
            )
        return Factor(name, [values[code] for code in named], is_pooled)
