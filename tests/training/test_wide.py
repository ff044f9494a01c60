"""Tables with many columns for their rows."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from synthtab.model.fit import training_notices
from synthtab.nn import Architecture, Network, Slot, log_probs
from synthtab.runtime.pool import WorkerPool
from synthtab.training import Plan, Scored, TableTrainer, plan_for, stored_rows
from synthtab.training.factors import start_at_factors
from synthtab.training.stopping import History, Validation
from tests.making import codec_of, drawer, table, untrained

CPU = torch.device("cpu")


def slots(count):
    return [Slot((None,) * 4)] * count


@pytest.fixture(scope="module")
def survey():
    """Forty answers that follow two hidden traits."""
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(600, 2))
    leanings = traits @ rng.normal(size=(2, 40)) + rng.normal(size=(600, 40))
    answers = np.array(list("abc"))[np.digitize(leanings, [-0.7, 0.7])]
    rows, measures = table(**{f"q{i}": column for i, column in enumerate(answers.T)})
    codec = codec_of(rows, measures)
    return codec, codec.encode(rows), traits


def test_the_mean_of_a_rows_first_embeddings_tells_its_hidden_traits(survey):
    codec, rows, traits = survey
    network, generator = untrained(codec)
    network.requires_grad_(False).state_vectors.zero_()
    start_at_factors(network, rows, generator)
    means = network.state_vectors[rows.state + network.first_state.T].mean(1).numpy()
    two_widest = np.linalg.svd(means, full_matrices=False)[0][:, :2]
    unexplained = np.linalg.lstsq(two_widest, traits)[1] / (traits**2).sum(0)
    assert unexplained.max() < 0.2


def test_columns_that_never_vary_leave_the_embeddings_as_they_were():
    rows, measures = table(**{f"c{i}": ["same"] * 50 for i in range(40)})
    codec = codec_of(rows, measures)
    network, generator = untrained(codec)
    before = network.state_vectors.clone()
    start_at_factors(network, codec.encode(rows), generator)
    assert torch.equal(network.state_vectors, before)


def test_a_pooled_network_learns_the_traits_within_the_memorisation_limit(survey):
    codec, rows, _ = survey
    sizes = Architecture(width=32, components=4, name="pooled")
    network = Network(codec.slots, sizes, torch.Generator().manual_seed(0))
    plan = Plan(100, 32, mmd_weight=0, starts_at_factors=True, cools=True, input_rate=0.3)
    with stored_rows([rows.take(slice(500))], CPU) as store:
        rest = Scored(rows.take(slice(500, None))), plan, drawer(codec), np.random.default_rng(0)
        history = TableTrainer(network, store, *rest, WorkerPool(CPU)).fit()
    assert history.kept.memorisation <= history.limit
    shares = torch.stack([(rows.state == state).float().mean(0) for state in range(3)])
    if_independent = torch.special.entr(shares).sum().item()
    assert history.kept.validation_loss < 0.85 * if_independent


@pytest.mark.parametrize("share_subjects", [False, True])
def test_unusual_validation_rows_pass_for_luck_only_among_strangers(survey, share_subjects):
    codec, rows, _ = survey
    network, pool = untrained(codec)[0], WorkerPool(CPU)
    network.heads.start_at_frequencies(rows)
    order = log_probs(network, rows, pool).sum(1).argsort()
    unusual, others = rows.take(order[:300:3]), rows.take(order[300:])
    with stored_rows([others], CPU) as store:
        rest = Plan(1), drawer(codec), np.random.default_rng(0), pool
        run = TableTrainer(network, store, Scored(unusual), *rest, share_subjects=share_subjects)
    assert (run.stopping.validate(0, network).memorisation > run.stopping.limit) == share_subjects


def test_the_rate_cools_only_near_the_limit(trainer):
    stopping = trainer(10).stopping
    warmths = [stopping.warmth]
    for room in (0.1, 0.04, 0.01, -0.02):
        stopping.validations.append(Validation(1, 0, 0, stopping.limit - room))
        warmths.append(stopping.warmth)
    assert warmths[:2] == [1, 1]
    assert 1 > warmths[2] > warmths[3] > warmths[4] > 0


@given(st.integers(20, 10**6), st.integers(1, 5000))
def test_only_wide_tables_change_their_plan_and_only_the_widest_lose_attention(rows, count):
    architecture, plan = plan_for(rows, slots(count), "trade")
    assert plan.batch <= rows
    assert architecture.name == ("pooled" if count > 500 else "trade")
    assert plan.starts_at_factors == (count > 20)
    assert not plan.cools or (count > 32 and rows < 100 * count and plan.batch < 128)


def test_the_weights_of_a_very_wide_table_grow_in_line_with_its_columns():
    def weights(count):
        sizes = plan_for(2000, slots(count), "trade")[0]
        return sum(w.numel() for w in Network(slots(count), sizes, torch.Generator()).parameters())

    assert weights(2000) < 2.01 * weights(1000)


@pytest.mark.parametrize(
    ("columns", "kept", "is_told"), [(90, 0, True), (90, 3, False), (9, 0, False)]
)
def test_a_user_is_told_when_the_limit_left_a_wide_table_unlearned(columns, kept, is_told):
    checks = tuple(Validation(step, 1, 1, 0.55) for step in range(5))
    history = History(checks, checks[kept], 0.61, "memorising")
    notices = training_notices(history, dict.fromkeys(map(str, range(columns)), 0.0), (), 5)
    assert ("too few rows for its 90 columns" in "".join(notices)) == is_told
