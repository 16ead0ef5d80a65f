"""Holds an imported graph against its module: every output, and the gradient of every weight."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from wiregrad.engine.authoring import foreign
from wiregrad.engine.importing.comparing import NOISE, agree, is_ordinary, without_chance
from wiregrad.engine.importing.pytorch.module import DTYPES, Called, as_array
from wiregrad.engine.lowering import lower
from wiregrad.engine.run.interpret import Run
from wiregrad.engine.run.norms import norm
from wiregrad.engine.run.trace import Plan
from wiregrad.graph.arrays import Array, frozen_array
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError, quote
from wiregrad.graph.node import Node

_OUTPUTS, _GRADIENTS, _OF_THE_LARGEST = 1e-3, 0.03, 1e-4
"""Shares that may be rounding. A unit that rounds to the other side of a kink moves a gradient by much more."""
_TIMES_THE_ROUNDING = 20
_DRAWING = ("normal_", "uniform_", "randn", "rand", "randn_like", "rand_like")


class Numbers(NamedTuple):
    outputs: dict[str, Array]
    gradients: dict[str, Array]
    """By the weights' names, of the outputs weighted by `_weighting`. A plain sum would often have none."""


class _WithoutChance(TorchDispatchMode):  # type: ignore[misc]
    """As `without_chance` runs our graph. Dropout divides its mask by the chance of a 1, so that chance makes all 1."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func._schema.name.partition("::")[2]
        if name == "bernoulli_":
            return args[0].fill_(args[1] if args[1:] else 0.5)
        if name == "native_dropout":
            return func(args[0], 0.0, *args[2:])
        real = func(*args, **(kwargs or {}))
        if name in ("normal_", "uniform_") and args[1:]:
            low, other = args[1], args[2] if args[2:] else 1
            return real.fill_(low + NOISE * (other if name == "normal_" else other - low))
        return real.fill_(NOISE) if name in _DRAWING else real


def _weighting(output: Array) -> Array:
    return np.asarray(np.random.default_rng(0).normal(size=output.shape) * is_ordinary(output))


def reference(called: Called) -> Numbers:
    weights = {name: each for name, each in called.module.named_parameters() if each.requires_grad}
    with called.left_as_it_was(), torch.inference_mode(False), torch.enable_grad():
        with _WithoutChance():
            outputs = called({name: each.detach().clone() for name, each in called.inputs.items()})
        arrays = {name: as_array(each) for name, each in outputs.items() if each.dtype in DTYPES}
        ends = [(outputs[name], _weighting(array)) for name, array in arrays.items() if outputs[name].requires_grad]
        try:
            slopes = [end.new_tensor(weighting) for end, weighting in ends]
            found: list[Any] = [None] * len(weights)
            if ends:
                found = torch.autograd.grad([end for end, _ in ends], [*weights.values()], slopes, allow_unused=True)
        except RuntimeError as error:
            raise WiregradError(f"PyTorch itself finds no gradient of the model: {error}") from error
    pairs = zip(weights.items(), found, strict=True)
    return Numbers(arrays, {n: np.zeros(w.shape) if g is None else g.cpu().numpy() for (n, w), g in pairs})


def check(document: Document, expected: Numbers) -> None:
    """Where float32 seems to differ, its own rounding is measured against float64, and allowed for."""
    ours = _numbers(document, expected, document.header.dtype)
    if _difference(ours, ours, expected) and (
        what := _difference(ours, _numbers(document, expected, "float64"), expected)
    ):
        raise WiregradError(
            f"the model was not imported, because {what} would differ from PyTorch's. "
            "A backward pass or a hook of its own can be the cause, and so can a tie within a maximum"
        )


def _numbers(document: Document, expected: Numbers, dtype: str) -> Numbers:
    results, nodes = dict(zip(expected.outputs, foreign.results(document), strict=True)), dict[str, Node]()
    for name, path in results.items():
        nodes[f"_{path}"] = Node("const", value=frozen_array(_weighting(expected.outputs[name])))
        nodes[f"__{path}"] = Node("mul", {0: path, 1: f"_{path}"})
    nodes["_"] = Node("pack", dict(enumerate(f"__{path}" for path in results.values())))
    (draft := document.copy()).apply(Edit(nodes, replace(document.header, loss="_")))
    plan = Plan(draft, lowered := lower(draft, dtype))
    if plan.refusal:
        raise plan.refusal
    run = Run(plan.block, lowered.arguments(draft, draft.header.mode == "train"), without_chance)
    run.require_success()
    values, gradients = run.values[()], {}
    for path, known in foreign.learned(document).items():
        if (total := plan.ledger.totals.get(lowered.feeds[path])) in values:
            gradients[known.names[0]] = known.outward(np.asarray(values[total]))
    return Numbers(
        {name: np.asarray(values[lowered.program.outputs[path]], float) for name, path in results.items()}, gradients
    )


@np.errstate(all="ignore")
def _difference(ours: Numbers, exact: Numbers, expected: Numbers) -> str:
    for name, theirs in expected.outputs.items():
        rounding = np.abs(np.nan_to_num(ours.outputs[name] - exact.outputs[name], posinf=0, neginf=0)).max(initial=0)
        if not agree(ours.outputs[name], theirs.astype(float), _OUTPUTS, _TIMES_THE_ROUNDING * rounding):
            return f"its output {quote(name)}"
    largest = max(map(norm, expected.gradients.values()), default=0)
    for name, theirs in expected.gradients.items():
        own, other = (each.gradients.get(name, np.zeros(())) for each in (ours, exact))
        allowed = _GRADIENTS * norm(theirs) + _OF_THE_LARGEST * largest + _TIMES_THE_ROUNDING * norm(own - other)
        if np.isfinite(theirs).all() and not norm(own - theirs) <= allowed:
            return f"the gradient of {quote(name)}"
    return ""
