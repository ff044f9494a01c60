"""An evaluation as a page to read, or as JSON. The report sees no rows and measures nothing."""

from synthtab.report.document import render_json
from synthtab.report.page import render_html, render_inline
from synthtab.report.provenance import Checkpoint, Ending, Provenance, Treatment

__all__ = [
    "Checkpoint",
    "Ending",
    "Provenance",
    "Treatment",
    "render_html",
    "render_inline",
    "render_json",
]
