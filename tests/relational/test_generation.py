"""Whole histories out of fitted models: a shop with three levels, a ledger, and series."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab import Synthesizer, SynthtabError
from synthtab.core.records import to_json
from synthtab.model import history_frames
from tests.relational.kinds import children, dates, orders, panel, shuffled, visits

CONSTANTS = {"customer_id": ["segment"], "order_id": ["customer_id", "placed", "sent", "channel"]}


def ledger(accounts=150):
    """A salary, a rent to one payee, other spending, and a status that ends closed."""
    rng = np.random.default_rng(5)
    account, place = children(rng, accounts, 16)
    kind = rng.choice(["salary", "rent", "card"], len(account))
    usual = rng.uniform(500, 3000, (2, accounts)).round(2)
    amount = np.select(
        [kind == "salary", kind == "rent"], usual[:, account], rng.gamma(2, 40, len(kind)).round(2)
    )
    signed = pd.Series(np.where(kind == "salary", amount, -amount))
    is_closed = pd.Series(rng.random(len(kind)) < 0.1).groupby(account).cummax() & (place > 1)
    payee = [f"PAY-{number}" for number in rng.integers(10**6, 10**7, accounts)[account]]
    return pd.DataFrame(
        {
            "account_id": 5000 + account,
            "day": dates(rng.integers(0, 200, accounts)[account] + 7 * place),
            "kind": kind,
            "payee_id": np.where(kind == "rent", payee, None),
            "amount": amount,
            "balance": (
                signed.groupby(account).cumsum() + rng.integers(9000, 50000, accounts)[account]
            ).round(2),
            "status": np.where(is_closed, "closed", "open"),
        }
    )


def varying(table, key, columns):
    return int((table.groupby(key)[columns].nunique(dropna=False) > 1).to_numpy().sum())


def assert_whole(made):
    for key, columns in CONSTANTS.items():
        assert varying(made, key, columns) == 0
    assert (made.line == made.groupby("order_id").cumcount() + 1).all()
    assert (
        pd.to_datetime(made.placed).groupby(made.customer_id).diff().dropna().dt.days >= 0
    ).all()
    assert (made.placed <= made.sent).all()


@pytest.fixture(scope="module")
def shop():
    real = orders(250)
    return real, Synthesizer(0).fit(real)


@pytest.fixture(scope="module")
def customers(shop):
    return shop[1].sample(subjects=1500)


@pytest.fixture(scope="module")
def bank():
    real = ledger()
    model = Synthesizer(0).fit(real)
    return real, model, model.sample(3000)


@pytest.fixture(scope="module")
def stores():
    real = panel(store=range(1, 7), dept=list("abcde"), week=dates(7 * np.arange(12)))
    return real, Synthesizer(0).fit(real)


def test_keys_hold_their_constants_lines_count_up_and_time_runs_forwards(shop, customers):
    real, made = shop[0], customers
    assert_whole(made)
    assert made.dtypes.equals(real.dtypes)
    assert made.customer_id.is_monotonic_increasing
    assert made.order_id.is_monotonic_increasing


@pytest.mark.parametrize("key", ["customer_id", "order_id"])
def test_units_have_as_many_rows_as_real_ones(shop, customers, key):
    real, made = (table.groupby(key).size() for table in (shop[0], customers))
    assert made.mean() == pytest.approx(real.mean(), rel=0.1)
    assert made.std() == pytest.approx(real.std(), rel=0.15)


@settings(max_examples=5)
@given(st.integers(0, 400), st.integers(0, 99))
def test_any_number_of_rows_or_subjects_is_met_exactly(shop, count, seed):
    by_rows, by_subjects = (
        shop[1].sample(count, seed=seed),
        shop[1].sample(subjects=count, seed=seed),
    )
    assert (len(by_rows), by_subjects.customer_id.nunique()) == (count, count)
    assert list(by_rows) == list(shop[0])
    assert_whole(by_rows)


@pytest.mark.parametrize("size", [{"rows": 2500}, {"subjects": 300}])
def test_blocks_share_no_key_and_split_no_subject(shop, monkeypatch, size):
    monkeypatch.setattr(history_frames, "BLOCK_ROWS", 1000)
    made = shop[1].sample(**size)
    assert_whole(made)
    assert {"rows": len(made), "subjects": made.customer_id.nunique()}.items() >= size.items()


def test_a_saved_model_gives_the_same_histories(shop, tmp_path):
    shop[1].save(tmp_path / "m")
    loaded = Synthesizer.load(tmp_path / "m")
    pd.testing.assert_frame_equal(loaded.sample(300, seed=3), shop[1].sample(300, seed=3))


def test_a_condition_on_the_subject_gives_whole_histories(shop):
    made = shop[1].sample(1500, where="segment = office")
    assert (len(made), set(made.segment)) == (1500, {"office"})
    assert_whole(made)
    assert made.groupby("customer_id").size().mean() > 7


def test_a_condition_on_rows_keeps_those_that_a_query_would(shop):
    real, made = shop[0].query("quantity >= 7"), shop[1].sample(subjects=400, where="quantity >= 7")
    assert (made.customer_id.nunique(), made.quantity.min()) == (400, 7)
    assert varying(made, "order_id", CONSTANTS["order_id"]) == 0
    assert len(made) / 400 == pytest.approx(len(real) / real.customer_id.nunique(), rel=0.2)


def test_a_rare_condition_gives_rows_that_stand_alone(shop, caplog):
    made = shop[1].sample(3000, where=["quantity = 8", "product = A", "channel = web"])
    assert (made.customer_id.nunique(), set(made["product"]), set(made.price)) == (
        3000,
        {"A"},
        {1.25},
    )
    assert "subject of its own" in caplog.text


def test_balance_shares_out_rows_and_keeps_orders_whole(shop):
    made = shop[1].sample(1000, balance="channel: web=0.6, shop=0.3, phone=0.1")
    assert made.channel.value_counts().to_dict() == {"web": 600, "shop": 300, "phone": 100}
    assert_whole(made)


def test_fairness_is_refused_where_it_would_cut_histories(shop):
    with pytest.raises(SynthtabError, match="channel changes within a subject's history"):
        shop[1].sample(10, fair="channel: segment")


def test_given_rows_come_from_anywhere_in_a_history(shop):
    wanted = pd.DataFrame({"line": [3] * 150 + [None] * 150, "segment": "home"})
    made = shop[1].sample(given=wanted)
    assert (made.customer_id.nunique(), set(made.segment), set(made.line[:150])) == (
        300,
        {"home"},
        {3},
    )
    assert made.line[150:].mean() == pytest.approx(shop[0].line.mean(), abs=0.4)


@pytest.mark.parametrize("other", [{"rows": 5}, {"balance": "segment"}])
def test_subjects_go_with_no_count_of_rows(shop, other):
    with pytest.raises(SynthtabError, match="number of subjects"):
        shop[1].sample(subjects=5, **other)


def test_blanks_are_filled_from_the_rest_of_the_history(shop):
    real = shop[0][:400]
    rng, holed = np.random.default_rng(0), shuffled(real.reset_index())
    for name in ("segment", "placed", "channel", "line"):
        holed[name] = holed[name].mask(rng.random(len(holed)) < 0.15 * (name != "line"))
    holed.loc[holed.order_id == real.order_id[5], "channel"] = None
    filled = shop[1].impute(holed.drop(columns="index")).set_axis(holed["index"]).sort_index()
    assert filled.notna().mean().min() > 0.99
    for key, columns in CONSTANTS.items():
        assert varying(filled, key, columns) == 0
    assert (filled.segment == real.segment).mean() > 0.99


def test_a_row_is_scored_in_its_history_wherever_it_stands(bank):
    real, model, _ = bank
    wrong = real.copy()
    row = real.index[
        real.groupby("account_id").cumcount(ascending=False).eq(0) & real.duplicated("account_id")
    ][3]
    wrong.loc[row, "balance"] += 500
    scores = model.score_table(wrong)
    assert scores.percentile[row] == 0 < model.score_table(real).percentile[row]
    assert "balance" in scores.surprising_columns[row]
    assert scores.percentile.mean() == pytest.approx(50, abs=12)
    mixed = wrong.sample(frac=1, random_state=0)
    assert model.score_samples(mixed) == pytest.approx(scores.log_likelihood[mixed.index], abs=0.3)


def test_rows_with_no_key_are_scored_and_filled_alone(bank):
    rows = bank[0].drop(columns="account_id")[:60]
    assert np.isfinite(bank[1].score_samples(rows)).all()
    assert bank[1].impute(rows.assign(amount=rows.amount.mask(rows.index < 9))).amount.notna().all()
    assert list(bank[1].exposure_bias(rows).index) == ["day", "kind", "amount", "balance", "status"]


def test_a_balance_follows_its_amounts_and_a_closed_account_stays_closed(bank):
    made = bank[2]
    last = made.groupby("account_id")[["balance", "status", "day"]].shift().dropna()
    later = made.loc[last.index]
    signed = later.amount.where(later.kind == "salary", -later.amount)
    assert (later.balance - last.balance).to_numpy() == pytest.approx(signed, abs=0.011)
    assert set(later.status[last.status == "closed"]) == {"closed"}
    assert set((pd.to_datetime(later.day) - pd.to_datetime(last.day)).dt.days) == {7}


def test_a_salary_and_a_payee_come_again(bank):
    assert bank[1]._fitted.manifest.schema.subject == "account_id"
    salaries, rents = (bank[2][bank[2].kind == kind] for kind in ("salary", "rent"))
    assert (salaries.groupby("account_id").amount.diff().dropna() == 0).mean() > 0.85
    assert rents.payee_id.notna().mean() > 0.95 > 0.05 > salaries.payee_id.notna().mean()
    assert rents.duplicated(["account_id", "payee_id"]).mean() > 0.5  # by chance, none would
    assert set(rents.payee_id.dropna()).isdisjoint(bank[0].payee_id)


def test_a_blank_amount_is_solved_from_the_balances(bank):
    real = bank[0][:200]
    holes = real.duplicated("account_id") & (real.index % 5 == 0)
    filled = bank[1].impute(real.assign(amount=real.amount.mask(holes)))
    assert (filled.amount - real.amount).abs()[holes].lt(0.011).mean() > 0.9


@pytest.mark.parametrize("count", [20, 100])
def test_series_have_a_key_each_even_when_there_are_more_than_real_ones(stores, count):
    made = stores[1].sample(subjects=count)
    weeks = made.groupby(["store", "dept"]).week
    assert (weeks.ngroups, set(weeks.size()), set(weeks.nunique())) == (count, {12}, {12})
    assert set(made.dept) <= set("abcde")
    assert set(made.week) == set(stores[0].week)


def test_what_a_visit_has_once_it_has_once():
    made = Synthesizer(0, max_time=0).fit(visits()).sample(2000)
    assert not made.duplicated(["patient_id", "visit", "test"]).any()
    assert varying(made, "patient_id", ["born"]) == 0


@pytest.mark.parametrize(
    ("arrange", "is_alike"),
    [
        (lambda t: t.sort_values("day", kind="stable"), lambda t: t.day.is_monotonic_increasing),
        (
            lambda t: t.sort_values("day", ascending=False),
            lambda t: t.day.is_monotonic_decreasing,
        ),
        (
            lambda t: t.sort_values(["account_id", "day"], ascending=[True, False]),
            lambda t: t.equals(t.sort_values(["account_id", "day"], ascending=[True, False])),
        ),
        (shuffled, lambda t: (t.account_id.diff() == 0).mean() < 0.1),
    ],
)
def test_rows_come_out_in_the_tables_kind_of_order(arrange, is_alike):
    real = arrange(ledger(60)[["account_id", "day", "kind"]])
    assert is_alike(Synthesizer(0, max_time=0).fit(real).sample(500))


def test_one_very_long_history_is_hidden_and_not_trained_on():
    rng = np.random.default_rng(0)
    user = np.append(children(rng, 150, 8)[0], [150] * 10_007)
    real = pd.DataFrame({"user_id": user + 100, "page": rng.choice(list("abc"), len(user))})
    model = Synthesizer(0, max_time=0).fit(real)
    assert model.sample(subjects=2000).groupby("user_id").size().max() < 50
    assert model._fitted.manifest.training_rows < 1000
    assert "10007" not in json.dumps(to_json(model._fitted.manifest))


def test_guests_have_no_key_no_name_and_one_row():
    real = visits(150)[["patient_id", "born"]]
    guests = pd.DataFrame({"patient_id": None, "born": dates(-np.arange(9000, 9200))})
    made = Synthesizer(0).fit(shuffled(pd.concat([real, guests]))).sample(3000)
    assert made.patient_id.isna().mean() == pytest.approx(200 / (200 + len(real)), abs=0.06)
    assert varying(made, "patient_id", ["born"]) == 0


def test_independent_rows_have_no_subjects_to_count():
    model = Synthesizer(0, max_time=0, independent_rows=True).fit(orders())
    assert varying(model.sample(500), "customer_id", ["segment"]) > 0
    with pytest.raises(SynthtabError, match="independently"):
        model.sample(subjects=5)


def test_time_runs_forwards_past_a_blank_one():
    real = ledger()[["account_id", "day", "kind"]]
    real["day"] = real.day.mask(np.random.default_rng(0).random(len(real)) < 0.1)
    made = Synthesizer(0, max_time=0).fit(real).sample(1500)
    assert made.day.isna().any()
    assert made.dropna().groupby("account_id").day.is_monotonic_increasing.all()


def test_series_keep_what_a_part_of_their_key_fixes_and_hide_what_one_row_has():
    real = panel(store=range(1, 25), dept=list("abc"), week=dates(7 * np.arange(6)))
    real["type"] = np.array(list("ABC"))[real.store % 3]
    real.loc[len(real)] = [77, "a", real.week[0], 5.0, "SECRET"]
    made = Synthesizer(0, max_time=0).fit(real).sample(subjects=60)
    assert "SECRET" not in set(made.type)
    assert varying(made[made.store <= 24], "store", ["type"]) == 0


def test_balanced_series_use_the_real_keys_first(stores):
    made = stores[1].sample(len(stores[0]), seed=0, balance="store")
    assert made.groupby(["store", "dept"]).ngroups == 30
    assert set(made.dept) == set("abcde")


@pytest.mark.parametrize("dept", [str, "category"])
def test_a_key_whose_dtype_is_full_is_passed_over(stores, dept, caplog):
    real = stores[0].astype({"store": "int8", "dept": dept})
    made = Synthesizer(0, max_time=0).fit(real).sample(subjects=40)
    series = made.groupby(["store", "dept"], observed=True).ngroups
    assert (series, "share a key" in caplog.text) == ((40, False) if dept is str else (30, True))
    assert set(made.store) == set(real.store)


def test_without_a_groups_key_rows_are_scored_alone(shop, caplog):
    whole, keyless = (shop[1].score_samples(t) for t in (shop[0], shop[0].drop(columns="order_id")))
    assert keyless.mean() == pytest.approx(whole.mean(), abs=6)
    assert "taken alone" in caplog.text


@pytest.mark.parametrize("names", [{"order_id": "rows"}, {"quantity": "count(rows)"}])
def test_a_name_that_histories_need_is_refused(names):
    with pytest.raises(SynthtabError, match="Rename it"):
        Synthesizer(0).fit(orders().rename(columns=names))
