import pytest

from support.graphs import const, document, given, op, weight
from support.structures import PORT, STEP, group, loop, memory, normal
from wiregrad.engine.ir.rows import Rows
from wiregrad.engine.lowering import lower

SUM_OF_STEPS = {"x": STEP, "h": memory("new", start=0), "new": op("add", "h", "x")}


@pytest.mark.parametrize(
    ("nodes", "source", "axis", "mixing"),
    [
        ({"w": weight(normal(3, 3)), "y": op("matmul", "x", "w")}, "y", 0, []),
        ({"w": weight(normal(3, 3)), "y": op("matmul", "w", "x")}, "y", None, ["y"]),
        ({"t": op("transpose", "x"), "y": op("softmax", "t", axis=0)}, "y", 1, []),
        ({"t": op("transpose", "x"), "y": op("add", "t", "x")}, "y", None, ["y"]),
        ({"m": op("mean", "x", axis=0), "y": op("sub", "x", "m")}, "y", 0, ["m"]),
        ({"flat": op("reshape", "x", shape=[-1]), "y": op("reshape", "flat", shape=[1, 3, 3])}, "y", 1, []),
        ({"t": op("transpose", "x"), "y": op("reshape", "t", shape=[-1])}, "y", None, ["y"]),
        ({"i": const([2, 1, 0]), "y": op("take", "x", "i")}, "y", None, ["y"]),
        ({"g": group({"p": "x"}, {"p": PORT, "s": op("sum", "p", axis=1)}, y="s")}, "g.y", 0, []),
        ({"g": group({"p": "x"}, {"p": PORT, "s": op("sum", "p", axis=0)}, y="s")}, "g.y", None, ["g/s"]),
        ({"r": loop({"x": "x"}, SUM_OF_STEPS, {"all": "h"}, axis=1)}, "r.all", 0, []),
        ({"r": loop({"x": "x"}, SUM_OF_STEPS, axis=0)}, "r.h", None, ["r"]),
    ],
)
def test_rows_are_followed_until_a_node_mixes_them(nodes, source, axis, mixing):
    lowered = lower(document({"x": given(normal(3, 3))} | nodes, loss=None))
    rows = Rows(lowered.block.steps, {lowered.feeds["x"]: 0})
    assert not lowered.faults
    assert (rows.axes.get(lowered.values[source]), [step.origin.path for step in rows.mixing]) == (axis, mixing)
