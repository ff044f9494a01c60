import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab.core.cells import Cells, take
from synthtab.database.picking import choose_wanted, depths, in_demand, pick, pick_above, popularity
from tests.making import table


def products(rng, count):
    price, size = rng.lognormal(3, 1, count), rng.normal(size=count)
    return table(price=price, kind=rng.choice(list("abcd"), count), size=size)[0]


def ranks(cells):
    return pd.Series(cells.numbers).rank(pct=True).to_numpy()


def test_picks_are_near_what_is_wanted_and_follow_the_weights():
    rng = np.random.default_rng(0)
    target, weights = products(rng, 500), rng.pareto(2, 500) * (rng.random(500) < 0.9)
    liked = rng.choice(500, 5000, p=weights / weights.sum())
    picks = pick(take(target, liked), target, weights, rng, subjects=np.arange(5000))
    counts = np.bincount(picks, minlength=500)
    assert abs(counts - 5000 * weights / weights.sum()).max() < 1
    assert not counts[weights == 0].any()
    kinds = target["kind"].labels.codes
    surplus = abs(np.bincount(kinds[picks]) - np.bincount(kinds[liked])).sum() // 2
    assert (kinds[picks] != kinds[liked]).sum() == surplus
    price, size = (
        abs(ranks(target[n])[picks] - ranks(target[n])[liked]) for n in ("price", "size")
    )
    assert price.mean() < 0.04
    assert size.mean() < 0.08


def test_rows_that_go_again_take_their_nearest_earlier_pick_and_others_a_new_one():
    rng = np.random.default_rng(0)
    target, subjects = {"price": products(rng, 60)["price"]}, np.repeat(np.arange(100), 10)
    again, liked = rng.random(1000) < 0.4, rng.integers(60, size=1000)
    picks = pick(take(target, liked), target, np.ones(60), rng, subjects=subjects, again=again)
    seen = pd.DataFrame({"subject": subjects, "pick": picks}).duplicated().to_numpy()
    assert (seen == (again & (np.arange(1000) % 10 > 0))).all()
    places = ranks(target["price"])
    for row in np.flatnonzero(seen):
        earlier = picks[row - row % 10 : row]
        gaps = abs(places - places[liked[row]])
        assert gaps[picks[row]] < gaps[earlier].min() + 0.06


@pytest.mark.parametrize("rows", [300, 1000, 1100])
def test_one_to_one_uses_unpopular_targets_only_when_it_must(rows):
    rng = np.random.default_rng(0)
    target, weights = products(rng, 1000), rng.pareto(1, 1000) * (np.arange(1000) % 2)
    same = np.zeros(rows, int)
    picks = pick(products(rng, rows), target, weights, rng, subjects=np.arange(rows), apart=[same])
    assert len(set(picks[picks >= 0])) == (picks >= 0).sum() == min(rows, 1000)
    assert (weights[picks[picks >= 0]] > 0).sum() == min(rows, 500)


def test_full_baskets_are_filled_and_a_first_choice_stands_where_it_can():
    rng = np.random.default_rng(0)
    orders, first = np.repeat(np.arange(50), 20), rng.integers(5, size=1000)
    weights = 0.5 ** np.arange(20)
    picks = pick({}, {}, weights, rng, subjects=orders, apart=[orders], first_choice=first)
    assert (np.sort(picks.reshape(50, 20)) == np.arange(20)).all()
    stands = ~pd.DataFrame({"order": orders, "first": first}).duplicated()
    assert (picks == first)[stands].all()


def test_a_vetoed_pick_moves_to_a_near_row():
    rng = np.random.default_rng(0)
    asked = np.sort(rng.random(2000))
    answered = asked[rng.integers(2000, size=3000)] + 0.001
    (wanted, _), (target, _) = table(date=answered), table(date=asked)

    def is_after(rows, picks):
        return asked[picks] <= answered[rows]

    picks = pick(wanted, target, np.ones(2000), rng, subjects=np.arange(3000), is_allowed=is_after)
    assert (picks >= 0).all()
    assert 0 <= (answered - asked[picks]).min() < (answered - asked[picks]).max() < 0.05


