"""What CUDA captures must be static. A tape of operators stands in for the graph, on the CPU."""

import math
from collections import Counter
from itertools import cycle

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from synthtab.codecs import to_host
from synthtab.core.cells import DAY
from synthtab.density.fit import ArrayGradient
from synthtab.density.network import ArrayNetwork
from synthtab.model.history_examples import HistoryExamples, nested_table
from synthtab.nn import DESIGNS, Batch, Network, lean, sized
from synthtab.privacy.dpsgd import ClippedSum
from synthtab.runtime.devices import static_shapes
from synthtab.runtime.graphs import WARM_UP_CALLS
from synthtab.runtime.pool import WorkerPool
from synthtab.sampling import sample_encoded
from synthtab.sampling.decoding import DecodeState
from synthtab.schema.profile import SchemaOptions, TableProfile
from synthtab.training import Plan, StoppingRule, Trainer
from synthtab.training.objective import TableGradient
from tests.making import codec_of, drawer, rules_of, shaken, table
from tests.relational.kinds import orders
from tests.relational.test_schedules import statements

CPU, META = torch.device("cpu"), torch.device("meta")
FULL = sized("trade", 16)
LEAN = lean(FULL)
READS_A_VALUE = {"_local_scalar_dense", "nonzero", "masked_select", "equal", "bincount", "_unique2"}
FROM_THE_HOST = {"lift_fresh"}


def mapped(change, tree):
    """PyTorch's own `tree_map` takes many times as long as the operators here."""
    if isinstance(tree, (list, tuple)):
        return [mapped(change, each) for each in tree]
    if isinstance(tree, dict):
        return {name: mapped(change, each) for name, each in tree.items()}
    return change(tree)


def detached(leaf):
    return leaf.detach() if isinstance(leaf, torch.Tensor) else leaf


def outlined(leaf):
    if isinstance(leaf, torch.Generator):
        return torch.Generator
    return leaf.shape if isinstance(leaf, torch.Tensor) else leaf


def overwrite(kept, new):
    if isinstance(kept, list):
        for pair in zip(kept, new, strict=True):
            overwrite(*pair)
    elif isinstance(kept, torch.Tensor) and kept.data_ptr() != new.data_ptr():
        kept.copy_(new)


class Tape(TorchDispatchMode):
    """As a graph does, it replays the same operators on the same memory, with no Python between."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        name = operator.overloadpacket.__name__
        assert name not in READS_A_VALUE | FROM_THE_HOST
        if name.startswith("index") and isinstance(args[1], list):
            assert all(each is None or each.dtype != torch.bool for each in args[1])
        if name in ("div", "div_") and args[0].dtype == torch.float64:
            # CUDA multiplies by a Python number's inverse, which is exact only for a power of two.
            assert torch.is_tensor(args[1]) or math.frexp(args[1])[0] == 0.5
        if operator.is_view or torch.Tag.inplace_view in operator.tags:
            return operator(*args, **kwargs or {})
        inputs = mapped(detached, (args, kwargs or {}))
        result = operator(*args, **kwargs or {})
        self.calls.append((operator, inputs, mapped(detached, result)))
        return result

    def replay(self):
        for operator, (args, kwargs), kept in self.calls:
            overwrite(kept, operator(*args, **kwargs))

    @property
    def outline(self):
        """Each operator, with its shapes and its Python numbers."""
        return repr(mapped(outlined, [call[:2] for call in self.calls]))


def taped(graphed):
    """Makes a `Graphed` take CUDA's course. Returns how often each tape has been replayed."""
    work, calls, tapes, replays = graphed.work, Counter(), {}, Counter()

    def warm_up_or_replay(*arguments):
        calls[arguments] += 1
        if arguments in tapes:
            replays[arguments] += 1
            tapes[arguments].replay()
        elif calls[arguments] <= WARM_UP_CALLS:
            work(*arguments)
        else:
            with tapes.setdefault(arguments, Tape()):
                work(*arguments)

    graphed.work = warm_up_or_replay
    return replays


@pytest.fixture(autouse=True)
def as_on_a_gpu():
    """oneDNN's LSTM rounds by where its buffers lie, so a replay would differ in the last bit."""
    with static_shapes(), torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
        yield


@pytest.fixture(scope="module")
def shop():
    """Every kind of state, grid and rule."""
    rng, n = np.random.default_rng(0), 1500
    city = rng.integers(0, 6, n)
    start = 19_000.0 * DAY + rng.integers(0, 900 * DAY, n)
    price, fee = rng.gamma(2, 30, n).round(2), rng.choice([0, 2.5, 7], n)
    months = rng.integers(600, 660, n).astype("M8[M]").astype("M8[s]").astype(float)
    rows, measures = table(
        times=("start", "end", "due"),
        city=np.array(list("abcdef"))[city],
        state=np.array(list("xxyyzz"))[city],
        start=start,
        end=start + rng.integers(1, 4000, n),
        due=np.where((city == 0) & (fee < 5), np.nan, months + DAY * rng.choice([0, 0, 9, 17], n)),
        price=price,
        fee=fee,
        total=(price + fee).round(2),
        paid=np.where(rng.random(n) < 0.4, price, (rng.gamma(2, 3, n) * 10).round(-1)),
        p=10 ** -rng.uniform(0, 200, n),
        lat=rng.normal(40 + city, 0.1).round(5),
        lon=rng.normal(10 + city**2 % 5, 0.1).round(5),
    )
    declared = ["price >= 0", "if fee = 0 then total = price", "if city = a then start < end"]
    declared += ["end <= start + 2 hours", "if city = b then price > 0", "3 * fee < total + 30"]
    declared += ["if fee > 5 then due is not blank", "if price > 900 then total > 900"]
    rules = rules_of(rows, measures, declared=declared)
    codec = codec_of(rows, measures, rules, quasi=("lat", "lon"))
    fields = [field for column in codec.columns.values() for field in column.fields]
    assert {type(rule).__name__ for rule in codec.rules} >= {"Formula", "Order", "Bound", "Lookup"}
    assert {type(g).__name__ for f in fields for g in f.grids} >= {
        "Lattice",
        "Monthly",
        "Precision",
    }
    assert any(field.derived for field in fields)
    assert any(field.residuals for field in fields)
    assert sum(field.is_tiled for field in fields) == 2
    return codec, codec.encode(rows)


