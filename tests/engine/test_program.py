"""Named outputs, state, the mode, and the types of values."""

import runpy

import numpy as np
import pytest
import torch

import wiregrad
from support.graphs import const, document, given, op, source, trace_of, traced, weight
from support.structures import PORT, STEP, group, loop, memory, normal
from wiregrad.api import opened
from wiregrad.engine.authoring import sources
from wiregrad.engine.export import TARGETS, write_export
from wiregrad.engine.ir.program import LOSS
from wiregrad.engine.lowering import lower
from wiregrad.engine.run.interpret import Run
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.train.trainer import Trainer, TrainingStopped
from wiregrad.graph import reading, writing

ROWS = 8


def state(value, following):
    return source("state", value, next=following)


def running(name, statistic, start):
    """A tenth of the way to the batch's statistic at each step."""
    return {
        name: state(np.full(4, start), f"{name}_next"),
        f"{name}_gap": op("sub", statistic, name),
        f"{name}_move": op("mul", f"{name}_gap", "tenth"),
        f"{name}_next": op("add", name, f"{name}_move"),
    }


BATCH_NORM = {
    "x": PORT, "mode": op("training"), "tenth": const(0.1), "eps": const(1e-5), "bessel": const(ROWS / (ROWS - 1)),
    "mean": op("mean", "x", axis=0), "off": op("sub", "x", "mean"), "squares": op("square", "off"),
    "variance": op("mean", "squares", axis=0), "unbiased": op("mul", "variance", "bessel"),
    **running("seen_mean", "mean", 0), **running("seen_variance", "unbiased", 1),
    "m": op("if", "mode", "mean", "seen_mean"), "v": op("if", "mode", "variance", "seen_variance"),
    "centred": op("sub", "x", "m"), "padded": op("add", "v", "eps"), "spread": op("sqrt", "padded"),
    "y": op("div", "centred", "spread"),
}  # fmt: skip


def normalising_network(is_grouped=True):
    nodes = {"d": op("dataset", source="iris", batch=ROWS), "W": weight(normal(4, 4)), "V": weight(normal(4, 3))}
    hidden = op("matmul", "d.x", "W")
    nodes |= {"h": hidden, "norm": group({"x": "h"}, BATCH_NORM, y="y")} if is_grouped else BATCH_NORM | {"x": hidden}
    nodes |= {"z": op("matmul", "norm.y" if is_grouped else "y", "V"), "L": op("cross_entropy", "z", "d.y")}
    return document(nodes)


@pytest.mark.parametrize("compiled", [True, False])
def test_a_batch_norm_drawn_with_state_and_the_mode_is_pytorchs(compiled):
    graph, norm = normalising_network(), torch.nn.BatchNorm1d(4, affine=False).double()
    data, trainer = trace_of(graph).dataset("d"), Trainer(graph, compiled)
    first, second = (torch.tensor(graph.nodes[name].value, requires_grad=True) for name in "WV")
    optimizer = torch.optim.SGD([first, second], lr=0.1)

    def loss_of(step):
        x, y = map(torch.tensor, data.batch(step))
        return torch.nn.functional.cross_entropy(norm(x @ first) @ second, y.long())

    for step in range(5):
        optimizer.zero_grad()
        (loss := loss_of(step)).backward()
        optimizer.step()
        assert trainer.step() == pytest.approx(loss.item())
    graph.apply(trainer.snapshot().edit(graph))
    np.testing.assert_allclose(graph.nodes["norm/seen_mean"].value, norm.running_mean)
    np.testing.assert_allclose(graph.nodes["norm/seen_variance"].value, norm.running_var)
    plan = Plan(graph)
    for training in (False, True):
        norm.train(training)
        assert Trace(plan, graph, plan.lowered.arguments(graph, training)).loss == pytest.approx(loss_of(0).item())
    graph.apply(sources.reset(graph))
    assert graph.nodes["norm/seen_variance"].value.tolist() == [1] * 4


def test_state_is_saved_so_that_three_and_three_steps_equal_six():
    half = wiregrad.train(wiregrad.Graph(normalising_network()), 3).graph
    resumed = wiregrad.train(wiregrad.Graph(reading.loads(writing.dumps(half._document))), 3)
    whole = wiregrad.train(wiregrad.Graph(normalising_network()), 6)
    assert (resumed.losses, resumed.metrics) == (whole.losses[3:], whole.metrics)


@pytest.mark.parametrize("is_grouped", [True, False])
@pytest.mark.parametrize("target", TARGETS)
def test_exports_keep_state_and_tell_the_modes_apart(target, is_grouped, tmp_path):
    graph = normalising_network(is_grouped)
    write_export(graph, target, tmp_path / "m.py")
    script, trainer = runpy.run_path(str(tmp_path / "m.py")), Trainer(graph)
    loss, grads = script["loss_and_grads"]()
    assert (float(loss), sorted(grads)) == (pytest.approx(trace_of(graph).loss), ["V", "W"])
    weights, losses = script["train"](4)
    assert losses == pytest.approx([trainer.step() for _ in losses])
    graph.apply(trainer.snapshot().edit(graph))
    for path, value in trainer.snapshot().weights.items():
        np.testing.assert_allclose(np.asarray(weights[path]), value, err_msg=path)
    trace = trace_of(graph)
    np.testing.assert_allclose(np.asarray(script["predict"](weights, trace.node("d.x").value)), trace.node("z").value)


