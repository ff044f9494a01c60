import pytest
import torch

from synthtab import SynthtabError
from synthtab.training import Checkpoint

PLAN = {"steps": 14, "batch": 64, "mmd_every": 4}


class Killed(Exception):
    pass


def killed_at(last):
    def on_step(step):
        if step == last:
            raise Killed

    return on_step


@pytest.mark.parametrize("last", [2, 9])
@pytest.mark.parametrize("most_bytes", [None, 1], ids=["in memory", "on disk"])
def test_a_resumed_fit_ends_as_an_unbroken_one(trainer, tmp_path, last, most_bytes):
    unbroken = trainer(**PLAN, most_bytes=most_bytes)
    history = unbroken.run()
    checkpoint = Checkpoint(tmp_path / "c", every=0, resume=True)
    with pytest.raises(Killed):
        trainer(**PLAN, most_bytes=most_bytes).run(checkpoint=checkpoint, on_step=killed_at(last))
    resumed, steps = trainer(**PLAN, most_bytes=most_bytes), []
    assert resumed.run(checkpoint=checkpoint, on_step=steps.append) == history
    assert steps[0] == last
    pairs = zip(resumed.network.parameters(), unbroken.network.parameters(), strict=True)
    assert all(torch.equal(*pair) for pair in pairs)


def test_the_checkpoint_of_another_fit_or_a_damaged_one_is_refused(trainer, tmp_path):
    checkpoint = Checkpoint(tmp_path / "c", every=0, resume=True)
    trainer(3).run(checkpoint=checkpoint.of_fit(seed=7, fingerprint=1))
    assert checkpoint.saved_seed() == 7
    with pytest.raises(SynthtabError, match="another table"):
        trainer(3).run(checkpoint=checkpoint.of_fit(seed=7, fingerprint=2))
    checkpoint.path.write_bytes(checkpoint.path.read_bytes()[:-9])
    with pytest.raises(SynthtabError, match="damaged"):
        checkpoint.saved_seed()
