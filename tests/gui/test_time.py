import pytest

from support.graphs import const, file_text, given, op, weight
from support.loops import decaying
from wiregrad.engine.authoring import layers
from wiregrad.graph import saving
from wiregrad.graph.document import Document


@pytest.fixture
def open_graph(open_editor, tmp_path):
    def start(nodes, loss):
        (file := tmp_path / "graph.wg.json").write_text(file_text(nodes, loss))
        return open_editor(file)

    return start


def header(editor, path):
    return editor.wait_for(lambda state: path in state["canvas"]["nodes"], path)["canvas"]["nodes"][path]["header"]


def select(editor, path):
    editor.click(header(editor, path))
    editor.wait_for(lambda state: state["inspector"]["node"] == path, f"{path} in the inspector")


def panel(editor, tab):
    return editor.wait_for(lambda state: state["training"]["tab"] == tab, f"the {tab} tab")["training"][tab]


def plotted(editor):
    return {path: [10**height for height in line[1]] for path, line in panel(editor, "time")["curves"].items()}


def step(editor):
    return editor.state()["time"]["loops"][-1]["step"]


def test_moving_through_time(open_graph):
    editor = open_graph(decaying(4), "loop.h")
    select(editor, "loop")
    assert (editor.value("inspector.steps"), editor.value("inspector.size")) == ("4", "1")
    assert plotted(editor) == {"loop/h": pytest.approx([1 / 16, 1 / 8, 1 / 4, 1 / 2])}
    assert editor.state()["time"]["loops"] == []

    editor.double_click(header(editor, "loop"))
    select(editor, "loop/h")
    assert (editor.value("inspector.value"), editor.value("inspector.grad")) == ("3", "+0.0625")
    left, top, width, _ = editor.widget("time.slider")["rect"]
    editor.drag((left + 8, top + 10), (left + width - 4, top + 10))
    assert (editor.value("inspector.value"), editor.value("inspector.grad")) == ("0.375", "+0.5")
    assert panel(editor, "time")["marked"] == [3]
    editor.key("Right", "Left")
    assert (step(editor), editor.value("inspector.out.0")) == (2, "+0.25")
    editor.click("time.back")
    assert step(editor) == 1
    left, top, width, height = editor.widget("time.plot")["rect"]
    editor.click((left + width - 20, top + height / 2))
    assert step(editor) == 3

    editor.fill("inspector.name", "state")
    state = editor.state()
    assert (state["selection"], state["document"]["loss"]) == (["loop/state"], "loop.state")
    editor.fill("inspector.name", "w")
    assert editor.state()["is_error"]
    assert editor.value("inspector.name") == "state"

    # The loss is 3·w⁴, and each step adds 3·w³ to its slope.
    select(editor, "loop/w")
    assert (editor.value("inspector.grad"), editor.value("inspector.total")) == ("+0.375", "+1.5")
    editor.fill("inspector.value", "0")
    assert "0 at 4 steps" in panel(editor, "time")["legend"][0]
    editor.fill("inspector.value", "1e200")
    assert "inf or NaN" in panel(editor, "time")["legend"][0]


def test_tuples_faults_log_and_profile(open_graph):
    body = {"table": weight([1, 2]), "i": const(5), "pick": op("take", "table", "i")}
    nodes = {
        "a": weight(2),
        "b": given([1, 2, 3]),
        "pair": op("pack", "a", "b"),
        "parts": op("unpack", "pair"),
        "y": op("mul", "parts.0", "parts.1"),
        "L": op("sum", "y"),
        "g": {"op": "group", "body": body, "out": {"y": "pick"}},
    }
    editor = open_graph(nodes, "L")
    for path in ("pair", "parts"):
        select(editor, path)
        assert (editor.value("inspector.value"), editor.value("inspector.member.0.grad")) == ("2", "+6")
        editor.click("inspector.member.1")
        assert (editor.value("inspector.value.0.2"), editor.value("inspector.grad.0.2")) == ("3", "2")

    editor.click("status.problems")
    assert editor.state()["selection"] == ["g/pick"]
    select(editor, "g/table")

    editor.click("training.tab.log")
    editor.wait_for(lambda state: [row["path"] for row in state["training"]["log"]["rows"]] == ["g/pick"], "the fault")
    editor.click("log.row.0")
    assert editor.state()["selection"] == ["g/pick"]
    select(editor, "g/i")
    editor.fill("inspector.value", "1")
    editor.click("log.clear")
    editor.click("log.updates")
    editor.click("training.step")
    update = {"path": "a", "step": 1, "text": "old 2     delta −0.6"}
    editor.wait_for(lambda state: update in state["training"]["log"]["rows"], "the update")

    editor.menu("View", "Profile")
    rows = editor.wait_for(lambda state: state["training"]["profile"]["rows"])["training"]["profile"]["rows"]
    assert {"y", "g", "g/pick"} <= {row["path"] for row in rows}
    editor.click("profile.row.0")
    assert editor.state()["selection"] == [rows[0]["path"]]


def test_comparing_cells_and_writing_text(open_editor):
    editor = open_editor()
    editor.menu("Examples", "vanishing")
    select(editor, "rnn")
    with editor.holding("shift"):
        editor.click(header(editor, "lstm"))
    norms = plotted(editor)
    assert norms["rnn/h"][0] < 1e-6 * norms["lstm/c"][0]

    editor.menu("Examples", "char_rnn")
    select(editor, "text")
    editor.key("bracketright", "bracketright", "t")
    learnt = "“gradients flow back through time.”"
    editor.wait_for(lambda state: state["inspector"]["shows"]["text"] == learnt, "the text")


def test_resizing_a_layer(open_editor, tmp_path):
    saving.save(Document(layers.new_layer("rnn", units=4)), file := tmp_path / "layer.wg.json")
    editor = open_editor(file)
    select(editor, "rnn")
    assert editor.tags("inspector.setting.unknown") == []
    before = int(editor.value("inspector.size"))
    editor.fill("inspector.layer.units", "0")
    assert "at least 1" in editor.state()["notice"]
    editor.fill("inspector.layer.units", "6")
    assert int(editor.value("inspector.size")) > before
    editor.key("ctrl+z")
    assert (editor.value("inspector.layer.units"), int(editor.value("inspector.size"))) == ("4", before)
    editor.click("inspector.open")
    assert editor.state()["time"]["loops"][0]["path"] == "rnn"
