"""Each check on histories fails a copy that is wrong in its way, and passes other real subjects."""

import json
from dataclasses import asdict, astuple, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.evaluation.intake import build_study
from synthtab.evaluation.relational.detection import detect_subjects
from synthtab.evaluation.relational.histories import Histories
from synthtab.evaluation.relational.keys import check_keys
from synthtab.evaluation.relational.lengths import compare_lengths
from synthtab.evaluation.relational.rules import check_history_rules
from synthtab.evaluation.relational.run import judge_histories
from synthtab.evaluation.relational.steps import compare_steps
from synthtab.relational import context_measures
from synthtab.rules import parse_rules
from tests.evaluation.people import judged, parsed, told
from tests.evaluation.relational.shop import (
    SERIES,
    SHOP,
    judged_as,
    schema_of,
    scrambled,
    series,
    shop,
)

REAL, FRESH, HELD = shop(300, 1), shop(300, 2), shop(60, 3)
SCHEMA = schema_of(REAL, SHOP)


def histories_of(made, real=REAL, schema=SCHEMA):
    tables = parsed(real, made, None, schema)
    study, _ = build_study(*tables, min_count=5, seed=0)
    return Histories.of(schema.hierarchy, study, [table.nesting for table in tables]), tables


def faults(results, name):
    return {getattr(one, name): one for one in results if one.status in ("warn", "fail")}


def steps_of(made):
    return faults(compare_steps(histories_of(made)[0]), "column")


def test_other_real_subjects_pass_every_check():
    result = judged_as(SHOP, REAL, FRESH, HELD)
    assert {check.status for check in result.checks if check.area != "utility"} == {"pass"}
    found = result.evidence.histories
    assert astuple(found.subjects) == (300, 300, 60)
    assert [one.of for one in found.lengths] == ["order_id", "rows"]
    assert {one.column: one.of for one in found.steps} == {
        "date": "gaps",
        "state": "transitions",
        "line": "gaps",
        "amount": "changes",
    }
    assert found.subject_detector.holdout_auc.low < 0.5


@pytest.mark.parametrize(
    "lengths", [([150] * 10, [150] * 8 + [40]), ([20] * 30 + [10_000], [20] * 30)]
)
def test_a_few_long_series_pass_with_one_cut_short_or_an_extreme_one_hidden(lengths):
    result = judged_as(SERIES, series(lengths[0], 1), series(lengths[1], 2))
    assert result.verdict.fidelity == "pass"
    assert {one.status for one in result.evidence.privacy.attacks} == {"pass"}
    assert "10000" not in json.dumps(asdict(result.evidence.histories))


def test_scrambled_keys_fail_even_with_no_holdout():
    result = judged_as(SHOP, REAL, scrambled(FRESH))
    assert {column.status for column in result.evidence.columns} == {"pass"}
    assert result.verdict.fidelity == "fail"
    assert "do not always belong together" in result.headlines.fidelity
    assert "“segment” changes within one “customer_id”" in told(result, "fidelity")
    found = result.evidence.histories
    assert (found.subject_detector.status, found.step_detector.status) == ("fail", "fail")


def test_each_promise_of_a_key_is_checked_column_by_column():
    def broken(made):
        found = faults(check_keys(*histories_of(made)), "column").values()
        return {(one.key, one.column, one.promise) for one in found}

    assert broken(FRESH) == set()
    late = FRESH.date + pd.to_timedelta(FRESH.line, "D")
    assert broken(FRESH.assign(date=late)) == {("order_id", "date", "constant")}
    assert broken(FRESH.assign(line=1)) == {("order_id", "line", "unique")}
    numbered = FRESH.groupby("customer_id").order_id.transform(lambda ids: ids.factorize()[0])
    assert broken(FRESH.assign(order_id=numbered)) == {("customer_id", "order_id", "owned")}


@settings(max_examples=8)
@given(st.sets(st.sampled_from(sorted(set(FRESH.customer_id)))), st.integers(0, 99))
def test_the_share_that_varies_is_counted_in_subjects_in_any_order_of_rows(changed, seed):
    is_last = ~FRESH.customer_id.duplicated(keep="last")
    made = FRESH.assign(segment=FRESH.segment.mask(is_last & FRESH.customer_id.isin(changed), "x"))
    results = check_keys(*histories_of(made.sample(frac=1, random_state=seed)))
    several = FRESH.customer_id.value_counts().loc[lambda rows: rows > 1].index
    (segment,) = (one for one in results if one.column == "segment")
    assert segment.broken.synthetic == pytest.approx(several.isin(changed).mean())


