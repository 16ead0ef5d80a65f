"""Every op, declared once: ports, settings, shape rule, kernel, derivative rules, help and test samples."""

from wiregrad.engine.op import OPS, Op

# Importing a module declares its ops.
from wiregrad.engine.ops import (  # noqa: F401
    activations,
    arithmetic,
    data,
    functions,
    images,
    lengths,
    logic,
    losses,
    masks,
    notes,
    reductions,
    shape,
    sources,
    structure,
    tapes,
    tokens,
)

CATEGORIES = (
    "Sources",
    "Arithmetic",
    "Functions",
    "Activations",
    "Layers",
    "Data",
    "Losses",
    "Reductions",
    "Shape",
    "Logic",
    "Structure",
)

__all__ = ["CATEGORIES", "OPS", "Op"]
