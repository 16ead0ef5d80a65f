"""The data sets that a name stands for."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np

from wiregrad.engine.data.generated import generate
from wiregrad.engine.data.recipe import Recipe
from wiregrad.engine.data.samples import Samples
from wiregrad.engine.data.settings import LENGTH, NOISE, ROWS
from wiregrad.engine.ir.settings import Setting
from wiregrad.graph.errors import WiregradError, quote, suggestion


@dataclass(frozen=True)
class Bundled:
    title: str
    symbol: str
    formula: str
    help: str
    settings: tuple[Setting, ...] = (ROWS, NOISE)
    """Those that shape a generated set. One that is read from a file has none."""


BUNDLED = {
    "moons": Bundled("Moons", "☾", "x: a point; y: its arc, 0 or 1", "Two classes of points, on interlocking arcs."),
    "circles": Bundled(
        "Circles", "◎", "x: a point; y: its ring, 0 or 1", "Two classes of points, one ring within the other."
    ),
    "spirals": Bundled(
        "Spirals", "@", "x: a point; y: its spiral, 0 or 1", "Two classes of points, wound round each other."
    ),
    "xor": Bundled("XOR", "⊕", "y = (x₁ > 0) xor (x₂ > 0)", "Two classes of points, in opposite quadrants."),
    "blobs": Bundled("Blobs", "∴", "x: a point; y: its cloud, 0 to 2", "Three classes of points, each in a cloud."),
    "curve": Bundled("Curve", "∿", "y = sin(2x) + 0.3x + noise", "Points along a wave, for regression."),
    "reverse": Bundled(
        "Reverse",
        "⇄",
        "y = x, read backwards",
        "Sequences of tokens from 0 to 9, to be given back in reverse.",
        (ROWS, LENGTH),
    ),
    "iris": Bundled(
        "Iris",
        "✿",
        "x: 4 measurements; y: the species",
        "150 flowers of three species. R. A. Fisher; UCI repository, CC BY 4.0.",
        (),
    ),
    "digits": Bundled(
        "Digits",
        "8×8",
        "x: 64 pixels; y: the digit",
        "1,797 handwritten digits. E. Alpaydin and C. Kaynak; UCI repository, CC BY 4.0.",
        (),
    ),
}


def bundled_samples(settings: Mapping[str, Any]) -> Samples:
    name = settings["source"]
    if name not in BUNDLED:
        hint = suggestion(name, BUNDLED) or f"; there are {', '.join(BUNDLED)}. A folder is written './{name}'"
        raise WiregradError(f"no bundled data set is called {quote(name)}{hint}")
    if BUNDLED[name].settings:
        return generate(name, settings["rows"], settings["noise"], settings["length"], settings["seed"])
    lines = (files("wiregrad.assets") / "data" / f"{name}.csv").read_text("utf-8").splitlines()
    *columns, target = lines[0].split(",")
    classes, labels = np.unique([line.rpartition(",")[2] for line in lines[1:]], return_inverse=True)
    return Samples(
        x=np.loadtxt(lines[1:], delimiter=",", usecols=range(len(columns))),
        y=labels.astype(float),
        columns=tuple(columns),
        target=target,
        classes=tuple(classes.tolist()),
        recipe=Recipe(image_shape=(8, 8) if name == "digits" else ()),
    )
