"""Loops, branches and groups for tests, and one check that every way of running them agrees."""

import numpy as np

from support.derivatives import assert_right_to_second_order, program_of
from support.graphs import const, document, exported, op, trace_of, weight
from wiregrad.engine.run.check import check_gradients

PORT, STEP = {"op": "port"}, {"op": "step"}


def memory(following, **settings):
    return {"op": "memory", "next": following, **settings}


def group(inputs, body, **out):
    return {"op": "group", "in": inputs, "body": body, "out": out}


def loop(inputs, body, out=None, **settings):
    return {"op": "recurrent", "in": inputs, "body": body, "out": out or {}, **settings}


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape) * 0.7


RNN_BODY = {
    "x": STEP, "h": memory("new"), "U": PORT, "V": PORT,
    "xu": op("matmul", "x", "U"), "hv": op("matmul", "h", "V"), "s": op("add", "xu", "hv"), "new": op("tanh", "s"),
}  # fmt: skip
RNN_INPUTS = {"x": "xs", "h": "h0", "U": "U", "V": "V"}


def rnn(xs=None, h0=None, lengths=None, **settings):
    """Three rows, two features and two units; the loss reads both the states and the last memory."""
    nodes = {"xs": weight(normal(3, 3, 2) if xs is None else xs), "h0": weight(normal(3, 2) if h0 is None else h0)}
    nodes |= {"U": weight(normal(2, 2)), "V": weight(normal(2, 2, seed=1))}
    inputs = RNN_INPUTS
    if lengths is not None:
        nodes["n"], inputs = const(lengths), inputs | {"lengths": "n"}
    nodes["rnn"] = loop(inputs, RNN_BODY, {"states": "new"}, **settings)
    return nodes | {"a": op("cos", "rnn.states"), "b": op("mean", "a"), "L": op("mul", "b", "rnn.h")}


TUPLE_BODY = {
    "x": STEP, "m": memory("both"), "u": op("unpack", "m"), "a": op("mul", "u.1", "x"), "b": op("sin", "u.0"),
    "both": op("pack", "a", "b"),
}  # fmt: skip
BRANCH_BODY = {
    "x": STEP, "h": memory("new"), "zero": const(0), "k": weight(0.7), "up": op("greater", "x", "zero"),
    "root": op("sqrt", "x"), "a": op("mul", "root", "h"), "b": op("mul", "h", "k"), "new": op("if", "up", "a", "b"),
}  # fmt: skip
LOOPS = {
    "forward": rnn(),
    "reversed, batch first": rnn(axis=1, reverse=True),
    "negative axis": rnn(axis=-2),
    "scalar start": rnn(h0=0.2),
    "ragged": rnn(lengths=[2, 0, 3]),
    "ragged reversed": rnn(lengths=[1, 3, 2], reverse=True, h0=normal(2)),
    "tuples": {
        "xs": weight(normal(3, 2)), "p": weight(0.5), "q": weight(normal(2)), "start": op("pack", "p", "q"),
        "rnn": loop({"x": "xs", "m": "start"}, TUPLE_BODY, {"all": "both"}),
        "last": op("unpack", "rnn.m"), "each": op("unpack", "rnn.all"), "L": op("mul", "last.0", "each.1"),
    },
    "branch": {
        "xs": weight([2, -1, 3, -2]), "h0": weight(0.4), "rnn": loop({"x": "xs", "h": "h0"}, BRANCH_BODY),
        "L": op("sin", "rnn.h"),
    },
}  # fmt: skip


def generator(choose, **settings):
    """Each token's row of the table favours the next token; 3 ends the text."""
    body = {"table": PORT, "token": memory("next", start=0), "row": op("take", "table", "token"), "end": const(2.5)}
    body |= {"next": op(choose, "row", **settings), "done": op("greater", "next", "end"), "stop": op("until", "done")}
    nodes = {
        "table": weight(np.eye(4, k=1)),
        "r": loop({"table": "table"}, body, {"text": "next", "rows": "row"}, steps=30),
    }
    return nodes | {"L": op("sin", "r.rows")}


def weight_gradients(graph):
    """A weight without a gradient has zeros, but only if finite differences confirm that the loss ignores it."""
    trace = trace_of(graph)
    assert not trace.faults
    found = {path: trace.weight_gradient(path) for path, node in graph.nodes.items() if node.op == "weight"}
    if missing := {path for path, grad in found.items() if grad is None}:
        estimates = {each.path: each.estimate for each in check_gradients(graph) if each.path in missing}
        assert estimates == dict.fromkeys(missing, 0)
    return {path: np.zeros_like(graph.nodes[path].value) if grad is None else grad for path, grad in found.items()}


def assert_export_matches(graph, folder):
    loss, grads = exported(graph, folder)()
    np.testing.assert_allclose(loss, trace_of(graph).loss, rtol=1e-6)
    expected = weight_gradients(graph)
    assert grads.keys() == expected.keys()
    for path, grad in expected.items():
        np.testing.assert_allclose(grads[path], grad, rtol=1e-12, atol=1e-15)


def assert_sound(nodes, folder):
    graph = document(nodes)
    assert_right_to_second_order(*program_of(graph))
    assert_export_matches(graph, folder)


def random_structure(seed):
    """Groups, branches, tuples and loops nested at random, all on vectors of two numbers."""
    random = np.random.default_rng(seed)

    def scope(names, depth):
        nodes, names = {}, list(names)
        for number in range(4):
            name, (a, b, c) = f"n{number}", (str(n) for n in [names[-1], *random.choice(names, 2)])
            kind = random.choice(["plain", "if", "tuple", "weight", "group", "loop"][: 6 if depth else 4])
            source = name
            if kind == "plain":
                nodes |= {f"{name}_": op("mul", a, b), name: op("sin", f"{name}_")}
            elif kind == "weight":
                nodes |= {f"{name}_": weight(random.normal(size=2)), name: op("add", a, f"{name}_")}
            elif kind == "if":
                nodes |= {f"{name}_sum": op("sum", c), f"{name}_0": const(0.1), f"{name}_arm": op("tanh", a)}
                nodes |= {f"{name}_on": op("greater", f"{name}_sum", f"{name}_0")}
                nodes[name] = op("if", f"{name}_on", f"{name}_arm", b)
            elif kind == "tuple":
                nodes |= {f"{name}_": op("pack", b, a), name: op("unpack", f"{name}_")}
                source = f"{name}.1"
            elif kind == "group":
                body, last = scope(["p", "q"], depth - 1)
                nodes[name], source = group({"p": a, "q": b}, body | {"p": PORT, "q": PORT}, y=last), f"{name}.y"
            else:
                body, last = scope(["p", "x", "h"], depth - 1)
                body |= {"p": PORT, "x": STEP, "h": memory("kept"), "kept": op("tanh", last)}
                nodes |= {f"{name}_both": op("concat", b, c), f"{name}_xs": op("reshape", f"{name}_both", shape=[2, 2])}
                inputs = {"p": c, "x": f"{name}_xs", "h": a}
                nodes[f"{name}_"] = loop(inputs, body, {"ys": last}, reverse=bool(random.integers(2)))
                nodes |= {
                    f"{name}_sum_y": op("mean", f"{name}_.ys", axis=0),
                    name: op("sub", f"{name}_.h", f"{name}_sum_y"),
                }
            names.append(source)
        return nodes, names[-1]

    nodes, last = scope(["u", "v"], 2)
    return nodes | {"u": weight(random.normal(size=2)), "v": weight(random.normal(size=2)), "L": op("sin", last)}
