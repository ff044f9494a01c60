import os
import stat
import sys

import pytest

from synthtab import SynthtabError
from synthtab.core.files import written_whole

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.parametrize("kept", [0o600, 0o640, 0o664, 0o400])
def test_a_replaced_file_keeps_its_mode_and_its_draft_is_no_more_open(tmp_path, kept):
    (path := tmp_path / "model").touch()
    path.chmod(kept)
    with written_whole(path) as draft:
        draft.write_text("new")
        assert mode(draft) == 0o600
    assert (mode(path), path.read_text()) == (kept, "new")


def test_a_new_file_and_its_drafts_folder_get_the_usual_permissions(tmp_path):
    """On Windows, a file would inherit those of a folder that only its owner may enter."""
    with written_whole(tmp_path / "table") as draft:
        draft.write_text("new")
        assert mode(draft.parent) == 0o755
    assert mode(tmp_path / "table") == 0o644


def test_a_failure_leaves_nothing_behind(tmp_path):
    with pytest.raises(SynthtabError, match="Cannot write"), written_whole(tmp_path / "t") as draft:
        (draft / "no folder").write_text("new")
    assert not list(tmp_path.iterdir())
