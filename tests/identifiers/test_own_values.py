import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab import DatabaseSynthesizer, Synthesizer
from synthtab.core.counter_rng import CounterRNG
from synthtab.core.errors import SynthtabError
from synthtab.core.patterns import example, flaw_of
from synthtab.identifiers.generation.own import PROVIDERS, OwnValues
from synthtab.identifiers.generation.pools import FakerPools, WriteContext
from synthtab.schema import Overrides, infer_schema

ROWS = 120
TABLE = pd.DataFrame(
    {
        "id": range(1, ROWS + 1),
        "plan": ["Basic", "Plus"] * (ROWS // 2),
        "seats": [1, 2, 3] * (ROWS // 3),
        "age": np.arange(ROWS) % 50 + 20,
    }
)


def written(columns, rows=ROWS, table=TABLE):
    schema = infer_schema(table, Overrides(columns), independent_rows=True)
    writer = schema.writer(rows, np.random.default_rng(0))
    chunks = (writer.render(schema.parse(table), ROWS) for _ in range(rows // ROWS))
    return pd.concat(chunks, ignore_index=True)


def test_a_column_takes_a_list_a_pattern_or_a_provider():
    out = written(
        {
            "id": {"pattern": r"(ab|c)-[a-f\d]{2}"},
            "plan": {"kind": "category", "faker": "company"},
            "seats": {"values": [5, 10, 10, 10]},
        },
        rows=4 * ROWS,
    )
    assert out.id.is_unique
    assert out.id.str.fullmatch(r"(ab|c)-[a-f\d]{2}").all()
    assert out.plan.nunique() > ROWS
    assert out.seats.dtype == TABLE.seats.dtype
    assert (out.seats == 10).mean() == pytest.approx(0.75, abs=0.07)


def test_a_key_uses_up_its_values_and_then_says_so():
    assert written({"id": {"pattern": r"[1-6]\d[05]"}}).id.nunique() == ROWS
    with pytest.raises(SynthtabError, match="'id' needs more than the 120 different values"):
        written({"id": {"pattern": r"[1-6]\d[05]"}}, rows=2 * ROWS)


def test_one_person_keeps_one_value():
    table = TABLE.assign(customer_id=[f"C{n % 30:03d}" for n in range(ROWS)])
    table["email"] = table.customer_id + "@mail.com"
    out = written({"email": {"faker": "company_email"}}, table=table)
    assert len(out.groupby(["customer_id", "email"])) == out.email.nunique() == 30


def test_every_provider_gives_one_line_of_text():
    pools = FakerPools("en_US", CounterRNG(0))
    faker = pools.faker("test")
    assert all(callable(getattr(faker, name)) for name in PROVIDERS)
    (text,) = OwnValues("address").write(np.arange(1), WriteContext(1, pools.rng, pools))
    assert "\n" not in text


@pytest.mark.parametrize(
    ("said", "message"),
    [
        ({"faker": "compny"}, "company"),
        ({"faker": "__class__"}, "no provider"),
        ({"faker": "seed_instance"}, "no provider"),
        ({"faker": 3}, "text in quotes"),
        ({"pattern": "[a-"}, "Cannot write"),
        ({"pattern": r"(a)\1"}, "only characters"),
        ({"pattern": "((a{999}){999}){999}"}, "4,096 characters"),
        ({"values": []}, "list of cells"),
        ({"values": ["a"], "pattern": "a"}, "both pattern and values"),
        ({"values": ["a"], "identifier": False}, "both values and identifier"),
    ],
)
def test_bad_settings_are_refused(said, message):
    with pytest.raises(SynthtabError, match=message):
        Overrides({"plan": said})


def test_a_list_of_real_identifiers_is_pointed_out():
    schema = infer_schema(TABLE, Overrides({"id": {"values": list(range(100, 400))}}))
    assert any("21 of the values" in notice for notice in schema.notices)


ATOMS = st.sampled_from(["a", r"\d", r"\w", "[^a-z]", "[à-å]", r"\.", ".", "(x|yz)", r"\s"])
REPEATS = st.sampled_from(["", "?", "+", "*", "{2}", "{1,12}"])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(ATOMS, REPEATS).map("".join), min_size=1, max_size=4).map("".join))
def test_a_pattern_gives_texts_that_match_it(pattern):
    assert flaw_of(pattern) is None
    assert re.fullmatch(pattern, example(pattern, np.random.default_rng(0), plain=False))


def test_the_values_outlive_a_model_file_and_a_private_fit(tmp_path):
    schema = tmp_path / "schema.toml"
    schema.write_text("[columns.plan]\nvalues = ['x', 'y']\n[columns.id]\npattern = 'K\\d{5}'")
    for options in ({"max_time": 0}, {"epsilon": 1}):
        Synthesizer(seed=0, schema=schema, **options).fit(TABLE).save(tmp_path / "model")
        out = Synthesizer.load(tmp_path / "model").sample(50)
        assert set(out.plan) == {"x", "y"}
        assert out.id.str.fullmatch(r"K\d{5}").all()


def test_foreign_keys_follow_a_key_of_the_users_own(tmp_path):
    schema = tmp_path / "schema.toml"
    schema.write_text("[tables.customers.columns.customer_id]\npattern = '[A-Z]{4}'")
    tables = {
        "customers": TABLE.rename(columns={"id": "customer_id"}),
        "orders": pd.DataFrame({"order_id": range(240), "customer_id": [*TABLE.id] * 2}),
    }
    out = DatabaseSynthesizer(seed=0, max_time=0, schema=schema).fit(tables).sample(scale=2)
    keys = out["customers"].customer_id
    assert keys.is_unique
    assert keys.str.fullmatch("[A-Z]{4}").all()
    assert out["orders"].customer_id.isin(keys).all()
