"""Runs an export in a process of its own, and compares its loss, gradients and predictions with Wiregrad's."""

import importlib.util
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wiregrad.engine.export import FORMATS, TARGETS, write_export
from wiregrad.engine.export.model import Model
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.train.predictor import Predictor
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, quote

_SECONDS = 300
_PROBES = 4
_TOLERANCES = {"float64": 1e-8, "float32": 1e-3}
_DRIVER = """
import runpy, sys
import numpy as np
module = runpy.run_path(sys.argv[1])
loss, grads = module["loss_and_grads"]()
results = {"loss": loss} | {f"./{name}": grad for name, grad in grads.items() if grad is not None}
if "predict" in module:
    results["prediction"] = module["predict"](module["WEIGHTS"], np.load("rows.npy"))
np.savez("results.npz", **{name: np.asarray(array, float) for name, array in results.items()})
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
    is_missing: bool = False
    """Whether one of the two has nothing there, or only zeros, however little the other has."""

    def __str__(self) -> str:
        verb = "agrees with" if self.agrees else "differs from"
        if self.is_missing:
            return f"the {TARGETS[self.target]} export differs from the canvas: only one of them has {self.place}"
        where = f", in {self.place}" if self.difference else ""
        title = (TARGETS | FORMATS)[self.target]
        return f"the {title} export {verb} the canvas: largest difference {self.difference:.2g}{where}"


def verify(document: Document, target: str, script: Path | None = None) -> Verdict:
    """Of the `script` that was written for this document; or else of one written for the purpose."""
    if target in FORMATS:
        return _verify_onnx(document, target)
    if importlib.util.find_spec(target) is None:
        raise NotInstalled(f"not verified: {TARGETS[target]} is not installed (pip install {target})")
    plan, model = Plan(document), Model(document)
    trace = Trace(plan, document, plan.lowered.arguments(document))  # The script's own pass evaluates.
    trace.require_sound()
    network = model.network
    rows = model.datasets[network.head.dataset].batch(0)[0] if network and network.predicts else None
    with tempfile.TemporaryDirectory() as folder:
        if script is None:
            write_export(document, target, script := Path(folder, "exported.py"))
        if rows is not None:
            np.save(Path(folder, "rows.npy"), rows)
        results = _run(script, target, folder)
    pairs: dict[str, tuple[Array | None, Array | float | None]] = {"the loss": (results["loss"], trace.loss)}
    if rows is not None:
        pairs["the prediction"] = results.get("prediction"), Predictor(document).outputs(rows)
    for path, var in model.weights.items():
        place, theirs, ours = f"the gradient of '{path}'", results.get(f"./{path}"), trace.weight_gradient(path)
        if theirs is None or (
            theirs.any() if ours is None else not theirs.any() and _is_real(ours, path, plan, document)
        ):
            return Verdict(target, np.inf, place, agrees=False, is_missing=True)
        pairs[place] = theirs, np.zeros(var.shape) if ours is None else ours
    differences = {place: _difference(*pair) for place, pair in pairs.items()}
    place = max(differences, key=differences.__getitem__)
    return Verdict(target, differences[place], place, differences[place] <= _TOLERANCES[document.header.dtype])


def _verify_onnx(document: Document, target: str) -> Verdict:
    if target != "onnx":
        raise WiregradError("not verified: weights alone compute nothing")
    if importlib.util.find_spec("onnxruntime") is None:
        raise NotInstalled("not verified: ONNX Runtime is not installed (pip install onnxruntime)")
    from wiregrad.engine.export.onnx import model, verify

    pairs = verify.both_ways(document, model.exported(document))
    differences = {f"the output {quote(name)}": _difference(*pair) for name, pair in pairs.items()}
    place = max(differences, key=differences.__getitem__)
    return Verdict(target, differences[place], place, differences[place] <= _TOLERANCES["float32"])


def _run(script: Path, target: str, folder: str) -> dict[str, Array]:
    command = [sys.executable, "-c", _DRIVER, str(script.absolute())]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise WiregradError(f"the {TARGETS[target]} export did not finish in {_SECONDS} seconds") from None
    if done.returncode:
        cause = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
        raise WiregradError(f"the {TARGETS[target]} export failed to run: {cause}")
    with np.load(Path(folder, "results.npz")) as results:
        return dict(results)


@np.errstate(all="ignore")
def _is_real(gradient: Array, path: str, plan: Plan, document: Document) -> bool:
    """Whether a gradient is more than rounding, which changes once the last digits of the weights do."""
    dtype, random = plan.lowered.dtype, np.random.default_rng(0)
    size, eps = np.max(np.abs(gradient), initial=0), np.finfo(dtype).eps
    if not size > eps / 2:
        return False
    weights = plan.lowered.weights(document).values()
    for _ in range(_PROBES):
        arguments = plan.lowered.arguments(document)
        arguments |= {
            var: (arguments[var] * random.uniform(1 - 64 * eps, 1 + 64 * eps, var.shape)).astype(dtype)
            for var in weights
        }
        moved = Trace(plan, document, arguments).weight_gradient(path)
        if moved is None or not np.max(np.abs(moved - gradient)) < size / 100:
            return False
    return True


@np.errstate(all="ignore")
def _difference(theirs: Array | None, ours: Array | float | None) -> float:
    expected = np.asarray(ours, float)
    if theirs is None or theirs.shape != expected.shape:
        return np.inf
    same = (theirs == expected) | (np.isnan(theirs) & np.isnan(expected))
    gaps = np.nan_to_num(np.where(same, 0, np.abs(theirs - expected)), nan=np.inf, posinf=np.inf)
    return float(np.max(gaps, initial=0) / np.max(np.abs(expected), initial=1, where=np.isfinite(expected)))
