"""Seeded random graphs with sharing, broadcasting and views, kept away from kinks and overflow."""

import numpy as np

from support.graphs import given, op, traced, weight

_SHAPES = [(), (3,), (1, 3), (2, 1), (2, 3), (3, 3), (2, 2, 3)]
_ONE_INPUT = ["neg", "tanh", "sigmoid", "softplus", "sin", "cos", "square", "softmax", "log_softmax", "transpose"]


def _candidate(random, names):
    a, b = (str(name) for name in random.choice(names[-8:], 2))
    axis = int(random.integers(-2, 2))
    options = [
        op(str(random.choice(_ONE_INPUT)), a),
        op(str(random.choice(["add", "sub", "mul"])), a, b),
        op(str(random.choice(["add", "mul"])), a, names[random.integers(4)]),
        op("matmul", a, b),
        op("mse", a, b),
        op(str(random.choice(["sum", "mean"])), a, axis=axis, keepdims=bool(random.integers(2))),
        op("concat", a, b, axis=axis),
        op("slice", a, axis=axis, start=1),
        op("reshape", a, shape=[-1, int(random.choice([1, 3]))]),
    ]
    return options[random.integers(len(options))]


def random_nodes(seed, size=12):
    """Nodes whose loss `L` depends on all of them."""
    random = np.random.default_rng(seed)
    kinds = [weight, weight, weight, given]
    nodes = {f"s{i}": kind(random.normal(size=_SHAPES[random.integers(len(_SHAPES))])) for i, kind in enumerate(kinds)}
    while len(nodes) < size + len(kinds):
        name = f"n{len(nodes)}"
        candidate = {name: _candidate(random, list(nodes))}
        value = traced(nodes | candidate, loss=None).node(name).value
        if value is not None and 0 < value.size <= 24 and np.abs(value).max() < 4:
            nodes |= candidate
    last = None
    for name in list(nodes):
        nodes[f"mean_{name}"] = op("mean", name)
        nodes[f"upto_{name}"] = op("add", last, f"mean_{name}") if last else op("neg", f"mean_{name}")
        last = f"upto_{name}"
    return nodes | {"L": op("mul", last, "mean_s0")}
