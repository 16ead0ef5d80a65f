"""Whether a target of numbers names classes. That depends on what the graph does with it."""

from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from wiregrad.engine.data.cells import spell
from wiregrad.engine.data.identifiers import MOST_CATEGORIES
from wiregrad.engine.data.problems import DataProblem
from wiregrad.engine.ops import OPS
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.errors import quote
from wiregrad.graph.node import id_of, join, scope_of

Use: TypeAlias = Literal["unread", "classes", "binary", "number"]
USE = "use"
"""Stands beside a dataset's settings while it loads."""
_MOST_LABEL = 31


def use_of(document: Document, path: str) -> Use:
    """How the graph reads a dataset's y. If anything reads it as a number, its numbers must stay as they are."""
    scope, uses, sources = scope_of(path), set[Use](), [(id_of(path), f"{id_of(path)}.y")]
    for name, source in sources:
        for _, reader, port in document.wiring(scope).out_edges(name, keys=True):
            node = document.nodes[join(scope, reader)]
            if node.inputs[port] != source:
                continue
            if node.op == "reshape":
                sources.append((reader, reader))
            else:
                answer = OPS[node.op].answers if node.op in OPS and port == 1 else None
                uses.add("classes" if node.op == "one_hot" else answer or "number")
    return next((use for use in _STRICTEST_FIRST if use in uses), "unread")


_STRICTEST_FIRST: tuple[Use, ...] = ("number", "binary", "classes")


class Target(NamedTuple):
    y: Array
    classes: tuple[str, ...] | None
    """The name of each class number; None if y is a quantity."""
    labels: tuple[str, ...] = ()
    """Of a quantity that looks like classes: what they would be."""


def numeric_target(y: Array, task: str, use: Use, most: int = _MOST_LABEL) -> Target:
    values, codes = np.unique(y, return_inverse=True)
    if task == "number" or (task == "auto" and len(values) > MOST_CATEGORIES):
        return Target(y, None)
    names, is_whole = tuple(map(spell, values.tolist())), np.array_equal(values, np.round(values))
    looks_so = len(values) == 2 < len(y) or (is_whole and -1 <= values[0] < values[-1] <= most)
    are_chances = use == "binary" and not is_whole and 0 <= values[0] <= values[-1] <= 1
    is_read_so = (use == "classes" and (is_whole or len(values) == 2)) or (
        use == "binary" and len(values) == 2 and not are_chances
    )
    if task == "classes" or is_read_so or (looks_so and np.array_equal(values, np.arange(len(values)))):
        return Target(codes, names)
    return Target(y, None, names if looks_so else ())


def require_learnable(path: Path, name: str, target: Target, use: Use) -> None:
    if use == "binary" and not 0 <= target.y.min() <= target.y.max() <= 1:
        found = (
            f"has {len(target.classes)} classes"
            if target.classes
            else f"goes from {spell(target.y.min())} to {spell(target.y.max())}"
        )
        raise DataProblem(
            path, f"binary cross-entropy needs two classes, or targets between 0 and 1, but {quote(name)} {found}"
        )


def remarks(name: str, target: Target, use: Use) -> list[str]:
    if use != "number" or len(target.labels) != 2:
        return []
    first, second = target.labels
    values = f"only the values {first} and {second}, which are classes"
    return [f"{quote(name)} has {values}, but the graph uses them as numbers."]
