import time

import pytest

from support.desk import Desk
from wiregrad.editor.storage.exports import Exports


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
