import json

import pytest

from support.canvas import Canvas
from support.graphs import document, given, op, trace_of, weight
from wiregrad.api import opened
from wiregrad.cli import main
from wiregrad.editor.draw.shapes import Text
from wiregrad.engine.authoring.unroll import unroll
from wiregrad.engine.teaching.expand import expand_backward
from wiregrad.graph import edits, grouping, reading, saving, writing
from wiregrad.graph.node import Node

WORDS = "Remember this"
NOTE = {"op": "note", "text": WORDS}
PRODUCT = {"x": given(2), "w": weight(3), "L": op("mul", "x", "w")}


def with_notes_everywhere(name):
    graph = opened(name)
    for scope in ["", *(path for path, node in graph.nodes.items() if node.traits.has_body)]:
        graph.apply(edits.insert(graph, scope, {"remark": Node("note", settings={"text": WORDS})}, (0, 0))[0])
    return graph


@pytest.mark.parametrize("name", ["experts", "newton", "iris"])
def test_notes_at_any_depth_change_no_command_s_output(name, tmp_path, capsys):
    def outputs(graph):
        file, export = tmp_path / "graph.wg.json", tmp_path / "export.py"
        saving.save(graph, file)
        for command, *options in (["run"], ["run", "--json"], ["explain"], ["export", "-o", str(export)]):
            assert main([command, str(file), *options]) == 0
        printed = capsys.readouterr().out
        assert main(["train", str(file), "--steps", "2", "--json"]) == 0
        return printed, export.read_text("utf-8"), json.loads(capsys.readouterr().out)["losses"]

    assert outputs(with_notes_everywhere(name)) == outputs(opened(name))


@pytest.mark.parametrize("flaw", [{"text": 5}, {"width": "wide"}, {"colour": "red"}, {"value": 1}, {"in": ["x"]}])
def test_a_note_is_never_a_fault(flaw):
    canvas = Canvas(PRODUCT | {"n": NOTE | flaw}, "L")
    canvas.session.trace.require_sound()
    assert canvas.session.trace.node("w").grad == 2
    assert str((NOTE | flaw)["text"]) in [shape.text for shape in canvas.controller.scene.above if type(shape) is Text]


def test_a_note_offers_nothing_to_wire_or_to_make_the_loss():
    canvas = Canvas(PRODUCT | {"n": NOTE}, "L")
    canvas.session.selection = frozenset({"n"})
    assert (canvas.box("n").inputs, canvas.box("n").outputs, canvas.actions.can_make_loss()) == ({}, [], False)
    assert "no output 'n'" in trace_of(document({"n": NOTE}, "n")).file_faults[0]


def test_text_wraps_keeps_its_line_breaks_and_is_cut_when_endless():
    canvas = Canvas({"n": NOTE | {"text": "one two three four\n\nfive", "width": 110}})
    lines = [shape.text for shape in canvas.controller.scene.above if type(shape) is Text]
    assert lines == ["one two", "three four", "five"]
    assert Canvas({"n": NOTE | {"text": "word\n" * 100_000}}).box("n").rect.height < 1500


def test_a_note_is_copied_grouped_and_saved_like_any_node():
    canvas = Canvas(PRODUCT | {"n": NOTE}, "L")
    session = canvas.session
    session.selection = frozenset({"n"})
    canvas.actions.paste(canvas.actions.copy(), (900, 900))
    edit, group = grouping.group(session.document, ["n", "L"])
    assert session.apply(edit)
    saved = reading.loads(writing.dumps(session.document))
    notes = {path: node.settings["text"] for path, node in saved.nodes.items() if node.op == "note"}
    assert (len(notes), notes[f"{group}/n"], trace_of(saved).loss) == (2, WORDS, 6)


def test_unrolling_keeps_one_copy_of_a_note_and_expanding_passes_it_by():
    graph = with_notes_everywhere("newton")
    before, loop = trace_of(graph), next(path for path, node in graph.nodes.items() if node.op == "recurrent")
    graph.apply(unroll(graph, before, loop)[0])
    assert [node.op for node in graph.children().values()].count("note") == 2
    assert trace_of(graph).loss == pytest.approx(before.loss)
    assert expand_backward(document(PRODUCT | {"n": NOTE})).gradients == expand_backward(document(PRODUCT)).gradients


def test_a_note_covers_no_node_and_stays_by_its_own_through_layout():
    spread = {name: node | {"at": [900 * number, 0]} for number, (name, node) in enumerate(PRODUCT.items())}
    canvas = Canvas(spread, "L")
    canvas.actions.add_note(canvas.box("L").rect.centre)
    for _ in range(2):
        note = canvas.box("note").rect
        assert not any(note.meets(canvas.box(name).rect) for name in PRODUCT)
        assert note.centre[0] == pytest.approx(canvas.box("L").rect.centre[0], abs=1)
        assert note.gap(canvas.box("L").rect) < 150
        canvas.actions.auto_layout()
