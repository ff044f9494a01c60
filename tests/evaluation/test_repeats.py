"""Rows that are no independent evidence: one subject's, and one record's repeats."""

import numpy as np
import pandas as pd

from synthtab.evaluation.results import Verdict
from tests.evaluation.people import judged, people


def orders(customers, seed):
    """Eight rows a customer, alike in all but what is spent."""
    table = people(customers, seed)
    table.insert(0, "customer_id", [f"C{seed}{7919 * row % 99991:05}" for row in range(customers)])
    table = table.loc[table.index.repeat(8)].reset_index(drop=True)
    factors = np.random.default_rng(seed).uniform(0.5, 1.5, len(table))
    return table.assign(spend=(table.spend * factors).round(2))


def test_fresh_subjects_pass_though_their_rows_are_alike():
    results = [judged(orders(200, seed), orders(200, seed + 1), orders(60, 9)) for seed in (1, 3)]
    for result in results:
        assert result.evidence.sizes.subjects == 200
        assert result.verdict == Verdict("pass", "pass", "pass")
        assert result.evidence.detection.plain.auc.low < 0.5


def test_a_holdout_of_the_same_subjects_gets_a_notice():
    table = orders(100, 1)
    (notice,) = judged(table[table.index % 8 > 0], orders(100, 2), table[::8]).notices
    assert "Hold out whole subjects" in notice


def test_repeated_rows_do_not_bias_the_detector(real, fresh, holdout):
    result = judged(pd.concat([real[:300]] * 3), fresh, holdout)
    assert result.evidence.detection.plain.auc.low < 0.5
    assert result.verdict == Verdict("pass", "pass", "pass")


def test_repeated_rows_do_not_hide_a_copy(real):
    doubled = pd.concat([real] * 2).sample(frac=1, random_state=0)
    result = judged(doubled[200:], doubled[200:], doubled[:200])
    assert result.verdict.privacy == "fail"
    assert "repeats many of its rows" in result.notices[0]


def test_rows_that_coincide_by_chance_are_no_copies(real, fresh, holdout):
    result = judged(*(table[["age", "plan", "left"]] for table in (real, fresh, holdout)))
    assert result.evidence.privacy.equal_rows > 0.8
    assert result.verdict.privacy == "pass"
    assert result.notices == ()


def test_one_subject_for_every_row_does_not_excuse_a_bad_table():
    made = orders(200, 2).assign(customer_id="C000000", age=lambda table: table.age + 25)
    assert judged(orders(200, 1), made, orders(60, 3)).verdict.fidelity == "fail"
