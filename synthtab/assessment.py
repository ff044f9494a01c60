"""The Python interface for judging a synthetic table, whoever made it."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from synthtab import evaluation, report, seeds
from synthtab.files import written_whole
from synthtab.survey import Choices, Survey, check_frame, overrides_from


@dataclass(frozen=True, repr=False)
class Assessment:
    """The results of `evaluate`. In Jupyter it shows as the report."""

    _results: evaluation.Evaluation
    _provenance: report.Provenance | None = None
    _title: str = "Synthetic table"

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

    def to_html(self, path: str | Path | None = None) -> str:
        """The report as one self-contained page, also written to `path` if one is given."""
        page = report.render_html(self._results, self._provenance, title=self._title)
        return _saved(page, path)

    def to_json(self, path: str | Path | None = None) -> str:
        """The same results for programs, also written to `path` if one is given."""
        return _saved(report.render_json(self._results, self._provenance), path)

    def __repr__(self) -> str:
        return f"Assessment({', '.join(f'{k}={v!r}' for k, v in self.verdict.items())})"

    def _repr_html_(self) -> str:
        return report.render_inline(self.to_html())


def evaluate(
    real: pd.DataFrame,
    synthetic: pd.DataFrame,
    holdout: pd.DataFrame | None = None,
    *,
    targets: str | Sequence[str] = (),
    schema: str | Path | None = None,
    subject: str | None = None,
    min_count: int = 5,
    locale: str = "en_US",
    seed: int = 0,
) -> Assessment:
    """Measure how faithful, useful and private `synthetic` is.

    Args:
        real: The rows that the generator was fitted on.
        synthetic: The rows that it made.
        holdout: Real rows that it never saw. Without them, privacy is untested.
        targets: Columns to predict when measuring utility. If none, a few are chosen.
        schema, subject, min_count, locale: As for `Synthesizer`.
        seed: Makes subsampling and the detectors repeatable.
    """
    check_frame(real, "The real table")
    check_frame(synthetic, "The synthetic table")
    if holdout is not None:
        check_frame(holdout, "The holdout")
    real, notices = without_holdout(real, holdout)
    for notice in notices:
        logging.getLogger("synthtab").warning(notice)
    survey = Survey(real, Choices(overrides_from(schema), subject, min_count, locale))
    targets = [targets] if isinstance(targets, str) else [str(target) for target in targets]
    return Assessment(measure(survey, synthetic, holdout, targets, seeds.settle(seed)))


def without_holdout(
    real: pd.DataFrame, holdout: pd.DataFrame | None
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Whoever saved a holdout still has the whole table, and passes that as the real one."""
    if holdout is None or holdout.empty or not real.columns.equals(holdout.columns):
        return real, ()
    rows, held = _fingerprints(real), _fingerprints(holdout)
    is_held = rows.groupby(rows.to_numpy()).cumcount() < rows.map(held.value_counts()).fillna(0)
    # Where most rows recur anyway, finding the holdout's among them says nothing.
    if is_held.sum() < len(holdout) or is_held.all() or rows.duplicated().mean() > 0.5:
        return real, ()
    return real[~is_held.to_numpy()], (
        f"The real table has all {len(holdout):,} rows of the holdout. They were taken out of it, "
        "on the assumption that the generator never saw them.",
    )


def _fingerprints(table: pd.DataFrame) -> pd.Series:
    columns = {place: table.iloc[:, place].tolist() for place in range(table.shape[1])}
    return pd.util.hash_pandas_object(pd.DataFrame(columns, dtype=object), index=False)


def measure(
    survey: Survey,
    synthetic: pd.DataFrame,
    holdout: pd.DataFrame | None,
    targets: Sequence[str],
    seed: int,
    progress: Callable[[str], object] | None = None,
) -> evaluation.Evaluation:
    return evaluation.evaluate(
        survey.frame,
        synthetic,
        holdout,
        schema=survey.schema,
        rules=survey.rules,
        targets=targets,
        seed=seed,
        min_count=survey.min_count,
        progress=progress,
    )


def _saved(text: str, path: str | Path | None) -> str:
    if path is not None:
        with written_whole(Path(path)) as draft:
            draft.write_text(text, encoding="utf-8")
    return text
