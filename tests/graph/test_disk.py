import errno
import os
import stat
import subprocess
import sys
import time

import pytest

from wiregrad.graph.disk import try_writing, write_atomically, write_together
from wiregrad.graph.errors import WiregradError


def refusing(number):
    def refuse(*_, **__):
        raise OSError(number, os.strerror(number))

    return refuse


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a").write_text("old")
    return tmp_path / "a"


@pytest.fixture
def blocked(monkeypatch):
    """How many more times a rename to each name is refused."""
    times, replace = {}, os.replace

    def replace_unless_blocked(draft, target):
        if times.get(target.name):
            times[target.name] -= 1
            refusing(errno.EACCES)()
        replace(draft, target)

    monkeypatch.setattr(os, "replace", replace_unless_blocked)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    return times


def test_files_are_replaced_together(file, tmp_path):
    write_together({file: b"1", tmp_path / "b": b"2"})
    assert contents(tmp_path) == {"a": "1", "b": "2"}


def test_one_read_only_file_keeps_the_others_as_they_are(file, tmp_path):
    file.chmod(0o444)
    with pytest.raises(WiregradError, match="a: cannot be written: it is read-only"):
        write_together({tmp_path / "b": b"2", file: b"1"})
    assert contents(tmp_path) == {"a": "old"}


def test_a_failed_rename_takes_back_the_earlier_ones(file, tmp_path, blocked):
    file.chmod(0o640)
    blocked["c"] = 99
    with pytest.raises(WiregradError, match="c: cannot be written: Permission denied"):
        write_together({file: b"1", tmp_path / "b": b"2", tmp_path / "c": b"3"})
    assert (contents(tmp_path), stat.S_IMODE(file.stat().st_mode)) == ({"a": "old"}, 0o640)


def test_a_rename_that_is_blocked_for_a_moment_is_tried_again(file, tmp_path, blocked):
    blocked["a"] = 4
    write_atomically(file, b"new")
    assert contents(tmp_path) == {"a": "new"}


@pytest.mark.parametrize("number", [errno.EPERM, errno.ENOSYS, errno.EOPNOTSUPP, errno.EINVAL])
@pytest.mark.parametrize("call", ["chmod", "fsync"])
def test_a_call_that_a_share_refuses_does_not_stop_a_save(file, monkeypatch, call, number):
    file.chmod(0o600)
    monkeypatch.setattr(os, call, refusing(number))
    write_atomically(file, b"new")
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("new", 0o600)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_a_draft_is_never_more_readable_than_its_file(file, monkeypatch, mode):
    created, real_open = [], os.open

    def watched(*arguments):
        descriptor = real_open(*arguments)
        created.append(stat.S_IMODE(os.fstat(descriptor).st_mode))
        return descriptor

    file.chmod(mode)
    monkeypatch.setattr(os, "open", watched)
    write_atomically(file, b"new")
    assert [bits & ~mode for bits in created] == [0]
    assert stat.S_IMODE(file.stat().st_mode) == mode


def test_the_next_save_clears_the_draft_of_a_killed_one(file, tmp_path):
    code = "import os, sys; from wiregrad.graph import disk; os.fsync = lambda _: os.kill(os.getpid(), 9)"
    subprocess.run([sys.executable, "-c", f"{code}; disk.write_atomically(disk.Path(sys.argv[1]), b'x')", file])
    assert len(contents(tmp_path)) == 2
    write_atomically(file, b"new")
    assert contents(tmp_path) == {"a": "new"}


def test_files_are_written_together_on_a_share_whose_clock_is_behind(tmp_path, monkeypatch):
    monkeypatch.setattr("wiregrad.graph.drafts.time.time", lambda: tmp_path.stat().st_mtime + 3600)
    write_together({tmp_path / "a": b"1", tmp_path / "b": b"2"})
    assert contents(tmp_path) == {"a": "1", "b": "2"}


def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        try_writing(pipe)
        write_atomically(pipe, b"new")
        assert (reader.read(), pipe.is_fifo()) == (b"new", True)


def test_an_open_file_is_appended_to(file, tmp_path):
    with file.open("ab") as log:
        (tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        write_atomically(tmp_path / "link", b" new")
    assert file.read_text() == "old new"


def test_trying_changes_nothing(file, tmp_path):
    try_writing(file, b"new")
    try_writing(tmp_path / "b", b"new")
    for hopeless in (tmp_path / "missing" / "b", tmp_path, tmp_path / ("b" * 300), file / "b"):
        with pytest.raises(WiregradError, match="cannot be written"):
            try_writing(hopeless)
    assert contents(tmp_path) == {"a": "old"}
