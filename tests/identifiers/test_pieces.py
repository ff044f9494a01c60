"""Keys that count, and keys that hold pieces of other columns."""

import numpy as np
import pandas as pd
import pytest

from synthtab import DatabaseSynthesizer, Synthesizer
from synthtab.core import records
from synthtab.identifiers import overlap
from synthtab.schema import Schema, infer_schema

ROWS = 300
REGIONS = {"North": "N1", "South": "S7", "Far West": "W2"}


def orders(key):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2015-01-01") + pd.to_timedelta(np.sort(rng.integers(1400, size=ROWS)), "D")
    table = pd.DataFrame(
        {
            "shipped": days + pd.Timedelta(days=30),
            "placed": days,
            "region": rng.choice(list(REGIONS), ROWS),
            "branch": rng.integers(1, 13, ROWS),
            "luck": rng.choice(900_000, ROWS, replace=False) + 100_000,
        }
    )
    return table.assign(order_id=key(table)).drop(columns="luck")


def written(table, laps=3, rows=None):
    """These rows or the table's, several times over and in chunks, with new identifiers."""
    schema = infer_schema(table, independent_rows=True)
    schema = records.from_json(Schema, records.to_json(schema))
    writer = schema.writer(laps * len(table), np.random.default_rng(0))
    rows = schema.parse(table if rows is None else rows)
    chunks = [writer.render(rows, len(table)) for _ in range(laps)]
    out = pd.concat(chunks, ignore_index=True)
    found = overlap(schema.texts(table), schema.texts(out), schema.identifiers, "en_US")
    assert not any(each.copied for each in found)
    return out


def year(table):
    return table.placed.dt.strftime("%Y")


def counted(groups):
    return (groups.groupby(groups).cumcount() + 1).map("{:04d}".format)


@pytest.mark.parametrize(
    "stem",
    [
        lambda t: "CA-" + year(t) + "-",
        lambda t: t.placed.dt.strftime("%y%m%d"),
        lambda t: t.region.str[:3].str.upper() + "/" + year(t) + "/",
        lambda t: t.region + " ",
        lambda t: t.region.map(REGIONS) + "-",
        lambda t: t.branch.map("B{:03d}-".format),
    ],
)
def test_a_key_agrees_with_the_columns_that_it_holds(stem):
    out = written(orders(lambda t: stem(t) + t.luck.astype(str)))
    assert out.order_id.str[:-6].tolist() == stem(out).tolist()
    assert out.order_id.is_unique


def test_a_counter_starts_again_with_each_year():
    def key(table):
        return "INV" + counted(year(table)) + "/" + year(table)

    out = written(orders(key))
    assert out.order_id.tolist() == key(out).tolist()


def test_a_key_of_nothing_but_pieces_stays_unique():
    def key(table):
        return table.branch.map("B{:02d}-".format) + table.placed.dt.strftime("%Y%m%d")

    table = orders(key).drop_duplicates("order_id", ignore_index=True)
    rows = table.assign(placed=table.placed + pd.Timedelta(days=3))
    out = written(table, rows=rows)
    assert out.order_id[: len(table)].tolist() == key(rows).tolist()
    assert out.order_id.is_unique


def test_a_key_that_recurs_goes_on_recurring():
    table = orders(lambda t: t.region.str[0] + "-" + t.luck.astype(str))
    out = written(table.sample(3000, replace=True, random_state=0), laps=1)
    assert (out.order_id.str[0] == out.region.str[0]).all()
    assert out.order_id.nunique() == pytest.approx(ROWS, rel=0.15)


def test_a_key_holds_another_invented_key():
    table = orders(lambda t: "SO" + t.luck.astype(str)).iloc[np.repeat(range(ROWS), 2)]
    table = table.assign(line_id=table.order_id + ["-1", "-2"] * ROWS)
    out = written(table.reset_index(drop=True), laps=1)
    assert (out.line_id.str.split("-").str[0] == out.order_id).all()
    assert out.line_id.is_unique


def test_nothing_is_found_by_chance_and_no_rare_code_is_kept():
    schema = infer_schema(orders(lambda t: "CA-" + t.luck.astype(str)))
    assert schema.identifiers["order_id"].embedding is None
    table = orders(lambda t: t.region.map(REGIONS) + "-" + t.luck.astype(str))
    table.loc[:1, ["region", "order_id"]] = [["Atoll", "Q9-123456"], ["Atoll", "Q9-654321"]]
    identifier = infer_schema(table).identifiers["order_id"]
    assert identifier.embedding
    assert "Atoll" not in repr(identifier)
    assert "Q" not in repr(identifier.embedding)


@pytest.mark.parametrize(
    ("spelling", "steps"),
    [("CUS-{:06d}", range(1, 9)), ("INV/2024/{:06d}", [1]), ("{:06d}-01", [1]), ("A{}", [10])],
)
def test_a_counter_counts_with_its_gaps_and_steps(spelling, steps):
    numbers = 10_000 + np.cumsum(np.random.default_rng(0).choice(steps, ROWS))
    out = written(pd.DataFrame({"id": map(spelling.format, numbers), "x": numbers % 7}))
    drawn = out.id.str.extract(r"(\d{5,})")[0].astype(int)
    assert out.id.tolist() == [*map(spelling.format, drawn)]
    assert drawn.diff().min() >= min(steps)
    assert drawn.diff().mean() == pytest.approx(np.mean(steps), rel=0.25)


def test_a_counter_counts_down_and_past_blanks():
    table = pd.DataFrame({"id": range(ROWS, 0, -1), "ticket_id": [f"T{n}" for n in range(ROWS)]})
    table.loc[::10, "ticket_id"] = None
    table["id"] = table["id"].astype(str)
    assert written(table[["id"]]).id.astype(int).is_monotonic_decreasing
    tickets = written(table[["ticket_id"]].assign(x=1)).ticket_id.dropna()
    assert tickets.str[1:].astype(int).is_monotonic_increasing


def shop():
    rng = np.random.default_rng(0)
    ids = pd.Series(10_000 + np.cumsum(rng.integers(1, 7, 80))).map("CUS-{:06d}".format)
    table = orders(lambda t: "CA-" + year(t) + "-" + t.luck.astype(str))
    table = table[["order_id", "placed"]].assign(customer_id=np.sort(rng.choice(ids, ROWS)))
    return pd.DataFrame({"customer_id": ids, "age": rng.integers(20, 70, 80)}), table


def test_histories_keep_both_over_several_blocks(monkeypatch):
    monkeypatch.setattr("synthtab.model.history_frames.BLOCK_ROWS", 500)
    table = shop()[1].iloc[np.repeat(range(ROWS), 2)].assign(count=[1, 2] * ROWS)
    out = Synthesizer(seed=0, max_time=0).fit(table).sample(1500)
    assert (out.order_id.str[3:7] == year(out)).all()
    assert (out.groupby("order_id").customer_id.nunique() == 1).all()
    assert out.customer_id.drop_duplicates().is_monotonic_increasing


def test_a_database_keeps_both():
    tables = dict(zip(("customers", "orders"), shop(), strict=True))
    out = DatabaseSynthesizer(seed=0, max_time=0).fit(tables).sample(scale=5)
    assert (out["orders"].order_id.str[3:7] == year(out["orders"])).all()
    assert out["orders"].order_id.is_unique
    assert out["customers"].customer_id.is_monotonic_increasing
    assert out["customers"].customer_id.str.fullmatch(r"CUS-01\d{4}").all()
