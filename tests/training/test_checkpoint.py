import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from synthtab import SynthtabError
from synthtab.training import Checkpoint

PLAN = {"steps": 14, "batch": 64, "mmd_every": 4}


class Killed(Exception):
    pass


def killed_at(last):
    def on_step(step, steps):
        if step == last:
            raise Killed

    return on_step


@pytest.mark.parametrize("last", [2, 9])
@pytest.mark.parametrize("most_bytes", [None, 1], ids=["in memory", "on disk"])
def test_a_resumed_fit_ends_as_an_unbroken_one(trainer, tmp_path, last, most_bytes):
    unbroken = trainer(**PLAN, most_bytes=most_bytes)
    history = unbroken.fit()
    options = {"checkpoint": Checkpoint(tmp_path / "c", 0, resume=True), "most_bytes": most_bytes}
    with pytest.raises(Killed):
        trainer(**PLAN, **options).fit(killed_at(last))
    resumed, steps = trainer(**PLAN, **options), []
    assert resumed.fit(lambda step, _: steps.append(step)) == history
    assert steps[0] == last
    pairs = zip(resumed.network.parameters(), unbroken.network.parameters(), strict=True)
    assert all(torch.equal(*pair) for pair in pairs)


def test_the_checkpoint_of_another_fit_is_refused(trainer, tmp_path):
    checkpoint = Checkpoint(tmp_path / "c", every=0, resume=True)
    trainer(3, checkpoint=checkpoint.of_fit(seed=7, fingerprint=1)).fit()
    assert checkpoint.saved_seed() == 7
    with pytest.raises(SynthtabError, match="another table"):
        trainer(3, checkpoint=checkpoint.of_fit(seed=7, fingerprint=2))


@settings(max_examples=25)
@given(st.floats(0, 0.9999) | st.floats(0, 0.002), st.booleans())
def test_a_cut_or_flipped_checkpoint_is_refused(tmp_path_factory, where, cut):
    checkpoint = Checkpoint(tmp_path_factory.mktemp("damaged") / "c", every=0, resume=True)
    checkpoint.save(3, (), [torch.ones(20_000)])
    content = bytearray(checkpoint.path.read_bytes())
    place = int(where * len(content))
    content[place] ^= 1
    checkpoint.path.write_bytes(content[:place] if cut else content)
    with pytest.raises(SynthtabError, match="damaged"):
        checkpoint.restore([torch.zeros(20_000)])


@pytest.mark.parametrize("name", ["gone/c", "c" * 300])
def test_a_fit_outlives_a_checkpoint_that_cannot_be_written(trainer, tmp_path, caplog, name):
    checkpoint = Checkpoint(tmp_path / name, every=0, resume=True)
    assert trainer(**PLAN, checkpoint=checkpoint).fit() == trainer(**PLAN).fit()
    assert caplog.text.count("Cannot write the checkpoint") == 1
    assert not list(tmp_path.iterdir())
