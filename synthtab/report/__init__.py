"""An evaluation as a page to read, or as JSON. The report sees no rows and measures nothing."""

from synthtab.report.page import render_html, render_inline, render_json
from synthtab.report.provenance import (
    DatabaseProvenance,
    Ending,
    NetworkFit,
    Provenance,
    TrainingPoint,
    Treatment,
)
from synthtab.report.signoff import Origin
