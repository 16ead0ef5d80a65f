"""Data sets that are drawn from a seed."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from wiregrad.engine.data.samples import Samples
from wiregrad.graph import limits
from wiregrad.graph.arrays import Array

Pattern: TypeAlias = Callable[[Array, Array, Generator], Array]
"""From each point's class and a number between 0 and 1, to its place as a complex number."""

_TOKENS = 10


def _moons(label: Array, along: Array, random: Generator) -> Array:
    arc = np.exp(1j * np.pi * along)
    return np.where(label == 0, arc, 1 + 0.5j - arc)


def _circles(label: Array, along: Array, random: Generator) -> Array:
    return np.asarray((1.5 - 0.8 * label) * np.exp(2j * np.pi * along))


def _spirals(label: Array, along: Array, random: Generator) -> Array:
    radius = 0.4 + 3.6 * along
    return np.asarray(radius * np.exp(1j * (2.6 * radius + np.pi * label)))


def _xor(label: Array, along: Array, random: Generator) -> Array:
    side = random.choice([-1, 1], len(label))
    return np.asarray(side * (0.25 + 1.75 * along + 1j * (1 - 2 * label) * random.uniform(0.25, 2, len(label))))


def _blobs(label: Array, along: Array, random: Generator) -> Array:
    return np.asarray(0.4 * np.exp(2j * np.pi * (label / 3 + 0.25)))


_PATTERNS: dict[str, tuple[Pattern, int]] = {
    "moons": (_moons, 2),
    "circles": (_circles, 2),
    "spirals": (_spirals, 2),
    "xor": (_xor, 2),
    "blobs": (_blobs, 3),
}


def generate(name: str, rows: int, noise: float, length: int, seed: int) -> Samples:
    random = np.random.default_rng(seed)
    if name == "reverse":
        limits.check_tensor((rows, length))
        tokens = random.integers(_TOKENS, size=(rows, length)).astype(float)
        columns = tuple(f"token {place + 1}" for place in range(length))
        classes = tuple(map(str, range(_TOKENS)))
        return Samples(x=tokens, y=tokens[:, ::-1], columns=columns, target="reversed", classes=classes)
    if name == "curve":
        x = random.uniform(-3, 3, rows)
        return Samples(x=x[:, None], y=np.sin(2 * x) + 0.3 * x + random.normal(0, noise, rows), columns=("x",))
    pattern, class_count = _PATTERNS[name]
    labels = (np.arange(rows) % class_count).astype(float)
    places = pattern(labels, random.random(rows), random)
    points = np.column_stack([places.real, places.imag]) + random.normal(0, noise, (rows, 2))
    classes = tuple(map(str, range(min(rows, class_count))))
    return Samples(x=points, y=labels, columns=("x1", "x2"), target="class", classes=classes)
