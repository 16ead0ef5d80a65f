"""Small networks, and data for them."""

import json

import numpy as np

from support.graphs import file_text, op
from wiregrad.engine.authoring.opening import settle
from wiregrad.graph import reading


def regression(source, features):
    """A linear model of a dataset's y."""
    nodes = {
        "data": {"op": "dataset", "source": source},
        "w": {"op": "weight", "value": [0.5] * features},
        "guess": {"op": "matmul", "in": ["data.x", "w"]},
        "L": {"op": "mse", "in": ["guess", "data.y"]},
    }
    return reading.loads(json.dumps({"wiregrad": 1, "nodes": nodes, "loss": "L"}))


def noisy_table(folder, rows=120, bad=None, seed=0):
    """y = 2a − b and much noise, beside six columns of nothing but noise. `bad` replaces cells of the file's row 42."""
    chance = np.random.default_rng(seed)
    x = chance.normal(size=(rows, 8))
    cells = np.column_stack([x, 2 * x[:, 0] - x[:, 1] + chance.normal(size=rows)]).round(4)
    for column, number in (bad or {}).items():
        cells[40, "abcdefghy".index(column)] = number
    np.savetxt(file := folder / "noisy.csv", cells, "%g", ",", header="a,b,c,d,e,f,g,h,y", comments="")
    return file


def mlp_text(table, units=32, rate=0.01, between=None, **dataset):
    """It overfits a `noisy_table` within a few hundred steps. Another node may stand `between` its two layers."""
    nodes = {
        "data": op("dataset", source=str(table), **{"batch": 8, "validation": 0.2, **dataset}),
        "h": op("dense", "data.x", units=units, activation="relu"),
        **({"between": between} if between else {}),
        "out": op("dense", "between" if between else "h", units=1),
        "flat": op("flatten", "out"),
        "L": op("mse", "flat", "data.y"),
    }
    return file_text(nodes, dtype="float32", optimizer=[{"rule": "adam"}, {"rule": "learning_rate", "rate": rate}])


def mlp(table, **settings):
    settle(graph := reading.loads(mlp_text(table, **settings)))
    return graph
