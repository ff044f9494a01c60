"""Each kind of text column is recognised, read to the right values and written as it came."""

import numpy as np
import pandas as pd
import pytest

from synthtab.core.cells import Cells
from tests.schema.trips import come_back, infer, render, table


def at(moment):
    return pd.Timestamp(moment).timestamp()


# The kind, the cells, and what the first of them means.
NUMBERS = [
    ("integer", "12||7", 12),
    ("integer", "+5|-3|0", 5),
    ("integer", "5-|3|12-", -5),
    ("integer", "−5|3", -5),
    ("integer", "999|-1|34", 999),
    ("integer", "2019|2020|2021", 2019),
    ("integer", "9007199254740993|9223372036854775807|5", 2.0**53),
    ("integer", "-9223372036854775808|18446744073709551615|5", -(2.0**63)),
    ("number", "7.50|12.00|-0.05", 7.5),
    ("number", "7.0|2.15|3.125", 7),
    ("number", "7|7.50|2.25", 7),
    ("number", ".5|.25|1.5", 0.5),
    ("number", "0.30000000000000004|0.1|123456.78901234567", 0.1 + 0.2),
    ("number", "1.20E+03|5.00E-02|0.00E+00", 1200),
    ("number", "1e3|2e5|3e-2", 1000),
    ("number", "1e-05|0.5|1.5e-07|1e+16", 1e-5),
    ("number", "1.0E7|12.5|1.5E-4|3.0", 1e7),
    ("number", "7.50E-05|0.2|0.014285714", 7.5e-5),
    ("integer", "1e+05|150000|20|2e+06", 1e5),
    ("integer", "5.00E+05|120000|0", 5e5),
    ("number", "1.5|inf|-inf", 1.5),
    ("number", "1.5|Infinity|-Infinity", 1.5),
    ("number", "$1,200.50|-$3.00|$0.00", 1200.5),
    ("number", "($3.00)|$1,200.50", -3),
    ("number", "1.200,50 €|-3,00 €", 1200.5),
    ("number", "1\u00a0200,50|3,00", 1200.5),
    ("number", "CHF 1'200.50|CHF 3.00", 1200.5),
    ("integer", "₹12,34,567|₹1,000", 1234567),
    ("integer", "1.234.567|5.678", 1234567),
    ("integer", "12%|7%|-3%", 12),
    ("number", "12.5 %|7.0 %", 12.5),
    ("number", "7.5 kg|6 kg", 7.5),
    *(("integer", f"12|7|{word}", 12) for word in (" ", "NA", "NULL", "?", "\\N", "#N/A")),
    ("integer", "8|9|10|11|12|13|14|<5|n/a|refused", 8),
]
TIMES = [
    ("date", "2020-01-31|2021-12-01|", at("2020-01-31")),
    ("date", "01/02/2020|31/01/2020", at("2020-02-01")),
    ("date", "1/2/2020|1/31/2020", at("2020-01-02")),
    ("date", "1/31/20|12/1/99", at("2020-01-31")),
    ("date", "3.4.2020|15.6.2021", at("2020-04-03")),
    ("date", "31-Jan-20|01-Feb-21", at("2020-01-31")),
    ("date", "31JAN2020|01FEB2021", at("2020-01-31")),
    ("date", "January 5, 2020|May 17, 2021", at("2020-01-05")),
    ("date", "5. März 2020|17. Oktober 2021", at("2020-03-05")),
    ("date", "22nd March 2020|11th May 2021|31st May 2021", at("2020-03-22")),
    ("date", "2020年1月5日|2021年12月25日", at("2020-01-05")),
    ("date", "20200131|20211201", at("2020-01-31")),
    ("date", "20200131|20211201|20190101|20180505|20170707|99991231", at("2020-01-31")),
    ("date", "2020-02|2021-12", at("2020-02-01")),
    ("date", "2020-01-31|9999-12-31|0001-01-01|1900-01-01", at("2020-01-31")),
    ("timestamp", "2020-01-31 10:15:00|2020-02-01 00:00:00", at("2020-01-31 10:15")),
    ("timestamp", "2020-01-31|2020-02-01 10:00:00", at("2020-01-31")),
    ("timestamp", "1/31/2020 9:05 PM|12/1/2020 12:00 AM", at("2020-01-31 21:05")),
    ("timestamp", "20200131101500|20211201235959", at("2020-01-31 10:15")),
    (
        "timestamp",
        "2020-01-31T10:00:00.250Z|2020-02-01T00:00:00.000Z",
        at("2020-01-31 10:00:00.25"),
    ),
    ("timestamp", "2020-01-31 10:00:00|2020-01-31 10:00:00.000001", at("2020-01-31 10:00")),
    ("timestamp", "2020-01-31 10:00:00.1234560|9999-12-31 23:59:59.9999999", 1580464800.123456),
    ("timestamp", "2020-01-31 10:00:00+05:30|2020-07-01 10:00:00+05:30", at("2020-01-31 10:00")),
    ("timestamp", "2020-01-31 10:00:00+0100|2020-07-01 10:00:00+0200", at("2020-01-31 10:00")),
    ("timestamp", "2020-01-31 10:00 EST|2020-07-01 10:00 EDT", at("2020-01-31 10:00")),
    ("timestamp", "Mon, 06 Jan 2020 10:00:00 GMT|Tue, 07 Jan 2020 11:30:00 GMT", 1578304800),
    ("time", "09:30|17:45", 34200),
    ("time", "12:30 am|9:00 pm", 1800),
    ("time", "00:00:01.250|23:59:59.999", 1.25),
    ("duration", "26:00:00|-01:30:00", 93600),
    ("duration", "1 days 02:00:00|-1 days +23:00:05", 93600),
    ("duration", "1 day, 2:00:00|0:00:05|2 days, 0:00:00", 93600),
]
LABELS = [
    ("code", "00501|02134|90210"),
    ("code", "250.01|V27|E812|V45|428"),
    ("boolean", "Y|N|"),
    ("boolean", "TRUE|FALSE|NA"),
    ("boolean", "oui|non"),
    ("category", "M|F"),
    ("category", "NA|EU|AS"),
    ("category", "None|Low|High|"),
    ("category", "東京|Москва|القاهرة|🙂"),
    ("category", "0-10|10-20|20-30"),
    ("category", "1.2.3|1.10.0"),
    ("category", "$5|€6|£7"),
    ("category", "=1+1|@x"),
    ("category", "same"),
    ("category", ""),
]


