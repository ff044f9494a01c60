"""What a data owner needs to know, beside the verdict, to sign for a release."""

from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

from synthtab.evaluation.database.results import DatabaseEvidence
from synthtab.evaluation.fidelity.labels import Labels
from synthtab.evaluation.results import Evidence, Threshold


@dataclass(frozen=True)
class Origin:
    """The real data, and when it was compared. The JSON leaves it out, and so stays repeatable."""

    name: str | None = None  # of a file, a folder or a database; never a URL
    rows: int | None = None  # in all, with any that were held out or not read
    day: date | None = None


class Labelled(NamedTuple):
    name: str
    labels: Labels


def labelled(evidence: Evidence | DatabaseEvidence) -> list[Labelled]:
    """The columns of text that pass on real labels, those with rare ones first."""
    found = (
        Labelled(prefix + column.name, labels)
        for prefix, table in _tables(evidence)
        for column in table.columns
        if (labels := column.labels) and labels.unchanged
        if column.chart.axes[0].measure == "category" and column.kind != "reference"
    )
    return sorted(found, key=lambda one: (-one.labels.unchanged_rare, -one.labels.unchanged))


def thresholds(evidence: Evidence | DatabaseEvidence) -> list[Threshold]:
    return [
        replace(one, column=prefix + one.column)
        for prefix, table in _tables(evidence)
        for one in table.thresholds
    ]


def _tables(evidence: Evidence | DatabaseEvidence) -> list[tuple[str, Evidence]]:
    """Those that were synthesised, each with what goes before the names of its columns."""
    if isinstance(evidence, Evidence):
        return [("", evidence)]
    return [(f"{t.name}.", t.evidence) for t in evidence.tables if t.evidence and not t.copied]
