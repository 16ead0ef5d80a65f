"""The data sets that a name stands for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from wiregrad.engine.data.generated import generate
from wiregrad.engine.data.recipe import Recipe
from wiregrad.engine.data.samples import Samples
from wiregrad.engine.data.settings import LENGTH, NOISE, ROWS, TOKENS
from wiregrad.engine.ir.settings import Setting
from wiregrad.graph.errors import WiregradError, quote, suggestion


@dataclass(frozen=True)
class Bundled:
    title: str
    symbol: str
    formula: str
    help: str
    settings: tuple[Setting, ...] = (ROWS, NOISE)
    """Those that shape it."""
    file: str = ""
    """Its name among the assets, if it is read as a user's own file would be."""
    start: Mapping[str, Any] = field(default_factory=dict)
    """The settings that a new node for it has."""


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
    "mnist": Bundled(
        "MNIST",
        "28²",
        "x: 784 pixels, from 0 to 1; y: the digit",
        "5,000 handwritten digits. Y. LeCun, C. Cortes and C. Burges; CC BY-SA 3.0.",
        (),
    ),
    "alice": Bundled(
        "Alice",
        "abc",
        "x: a run of characters; y: the one after each",
        "The text of Alice's Adventures in Wonderland. Lewis Carroll; public domain.",
        (LENGTH, *TOKENS),
        "alice.txt",
        {"length": 64},
    ),
    "ocean": Bundled(
        "Ocean",
        "≈",
        "x: the months so far; y: the next",
        "The sea's temperature off Peru, for each month of 61 years. NOAA; public domain.",
        (),
        "ocean.csv",
        {"time": "month", "window": 24},
    ),
}


def bundled_file(name: str) -> Path | None:
    return _asset(BUNDLED[name].file) if name in BUNDLED and BUNDLED[name].file else None


def stored_file(name: str) -> Path | None:
    """Whatever holds its rows. A data set that is generated has no file."""
    if name not in BUNDLED or BUNDLED[name].file or BUNDLED[name].settings:
        return bundled_file(name)
    return _asset("mnist.npz" if name == "mnist" else f"{name}.csv")


def start_settings(source: str) -> dict[str, Any]:
    return {"source": source, **(BUNDLED[source].start if source in BUNDLED else {})}


def bundled_samples(settings: Mapping[str, Any]) -> Samples:
    name = settings["source"]
    if name not in BUNDLED:
        hint = suggestion(name, BUNDLED) or f"; there are {', '.join(BUNDLED)}. A folder is written './{name}'"
        raise WiregradError(f"no bundled data set is called {quote(name)}{hint}")
    if BUNDLED[name].settings:
        return generate(name, settings["rows"], settings["noise"], settings["length"], settings["seed"])
    if name == "mnist":
        return _mnist()
    lines = _asset(f"{name}.csv").read_text("utf-8").splitlines()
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


def _mnist() -> Samples:
    with np.load(_asset("mnist.npz")) as arrays:
        images, digits = arrays["x"], arrays["y"]
    return Samples(
        x=images.reshape(len(images), -1) / 255,
        y=digits.astype(float),
        columns=tuple(f"pixel {number + 1}" for number in range(images[0].size)),
        target="digit",
        classes=tuple("0123456789"),
        recipe=Recipe(image_shape=images.shape[1:]),
    )


def _asset(name: str) -> Path:
    return Path(str(files("wiregrad.assets") / "data" / name))
