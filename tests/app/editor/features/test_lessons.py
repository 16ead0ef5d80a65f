"""Every bundled lesson is taken twice over: with answers worked out here by hand, and with wrong ones."""

import math
import re
import time
import tomllib
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from support.desk import Desk
from support.graphs import document, file_text, given, op, trace_of
from wiregrad import assets
from wiregrad.editor.core.stepper import Stepper
from wiregrad.editor.draw.shapes import Text
from wiregrad.editor.draw.theme import THEME
from wiregrad.editor.draw.typeset.formulas import Style
from wiregrad.editor.draw.typeset.lines import Column
from wiregrad.editor.draw.typeset.prose import add_markdown
from wiregrad.editor.features.lessons.lesson import Choice
from wiregrad.editor.features.lessons.lesson_file import read_lesson
from wiregrad.editor.features.lessons.menu import CourseInEditor
from wiregrad.editor.features.lessons.notebook import Notebook
from wiregrad.engine.authoring import layers, opening, sources
from wiregrad.engine.teaching.routes import backward_calls, paths_to_loss
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import edits, reading, writing
from wiregrad.graph.document import Edit
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Node, id_of, join, scope_of


def put(path, value):
    return lambda graph: sources.assign(graph, path, value)


def rules(*chain):
    spelled = ({"rule": name, "rate" if name == "learning_rate" else "strength": size} for name, size in chain)
    optimizer = tuple(spelled)
    return lambda graph: edits.update_header(graph, optimizer=optimizer)


def rate(size):
    return "learning_rate", size


def train(steps):
    def edit(graph):
        trainer = Trainer(graph)
        for _ in range(steps):
            trainer.step()
        return trainer.snapshot().edit(graph)

    return edit


def build(loss=None, **nodes):
    made = {path: Node(name, dict(enumerate(inputs))) for path, (name, *inputs) in nodes.items()}
    return lambda graph: Edit(made, replace(graph.header, loss=loss or graph.header.loss))


def chain(*rules):
    return lambda graph: edits.update_header(graph, optimizer=rules)


def lr(size):
    return {"rule": "learning_rate", "rate": size}


ADAM = {"rule": "adam"}


def setting(*paths, **settings):
    def of(path, graph):
        is_layer = layers.layer_of(graph.nodes[path])
        return (
            layers.reconfigure(graph, path, **settings).edit if is_layer else edits.configure(graph, path, **settings)
        )

    return [partial(of, path) for path in paths]


def spliced(kind, source, reader, port="x", *others):
    """A new node or layer on a wire."""

    def edit(graph):
        path = join(scope_of(reader), f"{kind}_{id_of(reader)}")
        made = Edit({path: Node(kind, dict(enumerate([source, *others])))})
        (draft := graph.copy()).apply(made := made.then(edits.connect(graph, reader, port, id_of(path))))
        return made.then(opening.build_named(draft, [path])[0]) if kind in layers.LAYERS else made

    return edit


HIDDEN = [f"h{n}" for n in range(1, 7)]

