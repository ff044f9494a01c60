"""What a card draws and says, against the rows that it was made from."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from synthtab.core.cells import Cells
from synthtab.evaluation.fidelity.axes import chart
from synthtab.evaluation.fidelity.columns import compare_columns
from synthtab.evaluation.fidelity.summary import summarise
from synthtab.evaluation.study import Study
from synthtab.evaluation.verdicts import differences
from synthtab.report.distributions import distribution
from synthtab.report.formatting import LETTERS, amount, shortened
from tests.report.test_charts import outlines

ROWS = 600


@st.composite
def columns(draw):
    """Amounts with a light or a heavy tail, of which some may be negative, zero or blank."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    numbers = rng.lognormal(draw(st.sampled_from([0, 2, 8])), draw(st.sampled_from([0.3, 2])), ROWS)
    negative, zero, blank = (draw(st.sampled_from([0, 0.03, 0.2, most])) for most in (1, 0.6, 0.5))
    numbers[rng.random(ROWS) < negative] *= -1
    numbers[rng.random(ROWS) < zero] = 0
    numbers[rng.random(ROWS) < blank] = np.nan
    return numbers.round(draw(st.sampled_from([0, 2])))


def study_of(real, synthetic, subjects=None):
    tables = [{"x": Cells.of_numbers(numbers)} for numbers in (real, synthetic, [])]
    owners = [np.arange(len(table["x"])) for table in tables]
    return Study.of(
        {"x": "number"}, tables, [owners[0] if subjects is None else subjects, *owners[1:]]
    )


def charted(real, synthetic):
    return chart(study_of(real, synthetic), ["x"], steps=32, labels=10)


def rows_in(slot, slots, numbers):
    named = np.isin(numbers, [each.low for each in slots if each.kind == "value"])
    if slot.kind == "range":
        low = -np.inf if slot.low is None else slot.low
        return (numbers >= low) & (numbers < (np.inf if slot.high is None else slot.high)) & ~named
    if slot.kind == "other":
        return ~named & ~np.isnan(numbers) & all(each.kind != "range" for each in slots)
    return np.isnan(numbers) if slot.kind == "blank" else numbers == slot.low


def read(label):
    for spelled, plain in {"−": "-", ",": "", "k": "e3", "M": "e6", "bn": "e9", "%": "e-2"}.items():
        label = label.replace(spelled, plain)
    return float(label)


def profits(seed):
    rng = np.random.default_rng(seed)
    return (rng.lognormal(2, 2, ROWS) * rng.choice([-1, 0, 1], ROWS, p=[0.19, 0.03, 0.78])).round(2)


@settings(max_examples=60)
@given(columns(), columns())
def test_every_share_is_that_of_the_raw_rows(real, synthetic):
    drawn = charted(real, synthetic)
    slots = drawn.axes[0].slots
    for slot, *shares in zip(slots, drawn.real, drawn.synthetic, strict=True):
        assert (shares[0] is None) == (rows_in(slot, slots, real).sum() < 5)
        for share, numbers in zip(shares, (real, synthetic), strict=True):
            assert share is None or abs(share - rows_in(slot, slots, numbers).mean()) < 1e-5


@settings(max_examples=40)
@given(columns(), columns())
@example(profits(0), profits(1))
@example(abs(profits(0)) + 1, profits(1))
def test_a_histogram_read_by_its_ticks_gives_the_raw_rows(real, synthetic):
    drawn = charted(real, synthetic)
    (axis,), plot = drawn.axes, distribution(drawn).histogram
    if not plot:
        return
    inside = [slot for slot in axis.slots if slot.kind == "range" and slot.steps]
    edges = np.cumsum([0, *(slot.steps for slot in inside)])
    middles = 100 * (edges[:-1] + edges[1:]) / 2 / edges[-1]
    top = read(plot.up[0].label) / plot.up[0].place
    for corners, numbers in zip(outlines(plot.marks), (real, synthetic), strict=True):
        heights = top * (1 - corners[np.searchsorted(corners[:, 0], middles), 1] / 100)
        for slot, height in zip(inside, heights, strict=True):
            held = numbers[rows_in(slot, axis.slots, numbers)]
            assert height * slot.steps == pytest.approx(len(held) / ROWS, abs=1e-3)
            if slot.low is None and slot.high > 0:
                assert (held < 0).sum() < 5 or (real[real < slot.high] < 0).sum() > 0
            if axis.logarithmic and (real == 0).sum() >= 5:
                assert held.all()
    for tick in plot.across:
        assert not axis.whole or read(tick.label) % 1 == 0
        for slot, start, stop in zip(inside, edges, edges[1:], strict=False):
            if (
                start + 1e-6 < tick.place * edges[-1] < stop - 1e-6
                or tick.place == start / edges[-1]
            ):
                assert slot.low is None or read(tick.label) >= slot.low
                assert slot.high is None or read(tick.label) < slot.high


