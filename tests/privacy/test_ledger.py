import math

import dp_accounting as google
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab import SynthtabError
from synthtab.privacy.accounting import Accountant
from synthtab.privacy.fit import Disclosure
from synthtab.privacy.ledger import Budget
from synthtab.privacy.table import PrivateTable
from synthtab.schema import Overrides
from synthtab.schema.aside import hashed_holdout
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.privacy.people import people


def disclosed(frame, epsilon, delta=1e-6, **columns):
    table = PrivateTable(TableProfile(frame, SchemaOptions(Overrides(columns))))
    return Disclosure.of(table, Budget(epsilon, delta), "trade")


@settings(max_examples=12)
@given(st.floats(0.1, 100), st.floats(-12, -2), st.sampled_from([20, 3000]))
def test_the_total_is_the_sum_and_uses_the_budget_but_never_exceeds_it(epsilon, power, rows):
    ledger = disclosed(people(rows), epsilon, delta := max(10**power, 1e-12)).ledger
    assert ledger.epsilon == math.fsum(entry.epsilon for entry in ledger.entries)
    assert ledger.delta == math.fsum(entry.delta for entry in ledger.entries)
    assert 0.999 * epsilon < ledger.epsilon <= epsilon
    assert ledger.delta <= delta


@pytest.mark.parametrize("epsilon", [0.3, 1, 8])
def test_the_ledger_agrees_with_an_independent_accountant(epsilon):
    ledger = disclosed(people(3000), epsilon).ledger
    *uses, conversion = ledger.entries
    same_order, tight = google.rdp.RdpAccountant([ledger.order]), google.pld.PLDAccountant()
    for use in uses:
        event = google.GaussianDpEvent(use.noise)
        event = google.PoissonSampledDpEvent(use.rate, event) if use.rate < 1 else event
        same_order.compose(event, use.steps)
        tight.compose(event, use.steps)
    assert same_order.get_epsilon(conversion.delta) == pytest.approx(ledger.epsilon, rel=1e-6)
    assert 0.8 * ledger.epsilon < tight.get_epsilon(conversion.delta) <= ledger.epsilon


def reaching(threshold, noise):
    """The chance that a count of 1 and discrete Gaussian noise add up to the threshold or more."""
    reach = math.ceil(40 * noise) + threshold
    masses = {k: math.exp(-((k / noise) ** 2) / 2) for k in range(-reach, reach + 1)}
    return math.fsum(masses[k] for k in masses if 1 + k >= threshold) / math.fsum(masses.values())


@pytest.mark.parametrize(("epsilon", "delta"), [(0.1, 1e-12), (1, 1e-6), (100, 1e-6), (100, 0.01)])
def test_delta_covers_the_exact_chance_that_a_lone_value_is_released(epsilon, delta):
    ledger = disclosed(people(300), epsilon, delta).ledger
    uses = [use for use in ledger.entries if use.threshold]
    assert len(uses) == 4
    for use in uses:
        assert reaching(use.threshold, use.noise) <= use.delta
        assert reaching(use.threshold, use.noise) == pytest.approx(use.delta, rel=1e-6, abs=0)
    assert ledger.delta <= delta


def test_lone_values_are_released_as_often_as_is_charged_for():
    accountant, lone = Accountant(Budget(100, 0.01), thresholds=1), 20_000
    released = accountant.common("test", "x", np.arange(lone), 0.001)
    entry = accountant.entries[-1]
    assert lone * entry.delta > 50, "The noise has no seed, so chance must not decide the test."
    assert min(released.values()) == entry.threshold
    assert len(released) == pytest.approx(lone * entry.delta, abs=6 * (lone * entry.delta) ** 0.5)


def test_counts_get_the_noise_that_is_charged_for():
    accountant = Accountant(Budget(1), thresholds=0)
    noised = accountant.counts("test", None, np.full(4000, 7), 0.5)
    assert noised.std() == pytest.approx(accountant.entries[-1].noise, rel=0.08)
    with pytest.raises(RuntimeError, match="no room"):
        accountant.counts("test", None, np.array([7]), 0.6)


