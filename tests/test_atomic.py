import errno
import os
import stat

import pytest

from stacklint.atomic import write_atomically
from stacklint.errors import StacklintError

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and pipes")


@posix_only
def test_a_new_file_gets_the_usual_mode(tmp_path):
    (tmp_path / "plain").write_bytes(b"")
    write_atomically(tmp_path / "new", b"text")
    assert (tmp_path / "new").read_bytes() == b"text"
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "plain").stat().st_mode


@posix_only
def test_a_link_stays_a_link_and_its_file_keeps_its_mode(tmp_path):
    file, link = tmp_path / "script", tmp_path / "link"
    file.write_bytes(b"old")
    file.chmod(0o750)
    link.symlink_to(file)
    write_atomically(link, b"new")
    assert link.is_symlink()
    assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (b"new", 0o750)


@posix_only
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(pipe, b"text")
        assert reader.read() == b"text"
    assert pipe.is_fifo()


def test_a_full_disk_leaves_the_old_content_and_no_draft(tmp_path, monkeypatch):
    def fail(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    file = tmp_path / "file"
    file.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(StacklintError, match=r"cannot write .*file: No space left"):
        write_atomically(file, b"new")
    assert list(tmp_path.iterdir()) == [file]
    assert file.read_bytes() == b"old"


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can give a file away")
def test_root_leaves_a_file_to_its_owner(tmp_path):
    file = tmp_path / "file"
    file.write_bytes(b"old")
    os.chown(file, 1234, 5678)
    write_atomically(file, b"new")
    assert (file.read_bytes(), file.stat().st_uid, file.stat().st_gid) == (b"new", 1234, 5678)
