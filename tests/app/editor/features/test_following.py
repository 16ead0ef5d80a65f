"""One number: where it came from, what it feeds, its chain rule and what it depends on."""

import numpy as np
import pytest
from PIL import Image

from support.graphs import given, op, trace_of, weight
from support.layered import settled, train
from wiregrad.api import opened
from wiregrad.editor.features.viewer.following import follow
from wiregrad.engine.authoring import sources
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.train import examples
from wiregrad.engine.train.predictor import Predictor
from wiregrad.graph import edits, writing
from wiregrad.graph.errors import WiregradError


def followed(graph, source, cell, times=()):
    return follow(graph, trace_of(graph), source, times, cell, examples.FIRST)


def lit(found):
    return {each.source: np.argwhere(each.lit).tolist() for each in found.neighbours}


def test_through_a_product_with_the_chain_rule_in_numbers():
    nodes = {"x": given([[1, 2], [3, 4]]), "W": weight([[1, 2, 3], [4, 5, 6]]), "h": op("matmul", "x", "W")}
    nodes |= {"V": weight([[1, 1], [2, -3], [1, 1]]), "y": op("matmul", "h", "V"), "s": op("square", "y")}
    found = followed(settled(nodes | {"L": op("sum", "s")}), "h", (1, 1))
    assert lit(found) == {"x": [[1, 0], [1, 1]], "W": [[0, 1], [1, 1]], "y": [[1, 0], [1, 1]]}
    assert found.chain_rule == [
        "∂L/∂h[1, 1] = +572",
        "from y: Σ upstream × local = (+208) × (+2) + (−52) × (−3) = +572",
    ]


def test_each_wire_has_its_own_share():
    found = followed(settled({"x": given([3, 4]), "u": op("mul", "x", "x"), "L": op("sum", "u")}), "x", (1,))
    assert (
        found.chain_rule
        == ["∂L/∂x[1] = +8, the sum of 2 shares"] + ["from u: Σ upstream × local = (+1) × (+4) = +4"] * 2
    )


@pytest.mark.parametrize("bias", [50, -50])
def test_a_convolution_lights_its_window_even_where_its_relu_is_off(bias):
    graph = opened("digits_cnn")
    graph.apply(sources.assign(graph, "conv/b", np.full((16, 1, 1), bias)))
    cells = lit(followed(graph, "conv.y", (3, 5, 2, 6)))
    assert cells["images.y"] == [[3, 0, row, column] for row in (1, 2, 3) for column in (5, 6, 7)]
    assert {cell[0] for cell in cells["conv/K"]} == {5}


def test_a_pixel_feeds_a_window_of_every_map():
    graph = opened("digits_cnn")
    graph.apply(sources.assign(graph, "conv/b", np.full((16, 1, 1), 50)))
    fed = lit(followed(graph, "images.y", (1, 0, 0, 4)))["conv.y"]
    assert fed == [[1, channel, row, column] for channel in range(16) for row in (0, 1) for column in (3, 4, 5)]


def test_through_causal_attention_only_earlier_tokens_count():
    found = followed(opened("gpt"), "blocks/block_2.y", (2, 5, 0))
    assert {tuple(cell[:2]) for cell in lit(found)["blocks/block_1.y"]} == {(2, time) for time in range(6)}
    assert np.argwhere(found.saliency.grad).tolist() == [[2, time] for time in range(6)]


def test_saliency_is_the_slope_of_a_score_at_each_pixel_and_the_graph_stays_as_it_is():
    graph = opened("digits")
    graph.apply(edits.update_header(graph, dtype="float64"))
    before, found = writing.dumps(graph), followed(graph, "scores.y", (4, 7))
    x = trace_of(graph).node("data.x").value[4]
    up, down = (Predictor(graph).outputs(x + step * np.eye(64))[:, 7] for step in (1e-6, -1e-6))
    np.testing.assert_allclose(found.saliency.grad[4].ravel(), (up - down) / 2e-6, atol=1e-7)
    assert not np.delete(found.saliency.grad, 4, axis=0).any()
    assert writing.dumps(graph) == before


def test_inside_a_loop_a_number_depends_on_the_steps_up_to_its_own():
    graph = settled({"xs": given(np.ones((6, 2, 3))), "cell": op("gru", "xs"), "L": op("sum", "cell.h")})
    slopes = followed(graph, "cell/h", (1, 0), (3,)).slopes.node("xs").grad
    assert np.argwhere(slopes.any(axis=2)).tolist() == [[0, 1], [1, 1], [2, 1]]


@pytest.fixture(scope="module")
def reader():
    train(graph := opened("digits_cnn"), 150)
    return graph, Plan(graph).lowered, trace_of(graph).dataset("data")


def seven(side=100):
    ink = np.zeros((side, side))
    ink[10:22, 20:80] = 1
    for row in range(22, 90):
        ink[row, 68 - (row - 22) // 2 : 80 - (row - 22) // 2] = 1
    return ink


def test_a_drawing_is_read_wherever_it_stands_on_the_pad(reader):
    small = np.zeros((300, 300))
    small[180:280, :100] = seven()
    assert [examples.of_drawing(*reader, ink).y for ink in (seven(), small)] == [7, 7]
    assert np.isfinite(examples.of_drawing(*reader, 0 * small).x).all()


@pytest.mark.parametrize("paper", [0, 255])
def test_an_image_file_may_be_light_on_dark_or_dark_on_light(reader, tmp_path, paper):
    Image.fromarray(np.abs(paper - 255 * seven()).astype(np.uint8)).save(tmp_path / "7.png")
    assert examples.of_file(*reader, tmp_path / "7.png").y == 7


def test_a_test_row_takes_the_first_place_of_the_batch(reader):
    graph, _, dataset = reader
    plan = Plan(graph)
    trace = Trace(plan, graph, examples.of_row(dataset, "test", 9).put_in(plan.lowered, plan.lowered.arguments(graph)))
    np.testing.assert_allclose(
        trace.node("data.x").value[:2], [dataset.parts["test"].x[9], dataset.train_x[1]], rtol=1e-6
    )
    assert trace.node("data.y").value[0] == dataset.parts["test"].y[9]


def test_typed_text_is_its_own_target_and_a_strange_letter_is_named():
    graph = opened("gpt")
    given = graph, (trace := trace_of(graph)).lowered, (dataset := trace.dataset("data"))
    example = examples.of_text(*given, "Alice")
    spelled = ["".join(dataset.classes[int(n)] for n in tokens) for tokens in (example.x[:5], example.y[:4])]
    assert (spelled, example.length) == (["Alice", "lice"], 5)
    with pytest.raises(WiregradError, match="no 'Ω'"):
        examples.of_text(*given, "Ω")


def test_a_weight_of_a_loop_is_followed_only_from_inside_it():
    with pytest.raises(WiregradError, match="go inside its loop"):
        followed(opened("vanishing"), "lstm/forget/b", (0,))


def test_without_a_dataset_the_slopes_are_shown_on_the_input():
    graph = opened("xor")
    slopes = followed(graph, "h", (1, 2)).saliency.grad
    h = trace_of(graph).node("h").value[1, 2]
    np.testing.assert_allclose(slopes, np.outer(np.arange(4) == 1, (1 - h * h) * graph.nodes["W1"].value[:, 2]))
