"""The graphs that are timed. The peers are in peers.py, and start from the same numbers."""

import json

import numpy as np

from support.graphs import op
from support.structures import PORT, STEP, loop, memory
from wiregrad.engine.authoring import opening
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


class FromLayers:
    """Built from the palette's layers, which draw its weights."""

    peer, adam = "PyTorch", True

    def _build(self, nodes):
        given = {name: {"op": "input", "value": getattr(self, name).tolist()} for name in "xy"}
        content = {"wiregrad": 1, "dtype": "float32", "nodes": nodes | given, "loss": "L", "optimizer": ADAM}
        self.graph = reading.loads(json.dumps(content))
        opening.settle(self.graph)
        self.weights = {path: np.float32(node.value) for path, node in self.graph.nodes.items() if node.op == "weight"}


class LeNet(FromLayers):
    title = "LeNet-5, 28×28, batch 64, Adam"

    def __init__(self):
        self.x, self.y = draw(64, 1, 28, 28), np.arange(64) % 10
        nodes = {"c1": op("conv", "x", channels=6, size=5, padding=2, activation="relu"), "p1": op("max_pool2d", "c1")}
        nodes |= {"c2": op("conv", "p1", channels=16, size=5, padding=0, activation="relu")}
        nodes |= {"p2": op("max_pool2d", "c2"), "d0": op("flatten", "p2")}
        for i, (units, activation) in enumerate([(120, "relu"), (84, "relu"), (10, "none")], 1):
            nodes[f"d{i}"] = op("dense", f"d{i - 1}", units=units, activation=activation)
        self._build(nodes | {"L": op("cross_entropy", "d3", "y")})


class Gpt(FromLayers):
    title = "GPT: 4 layers, width 128, context 64, batch 12, Adam"
    depth, heads, width, tokens = 4, 4, 128, 65

    def __init__(self):
        self.x, self.y = np.random.default_rng(0).integers(self.tokens, size=(2, 12, 64))
        nodes = {"b0": op("embedding", "x", tokens=self.tokens, units=self.width, positions=True, gain=0.1)}
        for i in range(1, self.depth + 1):
            nodes[f"b{i}"] = op("transformer", f"b{i - 1}", heads=self.heads, causal=True)
        nodes["norm"] = op("layer_norm", f"b{self.depth}")
        nodes["head"] = op("dense", "norm", units=self.tokens, activation="none")
        self._build(nodes | {"L": op("cross_entropy", "head", "y")})


def small_mlp():
    return Mlp([2, 16, 16, 2], 32, "tanh", adam=False)


def wide_mlp():
    return Mlp([784, 512, 10], 256, "relu", adam=True)


def training_steps():
    return [Scalars(), small_mlp(), Mlp([64, 128, 10], 64, "relu", adam=True), wide_mlp(), Rnn(), LeNet(), Gpt()]
