"""On random graphs, a batch that may be split gives the gradients of the whole batch."""

import numpy as np

from support.graphs import const, document, given, op, weight
from support.structures import PORT, STEP, group, loop, memory
from wiregrad.engine.export.model import Model
from wiregrad.engine.export.splitting import splitting
from wiregrad.engine.lowering import lower
from wiregrad.engine.run.trace import Plan, Trace

GRAPHS = 150
CELL = {"x": STEP, "h": memory("new", start=0.5), "s": op("mul", "h", "x"), "new": op("cos", "s")}


def random_node(random, a, b):
    axis = int(random.integers(-1, 2))
    choices = [
        *(op(name, a, b) for name in ("add", "sub", "mul", "div", "matmul", "mse", "binary_cross_entropy")),
        *(op(name, a) for name in ("tanh", "neg", "transpose", "mean", "sum")),
        *(op(name, a, axis=axis) for name in ("softmax", "sum", "mean", "max")),
        *(op("reshape", a, shape=shape) for shape in ([-1], [-1, 2], [4, -1], [-1, 4], [2, -1, 2])),
        op("mean", a, axis=axis, keepdims=True),
        op("concat", a, b, axis=axis),
        op("slice", a, axis=axis, start=1),
        op("take", a, "d.y", axis=axis),
        op("cross_entropy", a, "d.y"),
        op("if", a, b, b),
        group({"x": a}, {"x": PORT, "m": op("mean", "x", axis=axis)}, y="m"),
        loop({"x": a}, CELL, {"y": "new"}, axis=axis),
    ]
    return choices[random.integers(len(choices))]


def random_graph(seed):
    """Four rows of four features, so that no shape tells the rows from the columns."""
    random = np.random.default_rng(seed)
    nodes = {"d": op("dataset", source="iris", batch=4), "W": weight(random.normal(size=(4, 4)))}
    nodes |= {"v": weight(random.normal(size=4)), "k": given(random.normal(size=(4, 1))), "c": const(2)}
    nodes["m"], sources = op("matmul", "d.x", "W"), ["d.x", "d.y", "W", "v", "k", "c", "m"]
    while len(sources) < 11:
        pair = [sources[-1], str(random.choice(sources))][:: random.choice([1, 1, 1, -1])]
        name, node = f"n{len(sources)}", random_node(random, *pair)
        if not lower(document(nodes | {name: node}, None)).faults:
            nodes[name] = node
            sources.append(name + ".y" * ("body" in node))
    return document(nodes, sources[-1])


def figures(plan, graph, rows):
    arguments, feed = plan.lowered.arguments(graph), plan.lowered.datasets["d"]
    trace = Trace(plan, graph, arguments | {var: arguments[var][rows] for var in (feed.x, feed.y)})
    gradients = [trace.weight_gradient(path) for path in "Wv"]
    return np.concatenate([trace.loss, *(gradient for gradient in gradients if gradient is not None)], axis=None)


def test_the_parts_of_a_split_batch_add_up_to_the_whole():
    kinds = []
    for seed in range(GRAPHS):
        graph = random_graph(seed)
        split, plan = splitting(Model(graph)), Plan(graph)
        if not split.obstacle and not Trace(plan, graph).faults:
            kinds.append(split.is_sum)
            parts = [figures(plan, graph, rows) * (1 if split.is_sum else len(rows) / 4) for rows in ([0, 1, 2], [3])]
            whole = figures(plan, graph, [0, 1, 2, 3])
            if np.isfinite(whole).all():
                np.testing.assert_allclose(sum(parts), whole, rtol=1e-7, atol=1e-9, err_msg=f"seed {seed}")
    assert min(kinds.count(True), kinds.count(False)) >= 3
