"""Small graphs on which a number easily goes wrong, each with its right value."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest

import wiregrad
from support.graphs import const, document, exported, given, op, trace_of, traced, weight
from support.structures import PORT, STEP, group, loop, memory, normal, rnn
from wiregrad.cli import main
from wiregrad.engine.export import TARGETS
from wiregrad.engine.ops import OPS
from wiregrad.engine.train.predictor import Predictor
from wiregrad.engine.train.trainer import Trainer, TrainingStopped
from wiregrad.graph import reading

FAULTS = Path(__file__).parents[1] / "faults"


def file_of(name):
    return FAULTS / name / "g.wg.json"


@pytest.mark.parametrize(("name", "steps", "w"), [("until_mean", 1, 2 - 17 / 30), ("last_batch_one", 2, -14)])
def test_training_follows_the_gradient_that_is_shown(name, steps, w):
    assert wiregrad.train(wiregrad.load(file_of(name)), steps).weights["w"] == pytest.approx(w)


@pytest.mark.parametrize("target", [None, *TARGETS])
@pytest.mark.parametrize(
    ("name", "loss", "path", "grad"),
    [
        ("until_mean", 14 / 3, "w", 17 / 3),
        ("lengths_memory_nan", 2**0.5 - 3, "w", -2 - 8**-0.5),
        ("deep_if_nan", 0, "w", 1),
        ("bce_masked_logit", np.log(2) / 2, "z", [0, -0.25]),
        ("jax_until_mean", 10, "w", 26),
        ("jax_until_nan", 3**0.5 - 2, "w", -1),
        ("jax_arm_nan", 0, "w", 1),
        ("torch_lengths_memory", 4.18, "n1", np.repeat([[0, 0, 0], [1, 1, 0], [1, 0, 0]], 2).reshape(3, 3, 2)),
        ("layer_norm_constant_row", 0, "norm/gain", np.zeros(7)),
    ],
)
def test_the_canvas_and_every_export_give_the_right_value(name, loss, path, grad, target, tmp_path):
    graph = reading.read(file_of(name))
    trace = trace_of(graph)
    got, grads = exported(graph, tmp_path, target)() if target else (trace.loss, {path: trace.weight_gradient(path)})
    assert float(got) == pytest.approx(loss)
    np.testing.assert_allclose(np.asarray(grads[path]), grad)


@pytest.mark.parametrize(("dtype", "number"), [("float32", 123456.7), ("float64", 1.7e18 / 3), ("float32", np.inf)])
@pytest.mark.parametrize("target", TARGETS)
def test_equal_numbers_are_their_own_mean(dtype, number, target, tmp_path):
    graph = document({"x": weight(np.full((2, 7), number)), "L": op("mean", "x")}, dtype=dtype)
    assert trace_of(graph).loss == float(exported(graph, tmp_path, target)()[0]) == float(np.dtype(dtype).type(number))


def test_each_random_node_draws_its_own_numbers_unless_told_to_share():
    nodes = json.loads(file_of("two_dropouts").read_text())["nodes"]
    assert Trainer(document(nodes)).step() > 0
    assert Trainer(document(nodes | {name: op("dropout", "w", seed=3) for name in "ab"})).step() == 0
    trace = traced({"z": const(np.zeros((50, 4))), "a": op("sample", "z"), "b": op("sample", "z")}, None)
    assert (trace.node("a").value != trace.node("b").value).any()


def test_a_backward_node_repeats_the_mask_of_the_dropout_that_it_undoes():
    nodes = {"w": weight(np.ones(50)), "d": op("dropout", "w"), "back": op("backward", "w", "w", of="dropout")}
    assert Trainer(document(nodes | {"e": op("sub", "d", "back"), "L": op("square", "e")})).step() == 0


def test_a_network_that_reads_its_targets_is_scored_but_does_not_predict():
    result = wiregrad.train(wiregrad.load(file_of("teacher_forcing")), 5)
    data = trace_of(reading.read(file_of("teacher_forcing"))).dataset("d")
    misses = (data.parts["test"].x[:, 0] + data.parts["test"].y) * result.weights["w"] - data.parts["test"].y
    assert result.metrics["test_loss"] == pytest.approx(np.mean(misses**2))
    with pytest.raises(wiregrad.WiregradError, match=r"node 'both': it reads 'd\.y', which new rows do not have"):
        Predictor(reading.read(file_of("teacher_forcing")))


@pytest.mark.parametrize(("loss", "shape"), [("mse", (2,)), ("binary_cross_entropy", (2,)), ("cross_entropy", (2, 4))])
def test_a_loss_does_not_stretch_a_last_target_over_two_predictions(loss, shape, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,0\n2,1\n3,1\n")
    data = op("dataset", source=str(tmp_path / "t.csv"), batch=2, test=0, task="number")
    trainer = Trainer(document({"d": data, "w": weight(np.ones(shape)), "L": op(loss, "w", "d.y")}))
    trainer.step()
    with pytest.raises(TrainingStopped, match=r"node 'L': .* shape \(2,\), but the target has shape \(1,\)"):
        trainer.step()


@pytest.mark.parametrize(
    ("body", "culprit"),
    [
        ({"m": op("mean", "x"), "y": op("sub", "x", "m")}, "r/m"),
        ({"y": op("softmax", "x", axis=0)}, "r/y"),
        ({"t": op("transpose", "x"), "y": op("matmul", "x", "t")}, "r/y"),
        ({"y": op("transpose", "x")}, "r/out-o"),
        ({"g": group({"p": "x"}, {"p": PORT, "m": op("max", "p")}, m="m"), "y": op("mul", "x", "g.m")}, "r/g/m"),
        (
            {"s": op("softmax", "x"), "flat": op("reshape", "s", shape=[-1]), "y": op("reshape", "flat", shape=[2, 2])},
            "",
        ),
    ],
)
def test_rows_that_have_ended_do_not_mix_with_rows_that_go_on(body, culprit):
    nodes = {"x": given(normal(3, 2, 2)), "n": const([3, 1])}
    trace = traced(nodes | {"r": loop({"x": "x", "lengths": "n"}, body | {"x": STEP}, {"o": "y"})}, "r.o")
    assert {path: "mixes rows" in cause for path, cause in trace.faults.items()} == ({culprit: True} if culprit else {})
    assert trace.loss == (None if culprit else pytest.approx(4))
    assert list(trace_of(reading.read(file_of("lengths_row_mean"))).faults) == ["r/m"]


def test_a_memory_is_shown_standing_still_past_its_length():
    trace = traced(rnn(lengths=[1, 3, 0]))
    np.testing.assert_array_equal(trace.node("rnn/h", (2,)).value[::2], trace.node("rnn.h").value[::2])


def test_a_last_step_whose_next_nothing_reads_passes_no_nan_back():
    body = {"h": memory("new"), "one": const(1), "less": op("sub", "h", "one"), "new": op("sqrt", "less")}
    trace = traced({"w": weight(2), "r": loop({"h": "w"}, body, {"all": "h"}, steps=2)}, "r.all")
    assert (trace.loss, trace.node("w").grad) == (3, 1.5)


@pytest.mark.parametrize("target", TARGETS)
def test_a_gradient_of_0_that_does_arrive_meets_an_infinite_slope_alike(target, tmp_path):
    nodes = {"x": weight(0), "u": op("sqrt", "x"), "no": op("greater", "u", "u"), "square": op("square", "u")}
    graph = document(nodes | {"L": op("if", "no", "x", "square")})
    assert np.isnan([trace_of(graph).node("x").grad, exported(graph, tmp_path, target)()[1]["x"]]).all()


def test_no_comparison_holds_for_nan():
    nodes = {name: op(name, "a", "b") for name in ("less", "greater", "less_equal", "greater_equal")}
    trace = traced(nodes | {"a": given([1, 2, np.nan]), "b": given(2)}, None)
    assert [trace.node(name).value.tolist() for name in nodes] == [[1, 0, 0], [0, 0, 0], [1, 1, 0], [0, 1, 0]]


def test_check_prints_the_gradients_themselves(capsys, tmp_path):
    assert main(["check", "circuit"]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    assert {row[0]: [*map(float, row[2:])] for row in rows} == {"x": [-4, -4], "y": [-4, -4], "z": [3, 3]}
    wiregrad.save(wiregrad.Graph(document({"w": weight(np.full((9, 9), 5)), "L": op("square", "w")})), tmp_path / "g")
    assert main(["check", str(tmp_path / "g")]) == 0
    assert capsys.readouterr().out.split()[-3:-1] == ["agrees", "10"]


EDGES = [0, 1, -1, 2.5, -800, 800, np.inf, -np.inf, np.nan]


@pytest.mark.parametrize("target", ["torch", "jax"])
def test_exports_agree_at_kinks_poles_and_infinities(target, tmp_path):
    """Wherever the canvas has a finite value, and then wherever it has a finite slope."""
    nodes, names = {}, [o.name for o in OPS.values() if o.category and o.elementwise]
    for name in names:
        cases = np.array(list(itertools.product(EDGES, repeat=len(OPS[name].ports)))).T
        operands = {f"{name}{i}": weight(numbers) for i, numbers in enumerate(cases)}
        nodes |= operands | {name: op(name, *operands), f"{name}_seen": weight(np.ones(cases.shape[1]))}
        nodes[f"{name}_times"] = op("mul", name, f"{name}_seen")
    graph = document(nodes | {"L": op("pack", *(name for name in nodes if name.endswith("_times")))})
    trace, (_, grads), wrong = trace_of(graph), exported(graph, tmp_path, target)(), []
    for name in names:
        value, cases = trace.node(name).value, [trace.node(source).value for source in nodes[name]["in"]]
        checks = [("value", value, grads[f"{name}_seen"], True)]
        for source in nodes[name]["in"]:
            if (grad := trace.node(source).grad) is not None:
                checks.append(
                    (source, grad, grads[source], np.isfinite([value, grad]).all(0) & ~np.isnan(cases).any(0))
                )
        for what, ours, theirs, counts in checks:
            differs = counts & ~np.isclose(ours, theirs, equal_nan=True)
            wrong += [(name, what, *np.transpose([*cases, ours, theirs])[i].tolist()) for i in np.flatnonzero(differs)]
    assert not wrong, "\n".join(map(str, wrong))