def test_what_is_declared_costs_nothing_and_leaves_more_for_training():
    columns = {
        "region": {"categories": ["north", "south", "east", "west"]},
        "spend": {"min": 0, "max": "$200.00", "examples": ["$12.50"]},
    }
    plain, declared = disclosed(people(3000), 2), disclosed(people(3000), 2, **columns)
    uses = [{(e.purpose, e.column) for e in each.ledger.entries} for each in (plain, declared)]
    assert uses[0] - uses[1] == {("common values", "region"), ("ranges", "spend")}
    assert declared.ledger.by_purpose["training"] > plain.ledger.by_purpose["training"]
    assert "west" in declared.codec.columns["region"].field.labels
    assert "declared: region (category, as written); spend" in " ".join(declared.ledger.public)


@pytest.mark.parametrize("centre", [-3e7, 0, 40.7, 2015, 1e12])
def test_quantiles_are_found_wherever_the_numbers_lie(centre):
    spread = max(abs(centre) / 200, 0.2)
    numbers = np.random.default_rng(0).normal(centre, spread, 8000).round(4)
    frame = pd.DataFrame({"level": numbers})
    scale = disclosed(frame, 4, level={"kind": "number"}).codec.columns["level"].field.quantile_map
    found = scale.number(np.array([-1.0, 0, 1]))
    np.testing.assert_allclose((found - centre) / spread, [-1, 0, 1], atol=0.3)


def test_a_long_tail_outlasts_the_noise():
    frame = pd.DataFrame({"fare": np.random.default_rng(0).lognormal(2, 0.8, 5000).round(3)})
    scales = [disclosed(frame, 0.5).codec.columns["fare"].field.quantile_map for _ in range(3)]
    found = np.median([scale.number(np.array([0, 1.64])) for scale in scales], axis=0)
    np.testing.assert_allclose(found, frame.fare.quantile([0.5, 0.95]), rtol=0.35)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_tail_that_thins_out_does_not_inflate_the_mean(sign):
    frame = pd.DataFrame({"bill": sign * np.random.default_rng(0).lognormal(4, 1, 20_000).round(3)})
    scale = disclosed(frame, 50).codec.columns["bill"].field.quantile_map
    drawn = scale.number(np.random.default_rng(0).normal(size=200_000))
    assert drawn.mean() == pytest.approx(frame.bill.mean(), rel=0.12)


@pytest.mark.parametrize("most", [100, 1e6, 1e12])
def test_a_generous_declared_range_does_no_harm(most):
    frame = pd.DataFrame({"age": np.random.default_rng(0).integers(18, 90, 3000)})
    field = disclosed(frame, 1, age={"min": 0, "max": most}).codec.columns["age"].field
    np.testing.assert_allclose(
        field.quantile_map.number(np.array([-1.0, 0, 1])), [29, 54, 78], atol=12
    )


@pytest.mark.parametrize(
    ("limits", "span"),
    [
        ({"min": 0, "max": 2000}, (0, 2000)),
        ({"min": -1e9, "max": 1e12}, (-1e9, 1e12)),
        ({"max": 2000}, (pytest.approx(50, abs=50), 2000)),
    ],
)
def test_a_declared_range_is_open_to_its_ends_with_thin_tails(limits, span):
    frame = pd.DataFrame({"spend": np.random.default_rng(0).lognormal(5, 0.3, 3000).round(2)})
    tails = []
    for _ in range(3):  # about one release in 1,000 takes a far, empty bin for a full one
        codec = disclosed(frame, 8, spend=limits).codec.columns["spend"]
        assert codec.span == span
        scale = codec.field.quantile_map
        assert scale.numbers[0] < codec.span[0] + 0.01 < codec.span[1] < scale.numbers[-1]
        tails.append(np.abs(scale.number(np.array([-6.0, 6]))).max())
    assert np.median(tails) < 1500


