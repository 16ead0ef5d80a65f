"""A spent schedule, a held split, and an editor that is told to end while it trains."""

import json
import signal

from support.graphs import file_text, op, weight
from support.window import SECONDS_TO_HANG, Editor
from wiregrad.editor.core.storage.copy_files import read_copy


def test_notes_on_the_schedule_and_the_split_and_sigterm_keeps_every_step(tmp_path):
    nodes = {"d": op("dataset", source="iris"), "W": weight([[0] * 3] * 4)}
    nodes |= {"z": op("matmul", "d.x", "W"), "L": op("cross_entropy", "z", "d.y")}
    file, config = tmp_path / "g.wg.json", tmp_path / "config"
    file.write_text(file_text(nodes, optimizer=[{"rule": "cosine_decay", "steps": 8}]))
    with Editor(tmp_path / "home", file, config=config) as editor:
        assert not editor.widget("training.schedule")["visible"]
        editor.key("F5")
        editor.wait_for(lambda state: state["document"].get("step", 0) > 8)
        editor.key("F5")
        assert "has reached 0 at step 8" in editor.value("training.schedule")

        editor.evaluate("session.reveal('d')")
        editor.fill("inspector.data.seed", "4")
        assert "trained with seed 0" in editor.value("inspector.data.notes")

        editor.key("F5")
        step = editor.wait_for(lambda state: state["training"]["running"])["document"]["step"]
        editor.process.send_signal(signal.SIGTERM)
        assert editor.process.wait(SECONDS_TO_HANG) == 143
        editor.kill()
    (copy,) = config.glob("autosave/*/work")
    kept = read_copy(copy)
    assert (kept.header.step >= step, kept.nodes["d"].settings["seed"]) == (True, 4)
    assert "step" not in json.loads(file.read_text())
