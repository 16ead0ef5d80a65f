import inspect
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import wiregrad
from wiregrad import WiregradError, apply, build, variable
from wiregrad.cli import main
from wiregrad.editor.core.storage.preferences import Preferences
from wiregrad.graph import reading


def test_the_command_writes_a_laid_out_graph(tmp_path):
    file = tmp_path / "out.wg.json"
    assert main(["formula", "L = (w*x - y)**2", "--set", "w=2", "x=[1,2]", "--set", "y=1", "-o", str(file)]) == 0
    result, nodes = wiregrad.run(wiregrad.load(file)), reading.read(file).nodes
    assert (result.loss, result.grads["w"], result.grads["x"].tolist()) == (10, 14, [4, 12])
    assert len({node.at for node in nodes.values()}) == len(nodes)
    assert all(nodes[source].at[0] < node.at[0] for node in nodes.values() for _, source in node.wires())


def test_without_a_file_it_prints_the_numbers(capsys):
    assert main(["formula", "-x^2 * k", "--set", "x=3"]) == 0
    printed = capsys.readouterr()
    assert ("loss = -9" in printed.out, "no value was set for k" in printed.err) == (True, True)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["L = w*/x"], "column 7: '/' comes where a number, a name or '(' is needed\n  L = w*/x\n        ^\n"),
        (["rate*x", "--set", "rat=2"], "'rat' is set, but is not in the formula; did you mean 'rate'?"),
        (["L = 2*x", "--set", "L=2"], "'L' is computed"),
        (["2*x", "--set", "x=[1,"], "--set x: the formula ends"),
    ],
)
def test_a_bad_formula_is_status_one_and_writes_nothing(words, said, tmp_path, capsys):
    assert main(["formula", *words, "-o", str(tmp_path / "out.wg.json")]) == 1
    assert said in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_operators_mean_what_they_do_in_numpy():
    def mixture(x, m):
        two = np.float64(2)
        sums = (1 + x) * (x + m) - (m - x) / (x - 5) + two / x + m * -x
        return sums + two**x * x**3 + m @ x + abs(x @ -m) + (x > 1.5) * 1 + (m < x) * 2 + (x < 3) * x**2

    x, m = np.array([1.0, 2.0]), np.array([[0.5, 3.0], [1.5, -1.0]])
    result = wiregrad.run(build(mixture(variable("x", x), m)))
    nudge = np.array([1e-6, 0])
    slope = (mixture(x + nudge, m) - mixture(x - nudge, m)).sum() / 2e-6
    assert (result.loss, result.grads["x"][0]) == pytest.approx((mixture(x, m).sum(), slope))


def test_only_trainable_variables_train_and_the_graph_can_be_saved(tmp_path):
    w, x = variable("θ", 0), variable("x", [[1, 2]], trainable=False)
    wiregrad.save(build(apply("mean", (w * x - [2, 4]) ** 2, axis=(0, np.int64(1)))), tmp_path / "fit.wg.json")
    assert wiregrad.train(wiregrad.load(tmp_path / "fit.wg.json"), 50).weights == {"theta": pytest.approx(2)}
    assert inspect.signature(variable).parameters["trainable"].kind is inspect.Parameter.KEYWORD_ONLY


def test_a_long_chain_needs_no_recursion():
    x = variable("x", 1)
    assert wiregrad.run(build(sum([x] * 3000))).grads["x"] == 3000


@pytest.mark.parametrize(
    ("slip", "said"),
    [
        (lambda x: build(x + variable("x", 2)), "2 different variables are named 'x'"),
        (lambda x: build(x * [1, 2, 3]), "node 'mul'"),
        (lambda x: build(3), "must be an Expression"),
        (lambda x: apply("tahn", x), "did you mean 'tanh'"),
        (lambda x: apply("sum", x, axis=x), "'axis' must be"),
        (lambda x: x + "1", "must be a number"),
        (lambda x: variable("y", [[1], [2, 3]]), "rectangular"),
    ],
)
def test_a_slip_is_named(slip, said):
    with pytest.raises(WiregradError, match=said):
        slip(variable("x", [1, 2]))


def test_an_expression_cannot_steer_python():
    with pytest.raises(TypeError, match="no truth value"):
        max(variable("x", 1), 0)


def test_edit_says_why_there_is_no_window(monkeypatch):
    monkeypatch.setenv("DISPLAY", "")
    with pytest.raises(WiregradError, match=r"^the editor needs a display"):
        wiregrad.edit(build(variable("x", 1)))


def test_what_was_saved_in_an_editor_that_is_then_killed_is_kept(monkeypatch, tmp_path):
    def save_and_die(command, **_):
        wiregrad.save(build(variable("x", 7)), command[-1])
        return subprocess.CompletedProcess(command, 143, stderr="")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(subprocess, "run", save_and_die)
    with pytest.raises(WiregradError, match=r"status 143; what you saved is in edited_interrupted\.wg\.json"):
        wiregrad.edit(build(variable("x", 1)))
    assert wiregrad.run(wiregrad.load("edited_interrupted.wg.json")).loss == 7


def test_the_manual_s_example_prints_what_it_says(capsys):
    page = (Path(__file__).parents[2] / "docs/commands.md").read_text("utf-8")
    (code,) = re.findall(r"```python\n(import wiregrad as wg.*?)```", page, re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out.strip() == code.rpartition("#")[2].strip()


def test_the_file_that_edit_lends_is_not_listed_as_recent(monkeypatch, tmp_path):
    def open_and_quit(command, env, **_):
        monkeypatch.setattr(os, "environ", env)
        for path in (Path(command[-1]), tmp_path / "mine.wg.json"):
            Preferences.load().remember(path)
        return subprocess.CompletedProcess(command, 0, stderr="")

    monkeypatch.setenv("WIREGRAD_CONFIG", str(tmp_path))
    monkeypatch.setattr(subprocess, "run", open_and_quit)
    wiregrad.edit(build(variable("x", 1)))
    assert Preferences.load().recent == (tmp_path / "mine.wg.json",)
