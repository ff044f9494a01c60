"""XGBoost is checked before it is needed, and on macOS it stays out of the caller's process."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from synthtab.core.errors import SynthtabError
from synthtab.evaluation import check_learner
from tests.evaluation.people import judged, people

pytestmark = pytest.mark.skipif(os.name == "nt", reason="The worker is not used on Windows.")

UNGUARDED_SCRIPT = """
import sys
import scipy.special
from synthtab.evaluation import check_learner
from tests.evaluation.people import judged, people

sys.platform = "darwin"
check_learner()
print(ascii(judged(people(200, 1), people(200, 2), people(60, 3), targets=["plan", "income"])))
print("xgboost" in sys.modules)
"""


def test_the_worker_gives_equal_results_and_keeps_xgboost_out(tmp_path):
    (script := tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    environment["OMP_NUM_THREADS"] = "1"
    command = [sys.executable, "-W", "default::ResourceWarning", script]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=tmp_path)
    here = judged(people(200, 1), people(200, 2), people(60, 3), targets=["plan", "income"])
    assert len(here.evidence.targets) == 2
    assert (done.stdout.splitlines(), done.stderr) == ([ascii(here), "False"], "")


@pytest.mark.parametrize(
    ("platform", "source", "cause"),
    [
        ("linux", "raise ValueError('\\nNo library.\\nMore')", "loaded: No library. On a Mac"),
        ("darwin", "raise ValueError('\\nNo library.\\nMore')", "loaded: No library. On a Mac"),
        ("darwin", "import os; os._exit(9)", "ended with status 9"),
    ],
)
def test_a_broken_xgboost_is_refused_with_the_fix(tmp_path, monkeypatch, platform, source, cause):
    (tmp_path / "xgboost.py").write_text(source)
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        patch.setenv("PYTHONPATH", str(tmp_path))
        patch.delitem(sys.modules, "xgboost")
        patch.setattr(sys, "platform", platform)
        with pytest.raises(SynthtabError, match=f"{cause}.*brew install libomp"):
            check_learner()
    check_learner()
