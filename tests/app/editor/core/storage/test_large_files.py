"""Every way in which the editor keeps a graph, with one whose weights have a file of their own and take a while."""

import pytest

from support.canvas import Canvas
from support.desk import Desk
from support.held import Held
from support.large import same_numbers, stack
from wiregrad import assets
from wiregrad.editor.core.storage import versions
from wiregrad.editor.core.storage.autosave import Autosave
from wiregrad.editor.core.storage.copy_files import read_copy
from wiregrad.editor.core.storage.library import Library
from wiregrad.editor.core.storage.recovery import Recovery
from wiregrad.engine.authoring import sources
from wiregrad.graph import edits, reading, saving
from wiregrad.user_folders import FOLDER_VARIABLE


@pytest.fixture
def file(tmp_path):
    (tmp_path / "work").mkdir()
    saving.save(stack(1, 720), path := tmp_path / "work" / "net.wg.json")
    return path


@pytest.fixture
def desk(tmp_path, file):
    desk = Desk(tmp_path)
    desk.files.open_path(file)
    return desk


def redraw(desk, seed):
    desk.session.apply(sources.initialise(desk.session.document, "d1/W", "he", seed))
    return desk.session.document.copy()


def count_weights(folder):
    return len([*folder.rglob("*.safetensors")])


def test_save_as_makes_a_pair_that_needs_nothing_of_the_first(desk, file, tmp_path):
    desk.save_as(other := tmp_path / "other.wg.json")
    saving.remove(file)
    assert [*file.parent.iterdir()] == []
    assert same_numbers(reading.read(other), desk.session.document)


def test_earlier_versions_keep_their_weights_and_share_those_that_are_the_same(desk, tmp_path):
    first = desk.session.document.copy()
    desk.add("a")
    desk.files.save()
    second = desk.session.document.copy()
    redraw(desk, 1)
    desk.files.save()
    newer, older = (read_copy(version.file) for version in desk.files.versions.listed)
    assert same_numbers(older, first)
    assert same_numbers(newer, second)
    assert count_weights(tmp_path / "versions") == 1


def test_earlier_versions_are_bounded_by_their_weights_too(desk, tmp_path, monkeypatch):
    monkeypatch.setattr(versions, "MOST_BYTES_OF_EACH", 5_000_000)
    for seed in range(4):
        redraw(desk, seed)
        desk.files.save()
    assert (len(desk.files.versions.listed), count_weights(tmp_path / "versions")) == (2, 2)


def test_unsaved_weights_are_recovered_and_only_the_latest_are_kept(desk, tmp_path):
    autosave = Autosave(desk.session, desk.files, home := tmp_path / "autosave", lambda: None)
    for seed in (1, 2):
        latest = redraw(desk, seed)
        autosave.update()
        assert autosave.flush()
    autosave.hand_over()
    assert count_weights(home) == 1
    later = Desk(tmp_path)
    Recovery(later.session, later.files, later, Autosave(later.session, later.files, home, lambda: None)).offer()
    later.answer("Recover")
    assert same_numbers(later.session.document, latest)
    assert count_weights(home) == 1


def test_the_palette_keeps_a_large_layer_and_takes_its_weights_away_with_it(desk, tmp_path):
    Library(folder := tmp_path / "groups").save(desk.session.document, "d1")
    library = Library(folder)
    weights = library.entries[0].nodes()["d1/W"].value
    assert (weights.dtype, weights.tolist()) == ("float32", desk.session.document.nodes["d1/W"].value.tolist())
    library.remove(library.entries[0])
    assert [*folder.iterdir()] == []


def test_a_large_layer_is_pasted_into_another_window_through_a_short_text(tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    source, target = Canvas({}), Canvas({})
    source.session.open(stack(2, 720))
    source.session.selection = frozenset({"d1"})
    text = source.actions.copy()
    assert len(text) < 50_000
    target.actions.paste(text, (0, 0))
    assert (target.session.document.nodes["d1/W"].value == source.session.document.nodes["d1/W"].value).all()
    source.session.selection = frozenset({"d2"})
    source.actions.copy()
    target.actions.paste(text, (0, 0))
    assert "weights that are not at hand" in target.session.notice.text
    assert count_weights(tmp_path) == 1


def test_a_missing_weights_file_is_named_and_reload_finds_it_again(desk, file):
    (weights,) = file.parent.glob("*.safetensors")
    loss, hidden = desk.session.trace.loss, weights.rename(file.parent / "hidden")
    desk.files.open_path(file)
    assert f"its weights file, {weights.name}, is missing" in desk.message
    assert weights.name in desk.session.trace.faults["d1/W"]
    hidden.rename(weights)
    desk.files.reload()
    assert desk.session.trace.loss == loss


@pytest.fixture
def held(desk, monkeypatch):
    return Held(desk.session, monkeypatch)


def test_what_is_done_during_a_save_is_not_taken_for_saved(desk, file, held):
    desk.add("before")
    desk.files.save()
    desk.add("during")
    assert "before" not in reading.read(file).nodes
    held.finish_all()
    assert {"before", "during"} & {*reading.read(file).nodes} == {"before"}
    assert desk.session.has_unsaved_work
    desk.session.undo()
    assert not desk.session.has_unsaved_work


def test_a_second_save_waits_for_the_first_and_asks_nothing(desk, file, held):
    for name in "ab":
        desk.add(name)
        desk.files.save()
    held.finish_all()
    assert (desk.answers, desk.session.has_unsaved_work, "b" in reading.read(file).nodes) == (None, False, True)


def test_leaving_waits_for_a_save_and_asks_about_what_came_after_it(desk, held):
    left = []
    desk.add("a")
    desk.files.leave(lambda: left.append(True))
    desk.answer("Save")
    desk.add("b")
    held.finish_all()
    assert left == []
    desk.answer("Save")
    held.finish_all()
    assert left == [True]


def test_the_newest_open_wins_and_work_done_meanwhile_is_asked_about(desk, held):
    desk.files.open_example("xor")
    desk.files.open_path(newest := assets.examples()["circuit"])
    desk.session.apply(edits.update(desk.session.document, "d1", label="Meanwhile"))
    held.finish_all()
    assert "d1" in desk.session.document.nodes
    desk.answer("Discard")
    assert (desk.session.path, desk.session.is_stale) == (newest, False)
    held.finish_all()
    assert read_copy(desk.files.versions.listed[0].file).nodes["d1"].label == "Meanwhile"
