"""Runs an export in a process of its own, and compares its loss and gradients with the canvas's."""

import importlib.util
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wiregrad.engine.export import TARGETS, write_export
from wiregrad.engine.trace import Plan, Trace
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Array

_SECONDS = 300
_TOLERANCES = {"float64": 1e-8, "float32": 1e-3}
_DRIVER = """
import runpy, sys
import numpy as np
loss, grads = runpy.run_path("exported.py")["loss_and_grads"]()
np.savez("results.npz", np.asarray(loss), *(np.asarray(grads[name]) for name in sys.stdin.read().split()))
"""


class NotInstalled(WiregradError):
    pass


@dataclass(frozen=True)
class Verdict:
    target: str
    difference: float
    """The largest one, relative to the size of the array that it is in, if that is over 1."""
    place: str
    agrees: bool

    def __str__(self) -> str:
        verb = "agrees with" if self.agrees else "differs from"
        where = f", in {self.place}" if self.difference else ""
        return f"the {TARGETS[self.target]} export {verb} the canvas: largest difference {self.difference:.2g}{where}"


def verify(document: Document, target: str) -> Verdict:
    if importlib.util.find_spec(target) is None:
        raise NotInstalled(f"not verified: {TARGETS[target]} is not installed (pip install {target})")
    trace = Trace(Plan(document), document)
    weights = trace.lowered.weights(document)
    with tempfile.TemporaryDirectory() as folder:
        write_export(document, target, Path(folder, "exported.py"))
        try:
            command = [sys.executable, "-c", _DRIVER]
            done = subprocess.run(
                command, cwd=folder, input=" ".join(weights), capture_output=True, text=True, timeout=_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise WiregradError(f"the {TARGETS[target]} export did not finish in {_SECONDS} seconds") from None
        if done.returncode:
            cause = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
            raise WiregradError(f"the {TARGETS[target]} export failed to run: {cause}")
        with np.load(Path(folder, "results.npz")) as results:
            loss, *grads = (results[f"arr_{index}"] for index in range(len(weights) + 1))
    differences = {"the loss": _difference(loss, trace.loss)}
    for path, grad in zip(weights, grads, strict=True):
        differences[f"the gradient of '{path}'"] = _difference(grad, trace.weight_gradient(path))
    place = max(differences, key=differences.__getitem__)
    return Verdict(target, differences[place], place, differences[place] <= _TOLERANCES[document.header.dtype])


@np.errstate(all="ignore")
def _difference(theirs: Array, ours: Array | float | None) -> float:
    expected = np.zeros_like(theirs) if ours is None else np.asarray(ours)
    if theirs.shape != expected.shape:
        return np.inf
    same = (theirs == expected) | (np.isnan(theirs) & np.isnan(expected))
    gaps = np.nan_to_num(np.where(same, 0, np.abs(theirs - expected)), nan=np.inf, posinf=np.inf)
    return float(np.max(gaps, initial=0) / np.max(np.abs(expected), initial=1, where=np.isfinite(expected)))
