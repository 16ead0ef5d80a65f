import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from wiregrad.graph import edits, reading, saving, writing
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Node


def test_a_large_array_and_an_odd_label_survive(tmp_path):
    value = frozen_array(np.random.default_rng(0).normal(size=(40, 40)))
    saving.save(Document({"w": Node("weight", value=value, label='"\ud800\n')}), tmp_path / "a.wg.json")
    node = reading.read(tmp_path / "a.wg.json").nodes["w"]
    assert np.array_equal(node.value, value)
    assert node.label == '"\ud800\n'


def test_moving_a_node_changes_one_line():
    document = Document({f"n{number}": Node("neg", at=(number, 0)) for number in range(12)})
    before = writing.dumps(document).splitlines()
    document.apply(edits.move(document, {"n5": (7, 7)}))
    assert sum(old != new for old, new in zip(before, writing.dumps(document).splitlines(), strict=True)) == 1


def test_a_failed_save_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    file = tmp_path / "a.wg.json"
    file.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(WiregradError, match="No space left"):
        saving.save(Document(), file)
    assert (file.read_text(), list(tmp_path.iterdir())) == ("old", [file])


@pytest.mark.parametrize(
    ("mishap", "status", "said"),
    [
        ("os.fsync = lambda _: os.kill(os.getpid(), 9)", -signal.SIGKILL, ""),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))", 1, "cannot be written: File too large"),
        # Root may write anywhere, so it becomes a plain user.
        ("file.parent.chmod(0o555); os.getuid() or os.setuid(65534)", 1, "cannot be written: Permission denied"),
    ],
    ids=["killed", "out of room", "read-only folder"],
)
def test_a_save_that_is_cut_short_leaves_the_old_file_whole(mishap, status, said):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "a.wg.json"
        file.write_text("old")
        file.chmod(0o666)
        setup = "import os, pathlib, resource, sys; from wiregrad.graph import saving; file = pathlib.Path(sys.argv[1])"
        code = f"{setup}; {mishap}; saving.save(saving.Document(), file)"
        done = subprocess.run([sys.executable, "-c", code, file], capture_output=True, text=True)
        assert (done.returncode, file.read_text()) == (status, "old")
        assert said in done.stderr


def test_a_save_clears_away_the_draft_of_one_that_was_killed_but_not_of_one_under_way(tmp_path):
    killed, under_way, foreign = (tmp_path / f".wiregrad-{name}.tmp" for name in ("0" * 12, "f" * 12, "mine"))
    for file in (killed, under_way, foreign):
        file.touch()
    for file in (killed, foreign):
        os.utime(file, (0, 0))
    saving.save(Document(), tmp_path / "a.wg.json")
    assert {*tmp_path.glob(".*")} == {under_way, foreign}