# For each task in turn: a likely slip, and then the right answer or edit.
SOLUTIONS = {
    "01-slope": [
        (9.6, 3.1**2),
        ("0.61", "6.1"),
        (6.5, 6),
        (25, 10),
        (put("x", -4), put("x", -2)),
        ("Lower x", "Raise x"),
        (put("x", -1), put("x", 0)),
    ],
    "02-chain-rule": [
        (16, 8),
        (2, 16),
        (16, 32),
        (put("w", 2), put("x", 0)),
        (build(t=("tanh", "u")), build(e=("sub", "t", "y"))),
        ("w is nearly right", "tanh is flat at u = 6"),
    ],
    "03-shared-nodes": [
        (13, 10),
        (10, 13),
        (put("x", 0), put("x", -1.5)),
        (build("d", d=("add", "c", "x")), build("d", d=("add", "c", "c"))),
        ("400", "About a million"),
    ],
    "04-descent": [
        (-0.6, 0.6),
        (train(3), train(20)),
        (rules(rate(1)), rules(rate(0.5))),
        ("It swings, and settles", "It swings ever wider"),
        (rules(rate(0.1)), rules(rate(0.08))),
        ("The gentle direction, a", "The steep direction, b"),
    ],
    "05-penalties": [
        (rules(rate(0.1), ("l2", 0.5)), rules(("l2", 0.5), rate(0.1))),
        (3, 6 / 2.5),
        (rules(rate(0.1), ("l2", 0.4)), rules(rate(0.1), ("l2", 0.5))),
        (2.4, 0.86),
        (rules(("l2", 1), rate(0.1)), rules(("l1", 1), rate(0.1))),
        (2, 2.5),
        ("3", "6"),
    ],
    "06-matrices": [
        ("100×2", "2×2"),
        (5, 15),
        (6, 15),
        (put("x", [[0, 2], [3, 4], [-1, 1]]), put("x", [[-2, 2], [3, 4], [-1, 1]])),
        (1, 5),
        (3, 6),
    ],
    "07-softmax": [
        (0.3, 0.33),
        ("The largest goes to 1", "Nothing"),
        (-math.log(3), 1.1),
        (put("z", [8, 1, 0]), put("z", [2, 8, 0])),
        (0.67, -0.67),
        (train(2), train(80)),
    ],
    "08-through-time": [
        (8, 17),
        (27, 81),
        (put("w", 0.05), put("w", 0.15)),
        (put("w", 0.9), put("w", 1)),
        (3, 7),
        ("The first", "The last"),
    ],
    "09-momentum": [
        (1.08, 1.62),
        ("0.9 d", "10 d"),
        (chain(lr(0.02), {"rule": "momentum"}), chain({"rule": "momentum"}, lr(0.02))),
        (chain({"rule": "momentum", "beta": 0.3}, lr(0.02)), chain({"rule": "momentum", "beta": 0.7}, lr(0.02))),
        (-199, 0.9),
        (chain(ADAM, lr(0.0005)), chain(ADAM, lr(0.1))),
    ],
    "10-initialisation": [
        ("The rate is too low", "Each layer's gradient has the other's zeros as a factor"),
        (train(500), [*setting("h1", "scores", init="glorot"), train(3000)]),
        (put("k", 0.04), put("k", 0.2)),
        ("2/√n", "√(2/n)"),
        (setting(*HIDDEN, gain=6.0), setting(*HIDDEN, gain=1.0)),
        (train(1), train(1500)),
    ],
    "11-overfitting": [
        (train(20), train(5000)),
        ("It fell as well", "It fell, and then rose"),
        ("The lowest point cannot be found", "The test score would then flatter the network"),
        (setting("data", batch=30), setting("data", validation=0.25, batch=32)),
        (setting("data", batch=31), train(250)),
        (train(1000), [sources.reset, chain({"rule": "l2", "strength": 0.03}, ADAM, lr(0.01)), train(1000)]),
    ],
    "12-batch-norm": [
        ("-10 10 -10 10", "-1, 1, -1, 1"),
        ("1", "0"),
        ("Rounding", "It moves μ and σ"),
        (spliced("batch_norm", "h1.y", "h2"), spliced("batch_norm", "h2.y", "h3")),
        (train(1), train(600)),
        ("Those of that row", "Averages kept during training"),
    ],
    "13-convolution": [
        ("4 6 4 4", "[[4, 6], [4, 6]]"),
        ("23", "24"),
        (4, 6),
        ("1 1 1 1 1 1 1 1 1", "1 2 1; 2 4 2; 1 2 1"),
        (spliced("relu", "images.y", "filters"), spliced("max_pool2d", "filters.y", "flat")),
        (train(2), train(600)),
    ],
    "14-residual": [
        (0.1, 0.001),
        (spliced("add", "a", "b", 0, "w"), spliced("add", "a", "b", 0, "x")),
        ("0.3", "1.331"),
        (train(1), [sources.reset, spliced("add", "f.y", "blocks/block_1/out-y", 0, "x")]),
        (train(1), train(400)),
        ("0", "Its input"),
    ],
    "15-embeddings": [
        ("1 0 1 0 2 3", "2 3 2 3 1 0"),
        ("1 5 0 0 1 5", "1 5 0 0 2 10"),
        (train(3), train(500)),
        ("Neighbours in the alphabet", "Those that are followed by the same characters"),
        (train(300), [*setting("embedding", units=24), train(500)]),
    ],
    "16-attention": [
        (20, 30),
        (put("q", [0, 1]), put("q", [0, 5])),
        ("It grows", "It all but vanishes"),
        ("More units", "A way to tell the positions apart"),
        (train(400), [*setting("embedding", positions=True), train(600)]),
    ],
    "17-gpt": [
        ("About 1", "About 4.2"),
        (train(5), train(400)),
        ("It learned the book by heart", "Each position reads the next, which is its answer"),
        (setting("block", heads=2), setting("block", causal=True, heads=4)),
        (train(20), train(1000)),
        ("It turns to noise", "It repeats itself"),
    ],
    "18-generative": [
        (8, 12),
        ("Up", "Towards 0"),
        ("4", "2"),
        (build(loss_=("add", "copying", "penalty")), build("loss_")),
        (train(10), train(800)),
        ("Give the encoder a blank image", "Give the decoder plain noise"),
    ],
}


