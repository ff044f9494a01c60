"""The results hold nothing that points to a real row, even when the synthetic table is a copy."""

import json
import re
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthtab.core.cells import Cells
from synthtab.evaluation.fidelity.axes import chart
from synthtab.evaluation.study import Study
from tests.evaluation.people import column, judged


@pytest.fixture(scope="module")
def secrets(real):
    table = real.assign(email=[f"zq{row}@mail.test.org" for row in real.index])
    table.loc[:3, "town"] = "Hamlet"
    table.loc[4, ["income", "plan"]] = 7654321.09, "bespoke"
    return table


@pytest.mark.parametrize("copies", [1, 6])
def test_a_copy_brings_no_secret_into_the_results(secrets, holdout, copies):
    result = judged(secrets, pd.concat([secrets] * copies), holdout)
    text = json.dumps(asdict(result))
    assert not re.search("Hamlet|bespoke|zq[0-9]", text)
    numbers = {float(number) for number in re.findall(r"\d+\.\d+", text)}
    assert not numbers & {*secrets.income, secrets.spend.min(), secrets.spend.max()}
    evidence = result.evidence
    for drawn in (one.chart for one in (*evidence.columns, *evidence.pairs.worst)):
        for real_share, made_share in zip(drawn.real, drawn.synthetic, strict=True):
            assert made_share is None if real_share is None else round(real_share * 800) >= 5


def test_labels_that_only_the_synthetic_table_has_are_not_named(real, fresh):
    assert "Jo Bloggs" not in repr(judged(real, fresh.assign(plan="Jo Bloggs")))


def test_rarity_counts_subjects_and_follows_min_count(real, fresh):
    def labels(table, **options):
        slots = column(judged(table, fresh[:20], **options), "plan").chart.axes[0].slots
        return {slot.label for slot in slots}

    table = real.assign(plan=real.plan.mask(real.index < 16, "bespoke"))
    assert "bespoke" in labels(table)
    assert "bespoke" not in labels(table, min_count=17)
    assert "bespoke" not in labels(table.assign(customer_id=[f"C{i // 4:04}" for i in real.index]))


def charted(numbers, measure="number"):
    rows, subjects = {"x": Cells.of_numbers(numbers)}, np.arange(len(numbers))
    study = Study.of({"x": measure}, [rows] * 3, [subjects] * 3)
    return chart(study, ["x"], steps=32, labels=10)


@given(
    st.lists(st.tuples(st.floats(-1e12, 1e12), st.integers(1, 9)), min_size=1, max_size=40),
    st.sampled_from(["number", "time", "seconds"]),
)
def test_every_value_and_range_on_an_axis_holds_five_rows(cells, measure):
    numbers = np.repeat(*zip(*cells, strict=True))
    for slot in charted(numbers, measure).axes[0].slots:
        if slot.kind == "value":
            assert (numbers == slot.low).sum() >= 5
        elif slot.kind == "range":
            above = True if slot.low is None else numbers >= slot.low
            below = numbers < (np.inf if slot.high is None else slot.high)
            assert (above & below).sum() >= 5


def test_a_point_mass_and_a_heavy_tail_stay_legible():
    tail = np.random.default_rng(0).lognormal(5, 2, 1000)
    drawn = charted(np.concatenate([np.zeros(3000), tail]))
    (axis,) = drawn.axes
    assert (axis.slots[0].kind, axis.slots[0].low, drawn.real[0]) == ("value", 0, 0.75)
    assert axis.logarithmic
    assert max(filter(None, drawn.real[1:])) < 0.05
