"""The report for people: one HTML file that needs nothing else."""

from html import escape
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from synthtab import __version__
from synthtab.evaluation.results import Evaluation
from synthtab.report.provenance import Provenance

_HERE = Path(__file__).parent
TEMPLATES = (_HERE / "templates", _HERE.parents[1] / "reports" / "templates")  # wheel, checkout


def render_html(
    evaluation: Evaluation, provenance: Provenance | None = None, *, title: str = "Synthetic table"
) -> str:
    """`title` names the table. `provenance` is absent for a table that another tool made."""
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("page.html").render(
        evaluation=evaluation, provenance=provenance, title=title, version=__version__
    )


def render_inline(html: str) -> str:
    """The page in a frame of its own, so that its styles and a notebook's leave each other be."""
    return (
        f'<iframe srcdoc="{escape(html)}" title="synthtab report" '
        'style="width:100%;height:48rem;border:0"></iframe>'
    )