def test_losses_lie_left_of_zero_and_zeros_have_a_bar():
    real = profits(0)
    drawn = charted(real, profits(1))
    shown, (axis,) = distribution(drawn), drawn.axes
    below = [s.kind == "range" and s.high is not None and s.high <= 0 for s in axis.slots]
    assert axis.logarithmic
    assert sum(np.compress(below, drawn.real)) == pytest.approx((real < 0).mean(), abs=1e-3)
    assert (shown.bars[0].name, shown.bars[0].real) == ("0", round((real == 0).mean(), 5))
    assert {-1, 0, 1} == {np.sign(read(tick.label)) for tick in shown.histogram.across}


def test_a_tail_that_only_the_copy_has_gets_a_bar():
    ages = np.random.default_rng(0).integers(18, 70, ROWS).astype(float)
    (bar,) = distribution(charted(ages, ages + 30)).bars
    start = int(re.fullmatch(r"from (\d+)", bar.name)[1])
    assert bar.synthetic == pytest.approx((ages + 30 >= start).mean(), abs=1e-5)


@settings(max_examples=60)
@given(columns(), columns())
def test_means_medians_and_totals_are_those_of_the_raw_rows(real, synthetic):
    summary, filled = summarise(study_of(real, synthetic), "x"), pd.Series(real).dropna()
    error = filled.std() / len(filled) ** 0.5 + 1e-9
    for averages, numbers in ((summary.real, filled), (summary.synthetic, pd.Series(synthetic))):
        if averages.mean is not None:
            assert averages.mean == pytest.approx(numbers.mean(), abs=error / 5)
            assert averages.total == pytest.approx(numbers.sum(), abs=error / 5 * numbers.count())
        assert averages.median == pytest.approx(numbers.median(), abs=filled.std() / 2 + 1e-9)


def test_a_subject_who_would_show_through_the_mean_withholds_it():
    pay = np.random.default_rng(0).normal(30_000, 5000, ROWS).round(2)
    assert summarise(study_of(pay, pay), "x").real.mean == pytest.approx(pay.mean(), abs=5)
    pay[0] = 7_654_321.09
    for averages in vars(summarise(study_of(pay, pay), "x")).values():
        assert (averages.mean, averages.total) == (None, None)
        assert averages.median == pytest.approx(np.median(pay), abs=100)


def test_a_median_that_is_one_subjects_own_value_is_not_told():
    rents = np.append(np.full(400, 1234.56), np.arange(200) * 97.0)
    subjects = np.append(np.zeros(400, dtype=int), 1 + np.arange(200))
    median = summarise(study_of(rents, rents, subjects), "x").real.median
    assert median is None or median % 100 == 0


@given(st.lists(st.text("ab ", max_size=40), unique=True, max_size=8), st.text("ab", max_size=30))
def test_shortened_names_stay_apart(names, prefix):
    short = shortened([prefix + name for name in names])
    assert len(set(short)) == len(names)
    assert all(len(name) <= LETTERS + 3 for name in short)


def test_a_shortened_name_keeps_what_sets_it_apart():
    names = [f"Hewlett Packard LaserJet {model} Copier" for model in (3310, 5200)]
    assert shortened([*names, "Staples"]) == ["Hewle…3310 Copier", "Hewle…5200 Copier", "Staples"]


def odd_numbers(largest):
    runs = st.tuples(st.floats(-largest, largest), st.integers(1, 9))
    return st.lists(runs, min_size=1, max_size=40).map(lambda r: np.repeat(*zip(*r, strict=True)))


@settings(max_examples=40)
@given(odd_numbers(1e11), odd_numbers(1e11), st.sampled_from(["number", "time", "seconds"]))
def test_any_numbers_can_be_drawn_and_told(real, synthetic, measure):
    study = replace(study_of(real, synthetic), measures={"x": measure})
    (column,) = compare_columns(study, study, {"x": measure}, ())
    distribution(column.chart)
    told = [differences.difference(column)]
    for averages in vars(column.summary).values() if column.summary else ():
        told += [amount(figure, measure) for figure in vars(averages).values()]
    assert not re.search(r"\b(nan|inf|NaT)\b", " ".join(told))
