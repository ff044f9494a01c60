"""The report for programs: strict JSON with the same results as the page."""

import json
import math
from dataclasses import asdict
from typing import Any

import numpy as np

from synthtab import __version__
from synthtab.evaluation.results import Evaluation
from synthtab.report.provenance import Provenance


def render_json(evaluation: Evaluation, provenance: Provenance | None = None) -> str:
    """The evaluation's fields at the top level, then `provenance` and synthtab's `version`."""
    document = {
        **asdict(evaluation),
        "provenance": asdict(provenance) if provenance else None,
        "version": __version__,
    }
    return json.dumps(_strict(document), indent=2, allow_nan=False) + "\n"


def _strict(value: Any) -> Any:
    """JSON has no NaN and no infinity, so those become null."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_strict(item) for item in value]
    plain = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(plain, float) and not math.isfinite(plain) else plain
