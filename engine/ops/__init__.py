"""Every op, declared once: ports, settings, shape rule, kernel, derivative rules, help and test samples."""

import importlib
import pkgutil

from wiregrad.engine.ir.op import OPS, Op

# Importing a module declares its ops.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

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
