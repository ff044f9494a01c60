"""The rules that a private fit finds, those that it must not find, and what finding them costs."""

import json
from dataclasses import replace

import dp_accounting as google
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays

from synthtab.core.records import from_json, to_json
from synthtab.privacy.accounting import WHOLE_VOTE, Accountant, tally
from synthtab.privacy.fit import Disclosure
from synthtab.privacy.ledger import Budget
from synthtab.privacy.search.evidence import Candidate, Evidence
from synthtab.privacy.start import first_network
from synthtab.privacy.table import PrivateTable
from synthtab.privacy.wording import on_found_rules
from synthtab.rules import Lookup
from synthtab.rules.order import Order
from synthtab.rules.terms import Term
from synthtab.sampling import sample
from synthtab.schema import Overrides
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.making import table

ROWS = 3000
# No seed fixes the noise, so a true rule is missed now and then. At this ε that is very seldom.
EPSILON = 50


def rides(rows=ROWS):
    rng = np.random.default_rng(0)
    city, is_member = rng.integers(0, 9, rows), rng.random(rows) < 0.6
    start = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 10**7, rows), "s")
    return pd.DataFrame(
        {
            "city": np.array(list("ABCDEFGHI"))[city],
            "state": np.array(["north", "south", "east"])[city % 3],
            "plan": np.where(is_member, rng.choice(["month", "year"], rows), "no plan"),
            "card": np.where(is_member, rng.choice(["paper", "phone"], rows), "no card"),
            "start": start,
            "end": start + pd.to_timedelta(rng.integers(60, 3600, rows), "s"),
        }
    )


def disclosed(frame, epsilon=EPSILON, subject="", architecture="trade", **overrides):
    options = SchemaOptions(Overrides(**overrides), subject)
    return Disclosure.of(PrivateTable(TableProfile(frame, options)), Budget(epsilon), architecture)


def untrained_copy(known):
    """Only the rules can tie its columns."""
    network = first_network(known.codec, known.architecture, known.counts, torch.Generator())
    rows = sample(network.requires_grad_(False), known.codec, 500, torch.Generator())
    return pd.DataFrame({name: cells.values() for name, cells in rows.items()})


def pairs(frame, *columns):
    return set(frame[list(columns)].itertuples(index=False, name=None))


@pytest.fixture(scope="module")
def found():
    frame = rides()
    frame.loc[0, ["city", "state"]] = "Zanzibar", "north"
    frame.loc[1, ["city", "state"]] = "A", "south"
    return disclosed(frame)


def test_cities_stay_in_their_states_and_rides_end_soon_after_they_start(found):
    made = untrained_copy(found)
    for columns in ("city", "state"), ("plan", "card"):
        assert pairs(made, *columns) == pairs(rides(), *columns)
    assert (made.end - made.start).between(0, 3 * 3600).all()


def test_one_row_adds_no_pair_to_a_lookup(found):
    (lookup,) = (rule for rule in found.codec.rules if isinstance(rule, Lookup))
    assert set(lookup.pairs) == pairs(rides(), "city", "state")
    assert "Zanzibar" not in (stored := json.dumps(to_json(found)))
    assert from_json(Disclosure, json.loads(stored)) == found


def test_the_search_is_in_the_ledger_and_an_independent_accountant_agrees(found):
    *uses, conversion = found.ledger.entries
    accountant = google.rdp.RdpAccountant([found.ledger.order])
    for use in uses:
        event = google.GaussianDpEvent(use.noise)
        accountant.compose(google.PoissonSampledDpEvent(use.rate, event), use.steps)
    assert accountant.get_epsilon(conversion.delta) == pytest.approx(found.ledger.epsilon, rel=1e-6)
    assert found.ledger.epsilon <= EPSILON
    spent = found.ledger.by_purpose
    assert 0 < spent["search for rules"] + spent["proof of rules"] < 0.15 * EPSILON
    notice = next(on_found_rules(found.ledger, found.found))
    assert "city -> state" in notice
    assert "0.2% of the rows more" in notice


