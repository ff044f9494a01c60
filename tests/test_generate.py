"""`synthtab.generate`: the command's work, on all that Python can give it."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import synthtab as st
from synthtab import SynthtabError

QUICK = {"seed": 1, "max_time": 0, "report": False}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "person_id": np.arange(1, 121),
            "age": rng.integers(20, 70, 120).astype("int16"),
            "zip": rng.choice(["01234", "98765"], 120),
            "floor": rng.choice(["1", "2", "3"], 120),
        }
    )


@pytest.fixture
def shop(people):
    rng = np.random.default_rng(1)
    orders = {"order_id": np.arange(1, 241), "person_id": rng.integers(1, 121, 240)}
    return {"people": people, "orders": pd.DataFrame(orders).assign(paid=rng.random(240) < 0.5)}


def test_a_file_gives_the_rows_of_the_command(synthtab, people):
    people.to_csv("people.csv", index=False)
    flags = "--seed 1 --max-time 0 --no-report --holdout-share 0.2"
    assert synthtab(f"generate --table people.csv {flags}").status == 0
    result = st.generate("people.csv", out="own.csv", holdout_share=0.2, model="own.model", **QUICK)
    assert Path("own.csv").read_bytes() == Path("people.synthetic.csv").read_bytes()
    assert result.synthetic.equals(pd.read_csv("own.csv", dtype={"zip": str}))
    assert st.Synthesizer.load("own.model").sample(50).dtypes.equals(result.synthetic.dtypes)
    more = result.model.sample(120)
    assert not more.age.equals(result.synthetic.age)
    assert sorted([*result.synthetic.person_id, *more.person_id]) == list(range(1, 241))
    assert result.assessment is None
    assert result._repr_html_() == "<pre>Generation(120 rows, seed=1)</pre>"


def test_a_column_of_a_file_has_one_type_in_every_batch(people):
    pay = [f"{each:,}" for each in 500 + 10 * people.age]
    people.assign(pay=pay, release=np.resize(["1.1", "1.10", "beta"], 120)).to_csv("t.csv")
    result = st.generate("t.csv", **QUICK)
    assert all(result.model.sample(1).dtypes.equals(result.synthetic.dtypes) for _ in range(6))
    own = pd.DataFrame({"person_id": ["7", "9"], "mine": ["1.50", "NA"]})
    assert result.model.sample(given=own)[list(own)].equals(own)


def test_a_foreign_key_of_a_file_has_the_type_of_its_parent():
    model = st.DatabaseSynthesizer.load(Path(__file__).parent / "saved/format-7-database.synthtab")
    schema = model._model().manifest.schema
    for link in schema.source.links:
        own, theirs = ({c.name: c for c in schema.origins(t)} for t in (link.table, link.parent))
        assert own[link.columns[0]].natural_dtype == theirs[link.keys[0]].natural_dtype


def test_given_keys_never_lose_their_zeros(people):
    real, given = pl.from_pandas(people), pl.DataFrame({"person_id": ["007", "009"]})
    assert st.generate(real, given=given, **QUICK).synthetic.select("person_id").equals(given)


@pytest.mark.parametrize(
    "cells", [{"person_id": ["007", "9"]}, {"person_id": [2**40, None]}, {"age": ["old", "young"]}]
)
def test_given_cells_that_parquet_cannot_hold_are_refused_before_training(people, cells):
    people.astype({"person_id": "int32"}).to_parquet("real.parquet")
    asked = {"given": pd.DataFrame(cells).assign(floor="2"), "model": "m", **QUICK}
    schema = {"columns": {"age": {"drop": True}}}
    with pytest.raises(SynthtabError, match="do not fit its Parquet type"):
        st.generate("real.parquet", schema=schema, out="copy.parquet", **asked)
    assert not Path("m").exists()


def test_replicates_are_kept_as_they_are_written(people):
    real = pl.from_pandas(people)
    result = st.generate(real, where="age >= 40", replicates=2, out="copy.parquet", **QUICK)
    first, second = result.synthetic, *result.replicates
    assert first.schema == real.schema
    assert first["age"].min() >= 40
    assert not first.equals(second)
    assert [first.rows(), second.rows()] == [
        pl.read_parquet(f"copy.{n}.parquet").rows() for n in (1, 2)
    ]


def test_a_dict_goes_to_sql_and_a_url_comes_back(shop):
    shop["people"] = shop["people"].set_index("person_id")
    made = st.generate(shop, scale=2, out="sqlite:///copy.db", **QUICK).synthetic
    assert len(made["people"]) == 240
    assert made["orders"].person_id.isin(made["people"].index).all()
    assert all(made[name].dtypes.equals(shop[name].dtypes) for name in shop)
    with closing(sqlite3.connect("copy.db")) as copy:
        assert [age for (age,) in copy.execute("SELECT age FROM people")] == list(
            made["people"].age
        )
    assert set(st.inspect("sqlite:///copy.db")["tables"]) == set(shop)
    assert "age" in st.inspect("copy.db", name="people")["columns"]


def test_a_dropped_column_stays_out_though_a_sql_copy_must_have_it(people):
    with closing(sqlite3.connect("real.db")) as real:
        people.to_sql("people", real, index=False, dtype={"zip": "TEXT NOT NULL"})
    asked = {"schema": {"columns": {"zip": {"drop": True}}}, "name": "people", **QUICK}
    with closing(sqlite3.connect("copy.db")) as copy:
        people[:0].to_sql("people", copy, index=False, dtype={"zip": "TEXT NOT NULL"})
    result = st.generate("real.db", out="copy.db", **asked)
    assert list(result.synthetic) == list(result.model.sample(1)) == ["person_id", "age", "floor"]


def test_given_rows_keep_their_keys_and_a_position_is_saved(people):
    given = pd.DataFrame({"person_id": [7, 9], "floor": "2"}).set_index("person_id")
    made = st.generate(people, given=given, position="position.json", **QUICK).synthetic
    assert made[["person_id", "floor"]].equals(given.reset_index())
    assert [path.name for path in Path().iterdir()] == ["position.json"]


@pytest.mark.parametrize("out", ["copy.csv", "copy.db"])
def test_a_named_index_of_given_rows_comes_back_as_from_sample(people, out):
    own = {"ticket": ["b", "a"], "age": [-1, -2], "person_id": [7, 9], "floor": "2"}
    given = pd.DataFrame(own).set_index(["ticket", "age", "person_id"])
    result = st.generate(people, given=given, out=out, **QUICK)
    made, sampled = result.synthetic, result.model.sample(given=given)
    assert made.index.tolist() == [("b", -1), ("a", -2)]
    assert list(made) == list(sampled)
    assert made[["person_id", "floor"]].equals(sampled[["person_id", "floor"]])
    assert out != "copy.csv" or pd.read_csv(out).ticket.tolist() == ["b", "a"]


def test_a_copy_around_real_rows_is_withheld(people):
    table = people.assign(height=np.random.default_rng(2).integers(150, 200, 120))
    table = table[["age", "floor", "height"]]
    given = table[table.age.between(35, 55) & table.height.between(165, 185)]
    result = st.generate(table, given=given, withhold=True, out="copy.csv", seed=1, max_time=0)
    assert result.assessment.verdict["privacy"] == "fail"
    assert "given rows match rare real rows" in result.assessment.to_html()
    assert not Path("copy.csv").exists()


def test_the_bars_of_a_fair_copy_share_a_scale_that_holds_the_real_rates(people):
    table = people[["zip"]].assign(old=(people.zip == "01234") ^ (people.age > 60))
    page = st.generate(table, fair="old: zip", seed=1, max_time=0).assessment.to_html()
    bars = re.findall(r'([\d.]+)%</span><i class="\w+" style="width:([\d.]+)%', page)
    rates, widths = np.array(bars, float).T
    assert len(bars) == 6
    assert widths == pytest.approx(100 * rates / rates.max(), abs=1)


def test_a_refusal_withdraws_an_earlier_result_and_no_other_file(people):
    Path("old.json").write_text('{"verdict": {"privacy": "pass"}}')
    Path("data.json").write_text(data := people.to_json(orient="records", lines=True))
    for path in ("old.json", "data.json"):
        with pytest.raises(SynthtabError, match="scale="):
            st.generate(people, scale=2, json=path)
    written = json.loads(Path("old.json").read_text())
    assert (written["verdict"]["privacy"], written["error"]["kind"]) == ("fail", "refused")
    assert Path("data.json").read_text() == data


def test_an_index_that_is_left_out_is_named(people, caplog):
    table = people.set_index("person_id")[["floor"]]
    st.inspect(table)
    st.Synthesizer(max_time=0).fit(table)
    assert sum("person_id" in said and "is left out" in said for said in caplog.messages) == 2


def test_an_unedited_schema_changes_no_row(people):
    plain = st.generate(people, holdout_share=0.1, **QUICK).synthetic
    asked = {"schema": st.inspect(people), "strict_schema": True}
    assert plain.equals(st.generate(people, holdout_share=0.1, **asked, **QUICK).synthetic)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"scale": 2}, "scale= is for a database"),
        ({"copy": "people"}, "copy= is for a database"),
        ({"query": "SELECT 1"}, "query= runs on a SQL database"),
        ({"sheet": "first"}, "are for files"),
        ({"holdout_share": 0.9}, "holdout_share= must be from 0 to 0.5"),
        ({"replicates": 0}, "replicates= must be 1 or more"),
        ({"replace": True}, "replace= is for the tables of a SQL database"),
        ({"out": "none/copy.csv"}, "no folder none. Give out= another path"),
        ({"out": "a.csv", "report": "a.csv"}, "would overwrite the out= file"),
        ({"model": 3}, "model= must be a path"),
        ({"json": "postgresql://me:secret@host/db"}, r"^json= must be a path. Only [^:]*$"),
        ({"report": False, "regression": "age ~ floor"}, "need a report"),
        ({"target": "aeg"}, "The nearest is 'age'"),
    ],
)
def test_a_mistake_is_named_by_its_keyword(people, arguments, said):
    with pytest.raises(SynthtabError, match=said):
        st.generate(people, **arguments)


def test_what_cannot_work_is_refused(people, shop):
    with pytest.raises(SynthtabError, match=r"rows= is for one table.*scale="):
        st.generate(shop, rows=10)
    with pytest.raises(SynthtabError, match="but its type is list"):
        st.generate([people])
    people.to_csv("people.csv", index=False)
    with pytest.raises(SynthtabError, match="would overwrite the input"):
        st.generate("people.csv", out="people.csv")
