"""ONNX's branches, loops and recurrent layers, as our own."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

from wiregrad.engine.importing.onnx.adapters import ints
from wiregrad.engine.importing.recording import INT, Tensor, Unsupported, apply, constant, known
from wiregrad.engine.importing.words import functions as f
from wiregrad.engine.importing.words.arranging import chunks, cut, full, move, select, stack
from wiregrad.engine.importing.words.loops import Cell, Function, Named, Turn, branch, loop
from wiregrad.graph import limits

Subgraph: TypeAlias = Callable[..., list[Tensor]]
_GATES = {"RNN": "h", "GRU": "zrn", "LSTM": "iofg"}
_USUAL = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}
_FUNCTIONS: dict[str, Function] = {
    name: partial(apply, name) for name in ("tanh", "sigmoid", "relu", "softplus", "elu")
}
_SCAN_HAS_NO_BATCH_FROM = 9


def _if(condition: Tensor, then_branch: Subgraph, else_branch: Subgraph) -> tuple[Tensor, ...]:
    if condition.fixed is not None:
        return tuple((then_branch if condition.fixed.all() else else_branch)())
    then, otherwise = then_branch(), else_branch()
    if not all(isinstance(each, Tensor) for each in (*then, *otherwise)):
        raise Unsupported("an arm that gives no tensor")
    if [each.shape for each in then] != [each.shape for each in otherwise]:
        known(condition)
    return tuple(branch(condition, then, otherwise))


def _numbered(stem: str, tensors: Sequence[Tensor]) -> dict[str, Tensor]:
    return {stem + str(number or ""): each for number, each in enumerate(tensors)}


def _scan(
    *given: Tensor,
    opset: int,
    body: Subgraph,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
) -> tuple[Tensor, ...]:
    def entry(listed: Sequence[int], place: int) -> int:
        return listed[place] if listed else 0

    def turn(frame: Named) -> Turn:
        found = body(*(frame[name] for name in (*starts, *sequences)))
        outputs.update(_numbered("y", found[len(starts) :]))
        return Turn(_numbered("state", found[: len(starts)]), outputs)

    if opset < _SCAN_HAS_NO_BATCH_FROM:
        raise Unsupported(f"opset {opset}")
    starts, outputs = _numbered("state", given[:-num_scan_inputs]), dict[str, Tensor]()
    in_order = [
        cut(move(each, entry(scan_input_axes, i), 0), 0, None, None, -1 if entry(scan_input_directions, i) else 1)
        for i, each in enumerate(given[-num_scan_inputs:])
    ]
    found = loop(turn, sequences := _numbered("x", in_order), starts)
    over_time = (
        move(
            cut(found[name], 0, None, None, -1 if entry(scan_output_directions, i) else 1),
            0,
            entry(scan_output_axes, i),
        )
        for i, name in enumerate(outputs)
    )
    return *(found[name] for name in starts), *over_time


def _loop(count: Tensor | None, condition: Tensor | None, *given: Tensor, body: Subgraph) -> tuple[Tensor, ...]:
    def turn(frame: Named) -> Turn:
        goes_on, *found = body(frame["count"], constant(True), *(frame[name] for name in starts))
        outputs.update(_numbered("y", found[len(starts) :]))
        ends = condition and (goes_on.fixed is None or not goes_on.fixed.all())
        if ends and outputs:
            raise Unsupported("outputs whose length depends on the data")
        memories = {"count": frame["count"] + 1, **_numbered("state", found[: len(starts)])}
        return Turn(memories, outputs, f.negation(goes_on) if ends else None)

    steps = ints(count)[0] if count else limits.TIME_STEPS + 1
    if steps > limits.TIME_STEPS or not all(isinstance(each, Tensor) for each in given):
        raise Unsupported("no bound on its steps" if steps > limits.TIME_STEPS else "a state that is no tensor")
    starts, outputs = _numbered("state", given), dict[str, Tensor]()
    found = loop(turn, {}, {"count": constant(0, INT), **starts}, steps=steps)
    lasts = [found[name] for name in starts]
    if condition and outputs and not known(condition).all():
        raise Unsupported("no steps")
    if condition and (condition.fixed is None or not condition.fixed.all()):
        lasts = branch(condition, lasts, given)
    return *lasts, *(found[name] for name in outputs)


def _recurrent(kind: str) -> Callable[..., tuple[Tensor, ...]]:
    def entry(
        x: Tensor,
        from_input: Tensor,
        from_state: Tensor,
        biases: Tensor | None = None,
        lengths: Tensor | None = None,
        h: Tensor | None = None,
        c: Tensor | None = None,
        peepholes: Tensor | None = None,
        *,
        hidden_size: int = 0,
        activations: Sequence[str] = (),
        direction: str = "forward",
        layout: int = 0,
        linear_before_reset: int = 0,
        input_forget: int = 0,
    ) -> tuple[Tensor, ...]:
        size, usual, ways = from_state.shape[-1], _USUAL[kind], from_state.shape[0]
        names = [name.lower() for name in activations or usual * ways]
        if input_forget or not {*names} <= {*_FUNCTIONS}:
            raise Unsupported("input_forget" if input_forget else "these activations")
        zeros, sides = full((x.shape[1 - layout], size), 0, x), []
        for way in range(ways):
            own = chunks(select(biases, 0, way), 0, from_state.shape[1]) if biases else [None, None]
            cell = Cell(kind, _GATES[kind], select(from_input, 0, way), select(from_state, 0, way), *own)._replace(
                functions=[_FUNCTIONS[name] for name in names[way * len(usual) :][: len(usual)]],
                resets_last=bool(linear_before_reset),
                peepholes=dict(zip("iof", chunks(select(peepholes, 0, way), 0, size), strict=True))
                if peepholes
                else {},
            )
            given = {"h": h, "c": c} if kind == "LSTM" else {"h": h}
            starts = {name: select(each, layout, way) if each else zeros for name, each in given.items()}
            sides.append(cell.over(x, starts, layout, direction == "reverse" or way == 1, lengths))
        states = stack([side["states"] for side in sides], 1 + layout)
        return states, *(stack([side[name] for side in sides], layout) for name in starts)

    return entry


OPS: dict[str, Callable[..., Any]] = {
    "If": _if,
    "Scan": _scan,
    "Loop": _loop,
    **{kind: _recurrent(kind) for kind in _GATES},
}