def test_a_lost_long_tail_is_found_though_most_lengths_are_right():
    rng = np.random.default_rng(0)
    real, fresh = (np.where(rng.random(1500) < 0.04, 30, 2) for _ in range(2))
    table = series(real, 1)
    histories, _ = histories_of(series(fresh.clip(max=5), 2), table, schema_of(table, SERIES))
    (lengths,) = compare_lengths(histories)
    assert (lengths.distribution.status, lengths.status) == ("pass", "fail")


def test_gaps_transitions_and_habits_are_each_found():
    orders = FRESH.groupby("customer_id").order_id.transform(lambda ids: ids.factorize()[0])
    weekly = FRESH.groupby("customer_id").date.transform("min") + pd.to_timedelta(7 * orders, "D")
    assert steps_of(FRESH.assign(date=weekly)).keys() == {"date"}

    backwards = FRESH.state.map({"new": "lapsed", "regular": "regular", "lapsed": "new"})
    assert steps_of(FRESH.assign(state=backwards))["state"].status == "fail"

    (amount,) = steps_of(scrambled(FRESH, "amount")).values()
    assert (amount.column, amount.status, amount.problem) == ("amount", "fail", "tie")

    stuck = steps_of(FRESH.assign(amount=FRESH.groupby("customer_id").amount.transform("first")))
    assert (stuck["amount"].status, stuck["amount"].repeats.synthetic) == ("fail", 1)


def test_rules_see_the_previous_row_and_forgive_a_history_that_was_cut_short():
    def graded(text, made, real=REAL, schema=SCHEMA):
        rules = parse_rules(text, context_measures(schema.hierarchy, schema.measures))
        (result,) = check_history_rules(histories_of(made, real, schema)[0], rules)
        return result.status

    closed = 'if `previous(state)` = "lapsed" then state = "lapsed"'
    assert graded(closed, FRESH) == "pass"
    assert graded(closed, scrambled(FRESH, "state")) == "warn"
    real = series([20] * 10, 1)
    given = real, schema_of(real, SERIES)
    assert graded("`count(rows)` >= 20", series([20] * 3 + [15], 2), *given) == "pass"
    assert graded("`count(rows)` >= 20", series([15] * 10, 2), *given) == "fail"


@pytest.mark.parametrize(("key", "lost"), [("customer_id", "histories"), ("order_id", "such")])
def test_a_copy_without_a_key_is_told_what_it_lacks(key, lost):
    result = judged_as(SHOP, REAL[:400], FRESH[:400].drop(columns=key))
    assert result.verdict.fidelity == "fail"
    assert f"lacks “{key}”, so it has no {lost}" in told(result, "fidelity")


def test_a_key_that_the_schema_drops_is_not_missed():
    columns = tuple(replace(c, dropped=True) if c.name == "order_id" else c for c in SCHEMA.columns)
    made = FRESH[:400].drop(columns="order_id")
    result = judged(REAL[:400], made, None, replace(SCHEMA, columns=columns), targets=["amount"])
    assert result.evidence.histories.status == "pass"


def test_too_few_subjects_are_untested():
    result = judged_as(SERIES, series([50] * 12, 1), series([50] * 2, 2))
    assert result.verdict.fidelity == "untested"
    assert "the synthetic table has only 2 subjects" in result.headlines.fidelity


def test_rare_labels_that_gave_way_to_common_ones_do_not_betray_a_subject():
    def with_towns(table, seed, rare_share):
        rng = np.random.default_rng(seed)
        is_rare = rng.random(len(table)) < rare_share
        towns = np.where(is_rare, 100 + table.index, rng.integers(0, 60, len(table)))
        return table.assign(town=[f"town {number}" for number in towns])

    real = with_towns(series([12] * 200, 1), 1, rare_share=0.15)
    made = with_towns(series([12] * 200, 2), 2, rare_share=0)
    assert detect_subjects(histories_of(made, real, schema_of(real, SERIES))[0]).auc.low < 0.55


def test_a_holdout_of_the_same_subjects_is_no_control_for_histories():
    is_held = REAL.index % 5 == 0
    tables = parsed(REAL[~is_held][:300], FRESH[:300], REAL[is_held][:75], SCHEMA)
    found = judge_histories(tables, build_study(*tables, min_count=5, seed=0)[0], rules=())
    assert found.results.subjects.holdout is None
    assert [attack.name for attack in found.attacks] == ["history_copies"]