def test_amounts_get_their_turn_among_many_related_categories():
    rng = np.random.default_rng(0)
    mood, is_cash, stops = rng.random(ROWS), rng.random(ROWS) < 0.4, rng.random(ROWS) < 0.5
    answers = {
        f"q{n}": np.where(mood + rng.random(ROWS) / 2 < 0.7, "low", "high") for n in range(7)
    }
    frame = pd.DataFrame(answers).assign(
        payment=np.where(is_cash, "cash", "card"),
        tip=(~is_cash * rng.uniform(1, 9, ROWS)).round(2),
        detour=(stops * rng.uniform(1, 9, ROWS)).round(2),
        wait=(stops * rng.uniform(1, 9, ROWS)).round(2),
    )
    made = untrained_copy(disclosed(frame))
    assert (made.tip[made.payment == "cash"] == 0).all()
    assert (made.wait[made.detour == 0] == 0).all()


def test_tendencies_are_no_rules():
    frame, odd = rides(), np.arange(ROWS) % 25 == 0
    for name in "state", "card", "end":
        frame[name] = frame[name].mask(odd, frame[name].shift(7, fill_value=frame[name][0]))
    assert not disclosed(frame, 8).found


def test_a_state_with_no_common_city_gets_a_blank_one():
    frame = rides()[["city", "state"]]
    frame["city"] = frame.city.mask(frame.state == "east", "town " + frame.index.astype(str))
    made = untrained_copy(disclosed(frame, columns={"city": {"kind": "category"}})).fillna("")
    assert pairs(made, *frame) == pairs(frame[frame.state != "east"], *frame) | {("", "east")}


def test_a_found_rule_yields_to_those_that_are_declared_or_off():
    rules = {"rules": ('if state = "east" then card = "paper"',), "rules_off": ("city -> state",)}
    known = disclosed(rides()[["city", "state", "plan", "card"]], **rules)
    assert "city -> state" not in known.found
    assert set(untrained_copy(known).query("state == 'east'").card) == {"paper"}


def test_the_labels_that_a_found_rule_names_keep_their_order_in_the_dtype():
    order = ("south", "east", "north")
    frame = rides()[["city", "state"]].astype({"state": pd.CategoricalDtype(order, ordered=True)})
    assert disclosed(frame).schema.columns[1].storage.categories == order


@pytest.mark.parametrize("architecture", ["trade", "pooled", "fvsbn"])
def test_a_private_network_starts_at_the_released_quantiles(architecture):
    frame = pd.DataFrame({"level": np.random.default_rng(0).normal(size=1000).round(3)})
    assert abs(untrained_copy(disclosed(frame, architecture=architecture)).level.median()) < 0.5


def test_one_subject_with_many_rows_makes_no_rule():
    rng, frame = np.random.default_rng(1), rides()[["city", "state"]]
    frame["member_id"] = np.maximum(np.arange(ROWS), 2000) + 1
    frame.loc[2001:, "state"] = rng.permutation(frame.state[2001:])
    assert not disclosed(frame, subject="member_id", independent_rows=True).found


def test_too_few_rows_spend_nothing_on_rules():
    assert "search for rules" not in disclosed(rides(300), 1).ledger.by_purpose


def test_a_false_rule_does_not_hide_behind_another(found):
    lows = np.where(np.arange(ROWS) < 5, 2.0, 0)
    rows, measures = table(a=lows, b=lows, c=lows, top=np.ones(ROWS))
    orders = [Order(Term(name), Term("top"), strict=False) for name in "abc"]
    evidence = Evidence(Accountant(Budget(100), 0), rows, ROWS, measures, found.codec, {})
    candidates = [Candidate((order,), 0) for order in orders]
    assert not evidence.proven(candidates)
    assert replace(evidence, rows=rows | {"top": rows["a"]}).proven([Candidate((orders[0],), 5)])


@settings(max_examples=20)
@given(arrays(bool, (1, 40)))
def test_one_ballot_moves_the_votes_by_at_most_one(ballot):
    assert 0.99 * ballot.any() <= np.linalg.norm(tally(ballot)) / WHOLE_VOTE <= 1


def test_votes_get_the_noise_that_is_charged_for():
    accountant = Accountant(Budget(1), thresholds=0)
    noised = accountant.votes("test", np.zeros((3, 2000), bool), 0.5)
    assert noised.std() == pytest.approx(accountant.entries[-1].noise, rel=0.1)
