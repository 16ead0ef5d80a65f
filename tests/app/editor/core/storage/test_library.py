import pytest

from support.graphs import document, file_text, given, trace_of
from support.loops import decaying
from wiregrad.editor.core.storage.library import Library
from wiregrad.graph import edits
from wiregrad.graph.errors import WiregradError


def test_a_saved_group_works_in_another_document_until_it_is_removed(tmp_path):
    Library(tmp_path / "groups").save(document(decaying(2), "loop.h"), "loop")
    library, other = Library(tmp_path / "groups"), document({"x": given(8)}, None)
    entry = library.offer("loop", other, "")[0]
    other.apply(edits.insert(other, "", entry.nodes(), (0, 0))[0])
    other.apply(edits.connect(other, "loop", "h", "x"))
    assert trace_of(other).node("loop.h").value == 2
    library.remove(entry)
    assert Library(tmp_path / "groups").entries == library.entries == []


def test_a_second_group_of_one_name_does_not_replace_the_first(tmp_path):
    library = Library(tmp_path)
    assert [library.save(document(decaying(steps), None), "loop") for steps in (2, 5)] == ["loop", "loop2"]
    assert [entry.nodes()["loop"].settings["steps"] for entry in library.entries] == [2, 5]


def test_damaged_files_are_named_and_skipped(tmp_path):
    (tmp_path / "cut.wg.json").write_text('{"wiregrad": 1, "no')
    (tmp_path / "flat.wg.json").write_text(file_text({"L": given(1)}))
    library = Library(tmp_path)
    library.save(document(decaying(2), None), "loop")
    assert [entry.title for entry in library.entries] == ["loop"]
    assert "cut.wg.json: not valid JSON" in library.problems[0]
    assert "flat.wg.json: it must hold one group" in library.problems[1]


def test_a_folder_that_cannot_be_made_is_reported(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(WiregradError, match="cannot be made"):
        Library(tmp_path / "file" / "groups").save(document(decaying(2), None), "loop")
