"""Dates of any century are dates, and numerals that no float holds are reported."""

import numpy as np
import pandas as pd
import pytest

from synthtab import Synthesizer
from tests.schema.trips import come_back, infer, table


def days_from(first, count=200, step=5):
    return np.datetime64(first) + step * np.arange(count)


def written(days, layout="{y:04}-{m:02}-{d:02}", era=0):
    return [layout.format(y=day.year + era, m=day.month, d=day.day) for day in days.tolist()]


def read(texts):
    frame = pd.DataFrame({"x": texts})
    schema = infer(frame)
    assert come_back(frame).x.tolist() == texts
    return schema.parse(frame)["x"], " ".join(schema.notices)


def seconds(days):
    return days.astype("M8[s]").astype(float)


@pytest.mark.parametrize("first", ["0002-01-01", "0800-01-01", "0998-06-01", "2199-01-01", "9000"])
@pytest.mark.parametrize(
    "layout", ["{y:04}-{m:02}-{d:02}", "{d}/{m}/{y:04}", "{y:04}-{m:02}-{d:02}T00:00:00Z"]
)
def test_dates_of_any_century_are_numbers(first, layout):
    days = days_from(np.datetime64(first, "D"))
    cells, _ = read(written(days, layout))
    assert (cells.numbers == seconds(days)).all()


@pytest.mark.parametrize("layout", ["{y}-{m:02}-{d:02}", "{d}/{m}/{y}"])
@pytest.mark.parametrize("first", ["2024-02-29", "2021-03-01"])
def test_thai_years_keep_their_leap_days_and_are_announced(first, layout):
    days = days_from(first)
    cells, notices = read(written(days, layout, era=543))
    assert (cells.numbers == seconds(days)).all()
    assert "Thai" in notices


def test_a_gregorian_leap_day_shows_that_years_are_not_thai():
    days = days_from("2564-02-29")
    cells, notices = read(written(days))
    assert (cells.numbers == seconds(days)).all()
    assert "Thai" not in notices


@pytest.mark.parametrize(
    ("first", "sentinels"),
    [
        ("2020-01-01", ["0001-01-01", "2999-12-31", "9999-12-31"]),
        ("0800-01-01", ["0001-01-01", "9999-12-31"]),
        ("2564-02-29", ["0001-01-01", "9999-12-31"]),
    ],
)
def test_sentinels_stay_labels_in_any_century(first, sentinels):
    cells, _ = read(written(days_from(first)) + sentinels * 100)
    assert sorted(cells.labels.categories) == sentinels
    assert not np.isnan(cells.numbers[:200]).any()


def test_a_few_mistyped_years_do_not_stretch_the_range():
    slips = written(days_from("0202-01-01", 8))
    cells, _ = read(written(days_from("2020-01-01", 1000, 1)) + slips)
    assert sorted(cells.labels.categories) == slips


def test_a_model_writes_far_dates_and_takes_conditions_on_them():
    rng, recent = np.random.default_rng(0), days_from("2022-01-01")
    real = pd.DataFrame(
        {
            "thai": written(rng.permutation(recent), era=543),
            "seen": written(rng.permutation(recent), "{y}/{m:02}/{d:02} 09:30", era=543),
            "early": written(rng.permutation(days_from("0800-01-01"))),
            "late": written(rng.permutation(days_from("3000-01-01"))),
            "typed": rng.permutation(days_from("0800-01-01")).astype("M8[s]"),
        }
    )
    model = Synthesizer(seed=0).fit(real)
    made = model.sample(300, seed=0)
    for name in real:
        assert made[name].between(real[name].min(), real[name].max()).mean() > 0.9
        assert made[name].nunique() > 150
    where = [
        "thai >= 2567-01-01 and seen < '2566-01-01'",
        "early < 0802-01-01 and late < 9999-12-31",
    ]
    made = model.sample(20, where=where, seed=0)
    assert ((made.thai >= "2567") & (made.seen < "2566") & (made.early < "0802")).all()


@pytest.mark.parametrize(("numeral", "fate"), [("1e-400", "read as 0"), ("1e400", "as labels")])
def test_a_numeral_that_no_float_holds_is_reported(numeral, fate):
    (notice,) = infer(table(x=f"0.0|0e5|1.5e-3|inf|{numeral}")).notices
    assert "20 of its numbers" in notice
    assert fate in notice


def test_a_private_model_finds_the_century_of_its_dates():
    firsts = {"early": "0800-01-01", "late": "3000-01-01"}
    real = pd.DataFrame({name: written(days_from(day, 600, 1)) for name, day in firsts.items()})
    made = Synthesizer(seed=0, epsilon=20).fit(real).sample(200, seed=0)
    for name, first in firsts.items():
        assert made[name].str[:4].astype(int).median() == pytest.approx(int(first[:4]), abs=10)
