import errno
import fcntl
import math
import os
import time

import pytest

from support.desk import Desk
from support.graphs import document, op, weight
from wiregrad.editor.core.run.trainer import BackgroundTrainer
from wiregrad.editor.core.storage.autosave import Autosave, pause_after
from wiregrad.editor.core.storage.copy_files import read_copy
from wiregrad.editor.core.storage.recovery import Recovery
from wiregrad.editor.features.runs.studies import Studies
from wiregrad.graph import writing


class SafeDesk(Desk):
    def __init__(self, folder):
        super().__init__(folder)
        self.trainer = BackgroundTrainer(self.session)
        self.files.side_work = self.studies = Studies(self.trainer, lambda _: None)
        self.autosave = Autosave(self.session, self.files, folder / "autosave", lambda: self.trainer.running_thread)
        self.recovery = Recovery(self.session, self.files, self, self.autosave)

    def rest(self):
        self.autosave.update()
        return self.autosave.flush()

    def crash(self):
        self.autosave.close(keep=True)

    def recover(self):
        assert self.recovery.offer()
        self.answer("Recover")
        return self.session


@pytest.fixture
def start(tmp_path):
    def start(*names):
        desk = SafeDesk(tmp_path)
        for name in names:
            desk.add(name)
        return desk

    return start


def copies(folder):
    return list(folder.glob("autosave/*/work"))


def test_recovered_work_keeps_its_file_and_data_folder_and_is_unsaved(start, tmp_path):
    first, path = start("w"), tmp_path / "mine.wg.json"
    first.session.document.folder = tmp_path / "data"
    first.save_as(path)
    first.add("b")
    first.crash()
    second = start()
    session = second.recover()
    assert writing.dumps(session.document) == writing.dumps(first.session.document)
    assert (session.path, session.document.folder) == (path, tmp_path / "data")
    assert second.files.title == "*mine.wg.json - Wiregrad"
    assert len(copies(tmp_path)) == 1
    second.files.save()
    second.rest()
    assert (second.answers, session.has_unsaved_work, copies(tmp_path)) == (None, False, [])


def test_a_file_changed_since_the_crash_is_not_overwritten_unasked(start, tmp_path):
    first, path = start("w"), tmp_path / "mine.wg.json"
    first.save_as(path)
    first.add("b")
    first.crash()
    path.write_text("newer")
    second = start()
    second.recover()
    second.files.save()
    assert ("Replace" in second.answers, path.read_text()) == (True, "newer")


def test_an_untitled_graph_survives_two_crashes(start):
    first = start()
    first.files.open_example("xor")
    first.add("extra")
    first.crash()
    second = start()
    second.recover()
    second.crash()
    third = start()
    assert "extra" in third.recover().document.nodes
    assert (third.session.path, third.files.title) == (None, "*xor - Wiregrad")


def test_live_work_is_neither_offered_nor_deleted_by_another_editor(start, tmp_path):
    first, second = start("w"), start("v")
    assert first.rest()
    assert second.rest()
    assert not second.recovery.offer()
    second.autosave.close(keep=False)
    [copy] = copies(tmp_path)
    assert '"w"' in copy.read_text()


def test_work_offered_in_two_editors_goes_to_the_first_to_take_it(start, tmp_path):
    start("w").crash()
    quick, slow = start(), start()
    slow.recovery.offer()
    quick.recover()
    slow.answer("Discard")
    assert "Another Wiregrad window" in slow.message
    assert len(copies(tmp_path)) == 1


def test_only_discard_removes_a_copy_and_each_can_be_reached(start, tmp_path):
    for name in "ab":
        start(name).crash()
    declining = start()
    declining.recovery.offer()
    declining.autosave.close(keep=False)
    assert len(copies(tmp_path)) == 2

    desk, seen = start(), set()
    desk.recovery.offer()
    desk.answer("Next")
    desk.answer("Recover")
    seen |= set(desk.session.document.nodes)
    desk.recovery.offer()
    desk.answer("Recover")
    assert list(desk.answers) == ["Save", "Discard"]
    desk.answer("Discard")
    assert seen | set(desk.session.document.nodes) == {"a", "b"}

    desk.crash()
    last = start()
    last.recovery.offer()
    last.answer("Discard")
    assert not list((tmp_path / "autosave").iterdir())
    assert {*read_copy(last.files.versions.listed[0].file).nodes} == {*desk.session.document.nodes}


