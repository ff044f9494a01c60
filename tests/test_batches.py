"""Batches that can be appended, and the user's own keys."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from string import ascii_uppercase

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab import DatabaseSynthesizer, Synthesizer, SynthtabError, generate
from synthtab.core.position import Position
from synthtab.identifiers import Identifier, IdentifierGenerator
from synthtab.identifiers.generation.addresses import Addresses, IpAddresses, Urls
from synthtab.identifiers.generation.embedding import MARKS, Embedding, Piece
from synthtab.identifiers.generation.keys import Serial
from synthtab.identifiers.generation.own import OwnValues
from synthtab.identifiers.generation.people import Names
from synthtab.identifiers.generation.repeats import ON_ITS_OWN
from synthtab.identifiers.generation.shapes import Shape, Shapes
from tests.database.databases import assert_sound

SAVED = Path(__file__).parent / "saved"
DIGITS = "0123456789"
SMALL = Shapes((Shape(("A", DIGITS), 0.5), Shape(("BC", DIGITS), 0.3), Shape((DIGITS,) * 2, 0.2)))
BY_YEAR = Embedding((Piece("day", "%Y", usual="2024"),), 1, restarts=True)
KEYS = [
    Identifier("key", "", fmt, ON_ITS_OWN)
    for fmt in (
        Serial("", "", 1, 1, ordered=True),
        Serial("K", "", 3, 1, ordered=False, gap=3),
        Serial("", "", 1, 1, ordered=False, falls=True),
        SMALL,
        IpAddresses(0.0),
        OwnValues(pattern=r"[a-z]\d\d"),
    )
] + [Identifier("key", "", Serial(f"{MARKS[0]}-", "", 1, 1, True), ON_ITS_OWN, embedding=BY_YEAR)]


def drawn(identifier, sizes, ranks=1, keys=(), own=None):
    """Each batch has another seed, and each of its ranks a position that is merged through JSON."""
    position, parts = Position(), []
    for seed, size in enumerate(sizes):
        start = position.copy()
        for first, end in ((size * n // ranks, size * (n + 1) // ranks) for n in range(ranks)):
            at, rng = start.copy(), np.random.default_rng(seed)
            made = IdentifierGenerator({"k": identifier}, size, rng, "en_US", first, keys, at, own)
            parts.append(made.draw(end - first)["k"])
            position.merged(Position.from_json(json.loads(json.dumps(at.to_json()))))
    return pd.concat(parts, ignore_index=True)


@settings(max_examples=30)
@given(
    st.sampled_from(KEYS), st.lists(st.integers(0, 90), min_size=1, max_size=4), st.integers(1, 3)
)
def test_no_format_repeats_a_key_in_later_batches(identifier, sizes, ranks):
    assert drawn(identifier, sizes, ranks, keys=["k"]).nunique() == sum(sizes)


@pytest.mark.parametrize("fmt", [Addresses(False, "mixed"), Urls("")])
def test_addresses_do_not_repeat_either(fmt):
    assert drawn(Identifier("url", "", fmt, ON_ITS_OWN), [2000, 2000]).is_unique


def test_a_pattern_is_used_to_its_last_value_and_then_refused():
    assert drawn(KEYS[3], [1] * 30 + [100]).nunique() == SMALL.capacity
    with pytest.raises(SynthtabError, match="131 are needed, with the earlier batches"):
        drawn(KEYS[3], [100, 31])


@settings(max_examples=25)
@given(st.sampled_from(KEYS), st.lists(st.booleans(), min_size=1, max_size=60), st.integers(1, 2))
def test_blanks_among_given_keys_get_none_of_those(identifier, are_blank, ranks):
    own = drawn(identifier, [len(are_blank)])[::-1].reset_index(drop=True).mask(are_blank, "")
    made = drawn(identifier, [len(own)], ranks, own={"k": own})
    assert made.is_unique
    assert made.mask(are_blank, "").equals(own)
    assert made.ne("").all()


@pytest.mark.parametrize(
    ("kind", "fmt"),
    [("middle_name", Names({"{m}": 1.0}, "mixed")), ("text", OwnValues(values=("A", "B")))],
)
def test_a_blank_is_filled_though_the_given_rows_have_every_value(kind, fmt):
    own = pd.Series([*ascii_uppercase, ""])
    made = drawn(Identifier(kind, "", fmt, ON_ITS_OWN), [len(own)], own={"k": own})
    assert made[:-1].tolist() == list(ascii_uppercase)
    assert made.iloc[-1] in set(ascii_uppercase)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("batches") / "model"
    table = {
        "id": np.arange(1, 121, dtype="int16"),
        "email": [f"user{n}@mail.org" for n in range(120)],
        "plan": rng.choice(["a", "b"], 120),
        "seat": rng.permutation(400)[:120],
    }
    schema = {"rules": {"keep": ["unique(seat)"]}}
    Synthesizer(0, max_time=0, schema=schema).fit(pd.DataFrame(table)).save(path)
    return path


def test_calls_go_on_from_the_last_and_a_seeded_one_stands_apart(saved):
    model = Synthesizer.load(saved)
    first, seeded, second = model.sample(100), model.sample(5, seed=1), model.sample(100)
    both = pd.concat([first, second])
    assert both.id.tolist() == list(range(1, 201))
    assert both.email.is_unique
    assert both.seat.is_unique
    assert model.sample(5, seed=1).equals(seeded)
    assert Synthesizer.load(saved).sample(100).equals(first)


def test_keys_that_run_out_are_refused_with_a_file_and_start_over_without(saved, tmp_path, caplog):
    model, path = Synthesizer.load(saved), tmp_path / "position.json"
    model.sample(1, position=path)
    path.write_text(before := path.read_text().replace('"id": 1,', '"id": 32766,'))
    with pytest.raises(SynthtabError, match="too small a dtype"):
        model.sample(2, position=path)
    assert path.read_text() == before
    model._position = Position.from_json(json.loads(before))
    assert model.sample(2).id.tolist() == [1, 2]
    assert "Keys start over" in caplog.text


def test_learned_values_that_run_short_start_over_unless_there_is_a_file(saved, tmp_path, caplog):
    model = Synthesizer.load(saved)
    filed = [model.sample(250, position=tmp_path / "position.json") for _ in range(2)]
    assert pd.concat(filed).seat.is_unique
    assert "Keys start over" not in caplog.text
    _, second = model.sample(250), model.sample(250)
    assert (second.id[0], second.seat.max() < 420 < filed[1].seat.max()) == (1, True)
    assert "too few values for unique(seat)" in caplog.text


def seating():
    seats = np.random.default_rng(0).permutation(100)[:60]
    halls = np.array(list("abcde"))[seats % 5]
    return pd.DataFrame({"user_id": range(1, 61), "hall": halls, "seat": seats // 5})


def test_batches_of_a_database_are_whole_until_the_values_run_out(tmp_path, caplog):
    schema = {"tables": {"users": {"unique": [["hall", "seat"]]}}}
    model = DatabaseSynthesizer(0, max_time=0, schema=schema).fit({"users": seating()})
    filed = pd.concat(model.sample(0.5, position=tmp_path / "p")["users"] for _ in range(2))
    assert len(filed.drop_duplicates(["hall", "seat"])) == 60
    assert [len(model.sample(0.7)["users"]) for _ in range(2)] == [42, 42]
    assert "Keys start over" not in caplog.text
    assert len(model.sample(0.7)["users"]) == 42
    assert "must be unique in table 'users'" in caplog.text


def test_a_row_refers_to_another_target_if_an_earlier_batch_had_its_own(tmp_path):
    desks = pd.DataFrame({"desk_id": range(1, 201), "floor": np.resize(list("abc"), 200)})
    users = seating()[["user_id", "hall"]].assign(desk_id=range(1, 181, 3))
    schema = {"tables": {"users": {"unique": [["desk_id"]]}}}
    model = DatabaseSynthesizer(0, max_time=0, schema=schema, copy="desks")
    model.fit({"users": users, "desks": desks})
    filed = pd.concat(model.sample(position=tmp_path / "p")["users"] for _ in range(2))
    assert filed.desk_id.nunique() == 120


def test_the_keys_of_a_sql_table_go_on_from_generate_but_given_ones_stay(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "real.db")) as real:
        columns = "user_id INTEGER PRIMARY KEY, hall TEXT, seat INTEGER, UNIQUE (hall, seat)"
        real.execute(f"CREATE TABLE users ({columns})")
        seating().to_sql("users", real, if_exists="append", index=False)
    asked = {"rows": 30, "where": "seat >= 2"}
    result = generate(path, name="users", seed=0, max_time=0, report=False, **asked)
    both = pd.concat([result.synthetic, result.model.sample(**asked)])
    assert not both.duplicated(["hall", "seat"]).any()
    own = both[["user_id"]].tail(2)
    assert result.model.sample(given=own).user_id.tolist() == own.user_id.tolist()


def test_the_command_goes_on_from_a_file_whatever_the_seed(saved, synthtab):
    for name, seed in (("a", "--seed 1"), ("b", "--seed 1"), ("c", "")):
        run = synthtab(
            f"sample --model {saved} --rows 30 --out {name}.csv --replicates 2 --position p {seed}"
        )
        assert "Give it to --position again" in run.out
    for copy in (1, 2):
        a, b, c = (pd.read_csv(f"{name}.{copy}.csv") for name in "abc")
        assert pd.concat([a, b, c]).id.tolist() == list(range(1, 91))
        assert pd.concat([a, b, c]).email.is_unique
        assert not a.plan.equals(b.plan)
    run = synthtab(f"sample --model {saved} --rows 3 --out d.csv --position a.1.csv")
    assert (run.status, "is not a position file" in run.err) == (2, True)


@pytest.mark.parametrize("dtype", ["Int64", "float64", "string", "category", "object"])
def test_given_keys_and_columns_pass_through_with_their_dtypes(saved, dtype):
    ids = pd.array([2, None, 70_000, None, 2], "Int64").astype(dtype)
    index = pd.Index(list("vwxyz"), name="ticket")
    own = pd.DataFrame({"id": ids, "plan": "a", "asked_on": pd.Timestamp("2024")}, index)
    made = Synthesizer.load(saved).sample(given=own)
    assert list(made) == ["id", "email", "plan", "seat", "asked_on"]
    assert made.asked_on.equals(own.asked_on)
    assert str(made.id.dtype) == dtype
    assert made.id[own.id.notna()].tolist() == own.id.dropna().tolist()
    assert made.id.astype(float).nunique() == 4


def test_a_key_of_ones_own_may_be_all_that_is_given(saved):
    model, own = Synthesizer.load(saved), pd.DataFrame({"ticket": [7, 5, 9]})
    assert model.sample(given=own).ticket.equals(own.ticket)
    assert list(model.sample(given=own.set_index("ticket")).index) == [7, 5, 9]
    with pytest.raises(SynthtabError, match="a column 'ticket', and the model has not"):
        model.sample(given=own.assign(ticket=7))


@pytest.mark.parametrize("rows", ["Ann Lee,a\nBo Wu,b\nCy Ng,a", "Ann Lee,17\nBo Wu,3\nCy Ng,9"])
def test_a_given_file_with_no_header_is_refused(saved, synthtab, rows):
    Path("given.csv").write_text(rows)
    run = synthtab(f"sample --model {saved} --given given.csv --out made.csv")
    assert (run.status, "Add a header" in run.err, "Ann" in run.err) == (2, True, False)


def test_an_index_may_be_the_key_and_a_file_may_give_it(saved, synthtab):
    own = pd.DataFrame({"plan": ["a", "b"]}, pd.Index([9, 4], name="id"))
    assert Synthesizer.load(saved).sample(given=own).id.to_dict() == {0: 9, 1: 4}
    for keys, expected in ((["9", "4"], [9, 4]), (["007", "X"], ["007", "X"])):
        own.assign(id=keys).to_csv("given.csv", index=False)
        synthtab(f"sample --model {saved} --given given.csv --out made.parquet")
        assert pd.read_parquet("made.parquet").id.tolist() == expected
    own.assign(mine=1).to_csv("given.csv", index=False)
    assert "SQL table lacks" in synthtab(f"sample --model {saved} --given given.csv --out o.db").err


def test_each_level_of_a_history_goes_on():
    model = Synthesizer.load(SAVED / "format-4.synthtab")
    a, b = model.sample(subjects=20), model.sample(60)
    levels = model._model().manifest.schema.hierarchy.levels
    keys = [name for level in levels for name in level.key]
    assert keys
    for name in keys:
        assert set(a[name]).isdisjoint(b[name])


def test_each_batch_of_a_database_has_keys_of_its_own():
    model = DatabaseSynthesizer.load(SAVED / "format-6-database.synthtab")
    a, b, layout = model.sample(0.3), model.sample(0.3), model._model().manifest.schema.source
    copied = [name for name, table in layout.tables.items() if table.copied]
    assert all(a[name].equals(b[name]) for name in copied)
    assert_sound(b, layout)
    assert_sound({n: a[n] if n in copied else pd.concat([a[n], b[n]]) for n in a}, layout)
