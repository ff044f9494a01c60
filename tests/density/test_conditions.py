import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab import Synthesizer, SynthtabError
from tests.density.known import keeps_the_rules

MEASURES = {
    "churn": (lambda t: (t.churn == "yes").mean(), 0.06),
    "country": (lambda t: (t.country == "DE").mean(), 0.06),
    "height": (lambda t: t.height.mean(), 1.5),
    "fare": (lambda t: t.fare.mean(), 4),
}


@pytest.mark.parametrize(
    ("where", "test"),
    [
        ("churn = YES", lambda t: t.churn == "yes"),
        ("city in [Bonn, Lyon]", lambda t: t.city.isin(["Bonn", "Lyon"])),
        ("left is not blank", lambda t: t.left.notna()),
        ('left >= "2024-12-01"', lambda t: t.left >= "2024-12-01"),
        ("date(left) = 2024-06-03", lambda t: t.left.dt.normalize() == "2024-06-03"),
        ("hour(left) < 3", lambda t: t.left.dt.hour < 3),
        ("arm-span > 1.9", lambda t: t["arm-span"] > 1.9),
        ("total > 70", lambda t: t.total > 70),
        (
            ["160 <= height < 161", "seats != 2"],
            lambda t: t.height.between(160, 160.9) & (t.seats != 2),
        ),
    ],
)
def test_rows_meet_the_condition_and_other_columns_shift_as_in_truth(model, truth, where, test):
    made, real = model.sample(1500, where=where, seed=0), truth[test(truth)]
    assert len(made) == 1500
    assert test(made).all()
    assert keeps_the_rules(made)
    for measure, tolerance in MEASURES.values():
        assert measure(made) == pytest.approx(measure(real), abs=tolerance)


@pytest.mark.parametrize("where", ["city = San Marino and seats = 1", "arm-span > 2.03"])
def test_a_rare_condition_gives_all_the_rows_and_none_twice(model, truth, where):
    made = model.sample(3000, where=where, seed=0)
    assert len(made) == 3000
    assert made.id.is_unique
    assert not made.duplicated(["fare", "tip", "height"]).any()
    assert keeps_the_rules(made)


def test_a_condition_that_few_people_meet_is_warned_of(model, caplog):
    model.sample(5, where=["city = San Marino", "height > 185"])
    assert "fewer than 5 real rows" in caplog.text


@pytest.mark.parametrize(
    ("balance", "where", "counts"),
    [
        ("churn", (), {"yes": 300, "no": 300}),
        ("churn: yes=0.3, no=70%", (), {"yes": 180, "no": 420}),
        ("seats", "seats > 1", {2: 200, 3: 200, 4: 200}),
        ("country: San Marino = 0.5", "country != FR", {"San Marino": 300, "DE": 300}),
    ],
)
def test_balanced_values_get_their_shares_exactly_and_in_no_order(model, balance, where, counts):
    made = model.sample(600, balance=balance, where=where, seed=0)
    column = made[balance.partition(":")[0]]
    assert column.value_counts().to_dict() == counts
    assert column[:50].nunique() == len(counts)
    assert keeps_the_rules(made)


def test_given_cells_stay_and_the_others_follow_from_them(model):
    given = pd.DataFrame({"height": [195, 155] * 200, "city": [None] * 399 + ["Bonn"]})
    made = model.sample(given=given.assign(total=41.5), where="seats >= 3", seed=0)
    assert made.height.tolist() == given.height.tolist()
    assert (made.total == 41.5).all()
    assert made.city.iloc[-1] == "Bonn"
    assert (made.seats >= 3).all()
    assert keeps_the_rules(made)
    assert (made.country[::2] == "DE").mean() > 0.8 > 0.3 > (made.country[1::2] == "DE").mean()


def test_equal_shares_go_to_the_values_that_the_conditions_leave(model, caplog):
    made = model.sample(100, where="country = DE", balance="city")
    assert made.city.value_counts().to_dict() == {"Berlin": 50, "Bonn": 50}
    assert "2 of its 5" in caplog.text


def test_a_given_cell_may_need_a_rare_earlier_one():
    rng = np.random.default_rng(0)
    price = rng.choice([10, 20, 30, 900], 1500, p=[0.4, 0.3, 0.29, 0.01])
    extras = rng.integers(0, 8, 1500)
    table = pd.DataFrame({"plan": [f"p{p}" for p in price], "price": price, "extras": extras})
    model = Synthesizer(seed=0).fit(table.assign(total=price + extras))
    made = model.sample(given=pd.DataFrame({"total": [903] * 30}))
    assert made.drop_duplicates().values.tolist() == [["p900", 900, 3, 903]]


def test_a_seed_repeats_a_conditional_sample(model):
    first, second = (model.sample(40, where="fare > 50", balance="churn", seed=1) for _ in "12")
    assert first.equals(second)
    assert model.sample(0, where="fare > 50").dtypes.equals(first.dtypes)


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"where": "hieght > 170"}, "nearest is 'height'"),
        ({"where": "id = K500003"}, "Identifiers"),
        ({"where": "city = Pariss"}, "no value 'Pariss'.*'Paris'"),
        ({"where": "height > 900"}, "lies between"),
        ({"where": "height = tall"}, "cannot be read"),
        ({"where": ["height > 180", "height < 170"]}, "No value does"),
        ({"where": "city is blank"}, "never blank"),
        ({"where": "city > 3"}, "holds categories"),
        ({"where": "height"}, "expected"),
        ({"where": ["city = Paris", "country = DE"]}, "city -> country"),
        ({"where": {"city": "Paris"}}, "as text"),
        ({"balance": "height"}, "list of up to"),
        ({"balance": "churn: yes=30, no=70"}, "more than 1"),
        ({"balance": "churn: maybe=1"}, "no value 'maybe'"),
        ({"balance": "churn: yes=0.5, no=0.2"}, "add up to 0.7"),
        ({"balance": "seats: 1=0.1, 2=0.1, 3=0.1, 4=0.1"}, "add up to 0.4"),
        ({"where": "year(left) = 1990"}, 'lies between "202'),
        ({"where": "date(left) > 2030-01-01"}, 'lies between "202'),
        ({"rows": None}, "how many rows"),
        ({"given": pd.DataFrame({"city": ["Bonn"]})}, "cannot be 5"),
        ({"rows": None, "given": pd.DataFrame({"town": ["Bonn"]})}, "'town'"),
        ({"rows": None, "given": pd.DataFrame({"seats": [1], "City": "Bonn"})}, "is 'city'"),
        ({"rows": None, "given": pd.DataFrame({"city": ["Bonn", "Rome"]})}, "row 2.*'Rome'"),
        ({"rows": None, "given": pd.DataFrame({"seats": [2.5]})}, "too many digits"),
        ({"rows": None, "given": pd.DataFrame({"city": ["Bonn"], "country": "FR"})}, "it breaks"),
    ],
)
def test_what_cannot_be_given_is_refused_with_its_cause(model, asked, cause):
    with pytest.raises(SynthtabError, match=cause):
        model.sample(**{"rows": 5, **asked})


WORDS = 'city height left date ( ) [ ] , : = != < >= in not is blank and Bonn 170 - % " ` 1e999'


@settings(max_examples=150)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=6), st.sampled_from(["where", "balance"]))
def test_any_text_gives_rows_or_a_message(model, words, argument):
    try:
        made = model.sample(2, **{argument: " ".join(words)})
    except SynthtabError as error:
        assert str(error).endswith(".")  # noqa: PT017
    else:
        assert len(made) == 2