@settings(deadline=None, max_examples=60)
@given(st.integers(0, 40), st.integers(0, 12), st.integers(0, 2**32), st.sets(st.integers(0, 6)))
def test_constraints_always_hold_and_no_row_goes_without_for_nothing(rows, size, seed, flags):
    rng = np.random.default_rng(seed)
    wanted, target = (products(rng, rows), products(rng, size)) if 0 in flags else ({}, {})
    apart = [rng.integers(5, size=rows)] * (1 in flags) + [np.zeros(rows, int)] * (2 in flags)
    groups = [rng.integers(-1, 3, count) * (3 in flags) for count in (rows, size)]
    allowed = rng.random((rows, size)) < (0.5 if 4 in flags else 1)
    picks = pick(
        wanted,
        target,
        rng.integers(3, size=size).astype(float),
        rng,
        subjects=np.sort(rng.integers(4, size=rows)),
        again=rng.random(rows) < 0.5 if 5 in flags else None,
        apart=apart,
        groups=tuple(groups),
        first_choice=rng.integers(-1, size, rows) if 6 in flags else None,
        is_allowed=lambda rows, picks: allowed[rows, picks],
    )
    for row in range(rows):
        is_open = allowed[row] & (groups[1] == groups[0][row]) & (groups[1] >= 0)
        for codes in apart:
            is_open[picks[(codes == codes[row]) & (picks >= 0) & (np.arange(rows) != row)]] = False
        assert is_open[picks[row]] if picks[row] >= 0 else not is_open.any()


def test_depths():
    assert depths(np.array([-1, 0, 1, 3, 3, 2])).tolist() == [0, 1, 2, 0, 1, 3]
    assert depths(np.arange(-1, 999)).tolist() == list(range(1000))
    assert depths(np.array([], int)).tolist() == []
    assert depths(np.array([1, 0, -1])) is None
    assert depths(np.array([1, 2, 0, 0])) is None


@settings(deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 5)), max_size=30))
def test_a_row_picks_one_step_above_itself(rows):
    groups, drawn = np.array(rows, int).reshape(-1, 2).T
    rng = np.random.default_rng(0)
    picks = pick_above({}, {}, np.ones(len(rows)), rng, depths=drawn, groups=groups)
    assert depths(picks) is not None
    for (group, depth), picked in zip(rows, picks, strict=True):
        above = [row for row in rows if row[0] == group and row[1] < depth]
        assert rows[picked] == max(above) if above else picked == -1


def test_the_wanted_columns_go_with_the_row_or_stay_within_a_subject():
    rng = np.random.default_rng(0)
    date, genre, subjects = np.sort(rng.random(600)), np.arange(600) % 4, np.arange(4000) // 8
    target, _ = table(
        noise=rng.random(600),
        genre=genre.astype(str),
        date=date,
        year=(date * 8).round(3),
        title=np.arange(600).astype(str),
    )
    pointers = rng.integers(150, size=4000) * 4 + subjects % 4
    rows, _ = table(seen=date[pointers] + rng.random(4000) / 50, stars=rng.integers(5, size=4000))
    assert choose_wanted(rows, target, pointers, subjects) == ["date", "genre"]
    assert choose_wanted(rows, target, rng.integers(-1, 600, 4000), subjects) == []
    assert choose_wanted(rows, target, np.full(4000, -1), subjects) == []


def test_popularity_shows_no_count_of_a_few_subjects():
    pointers, people = (
        np.array([0, 0, 0, 0, 1, 1, 1, 2, 2, -1]),
        np.array([0, 1, 2, 3, 4, 4, 4, 5, 6, 7]),
    )
    assert popularity(pointers, people[:, None], 5, 3).tolist() == [4, 1.25, 1.25, 1.25, 1.25]
    assert popularity(pointers, people, 5, 4).tolist() == [4, 0, 0, 0, 0]


def test_popularity_gives_way_so_that_no_row_is_pushed_far_from_its_wish():
    rng = np.random.default_rng(0)
    target = {"day": Cells.of_numbers(np.arange(300))}
    wanted = {"day": Cells.of_numbers(rng.integers(100, 150, 3000))}
    weights = in_demand(np.ones(300), wanted, target)
    picks = pick(wanted, target, weights, rng, subjects=np.arange(3000))
    assert np.quantile(abs(picks - wanted["day"].numbers), 0.98) <= 1
    capped = in_demand(np.ones(300), wanted, target, most=1.3)
    assert capped.max() == pytest.approx(1.3 * np.median(capped))
