import pytest

from support.canvas import Canvas
from support.graphs import const, given, op
from support.structures import rnn
from wiregrad.editor.canvas import spotlight
from wiregrad.editor.core import inspection
from wiregrad.editor.core.stepper import SECONDS_PER_STEP, Stepper
from wiregrad.editor.draw.equations import sheet
from wiregrad.editor.draw.shapes import Text
from wiregrad.editor.draw.text import text_width
from wiregrad.editor.features.loops import timeline
from wiregrad.editor.features.stepping.explanations import explanations
from wiregrad.editor.features.stepping.practice import Practice
from wiregrad.engine.authoring import sources
from wiregrad.graph import edits
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import scope_of

SHARED = {"x": given(3), "five": const(5), "seven": const(7), "u": op("square", "x"), "v": op("mul", "x", "five")}
SHARED |= {"s": op("add", "u", "v"), "L": op("mul", "s", "seven"), "aside": op("sin", "x")}


def opened(nodes=SHARED, loss="L"):
    canvas = Canvas(nodes, loss)
    return canvas, Stepper(canvas.session), Practice(canvas.session)


def said(canvas, stepper, practice):
    shown = explanations(canvas.session, stepper, practice)
    return [term.labelled.text for explanation in shown for term in (explanation.heading, *explanation.lines)]


def test_values_appear_in_turn_and_a_shared_node_holds_a_running_sum():
    canvas, stepper, practice = opened()
    stepper.step(1)
    assert "168" not in canvas.texts()
    stepper.to_turn()
    assert "168" in canvas.texts()
    assert "grad" not in canvas.texts()
    stepper.to_end()
    assert canvas.box("x").reading.grad == 77
    stepper.step(-1)
    assert canvas.box("x").reading.grad in (35, 42)
    assert "1 of 2 shares" in canvas.texts()
    assert said(canvas, stepper, practice)[-1].endswith("x waits for 1 more share")
    stepper.toggle()
    assert canvas.box("x").reading.grad == 77


def test_playing_keeps_its_pace_and_stops_at_the_end():
    _, stepper, _ = opened()
    stepper.play_or_pause(0)
    stepper.tick(SECONDS_PER_STEP / 2)
    assert (stepper.is_playing, stepper.position) == (True, 0)
    for beat in range(1, 30):
        stepper.tick(beat * (SECONDS_PER_STEP + 0.01))
        assert stepper.position == min(beat, len(stepper.walk.moments))
    assert not stepper.is_playing


def test_an_edit_keeps_the_step_or_else_the_one_before():
    canvas, stepper, _ = opened()
    session = canvas.session
    stepper.go(stepper.walk.turn + 3)
    moment = stepper.moment
    session.apply(sources.assign(session.document, "x", frozen_array(4.0)))
    assert stepper.moment == moment
    assert canvas.box("L").reading.value == 252
    session.apply(edits.delete(session.document, ["aside"]))
    assert stepper.moment == moment
    session.apply(edits.delete(session.document, ["L"]))
    assert stepper.position == stepper.walk.turn > 0


def test_the_view_follows_into_a_loop_and_back_through_time():
    canvas, stepper, _ = opened(rnn())
    canvas.workspace.resize(500, 300)
    backward_times = []
    for position in range(1, len(stepper.walk.moments) + 1):
        stepper.go(position)
        moment, board = stepper.moment, canvas.workspace.board
        assert (board.scope, board.times) == (scope_of(moment.path), moment.times)
        pointed_out = next(spotlight.ring(board)).rect
        assert canvas.workspace.camera.view.holds(pointed_out.centre)
        backward_times += moment.times * (moment.kind == "share")
    assert backward_times == sorted(backward_times, reverse=True)
    assert len(set(backward_times)) > 2


def test_selecting_a_node_finds_the_paths_of_its_gradient_and_no_dead_end():
    board = opened()[0].workspace.board
    ends = {(wire.source, wire.path) for wire in spotlight.gradient_paths(board, "x")}
    assert ends == {("x", "u"), ("x", "v"), ("u", "s"), ("v", "s"), ("s", "L")}


