"""Check and time all that runs on a GPU: its tests, and one table on it and on the CPU.

It exits with 1 if a test fails or the devices disagree.

python -m benchmarks.gpu --table CSV [--device cuda|mps] [--rows N]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks.common import detection
from synthtab import Synthesizer, SynthtabError, evaluate

TESTS = Path(__file__).parents[1] / "tests" / "test_gpu.py"
MOST_AUC_GAP = 0.03  # a seed moves it by up to 0.02
MOST_SCORE_GAP = 0.01  # nats a cell, for one model on both devices


def trial(real: pd.DataFrame, device: str, rows: int) -> tuple[Synthesizer, float]:
    """The model, and how well a detector tells its rows from the real ones."""
    Synthesizer(0, device=device, max_time=0).fit(real[:500]).sample(10)  # starts the device
    started = time.perf_counter()
    model = Synthesizer(0, device=device).fit(real)
    fitted = time.perf_counter()
    synthetic = model.sample(rows)
    rate = rows / (time.perf_counter() - fitted)
    auc = detection(evaluate(real, synthetic[: len(real)]).to_json())[0]
    name = torch.cuda.get_device_name() if device == "cuda" else device
    print(f"{name}: fit in {fitted - started:.1f} s, {rate:,.0f} rows a second, detector {auc:.3f}")
    return model, auc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", type=Path, required=True)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rows", type=int, default=1_000_000, help="to sample")
    options = parser.parse_args()
    real = pd.read_csv(options.table)
    try:
        model, auc = trial(real, options.device, options.rows)
    except SynthtabError as error:
        parser.error(str(error))
    tests = subprocess.run([sys.executable, "-m", "pytest", "--quiet", TESTS], check=False)
    _, cpu_auc = trial(real, "cpu", options.rows)
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        moved = Synthesizer.load(Path(folder, "model"), device="cpu")
    gap = np.median(np.abs(model.score_samples(real) - moved.score_samples(real))) / real.shape[1]
    print(f"One model's scores differ between the devices by {gap:.4f} nats a cell.")
    if gap > MOST_SCORE_GAP or auc > cpu_auc + MOST_AUC_GAP:
        raise SystemExit("The devices disagree.")
    if tests.returncode:
        raise SystemExit("The tests failed.")


if __name__ == "__main__":
    main()
