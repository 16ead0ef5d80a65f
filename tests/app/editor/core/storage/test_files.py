import pytest

from support.desk import Desk
from wiregrad import assets
from wiregrad.editor.core.storage.preferences import RECENT_FILES, Preferences
from wiregrad.editor.features.exporting.exports import Exports
from wiregrad.graph import reading
from wiregrad.graph.document import Edit, Header
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Node


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    desk.add("w")
    return desk


def test_the_first_save_asks_where_and_later_ones_do_not(desk, tmp_path):
    path = tmp_path / "mine.wg.json"
    assert desk.files.title == "*untitled - Wiregrad"
    desk.files.save()
    desk.choose(path)
    desk.request = None
    desk.add("b")
    desk.files.save()
    assert desk.request is None
    assert set(reading.read(path).nodes) == {"w", "b"}
    assert desk.files.title == "mine.wg.json - Wiregrad"
    assert desk.preferences.recent == (path,)


def test_work_under_way_counts_as_unsaved(desk, tmp_path):
    desk.save_as(tmp_path / "mine.wg.json")
    desk.settle = lambda: desk.add("trained")
    desk.files.new()
    assert list(desk.answers) == ["Save", "Discard"]


def test_new_waits_for_the_answer(desk):
    desk.files.new()
    assert "w" in desk.session.document.nodes
    desk.answer("Discard")
    assert not desk.session.document.nodes
    assert not desk.session.has_unsaved_work


def test_work_is_dropped_only_after_a_save_that_succeeds(desk, tmp_path):
    desk.files.new()
    desk.answer("Save")
    desk.choose(tmp_path / "missing" / "mine.wg.json")
    assert "cannot be written" in desk.message
    assert desk.session.has_unsaved_work

    desk.files.new()
    desk.answer("Save")
    desk.choose(tmp_path / "mine.wg.json")
    assert "w" in reading.read(tmp_path / "mine.wg.json").nodes
    assert not desk.session.document.nodes


def test_another_file_is_replaced_only_on_consent(desk, tmp_path):
    path = tmp_path / "other.wg.json"
    path.write_text("precious")
    desk.save_as(path)
    assert path.read_text() == "precious"
    desk.answer("Replace")
    assert "w" in reading.read(path).nodes


def test_a_bad_file_gives_the_readers_message_and_asks_nothing(desk, tmp_path):
    path = tmp_path / "bad.wg.json"
    path.write_text("{")
    with pytest.raises(WiregradError) as refusal:
        reading.read(path)
    desk.files.open_path(path)
    assert desk.message == desk.session.notice.text == str(refusal.value)
    assert desk.answers is None
    assert "w" in desk.session.document.nodes


def test_saving_on_the_way_to_reopening_the_same_file_shows_what_was_saved(desk, tmp_path):
    path = tmp_path / "mine.wg.json"
    desk.save_as(path)
    desk.add("b")
    desk.files.open_path(path)
    desk.answer("Save")
    assert set(desk.session.document.nodes) == {"w", "b"}


def test_bundled_examples_are_never_written(desk, tmp_path, monkeypatch):
    example = tmp_path / "assets" / "examples" / "01-tiny.wg.json"
    example.parent.mkdir(parents=True)
    desk.save_as(example)
    original = example.read_bytes()
    monkeypatch.setattr(assets, "FOLDER", tmp_path / "assets")

    desk.files.open_example("tiny")
    assert desk.session.path is None
    desk.files.open_path(example)
    desk.add("b")
    desk.files.save()
    assert desk.request.folder != example.parent
    desk.choose(example)
    assert "belongs to Wiregrad" in desk.message
    assert example.read_bytes() == original


def test_an_export_that_is_refused_says_why_and_writes_nothing(desk, tmp_path):
    desk.session.apply(Edit({"lonely": Node("mul")}, Header(loss="lonely")))
    Exports(desk.session, desk.files, desk).code("numpy")
    desk.choose(tmp_path / "out.py")
    assert "lonely" in desk.message
    assert not (tmp_path / "out.py").exists()


def test_recent_files_are_kept_newest_first_across_windows(tmp_path):
    file = tmp_path / "preferences.json"
    paths = [tmp_path / f"{number}.wg.json" for number in range(RECENT_FILES + 2)]
    one, other = Preferences(file), Preferences(file)
    for path in paths:
        one.remember(path)
    other.remember(paths[-2])
    recent = Preferences(file).recent
    assert recent[:3] == (paths[-2], paths[-1], paths[-3])
    assert len(recent) == RECENT_FILES


@pytest.mark.parametrize("content", ["", "[]", "{}", '{"recent": [1]}', '{"recent": null}'])
def test_damaged_preferences_are_ignored(tmp_path, content):
    (tmp_path / "preferences.json").write_text(content)
    assert Preferences(tmp_path / "preferences.json").recent == ()


def test_a_file_changed_on_disk_is_replaced_only_on_consent(desk, tmp_path):
    path = tmp_path / "mine.wg.json"
    desk.save_as(path)
    path.touch()
    desk.files.save()
    assert desk.answers is None

    theirs = path.read_text().replace('"w"', '"v"')
    path.write_text(theirs)
    for save in (desk.files.save, lambda: desk.save_as(path)):
        desk.answers = None
        save()
        assert (list(desk.answers), path.read_text()) == (["Save as…", "Replace", "Reload"], theirs)
    desk.answer("Replace")
    assert set(reading.read(path).nodes) == {"w"}

    path.unlink()
    desk.files.save()
    assert (desk.answers, path.exists()) == (None, True)


def test_a_read_only_file_is_left_alone(desk, tmp_path):
    path = tmp_path / "mine.wg.json"
    desk.save_as(path)
    path.chmod(0o444)
    desk.add("b")
    desk.files.save()
    assert "it is read-only. Nothing on disk has changed" in desk.message
    assert (set(reading.read(path).nodes), desk.session.has_unsaved_work) == ({"w"}, True)
