"""What computes, but is probably not what was meant."""

from collections.abc import Mapping
from itertools import combinations

from wiregrad.engine.ir.program import Apply, Var
from wiregrad.engine.ir.shapes import Shape, broadcast, shape_text


def suspicious_broadcasts(applications: Mapping[str, Apply]) -> dict[str, str]:
    """A warning for each node that crosses two operands which look as if they should be paired off."""
    warnings = {}
    for path, step in applications.items():
        if step.op.elementwise:
            for a, b in combinations((operand.shape for operand in step.inputs), 2):
                if _crosses(a, b):
                    warnings[path] = (
                        f"shapes {shape_text(a)} and {shape_text(b)} broadcast to {shape_text(broadcast(a, b))}, "
                        "each number with every other. To pair them off, reshape one to match"
                    )
    return warnings


def spare_scores(applications: Mapping[str, Apply], class_counts: Mapping[Var, int]) -> dict[str, str]:
    """A warning for each cross-entropy that scores more classes than its target has."""
    warnings = {}
    for path, step in applications.items():
        count = class_counts.get(step.inputs[1], 0) if step.op.name == "cross_entropy" else 0
        if count and (scores := step.inputs[0].shape[-1]) > count:
            warnings[path] = (
                f"{scores:,} scores for the {count:,} classes of the data. Give the last layer {count:,} units"
            )
    return warnings


def shared_draws(applications: Mapping[str, Apply]) -> dict[str, str]:
    """A warning for each random node whose seed an earlier one has."""
    warnings, first = {}, dict[int, str]()
    for path, step in applications.items():
        if step.op.random and (other := first.setdefault(step.settings["seed"], path)) != path:
            warnings[path] = f"it draws the same numbers as '{other}', which has the same seed"
    return warnings


def _crosses(a: Shape, b: Shape) -> bool:
    """They differ only in axes of size 1, and both get stretched. With equal ranks, as n×1 and 1×n, that is meant."""
    return len(a) != len(b) and _long_axes(a) == _long_axes(b) != _long_axes(broadcast(a, b))


def _long_axes(shape: Shape) -> list[int]:
    return [size for size in shape if size != 1]
