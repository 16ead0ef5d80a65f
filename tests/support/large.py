"""Networks with enough weights to have a weights file."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from support.graphs import document, op
from wiregrad.engine.authoring import layers, sources
from wiregrad.graph.document import Edit
from wiregrad.graph.node import Node

ADAM = [{"rule": "adam"}, {"rule": "learning_rate", "rate": 1e-3}]
LARGE_EXAMPLES = ("resnet", "gpt", "vae", "gan", "diffusion")


def stack(depth, width, dtype="float32", fitted=True):
    """Dense layers from the spirals to their classes. Between the first and the last are `depth` square ones."""
    graph = document({"data": op("dataset", source="spirals", batch=32)}, None, dtype=dtype, optimizer=ADAM)
    nodes, wire, sizes = {}, "data.x", [2, *[width] * (depth + 1), 3]
    for index, (inputs, units) in enumerate(pairwise(sizes)):
        name, activation = f"d{index}", "tanh" if index <= depth else "none"
        size = {"inputs": inputs} if fitted else {}
        layer = layers.new_layer("dense", name, units=units, activation=activation, seed=index, **size)
        layer[name] = Node(layer[name].op, {"x": wire}, layer[name].settings, at=(260.0 * (index + 1), 0.0))
        nodes, wire = nodes | layer, f"{name}.y"
    nodes["L"] = Node("cross_entropy", {0: wire, 1: "data.y"}, at=(260.0 * len(sizes), 0.0))
    graph.apply(Edit(nodes, replace(graph.header, loss="L")))
    return graph


def without_initialisers(graph):
    """As if the weights had been imported, so that training must keep a copy of where it began."""
    for path, node in dict(graph.nodes).items():
        if node.traits.trains:
            graph.apply(sources.assign(graph, path, node.value))
    return graph


def same_numbers(one, other):
    def arrays(graph):
        return {(path, key): a for path, n in graph.nodes.items() for key, a in {None: n.value, **n.state}.items()}

    ours, theirs = arrays(one), arrays(other)
    return ours.keys() == theirs.keys() and all(np.array_equal(ours[key], theirs[key]) for key in ours)
