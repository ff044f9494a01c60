import json
import zipfile

import numpy as np
import pandas as pd


def people(rows, seed=0):
    """As text, the way a file holds them."""
    rng = np.random.default_rng(seed)
    is_paid = rng.random(rows) < 0.4
    return pd.DataFrame(
        {
            "plan": np.where(is_paid, "paid", "free"),
            "region": rng.choice(["north", "south", "east"], rows, p=[0.6, 0.3, 0.1]),
            "spend": [f"${amount:.2f}" for amount in rng.normal(50 + 30 * is_paid, 8)],
        }
    )


def dollars(texts):
    return texts.str.removeprefix("$").astype(float)


def manifest(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("model.json"))["model"]
