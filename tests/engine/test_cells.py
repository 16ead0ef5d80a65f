import re

import numpy as np
import pytest

from support.graphs import trace_of
from support.op_samples import PALETTE_SAMPLES, sample_graph
from wiregrad.engine.authoring.formulas.formula import Formula
from wiregrad.engine.authoring.formulas.graphs import whole_graph
from wiregrad.engine.teaching.cells import cell_count, explain_cell
from wiregrad.engine.teaching.notation import with_digits
from wiregrad.engine.teaching.walk import Moment, Walk

IMAGE = "X = [[1,2,0,1],[0,1,3,2],[2,1,0,1],[1,0,2,3]]"


def walk_of(text):
    return Walk(*whole_graph(Formula(text))[:2])


def told(text, cell, port=None):
    return explain_cell(walk_of(text), Moment("value" if port is None else "share", "y", (), port), cell)


def lit(explanation):
    return [np.flatnonzero(grid.lit).tolist() for grid in explanation.grids]


@pytest.mark.parametrize(
    ("text", "cell", "port", "line"),
    [
        ("A=[[1,2],[3,4]]; B=[[5,6],[7,8]]; y=A@B", 1, None, "y[0,1] = A[0,0]·B[0,1] + A[0,1]·B[1,1] = 1·6 + 2·8 = 22"),
        ("A=[[1,2],[3,4]]; B=[[5,6],[7,8]]; y=A@B", 2, 1, "share[1,0] = g[0,0]·A[0,1] + g[1,0]·A[1,1] = 1·2 + 1·4 = 6"),
        ("A=[[1,2],[3,4]]; b=[5,6]; y=A+b", 3, None, "y[1,1] = A[1,1] + b[1] = 4 + 6 = 10"),
        ("A=[[1,2],[3,4]]; b=[5,6]; y=A+b", 1, 1, "share[1] = g[0,1] + g[1,1] = 1 + 1 = 2"),
        (f"{IMAGE}; y=max_pool2d(X)", 1, None, "y[0,1] = max(X[0,2], X[0,3], X[1,2], X[1,3]) = max(0, 1, 3, 2) = 3"),
        (
            f"{IMAGE}; y=avg_pool2d(X)",
            0,
            None,
            "y[0,0] = (X[0,0] + X[0,1] + X[1,0] + X[1,1])/4 = (1 + 2 + 0 + 1)/4 = 1",
        ),
        ("z=[0,0]; y=softmax(z)", 0, None, "y[0] = exp(z[0])/(exp(z[0]) + exp(z[1])) = exp(0)/(exp(0) + exp(0)) = 0.5"),
        ("E=[[1,2],[3,4]]; y=take(E, [1,1])", 3, None, "y[1,1] = E[1,1] = 4"),
        ("E=[[1,2],[3,4]]; y=take(E, [1,1])", 2, 0, "share[1,0] = g[0,0] + g[1,0] = 1 + 1 = 2"),
    ],
)
def test_the_sum_is_written_out(text, cell, port, line):
    assert told(text, cell, port).lines[0].text == line


def test_the_window_slides_forward_and_backward():
    text = f"{IMAGE}; K=[[1,0],[0,-1]]; y=conv2d(X, K)"
    assert lit(told(text, 0)) == [[0, 1, 4, 5], [0, 1, 2, 3], [0]]
    assert lit(told(text, 4)) == [[5, 6, 9, 10], [0, 1, 2, 3], [4]]
    assert lit(told(text, 1, port=0)) == [[0, 1], [0, 1], [1]]
    assert lit(told(text, 3, port=1)) == [[*range(9)], [5, 6, 7, 9, 10, 11, 13, 14, 15], [3]]


def test_a_causal_softmax_lights_only_what_it_may_see():
    assert lit(told("S=[[1,2,3],[4,5,6],[7,8,9]]; y=causal_softmax(S)", 3))[0] == [3, 4]


@pytest.mark.parametrize(("declared", "sample"), PALETTE_SAMPLES)
def test_the_numbers_of_each_cell_add_up_to_what_the_engine_has(declared, sample):
    walk = Walk(graph := sample_graph(declared, sample), trace_of(graph))
    for moment in (each for each in walk.moments if each.path == "y"):
        whole = walk.trace.node("y").value if moment.port is None else walk.amount(moment)
        count = cell_count(walk, moment)
        for cell in {0, count // 2, count - 1} if count else ():
            with with_digits(12):
                sides = explain_cell(walk, moment, cell).lines[0].text.split(" = ")[1:]
            sums = [side for side in sides if re.fullmatch(r"(exp|log|[-−+·/() .\de])+", side)]
            worked = [eval(side.replace("·", "*").replace("−", "-"), {"exp": np.exp, "log": np.log}) for side in sums]
            assert worked == pytest.approx([whole.flat[cell]] * max(1, len(sums)), 1e-6, 1e-9)


@pytest.mark.parametrize(
    "layer", ["layer_norm(x)", "attention(x, causal=true)", "embedding([[0, 1]], tokens=2, units=2)"]
)
def test_each_tensor_step_inside_a_small_layer_goes_by_cells(layer):
    walk = walk_of(f"x = [[[1, 2], [4, 3]]]; L = sum(sin({layer}))")
    steps = [m for m in walk.moments if "/" in m.path and m.path in walk.trace.lowered.applications]
    assert steps
    assert all(explain_cell(walk, moment, cell_count(walk, moment) - 1).grids for moment in steps)


def test_a_plain_matrix_is_convolved_as_one_image_of_one_channel():
    plain = walk_of(f"{IMAGE}; K=[[1,0,2],[0,-1,3]]; y=conv2d(X, K, padding=1, stride=2); L=sum(sin(y))").trace
    images = "y=conv2d(reshape(X, [1,1,4,4]), reshape(K, [1,1,2,3]), padding=1, stride=2)"
    batched = walk_of(f"{IMAGE}; K=[[1,0,2],[0,-1,3]]; {images}; L=sum(sin(y))").trace
    np.testing.assert_array_equal(plain.node("y").value, batched.node("y").value[0, 0], strict=True)
    for name in "XK":
        np.testing.assert_allclose(plain.node(name).grad, batched.node(name).grad)
