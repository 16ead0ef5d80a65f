import os

from support.desk import Desk
from wiregrad.editor.core.storage.copy_files import read_copy
from wiregrad.editor.core.storage.disk_watch import DiskWatch
from wiregrad.editor.core.storage.versions import MOST_OF_EACH
from wiregrad.graph import reading


def test_discarded_work_can_be_opened_in_a_later_editor(tmp_path):
    first = Desk(tmp_path)
    first.session.document.folder = tmp_path / "data"
    first.add("w")
    first.files.new()
    first.answer("Discard")
    later = Desk(tmp_path)
    (version,) = later.files.versions.listed
    assert version.title.startswith("untitled, discarded on ")
    later.files.open_version(version)
    session = later.session
    assert ([*session.document.nodes], session.document.folder) == (["w"], tmp_path / "data")
    assert session.has_unsaved_work


def test_a_save_keeps_what_it_replaces_and_that_version_never_overwrites_unasked(tmp_path):
    desk, path = Desk(tmp_path), tmp_path / "mine.wg.json"
    desk.add("old")
    desk.save_as(path)
    desk.add("new")
    desk.files.save()
    desk.files.save()
    (version,) = desk.files.versions.listed
    desk.files.open_version(version)
    assert [*desk.session.document.nodes] == ["old"]
    desk.files.save()
    desk.choose(path)
    assert "Replace" in desk.answers
    assert {*reading.read(path).nodes} == {"old", "new"}


def test_many_saves_push_out_only_the_oldest_saves(tmp_path):
    desk = Desk(tmp_path)
    desk.add("discarded")
    desk.files.new()
    desk.answer("Discard")
    desk.save_as(tmp_path / "mine.wg.json")
    for number in range(MOST_OF_EACH + 3):
        desk.add(f"w{number}")
        desk.files.save()
    newest, *_, oldest = listed = desk.files.versions.listed
    assert len(listed) == MOST_OF_EACH + 1
    assert len(read_copy(newest.file).nodes) == MOST_OF_EACH + 2
    assert [*read_copy(oldest.file).nodes] == ["discarded"]


def test_saving_works_where_no_version_can_be_kept(tmp_path):
    (tmp_path / "versions").touch()
    desk, path = Desk(tmp_path), tmp_path / "mine.wg.json"
    desk.save_as(path)
    desk.add("w")
    desk.files.save()
    assert ([*reading.read(path).nodes], desk.files.versions.listed) == (["w"], [])


def test_a_change_by_another_program_is_told_once_and_reloading_keeps_what_was_unsaved(tmp_path):
    desk, path = Desk(tmp_path), tmp_path / "mine.wg.json"
    watch = DiskWatch(desk.session)
    desk.add("w")
    desk.save_as(path)
    watch.look()
    assert not desk.session.notice.is_error
    desk.add("unsaved")
    path.write_text(path.read_text().replace('"w"', '"theirs"'))
    os.utime(path, (1, 1))
    watch.look()
    assert "changed by another program" in desk.session.notice.text
    desk.session.notice = None
    watch.look()
    assert desk.session.notice is None
    desk.files.save()
    desk.answer("Reload")
    assert ([*desk.session.document.nodes], desk.session.has_unsaved_work) == (["theirs"], False)
    assert "unsaved" in read_copy(desk.files.versions.listed[0].file).nodes


def test_work_whose_file_is_deleted_is_unsaved_again(tmp_path):
    desk, path = Desk(tmp_path), tmp_path / "mine.wg.json"
    desk.save_as(path)
    path.unlink()
    DiskWatch(desk.session).look()
    assert (desk.session.has_unsaved_work, desk.session.notice.is_error) == (True, True)
    desk.files.reload()
    assert "Reload" in desk.answers
