"""The user's own queries and regressions. They are shown, and do not count towards the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from synthtab.database.profile import DatabaseProfile
from synthtab.database.tables import Frames
from synthtab.evaluation import Evaluation
from synthtab.evaluation.database.intake import other_side, real_side
from synthtab.evaluation.fairness.results import Fairness
from synthtab.evaluation.queries import tables
from synthtab.evaluation.queries.results import Queries
from synthtab.evaluation.queries.run import run_queries
from synthtab.evaluation.queries.sandbox import check_duckdb
from synthtab.evaluation.queries.script import Query, read_queries
from synthtab.evaluation.regression import observations
from synthtab.evaluation.regression.fitting import check_statsmodels
from synthtab.evaluation.regression.formula import Formula, parse_formula
from synthtab.evaluation.regression.results import Regression
from synthtab.evaluation.regression.run import compare_regression
from synthtab.evaluation.study import MIN_COUNT
from synthtab.schema.parsed import ParsedTable
from synthtab.schema.profile import TableProfile


@dataclass(frozen=True)
class Analysed:
    queries: Queries | None = None
    regressions: tuple[Regression, ...] = ()
    fairness: Fairness | None = None

    def added_to(self, results: Evaluation) -> Evaluation:
        return replace(results, **vars(self))


@dataclass(frozen=True)
class Analyses:
    """Queries see the first of the `copies`, and regressions all. With none, both are tried out."""

    queries: Sequence[Query] = ()
    formulas: Sequence[Formula] = ()
    name: str = tables.FIXED_NAME  # that queries may also call a single table by

    @classmethod
    def read(
        cls,
        queries: str | Path | None,
        formulas: str | Sequence[str],
        name: str = tables.FIXED_NAME,
    ) -> Self:
        formulas = [formulas] if isinstance(formulas, str) else formulas
        if queries is not None:
            check_duckdb()
        if formulas:
            check_statsmodels()
        parsed = tuple(map(parse_formula, dict.fromkeys(formulas)))
        return cls(() if queries is None else read_queries(queries), parsed, name)

    def of_table(
        self, real: TableProfile, copies: Sequence[ParsedTable], holdout: ParsedTable, seed: int
    ) -> Analysed:
        least, queries = max(MIN_COUNT, real.min_count), None
        regressions = tuple(
            compare_regression(formula, observations.of_table(formula, real, copies), least, seed)
            for formula in self.formulas
        )
        if self.queries:
            copy = copies[0] if copies else real.alike(None)
            both = tables.of_table(real, copy, holdout, self.name, least, seed)
            queries = run_queries(self.queries, both)
        return Analysed(queries, regressions)

    def of_database(
        self, real: DatabaseProfile, copies: Sequence[Frames], holdout: Frames | None, seed: int
    ) -> Analysed:
        least, queries = max(MIN_COUNT, real.options.min_count), None
        linked = [other_side(real_side(real), copy).linked for copy in copies if self.formulas]
        regressions = tuple(
            compare_regression(
                formula, observations.of_database(formula, real, linked), least, seed
            )
            for formula in self.formulas
        )
        if self.queries:
            both = tables.of_database(real, copies[0] if copies else {}, holdout or {}, least, seed)
            queries = run_queries(self.queries, both)
        return Analysed(queries, regressions)


NO_ANALYSES = Analyses()
NOT_ANALYSED = Analysed()
