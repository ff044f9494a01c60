"""A private fit of a table with levels: the subject is the unit, and the output has histories."""

import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from synthtab import Synthesizer
from synthtab.codecs import HistoryEncoder
from synthtab.codecs.grids import Monthly
from synthtab.core.cells import DAY
from synthtab.core.records import from_json, to_json
from synthtab.nn import Network, sized
from synthtab.privacy.dpsgd import ClippedSum, row_gradients
from synthtab.privacy.examples import EARLY_ROWS, OwnExamples, counted_rows, real_examples
from synthtab.privacy.fit import Disclosure
from synthtab.privacy.ledger import Budget
from synthtab.privacy.table import PrivateTable
from synthtab.privacy.wording import levels_taken_as_public
from synthtab.relational.finding.declared import DeclaredLevel
from synthtab.runtime import devices
from synthtab.runtime.pool import WorkerPool
from synthtab.schema import Overrides
from synthtab.schema.profile import SchemaOptions, TableProfile
from tests.making import shaken
from tests.privacy.people import manifest
from tests.test_static import taped

CPU = torch.device("cpu")
LEVELS = (
    DeclaredLevel(("customer_id",), ("segment",)),
    DeclaredLevel(("order_id",), ("placed",), "placed", ()),
    DeclaredLevel((), None, "line", ("line",)),
)
DECLARED = Overrides(levels=LEVELS)


def shop(customers, seed=0):
    """Each has one to three orders, a week apart, of one or two lines."""
    rng = np.random.default_rng(seed)
    orders = pd.DataFrame({"customer": np.arange(customers).repeat(rng.integers(1, 4, customers))})
    days = (
        rng.integers(0, 300, customers)[orders.customer] + 7 * orders.groupby("customer").cumcount()
    )
    of_lines = np.arange(len(orders)).repeat(rng.integers(1, 3, len(orders)))
    owners = orders.customer.to_numpy()[of_lines]
    return pd.DataFrame(
        {
            "customer_id": [f"C{7000 + owner}" for owner in owners],
            "segment": rng.choice(["home", "trade"], customers)[owners],
            "order_id": [f"SO-{30000 + order}" for order in of_lines],
            "placed": (np.datetime64("2023-01-01") + days.to_numpy()[of_lines]).astype(str),
            "line": (pd.Series(of_lines).groupby(of_lines).cumcount() + 1).astype(str),
            "item": rng.choice(["tea", "jam", "oil"], len(owners)),
        }
    )


def whale(rows):
    """One customer whose cells are all unlike any other's, with one long order and one short."""
    first = np.arange(rows) < rows - 1
    cells = {"customer_id": "C99731", "segment": "Platinum", "item": "Caviar"}
    return pd.DataFrame(
        {
            "order_id": np.where(first, "SO-99731", "SO-99732"),
            "placed": np.where(first, "1971-03-09", "1974-03-09"),
            "line": np.append(np.arange(1, rows), 1).astype(str),
        }
    ).assign(**cells)


def private(frame, overrides=DECLARED, **options):
    return PrivateTable(TableProfile(frame, SchemaOptions(overrides, **options)))


def disclosed(table, epsilon=8):
    return Disclosure.of(table, Budget(epsilon), "trade")


def stirred(codec):
    generator = torch.Generator().manual_seed(0)
    return shaken(Network(codec.slots, sized("trade", 8), generator), generator)


@pytest.fixture(scope="module")
def known():
    return disclosed(private(shop(600)))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("histories") / "m"
    frame = pd.concat([shop(1500), whale(50)], ignore_index=True)
    Synthesizer(0, epsilon=3).fit(frame).save(path)
    return path


def test_the_output_has_whole_subjects_and_groups_in_order(saved):
    made = Synthesizer.load(saved).sample(subjects=400)
    customers, orders = made.groupby("customer_id"), made.groupby("order_id")
    assert len(customers) == 400
    assert customers.segment.nunique().max() == 1
    assert orders[["customer_id", "placed"]].nunique().max(axis=None) == 1
    assert (made.line.astype(int) == orders.cumcount() + 1).all()
    heads = orders.head(1)
    gaps = pd.to_datetime(heads.placed).groupby(heads.customer_id).diff().dropna().dt.days
    assert gaps.min() >= 0
    assert (gaps == 7).mean() > 0.7
    assert len(orders) / 400 == pytest.approx(2, abs=0.4)
    assert len(made) / len(orders) == pytest.approx(1.5, abs=0.25)


