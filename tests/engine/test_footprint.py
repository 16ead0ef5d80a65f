"""The limit on a whole pass."""

import json
import re
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from wiregrad import assets
from wiregrad.api import opened
from wiregrad.cli import main
from wiregrad.editor.core.session import Session
from wiregrad.editor.shell import commands
from wiregrad.engine.run.footprint import footprint
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.teaching.tangents import Tangents
from wiregrad.engine.train.predictor import Predictor
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import edits, limits, reading
from wiregrad.graph.errors import WiregradError


def text_of(nodes, loss="L", **header):
    return json.dumps({"wiregrad": 1, "nodes": nodes, "loss": loss, **header})


def square(side):
    """`t0` is a matrix, from a file that holds only a column."""
    column = {"op": "weight", "value": [[0.5]] * side}
    return {"a": column, "b": {"op": "transpose", "in": ["a"]}, "t0": {"op": "mul", "in": ["a", "b"]}}


def chain(side, length=11):
    links = {f"t{n + 1}": {"op": "neg", "in": [f"t{n}"]} for n in range(length)}
    return square(side) | links | {"L": {"op": "mean", "in": [f"t{length}"]}}


def loop(side, steps):
    body = {"h": {"op": "memory", "next": "new"}, "new": {"op": "tanh", "in": ["h"]}}
    repeated = {"op": "recurrent", "steps": steps, "in": {"h": "t0"}, "body": body}
    return square(side) | {"loop": repeated, "L": {"op": "mean", "in": ["loop.h"]}}


def branch(side):
    arms = {name: {"op": "exp", "in": ["t0"]} for name in ("yes", "no")}
    choice = {"one": {"op": "const", "value": 1}, "if": {"op": "if", "in": ["one", "yes", "no"]}}
    return square(side) | arms | choice | {"L": {"op": "mean", "in": ["if"]}}


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(text_of(chain(200)), id="chain"),
        pytest.param(text_of(chain(200), dtype="float32"), id="float32"),
        pytest.param(text_of(loop(100, 30)), id="loop"),
        pytest.param(text_of(loop(1, 500)), id="loop of scalars"),
        pytest.param(text_of(branch(200)), id="branch"),
        pytest.param(assets.examples()["reverse"].read_text("utf-8"), id="attention"),
    ],
)
def test_the_estimate_is_near_what_a_pass_takes(text):
    document = reading.loads(text)
    plan = Plan(document)
    Trace(plan, document)  # Compiles the kernels.
    estimate = footprint(plan.block, plan.lowered.dtype.itemsize).total()
    assert 0.6 < estimate / peak_of(lambda: Trace(plan, document)) < 1.4


COMMANDS = ["run", "run --profile", "check", "explain", "render -o g.svg", "train --steps 1", "export -o m.py --verify"]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("nodes", [chain(1000), loop(300, 100)], ids=["chain", "loop"])
def test_a_command_refuses_before_it_allocates(command, nodes, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(limits.PASS_LIMIT_VARIABLE, "0.1")
    (tmp_path / "g.wg.json").write_text(text_of(nodes))
    name, *options = command.split()
    statuses = []
    assert peak_of(lambda: statuses.append(main([name, "g.wg.json", *options]))) < 8e6
    message = capsys.readouterr().err
    assert (statuses, message.count("\n"), message.startswith("wiregrad: g.wg.json: ")) == ([1], 1, True)
    assert "over the limit of 0.1 GiB (set WIREGRAD_PASS_GIB" in message
    assert [file.name for file in tmp_path.iterdir()] == ["g.wg.json"]


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_many_tensors_that_are_each_allowed_are_refused_together(tmp_path):
    (file := tmp_path / "g.wg.json").write_text(text_of(chain(10_000)))
    limited = ["sh", "-c", 'ulimit -v 6000000; exec "$@"', "sh", sys.executable, "-m", "wiregrad", "run", file]
    done = subprocess.run(limited, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith(f"wiregrad: {file}: node 't0': the whole pass needs ")
    # 12 values and at least as many gradients, of 0.745 GiB each.
    assert 24 * 0.745 < float(re.search(r"needs (.*) GiB, over the limit of 8 GiB", done.stderr)[1]) < 21


def test_the_editor_marks_the_largest_node_and_computes_once_there_is_room(monkeypatch):
    monkeypatch.setenv(limits.PASS_LIMIT_VARIABLE, "0.001")
    session = Session()
    session.open(reading.loads(text_of(chain(100))))
    assert ([*session.trace.faults], session.trace.loss, session.trace.node("t5").value) == (["t0"], None, None)
    for refused in (Trainer, lambda document: Tangents(document, session.trace, "a")):
        with pytest.raises(WiregradError, match=r"over the limit of 0\.001 GiB"):
            refused(session.document)

    session.apply(edits.update(session.document, "t0", inputs={0: "a", 1: "a"}))
    assert (session.trace.problems, session.trace.loss) == ([], -0.25)
    session.undo()
    assert session.trace.loss is None
    next(c for c in commands.options(session) if "pass" in c.menu and c.title == "2 GiB").run()
    assert (session.trace.problems, session.trace.loss) == ([], -0.25)


def test_predictions_take_no_more_rows_at_once_than_fit(monkeypatch):
    document = opened("digits_cnn")
    rows = np.random.default_rng(0).normal(size=(512, 64))
    at_once = Predictor(document).outputs(rows)
    monkeypatch.setenv(limits.PASS_LIMIT_VARIABLE, "0.002")
    predictor, found = Predictor(document), []
    assert peak_of(lambda: found.append(predictor.outputs(rows))) < 2 * 0.002 * 2**30
    np.testing.assert_allclose(found[0], at_once, atol=1e-5)


def test_a_limit_that_is_no_number_is_refused(monkeypatch, capsys):
    monkeypatch.setenv(limits.PASS_LIMIT_VARIABLE, "lots")
    assert main(["run", "circuit"]) == 1
    assert "WIREGRAD_PASS_GIB must be a positive number" in capsys.readouterr().err
