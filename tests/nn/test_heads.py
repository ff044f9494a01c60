import numpy as np
import torch

from synthtab.nn.heads import Heads
from tests.making import codec_of, rules_of, table


def test_each_state_starts_at_its_share_of_the_rows_that_it_was_open_to():
    items = np.random.default_rng(0).integers(0, 21, 1000)
    rows, measures = table(shelf=[f"s{i % 3}" for i in items], item=[f"i{i:02}" for i in items])
    codec = codec_of(rows, measures, rules_of(rows, measures))
    heads = Heads(codec.slots, width=8, components=4)
    heads.start_at_frequencies(codec.encode(rows))
    shelves = np.bincount(items % 3)
    taken, times_open = [*shelves, *np.bincount(items)], [1000] * 3 + [*shelves] * 7
    expected = (torch.tensor(taken) + 0.5) / (torch.tensor(times_open) + 1)
    torch.testing.assert_close(heads.bias.exp(), expected)