def sitting(folder):
    desk = Desk(folder)
    desk.course = CourseInEditor(desk.session, desk.files, desk, folder / "lessons")
    return desk


@pytest.fixture
def desk(tmp_path):
    return sitting(tmp_path)


def attempt(desk, move):
    if callable(move) or isinstance(move, list):
        for each in move if isinstance(move, list) else [move]:
            assert desk.session.apply(each(desk.session.document)), desk.session.notice
            desk.session.finish_fitting()
    else:
        desk.course.answer(str(move))
    settled(desk)


def settled(desk):
    while desk.session.poll() | desk.course.update():
        time.sleep(0.002)


@pytest.mark.parametrize(
    "path",
    [pytest.param(path, marks=[pytest.mark.slow] * (path.name > "10")) for path in assets.lessons()],
    ids=lambda path: path.name,
)
def test_each_task_refuses_a_slip_and_accepts_the_solution(desk, path):
    course, moves = desk.course, iter(SOLUTIONS[path.name.partition(".")[0]])
    course.open_path(path)
    for number, page in enumerate(course.lesson.pages):
        course.turn_to(number)
        desk.session.trace.require_sound()
        for task in page.tasks:
            wrong, right = next(moves)
            others = set(task.check.options) - {right} if isinstance(task.check, Choice) else ()
            settled(desk)
            for move in ("nan", wrong, *others):
                attempt(desk, move)
                assert course.task is task, f"{move} passed for: {task.ask}"
            attempt(desk, right)
            assert task in course.done, f"{task.ask} {course.feedback}"
            assert task.hint
    assert next(moves, None) is None
    assert course.progress(course.lesson.outline) == (len(course.lesson.tasks),) * 2


@pytest.mark.parametrize("count", [1, 4, 70])
def test_backward_calls_grow_with_n_when_summing_and_with_two_to_the_n_when_not(count):
    doublings = {f"n{i + 1}": op("add", f"n{i}", f"n{i}") for i in range(count)}
    graph = document({"n0": given(1), "aside": op("exp", "n0"), **doublings}, f"n{count}")
    trace = trace_of(graph)
    assert backward_calls(graph, trace, summing=True) == count
    assert backward_calls(graph, trace, summing=False) == 2**count - 1
    assert paths_to_loss(graph, trace)["n0"] == 2**count


def test_no_work_is_lost_to_a_lesson_or_to_its_next_graph(desk, tmp_path):
    course, session = desk.course, desk.session
    session.apply(Edit({"mine": Node("exp")}))
    course.open_path(course.bundled[2].path)
    assert course.lesson is None
    assert "mine" in session.document.nodes
    desk.answer("Discard")

    attempt(desk, put("x", 7))
    mine = writing.dumps(session.document)
    course.turn_to(1)
    assert (sorted(session.document.nodes), session.has_unsaved_work) == (["a", "b", "c", "room", "x"], False)
    course.turn_to(0)
    assert writing.dumps(session.document) == mine
    course.restore_graph()
    assert session.document.nodes["x"].value == 2
    session.undo()
    assert writing.dumps(session.document) == mine

    desk.save_as(tmp_path / "first.wg.json")
    attempt(desk, put("x", 8))
    course.turn_to(1)
    assert course.page_number == 0
    desk.answer("Save")
    assert (course.page_number, session.path) == (1, None)
    assert reading.read(tmp_path / "first.wg.json").nodes["x"].value == 8

    desk.files.new()
    course.update()
    assert course.lesson is None


def test_a_later_sitting_has_the_ticks_the_page_and_the_graphs_until_the_lesson_is_started_over(desk, tmp_path):
    desk.course.open_path(desk.course.bundled[2].path)
    attempt(desk, 10)
    attempt(desk, put("x", 7))
    desk.course.turn_to(1)
    attempt(desk, put("x", 5))
    desk.course.open_path(desk.course.bundled[3].path)
    assert (desk.answers, desk.course.lesson.title) == (None, "Gradient descent")

    later = sitting(tmp_path)
    course = later.course
    assert course.progress(course.bundled[2]) == (1, 5)
    course.open_path(course.bundled[2].path)
    assert (course.page_number, later.session.document.nodes["x"].value) == (1, 5)
    course.turn_to(0)
    assert later.session.document.nodes["x"].value == 7
    course.start_over()
    assert course.progress(course.lesson.outline) == (1, 5)
    later.answer("Start over")
    assert (later.session.document.nodes["x"].value, course.progress(course.lesson.outline)) == (2, (0, 5))
    assert sitting(tmp_path).course.progress(course.lesson.outline) == (0, 5)


