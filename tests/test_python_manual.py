"""The examples of docs/python.md, run as they are printed, but on fewer rows and untrained."""

import re
from contextlib import chdir
from pathlib import Path

import pandas as pd

from synthtab.schema import read_overrides

ROOT = Path(__file__).parents[1]


def test_the_examples(tmp_path):
    (tmp_path / "examples/shop").mkdir(parents=True)
    for name, count in {"customers": 120, "shop/customers": 40, "shop/orders": None}.items():
        rows = pd.read_csv(ROOT / f"examples/{name}.csv", dtype=str)[:count]
        if name == "shop/customers":
            known = rows.customer_id
        if name == "shop/orders":
            rows = rows[rows.customer_id.isin(known)]
        kept = "_id$|^name|^email|^plan$|^state|^support|^churned|^channel"
        rows.filter(regex=kept).to_csv(tmp_path / f"examples/{name}.csv", index=False)
    page, names = (ROOT / "docs/python.md").read_text("utf-8"), {}
    code = "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    with chdir(tmp_path):
        exec(re.sub(r"((?:generate|Synthesizer)\([^()]*seed=0)", r"\1, max_time=0", code), names)

    table, result = names["table"], names["result"]
    assert result.synthetic.dtypes.equals(table.dtypes)
    assert len(result.synthetic) == len(table)
    assert '"holdout": 12,' in result.assessment.to_json()
    assert repr(result).startswith("Generation(120 rows, seed=0, fidelity=")
    assert "name" not in pd.read_csv(tmp_path / "copy.csv")
    assert read_overrides(tmp_path / "schema.toml") == read_overrides(names["schema"])
    assert len(names["shop"]["customers"]) == 80
    assert "email" not in names["shop"]["customers"]
    written = {"copy.csv", "schema.toml", "customers.synthtab", "customers.report.html", "examples"}
    assert {path.name for path in tmp_path.iterdir()} == written
