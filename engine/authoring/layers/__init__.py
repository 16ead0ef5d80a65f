"""Layers: groups that are built from a few settings, and that size their weights to their wires."""

# Importing a module declares its layers.
from wiregrad.engine.authoring.layers import attention, cells, dense, diffusion, images, norms, shapes  # noqa: F401
from wiregrad.engine.authoring.layers.building import (
    Refit,
    is_as_built,
    layer_of,
    layer_settings,
    new_layer,
    parameter_count,
    ports_of,
    reconfigure,
    weight_bytes,
    with_new_weights,
)
from wiregrad.engine.authoring.layers.fitting import fit_and_lower, fit_layers, is_fittable
from wiregrad.engine.authoring.layers.layer import LAYERS, Layer, layer_named

__all__ = [
    "LAYERS",
    "Layer",
    "Refit",
    "fit_and_lower",
    "fit_layers",
    "is_as_built",
    "is_fittable",
    "layer_named",
    "layer_of",
    "layer_settings",
    "new_layer",
    "parameter_count",
    "ports_of",
    "reconfigure",
    "weight_bytes",
    "with_new_weights",
]