def test_an_edit_is_kept_though_the_editor_never_closes(desk, tmp_path, monkeypatch):
    monkeypatch.setattr("wiregrad.editor.features.lessons.course._KEEP_EVERY_SECONDS", 0)
    desk.course.open_path(desk.course.bundled[0].path)
    attempt(desk, put("x", 7))
    assert not desk.session.has_unsaved_work
    later = sitting(tmp_path)
    later.course.open_path(later.course.bundled[0].path)
    assert later.session.document.nodes["x"].value == 7


def test_where_no_notebook_can_be_kept_the_student_is_asked_to_save(desk, tmp_path):
    (tmp_path / "lessons").touch()
    desk.course.open_path(desk.course.bundled[0].path)
    attempt(desk, put("x", 7))
    desk.files.new()
    assert "Save" in desk.answers


def test_a_question_that_names_its_optimizer_is_marked_by_that_one(desk):
    desk.course.open_path(desk.course.bundled[3].path)
    attempt(desk, rules(rate(0.2)))
    assert desk.course.answer("6 * 0.1")


def test_an_answer_follows_the_live_graph_and_says_when_it_cannot(desk):
    course = desk.course
    course.open_path(course.bundled[0].path)
    attempt(desk, lambda graph: edits.delete(graph, ["f"]))
    assert not course.answer("9.61")
    assert "no node 'f'" in course.feedback
    attempt(desk, build("f", f=("neg", "x")))
    assert not course.answer("9.61")
    assert course.answer("−3.1")


GRAPH = file_text({"x": given([1, 2]), "L": op("sum", "x")})
START = f"wiregrad_lesson = 1\ntitle = 'T'\n[[page]]\ntitle = 'P'\ntext = ''\ngraph = '''{GRAPH}'''\n"
TASK = START + "[[page.task]]\nask = 'Q'\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title = ", "not valid TOML"),
        ("title = 'T'", "lacks the format version"),
        (START.replace("lesson = 1", "lesson = 3"), "format version 3"),
        (START.replace("text =", "txet ="), "page 1: unknown key 'txet'; did you mean 'text'?"),
        (START + "[[page]]\ntitle = 'P'\ntext = ''\ngraph = 'gone.wg.json'", "page 2: 'graph': .*gone.wg.json: cannot"),
        (START + "nudge = ['y']", "'nudge': unknown node 'y'"),
        (TASK, "page 1: task 1: it needs exactly one of"),
        (TASK + "answer = { grad = 'xx' }", "task 1: unknown node 'xx'; did you mean 'x'?"),
        (TASK + "answer = { grad = 'x', cell = [2] }", r"has shape \[2\], which cell = \[2\] does not fit"),
        (TASK + "answer = { graph = '__import__(\"os\")' }", "unknown quantity"),
        (TASK + "answer = { graph = 'loss', with = { x = 'two' } }", "must be a number"),
        (TASK + "answer = { graph = 'loss', with = { L = 1 } }", "'L' is computed"),
        (TASK + "answer = { graph = 'loss', after_steps = 1000000 }", "up to 1,000"),
        (TASK + "options = ['a', 'b']\ncorrect = 'c'", "'correct': unknown option 'c'"),
        (TASK + "goal = [{ graph = 'loss' }]", "goal 1: it needs a range"),
        (TASK + "goal = [{ wire = ['x', { op = 'tan_h' }] }]", "did you mean 'tanh'"),
        (TASK + "goal = [{ rules = [{ rule = 'l2', strenght = 1 }] }]", "rules 1: unknown key 'strenght'"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_mistake_is_named_with_its_place(tmp_path, text, message):
    path = tmp_path / "mine.lesson.toml"
    path.write_text(text, "utf-8")
    with pytest.raises(WiregradError, match=f"mine.lesson.toml: .*{message}"):
        read_lesson(path)


def test_the_lesson_in_the_manual_can_be_taken(desk, tmp_path):
    manual = (Path(__file__).parents[4] / "docs/course.md").read_text("utf-8")
    (tmp_path / "mine.toml").write_text(re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)[0], "utf-8")
    desk.course.open_path(tmp_path / "mine.toml")
    for move in (math.exp(2), "Never", put("x", 0)):
        attempt(desk, move)
    assert desk.course.progress(desk.course.lesson.outline) == (3, 3)


