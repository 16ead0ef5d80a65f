import os

import numpy as np
import pytest

from wiregrad.graph import edits, reading, writing
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Node, frozen_array


def test_a_large_array_and_an_odd_label_survive(tmp_path):
    value = frozen_array(np.random.default_rng(0).normal(size=(40, 40)))
    writing.write(Document({"w": Node("weight", value=value, label='"\ud800\n')}), tmp_path / "a.wg.json")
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
        writing.write(Document(), file)
    assert (file.read_text(), list(tmp_path.iterdir())) == ("old", [file])
