"""Progress under a Python call: where it shows, and that it leaves nothing behind."""

import os
import sys
from contextlib import redirect_stderr
from pathlib import Path

import nbclient
import pytest
from nbformat import v4 as notebooks

from synthtab.api import progress
from synthtab.api.pipeline import Pipeline
from synthtab.api.progress import tracked
from synthtab.model import history_frames
from synthtab.model.file import load_model
from synthtab.model.request import SampleOptions

CHUNKS = ["ab", "cd"]


def test_a_script_stays_silent(capfd, monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert list(tracked("Sampling", CHUNKS, 4)) == CHUNKS
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(sys.platform == "win32", reason="it has no pseudo-terminal")
@pytest.mark.parametrize(
    ("patience", "level", "shows"), [(0, 0, True), (1e9, 0, False), (0, 40, False)]
)
def test_a_terminal_shows_long_work_unless_silenced(monkeypatch, caplog, patience, level, shows):
    monkeypatch.setattr(progress, "PATIENCE", patience)
    monkeypatch.setenv("TERM", "xterm")
    caplog.set_level(level, "synthtab")
    screen, terminal = os.openpty()
    with (
        os.fdopen(terminal, "w") as stream,
        redirect_stderr(stream),
        os.fdopen(screen, "rb", 0) as seen,
    ):
        list(tracked("Sampling", CHUNKS, 4))
        print("end", file=stream, flush=True)
        shown = b""
        while b"end" not in shown:
            shown += seen.read(4096)
    assert (b"Sampling" in shown) == shows


def test_a_sample_of_subjects_is_done_only_at_its_end(monkeypatch):
    monkeypatch.setattr(history_frames, "BLOCK_ROWS", 10)
    model = load_model(Path(__file__).parent / "saved" / "format-4.synthtab")
    pipeline, options, shares = Pipeline(0), SampleOptions(subjects=6), []
    request = pipeline.request(model, options, options.count())
    list(pipeline.frames(request, lambda done, total: shares.append(done / total)))
    assert 0 < shares[0] < shares[-1] == 1
    assert shares == sorted(set(shares))


def test_a_notebook_shows_a_bar_and_then_clears_it():
    code = """from synthtab.api import progress
progress.PATIENCE = {}
chunks = list(progress.tracked("Sampling", ["ab", "cd"], 4))"""
    book = notebooks.new_notebook(cells=[notebooks.new_code_cell(code.format(n)) for n in (1e9, 0)])
    sent = []

    class Client(nbclient.NotebookClient):
        def process_message(self, message, cell, index):
            if message["msg_type"] in ("display_data", "update_display_data", "stream"):
                sent.append((index, message["content"].get("data", {}).get("text/html")))
            return super().process_message(message, cell, index)

    Client(book, kernel_name="python3").execute()
    assert sent[0][0] == 1
    assert "Sampling" in sent[0][1]
    assert "50%" in sent[0][1]
    assert sent[-1] == (1, "")