@pytest.mark.parametrize(("kind", "cells", "first"), NUMBERS + TIMES)
def test_a_measured_column_comes_back_as_written(kind, cells, first):
    frame = table(x=cells)
    schema = infer(frame)
    assert schema.columns[0].kind == kind
    assert schema.parse(frame)["x"].numbers[0] == first
    pd.testing.assert_frame_equal(come_back(frame), frame)


@pytest.mark.parametrize(("kind", "cells"), LABELS)
def test_a_column_of_labels_comes_back_as_written(kind, cells):
    frame = table(x=cells)
    schema = infer(frame)
    parsed = schema.parse(frame)["x"]
    assert schema.columns[0].kind == kind
    assert list(parsed.labels.categories) == sorted(set(cells.split("|")) - {""})
    pd.testing.assert_frame_equal(come_back(frame), frame)


@pytest.mark.parametrize(
    ("cells", "number", "written"),
    [
        ("12||7", 3.0, "3"),
        ("12|NULL", np.nan, "NULL"),
        ("7.50|1.25", 3.1, "3.10"),
        ("7.50|1.25", -0.001, "0.00"),
        ("-0.0|1.5|0.0", 0.0, "0.0"),
        ("0.1234567|0.12345678", 0.5, "0.5"),
        ("$1,200.50|$3.00", -1234567.891, "-$1,234,567.89"),
        ("1.20E+03|5.00E-02", 9999.0, "1.00E+04"),
        ("12.5E3|1.5E3", 12500.0, "1.25E4"),
        ("1e+05|150000|20", 300000.4, "3e+05"),
        ("1/31/2020|12/1/2020", at("2021-03-04"), "3/4/2021"),
        ("31-JAN-20|01-FEB-21", at("2020-10-04"), "04-OCT-20"),
        ("2020-01-31 10:00|2020-01-31 10:01", at("2020-01-31 23:59:45"), "2020-02-01 00:00"),
        ("2020-01-31 10:00+01:00|2020-07-01 10:00+02:00", 1585449000, "2020-03-29 03:00+02:00"),
        ("09:30|17:45", 86399.0, "23:59"),
    ],
)
def test_a_new_value_takes_the_spelling_of_its_column(cells, number, written):
    frame = render(infer(table(x=cells)), {"x": Cells.of_numbers([number])}, 1)
    assert frame["x"].tolist() == [written]


