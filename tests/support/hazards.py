"""Seeded random graphs that are full of what goes wrong: infinite slopes beside arms not taken, loops that end early,
rows of several lengths, random nodes, and a last batch of one row."""

import itertools

import numpy as np

from support import reference
from support.graphs import const, document, op, traced, weight
from support.structures import PORT, STEP, group, loop, memory

ROWS = 3


class _Scope:
    """Every source is a vector of ROWS numbers."""

    def __init__(self, random, names, depth, nodes=()):
        self.random, self.names, self.depth, self.nodes = random, list(names), depth, dict(nodes)

    def add(self, node):
        self.nodes[name := f"n{len(self.nodes)}"] = node
        return name

    def op(self, name, *sources, **settings):
        return self.add(op(name, *sources, **settings))

    def pick(self):
        return str(self.random.choice(self.names[-4:]))

    def grow(self, count):
        kinds = [self.plain, self.weight, self.cliff, self.choice, self.choice, self.dropout]
        kinds += [self.group, self.loop, self.until, self.ragged] * bool(self.depth)
        for _ in range(count):
            self.names += kinds[self.random.integers(len(kinds))]()
        return self

    def plain(self):
        return [self.op("sin", self.op(str(self.random.choice(["mul", "add"])), self.pick(), self.pick()))]

    def weight(self):
        return [self.op("add", self.pick(), self.add(weight(self.random.normal(size=ROWS))))]

    def dropout(self):
        x = self.pick()
        return [self.op("sub", self.op("dropout", x), self.op("dropout", x, rate=0.25))]

    def cliff(self):
        """Zeros with an infinite slope, which a condition reads too, so that they lie in no arm."""
        x = self.pick()
        root = self.op("sqrt", self.op("sub", x, self.op("stop_gradient", x)))
        return [root, self.op("if", self.op("sum", root), root, self.pick())]

    def choice(self):
        condition = self.op("greater", self.op("sum", self.pick()), self.add(const(0.1)))
        return [self.op("if", condition, self.op("tanh", self.pick()), self.pick())]

    def body(self, ports):
        return _Scope(self.random, ports, self.depth - 1, ports).grow(2)

    def group(self):
        body = self.body({"p": PORT, "q": PORT})
        name = self.add(group({"p": self.pick(), "q": self.pick()}, body.nodes, y=body.pick(), z=body.names[-1]))
        return [f"{name}.y", f"{name}.z"]

    def sequence(self):
        return self.op("reshape", self.op("concat", self.pick(), self.pick(), self.pick()), shape=[3, ROWS])

    def closed(self, body, inputs, **settings):
        """A loop round the body. Gives its last memories, and its outputs folded over time."""
        body.nodes |= {name: memory(body.pick()) for name in "hc"}
        inputs |= {name: self.pick() for name in "phc"}
        name = self.add(loop(inputs, body.nodes, {"ys": body.pick()}, **settings))
        fold = str(self.random.choice(["mean", "sum", "max"]))
        return [f"{name}.h", f"{name}.c", self.op(fold, f"{name}.ys", axis=0)]

    def loop(self):
        body = self.body({"x": STEP, "p": PORT, "h": None, "c": None})
        return self.closed(body, {"x": self.sequence()}, reverse=bool(self.random.integers(2)))

    def until(self):
        body = self.body({"p": PORT, "h": None, "c": None})
        body.nodes["t"] = memory(body.op("add", "t", body.add(const(1))))
        body.op("until", body.op("greater", "t", body.add(const(self.random.integers(4) - 0.5))))
        return self.closed(body, {"t": self.add(const(0))}, steps=4)

    def ragged(self):
        """Its body is finite only on real steps: not on padding, nor on the last memory, nor for an empty row."""
        lengths = self.random.integers(4, size=ROWS) * (self.random.random() > 0.1)
        body = _Scope(self.random, "xphc", 0, {"x": STEP, "p": PORT, "n": PORT, "h": None, "c": None})
        body.nodes["left"] = memory(body.op("sub", "left", body.add(const(1))))
        scaled = body.op("mul", body.op("log", "x"), body.add(weight(0.5)))
        body.names += [body.op("div", body.op("mul", scaled, "p"), "n"), body.op("div", body.pick(), "left")]
        body.names += body.plain()
        padding = self.add(const(np.where(np.arange(3)[:, None] < lengths, 0, self.random.choice([np.nan, -9]))))
        frames, count = self.op("add", self.op("sigmoid", self.sequence()), padding), self.add(const(lengths))
        inputs = {"x": frames, "lengths": count, "n": count, "left": count}
        return self.closed(body, inputs, reverse=bool(self.random.integers(2)))


def hazardous_graph(seed):
    """The first of this seed's graphs whose gradients are all finite, on the canvas and in the first training step."""
    for attempt in itertools.count():
        random = np.random.default_rng([seed, attempt])
        top = _Scope(random, "uv", 2, {name: weight(random.normal(size=ROWS)) for name in "uv"}).grow(4)
        graph = document(top.nodes | {"L": op("sin", top.op("add", top.pick(), top.names[-1]))}, optimizer=[])
        grads = [grad for step in (0, 1) for grad in reference.loss_and_grads(graph, step)[1].values()]
        if np.any(grads[0]) and all(grad is None or np.isfinite(grad).all() for grad in grads):
            return graph


def graph_with_a_last_row(seed, folder):
    """Three rows in batches of two, which meet weights and constants of two rows."""
    random = np.random.default_rng(seed)
    np.savetxt(folder / "rows.csv", random.normal(size=(3, 3)), delimiter=",", header="a,b,y", comments="")
    nodes = {"d": op("dataset", source=str(folder / "rows.csv"), batch=2, test=0, shuffle=False, task="number")}
    nodes |= {"w": weight(random.normal(size=2)), "W": weight(random.normal(size=(2, 2))), "c": const([[1], [-2]])}
    nodes |= {"p": op("mul", "d.x", "w"), "y": op("reshape", "d.y", shape=[-1, 1]), "yes": const(seed % 2)}
    names = ["W", "c", "y", "p"]
    step = {"x": PORT, "h": memory("new"), "s": op("mul", "x", "h"), "new": op("sin", "s")}
    while len(names) < 12:
        name, a, b = f"n{len(names)}", names[-1], str(random.choice(names))
        node, source = [
            (op(str(random.choice(["add", "sub", "mul", "maximum"])), a, b), name),
            (op("sin", b), name),
            (op("matmul", b, "W"), name),
            (op("if", "yes", a, b), name),
            (op(str(random.choice(["mean", "sum"])), b, axis=0, keepdims=True), name),
            (loop({"x": a, "h": b}, step, steps=2), f"{name}.h"),
        ][random.integers(6)]
        if not traced(nodes | {name: node}, None).faults:
            nodes[name] = node
            names.append(source)
    means = {f"mean{number}": op("mean", name) for number, name in enumerate(names)}
    parts = {f"{name}_": op("reshape", name, shape=[1]) for name in means}
    return document(nodes | means | parts | {"all": op("concat", *parts), "L": op("sin", "all")}, optimizer=[])
