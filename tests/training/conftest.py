import math
from contextlib import ExitStack

import numpy as np
import pytest
import torch

from synthtab.nn import Architecture, Network
from synthtab.runtime.pool import WorkerPool
from synthtab.runtime.ranks import ALONE
from synthtab.training import Plan, Scored, TableTrainer, stored_rows
from tests.making import codec_of, drawer, table

CPU = torch.device("cpu")


@pytest.fixture(scope="session")
def noise():
    """Columns with nothing to learn but the rows themselves."""
    rng = np.random.default_rng(0)
    columns = {f"c{i}": rng.choice(list("abcd"), 600) for i in range(10)}
    rows, measures = table(**columns, x=rng.normal(size=600).round(2))
    codec = codec_of(rows, measures)
    encoded = codec.encode(rows)
    return codec, encoded.take(slice(300)), encoded.take(slice(300, None))


@pytest.fixture
def trainer(noise):
    """Makes trainers that all start alike."""
    codec, training, validation = noise

    def make(steps, most_bytes=None, pool=None, deadline=math.inf, checkpoint=None, **plan):
        network = Network(codec.slots, Architecture(width=32), torch.Generator().manual_seed(0))
        chunks = [training.take(slice(start, start + 100)) for start in (0, 100, 200)]
        store = stack.enter_context(stored_rows(chunks, CPU, most_bytes))
        rng, pool = np.random.default_rng(0), pool or WorkerPool(CPU)
        given = Plan(steps, **plan), drawer(codec), rng, pool, ALONE, deadline, checkpoint
        return TableTrainer(network, store, Scored(validation), *given)

    with ExitStack() as stack:
        yield make
