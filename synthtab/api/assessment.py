"""What an evaluation gives its caller."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple, dataclass, field, fields, replace
from datetime import date
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from synthtab import evaluation, report
from synthtab.api.analyses import NOT_ANALYSED, Analysed
from synthtab.api.listener import QUIET, Listener
from synthtab.core.files import written_whole
from synthtab.evaluation import STAGES
from synthtab.evaluation.aggregates.results import Aggregate
from synthtab.evaluation.privacy.given import GivenCells
from synthtab.evaluation.queries.results import QueryResult
from synthtab.evaluation.verdicts.given import with_given
from synthtab.evaluation.verdicts.private_fits import for_a_private_fit
from synthtab.schema.parsed import ParsedTable
from synthtab.schema.profile import TableProfile


@dataclass(frozen=True, repr=False)
class Assessment:
    """The results of `evaluate`. In Jupyter it shows as the report."""

    _results: evaluation.Evaluation
    _provenance: report.Provenance | report.DatabaseProvenance | None = None
    _title: str = "Synthetic table"
    _origin: report.Origin = field(default_factory=lambda: report.Origin(day=date.today()))

    @property
    def verdict(self) -> dict[str, str]:
        """For "fidelity", "utility" and "privacy": "pass", "warn", "fail" or "untested"."""
        return asdict(self._results.verdict)

    @property
    def passed(self) -> bool:
        """Whether nothing failed and nothing went untested, which is what `--check` asks."""
        return not {"fail", "untested"} & set(self.verdict.values())

    @property
    def findings(self) -> list[str]:
        """What is wrong and what to try, worst first."""
        return [str(finding) for finding in self._results.findings]

    @property
    def aggregates(self) -> pd.DataFrame:
        """The counts, totals and means that differ most, with both answers, worst first."""
        found = self._results.evidence.aggregates
        return _frame(Aggregate, (*found.worst, *found.sizes) if found else ())

    @property
    def queries(self) -> list[pd.DataFrame]:
        """For each query, its keys and then each number as "real" and "synthetic"."""
        found = self._results.queries
        return [_side_by_side(result) for result in found.results] if found else []

    @property
    def regressions(self) -> pd.DataFrame:
        """A row for each coefficient of each formula, with its 95% interval on both sides."""
        rows = (
            {"formula": regression.formula, **asdict(coefficient)}
            for regression in self._results.regressions
            for coefficient in regression.coefficients
        )
        return pd.json_normalize(list(rows), sep="_").drop(columns="synthetic", errors="ignore")

    @property
    def fairness(self) -> pd.DataFrame:
        """Of a fair copy: each group's rate of each outcome, as "real", "plain" and "fair"."""
        found = self._results.fairness
        rows = (
            (outcome.name, " · ".join(group.values), group.real_rows, *astuple(group.rate))
            for outcome in (found.outcomes if found else ())
            for group in outcome.groups
        )
        return pd.DataFrame(
            rows, columns=["outcome", "group", "real_rows", "real", "plain", "fair"]
        )

    @property
    def fairness_cost(self) -> pd.DataFrame:
        """For those three: the widest `gap`, and the `model_auc` and `model_gap` of a learner."""
        found, cost = self._results.fairness, {}
        if found and found.outcomes:
            cost = {side: {"gap": gap} for side, gap in asdict(found.outcomes[0].gap).items()}
        if found and found.models:
            for side, model in (("plain", found.models.plain), ("fair", found.models.fair)):
                cost[side] |= {"model_auc": model.auc.value, "model_gap": model.gap}
        return pd.DataFrame(cost, ["gap", "model_auc", "model_gap"], dtype=float).T

    def to_html(self, path: str | Path | None = None) -> str:
        """The report as one self-contained page, also written to `path` if one is given."""
        page = report.render_html(
            self._results, self._provenance, title=self._title, origin=self._origin
        )
        return _saved(page, path)

    def to_json(self, path: str | Path | None = None) -> str:
        """The same results for programs, also written to `path` if one is given."""
        return _saved(report.render_json(self._results, self._provenance), path)

    def __repr__(self) -> str:
        return f"Assessment({', '.join(f'{k}={v!r}' for k, v in self.verdict.items())})"

    def _repr_html_(self) -> str:
        return report.render_inline(self.to_html())


def assess(
    profile: TableProfile,
    synthetic: ParsedTable,
    holdout: ParsedTable,
    targets: Sequence[str],
    seed: int,
    listener: Listener = QUIET,
    title: str = "Synthetic table",
    provenance: report.Provenance | None = None,
    analysed: Analysed = NOT_ANALYSED,
    given: GivenCells | None = None,
) -> Assessment:
    """The pipeline's last stage. It is kept apart from the others, since it needs no torch."""
    with listener.progress("Evaluating") as advance:
        results = evaluation.evaluate(
            profile,
            synthetic,
            holdout,
            rules=(*profile.rules, *profile.unique),
            targets=targets,
            seed=seed,
            min_count=profile.min_count,
            progress=lambda stage: advance(STAGES.index(stage), len(STAGES)),
        )
    results = analysed.added_to(with_given(results, given) if given else results)
    results = for_a_private_fit(results) if provenance and provenance.ledger else results
    listener.evaluated(results)
    return Assessment(replace(results, notices=profile.drift + results.notices), provenance, title)


def sourced(assessment: Assessment, **known: Any) -> Assessment:
    """With more that is `known` of the real data: its `name`, or its `rows`."""
    return replace(assessment, _origin=replace(assessment._origin, **known))


def _frame(record: type, results: Iterable[Any]) -> pd.DataFrame:
    return pd.DataFrame(map(asdict, results), columns=[each.name for each in fields(record)])


def _side_by_side(result: QueryResult) -> pd.DataFrame:
    blank = (None,) * len(result.numbers)
    rows = []
    for row in result.rows:
        numbers = zip(row.real or blank, row.synthetic or blank, strict=True)
        rows.append((*row.key, *chain(*numbers), row.differs))
    pairs = (f"{name} ({side})" for name in result.numbers for side in ("real", "synthetic"))
    return pd.DataFrame(rows, columns=[*result.keys, *pairs, "differs"])


def _saved(text: str, path: str | Path | None) -> str:
    if path is not None:
        with written_whole(Path(path)) as draft:
            draft.write_text(text, encoding="utf-8")
    return text
