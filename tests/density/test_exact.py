"""ConditionalSampler draws against the conditional that summing over every possible row gives."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch

from synthtab.core.cells import Cells
from synthtab.rules import parse_condition
from synthtab.sampling import ConditionalSampler, Partial, ParticleFilter, sample
from tests.making import codec_of, table, untrained

VALUES = {"a": ["x", "y"], "b": ["p", "q", "r"], "c": [1.0, 2.0, 3.0, 4.0]}


def random_network(rows, measures):
    codec = codec_of(rows, measures)
    network, generator = untrained(codec)
    for weight in network.requires_grad_(False).parameters():
        weight += 0.45 * torch.randn(weight.shape, generator=generator)
    return network, codec, generator


def conditions(measures, *texts):
    return [c for text in texts for c in parse_condition(text, measures, lambda _, text: text)]


def frame(rows):
    return pd.DataFrame(
        {n: c.labels if c.labels.codes[0] >= 0 else c.numbers for n, c in rows.items()}
    )


@pytest.fixture(scope="module")
def small():
    every = pd.DataFrame(product(*VALUES.values()), columns=list(VALUES))
    rows, measures = table(**{name: np.tile(every[name].tolist(), 9) for name in every})
    network, codec, generator = random_network(rows, measures)
    assert list(codec.columns) == ["a", "b", "c"]
    every["chance"] = network(codec.encode(rows))[: len(every)].sum(1).exp().numpy()
    return network, codec, generator, measures, every


def distance(rows, every, query):
    """Total variation between some rows and the exact conditional."""
    exact = every.query(query).set_index(list(VALUES)).chance
    found = frame(rows).astype({"a": str, "b": str}).value_counts(list(VALUES), normalize=True)
    return (exact / exact.sum()).sub(found, fill_value=0).abs().sum() / 2


@pytest.mark.parametrize(
    ("texts", "query"),
    [
        (["a = y"], "a == 'y'"),
        *(([f"c = {value}"], f"c == {value}") for value in (1, 2, 3, 4)),
        (["c in [1, 4]"], "c in [1, 4]"),
        (["b != q", "1 < c <= 3"], "b != 'q' and 1 < c <= 3"),
        (["b not in [p, r] and c != 2"], "b == 'q' and c != 2"),
    ],
)
def test_conditional_rows_follow_the_exact_conditional(small, texts, query):
    network, codec, generator, measures, every = small
    sampler = ConditionalSampler(network, codec, conditions(measures, *texts), generator)
    assert distance(sampler.sample(20_000, generator), every, query) < 0.025
    assert sampler.share == pytest.approx(every.query(query).chance.sum(), rel=0.06)


def test_a_few_rows_take_fewer_trial_rounds_and_are_as_exact(small):
    network, codec, _, measures, every = small
    found, steps, generator = conditions(measures, "c = 2"), [], torch.Generator().manual_seed(0)
    with network.trunk.register_forward_hook(lambda *_: steps.append(1)):
        ConditionalSampler(network, codec, found, generator, wanted=500)
        many = len(steps)
        sampler = ConditionalSampler(network, codec, found, generator, wanted=10)
    assert len(steps) - many < many
    assert distance(sampler.sample(20_000, generator), every, "c == 2") < 0.025


def test_a_condition_on_the_last_column_does_move_the_earlier_ones(small):
    """So the test above would catch a sampler that only masked the last column."""
    network, codec, generator, _, every = small
    masked = {**sample(network, codec, 20_000, generator)}
    for value in VALUES["c"]:
        masked["c"] = Cells.of_numbers(np.full(20_000, value))
        assert distance(masked, every, f"c == {value}") > 0.1


@pytest.mark.parametrize("value", VALUES["c"])
def test_completions_follow_the_exact_conditional(small, value):
    network, codec, generator, _, every = small
    blank, everywhere = Cells.of_labels([None] * 3000), np.ones(3000, bool)
    rows = {"a": blank, "b": blank, "c": Cells.of_numbers(np.full(3000, value))}
    partial = Partial(rows, {"a": ~everywhere, "b": ~everywhere, "c": everywhere})
    completed = ParticleFilter(network, codec).complete(partial, generator)
    assert distance(completed, every, f"c == {value}") < 0.045


@pytest.mark.parametrize("text", ["y > 1.2", "-0.3 <= y <= -0.1", "y < x", "y in [0.5, -1]"])
def test_truncated_numbers_match_plain_rows_that_meet_the_condition(text):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=3000).round(2), rng.normal(size=3000)
    rows, measures = table(a=rng.choice(list("pqr"), 3000), x=x, y=y.round(2))
    network, codec, generator = random_network(rows, measures)
    found = conditions(measures, text)
    plain = sample(network, codec, 300_000 if " in " in text else 60_000, generator)
    expected = frame(plain)[~np.any([each.broken(plain) for each in found], axis=0)]
    made = frame(ConditionalSampler(network, codec, found, generator).sample(8000, generator))
    noise = 2.5 / np.sqrt(len(expected)) + 0.02
    for share in (lambda t: t.a == "p", lambda t: t.x > 0.5, lambda t: t.y > expected.y.mean()):
        assert share(made).mean() == pytest.approx(share(expected).mean(), abs=noise)
