"""What a data owner needs to know, beside the verdict, to sign for a release."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from synthtab.evaluation.database.results import DatabaseEvidence
from synthtab.evaluation.fidelity.labels import Labels
from synthtab.evaluation.results import Evidence


@dataclass(frozen=True)
class Origin:
    """The real data, and when it was compared. The JSON leaves it out, and so stays repeatable."""

    name: str | None = None  # of a file, a folder or a database; never a URL
    rows: int | None = None  # in all, with any that were held out or not read
    day: date | None = None


class Labelled(NamedTuple):
    name: str
    labels: Labels


def labelled(evidence: Evidence | DatabaseEvidence, table: str = "") -> list[Labelled]:
    """The columns of text that pass on real labels, those with rare ones first."""
    if isinstance(evidence, Evidence):
        found = [
            Labelled(table + c.name, labels)
            for c in evidence.columns
            if (labels := c.labels) and labels.unchanged and c.chart.axes[0].measure == "category"
        ]
    else:
        drawn = ((t.evidence, t.name) for t in evidence.tables if t.evidence and not t.copied)
        found = [one for inner, name in drawn for one in labelled(inner, f"{name}.")]
    return sorted(found, key=lambda one: (-one.labels.unchanged_rare, -one.labels.unchanged))
