import json

import numpy as np
import pytest

from wiregrad.engine.authoring.unroll import unroll
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.graph import reading
from wiregrad.graph.errors import WiregradError


def graph_of(nodes, loss):
    return reading.loads(json.dumps({"wiregrad": 1, "nodes": nodes, "loss": loss}))


def trace_of(graph):
    return Trace(Plan(graph), graph)


SCALED = {
    "op": "recurrent",
    "in": {"x": "xs", "w": "w"},
    "body": {"x": {"op": "step"}, "w": {"op": "port"}, "y": {"op": "mul", "in": ["x", "w"]}},
    "out": {"ys": "y"},
}
SOUND = {"xs": {"op": "input", "value": [1, 2]}, "w": {"op": "weight", "value": 3}, "loop": SCALED}
UNTAKEN = {"no": {"op": "const", "value": 0}, "L": {"op": "if", "in": ["no", "loop.ys", "xs"]}}
OUT_OF_RANGE = {"nine": {"op": "const", "value": 9}, "w": {"op": "take", "in": ["xs", "nine"]}}


@pytest.mark.parametrize(
    ("changes", "loss", "why"),
    [
        ({"w": {"op": "neg"}}, "loop.ys", "'w' has no value. Input x is not wired"),
        (OUT_OF_RANGE, "loop.ys", "'w' has no value. Index 9 is out of range"),
        (UNTAKEN, "L", "an arm that is not taken"),
    ],
)
def test_a_loop_that_did_not_run_is_refused_with_the_reason(changes, loss, why):
    graph = graph_of(SOUND | changes, loss)
    with pytest.raises(WiregradError, match=why):
        unroll(graph, trace_of(graph), "loop")


@pytest.mark.parametrize(
    ("frames", "start", "lengths", "slope"),
    [
        # Row by row: h ← log(x·w) + √h − 2. Neither the padding nor a finished row's memory, −1, may be computed on.
        ([[1, 1], [1, "nan"]], [16, 1], [2, 1], 1 / (2 * 2**0.5) + 1 + 1),
        ([["nan", 1], ["nan", 1]], [-1, 16], [0, 2], 1 / (2 * 2**0.5) + 1),
    ],
)
def test_rows_past_their_length_put_no_nan_into_the_unrolled_gradient(frames, start, lengths, slope):
    body = {
        **{"x": {"op": "step"}, "w": {"op": "port"}, "h": {"op": "memory", "next": "new"}},
        **{"xw": {"op": "mul", "in": ["x", "w"]}, "log": {"op": "log", "in": ["xw"]}},
        **{"root": {"op": "sqrt", "in": ["h"]}, "two": {"op": "const", "value": 2}},
        **{"less": {"op": "sub", "in": ["root", "two"]}, "new": {"op": "add", "in": ["log", "less"]}},
    }
    nodes = {name: {"op": "input", "value": value} for name, value in [("xs", frames), ("h", start), ("n", lengths)]}
    nodes["w"] = {"op": "weight", "value": 1}
    nodes["loop"] = {"op": "recurrent", "in": {"x": "xs", "w": "w", "h": "h", "lengths": "n"}, "body": body}
    graph = graph_of(nodes, "loop.h")
    looped = trace_of(graph)
    graph.apply(unroll(graph, looped, "loop")[0])
    flat = trace_of(graph)
    assert (flat.problems, flat.loss) == ([], pytest.approx(looped.loss))
    assert flat.node("w").grad == pytest.approx(slope)
    assert np.isfinite([*flat.node("h").grad, *flat.node("xs").grad.ravel()]).all()
