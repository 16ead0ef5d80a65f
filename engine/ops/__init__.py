"""Every op, declared once: ports, settings, shape rule, kernel, derivative rules, help and test samples."""

from wiregrad.engine.op import OPS, Op
from wiregrad.engine.ops import arithmetic, functions, logic, losses, reductions, shape, sources, tapes

CATEGORIES = ("Sources", "Arithmetic", "Functions", "Activations", "Reductions", "Shape", "Losses", "Logic")

__all__ = [
    "CATEGORIES",
    "OPS",
    "Op",
    "arithmetic",
    "functions",
    "logic",
    "losses",
    "reductions",
    "shape",
    "sources",
    "tapes",
]
