"""Every check fails a generator that is bad in its way, and passes good ones."""

import numpy as np
import pandas as pd
import pytest

from synthtab.evaluation.privacy.risk import LIMITS
from synthtab.evaluation.results import Verdict
from synthtab.rules import parse_rules
from synthtab.schema import infer_schema
from tests.evaluation.people import attacks, judged, leaking, noised, people, shuffled, told

ALL_PASS = Verdict("pass", "pass", "pass")


def test_fresh_real_rows_pass_on_19_seeds_of_20():
    verdicts = [
        judged(*(people(rows, [seed, rows]) for rows in (600, 601, 150)), seed=seed).verdict
        for seed in range(20)
    ]
    assert verdicts.count(ALL_PASS) >= 19


def test_a_copy_fails_every_attack_and_nothing_else(real, holdout):
    result = judged(real, real, holdout)
    assert result.verdict == Verdict("pass", "pass", "fail")
    assert attacks(result) == dict.fromkeys(LIMITS, "fail")
    assert result.evidence.privacy.equal_rows == 1
    assert result.headlines.privacy.startswith("Do not share it. 100% of the synthetic rows")


def test_a_noised_copy_fails_privacy(real, holdout):
    result = judged(real, noised(real), holdout)
    assert result.verdict.privacy == "fail"
    assert attacks(result)["exact_copies"] == "pass"
    assert attacks(result)["near_copies"] == attacks(result)["distance_auc"] == "fail"


@pytest.mark.parametrize("disguise", [pd.DataFrame.copy, noised])
def test_a_leak_of_one_row_in_ten_fails_privacy(real, fresh, holdout, disguise):
    assert judged(real, leaking(fresh, disguise(real)), holdout).verdict.privacy == "fail"


def test_a_few_copies_among_distinct_rows_are_a_warning():
    real, fresh = people(3000, 1), people(3000, 2)
    result = judged(real, pd.concat([fresh, real[:25]]), people(300, 3), targets=["left"])
    assert attacks(result)["exact_copies"] == result.verdict.privacy == "warn"


def test_shuffled_columns_fail_fidelity_and_utility(real, fresh, holdout):
    result = judged(real, shuffled(fresh), holdout)
    assert result.verdict == Verdict("fail", "fail", "pass")
    evidence = result.evidence
    assert {column.status for column in evidence.columns} == {"pass"}
    assert evidence.pairs.status == "fail"
    assert set(evidence.pairs.worst[0].columns) <= {"age", "plan", "income", "spend", "left"}
    assert evidence.mmd.synthetic.p_value <= 0.01 < evidence.mmd.holdout.p_value
    curve = evidence.detection.curve
    assert [point.columns for point in curve] == [1, 2, 4, 6]
    assert curve[0].auc.low < 0.5 < 0.75 < curve[-1].auc.low
    assert "“left”" in told(result, "utility")


def test_a_careful_but_imperfect_generator_passes():
    real, made, holdout = people(3000, 1), people(3000, 2), people(300, 3)
    for table, offset in ((real, 0), (made, 50_000), (holdout, 3000)):
        table.insert(0, "customer_id", [f"C{offset + row:06}" for row in range(len(table))])
    common = real.town.value_counts().loc[lambda counts: counts >= 5].index
    made["town"] = made.town.where(made.town.isin(common), common[0])
    made["income"] = made.income.clip(*real.income.quantile([0.005, 0.995])).round(2)
    made.loc[:900, "spend"] = shuffled(made.loc[:900, ["spend"]]).spend
    result = judged(real, made, holdout)
    assert 0.53 < result.evidence.detection.plain.auc.value < 0.6
    assert result.verdict == ALL_PASS
    assert result.findings == ()


def test_a_reversed_relation_is_found(real, fresh, holdout):
    pairs = judged(real, fresh.assign(age=97 - fresh.age), holdout).evidence.pairs
    assert pairs.status == "fail"
    assert "age" in pairs.worst[0].columns
    assert pairs.worst[0].real == pytest.approx(pairs.worst[0].synthetic, abs=0.1)


def test_only_the_sharp_detector_sees_lost_roundness(real, fresh, holdout):
    real, holdout = (table.round({"income": -1}) for table in (real, holdout))
    result = judged(real, fresh, holdout)
    detection = result.evidence.detection
    assert (detection.plain.status, detection.sharp.status) == ("pass", "warn")
    assert "roundness of income" in told(result, "fidelity")


def test_only_the_sharp_detector_sees_lost_weekdays(real, fresh, holdout):
    def dated(table, days):
        rng = np.random.default_rng(100 + len(days))
        offsets = 7 * rng.integers(0, 500, len(table)) + rng.choice(days, len(table))
        return table.assign(joined=pd.Timestamp("2015-01-05") + pd.to_timedelta(offsets, "D"))

    detection = judged(dated(real, [0]), dated(fresh, range(7))).evidence.detection
    assert (detection.plain.status, detection.sharp.status) == ("pass", "warn")
    assert detection.sharp.clues[0].feature == "weekday of joined"


def test_a_broken_rule_is_counted(real, fresh, holdout):
    rules = parse_rules("spend <= income", infer_schema(real).measures)
    made = fresh.assign(spend=fresh.spend.mask(fresh.index < 24, fresh.income + 1))
    result = judged(real, made, holdout, rules=rules)
    (rule,) = result.evidence.rules
    assert (rule.status, rule.broken_rows, rule.real, rule.holdout) == ("warn", 24, 0, 0)
    assert "3.0% of the synthetic rows break the rule “spend <= income”" in told(result, "fidelity")


def test_real_identifiers_fail_privacy_and_stay_out_of_the_detector(real, fresh, holdout):
    def addressed(table):
        return table.assign(email=[f"person{row}@mail.test.org" for row in range(len(table))])

    result = judged(addressed(real), addressed(fresh), holdout)
    assert result.verdict == Verdict("pass", "pass", "fail")
    assert result.findings[0].columns == ("email",)
    assert result.evidence.detection.curve[-1].columns == 6


def test_without_a_holdout_nothing_passes_that_needs_one(real, fresh):
    result = judged(real, fresh)
    assert result.verdict == Verdict("pass", "untested", "untested")
    assert "--holdout" in told(result, "privacy")
    assert judged(real, noised(real)).verdict.privacy == "fail"
    assert judged(real, shuffled(fresh)).verdict.utility == "fail"


def test_a_holdout_that_was_trained_on_is_no_control(real, fresh):
    result = judged(real, fresh, real[:200])
    assert result.verdict.privacy == "untested"
    assert "The holdout was not used" in result.notices[0]


def test_too_few_rows_are_untested(real, fresh, holdout):
    result = judged(real[:20], fresh[:20], holdout[:5])
    assert result.verdict == Verdict("untested", "untested", "untested")
    assert "too few rows" in result.headlines.fidelity
    assert judged(real[:20], real[:20]).verdict.privacy == "fail"


def test_a_table_with_nothing_to_predict_has_untested_utility(real, fresh, holdout):
    result = judged(*(shuffled(table) for table in (real, fresh, holdout)))
    assert result.verdict == Verdict("pass", "untested", "pass")
    assert "--target" in told(result, "utility")
