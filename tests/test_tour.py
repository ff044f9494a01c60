"""The notebook, run as a user would: from an installed wheel, outside the checkout."""

import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat

ROOT = Path(__file__).parents[1]
TOUR = ROOT / "examples/tour.ipynb"

CHECKS = """
assert synthtab.__file__.startswith({installed!r}), synthtab.__file__
assert result.assessment.passed, result.assessment.findings
assert result.synthetic.dtypes.equals(customers.drop(columns="tickets").dtypes)
assert (churn(result.synthetic) - churn(customers)).abs().max() < 0.12
assert leavers["churned"].all() and leavers["months"].max() < 12
assert all(shop[name].schema == table.schema for name, table in real.items())
assert len(shop["customers"]) == 2 * len(buyers)
assert spending(shop).sort("mean")["plan"][-1] == "Pro"
"""


def test_it_is_kept_without_outputs():
    assert not any(cell.get("outputs") for cell in nbformat.read(TOUR, 4).cells)


def test_it_runs_from_a_wheel_and_writes_nothing(tmp_path, monkeypatch):
    installed, home = tmp_path / "installed", tmp_path / "home"
    home.mkdir()
    install = "pip install --quiet --no-deps --no-index --no-build-isolation --no-compile --target"
    subprocess.run([sys.executable, "-m", *install.split(), installed, ROOT], check=True)

    book = nbformat.read(TOUR, 4)
    book.cells.append(nbformat.v4.new_code_cell(CHECKS.format(installed=str(installed))))
    monkeypatch.setenv("PYTHONPATH", str(installed))
    nbclient.execute(book, cwd=str(home))

    outputs = [output for cell in book.cells for output in cell.get("outputs", ())]
    assert any("May I share it?" in each.get("data", {}).get("text/html", "") for each in outputs)
    assert not [each.text for each in outputs if each.get("name") == "stderr"]
    assert not list(home.iterdir())
