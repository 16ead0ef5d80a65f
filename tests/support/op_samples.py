"""Arrays and graphs from the samples in the ops' declarations."""

import numpy as np
import pytest

from support.graphs import const, document, op, weight
from wiregrad.engine.ops import OPS

SAMPLES = [pytest.param(o, s, id=f"{o.name}-{i}") for o in OPS.values() for i, s in enumerate(o.samples)]
PALETTE_SAMPLES = [case for case in SAMPLES if case.values[0].category]


def sample_inputs(sample):
    """Each input's array, and whether it was drawn at random. Those are well away from 0."""
    random, signs = np.random.default_rng(1), [1] if sample.positive else [-1, 1]
    return [
        (np.asarray(random.uniform(0.4, 1.6, entry) * random.choice(signs, entry)), True)
        if isinstance(entry, tuple)
        else (np.asarray(entry, float), False)
        for entry in sample.inputs
    ]


def sample_nodes(declared, sample, name="y", loss="L"):
    """The op on weights and constants. A sine follows it, so that each element gets another gradient."""
    inputs = {
        f"{name}_{i}": weight(value) if is_drawn else const(value)
        for i, (value, is_drawn) in enumerate(sample_inputs(sample))
    }
    return inputs | {name: op(declared.name, *inputs, **sample.settings), loss: op("sin", name)}


def sample_graph(declared, sample, **header):
    return document(sample_nodes(declared, sample), **header)