def test_a_step_changes_all_the_weights_and_state_or_none():
    nodes = {"w": weight(1), "L": op("square", "w"), "a": state(0, "w"), "b": state(1, "inverse"), "one": const(1)}
    trainer = Trainer(document(nodes | {"less": op("sub", "b", "one"), "inverse": op("reciprocal", "less")}))
    with pytest.raises(TrainingStopped, match="the update of 'b' is not finite"):
        trainer.step()
    assert trainer.snapshot().weights == {"w": 1, "a": 0, "b": 1}


def test_state_in_a_group_is_updated_though_no_arm_reads_the_group():
    counter = group({}, {"n": state(0, "more"), "one": const(1), "more": op("add", "n", "one")}, n="n")
    nodes = {"g": counter, "w": weight(1), "no": const(0), "L": op("if", "no", "g.n", "w")}
    assert wiregrad.train(wiregrad.Graph(document(nodes)), 3).graph._document.nodes["g/n"].value == 3


@pytest.mark.parametrize(
    ("nodes", "path", "words"),
    [
        ({"s": state(0, None)}, "s", "next is not wired"),
        ({"s": state([0, 0], "w")}, "s", "its value has shape 2, but 'next' has shape scalar"),
        ({"r": loop({}, {"s": state(0, "s")}, steps=2)}, "r/s", "must stand outside the loop"),
        ({"x": source("input", [1, 2], axes=["rows"])}, "x", "an axis is one of batch, time"),
        ({"x": source("input", [1, 2], axes=["batch", "time"])}, "x", "'axes' names 2, but the value has 1 axis"),
    ],
)
def test_faults(nodes, path, words):
    assert words in traced(nodes | {"w": weight(1), "L": op("neg", "w")}).faults[path]


def test_training_refuses_a_state_that_cannot_be_updated():
    with pytest.raises(wiregrad.WiregradError, match="node 's': input next is not wired"):
        Trainer(document({"s": state(0, None), "w": weight(1), "L": op("neg", "w")}))


def test_a_block_gives_the_outputs_that_are_asked_for_by_name():
    graph = opened("circuit")
    lowered = lower(graph)
    assert Run(lowered.program.block("q", LOSS), lowered.arguments(graph)).results == [3, -12]


def test_an_index_is_exact_past_where_float32_can_count():
    scores = np.zeros(2**24 + 2, np.float32)
    scores[-1] = 5
    graph = document({"x": given([0, 0]), "i": op("argmax", "x"), "L": op("take", "x", "i")}, dtype="float32")
    lowered = lower(graph)
    run = Run(lowered.program.block("i", LOSS), lowered.arguments(graph) | {lowered.feeds["x"]: scores})
    assert [result.item() for result in run.results] == [2**24 + 1, 5]


def test_whole_numbers_and_truth_values_become_floats_where_they_are_computed_with():
    nodes = {"x": given([1, 5]), "t": const(2), "over": op("greater", "x", "t"), "twice": op("add", "over", "over")}
    nodes |= {"i": op("argmax", "x"), "either": op("if", "t", "i", "t"), "L": op("mul", "twice", "either")}
    trace = traced(nodes, dtype="float32")
    dtypes = {name: trace.lowered.values[name].dtype for name in ("over", "twice", "i", "either")}
    assert dtypes == {"over": "bool", "twice": "float", "i": "int", "either": "float"}
    assert (trace.node("L").value.tolist(), trace.node("i").grad) == ([0, 2], 2)


def meanings(graph, *names):
    lowered = lower(graph)
    return [" ".join(meaning or "?" for meaning in lowered.meanings[lowered.values[name]]) for name in names]


def test_axes_get_their_meaning_from_the_data_and_keep_it():
    cnn = opened("digits_cnn")
    convolution = next(path for path, node in cnn.nodes.items() if node.op == "conv2d")
    logits = cnn.nodes[cnn.header.loss].inputs[0]
    assert meanings(cnn, convolution, logits) == ["batch channel height width", "batch class"]
    body = {"x": STEP, "h": memory("new", start=0), "new": op("add", "h", "x")}
    nodes = {"x": source("input", normal(2, 3, 4), axes=["batch", "time", "feature"]), "w": weight(normal(4, 5))}
    nodes |= {"p": op("matmul", "x", "w"), "t": op("matrix_transpose", "p"), "a": op("matmul", "p", "t")}
    nodes |= {"m": op("mean", "p", axis=1), "r": loop({"x": "p"}, body, {"all": "new"}, axis=1)}
    assert meanings(document(nodes, None), "p", "a", "m", "r/h", "r.all", "w") == [
        "batch time feature", "batch time time", "batch feature", "batch feature", "batch time feature", "? ?",
    ]  # fmt: skip
