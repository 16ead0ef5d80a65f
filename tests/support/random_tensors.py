"""Seeded random graphs on tensors of odd sizes, in which views, folds, products and indexing follow each other."""

import numpy as np

from support.graphs import const, document, op, traced, weight

SIZES = [1, 2, 3, 5, 6, 9, 12, 17, 37]
MOST_NUMBERS = 6000


def _next_node(random, nodes, name, shapes):
    a, b = (str(random.choice([*shapes][-reach:])) for reach in (2, 9))
    shape, size = shapes[a], int(random.choice(SIZES))
    axis = int(random.integers(len(shape)))

    def given(kind, value):
        nodes[f"{name}_{len(nodes)}"] = kind(value)
        return [*nodes][-1]

    def weights(*sizes):
        return given(weight, random.normal(size=sizes) / max(sizes[0], 1) ** 0.5)

    def indices(*sizes, lowest=0):
        return given(const, random.integers(lowest, shape[axis], sizes))

    def one_of(*names):
        return str(random.choice(names))

    ways = [
        lambda: op(one_of("tanh", "relu", "sigmoid", "abs", "gelu", "softplus", "dropout"), a),
        lambda: op(one_of("add", "mul", "sub"), a, b),
        lambda: op(one_of("add", "mul", "maximum"), a, weights(*[each if random.integers(2) else 1 for each in shape])),
        lambda: op(one_of("sum", "mean", "max", "min", "variance", "logsumexp"), a, axis=axis, keepdims=len(shape) < 3),
        lambda: op(one_of("softmax", "log_softmax", "flip", "new_axis"), a, axis=axis),
        lambda: op("transpose", a, axes=random.permutation(len(shape)).tolist()),
        lambda: op("reshape", a, shape=[-1, shape[axis]]),
        lambda: op("slice", a, axis=axis, start=int(shape[axis] > 2), step=int(random.integers(1, 3))),
        lambda: op("pad", a, axis=axis, before=int(random.integers(3))),
        lambda: op(one_of("concat", "stack"), a, one_of(a, b), axis=axis),
        lambda: op("take", a, indices(*[size, 6][: random.integers(3)], lowest=-shape[axis]), axis=axis),
        lambda: op("gather", a, indices(*shape[:axis], size, *shape[axis + 1 :]), axis=axis),
        lambda: op("matmul", a, weights(shape[-1], size)),
        lambda: op("matmul", a, b),
        lambda: op("conv1d", a, weights(size, shape[len(shape) // 2], 2), padding=1, stride=int(random.integers(1, 3))),
        lambda: op(one_of("max_pool1d", "avg_pool1d"), a, size=3, stride=2, padding=1),
    ]
    return ways[random.integers(len(ways))]()


def tensor_graph(seed, **header):
    random = np.random.default_rng(seed)
    shapes = {"x": tuple(random.choice(SIZES[:-1], 3).tolist())}
    nodes = {"x": weight(random.normal(size=shapes["x"]))}
    while len(shapes) < 9:
        draft, name = dict(nodes), f"n{len(shapes)}"
        draft[name] = _next_node(random, draft, name, shapes)
        trace = traced(draft, None)
        if not trace.faults and np.ndim(value := trace.node(name).value) and 0 < value.size <= MOST_NUMBERS:
            nodes, shapes[name] = draft, value.shape
    ends = {
        "wave": op("sin", [*shapes][-1]),
        "middle": op("sin", "n4"),
        "a": op("mean", "wave"),
        "b": op("mean", "middle"),
    }
    return document(nodes | ends | {"L": op("add", "a", "b")}, **header)
