"""The report: one HTML file that needs nothing else, or the same results as JSON."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from functools import cache
from html import escape
from operator import attrgetter
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from synthtab import __version__
from synthtab.core.wording import counted, kept_share
from synthtab.evaluation.results import Evaluation, Evidence
from synthtab.evaluation.verdicts import aggregates, analyses, differences
from synthtab.report import diagram, signoff
from synthtab.report.answers import answers
from synthtab.report.formatting import amount, decimal, duration, percent, place, shortened
from synthtab.report.provenance import DatabaseProvenance, Provenance
from synthtab.rules.parity import FEWEST_COMPARED

AnyProvenance = Provenance | DatabaseProvenance

MOST_CHARTS = 150  # of single columns, the worst first

_HERE = Path(__file__).parent
TEMPLATES = (_HERE / "templates", _HERE.parents[1] / "reports" / "templates")  # wheel, checkout


def render_html(
    evaluation: Evaluation,
    provenance: AnyProvenance | None = None,
    *,
    title: str = "Synthetic table",
    origin: signoff.Origin | None = None,
) -> str:
    """`title` names the table. `provenance` is absent for a table that another tool made."""
    evidence = evaluation.evidence
    if isinstance(evidence, Evidence):
        whole, rows_only = "table", evidence.rows_only
        charted = evidence.columns[:MOST_CHARTS]
        anchors = {column.name: f"column-{n}" for n, column in enumerate(charted, 1)}
    else:
        whole, rows_only = "database", False
        anchors = {table.name: f"table-{n}" for n, table in enumerate(evidence.tables, 1)}
    return (
        _environment()
        .get_template(f"{whole}.html")
        .render(
            title=title,
            origin=origin or signoff.Origin(),
            whole=whole,
            evaluation=evaluation,
            evidence=evidence,
            sizes=evidence.sizes,
            provenance=provenance,
            answers=answers(evaluation.verdict, rows_only=rows_only, whole=whole),
            anchors=anchors,
        )
    )


def render_inline(html: str) -> str:
    """The page in a frame of its own, so that its styles and a notebook's leave each other be."""
    # Without a base of its own, a link to a section would load the notebook into the frame.
    framed = html.replace("<head>", '<head><base href="about:srcdoc">', 1)
    return (
        f'<iframe srcdoc="{escape(framed)}" title="synthtab report" sandbox="allow-same-origin" '
        'style="width:100%;height:48rem;border:0"></iframe>'
    )


@cache
def _environment() -> Environment:
    # These load matplotlib, which is slow to import and which the JSON does not need.
    from synthtab.report import canvas, curves, distributions, grids, maps

    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = counted, kept_share, amount, decimal, duration, percent, place, shortened
    environment.filters["worst_first"] = _worst_first
    environment.filters.update({each.__name__: each for each in filters})
    environment.globals.update(
        curves=curves, distributions=distributions, grids=grids, diagram=diagram
    )
    environment.globals.update(aggregates=aggregates, analyses=analyses, maps=maps)
    environment.globals.update(differences=differences, signoff=signoff, steady=FEWEST_COMPARED)
    environment.globals.update(palette=canvas.PALETTE, version=__version__)
    return environment


def _worst_first(results: Iterable[Any], attribute: str | None = None) -> list[Any]:
    """Faults, then passes, then what went untested. `attribute` leads to the graded part."""
    order = "fail", "warn", "pass", "untested"
    grade = attrgetter(f"{attribute}.status" if attribute else "status")
    return sorted(results, key=lambda result: order.index(grade(result)))


def render_json(evaluation: Evaluation, provenance: AnyProvenance | None = None) -> str:
    """Strict JSON: the evaluation's fields, then `provenance` and synthtab's `version`."""
    document = {
        **asdict(evaluation),
        "provenance": asdict(provenance) if provenance else None,
        "version": __version__,
    }
    # JSON has no NaN and no infinity, so a round trip turns those into null.
    loose = json.dumps(document, default=lambda number: number.item())
    return json.dumps(json.loads(loose, parse_constant=lambda _: None), indent=2) + "\n"
