"""The layer that a diffusion model learns to undo."""

import math

from wiregrad.engine.authoring.layers.layer import INPUT, RANK, Body, Layer, constant, declare, node, outputs

QUARTER_TURN = math.pi / 2


def _add_noise(inputs: int, rank: int) -> Body:
    body = {
        INPUT: node("port"),
        "noise": node("normal_noise", "x", seed=0),
        "level": node("uniform_noise", "x", size=1, seed=0),
        "quarter": constant(QUARTER_TURN),
        "angle": node("mul", "level", "quarter"),
    }
    for axes in range(3, rank + 1):
        body[f"angle_{axes}d"] = node("new_axis", [*body][-1])
    body |= {
        "kept": node("cos", [*body][-1]),
        "spread": node("sin", [*body][-1]),
        "faded": node("mul", "kept", "x"),
        "added": node("mul", "spread", "noise"),
        "noisy": node("add", "faded", "added"),
    }
    return {**body, **outputs(y="noisy", level="level", noise="noise")}


declare(Layer(
    "add_noise", "Add noise", "+ε", "cos(level · π/2) · x + sin(level · π/2) · noise",
    "Mixes each row with noise, by a level from 0 to 1. A network that learns to undo that can make new rows.",
    _add_noise, fit=lambda shapes: {"rank": len(shapes[INPUT])} if len(shapes[INPUT]) > 1 else {}, follows=(RANK,),
    keywords="diffusion ddpm denoise",
))
