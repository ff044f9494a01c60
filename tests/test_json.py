"""Columns of JSON on their whole way: fitted, drawn, judged and saved."""

import json

import numpy as np
import pandas as pd
import pytest

from synthtab import DatabaseSynthesizer, Synthesizer, evaluate
from synthtab.core.errors import SynthtabError

PEOPLE = 60


@pytest.fixture(scope="module")
def visits():
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(PEOPLE), 3)
    users = [{"email": f"ann{n}@corp.com", "tier": "ab"[n % 2]} for n in who]
    pages = [rng.integers(30, size=rng.integers(3)).tolist() for _ in who]
    return pd.DataFrame({"user": users, "pages": pages, "spent": rng.integers(9, size=len(who))})


@pytest.fixture(scope="module")
def model(visits, tmp_path_factory):
    path = tmp_path_factory.mktemp("json") / "model"
    Synthesizer(seed=0, max_time=0).fit(visits).save(path)
    return Synthesizer.load(path)


def test_a_subject_inside_json_has_histories(model, visits):
    made = model.sample(subjects=20)
    assert list(made) == list(visits)
    assert made["user"].map(str).nunique() == 20 < len(made)
    assert "corp" not in made.to_csv()


def test_conditions_scores_and_imputation_go_by_the_fields(model, visits):
    made = model.sample(10, where=["user.tier = a", "`pages:length` = 2"])
    assert {(row.user["tier"], len(row.pages)) for row in made.itertuples()} == {("a", 2)}
    assert len(model.score_samples(visits)) == len(visits)
    filled = model.impute(visits[:6].assign(spent=None))
    assert filled["spent"].notna().all()
    assert filled[["user", "pages"]].equals(visits[["user", "pages"]][:6])
    with pytest.raises(SynthtabError, match="Give its fields"):
        model.sample(given=visits[["user"]])


def test_an_identifier_that_leaks_inside_json_fails(model, visits):
    real, holdout = visits[:150], visits[150:]
    leaky = model.sample(150).assign(user=real["user"])
    found = evaluate(visits, leaky.map(json.dumps), holdout)
    assert found.verdict["privacy"] == "fail"
    assert any("user.email" in finding for finding in found.findings)


def test_a_private_model_holds_no_shape(visits):
    made = Synthesizer(seed=0, epsilon=1, subject="").fit(visits).sample(3)
    assert made[["user", "pages"]].to_numpy().tolist() == [[{}, []]] * 3


def test_a_group_s_json_is_corrected_and_judged_in_its_hidden_table(tmp_path):
    orders = np.repeat(np.arange(PEOPLE), 3)
    lines = {"order_id": orders + 500, "customer_id": orders // 2, "qty": np.arange(180) % 4}
    lines["meta"] = [json.dumps({"kg": n % 31, "ship": "ab"[n % 2]}) for n in orders.tolist()]
    customers = pd.DataFrame({"customer_id": range(PEOPLE // 2), "tier": "a"})
    real = {"customers": customers, "lines": pd.DataFrame(lines)}
    (path := tmp_path / "s.toml").write_text('[tables.lines.columns."meta.ship"]\ndrop = true')
    made = DatabaseSynthesizer(seed=0, max_time=0, schema=path).fit(real).sample()
    assert made["lines"].groupby("order_id")["meta"].nunique().max() == 1
    assert {tuple(json.loads(cell)) for cell in made["lines"]["meta"]} == {("kg",)}
    assert evaluate(real, made).verdict["fidelity"] != "untested"


def test_a_database_has_valid_cells_and_copies_no_details():
    def table(size, key, **cells):
        columns = {n: [json.dumps(cell(row)) for row in range(size)] for n, cell in cells.items()}
        return pd.DataFrame({key: range(1, size + 1), **columns})

    customers = table(PEOPLE, "customer_id", about=lambda n: {"email": f"ann{n}@corp.com"})
    orders = table(3 * PEOPLE, "order_id", lines=lambda n: [{"qty": n % 29}] * (n % 2))
    real = {
        "customers": customers,
        "products": table(6, "product_id", specs=lambda n: {"cm": n}),
        "stores": table(6, "store_id", staff=lambda n: {"boss": f"bo{n}@corp.com", "desks": n}),
        "employees": table(2, "employee_id", skills=lambda n: {f"secret{n}": n}),
        "orders": orders.assign(
            customer_id=orders.index // 3 + 1,
            product_id=orders.index % 6 + 1,
            store_id=orders.index // 30 + 1,
            employee_id=orders.index % 2 + 1,
        ),
    }
    for name in ("products", "stores"):
        real[name]["name"] = ["Oak", "Elm", "Ash", "Fir", "Yew", "Box"]
    made = DatabaseSynthesizer(seed=0, max_time=0).fit(real).sample()
    assert made["products"].equals(real["products"])
    assert not any(word in each.to_csv() for each in made.values() for word in ("corp", "secret"))
    assert {tuple(json.loads(cell)) for cell in made["stores"]["staff"]} == {("boss", "desks")}
    assert set(made["employees"]["skills"]) == {"{}"}
    assert {len(json.loads(cell)) for cell in made["orders"]["lines"]} == {0, 1}
    assert evaluate(real, made | {"customers": customers}).verdict["privacy"] == "fail"
