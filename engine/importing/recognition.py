"""Finds modules that spell out an activation or a norm op by op, and puts ours in their place.

They are told by their numbers, since each library has its own spelling. Only smooth ops count: two such functions
that agree at hundreds of points, over many sizes, are the same function.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from wiregrad.engine.importing.recording import computed
from wiregrad.engine.importing.tensors import SOURCES, Scope, Step, Value
from wiregrad.engine.ops import OPS
from wiregrad.graph.arrays import Array

_SMOOTH = frozenset({
    "add", "sub", "mul", "div", "pow", "square", "sqrt", "reciprocal", "neg", "exp", "tanh", "sigmoid", "erf", "mean",
    "variance",
})  # fmt: skip
_ACTIVATIONS = ("gelu", "exact_gelu", "silu")
_MOST_STEPS = 16
_SIZES = np.array([1e-7, 1e-5, 1e-3, 0.03, 0.3, 1, 1, 2, 3, 10, 100])
_CLOSE = 1e-6
"""The model's constants may have been rounded to float32."""


def recognise(steps: Sequence[Step], shared: frozenset[str]) -> None:
    """Changes the last step of each such module. The others then have no reader."""
    modules: defaultdict[Scope, list[Step]] = defaultdict(list)
    for step in steps:
        modules[tuple(level for level in step.scope if not level.is_op)].append(step)
    for scope, own in modules.items():
        if 1 < len(own) <= _MOST_STEPS and all(step.op in _SMOOTH for step in own):
            with np.errstate(all="ignore"):
                found = _simpler(own, shared)
            if found:
                vars(own[-1]).update(vars(replace(found, scope=scope)))


def _simpler(steps: list[Step], shared: frozenset[str]) -> Step | None:
    outside = {value.step: value for step in steps for value in step.inputs.values() if value.step not in steps}
    given = [value for step, value in outside.items() if step and (step.op == "input" or step.op not in SOURCES)]
    weights = [step for step in outside if step and step.op == "weight"]
    numbers = {step: step.value for step in outside if step and step.op == "const" and step.value is not None}
    if len(given) != 1 or len(outside) != 1 + len(weights) + len(numbers) or not (x := given[0]).shape or not x.step:
        return None
    reads_one_output = len({v.output for step in steps for v in step.inputs.values() if v.step is x.step}) == 1
    is_by_row = all(step.settings.get("axis", None) == -1 for step in steps if not OPS[step.op].elementwise)
    is_held = all(step.name not in shared and np.shape(step.value) == x.shape[-1:] for step in weights)  # type: ignore[arg-type]
    if not (
        reads_one_output and is_by_row and is_held and len(weights) <= 2 and not any(map(np.ndim, numbers.values()))
    ):
        return None
    chance, width = np.random.default_rng(0), x.shape[-1] if weights else 64
    probe = (chance.normal(size=(len(_SIZES), width)) + 0.5) * _SIZES[:, None]
    known = {x.step: probe, **{step: chance.normal(size=width) for step in weights}}
    known |= {step: number.astype(float) for step, number in numbers.items()}
    for step in steps:
        known[step] = computed(OPS[step.op], [known[v.step] for v in step.inputs.values() if v.step], step.settings)
    found = known[steps[-1]]
    for step, expected in _candidates(x, weights, [float(each) for each in numbers.values()], known):
        scale = np.abs(expected).max(axis=1, keepdims=True)
        if found.shape == expected.shape and (np.abs(found - expected) <= _CLOSE * scale).all():
            return step
    return None


def _candidates(
    x: Value, weights: list[Step], numbers: list[float], known: Mapping[Step, Array]
) -> Iterator[tuple[Step, Array]]:
    assert x.step
    probe, size = known[x.step], x.shape[-1]
    if not weights:
        yield from ((Step(name, {0: x}), computed(OPS[name], [probe], {})) for name in _ACTIVATIONS)
        return
    for eps, (gain, *bias) in ((eps, order) for eps in numbers if eps >= 0 for order in permutations(weights)):
        for kind, centred in (("layer_norm", probe - probe.mean(axis=1, keepdims=True)), ("rms_norm", probe)):
            if kind == "layer_norm" or not bias:
                scaled = centred / np.sqrt(np.square(centred).mean(axis=1, keepdims=True) + eps) * known[gain]
                settings = {"inputs": size, "eps": eps} | ({"bias": bool(bias)} if kind == "layer_norm" else {})
                held = dict(zip(("gain", "b"), (gain, *bias), strict=False))
                yield Step(kind, {"x": x}, settings, held=held), scaled + sum(known[each] for each in bias)
