import pytest

from wiregrad.editor.core.storage.browsing import Browser, FileRequest
from wiregrad.editor.core.storage.files import SUFFIXES
from wiregrad.graph.errors import WiregradError


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "zoo").mkdir()
    for name in ("B.wg.json", "a.json", "notes.txt", ".hidden.json"):
        (tmp_path / name).touch()
    return tmp_path


def browse(folder, must_exist=False):
    return Browser(FileRequest("Choose", "Choose", folder, SUFFIXES, must_exist=must_exist))


def test_folders_come_first_and_other_kinds_of_file_are_left_out(folder):
    assert [entry.name for entry in browse(folder).entries] == ["zoo", "a.json", "B.wg.json"]


def test_a_folder_that_has_gone_gives_way_to_the_one_above(folder):
    assert browse(folder / "gone" / "too").folder == folder


def test_a_typed_folder_is_entered_and_a_name_gets_its_suffix(folder):
    browser = browse(folder)
    assert browser.submit("zoo") is None
    assert browser.submit("v1.2") == folder / "zoo" / "v1.2.wg.json"
    assert browser.submit("../a.json") == folder / "a.json"


def test_a_file_to_open_may_be_of_any_kind_or_lack_its_suffix(folder):
    browser = browse(folder / "zoo", must_exist=True)
    assert browser.submit(str(folder / "notes.txt")) == folder / "notes.txt"
    assert browser.submit(str(folder / "B")) == folder / "B.wg.json"


@pytest.mark.parametrize(
    ("name", "complaint"),
    [(" ", "type its name"), ("no/a", "no folder"), ("no/", "cannot be opened"), ("c", "no file")],
)
def test_a_name_that_leads_nowhere_is_refused(folder, name, complaint):
    browser = browse(folder, must_exist=True)
    with pytest.raises(WiregradError, match=complaint):
        browser.submit(name)
    assert browser.folder == folder
