"""Small networks on bundled data."""

import json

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
