import random

import pytest

from support.canvas import Canvas
from support.graphs import given, op, trace_of, weight
from support.held import Held
from support.large import stack
from wiregrad.api import opened
from wiregrad.editor.canvas import boxes
from wiregrad.editor.core import inspection, live_pass
from wiregrad.editor.core.forward_mode import ForwardMode
from wiregrad.editor.core.run.trainer import BackgroundTrainer
from wiregrad.editor.features.exporting.pictures import Manner, picture_of, save_page
from wiregrad.engine import lowering
from wiregrad.engine.authoring import layers, sources
from wiregrad.engine.run.trace import Flow
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import edits, reading, writing
from wiregrad.graph.document import Edit
from wiregrad.graph.node import Node, id_of, scope_of

SQUARE = {"w": weight(2), "L": op("square", "w")}


class Slow(Canvas):
    def __init__(self, monkeypatch, graph=None):
        super().__init__(SQUARE, "L")
        if graph:
            self.session.open(graph)
        self.held = Held(self.session, monkeypatch)
        self.finish_pass = self.held.finish_one

    @property
    def passes(self):
        return self.held.count

    def assign(self, value):
        self.session.apply(sources.assign(self.session.document, "w", value))
        self.session.poll()


@pytest.fixture
def slow(monkeypatch):
    return Slow(monkeypatch)


def test_a_move_computes_nothing_and_a_value_does_not_lower_again():
    session = Canvas(SQUARE, "L").session
    first = session.trace
    session.apply(edits.move(session.document, {"w": (5, 5)}))
    assert session.trace is first
    session.apply(sources.assign(session.document, "w", 3))
    assert (session.trace.loss, session.trace.lowered is first.lowered) == (9, True)
    session.apply(sources.assign(session.document, "w", [1, 2]))
    assert session.trace.loss == 5


def test_a_fast_graph_is_never_stale():
    session = Canvas(SQUARE, "L").session
    session.wait_at_most(60)
    session.apply(sources.assign(session.document, "w", 3))
    assert (session.is_stale, session.poll(), session.trace.loss) == (False, False, 9)


def test_a_slow_graph_skips_to_the_newest_edit(slow):
    for value in (3, 5, 7):
        slow.assign(value)
    assert slow.workspace.board.is_stale
    assert {"7", "4"} <= {*slow.texts()}, "the dragged number is current, and the loss is not"
    slow.finish_pass()
    assert (slow.workspace.board.is_stale, slow.session.trace.loss) == (True, 9)
    slow.finish_pass()
    assert (slow.workspace.board.is_stale, slow.passes) == (False, 2)
    assert "49" in slow.texts()


def test_a_node_can_be_moved_during_a_pass(slow):
    slow.assign(3)
    header = slow.box("L").header
    slow.drag(header.centre, header.shifted(0, 200).centre)
    assert slow.box("L").header == header.shifted(0, 200)
    slow.finish_pass()
    assert (slow.session.is_stale, slow.session.trace.loss, slow.passes) == (False, 9, 1)


def test_a_rewired_graph_keeps_its_numbers_until_the_newest_structure_has_run(slow):
    slow.assign(3)
    for top in ("square", "neg"):
        slow.session.apply(Edit({"n": Node("neg", {0: "w"}, at=(0, 300)), "L": Node(top, {0: "n"}, at=(400, 300))}))
        assert (slow.workspace.board.is_stale, slow.box("n").reading.flow) == (True, Flow.PENDING)
        assert slow.box("w").reading.grad == 4
    slow.held.finish_all()
    assert (slow.session.is_stale, slow.session.trace.loss, slow.box("n").reading.value) == (False, 3, -3)
    assert slow.passes == 2


def widen(session, units):
    session.apply(layers.reconfigure(session.document, "d0", units=units).edit)


def test_layers_are_fitted_in_the_background_and_undone_with_the_edit_that_called_for_it(monkeypatch):
    slow = Slow(monkeypatch, stack(1, 8))
    session, before = slow.session, slow.texts() and slow.file()
    widen(session, 5)
    slow.session.poll()
    session.apply(edits.move(session.document, {"d1": (7, 7)}))
    assert session.document.nodes["d1/W"].value.shape == (8, 8)
    slow.held.finish_all()
    assert (session.document.nodes["d1/W"].value.shape, session.document.nodes["d1"].at) == ((5, 8), (7, 7))
    session.undo()
    slow.held.finish_all()
    assert session.trace.loss == trace_of(session.document).loss is not None
    session.undo()
    slow.held.finish_all()
    assert (slow.file(), session.history.can_undo) == (before, False)
    for _ in range(2):
        session.redo()
        slow.held.finish_all()
        assert session.trace.loss == trace_of(session.document).loss is not None


def test_a_run_waits_for_the_fit_and_lowers_nothing_itself(monkeypatch):
    slow = Slow(monkeypatch, stack(1, 8))
    trainer = BackgroundTrainer(slow.session)
    widen(slow.session, 5)
    trainer.pace.stop_after, trainer.pace.steps_per_second = 3, 1000
    trainer.start()
    assert trainer.running_thread is None
    slow.held.finish_all()
    monkeypatch.setattr(lowering, "Context", None)
    trainer.poll()
    (thread := trainer.running_thread).join()
    assert (thread.report.fault, thread.report.snapshot.step) == ("", 3)
    assert thread.assessments[-1][1].exhibit.kind == "boundary"


