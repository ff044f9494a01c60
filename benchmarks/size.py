"""Time whole commands, and measure their peak memory, on a job and on one ten times its size.

python -m benchmarks.size --power FILE.parquet --diabetes FILE.csv
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.common import Cost, publish, synthtab

HEADING = ("Job", "Size", "Seconds", "Peak memory (MiB)", "Result")


def apart(work: Callable[..., Any], *arguments: object) -> Any:
    """In another process, so that this one stays small."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(work, *arguments).result()


def read(path: Path, **options: Any) -> pd.DataFrame:
    if path.suffix == ".parquet":
        return pd.read_parquet(path, **options)
    return pd.read_csv(path, dtype=str, keep_default_na=False, usecols=options.get("columns"))


def write_part(source: Path, path: Path, tenths: int) -> str:
    table = read(source)
    table = table[:: 10 // tenths]
    (table.to_parquet if path.suffix == ".parquet" else table.to_csv)(path, index=False)
    return f"{len(table):,} × {table.shape[1]}"


def write_wide(path: Path, tenths: int) -> str:
    """Numbers and categories in turn, which all follow eight hidden factors."""
    rng, columns = np.random.default_rng(0), 30 * tenths
    values = rng.normal(size=(5000, 8)) @ rng.normal(size=(8, columns))
    table = pd.DataFrame(values + rng.normal(size=values.shape)).round(2).add_prefix("x")
    for name in table.columns[::2]:
        table[name] = pd.qcut(table[name], 4, labels=list("abcd"))
    table.to_csv(path, index=False)
    return f"5,000 × {columns}"


def write_orders(path: Path, millions: int) -> str:
    rng, size = np.random.default_rng(0), 1_000_000
    with path.open("wb") as file:
        for block in range(millions):
            count, price = rng.integers(1, 9, size), rng.lognormal(3, 0.5, size).round(2)
            orders = {
                "order_id": np.arange(size) + (block + 100) * size,
                "channel": pa.array(["online shop", "high street", "telephone"]).take(count % 3),
                "count": count,
                "price": price,
                "total": (count * price).round(2),
            }
            options = pyarrow.csv.WriteOptions(include_header=not block)
            pyarrow.csv.write_csv(pa.table(orders), file, options)
    return f"{millions} million rows, {path.stat().st_size / 2**20:,.0f} MiB"


def distinct_keys(path: Path) -> str:
    return f"{read(path, columns=['order_id']).order_id.nunique():,} distinct keys"


def row(job: str, size: str, cost: Cost, result: str = "") -> list[str]:
    return [job, size, f"{cost.seconds:,.0f}", f"{cost.memory:,.0f}", result]


def generating(job: str, path: Path, write: Callable[[Path, int], str]) -> Iterator[list[str]]:
    for tenths in (1, 10):
        size = apart(write, path, tenths)
        outputs = "--out", path.with_stem("out"), "--report", path.with_name("report.html")
        cost = synthtab("generate", "--table", path, *outputs, "--seed", 0)
        yield row(f"`generate`, {job}", size, cost)


def streaming(folder: Path) -> Iterator[list[str]]:
    path, model = folder / "orders.csv", folder / "orders.synthtab"
    for millions in (10, 100):
        size = apart(write_orders, path, millions)
        cost = synthtab("fit", "--table", path, "--model", model, "--max-time", 30, "--seed", 0)
        yield row("`fit --max-time 30`, orders", size, cost)
    path.unlink()
    for out in (folder / "made.csv", folder / "made.parquet"):
        for rows in (1_000_000, 10_000_000):
            cost = synthtab("sample", "--model", model, "--rows", rows, "--out", out, "--seed", 0)
            job = f"`sample`, orders to {out.suffix}"
            yield row(job, f"{rows:,} × 5", cost, apart(distinct_keys, out))


def rows(power: Path, diabetes: Path, folder: Path) -> Iterator[list[str]]:
    yield from generating("diabetes", folder / "in.csv", partial(write_part, diabetes))
    yield from generating("wide", folder / "in.csv", write_wide)
    for name in ("in.parquet", "in.csv"):
        path = folder / name
        yield from generating(f"power as {path.suffix}", path, partial(write_part, power))
    yield from streaming(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--power", type=Path, required=True)
    parser.add_argument("--diabetes", type=Path, required=True)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        publish("size", HEADING, rows(options.power, options.diabetes, Path(folder)))


if __name__ == "__main__":
    main()
