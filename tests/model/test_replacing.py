import os
import subprocess
import sys

import pytest

from designer.model.errors import InputError
from designer.model.files import read_text, write_atomically
from designer.model.inputs import guarding_inputs

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these are POSIX permissions")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.txt").write_text("the old text")
    return tmp_path / "a.txt"


@pytest.fixture
def shared_path(path):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    os.chown(path, 1234, 5678)
    path.chmod(0o664)
    return path


def access(path):
    status = path.stat()
    return status.st_uid, status.st_gid, status.st_mode & 0o777


def test_a_read_only_file_is_refused(path):
    path.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        write_atomically(path, "new")
    assert path.read_text() == "the old text"


def test_an_input_is_guarded_until_the_outermost_work_ends(path):
    with guarding_inputs():
        guarding_inputs()(read_text)(path)
        with pytest.raises(InputError, match="one of the inputs"):
            write_atomically(path, "new")
    write_atomically(path, "new")
    assert path.read_text() == "new"


def test_owner_group_and_mode_are_kept(shared_path):
    write_atomically(shared_path, "new")
    assert access(shared_path) == (1234, 5678, 0o664)


def test_a_group_that_the_writer_cannot_give_is_kept(shared_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "chown", refuse)
    write_atomically(shared_path, "new")
    assert (shared_path.read_text(), access(shared_path)) == ("new", (1234, 5678, 0o664))


def test_hard_links_go_on_sharing_the_content(path):
    (other := path.with_name("b.txt")).hardlink_to(path)
    write_atomically(path, "new")
    assert other.read_text() == "new"
    assert sorted(path.parent.iterdir()) == [path, other]


def test_a_failed_write_in_place_is_undone(path, monkeypatch):
    path.with_name("b.txt").hardlink_to(path)
    outcomes = iter([None, OSError(28, "No space left on device"), None])

    def sync(_):
        if error := next(outcomes):
            raise error

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(InputError, match="No space"):
        write_atomically(path, "a new text, which is longer")
    assert path.read_text() == "the old text"


def test_a_save_clears_the_draft_of_a_killed_one_and_nothing_else(path):
    (theirs := path.with_name(".a.txt.notes.tmp")).touch()
    program = (
        "import os, sys, pathlib; from designer.model.files import write_atomically;"
        "os.fsync = lambda _: os._exit(9); write_atomically(pathlib.Path(sys.argv[1]), 'half')"
    )
    subprocess.run([sys.executable, "-c", program, path], check=False)
    assert len(list(path.parent.iterdir())) == 3
    write_atomically(path, "new")
    assert sorted(path.parent.iterdir()) == [theirs, path]


def test_a_save_under_way_outlasts_another(path, monkeypatch):
    def save_meanwhile(_):
        monkeypatch.undo()
        write_atomically(path, "second")

    monkeypatch.setattr(os, "fsync", save_meanwhile)
    write_atomically(path, "first")
    assert path.read_text() == "first"
    assert list(path.parent.iterdir()) == [path]
