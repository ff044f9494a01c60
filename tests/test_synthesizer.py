import json
import random

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import synthtab
from synthtab import Synthesizer, SynthtabError

ONE_STEP = 0  # as max_time


def shop(size, seed):
    rng = np.random.default_rng(seed)
    member = rng.random(size) < 0.4
    days = pd.date_range("2021-01-01", "2023-12-31")
    busy = np.linspace(1, 3, len(days)) * (1 + 2 * (days.month == 12)) * (days.day_of_week < 6)
    day = pd.DatetimeIndex(rng.choice(days, size, p=busy / busy.sum()))
    hour = np.where(day.day_of_week == 5, rng.normal(11, 1, size), rng.normal(17, 2, size))
    spend = rng.lognormal(4 + member, 0.5)
    return pd.DataFrame(
        {
            "member": member,
            "at": day + pd.to_timedelta((hour.clip(0, 23.9) * 3600).round(), "s"),
            "spend": np.where(rng.random(size) < 0.3, spend.round(-1), spend.round(2)),
            "refund": np.where(rng.random(size) < 0.8, 0, rng.gamma(2, 9, size).round(2)),
            "points": pd.Series(rng.poisson(40, size), dtype="Int32").mask(~member | (hour > 20)),
        }
    )


@pytest.fixture(scope="module")
def real():
    return shop(4000, seed=0)


@pytest.fixture(scope="module")
def model(real):
    return Synthesizer(seed=0).fit(real)


@pytest.fixture(scope="module")
def made(model):
    return model.sample(40_000, seed=0)


def test_the_columns_and_dtypes_come_back(real, made, model):
    assert len(made) == 40_000
    assert made.dtypes.equals(real.dtypes)
    assert model.sample(0).dtypes.equals(real.dtypes)


@pytest.mark.parametrize(
    "share",
    [
        lambda t: t.refund == 0,
        lambda t: t.spend % 10 == 0,
        lambda t: t.spend[t.member] > 120,
        lambda t: t.spend[~t.member] > 120,
        lambda t: t.points[t.member].isna(),
        lambda t: t.points[~t.member].isna(),
        lambda t: t["at"].dt.year == 2023,
        lambda t: t["at"].dt.month == 12,
        lambda t: t["at"].dt.day_of_week == 6,
        lambda t: t["at"][t["at"].dt.day_of_week == 5].dt.hour < 13,
        lambda t: t["at"][t["at"].dt.day_of_week < 5].dt.hour < 13,
    ],
)
def test_spikes_round_amounts_blanks_and_calendars_are_learned(real, made, share):
    assert share(made).mean() == pytest.approx(share(real).mean(), abs=0.035)


def test_continuous_columns_keep_their_distribution(real, made):
    assert stats.ks_2samp(real.spend, made.spend).statistic < 0.035


def test_calls_give_new_rows_unless_seeded(model):
    assert not model.sample(50).equals(model.sample(50))
    assert model.sample(50, seed=3).equals(model.sample(50, seed=3))


def test_one_seed_gives_the_same_bytes_and_no_global_state_moves(tmp_path):
    small = shop(100, seed=1).assign(email=[f"user{i}@mail.org" for i in range(100)])
    states = random.getstate(), np.random.get_state()[1], torch.get_rng_state()  # noqa: NPY002
    results = []
    for seed in (5, 5, 6):
        model = Synthesizer(seed).fit(small)
        model.save(tmp_path / "model")
        results.append((model.sample(30).to_csv(), (tmp_path / "model").read_bytes()))
    assert results[0] == results[1]
    assert results[0][0] != results[2][0]
    assert random.getstate() == states[0]
    assert (np.random.get_state()[1] == states[1]).all()  # noqa: NPY002
    assert torch.equal(torch.get_rng_state(), states[2])


def test_evaluate_passes_the_model_and_writes_a_page(real, model, tmp_path):
    assessment = synthtab.evaluate(real, model.sample(4000, seed=1), shop(600, seed=2))
    assert assessment.verdict == {"fidelity": "pass", "utility": "pass", "privacy": "pass"}
    assert assessment.passed
    assert assessment.to_html(tmp_path / "r.html") == (tmp_path / "r.html").read_text("utf-8")


def test_evaluate_takes_the_holdout_out_of_a_whole_table(caplog):
    whole = shop(200, seed=0).assign(mixed=[1, "a", None, 2.5] * 50)
    assessment = synthtab.evaluate(whole, whole[:150], whole[150:])
    assert "all 50 rows of the holdout" in caplog.text
    assert json.loads(assessment.to_json())["evidence"]["sizes"]["real"] == 150


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Synthesizer().sample(5), "Call fit"),
        (lambda: Synthesizer().fit([[1, 2]]), "must be a pandas DataFrame"),
        (lambda: Synthesizer().fit(shop(5, 0)), "too few rows"),
        (lambda: Synthesizer(subject="member").fit(shop(50, 0)), "has only 2"),
        (lambda: Synthesizer(seed=-1), "seed"),
        (lambda: Synthesizer(device="tpu"), "auto, cpu, cuda or mps"),
        (lambda: Synthesizer(mmd_kernel="linear"), "gaussians or subsets"),
        (lambda: Synthesizer(min_count=0), "1 or more"),
        (lambda: Synthesizer(max_time=ONE_STEP).fit(shop(50, 0)).sample(2.5), "number of rows"),
        (lambda: synthtab.evaluate(shop(50, 0), "made.csv"), "synthetic table must be"),
    ],
)
def test_mistakes_get_a_clear_error(call, cause):
    with pytest.raises(SynthtabError, match=cause):
        call()


CELLS = {
    "int64": st.integers(-(2**63), 2**63 - 1) | st.integers(0, 3),
    "Int16": st.none() | st.integers(-99, 99),
    "float64": st.floats() | st.floats(0, 100).map(lambda number: round(number, 2)),
    "bool": st.booleans(),
    "string": st.none() | st.text(max_size=6) | st.sampled_from(["a", "b", "NA", "1", "2.5"]),
    "category": st.sampled_from(["x", "y", "z"]),
    "datetime64[us]": st.none() | st.datetimes(),
    "timedelta64[s]": st.integers(-(10**6), 10**6),
}


@st.composite
def tables(draw):
    size = draw(st.integers(20, 120))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    columns = {}
    for place, dtype in enumerate(
        draw(st.lists(st.sampled_from([*CELLS]), min_size=1, max_size=5))
    ):
        pool = pd.Series(draw(st.lists(CELLS[dtype], min_size=1, max_size=40)), dtype=dtype)
        columns[f"c{place}"] = pool.iloc[rng.integers(0, len(pool), size)].reset_index(drop=True)
    return pd.DataFrame(columns)


@settings(max_examples=60)
@given(tables())
def test_any_small_mixed_table_fits_saves_and_samples(tmp_path_factory, table):
    path = tmp_path_factory.mktemp("models") / "model"
    model = Synthesizer(seed=0, max_time=ONE_STEP).fit(table)
    model.save(path)
    made = model.sample(40)
    assert made.shape == (40, table.shape[1])
    assert [str(dtype) for dtype in made.dtypes] == [str(dtype) for dtype in table.dtypes]
    pd.testing.assert_frame_equal(Synthesizer.load(path).sample(40), made)


def test_a_table_of_nothing_but_identifiers_is_invented():
    table = pd.DataFrame({"email": [f"user{i}@mail.org" for i in range(40)]})
    made = Synthesizer(seed=0, max_time=ONE_STEP).fit(table).sample(10)
    assert made.email.str.contains("@").all()
    assert not made.email.isin(table.email).any()
