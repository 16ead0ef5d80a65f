import logging

import numpy as np
import pytest
import torch

from support.derivatives import gradients, next_order, program_of
from support.graphs import const, document, exported, given, op, trace_of, traced, weight
from support.structures import (
    LOOPS,
    PORT,
    RNN_BODY,
    RNN_INPUTS,
    STEP,
    assert_export_matches,
    assert_sound,
    generator,
    loop,
    memory,
    normal,
    rnn,
    weight_gradients,
)
from wiregrad.engine.authoring import layers
from wiregrad.engine.authoring.unroll import unroll
from wiregrad.engine.export import export
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.declare import apply
from wiregrad.engine.run.profile import profile
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import edits
from wiregrad.graph.errors import WiregradError


def assert_same_to_second_order(*graphs):
    results = []
    for graph in graphs:
        block, weights, arguments = program_of(graph)
        weights.sort(key=lambda var: var.name)
        both = [*gradients(block, weights, arguments), *gradients(next_order(block, weights), weights, arguments)]
        results.append(np.concatenate([[trace_of(graph).loss], *map(np.ravel, both)]))
    np.testing.assert_allclose(*results, rtol=1e-11, atol=1e-14)


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_is_right_and_equals_its_unrolled_form(name, tmp_path):
    assert_sound(LOOPS[name], tmp_path)
    flat = document(LOOPS[name])
    flat.apply(unroll(flat, trace_of(flat), "rnn")[0])
    assert "recurrent" not in {node.op for node in flat.nodes.values()}
    assert_same_to_second_order(document(LOOPS[name]), flat)


def test_every_copy_in_an_unrolled_loop_names_its_step_alike():
    graph = document(rnn() | {"rnn": loop(RNN_INPUTS, RNN_BODY | {"new": RNN_BODY["new"] | {"label": "state"}})}, None)
    graph.apply(unroll(graph, trace_of(graph), "rnn")[0])
    labels = [graph.nodes[path].label for path in ("x_1", "x_1_time", "xu_1", "new_1")]
    assert labels == ["x[1]", "x[1] time", "xu[1]", "state[1]"]


def test_a_nested_loop_equals_its_flat_form():
    shared = {"data": weight(normal(6, 3, 2)), "h0": weight(0.1), "U": weight(normal(2, 2)), "V": weight(normal(2, 2))}
    shared["L"] = op("sin", "rnn.h")
    words = loop({"x": "x", "h": "h", "U": "U", "V": "V"}, RNN_BODY)
    outer = {"x": STEP, "h": memory("words.h"), "U": PORT, "V": PORT, "words": words}
    nested = shared | {"xs": op("reshape", "data", shape=[2, 3, 3, 2]), "rnn": loop(RNN_INPUTS, outer)}
    assert_same_to_second_order(
        document(nested), document(shared | {"rnn": loop(RNN_INPUTS | {"x": "data"}, RNN_BODY)})
    )


@pytest.mark.slow
def test_thirty_two_nested_loops_that_each_widen_a_memory(tmp_path):
    body = {"a": PORT, "h": memory("y", start=1), "y": op("mul", "a", "h")}
    for _ in range(31):
        body = {"a": PORT, "h": memory("y", start=1), "g": loop({"a": "a"}, body, steps=1), "y": op("mul", "g.h", "h")}
    graph = document({"w": weight([2, 3]), "g": loop({"a": "w"}, body, steps=1), "L": op("square", "g.h")})
    assert weight_gradients(graph)["w"].tolist() == [4, 6]
    assert_export_matches(graph, tmp_path)


def test_padding_does_not_matter_even_under_a_logarithm():
    def with_padding(padding):
        body = {"x": STEP, "h": memory("new", start=0), "w": weight(2), "l": op("log", "x"), "p": op("mul", "l", "w")}
        nodes = {"xs": weight([[2, padding, 3], [padding, padding, 4]]), "n": const([1, 0, 2])}
        nodes["r"] = loop({"x": "xs", "lengths": "n"}, body | {"new": op("add", "h", "p")})
        return weight_gradients(document(nodes, "r.h"))

    for padding in (0, np.nan, np.inf):
        assert with_padding(padding)["r/w"] == pytest.approx(np.log(24))
        np.testing.assert_allclose(with_padding(padding)["xs"], [[1, 0, 2 / 3], [0, 0, 0.5]])


def test_ten_thousand_steps_and_what_the_editor_reads_of_them():
    body = {"h": memory("new"), "k": weight(0.999), "new": op("mul", "h", "k")}
    graph = document({"h0": weight(1), "r": loop({"h": "h0"}, body, steps=10_000)}, "r.h")
    trace = trace_of(graph)
    assert trace.step_count("r") == 10_000
    np.testing.assert_allclose(trace.memory_gradients("r")["h"], 0.999 ** np.arange(10_000, 0, -1))
    assert trace.node("r/h", (3,)).value == pytest.approx(0.999**3)
    assert trace.wire("r/h", "next", (9_999,)).grad == 1
    assert trace.weight_gradient("r/k") == pytest.approx(10_000 * trace.node("r/k", (5,)).grad)
    short = document({"h0": weight(1), "r": loop({"h": "h0"}, body, steps=10)}, "r.h")
    assert export(graph, "numpy").source.count("\n") == export(short, "numpy").source.count("\n")


def test_an_export_takes_another_batch_and_another_length(tmp_path):
    def network(*shape):
        return document(rnn(h0=0.0) | {"xs": given(normal(*shape))})

    _, grads = exported(network(3, 1, 2), tmp_path)(inputs={"xs": normal(5, 4, 2)})
    for path, grad in weight_gradients(network(5, 4, 2)).items():
        np.testing.assert_allclose(grads[path], grad, strict=True)