def test_tangents_follow_in_the_background_and_no_gradient_stands_in_for_them(slow):
    ForwardMode(slow.session).start("w")
    assert (slow.box("L").reading.value, slow.box("L").reading.grad) == (4, None)
    slow.held.finish_all()
    assert (slow.box("L").reading.grad, slow.workspace.board.is_stale) == (4, False)
    slow.assign(3)
    slow.finish_pass()
    assert (slow.box("L").reading.grad, slow.workspace.board.is_stale) == (4, True)
    slow.held.finish_all()
    assert (slow.box("L").reading.grad, slow.workspace.board.is_stale) == (6, False)


def test_a_pass_that_fails_is_reported_once_and_leaves_no_old_number(slow, monkeypatch):
    slow.assign(3)
    trace = live_pass.Trace

    def short_of_memory(plan, document, arguments):
        if document.nodes:
            raise MemoryError
        return trace(plan, document, arguments)

    monkeypatch.setattr(live_pass, "Trace", short_of_memory)
    with pytest.raises(MemoryError):
        slow.finish_pass()
    assert (slow.session.poll(), slow.session.trace.loss, slow.session.trace.node("L").value) == (False, None, None)
    monkeypatch.setattr(live_pass, "Trace", trace)
    slow.assign(5)
    slow.held.finish_all()
    assert slow.session.trace.loss == 25


@pytest.mark.parametrize("name", ["circuit", "xor", "experts", "iris", "reverse"])
def test_any_edit_can_be_drawn_and_inspected_before_its_pass(name, monkeypatch):
    slow, chance = Slow(monkeypatch, opened(name)), random.Random(name)
    session = slow.session
    for _ in range(12):
        document = session.document
        path = chance.choice(sorted(document.nodes))
        session.reveal(path)
        other, ports = chance.choice(sorted(document.children(scope_of(path)))), [*document.nodes[path].inputs]
        if ports and chance.random() < 0.6 and not document.nodes[other].traits.is_sink:
            session.apply(edits.connect(document, path, chance.choice(ports), id_of(other)))
        else:
            chance.choice([slow.actions.duplicate, slow.actions.delete, session.undo])()
        slow.workspace.frame(slow.workspace.board.paths)
        assert slow.texts() or not slow.workspace.board.paths
        for inner in document.children(session.scope):
            inspection.fault_of(document, session.trace, inner)
        if chance.random() < 0.4:
            slow.held.finish_all()
    slow.held.finish_all()
    fresh = trace_of(reading.loads(writing.dumps(session.document)))
    assert (session.trace.loss, session.trace.faults) == (fresh.loss, fresh.faults)


def test_a_picture_is_current_and_an_older_pass_does_not_replace_its_numbers(slow, tmp_path):
    slow.assign(3)
    slow.assign(7)
    save_page(picture_of(slow.session, Manner()), picture := tmp_path / "graph.svg")
    assert ">49<" in picture.read_text()
    slow.held.finish_all()
    assert (slow.session.is_stale, slow.session.trace.loss) == (False, 49)


def test_a_new_value_measures_only_the_nodes_in_view(monkeypatch):
    links = {f"n{i}": op("neg", f"n{i - 1}" if i else "w") for i in range(2000)}
    canvas, measured, measure = Canvas({"w": weight(2), **links}, "n1999"), [], boxes.measure
    assert "2" in canvas.texts()
    monkeypatch.setattr(boxes, "measure", lambda *arguments: measured.append(arguments[2]) or measure(*arguments))
    canvas.session.apply(sources.assign(canvas.session.document, "w", 3))
    assert "3" in canvas.texts()
    assert 0 < len(measured) < 20


def test_a_pan_keeps_the_scene_until_something_comes_or_goes():
    canvas = Canvas(SQUARE, "L")
    scene, camera = canvas.controller.scene, canvas.workspace.camera
    canvas.workspace.camera = camera.pinned(camera.origin, (10, 10))
    assert canvas.controller.scene is scene
    canvas.workspace.camera = camera.pinned(camera.origin, (5000, 0))
    assert canvas.texts() == []


def test_the_canvas_shows_either_mode():
    nodes = {"x": weight([1.0] * 50), "d": op("dropout", "x", rate=0.5), "L": op("sum", "d")}
    session = Canvas(nodes, "L").session
    assert (session.trace.loss, session.trace.lowered.program.depends_on_mode) == (50, True)
    session.switch_mode()
    assert {*session.trace.node("x").grad} == {0, 2}
    assert session.trace.loss == Trainer(session.document).step()
    session.switch_mode()
    assert session.trace.loss == 50
    assert not trace_of(stack(1, 4)).lowered.program.depends_on_mode


def test_the_inspector_names_the_axes_that_are_known():
    nodes = {"x": given([[1, 2]]) | {"axes": ["batch", "feature"]}, "w": weight([1, 2]), "L": op("neg", "x")}
    session = Canvas(nodes, "L").session
    names = [inspection.axis_names(session, path, inspection.members(session, path)[0]) for path in "Lw"]
    assert names == ["batch × feature", ""]
