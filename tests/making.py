"""Small tables for the tests of rules, codecs and training."""

import numpy as np
import pandas as pd
import torch

from synthtab.codecs import FieldSupport, TableCodec, TensorCells
from synthtab.core.cells import Cells
from synthtab.nn import Architecture, Network
from synthtab.rules import Constraint, find_rules
from synthtab.sampling import sample_encoded


def table(times=(), **columns):
    """Rows and their measures, from arrays of numbers or of labels."""
    rows, measures = {}, {}
    for name, values in columns.items():
        is_number = np.asarray(values).dtype.kind in "if"
        rows[name] = Cells.of_numbers(values) if is_number else Cells.of_labels(list(values))
        measures[name] = "time" if name in times else "number" if is_number else "category"
    return rows, measures


def strangers(rows):
    """One subject for each row."""
    return np.arange(len(next(iter(rows.values()))))


def rules_of(rows, measures, **options):
    return find_rules(rows, measures, options.pop("subjects", strangers(rows)), **options)


def codec_of(rows, measures, rules=(), *, subjects=None, quasi=()):
    subjects = strangers(rows) if subjects is None else subjects
    rng = np.random.default_rng(0)
    return TableCodec.fit(rows, measures, rules, subjects, min_count=5, quasi=quasi, rng=rng)


def round_trip(field, numbers):
    """The numbers after being encoded, and decoded from the middle of each one's span."""
    cells = TensorCells.of(Cells.of_numbers(numbers), field, torch.device("cpu"))
    support = FieldSupport(field, {}, Constraint(), torch.zeros_like(cells.numbers))
    encoded = support.encode(cells)
    decoded = support.decode(
        encoded.state, lambda rows, *_: (0 * rows, encoded.spans[0][rows, 0, 0], 0 * rows)
    )
    return decoded.cells.numbers.numpy()


def untrained(codec):
    generator = torch.Generator().manual_seed(0)
    return Network(codec.slots, Architecture(width=16, layers=1), generator), generator


def drawer(codec):
    """What training needs in order to draw rows for MMD."""
    return lambda network, count, generator: sample_encoded(network, codec, count, generator)


def shaken(network, generator):
    """Heads start flat, which would hide faults."""
    for parameter in network.requires_grad_(False).parameters():
        parameter += 0.3 * torch.randn(parameter.shape, generator=generator)
    return network


def sales(rows=1200):
    """Each product has a title, a shelf, a price and a cost. All of the machines are rare."""
    rng = np.random.default_rng(0)
    shelves = np.array(["Paper", "Chairs", "Phones"] * 80 + ["Machines"] * 60)
    words = rng.choice(["oak", "steel", "grey", "wide", "slim", "basic", "twin", "mini"], (300, 3))
    codes = 10_000 + rng.permutation(9000)[:300]
    products = pd.DataFrame(
        {
            "product": [f"{s[:2].upper()}-{c}" for s, c in zip(shelves, codes, strict=True)],
            "title": [f"{' '.join(each)} {n}" for n, each in enumerate(words)],
            "shelf": shelves,
            "price": rng.lognormal(3 + 2 * (shelves == "Machines"), 0.7).round(2),
        }
    )
    products["cost"] = (products.price * rng.uniform(0.5, 0.9, 300)).round(2)
    weights = np.append(np.full(45, 12.0), np.ones(255))
    sold = products.iloc[rng.choice(300, rows, p=weights / weights.sum())].reset_index(drop=True)
    sold = sold[(sold.shelf != "Machines") | (sold.groupby("product").cumcount() < 4)]
    sold = sold.reset_index(drop=True)
    sold["quantity"] = rng.integers(1, 8, len(sold))
    sold["discount"] = rng.choice([0, 0.1, 0.2, 0.5], len(sold))
    sold["total"] = (sold.pop("price") * sold.quantity * (1 - sold.discount)).round(3)
    sold["profit"] = (sold.total - sold.pop("cost") * sold.quantity).round(3)
    return sold