def test_generation_stops_at_the_end_token(tmp_path):
    trace = traced(generator("argmax"))
    assert (trace.node("r.text").value.tolist(), trace.step_count("r")) == ([1, 2, 3], 3)
    assert_sound(generator("argmax"), tmp_path)


def test_samples_repeat_by_seed_and_follow_the_softmax(tmp_path):
    texts = [traced(generator("sample", seed=seed)).node("r.text").value.tolist() for seed in (1, 1, 2, 3)]
    assert texts[0] == texts[1]
    assert len(set(map(tuple, texts))) > 1
    assert_export_matches(document(generator("sample", seed=1)), tmp_path)
    body = {"z": const(np.log([0.2, 0.8])), "s": op("sample", "z")}
    assert traced({"r": loop({}, body, {"s": "s"}, steps=2000)}, "r.s").loss / 2000 == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize(
    ("nodes", "path", "words"),
    [
        (rnn(lengths=[1, 2, 4]), "rnn", "length 4"),
        (rnn(lengths=[1, 2]), "rnn", "counts 2 rows"),
        (rnn(axis=5), "rnn", "no axis 5"),
        (rnn(h0=normal(2, 3, 2)) | {"rnn": loop(RNN_INPUTS, RNN_BODY | {"h": memory("xu")})}, "rnn/h", "broadcast"),
        (rnn() | {"rnn": loop(RNN_INPUTS, RNN_BODY | {"h": memory(None)})}, "rnn/h", "next is not wired"),
        (rnn() | {"rnn": loop(RNN_INPUTS, RNN_BODY | {"U": STEP})}, "rnn", "equally long"),
        (rnn() | {"rnn": loop(RNN_INPUTS | {"h": None}, RNN_BODY)}, "rnn", "setting 'start'"),
        ({"L": loop({}, {})}, "L", "'steps'"),
        ({"L": loop({}, {}, steps=10**9)}, "L", "limit"),
    ],
)
def test_faults_of_loops(nodes, path, words):
    trace = traced(nodes)
    assert words in trace.faults[path]
    assert trace.loss is None


def test_a_failing_kernel_is_logged_under_its_path_while_other_branches_finish(caplog):
    body = {"i": STEP, "table": weight([5, 6]), "row": op("take", "table", "i")}
    nodes = {"is": const([0, 7]), "r": loop({"i": "is"}, body, {"rows": "row"}), "w": weight(3), "L": op("square", "w")}
    trace = traced(nodes)
    assert (trace.node("r/row", (0,)).value, trace.node("w").grad) == (5, 6)
    (record,) = caplog.records
    assert (record.path, "time step 1" in record.getMessage()) == ("r/row", True)


def test_a_failure_in_the_backward_pass_updates_no_weight(monkeypatch):
    monkeypatch.setitem(vars(OPS["exp"]), "rules", (lambda g, out, x: apply("take", g, x),))
    graph = document({"a": weight([7.0]), "b": weight(1), "e": op("exp", "a"), "L": op("add", "e", "b")})
    trace, trainer = trace_of(graph), Trainer(graph)
    assert ("backward" in trace.faults["e"], trace.node("b").grad) == (True, 1)
    with pytest.raises(WiregradError, match="node 'e'"):
        trainer.step()
    assert trainer.snapshot().weights["b"] == 1


def test_updates_are_logged_on_request(caplog):
    trainer = Trainer(document({"w": weight(3), "L": op("square", "w")}))
    trainer.step()
    with caplog.at_level(logging.DEBUG, "wiregrad.updates"):
        trainer.step()
    (record,) = caplog.records
    assert (record.path, record.step, record.old, record.delta) == ("w", 2, pytest.approx(2.4), pytest.approx(-0.48))


def test_a_groups_time_includes_its_contents():
    timings = {timing.path: timing for timing in profile(document(rnn()))}
    assert timings.keys() <= {*rnn(), *(f"rnn/{name}" for name in RNN_BODY)}
    assert (timings["rnn/new"].calls, timings["rnn"].calls) == (3, 1)
    assert timings["rnn"].backward > sum(t.backward for path, t in timings.items() if path.startswith("rnn/")) > 0


@pytest.mark.parametrize("kind", ["rnn", "gru", "lstm"])
def test_cells_match_pytorch(kind):
    graph = document({"xs": given(normal(6, 3, 5))}, None)
    graph.apply(edits.insert(graph, "", layers.new_layer(kind, "cell", units=4), (0, 0))[0])
    graph.apply(edits.connect(graph, "cell", "x", "xs"))
    graph.apply(layers.fit_layers(graph).edit)
    graph.apply(edits.update_header(graph, loss="cell.states"))
    module = getattr(torch.nn, kind.upper())(5, 4).double()
    ours = {"W": module.weight_ih_l0, "U": module.weight_hh_l0, "b": module.bias_ih_l0}
    if kind == "gru":
        ours["b_h"] = module.bias_hh_l0
    else:
        module.bias_hh_l0.data.zero_()
    for name, parameter in ours.items():
        assert graph.nodes[f"cell/{name}"].value.shape == parameter.shape[::-1]
        graph.apply(edits.update(graph, f"cell/{name}", value=parameter.detach().numpy().T))
    xs = torch.tensor(normal(6, 3, 5), requires_grad=True)
    states, _ = module(xs)
    states.sum().backward()
    trace = trace_of(graph)
    pairs = [(trace.node("cell.states").value, states.detach()), (trace.node("xs").grad, xs.grad)]
    for got, expected in [*pairs, *((trace.weight_gradient(f"cell/{n}").T, p.grad) for n, p in ours.items())]:
        np.testing.assert_allclose(got, expected, rtol=0, atol=1e-10)
