import time

import numpy as np
import pytest

from support.desk import Desk
from support.scripts import line, load, run_main
from wiregrad.editor.features.exporting.exports import Exports
from wiregrad.graph import saving


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    desk.files.open_example("circuit")
    desk.exports = Exports(desk.session, desk.files, desk)
    return desk


def test_latex_has_every_step_and_the_next_export_starts_in_its_folder(desk, tmp_path):
    desk.exports.latex()
    desk.choose(tmp_path / "passes.tex")
    assert (tmp_path / "passes.tex").read_text().count(r"\begin{align*}") == 7
    desk.exports.picture(".svg")
    assert (desk.request.folder, desk.request.name) == (tmp_path, "circuit.svg")


def test_a_picture_of_each_step_replaces_no_file_unasked(desk, tmp_path):
    (tmp_path / "slide-03.svg").write_text("mine")
    desk.exports.series()
    desk.choose(tmp_path / "slide.svg")
    assert not desk.exports.update()
    assert [file.read_text() for file in tmp_path.glob("*.svg")] == ["mine"]
    desk.answer("Replace")
    while desk.exports.update():
        time.sleep(0.01)
    pictures = sorted(tmp_path.glob("*.svg"))
    assert [file.stem for file in pictures] == [f"slide-0{step}" for step in range(8)]
    assert all(f"Step {step} of 7" in file.read_text("utf-8") for step, file in enumerate(pictures))
    assert desk.session.lens is None


def test_an_export_says_where_the_rows_are_and_replaces_no_data(desk, tmp_path):
    np.savez(tmp_path / "m.data.npz", x=np.arange(10.0)[:, None], y=np.arange(10) / 2)
    saving.save(line(tmp_path, source="m.data.npz"), tmp_path / "g.wg.json")
    desk.files.open_path(tmp_path / "g.wg.json")
    desk.exports.code("numpy")
    desk.choose(tmp_path / "m.py")
    assert "would overwrite m.data.npz" in desk.message
    assert list(np.load(tmp_path / "m.data.npz")) == ["x", "y"]
    desk.choose(tmp_path / "net.py")
    assert "net.data.npz holds the dataset's rows" in desk.session.notice.text


def test_loaded_weights_bring_their_step_and_scaling_in_one_edit(desk, tmp_path):
    saving.save(graph := line(tmp_path), tmp_path / "g.wg.json")
    assert run_main(load(graph, "numpy", tmp_path), "--steps", 7, "--save", tmp_path / "w.npz") == 0
    desk.files.open_path(tmp_path / "g.wg.json")
    desk.exports.load_weights()
    desk.choose(tmp_path / "w.npz")
    document = desk.session.document
    assert (document.header.step, "fitted" in document.nodes["d"].settings) == (7, True)
    desk.session.undo()
    assert (document.header.step, "fitted" in document.nodes["d"].settings) == (0, False)
