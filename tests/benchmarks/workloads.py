"""The graphs that are timed. The peers are in peers.py, and start from the same numbers."""

import json

import numpy as np

from support.graphs import op
from support.structures import PORT, STEP, loop, memory
from wiregrad.graph import reading
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.document import Edit
from wiregrad.graph.node import Node

RATE = 1e-3
SGD = [{"rule": "learning_rate", "rate": RATE}]
ADAM = [{"rule": "adam"}, *SGD]


def build(nodes, weights, constants, optimizer, dtype="float32"):
    sources = {name: {"op": "const"} for name in (*weights, *constants)}
    text = json.dumps({"wiregrad": 1, "dtype": dtype, "nodes": nodes | sources, "loss": "L", "optimizer": optimizer})
    graph = reading.loads(text)
    kinds = [("weight", weights), ("input", constants)]
    graph.apply(Edit({name: Node(kind, value=frozen_array(v)) for kind, arrays in kinds for name, v in arrays.items()}))
    return graph


def draw(*shape, scale=1.0):
    return (np.random.default_rng(shape).normal(size=shape) * scale).astype(np.float32)


class Scalars:
    title, peer = "999 scalar ops, h = relu(h·w + x)", "micrograd"

    def __init__(self, links=333):
        self.links, self.weights = links, {"w": 0.5, "x": 0.25, "h0": 1.0}
        nodes = {}
        for i in range(links):
            nodes |= {f"p{i}": op("mul", f"h{i}", "w"), f"s{i}": op("add", f"p{i}", "x")}
            nodes["L" if i == links - 1 else f"h{i + 1}"] = op("relu", f"s{i}")
        self.graph = build(nodes, self.weights, {}, SGD, "float64")


class Mlp:
    peer = "PyTorch"

    def __init__(self, sizes, batch, activation, adam):
        self.title = f"MLP {'-'.join(map(str, sizes))}, {activation}, batch {batch}, {'Adam' if adam else 'SGD'}"
        self.activation, self.adam, self.depth = activation, adam, len(sizes) - 1
        self.x, self.y = draw(batch, sizes[0]), np.arange(batch) % sizes[-1]
        self.weights, nodes, last = {}, {}, "x"
        for i in range(self.depth):
            self.weights |= {
                f"W{i}": draw(*sizes[i : i + 2], scale=sizes[i] ** -0.5),
                f"b{i}": draw(sizes[i + 1], scale=0.1),
            }
            nodes |= {f"m{i}": op("matmul", last, f"W{i}"), f"z{i}": op("add", f"m{i}", f"b{i}")}
            last = f"z{i}"
            if i < self.depth - 1:
                nodes[f"h{i}"], last = op(activation, last), f"h{i}"
        nodes["L"] = op("cross_entropy", last, "y")
        self.graph = build(nodes, self.weights, {"x": self.x, "y": self.y}, ADAM if adam else SGD)


class Rnn:
    title, peer, adam = "tanh RNN, 50 steps, batch 32, 16 inputs, 64 units", "PyTorch", False

    def __init__(self, steps=50, batch=32, inputs=16, units=64):
        self.x = draw(steps, batch, inputs)
        self.weights = {
            "U": draw(inputs, units, scale=0.2),
            "V": draw(units, units, scale=0.1),
            "b": draw(units, scale=0.1),
        }
        body = {"x": STEP, "U": PORT, "V": PORT, "b": PORT, "h": memory("new", start=0), "xu": op("matmul", "x", "U")}
        body |= {
            "in": op("add", "xu", "b"),
            "hv": op("matmul", "h", "V"),
            "s": op("add", "in", "hv"),
            "new": op("tanh", "s"),
        }
        nodes = {"rnn": loop({name: name for name in ("x", *self.weights)}, body, {"states": "new"})}
        nodes |= {"squares": op("square", "rnn.states"), "L": op("mean", "squares")}
        self.graph = build(nodes, self.weights, {"x": self.x}, SGD)


class Conv:
    title, peer, adam = "conv 8→16, 3×3, 14×14, batch 32, both gradients", "PyTorch", False

    def __init__(self):
        self.weights = {"x": draw(32, 8, 14, 14), "K": draw(16, 8, 3, 3, scale=0.1)}
        nodes = {"c": op("conv2d", "x", "K", padding=1), "squares": op("square", "c"), "L": op("mean", "squares")}
        self.graph = build(nodes, self.weights, {}, SGD)


def small_mlp():
    return Mlp([2, 16, 16, 2], 32, "tanh", adam=False)


def wide_mlp():
    return Mlp([784, 512, 10], 256, "relu", adam=True)


def training_steps():
    return [Scalars(), small_mlp(), Mlp([64, 128, 10], 64, "relu", adam=True), wide_mlp(), Rnn(), Conv()]