def test_practice_hides_what_is_still_to_come_and_keeps_the_score():
    canvas, stepper, practice = opened()
    practice.start()
    assert [question.source for question in practice.questions] in (["s", "u", "v", "x"], ["s", "v", "u", "x"])
    practice.answer("seven")
    practice.answer("7")
    practice.reveal()
    practice.skip()
    assert practice.symbol(practice.question) == "∂L/∂x"
    canvas.session.choose_wire(("u", 0))
    visible = " ".join([*canvas.texts(), *said(canvas, stepper, practice)])
    assert "+7" in visible
    assert not any(secret in visible for secret in ("77", "42", "35"))
    assert inspection.reading(canvas.session, "x").grad is None
    assert not any(art.flows for art in canvas.controller.scene.wires if art.wire.source == "x")
    practice.answer("42")
    assert practice.question.source == "x"
    assert "branch through v" in practice.feedback.text
    practice.answer("77")
    assert practice.question is None
    assert "+77" in canvas.texts()
    assert practice.tally == dict.fromkeys(["right at once", "right after a hint", "revealed", "skipped"], 1)


def test_the_plot_of_a_loops_gradients_fills_in_from_the_last_step():
    canvas, stepper, practice = opened(rnn())

    def plotted():
        return timeline.memory_curves(canvas.session, {"rnn": ()})[0].points()[0]

    every_step = plotted()
    stepper.go(stepper.walk.position_after(stepper.walk.arrivals("rnn/h", (1,))[-1]))
    assert plotted() == every_step[1:] != []
    practice.start()
    assert plotted() == []


def test_practice_takes_several_selected_nodes_and_asks_the_same_again():
    canvas, _, practice = opened()
    canvas.session.selection = frozenset({"x"})
    practice.start()
    assert len(practice.questions) == 4
    canvas.session.selection = frozenset({"x", "u", "five"})
    practice.start()
    assert [question.source for question in practice.questions] == ["u", "x"]
    assert [inspection.reading(canvas.session, path).grad for path in "sux"] == [7, None, None]
    practice.answer("7")
    practice.answer("77")
    assert practice.score == "Done. Of 2 gradients: 2 right at once."
    canvas.session.selection = frozenset()
    practice.start_again()
    assert practice.score.startswith("Question 1 of 2")
    canvas.session.selection = frozenset({"five", "aside"})
    with pytest.raises(WiregradError, match="the selection has none"):
        practice.start()


def test_practice_of_a_selection_in_a_loop_keeps_to_the_time_step_on_show():
    canvas, _, practice = opened(rnn())
    session = canvas.session
    (loop,) = (path for path, node in session.document.nodes.items() if node.op == "recurrent")
    session.enter(loop)
    session.set_time(loop, 1)
    session.selection = frozenset(path for path in session.document.nodes if scope_of(path) == loop)
    practice.start()
    assert {question.times for question in practice.questions} == {(1,)}


def test_practice_says_why_it_cannot_start():
    with pytest.raises(WiregradError, match="needs a loss"):
        opened(loss=None)[2].start()
    with pytest.raises(WiregradError, match="at most 9"):
        opened({"x": given([1] * 10), "L": op("sum", "x")})[2].start()


def test_the_sheet_sets_a_jacobian_as_a_grid_within_its_width():
    nodes = {"z": given([0.5, -1, 2]), "p": op("softmax", "z"), "q": op("square", "p"), "L": op("sum", "q")}
    canvas, stepper, practice = opened(nodes)
    canvas.session.choose_wire(("p", 0))
    (explanation,) = explanations(canvas.session, stepper, practice)
    texts = [shape for shape in sheet([explanation], 260, 20).shapes if isinstance(shape, Text)]
    unsigned = [shape for shape in texts if shape.text != "−"]
    end = next(place for place, shape in enumerate(unsigned) if shape.text.startswith("GRADIENT"))
    cells = unsigned[end - 9 : end]
    assert [float(cell.text) for cell in cells] == pytest.approx(abs(explanation.jacobian.ravel()), 1e-3)
    assert len({round(cell.at[1]) for cell in cells}) == 3
    assert all(t.at[0] + (1 - t.align) * text_width(t.text, t.size, t.bold, t.face) <= 260.01 for t in texts)