def test_words_and_far_off_values_are_labels_beside_the_numbers():
    frame = table(dose="8|9|10|11|12|<5|inf|n/a", until="2020-01-31|" * 7 + "9999-12-31")
    schema = infer(frame)
    dose, until = schema.parse(frame).values()
    assert list(dose.labels.categories) == ["<5", "inf"]
    assert dose.blank.sum() == 20
    assert list(until.labels.categories) == ["9999-12-31"]
    (notice,) = schema.notices
    assert "'dose': 20 of its values" in notice
    assert 'kind = "category"' in notice


def test_eleven_blanks_do_not_stop_a_money_column_being_numbers():
    amounts = [f"{amount:.2f}" for amount in np.random.default_rng(0).uniform(20, 8000, 2000)]
    frame = pd.DataFrame({"charges": amounts + [" "] * 11})
    assert infer(frame).measures == {"charges": "number"}
    pd.testing.assert_frame_equal(come_back(frame), frame)


def test_offsets_of_no_one_zone_keep_their_instants_and_shares():
    hours = pd.date_range("2020-01-01", periods=1000, freq="h").strftime("%Y-%m-%dT%H:%M:%S")
    frame = pd.DataFrame({"x": hours + np.tile(["+05:30"] * 3 + ["-08:00"], 250)})
    back = come_back(frame)["x"]
    assert pd.to_datetime(back, utc=True).equals(pd.to_datetime(frame["x"], utc=True))
    assert back.str.endswith("-08:00").mean() == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize(
    ("cells", "dtype", "first"),
    [
        ("1e+05||7", "Int64", 100_000),
        ("9007199254740993|5", "Int64", 9007199254740993),
        ("1.200,50 €|NA", "float64", 1200.5),
        ("TRUE|FALSE|NA", "boolean", True),
        ("31/01/2020|31/12/9999", "datetime64[us]", pd.Timestamp("2020-01-31")),
        (
            "2020-01-31 10:00 EST|2020-07-01 10:00 EDT",
            "datetime64[us, America/New_York]",
            pd.Timestamp("2020-01-31 15:00Z"),
        ),
        ("00501|02134", "string", "00501"),
        ("8|9|10|11|<5", "string", "8"),
    ],
)
def test_a_typed_copy_has_natural_dtypes_and_parses_alike(cells, dtype, first):
    frame = table(x=cells)
    typed = come_back(frame, typed=True)
    assert (typed["x"].dtype, typed["x"][0]) == (dtype, first)
    schema = infer(frame)
    pd.testing.assert_frame_equal(render(schema, schema.parse(typed), len(frame)), frame)


def test_a_copy_that_pandas_has_read_parses_like_the_text(tmp_path):
    frame = table(zip="00501|02134|90210", region="NA|EU|AS", count="1||3", ok="TRUE|FALSE|TRUE")
    frame.to_csv(tmp_path / "table.csv", index=False)
    schema = infer(frame)
    rows = schema.parse(pd.read_csv(tmp_path / "table.csv"))
    pd.testing.assert_frame_equal(render(schema, rows, len(frame)), frame)


@pytest.mark.parametrize(
    ("cells", "written"),
    [
        ("01-02-2020|03-04-2020|1/13/2020", "01-02-2020|03-04-2020|01-13-2020"),
        ("01-02-2020|03-04-2020|13/1/2020", "01-02-2020|03-04-2020|13-01-2020"),
        (
            "2020-01-02|2020-03-04|13/01/2020|5 May 2020",
            "2020-01-02|2020-03-04|2020-01-13|2020-05-05",
        ),
    ],
)
def test_dates_written_in_several_ways_take_the_commonest(cells, written):
    (notice,) = infer(table(x=cells)).notices
    assert "written in several ways" in notice
    assert "day_first" not in notice
    pd.testing.assert_frame_equal(come_back(table(x=cells)), table(x=written))
