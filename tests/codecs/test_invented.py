"""Rare labels give way to invented ones, and the groups and prices that they fix stay."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab import DatabaseSynthesizer, Synthesizer
from synthtab.codecs import Inventor, hide_rare_labels
from synthtab.codecs.invented.bands import bands, typical
from synthtab.codecs.invented.styles import Style
from synthtab.core.cells import Cells, count_subjects
from synthtab.core.records import to_json
from synthtab.model.examples import Examples
from synthtab.schema import Overrides
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.making import sales, strangers, table

SALES = sales()
SOLD = SALES["product"].map(SALES["product"].value_counts())


def examples(frame=SALES, **columns):
    columns = {"product": {"identifier": False}} | columns
    options = SchemaOptions(Overrides(columns), subject="")
    return Examples(TableProfile(frame, options), np.random.default_rng(0))


def prices(frame):
    price = frame.total / frame.quantity / (1 - frame.discount)
    return price.round(2)


@pytest.fixture(scope="module")
def hidden():
    return examples()


def test_only_the_rare_labels_change(hidden):
    changed = {name: cells.differs(hidden.common[name]) for name, cells in hidden.real.items()}
    assert np.array_equal(changed.pop("product"), SOLD < 5)
    assert np.array_equal(changed.pop("title"), SOLD < 5)
    assert not np.any(list(changed.values()))


def test_the_model_holds_no_rare_label_and_no_rare_price(hidden):
    stored, rare = json.dumps(to_json(hidden.codec)), SALES[SOLD < 5]
    assert not any(f'"{label}"' in stored for label in {*rare["product"], *rare.title})
    (factors,) = (dict(r.factors) for r in hidden.codec.rules if "-> total" in str(r))
    assert factors.keys() == set(hidden.codec.columns["product"].field.labels)
    made = [price for label, price in factors.items() if label not in SALES["product"].values]
    assert np.isin(made, prices(rare)).mean() < 0.15  # a few meet one by chance


def test_an_invented_label_is_no_pseudonym(hidden):
    pools = pd.Series(hidden.common["product"].labels)[SOLD < 5].astype(str)
    assert pools.value_counts().min() >= 10
    assert SALES["product"][SOLD < 5].groupby(pools).nunique().min() >= 3


def test_one_subjects_many_labels_get_no_invented_one():
    subjects = np.concatenate([np.zeros(90, int), np.arange(1, 211)])
    rows, _ = table(place=[f"own {i % 9}" for i in range(96)] + ["north", "south"] * 102)
    inventor = Inventor(rows, ["place"], (), 5, (), rng := np.random.default_rng(0))
    common = hide_rare_labels(rows, subjects, 5, rng, inventor)
    assert set(common["place"].labels) == {"north", "south"}


def test_a_few_rare_labels_give_way_to_siblings():
    made = examples(SALES[(SOLD >= 5) | (SALES.shelf != "Machines") & (SALES.index < 30)])
    assert made.hidden("product") > 0 == made.hidden("shelf")
    assert not made.codec.pools.columns


def test_declared_categories_get_no_invented_label():
    listed = {"identifier": False, "categories": list(SALES["product"].unique())}
    made = examples(SALES.drop(columns="title"), product=listed)
    assert set(made.codec.columns["product"].field.labels) <= set(SALES["product"][SOLD >= 5])


def test_a_public_column_keeps_all_its_labels_and_a_private_partner_none():
    made = examples(product={"identifier": False, "public": True})
    assert set(made.codec.columns["product"].field.labels) == set(SALES["product"])
    titles = set(made.codec.columns["title"].field.labels)
    assert len(titles) == SALES.title.nunique()
    assert titles.isdisjoint(SALES.title[SOLD < 5])
    (factors,) = (dict(r.factors) for r in made.codec.rules if "-> total" in str(r))
    alone = prices(SALES[SOLD == 1]).set_axis(SALES["product"][SOLD == 1])
    assert (alone == alone.index.map(factors)).mean() < 0.05


def test_a_columns_own_minimum_count_holds_in_its_states_and_rules():
    made = examples(product={"identifier": False, "min_count": 15})
    stored = json.dumps(to_json(made.codec))
    kept = {label for label in SALES["product"] if f'"{label}"' in stored}
    assert kept == set(SALES["product"][SOLD >= 15])


def test_a_number_that_a_rare_label_fixes_is_invented_with_it():
    made = examples(SALES.assign(price=prices(SALES)))
    rows = pd.DataFrame({name: made.common[name].values() for name in ("product", "price")})
    assert rows.groupby("product").price.nunique().max() == 1
    assert rows.price.value_counts().min() >= 5
    assert rows.price.sum() == pytest.approx(prices(SALES).sum(), rel=0.03)


def flat(frame):
    return Synthesizer(independent_rows=True, max_time=0, seed=0).fit(frame).sample(len(frame))


def histories(frame):
    return Synthesizer(max_time=0, seed=0).fit(frame).sample(len(frame))


def database(frame):
    customers = frame[["customer_id"]].drop_duplicates()
    tables = {"customers": customers, "sales": frame}
    return DatabaseSynthesizer(max_time=0, seed=0).fit(tables).sample()["sales"]


@pytest.mark.parametrize("copy_of", [flat, histories, database])
def test_a_copy_has_the_groups_the_long_tail_and_one_price_for_each_product(copy_of, caplog):
    made = copy_of(SALES.assign(customer_id=[f"C{1000 + row % 300}" for row in SALES.index]))
    assert re.search("'product'.* are invented", caplog.text)
    assert set(made.shelf) == set(SALES.shelf)
    assert set(made["product"]).isdisjoint(SALES["product"][SOLD < 3])
    assert made["product"].nunique() == pytest.approx(SALES["product"].nunique(), rel=0.25)
    assert (made["product"].str[:2] == made.shelf.str[:2].str.upper()).all()
    facts = made.assign(price=prices(made)).groupby("product")[["price", "title", "shelf"]]
    assert facts.nunique().max(axis=None) == 1


def test_a_given_total_needs_no_price_and_a_given_product_has_its_own():
    synthesizer = Synthesizer(max_time=0, seed=0).fit(SALES)
    assert synthesizer.sample(given=pd.DataFrame({"total": [77.777]})).total.item() == 77.777
    some = SALES[SOLD >= 5].head(3)
    made = synthesizer.sample(given=some[["product"]])
    assert list(prices(made)) == list(prices(some))


@settings(max_examples=20, deadline=None)
@given(st.lists(st.text(min_size=1, max_size=6), min_size=1, max_size=30), st.integers(0, 9))
def test_an_invented_label_is_always_new(labels, seed):
    cells, rng = Cells.of_labels(labels * 3), np.random.default_rng(seed)
    style = Style(cells, np.zeros(len(cells), int), strangers({"": cells}), 5, rng)
    made = [style.invent(0) for _ in range(30)]
    assert len({*made, *labels}) == 30 + len(set(labels))
    assert all(label.strip() for label in made)


@pytest.mark.parametrize("between", [" ", " Oak "])
@pytest.mark.parametrize("count", [10, 50])
def test_the_names_that_are_not_invented_do_not_show_the_rare_ones(between, count):
    firsts, lasts = ([start + letter for letter in "abcdefghijkl"] for start in ("Red", "Sof"))
    common = [first + between + last for first, last in zip(firsts, lasts, strict=True)]
    others = sorted({first + between + last for first in firsts for last in lasts} - set(common))
    rng = np.random.default_rng(0)
    cells = Cells.of_labels(common * 5 + rng.permutation(others)[:count].tolist())
    style = Style(cells, np.zeros(len(cells), int), np.arange(len(cells)), 5, rng)
    assert len(set(others) - {style.invent(0) for _ in range(200)}) > count + 40


def test_a_code_takes_only_a_start_that_enough_subjects_share():
    labels = [f"SMITH-{n}" for n in range(1000, 1020)] + [f"83{n}" for n in range(100, 900, 40)]
    subjects = np.append(np.zeros(20, int), np.arange(1, 21))
    style = Style(Cells.of_labels(labels), np.zeros(40, int), subjects, 5, np.random.default_rng(0))
    assert all(re.fullmatch(r"83\d{3}", style.invent(0)) for _ in range(30))


@settings(max_examples=25, deadline=None)
@given(st.integers(0, 2**32))
def test_a_band_has_enough_subjects_of_one_group_and_no_extreme_moves_its_number(seed):
    rng = np.random.default_rng(seed)
    labels, subjects = rng.integers(0, 60, 150), rng.integers(0, 80, (150, 2))
    numbers = rng.lognormal(3, 1, 60).round(2)[labels]
    band = bands(labels, labels % 3, numbers, subjects, 5)
    assert count_subjects(band, subjects, band.max() + 1).min() >= 5
    assert pd.Series(labels % 3).groupby(band).nunique().max() == 1
    wild = np.where(np.arange(150) == numbers.argmax(), 1e6, numbers)
    assert typical(labels, wild, wild, subjects, 5, rng).max() < 1.02 * numbers.max()