def test_rows_may_also_stand_alone_and_be_scored(saved):
    model, real = Synthesizer.load(saved), shop(100, seed=1)
    made = model.sample(given=pd.DataFrame({"item": ["tea"] * 50}))
    assert made.customer_id.is_unique
    assert made.notna().all(axis=None)
    assert 20 < model.score_table(real).percentile.median() < 80


def test_the_model_file_holds_nothing_of_one_subject_and_says_what_is_public(saved):
    stored = manifest(saved)
    for mark in "Platinum", "Caviar", "C99731", "SO-", "C70":
        assert mark not in json.dumps(stored)
    codec = Synthesizer.load(saved)._fitted.manifest.codec
    assert codec.columns["placed"].span[0] > pd.Timestamp("2015").timestamp()
    assert codec.longest.max() < 4
    public = " ".join(stored["ledger"]["public"])
    for fact in "levels, read from", "(constant: segment)", "line = place(rows)", "run forwards":
        assert fact in public


def test_the_ledger_adds_up_with_the_counts_and_the_gaps_in_it(known):
    ledger = known.ledger
    assert 7.99 < ledger.epsilon == math.fsum(entry.epsilon for entry in ledger.entries) <= 8
    assert ledger.delta == math.fsum(entry.delta for entry in ledger.entries) <= 1e-6
    used = {entry.column for entry in ledger.entries}
    assert used >= {"count(order_id)", "count(rows)", "gaps of placed", "gaps of line"}
    assert ledger.count == pytest.approx(600, abs=80)


def test_a_checkpoint_can_keep_all_that_was_paid_for(known):
    assert from_json(Disclosure, json.loads(json.dumps(to_json(known)))) == known


@settings(max_examples=6, phases=[Phase.generate])
@given(data=st.data())
def test_no_subject_changes_the_examples_of_another(known, data):
    frame = shop(100).sample(frac=1, random_state=0)
    frame.loc[frame.index[::9], ["order_id", "placed"]] = ""
    frame.loc[frame.index[::40], "customer_id"] = ""
    cells = {name: st.sampled_from([*frame[name][:9], "", "7.5"]) for name in frame}
    rows = st.fixed_dictionaries(cells | {"customer_id": st.just("C1")})
    added = pd.DataFrame(data.draw(st.lists(rows, min_size=1, max_size=3)))
    places = data.draw(st.lists(st.integers(0, 99), min_size=len(added), max_size=len(added)))
    frame = frame.reset_index(drop=True)
    neighbour = pd.concat([frame, added.set_axis(places)]).sort_index(kind="stable")

    def examples(frame):
        table = private(frame, replace(DECLARED, columns={"line": {"examples": ["1"]}}))
        owners = frame.customer_id[frame.customer_id != ""].to_numpy()[table.nesting.source]
        encoder = HistoryEncoder(known.codec, table.nesting, table.rows, WorkerPool(CPU))
        others = np.flatnonzero(owners != "C1")
        return *encoder.encode(others), torch.tensor(table.nesting.opens[others])

    for one, other in zip(examples(frame), examples(neighbour), strict=True):
        torch.testing.assert_close(one, other)


def test_a_subject_with_10_000_rows_weighs_as_one_and_its_groups_weigh_alike():
    table = private(pd.concat([shop(300), whale(10_000)], ignore_index=True))
    batches = np.stack([table.units.batch(1) for _ in range(400)])
    assert (table.owners[batches] == np.arange(301)).all()
    assert (batches[:, -1] == len(table.owners) - 1).mean() == pytest.approx(0.5, abs=0.15)
    assert (table.owners[counted_rows(table)] == np.arange(301)).all()
    assert disclosed(table).codec.longest.max() < 4


def test_declared_levels_owe_nothing_to_the_rows():
    def public(frame):
        table = private(frame)
        return to_json((table.public.schema.hierarchy, table.rules)), *levels_taken_as_public(table)

    frame = shop(40)
    strangers = frame.drop_duplicates("customer_id")
    assert public(frame) == public(frame[::-1]) == public(strangers)
    assert public(frame)[1].startswith("The levels, declared: customer_id (constant: segment)")