def test_declared_dates_are_open_to_their_ends_but_opening_hours_stay_shut():
    minutes = np.random.default_rng(0).integers([0, 540], [300, 1020], (3000, 2)) @ [1440, 1]
    frame = pd.DataFrame({"seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(minutes, "min")})
    limits = {"min": "2000-01-01", "max": "2030-01-01"}
    codecs = [disclosed(frame, 8, seen=limits).codec.columns["seen"] for _ in range(7)]
    ends = tuple(pd.Timestamp(day).timestamp() for day in limits.values())
    assert {codec.date.span for codec in codecs} == {ends}
    # No seed fixes the noise, and about one release in 30 takes an empty hour for a full one.
    opens, closes = np.median([codec.clock.span for codec in codecs], axis=0)
    assert 6 * 3600 < opens < closes < 20 * 3600


def test_numbers_beyond_a_declared_limit_count_at_the_limit():
    frame = pd.DataFrame({"age": np.arange(3000) % 100})
    known = disclosed(frame, 2, age={"max": 60})
    assert known.codec.columns["age"].field.points[0] == 60
    assert known.counts[0] == pytest.approx(1200, abs=150)


def test_columns_keep_their_kinds_when_typed_sparse_or_declared():
    frame = pd.DataFrame(
        {
            "month": pd.period_range("2020-01", periods=30, freq="M").repeat(100),
            "seldom": [1.5, 20.25, 300.0] + [None] * 2997,
            "member": ["true", "false"] * 1500,
        }
    )
    declared = {"seldom": {"kind": "number", "max": 10}, "member": {"categories": [True, False]}}
    known = disclosed(frame, 2, **declared)
    assert [column.kind for column in known.schema.columns] == ["date", "number", "boolean"]
    assert not known.codec.columns["month"].date.labels
    assert known.codec.columns["member"].field.labels == ("true", "false")


@pytest.mark.parametrize(
    ("name", "cells", "settings"),
    [
        ("customer_id", np.maximum(np.arange(3000), 25), {}),
        ("user_id", np.arange(3000) % 300, {"kind": "category"}),
        ("patient_id", np.arange(3000) % 15, {}),
    ],
)
def test_people_who_recur_are_never_protected_by_the_row_unasked(name, cells, settings):
    frame, overrides = people(3000).assign(**{name: cells}), Overrides({name: settings})
    with pytest.raises(SynthtabError, match=f"Values of '{name}' recur"):
        PrivateTable(TableProfile(frame, SchemaOptions(overrides)))
    for subject, units in ("", 3000), (name, len(set(cells))):
        table = PrivateTable(TableProfile(frame, SchemaOptions(Overrides(), subject)))
        assert len(table.units.batch(1)) == units


@pytest.mark.parametrize("ordered", [False, True])
def test_declared_categories_do_not_show_which_of_them_occur(ordered):
    def schema(last):
        illness = pd.Categorical(["flu", "cold"] * 200 + [last], ordered=ordered)
        declared = {"categories": ["flu", "rare", "cold"]}
        return disclosed(pd.DataFrame({"illness": illness}), 1, illness=declared).schema

    assert schema("rare") == schema("flu")


@pytest.mark.parametrize("odd", ["07", "12.5", "9" * 19, "refused", "", "n/a"])
def test_one_odd_cell_changes_no_spelling(odd):
    cells = [str(10 + row % 80) for row in range(400)]
    plain, other = (disclosed(pd.DataFrame({"age": [*cells, last]}), 1) for last in ("40", odd))
    assert plain.schema == other.schema


def test_dates_on_both_sides_of_1970_are_found():
    days = np.random.default_rng(0).integers(-7000, 9000, 3000)
    frame = pd.DataFrame({"born": days.astype("M8[D]").astype(str)})
    scale = disclosed(frame, 1).codec.columns["born"].date.quantile_map
    found = scale.number(np.array([-1.0, 0, 1])) / 86_400
    np.testing.assert_allclose(found, np.quantile(days, [0.16, 0.5, 0.84]), atol=2500)


@settings(max_examples=10)
@given(st.integers(0, 299), st.integers(0, 9))
def test_taking_out_a_row_moves_no_other_into_or_out_of_the_holdout(gone, seed):
    frame = people(300).assign(seen=pd.Timestamp("2020-01-01").as_unit("us"))
    frame.loc[gone, "seen"] += pd.Timedelta("1ms")  # pandas then spells all the times differently
    schema = TableProfile(frame, SchemaOptions()).schema
    whole, fewer = (
        each[hashed_holdout(each, schema.subject, 0.3, seed)] for each in (frame, frame.drop(gone))
    )
    assert 50 < len(whole) < 130
    assert whole.value_counts().sub(fewer.value_counts(), fill_value=0).abs().sum() <= 1