def test_a_damaged_copy_is_reported_and_kept(start, tmp_path):
    start("w").crash()
    [copy] = copies(tmp_path)
    copy.write_text("[\n{")
    desk = start()
    desk.recover()
    assert "not valid JSON" in desk.message
    assert copy.exists()


def test_a_failing_autosave_says_so_once_and_tries_again(start, tmp_path):
    (tmp_path / "autosave").touch()
    desk = start("w")
    assert not desk.rest()
    desk.rest()
    assert "Autosave is not working" in desk.session.notice.text
    desk.session.notice = None
    (tmp_path / "autosave").unlink()
    assert desk.rest()
    assert (desk.session.notice, len(copies(tmp_path))) == (None, 1)


def test_training_is_kept_while_the_window_draws_no_frames(start, tmp_path):
    desk = start()
    desk.session.open(document({"w": weight(1), "L": op("neg", "w")}, optimizer=[{"rule": "learning_rate", "rate": 1}]))
    desk.trainer.pace.steps_per_second, desk.trainer.pace.stop_after = math.inf, 50
    desk.trainer.start()
    desk.autosave.update()
    desk.autosave.start()
    deadline = time.monotonic() + 60
    while not any('"step": 50' in copy.read_text() for copy in copies(tmp_path)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert desk.session.document.header.step == 0
    desk.crash()
    assert start().recover().document.nodes["w"].value == 51


def test_a_sweep_is_kept_while_the_window_draws_no_frames_and_until_it_is_given_up(start, tmp_path):
    desk = start()
    desk.session.open(document({"w": weight(1), "L": op("neg", "w")}, optimizer=[{"rule": "learning_rate", "rate": 1}]))
    desk.studies.poll()
    desk.rest()
    desk.studies.sweep([("rate", "1, 2, 3")], 10, None)
    deadline = time.monotonic() + 60
    while len(desk.studies.study.ended) < 3:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    desk.crash()

    def weights(desk):
        return sorted(float(run.document.nodes["w"].value) for run in desk.trainer.runs.all)

    second = start()
    assert (second.recover().document.nodes["w"].value, weights(second)) == (1, [11, 21, 31])
    second.studies.restore(max(second.trainer.runs.all, key=lambda run: run.document.nodes["w"].value))
    second.save_as(tmp_path / "best.wg.json")
    assert "2 runs" in second.studies.at_stake()
    second.crash()
    third = start()
    assert (third.recover().document.nodes["w"].value, weights(third)) == (31, [11, 21])
    third.files.new()
    third.answer("Give it up")
    third.answer("Discard")
    third.trainer.poll()
    third.rest()
    assert not [*tmp_path.glob("autosave/*")]


def test_the_cost_is_bounded(start, tmp_path):
    desk = start("w")
    desk.rest()
    [copy] = copies(tmp_path)
    copy.write_text("not written again")
    desk.rest()
    assert copy.read_text() == "not written again"
    assert (pause_after(0.001), pause_after(3)) == (2, 60)


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
@pytest.mark.parametrize("end", ["closed", "killed", "silent on another machine"])
def test_without_locks_work_is_kept_and_offered_once_its_editor_has_gone(start, tmp_path, monkeypatch, number, end):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", refuse)
    first = start("w")
    assert first.rest()
    assert not start().recovery.offer()
    owner = copies(tmp_path)[0].with_name("owner")
    if end == "closed":
        first.crash()
    elif end == "killed":
        owner.write_text(owner.read_text().replace(f"-{os.getpid()}", "-999999999"))
    else:
        owner.write_text("00000000-1")
        assert not start().recovery.offer()
        os.utime(owner, (0, 0))
    assert list(start().recover().document.nodes) == ["w"]


def test_copies_and_earlier_versions_are_for_their_owner_only(start, tmp_path):
    desk = start("w")
    desk.save_as(tmp_path / "mine.wg.json")
    desk.add("b")
    desk.files.save()
    desk.add("c")
    desk.rest()
    assert [file.stat().st_mode & 0o777 for file in (*copies(tmp_path), *tmp_path.glob("versions/*"))] == [0o600] * 2


def test_the_editor_does_not_wait_for_the_reader_of_a_pipe(start, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    desk = start("w")
    desk.save_as(tmp_path / "pipe")
    assert ("pipe or a device" in desk.message, desk.session.has_unsaved_work) == (True, True)