def test_an_answer_may_have_a_decimal_comma_but_may_not_miss_a_small_branch(desk, tmp_path):
    nodes = {"x": given(1), "k": given(2.5), "small": given(0.01), "u": op("mul", "x", "k")}
    graph = file_text(nodes | {"v": op("mul", "x", "small"), "L": op("add", "u", "v")})
    (path := tmp_path / "own.lesson.toml").write_text(TASK.replace(GRAPH, graph) + "answer = { grad = 'x' }")
    desk.course.open_path(path)
    assert not desk.course.answer("2,5")
    assert "missed the branch through v" in desk.course.feedback
    assert desk.course.answer("2,51")


def lesson_of(desk, tmp_path, text):
    (path := tmp_path / "own.lesson.toml").write_text(text, "utf-8")
    desk.course.open_path(path)
    return desk.course


def shown_text(markdown):
    add_markdown(column := Column(2000), markdown, Style(15, THEME.text))
    return [shape.text for shape in column.shapes if isinstance(shape, Text)]


def test_a_lesson_of_version_1_reads_as_it_did(desk, tmp_path):
    words = "w*x*y costs $5$, <b>a_b_c</b> `x` 1. # [a](b) &amp;"
    course = lesson_of(desk, tmp_path, START.replace("text = ''", f"text = '''- {words}\n\n    a = *b*'''"))
    assert shown_text(course.page.text) == [f"- {words}", "a = *b*"]


def test_ticks_from_before_the_lessons_were_typeset_are_kept(desk, tmp_path):
    old = Path(__file__).parents[3] / "formats/lesson1/02-chain-rule.lesson.toml"
    pages, outline = tomllib.loads(old.read_text("utf-8"))["page"], desk.course.bundled[1]
    answers = {f"{page['title']}: {task['ask']}": "8" for page in pages for task in page["task"]}
    assert Notebook(answers=answers).write(tmp_path / "lessons", outline)
    assert desk.course.progress(outline) == (6, 6)
    assert len(read_lesson(old).tasks) == 6


def test_a_matrix_answer_gets_the_hints_of_practice_and_ends_in_its_working(desk, tmp_path):
    graph = file_text({"x": given([[1, 2], [3, 4]]), "s": op("square", "x"), "L": op("sum", "s")})
    course = lesson_of(desk, tmp_path, TASK.replace(GRAPH, graph) + "answer = { grad = 'x' }")
    task = course.task
    for typed, hint in [
        ("2 4", "2×2 numbers"),
        ("1 2 3 4", "the value of x"),
        ("2 4 6 9", "1 of the 4"),
        ("-2 -4 -6 -8", "sign"),
    ]:
        assert not course.answer(typed)
        assert hint in course.feedback
    course.give_up()
    assert course.task is None
    assert "share = g ⊙ (2·x) = [[2, 4], [6, 8]]" in [line.text for line in course.working(task)]


def test_a_page_hides_its_gradients_until_it_is_answered(desk, tmp_path):
    course = lesson_of(
        desk, tmp_path, START + "hide_gradients = true\n" + TASK.removeprefix(START) + "answer = { grad = 'x' }"
    )
    assert desk.session.shown.node("x").grad is None
    with pytest.raises(WiregradError, match="hidden"):
        Stepper(desk.session).go(1)
    assert course.answer("1 1")
    assert desk.session.shown.node("x").grad.tolist() == [1, 1]


def test_a_page_notices_a_change_that_it_did_not_ask_for(desk):
    course = desk.course
    course.open_path(course.bundled[2].path)
    assert course.change == ""
    attempt(desk, put("x", 7))
    assert course.change == "'x' no longer has the value that this page started with."
    attempt(desk, 10)
    attempt(desk, 13)
    assert course.change == "", "the task at hand asks to move x"
    attempt(desk, lambda graph: edits.delete(graph, ["u"]))
    assert "'u', which has gone" in course.change
    course.restore_graph()
    assert course.change == ""


def test_a_formula_that_cannot_be_set_is_named_with_its_page(tmp_path):
    (path := tmp_path / "mine.toml").write_text(
        START.replace("lesson = 1", "lesson = 2").replace("text = ''", r"text = '$\fract12$'")
    )
    with pytest.raises(WiregradError, match=r"page 1: 'text': .*unknown command \\fract"):
        read_lesson(path)


def test_an_accuracy_is_read_out_in_per_cent_as_the_tasks_ask_for_it(desk):
    desk.course.open_path(desk.course.bundled[9].path)
    settled(desk)
    assert desk.course.readouts == ["50%"]
