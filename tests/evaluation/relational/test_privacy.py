"""Real histories are found under new keys, and short ones that recur by chance are no leak."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from synthtab.evaluation.intake import build_study
from synthtab.evaluation.relational.histories import Histories
from synthtab.evaluation.relational.privacy import attack_histories
from synthtab.relational import Hierarchy, Level
from synthtab.schema import infer_schema
from tests.evaluation.people import attacks, judged, parsed, told
from tests.evaluation.relational.shop import (
    SERIES,
    SHOP,
    disguised,
    judged_as,
    schema_of,
    series,
    shop,
)

ATTACKS = ("history_copies", "history_auc", "history_tpr")


def attacked(hierarchy, real, made, holdout=None):
    tables = parsed(real, made, holdout, schema_of(real, hierarchy))
    study, _ = build_study(*tables, min_count=5, seed=0)
    histories = Histories.of(hierarchy, study, [table.nesting for table in tables])
    return {attack.name: attack.status for attack in attack_histories(histories, seen=1)}


def purchases(customers, seed):
    """Most customers buy two or three times, at one of a few prices."""
    rng = np.random.default_rng(seed)
    is_loyal = rng.random(customers) < 0.03
    table = series(np.where(is_loyal, 15, rng.integers(1, 4, customers)), seed)
    prices = rng.choice([9.99, 12.99, 25.0, 40.0], len(table), p=[0.5, 0.3, 0.1, 0.1])
    return table.assign(amount=prices)


def test_a_disguised_copy_fails_every_attack_on_histories():
    real = shop(200, 1)
    result = judged_as(SHOP, real, disguised(real), shop(80, 3))
    assert [attacks(result)[name] for name in ATTACKS] == ["fail"] * 3
    assert attacks(result)["exact_copies"] == "pass"
    assert "Keys and dates aside" in told(result, "privacy")


@pytest.mark.parametrize(
    "kept",
    [lambda day: day >= 0, lambda day: day < 40, lambda day: day > 0],
    ids=["all", "head", "tail"],
)
def test_long_histories_are_found_with_no_holdout_though_rows_are_missing(kept):
    real = series([100] * 20, 1)
    made = disguised(real[kept(real.groupby("customer_id").cumcount())])
    assert attacked(SERIES, real, made) == {"history_copies": "fail"}


def test_histories_are_found_though_their_dates_were_dealt_out_afresh():
    real = shop(200, 1)[["customer_id", "date", "state", "amount"]]
    made = disguised(real)
    dates = made.groupby("customer_id").date.transform(np.random.default_rng(0).permutation)
    assert attacked(SERIES, real, made.assign(date=dates))["history_copies"] == "fail"


def test_one_real_series_among_a_few_fresh_ones_fails():
    real = series([200] * 10, 1)
    made = pd.concat([series([200] * 9, 2), disguised(real[:200])])
    assert attacked(SERIES, real, made) == {"history_copies": "fail"}


def test_a_leak_of_one_subject_in_ten_fails():
    real = shop(600, 1)
    leaked = disguised(real[real.customer_id.isin(real.customer_id.unique()[:60])])
    assert attacked(SHOP, real, pd.concat([shop(540, 2), leaked]))["history_copies"] == "fail"


def test_common_short_histories_are_no_leak_and_hide_none():
    real, fresh, holdout = purchases(1500, 1), purchases(1500, 2), purchases(300, 3)
    assert set(attacked(SERIES, real, fresh, holdout).values()) == {"pass"}
    loyal = real[real.groupby("customer_id").amount.transform("size") > 3]
    leaking = pd.concat([fresh, disguised(loyal).assign(amount=loyal.amount)])
    assert attacked(SERIES, real, leaking)["history_copies"] == "fail"


def test_a_series_is_no_copy_of_its_namesake_because_both_sold_nothing():
    def sales(seed):
        table = series([30] * 24, seed)
        store, item = np.divmod(table.pop("customer_id").factorize()[0], 4)
        sold = (table.amount - 52).clip(lower=0).round()
        return table.assign(
            store=np.take([*"abcdef"], store), item=np.take([*"wxyz"], item), amount=sold
        )

    real = sales(1)
    hierarchy = Hierarchy((Level(("store", "item")), SERIES.levels[1]))
    schema = replace(infer_schema(real, subject=""), hierarchy=hierarchy)
    result = judged(real, sales(2), None, schema, targets=["amount"])
    assert set(attacks(result).values()) == {result.verdict.fidelity} == {"pass"}
    assert attacks(judged(real, real, None, schema, targets=["amount"]))["history_copies"] == "fail"