def test_independent_rows_and_series_with_no_subject_have_no_levels():
    assert private(shop(40), independent_rows=True).public.schema.hierarchy is None
    keys = pd.MultiIndex.from_product([list("abcde"), list("vwxyz"), range(1, 9)])
    series = keys.to_frame(index=False, name=["store", "shelf", "week"])
    profile = TableProfile(series, SchemaOptions())
    assert profile.schema.hierarchy
    assert PrivateTable(profile).public.schema.hierarchy is None


def test_per_row_gradients_reach_the_past_and_equal_those_from_a_loop(known):
    table, network = private(shop(40)), stirred(known.codec).requires_grad_(True)
    batch = real_examples(table, known.codec)(np.arange(12))
    weights = {name: weight.detach() for name, weight in network.named_parameters()}
    gradients = dict(zip(weights, row_gradients(network, weights, batch), strict=True))
    assert all(gradients[name].any() for name in ("heads.habits", "recall.state_vectors"))
    for row, found in enumerate(torch.cat(list(gradients.values()), dim=1)):
        with devices.row_by_row():
            loss = -network(batch.take(slice(row, row + 1))).sum()
        expected = torch.cat([g.flatten() for g in torch.autograd.grad(loss, network.parameters())])
        torch.testing.assert_close(found, expected, atol=1e-4 * expected.norm().item(), rtol=0)


def test_replayed_pieces_of_histories_give_the_same_sum(known):
    network = stirred(known.codec)
    eager, replayed = ClippedSum(network, 1.0), ClippedSum(network, 1.0)
    replays = taped(replayed.add)
    batch = real_examples(private(shop(40)), known.codec)(np.arange(22))
    assert torch.equal(eager.of(batch, 4), replayed.of(batch, 4))
    assert replays == {(4,): 3}


def readings(times, rules=()):
    """Each of 300 meters has these times, and a reading that goes up by its use."""
    use = np.random.default_rng(0).integers(1, 4, (300, len(times)))
    frame = pd.DataFrame(
        {
            "meter_id": np.arange(1000, 1300).repeat(len(times)),
            "read": np.tile(times, 300),
            "use": use.ravel(),
            "total": use.cumsum(1).ravel(),
        }
    )
    levels = DeclaredLevel(("meter_id",), ()), DeclaredLevel((), None, "read", ())
    return private(frame, Overrides(levels=levels, rules=rules))


def test_regular_steps_become_derived_values_and_months_a_grid():
    def first_field(step, layout, periods=60):
        times = pd.date_range("2020-01-31", periods=periods, freq=step).strftime(layout)
        return disclosed(readings(times), 100).codec.columns["read"].fields[0]

    assert first_field("h", "%Y-%m-%d %H:%M").points[0].constant == 3600
    fortnightly = first_field("14D", "%Y-%m-%d")
    assert fortnightly.points[0].constant == 14 * DAY
    assert fortnightly.residuals[0].quantile_map.numbers == pytest.approx([14 * DAY] * 31, abs=1)
    monthly = first_field("ME", "%Y-%m-%d", 14)  # so that both lengths of February are common
    assert monthly.grids == (Monthly(-1),)
    assert 28 * DAY < monthly.residuals[0].quantile_map.number(0.0) < 32 * DAY


def test_long_histories_are_calibrated_on_their_early_rows_with_their_whole_counts():
    table = readings(np.arange(EARLY_ROWS + 20), rules=("total = previous(total) + use",))
    codec = disclosed(table, 20).codec
    assert codec.columns["total"].field.grids  # which give a first row its number
    assert table.rows["place(rows)"].numbers[counted_rows(table)].max() <= EARLY_ROWS
    steady = replace(codec, rules=())
    own = OwnExamples(stirred(steady), steady, np.random.default_rng(0)).counted(32)
    before, after, _ = own.position[own.position[:, 1, 0] > 0, 1].T
    assert before.max() < EARLY_ROWS
    assert (before + after + 1 == EARLY_ROWS + 20).all()