def network_of(codec, sizes=LEAN):
    generator = torch.Generator().manual_seed(0)
    return shaken(Network(codec.slots, sizes, generator, codec.cues), generator).requires_grad_()


def table_trainer(shop, sizes=LEAN, draw=None, **plan):
    codec, rows = shop
    network, plan = network_of(codec, sizes), Plan(10, mmd_every=2, mmd_rows=16, **plan)
    batches = cycle(rows.take(slice(start, start + 24)) for start in range(0, 240, 24))
    gradient = TableGradient(network, plan, batches, draw or drawer(codec), 0, WorkerPool(CPU))
    return Trainer(network, plan, gradient, StoppingRule())


def array_trainer(name):
    generator = torch.Generator().manual_seed(0)
    rows = torch.randn(100, 3, generator=generator)
    rows[:, 1] = rows[:, 1] > 0
    network = ArrayNetwork(torch.tensor([False, True, False]), sized(name, 16), generator)
    plan = Plan(10, batch=16, clip=0.5, mmd_every=2, scheduled_sampling=0.5)
    gradient = ArrayGradient(network, plan, rows, 1.5, generator)
    return Trainer(network, plan, gradient, StoppingRule())


def assert_replays_alike(make):
    eager, replayed = make(), make()
    replays = taped(replayed.gradient.backward), taped(replayed.update)
    eager.run()
    replayed.run()
    assert replays == ({(False,): 2, (True,): 2}, {(): 7})
    for pair in zip(eager.average.parameters(), replayed.average.parameters(), strict=True):
        torch.testing.assert_close(*pair, rtol=0, atol=0)


@pytest.mark.parametrize(
    "plan", [{}, {"sizes": FULL, "scheduled_sampling": 0.5, "mmd_kernel": "subsets"}]
)
def test_replayed_steps_on_a_table_give_the_same_weights(shop, plan):
    assert_replays_alike(lambda: table_trainer(shop, **plan))


@pytest.mark.parametrize("histories", [orders, statements])
def test_replayed_steps_on_histories_give_the_same_weights(histories):
    table, _ = nested_table(TableProfile(histories(), SchemaOptions()))
    examples = HistoryExamples(table, np.random.default_rng(0))
    rows = Batch.joined(examples.encoded(examples.training[:240], WorkerPool(CPU)))
    assert_replays_alike(lambda: table_trainer((examples.codec, rows), draw=examples.drawer(CPU)))


@pytest.mark.parametrize("name", DESIGNS)
def test_replayed_steps_on_an_array_give_the_same_weights(name):
    assert_replays_alike(lambda: array_trainer(name))


def test_the_tape_shows_up_a_python_number_that_changes(shop):
    def make():
        trainer = table_trainer(shop)
        update = trainer.update.work
        trainer.update.work = lambda: (trainer._rate.fill_(0.01 / trainer.step), update())
        return trainer

    with pytest.raises(AssertionError, match="Tensor-likes are not equal"):
        assert_replays_alike(make)


def test_two_steps_take_the_same_operators_shapes_and_numbers(shop):
    trainer, outlines = table_trainer(shop), []
    for step in range(1, 7):
        trainer.take_step()
        if step > 2:
            with Tape() as tape:
                trainer.gradient.backward(trainer.plan.has_mmd(step))
                trainer.update()
            outlines.append(tape.outline)
    assert outlines[:2] == outlines[2:]


def test_replayed_pieces_of_a_private_batch_give_the_same_sum(shop):
    network = network_of(shop[0], FULL)
    eager, replayed = ClippedSum(network, 1.0), ClippedSum(network, 1.0)
    replays, batch = taped(replayed.add), shop[1].take(slice(22))
    assert torch.equal(eager.of(batch, 4), replayed.of(batch, 4))
    assert replays == {(4,): 3}


@torch.no_grad()
def test_a_replayed_draw_gives_the_rows_of_its_seed(shop):
    codec, generator = shop[0], torch.Generator()
    network = network_of(codec)

    def draw(seed):
        decoder = DecodeState(network, codec, 300, generator.manual_seed(seed))
        return decoder.walk(), decoder.stuck

    expected, expected_stuck = to_host(*draw(1))
    with Tape() as tape:
        drawn = draw(2)
    assert to_host(*drawn)[0]["price"].differs(expected["price"]).mean() > 0.5
    generator.manual_seed(1)
    tape.replay()
    found, stuck = to_host(*drawn)
    assert not any(found[name].differs(expected[name]).any() for name in expected)
    assert np.array_equal(stuck, expected_stuck)


@torch.no_grad()
def test_a_draw_never_leaves_its_device(shop):
    """Meta tensors have no values, so reading one raises, as does mixing in one from the host."""
    codec, encoded = shop
    batch = sample_encoded(network_of(codec).to(META), codec, 24, torch.Generator())
    for drawn, real in zip(batch, encoded.take(slice(24)), strict=True):
        assert (drawn.device, drawn.shape, drawn.dtype) == (META, real.shape, real.dtype)
