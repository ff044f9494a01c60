"""Rules hold by construction, so even a network that has learned nothing keeps them."""

import numpy as np
import pytest

from synthtab import SynthtabError
from synthtab.core.cells import DAY
from synthtab.rules import Lookup, parse_rules
from synthtab.rules.implied import implied_lookups
from synthtab.rules.terms import Term
from synthtab.sampling import sample
from tests.making import codec_of, rules_of, table, untrained


@pytest.fixture(scope="module")
def orders():
    rng, size = np.random.default_rng(0), 2000
    placed = 19_000 * DAY + rng.integers(0, 300 * DAY, size)
    sent = rng.random(size) < 0.8
    price, count = rng.gamma(2, 20, size).round(2) + 1, rng.integers(1, 9, size)
    net, postage = (price * count).round(2), rng.choice([0, 4.95, np.nan], size)
    code = rng.integers(0, 30, size)
    return table(
        ["placed", "shipped"],
        placed=placed,
        shipped=np.where(sent, (placed // DAY + rng.integers(0, 6, size)) * DAY, np.nan),
        status=np.where(sent, "sent", "open"),
        price=price,
        count=count,
        net=net,
        postage=postage,
        gross=(net + np.nan_to_num(postage)).round(2),
        returned=rng.binomial(count, 0.3),
        city=[f"C{c}" for c in code],
        state=[f"S{c // 5}" for c in code],
    )


def test_an_untrained_network_keeps_every_rule(orders):
    codec = codec_of(*orders, rules_of(*orders, declared=["price <= 400"]))
    network, generator = untrained(codec)
    rows = sample(network, codec, 3000, generator)
    n = {name: cells.numbers for name, cells in rows.items()}
    assert len(n["net"]) == 3000
    np.testing.assert_allclose(n["net"], n["price"] * n["count"], atol=1e-6)
    known = ~np.isnan(n["postage"])
    np.testing.assert_allclose(n["gross"][known], (n["net"] + n["postage"])[known], atol=1e-6)
    assert not (n["shipped"] < n["placed"] // DAY * DAY).any()
    assert (np.isnan(n["shipped"]) == (rows["status"].labels == "open")).all()
    assert (n["returned"] <= n["count"]).all()
    assert n["price"].max() <= 400
    for city, state in zip(rows["city"].labels, rows["state"].labels, strict=True):
        assert int(city[1:]) // 5 == int(state[1:])


def test_rules_that_no_row_can_keep_give_an_error_not_a_loop(orders):
    rows, measures = ({name: part[name] for name in ("price", "count")} for part in orders)
    codec = codec_of(rows, measures, parse_rules("9 < count < 3", measures))
    network, generator = untrained(codec)
    with pytest.raises(SynthtabError, match="No row can keep all the rules"):
        sample(network, codec, 10, generator)


@pytest.mark.parametrize(("step", "unit"), [(DAY, DAY), (1, 60), (60, 3600)])
def test_a_length_of_time_stays_the_gap_between_two_times(step, unit):
    rng = np.random.default_rng(0)
    start = 19_000 * DAY + rng.integers(0, 400 * DAY // step, 1500) * step
    length = rng.geometric(0.04, 1500)
    stays = table(["start", "end"], start=start, end=start + unit * length, length=length)
    codec = codec_of(*stays, rules_of(*stays))
    assert f"end = {unit} * length + start" in map(str, codec.rules)
    network, generator = untrained(codec)
    n = {name: cells.numbers for name, cells in sample(network, codec, 500, generator).items()}
    assert (n["end"] - n["start"] == unit * n["length"]).all()


def test_a_time_that_follows_another_closely_never_strays_far_from_it():
    rng = np.random.default_rng(0)
    start = 19_000 * DAY + rng.integers(0, 900 * DAY, 800)
    rides = table(["start", "end"], start=start, end=start + rng.integers(60, 7200, 800))
    codec = codec_of(*rides)
    network, generator = untrained(codec)
    rows = sample(network, codec, 3000, generator)
    assert np.abs(rows["end"].numbers - rows["start"].numbers).max() < 7500


def test_lookups_from_one_key_leave_only_the_pairs_that_some_key_has():
    def lookup(value, results):
        return Lookup(Term("zip"), Term(value), tuple(zip("123", results, strict=True)))

    rules = [lookup("city", ["Salem", "Salem", "Bend"]), lookup("state", ["MA", "OR", "OR"])]
    labels = {"state": ["MA", "OR"], "city": ["Bend", "Salem"], "zip": list("123")}
    (implied,) = implied_lookups(rules, labels)
    assert str(implied) == "state -> city"
    assert set(implied.pairs) == {("MA", "Salem"), ("OR", "Salem"), ("OR", "Bend")}
    assert not list(implied_lookups(rules, labels | {"zip": list("1234")}))
