"""Fit one generator on a folder of CSV tables, write a copy, and print what that cost as JSON.

Like contender.py, this runs in the generator's own environment. Imports and files are not timed.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from contender import peak_memory, read

Frames = dict[str, pd.DataFrame]
Fit = Callable[[Frames], Callable[[], Frames]]
ROW, PARENT = "own_row", "parent_row"


def synthtab(seed: int) -> Fit:
    from synthtab import DatabaseSynthesizer

    return lambda frames: DatabaseSynthesizer(seed, device="cpu").fit(frames).sample


class ChainedARGN:
    """One model for each table. A child's is sequential, and is told the columns of its parent.

    It has room for one parent and for keys of one column, so it is given row numbers as keys. A key
    of a copied table is learned as a category, and any other reference is filled at random.
    """

    def __init__(self, layout: dict[str, dict], seed: int, cap: float | None) -> None:
        from mostlyai.engine import TabularARGN

        self.layout, self.rng = layout, np.random.default_rng(seed)
        options = {"random_state": seed, "device": "cpu"}
        options |= {"max_training_time": cap / 60} if cap else {}
        self.new_model = lambda **more: TabularARGN(**options, **more)
        self.cap, self.capped, self.models = cap, 0, {}

    def fit(self, frames: Frames) -> Callable[[], Frames]:
        self.real = frames
        for name, table in self.layout.items():
            if table["copied"]:
                continue
            own, more = frames[name][self.learned(name)], {}
            if owner := table["owner"]:
                parents = frames[owner["parent"]]
                keys = parents[owner["keys"]].set_axis(owner["columns"], axis=1)
                keys = keys.assign(**{PARENT: range(len(keys))}).drop_duplicates(owner["columns"])
                rows = frames[name][owner["columns"]].merge(keys, "left")[PARENT]
                own = own.assign(**{PARENT: rows}).dropna(subset=PARENT).astype({PARENT: int})
                context = self.context(owner["parent"], parents)
                more = {"ctx_data": context, "ctx_primary_key": ROW, "tgt_context_key": PARENT}
            labels = [k["columns"][0] for k in table["references"] if self.is_label(k)]
            types = dict.fromkeys(labels, "TABULAR_CATEGORICAL")
            started = time.perf_counter()
            self.models[name] = self.new_model(tgt_encoding_types=types, **more).fit(own)
            self.capped += bool(self.cap and time.perf_counter() - started >= self.cap)
        return self.sample

    def sample(self) -> Frames:
        made = {name: self.real[name] for name in self.layout if name not in self.models}
        for name, model in self.models.items():
            table = self.layout[name]
            if owner := table["owner"]:
                parents = made[owner["parent"]]
                frame = model.sample(ctx_data=self.context(owner["parent"], parents))
                self.point(frame, owner, parents, frame[PARENT].to_numpy(int))
            else:
                frame = model.sample(len(self.real[name]))
            if (key := self.invented_key(name)) is not None:
                frame[key] = np.arange(1, len(frame) + 1)
            made[name] = frame
            for link in (link for link in table["references"] if link["parent"] in made):
                self.refer(frame, link, made[link["parent"]], self.real[name])
        for name in self.models:
            for link in self.layout[name]["references"]:
                if link["columns"][0] not in made[name]:
                    self.refer(made[name], link, made[link["parent"]], self.real[name])
        return {name: frame[list(self.real[name])] for name, frame in made.items()}

    def refer(self, frame: pd.DataFrame, link: dict, to: pd.DataFrame, real: pd.DataFrame) -> None:
        rows, column = self.rng.integers(len(to), size=len(frame)), link["columns"][0]
        if self.is_label(link):  # a label that was too rare to learn is drawn at random
            keys = to[link["keys"][0]].astype(str).str.removesuffix(".0")
            known = pd.Index(keys).get_indexer(frame[column].astype(str).str.removesuffix(".0"))
            rows, blank = np.where(known < 0, rows, known), frame[column].isna().to_numpy()
        elif column in frame:  # it is part of the owner's key
            return
        else:
            blank = self.rng.random(len(frame)) < real[column].isna().mean()
        self.point(frame, link, to, np.where(blank, -1, rows))

    def point(self, frame: pd.DataFrame, link: dict, to: pd.DataFrame, rows: np.ndarray) -> None:
        for column, key in zip(link["columns"], link["keys"], strict=True):
            frame[column] = to[key].convert_dtypes().array.take(rows, allow_fill=True)

    def is_label(self, link: dict) -> bool:
        return self.layout[link["parent"]]["copied"] and len(link["columns"]) == 1

    def invented_key(self, name: str) -> str | None:
        table = self.layout[name]
        is_own = len(table["key"]) == 1 and table["key"] != (table["owner"] or {}).get("columns")
        return table["key"][0] if is_own else None

    def learned(self, name: str) -> list[str]:
        table = self.layout[name]
        links = [table["owner"], *(k for k in table["references"] if not self.is_label(k))]
        keys = {self.invented_key(name), *(c for k in links if k for c in k["columns"])}
        return [column for column in self.real[name] if column not in keys]

    def context(self, name: str, frame: pd.DataFrame) -> pd.DataFrame:
        return frame[self.learned(name)].assign(**{ROW: range(len(frame))})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["synthtab", "TabularARGN"])
    parser.add_argument("seed", type=int)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("layout", type=json.loads, help="each table's file and keys")
    parser.add_argument("--cap", type=float, help="seconds, for each of TabularARGN's models")
    options = parser.parse_args()
    peer = (
        ChainedARGN(options.layout, options.seed, options.cap) if "ARGN" in options.name else None
    )
    fit = peer.fit if peer else synthtab(options.seed)
    files = {name: table["file"] for name, table in options.layout.items()}
    frames = {name: read(options.source / file) for name, file in files.items()}
    started = time.perf_counter()
    sample = fit(frames)
    fitted, copy = time.perf_counter(), sample()
    rate = sum(map(len, copy.values())) / (time.perf_counter() - fitted)
    for name, frame in copy.items():
        frame.to_csv(options.target / files[name], index=False)
    costs = {"fit": fitted - started, "rate": rate, "memory": peak_memory()}
    print(json.dumps(costs | {"capped": peer.capped if peer else 0}))


if __name__ == "__main__":
    main()
