"""Rows that come again on set days, and ledgers that list the rows of a day in any order."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from synthtab import Synthesizer
from synthtab.core.cells import DAY
from synthtab.model.file import load_model
from synthtab.relational.booking import Booking
from synthtab.relational.finding.schedules import find_schedule
from synthtab.relational.periods import PERIODS
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.relational.kinds import dates, panel, visits

END = pd.Timestamp("2023-08-20")


def statements(accounts=110):
    """Pay on the account's own day, a fee at each month's end, and cards in between."""
    rng, lines = np.random.default_rng(3), []
    for account in range(accounts):
        opened = pd.Timestamp("2023-01-01") + pd.Timedelta(days=int(rng.integers(120)))
        days = pd.date_range(opened, END)
        payday, pay, balance = int(rng.integers(1, 29)), rng.integers(900, 4000), 0
        for day in days:
            moves = [("opening", rng.integers(9000, 20000))] * (day == opened)
            moves += [("pay", pay)] * (day.day == payday) + [("fee", -5)] * day.is_month_end
            if rng.random() < (0.4 if day.is_month_end else 0.03):
                moves.append(("card", -rng.integers(10, 900)))
            for kind, move in moves:
                balance += move
                lines.append((7000 + account, str(day.date()), kind, abs(move), balance))
    table = pd.DataFrame(lines, columns=["account_id", "day", "kind", "amount", "balance"])
    table = table.sample(frac=1, random_state=0).sort_values(["account_id", "day"], kind="stable")
    return table.reset_index(drop=True)


def schedule_of(table):
    profile = TableProfile(table, SchemaOptions())
    nesting, hierarchy = profile.nesting, profile.schema.hierarchy
    measures = {n: m for n, m in profile.schema.measures.items() if hierarchy.depth_of(n)}
    rows, people = nesting.ordered(profile.rows), profile.people[nesting.source]
    return find_schedule(nesting, rows, measures, hierarchy.levels[-1], (), people, 5)


def signed(table):
    return table.amount.where(table.kind.isin(["opening", "pay"]), -table.amount)


def adds_up(table):
    """As the table lists them, of the days with two rows."""
    before = table.groupby("account_id").balance.shift(fill_value=0)
    is_pair = table.groupby(["account_id", "day"]).day.transform("size") == 2
    return (table.balance == before + signed(table))[is_pair].mean()


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    real, path = statements(250), tmp_path_factory.mktemp("bank") / "bank.synthtab"
    Synthesizer(0).fit(real).save(path)
    model = Synthesizer.load(path)
    return real, model, model.sample(subjects=150), load_model(path).manifest


@given(st.sampled_from(list(PERIODS)), st.integers(-800, 30_000), st.integers(0, 800))
def test_periods_follow_the_calendar_on_the_host_and_in_tensors(name, day, room):
    period, start = PERIODS[name], pd.Timestamp(day, unit="D")
    times, end = np.array([day * DAY + 60.0]), (day + room) * float(DAY)
    steps = (
        start + n * pd.DateOffset(days=period.days, months=period.months)
        for n in range(1, 2 + room // (period.days or 28 * period.months))
    )
    steps = [
        (each + pd.offsets.MonthEnd(0) if period.at_end else each).timestamp() for each in steps
    ]
    if period.at_end and not start.is_month_end:
        steps = [np.nan]
    for each in times, torch.tensor(times):
        np.testing.assert_equal(float(period.after(each)[0]), steps[0])
        assert period.repeats(each, end)[0] == sum(step <= end for step in steps)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=20), st.floats(0, 1), st.integers(0, 99))
def test_the_order_of_booking_is_found_again_however_a_day_is_listed(days, swapped, seed):
    booking, times = Booking("balance", ("amount",), 0.5, swapped), np.sort(days).astype(float)
    amounts, parents = 3.0 ** np.arange(len(days)), np.zeros(len(days), np.int64)
    listed = booking.listed(parents, times, np.random.default_rng(seed))
    assert (times[listed] == times).all()
    order = booking.order(parents, times, amounts.cumsum()[listed], amounts[listed, None])
    assert listed[order].tolist() == list(range(len(days)))


def test_the_periods_and_the_labels_that_come_again_are_found(bank):
    schedule = bank[3].codec.schedule
    assert (set(schedule.periods), schedule.kind) == ({"month", "month end"}, ("kind",))


@pytest.mark.parametrize(
    "table",
    [
        visits(),
        panel(store_id=range(100, 130), week=dates(7 * np.arange(30))),
        panel(store_id=range(100, 130), month=[f"2023-{month:02}-01" for month in range(1, 13)]),
    ],
)
def test_chance_events_and_plain_series_have_no_schedule(table):
    assert schedule_of(table) is None


def test_pay_and_fees_come_every_month_on_their_day_to_the_end(bank):
    made = bank[2].assign(day=pd.to_datetime(bank[2].day))
    fees, pay = made[made.kind == "fee"], made[made.kind == "pay"]
    assert fees.day.dt.is_month_end.mean() > 0.95
    assert (fees.groupby("account_id").day.max() == "2023-07-31").mean() > 0.85
    last = pay.groupby("account_id")[["day", "amount"]].shift().dropna()
    again = pay.loc[last.index]
    assert (again.day == last.day + pd.DateOffset(months=1)).mean() > 0.9
    assert (again.amount == last.amount).mean() > 0.9


def test_no_fee_is_as_large_as_a_card_payment_may_be(bank):
    assert set(bank[2].amount[bank[2].kind == "fee"]) == {5}


def test_each_day_adds_up_and_is_listed_as_loosely_as_a_real_one(bank):
    real, _, made, _ = bank
    assert adds_up(made) == pytest.approx(adds_up(real), abs=0.1)
    assert adds_up(real) < 0.6
    books = made.assign(book=signed(made).groupby(made.account_id).cumsum())
    closing = books.groupby(["account_id", "day"]).book.transform("last")
    assert (closing == made.balance).groupby([made.account_id, made.day]).any().mean() > 0.99


def test_scores_imputation_and_given_rows_take_a_schedule(bank):
    real, model = bank[0][bank[0].account_id < 7010], bank[1]
    scores = model.score_table(real)
    assert scores.percentile.median() > 20
    assert not scores.surprising_columns.str.contains("schedule").any()

    hidden = (real.kind == "pay") & real.duplicated(["account_id", "kind"])
    filled = model.impute(real.assign(amount=real.amount.mask(hidden)))
    assert (filled.amount == real.amount)[hidden].mean() > 0.8
    assert list(model.exposure_bias(real).index) == list(real)[1:]
    drawn = model.sample(given=pd.DataFrame({"kind": ["fee"] * 20}))
    assert list(drawn) == list(real)
    assert (drawn.amount == 5).mean() > 0.7
