"""Real processes: two under torchrun, over gloo on the loopback, and one that is killed."""

import os
import socket
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from synthtab import Synthesizer, SynthtabError
from synthtab.cli.torchrun import own_part
from synthtab.runtime.ranks import Ranks
from tests.commands import started
from tests.relational import kinds

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback")

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}


def orders(rows=1500):
    rng = np.random.default_rng(0)
    is_large = rng.random(rows) < 0.3
    return pd.DataFrame(
        {
            "order_id": [f"A{100_000 + 7 * row}" for row in range(rows)],
            "size": np.where(is_large, "large", "small"),
            "weight": rng.normal(10 + 5 * is_large, 1).round(6),
        }
    )


@pytest.fixture
def said(tmp_path_factory):
    return tmp_path_factory.mktemp("terminal") / "said"


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return str(free.getsockname()[1])


def torchrun(line):
    launcher = "torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port"
    command = f"-m {launcher} {free_port()} -m synthtab {line} --device=cpu"
    done = subprocess.run(
        [sys.executable, *command.split()],
        env=os.environ | LOOPBACK | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    return done.stdout


def two_ranks(line, said):
    """With the variables that torchrun sets, but sooner."""
    group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "WORLD_SIZE": "2", **LOOPBACK}
    rank = partial(started, f"{line} --device=cpu", said, TORCHELASTIC_RUN_ID="none", **group)
    with rank(RANK="0") as first, rank(RANK="1") as second:
        pass
    assert (first.exitcode, second.exitcode) == (0, 0), said.read_text()
    assert "Warning" not in said.read_text()
    return said.read_text()


def test_two_processes_fit_histories_and_share_no_subject(tmp_path, monkeypatch, said):
    monkeypatch.chdir(tmp_path)
    kinds.orders().to_csv("orders.csv", index=False)
    assert "in 2 processes" in two_ranks("fit --table orders.csv --model m --max-time 1", said)
    assert "in 2 parts" in two_ranks(
        "sample --model m --subjects 75 --out made.parquet --position p", said
    )
    made = pd.read_parquet("made.parquet")
    assert made.customer_id.nunique() == 75
    assert made.groupby("order_id")[["customer_id", "placed"]].nunique().max().max() == 1
    later = Synthesizer.load("m").sample(subjects=75, position="p").astype(str)
    for key in ("customer_id", "order_id"):
        assert set(later[key]).isdisjoint(made[key].astype(str))


def test_two_processes_fit_one_model_and_sample_disjoint_parts(tmp_path, monkeypatch, said):
    monkeypatch.chdir(tmp_path)
    orders().to_csv("orders.csv", index=False)
    assert torchrun("fit --table orders.csv --model m --max-time 250").count("in 2 processes") == 1
    told = two_ranks("sample --model m --rows 3001 --out made.parquet", said)
    assert "3,001 rows in 2 parts" in told

    parts = [pd.read_parquet(path) for path in sorted(Path("made.parquet").iterdir())]
    made = pd.read_parquet("made.parquet")
    assert [len(part) for part in parts] == [1500, 1501]
    assert made.order_id.is_unique
    assert parts[0].weight.isin(parts[1].weight).mean() < 0.01
    assert (made["size"] == "large").mean() == pytest.approx(0.3, abs=0.05)
    assert made.groupby("size").weight.mean().tolist() == pytest.approx([15, 10], abs=0.3)


def test_parts_are_not_mixed_with_other_files(tmp_path):
    own_part(tmp_path / "out", Ranks(0, 3)).touch()
    with pytest.raises(SynthtabError, match="already holds part-00000-of-00003"):
        own_part(tmp_path / "out", Ranks(0, 2))
    with pytest.raises(SynthtabError, match=r"Name it .*out\.parquet"):
        own_part(tmp_path / "out.csv", Ranks(0, 2))


def test_resuming_after_a_kill_gives_the_same_model_file(synthtab, said):
    orders(400).to_csv("orders.csv", index=False)
    line = "fit --table orders.csv --device cpu --model"
    with started(f"{line} m --seed 4 --checkpoint-every 0", said) as process:
        while not Path("m.checkpoint").exists() and process.is_alive():
            time.sleep(0.01)
        process.kill()
    assert not Path("m").exists()

    assert "another seed" in synthtab(f"{line} m --resume --seed 5").err
    assert "with seed 4" in synthtab(f"{line} m --resume").out
    assert "no whole.checkpoint to resume" in synthtab(f"{line} whole --resume --seed 4").err
    assert Path("m").read_bytes() == Path("whole").read_bytes()
    assert not Path("m.checkpoint").exists()
    assert len(Synthesizer.load("m").sample(5)) == 5


def test_sigterm_leaves_no_draft_and_the_old_output_as_it_was(synthtab, said):
    orders(100).to_csv("orders.csv", index=False)
    synthtab("fit --table orders.csv --model m --max-time 0")
    Path("out.csv").write_text("before")
    line = "sample --model m --rows 500000 --out out.csv --device cpu"
    with started(line, said) as process:
        while not list(Path().glob(".synthtab-*/out.csv")) and process.is_alive():
            time.sleep(0.01)
        process.terminate()
    assert process.exitcode == 143
    assert {path.name for path in Path().iterdir()} == {"orders.csv", "m", "out.csv"}
    assert Path("out.csv").read_text() == "before"
