import json
import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from synthtab import __version__
from synthtab.report import render_json


def strictly(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def test_every_state_is_strict_json_with_the_verdict_on_top(case, evaluation_of):
    evaluation = evaluation_of(case)
    document = strictly(render_json(evaluation))
    assert document["verdict"] == vars(evaluation.verdict)
    assert [column["name"] for column in document["evidence"]["columns"]] == [
        column.name for column in evaluation.evidence.columns
    ]
    assert (document["provenance"], document["version"]) == (None, __version__)


def test_numpy_numbers_become_plain_and_nan_becomes_null(evaluation_of, provenance):
    made = replace(
        provenance, steps=np.int64(7), memorisation=np.float32("nan"), fit_seconds=math.inf
    )
    written = strictly(render_json(evaluation_of("few rows"), made))["provenance"]
    assert (written["steps"], written["memorisation"], written["fit_seconds"]) == (7, None, None)
    assert written["curve"][0] == {
        "step": 100,
        "training_loss": 9.5,
        "validation_loss": 9.6,
        "memorisation": 0.51,
    }


def test_matplotlib_waits_for_a_page_and_pyplot_is_never_loaded():
    script = (
        "import sys, synthtab.report as report\n"
        "print('matplotlib' in sys.modules)\n"
        "report.page._environment()\n"
        "print('matplotlib' in sys.modules, 'matplotlib.pyplot' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["False", "True", "False"]
