"""Every op, structure and example as ONNX: through the checker, and against ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest

import wiregrad
from support.graphs import document, op
from support.hazards import hazardous_graph
from support.op_samples import PALETTE_SAMPLES, sample_graph
from support.structures import LOOPS, random_structure
from wiregrad import assets
from wiregrad.api import opened
from wiregrad.engine.export.onnx.model import exported
from wiregrad.engine.export.onnx.verify import both_ways
from wiregrad.engine.teaching.expand import expand_backward
from wiregrad.engine.train.predictor import Predictor
from wiregrad.graph.document import Edit
from wiregrad.graph.node import Node


def assert_agrees(graph, tolerance=1e-5):
    for theirs, ours in both_ways(graph, exported(graph)).values():
        assert theirs.shape == ours.shape
        np.testing.assert_allclose(
            theirs, ours, tolerance, tolerance * np.abs(ours[np.isfinite(ours)]).max(initial=0) + 1e-12
        )


REPEATABLE = [case for case in PALETTE_SAMPLES if case.values[0].name != "sample"]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("declared", "sample"), REPEATABLE)
def test_every_op_and_its_backward_rule(declared, sample, dtype):
    graph = sample_graph(declared, sample, dtype=dtype)
    graph.apply(Edit({"value": Node("result", {0: "y"})}))
    if declared.has_gradient:
        graph.apply((expansion := expand_backward(graph)).edit)
        graph.apply(Edit({f"of_{name}": Node("result", {0: source}) for name, source in expansion.gradients.items()}))
    assert_agrees(graph)


@pytest.mark.parametrize("name", LOOPS)
def test_loops(name):
    assert_agrees(document(LOOPS[name]))


@pytest.mark.parametrize("seed", range(30))
def test_random_structures_and_hazards(seed):
    assert_agrees(document(random_structure(seed)))
    assert_agrees(hazardous_graph(seed))


def test_sampling_follows_the_chances():
    graph = document({"x": {"op": "input", "value": np.log([[0.2, 0.8]] * 2000).tolist()}, "L": op("sample", "x")})
    ((theirs, _),) = both_ways(graph, exported(graph)).values()
    assert theirs.mean() == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize("name", assets.examples())
def test_every_example(name):
    assert_agrees(opened(name), 1e-4)


@pytest.mark.parametrize("name", ["iris", "resnet", "gpt", "reverse", "forecast"])
def test_a_trained_network_answers_for_any_number_of_rows_without_its_data(name, tmp_path):
    graph = wiregrad.train(wiregrad.load(name), 3).graph
    wiregrad.export(graph, tmp_path / "m.onnx", to="onnx")
    runtime, predictor = onnxruntime.InferenceSession(tmp_path / "m.onnx"), Predictor(graph._document)
    (given,) = runtime.get_inputs()
    x = wiregrad.run(graph).values[given.name].astype("int64" if "int" in given.type else "float32")
    for rows in (1, 5):
        expected = predictor.outputs(x[:rows])
        np.testing.assert_allclose(
            runtime.run(None, {given.name: x[:rows]})[0].reshape(expected.shape), expected, 1e-3, 1e-4
        )
    assert "ReduceMean" not in {
        node.op_type for node in onnx.load(tmp_path / "m.onnx").graph.node if "norm" in node.name
    }


def test_a_gan_gives_its_generator_which_takes_the_noise():
    model = exported(opened("gan"))
    assert ([end.sizes[0] for end in model.inputs], [end.sizes for end in model.outputs]) == (
        ["batch"],
        [["batch", 784]],
    )


def test_an_export_never_replaces_a_graph_or_its_weights(tmp_path):
    graph = wiregrad.load("gpt")
    wiregrad.save(graph, tmp_path / "g.wg.json")
    (tmp_path / f"g.{'0' * 16}.safetensors").write_bytes(b"weights")
    for file in tmp_path.iterdir():
        with pytest.raises(wiregrad.WiregradError, match="would overwrite"):
            wiregrad.export(graph, file, to="safetensors")
