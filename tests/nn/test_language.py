from itertools import product

import pytest
import torch

from synthtab.nn import Cue, language
from synthtab.nn.language import LanguageModel, Passages


@torch.no_grad()
def test_texts_are_drawn_as_often_as_their_likelihood_says(monkeypatch):
    monkeypatch.setattr(language, "BANDS", (1, 2))
    generator = torch.Generator().manual_seed(0)
    network = LanguageModel(4, [1, 1], [Cue(2, 1.0)], 8, generator)
    for weight in network.parameters():
        weight *= 4
    every = torch.tensor(list(product(range(4), repeat=3)))  # a title of one token, a body of two
    lengths, count = torch.tensor([[1, 2]]), len(every)
    starts = 3 * torch.arange(count)[:, None] + torch.tensor([0, 1])
    counted = torch.ones(3 * count, dtype=torch.bool)
    rows = torch.ones(count, 1, 2), 0 * starts, lengths.repeat(count, 1), starts
    chances = network(Passages(*rows, every.flatten(), counted))[0].exp()
    assert chances.sum() == pytest.approx(1, abs=1e-4)

    draws = 20_000
    title, body = network.draw(torch.ones(draws, 1, 2), lengths.repeat(draws, 1), generator)
    shares = (16 * title + 4 * body[::2] + body[1::2]).bincount(minlength=count) / draws
    assert shares.tolist() == pytest.approx(chances.tolist(), abs=0.01)
