"""Columns in which no two rows agree."""

import numpy as np
import pandas as pd
import pytest

from synthtab import Synthesizer, SynthtabError
from synthtab.schema import Overrides
from synthtab.schema.profile import SchemaOptions, TableProfile


@pytest.fixture(scope="module")
def real():
    rng = np.random.default_rng(0)
    seats = rng.choice(400, 300, replace=False)
    return pd.DataFrame(
        {
            "day": pd.bdate_range("2020-01-01", periods=300),
            "floor": seats // 20,
            "seat": seats % 20,
            "tickets": rng.poisson(300, 300),
            "takings": rng.choice(10**8, 300, replace=False) / 100,
        }
    )


def unique(frame, **rules):
    options = SchemaOptions(Overrides(**rules), independent_rows=True)
    return [str(rule) for rule in TableProfile(frame, options).unique]


def test_it_is_found_only_where_chance_would_break_it(real):
    assert unique(real) == ["unique(day)", "unique(floor, seat)"]


def test_it_is_declared_and_switched_off(real):
    rules = "unique(takings)", "try: unique(tickets)", "try: unique(nothing)"
    assert unique(real, rules=rules, rules_off=["unique(seat, floor)", "unique(day)"]) == [
        "unique(takings)"
    ]
    with pytest.raises(SynthtabError, match="contradicts the declared rule 'unique"):
        unique(real, rules=["unique(tickets)"])


def test_more_rows_than_values_extend_a_calendar_and_repeat_a_pair(real, caplog):
    model = Synthesizer(max_time=0, independent_rows=True, seed=0).fit(real)
    few = model.sample(150)
    assert few.day.is_unique
    assert not few.duplicated(["floor", "seat"]).any()
    assert "too few values" not in caplog.text
    many = model.sample(1000)
    assert len(many) == many.day.nunique() == 1000
    assert many.day.dt.day_of_week.max() == 4
    assert "too few values to keep unique(floor, seat)" in caplog.text
