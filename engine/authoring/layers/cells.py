"""Recurrent cells. Their gates lie side by side in each weight, in PyTorch's order."""

from wiregrad.engine.authoring.layers.layer import Body, Layer, declare, memory, node, outputs, weight
from wiregrad.engine.ir.settings import Setting
from wiregrad.graph.errors import counted

_UNITS = (Setting("units", "int", 8, "The size of the hidden state.", least=1),)


def _projections(inputs: int, units: int, gates: int) -> Body:
    return {
        "x": node("step"),
        "W": weight("glorot", inputs, gates * units),
        "U": weight("glorot", units, gates * units),
        "b": weight("zeros", gates * units),
        "xW": node("matmul", "x", "W"),
        "hU": node("matmul", "h", "U"),
        "from_x": node("add", "xW", "b"),
        "h": memory("new_h"),
        **outputs(states="new_h"),
    }


def _part(source: str, index: int, units: int) -> Body:
    return {f"{source}_{index}": node("slice", source, axis=-1, start=index * units, stop=(index + 1) * units)}


def _rnn(inputs: int, units: int) -> Body:
    return _projections(inputs, units, 1) | {"z": node("add", "from_x", "hU"), "new_h": node("tanh", "z")}


def _lstm(inputs: int, units: int) -> Body:
    body = _projections(inputs, units, 4) | {"z": node("add", "from_x", "hU"), "c": memory("new_c")}
    gates = {"input_gate": "sigmoid", "forget_gate": "sigmoid", "candidate": "tanh", "output_gate": "sigmoid"}
    for index, (gate, activation) in enumerate(gates.items()):
        body |= _part("z", index, units) | {gate: node(activation, f"z_{index}")}
    return body | {
        "kept": node("mul", "forget_gate", "c"),
        "written": node("mul", "input_gate", "candidate"),
        "new_c": node("add", "kept", "written"),
        "squashed": node("tanh", "new_c"),
        "new_h": node("mul", "output_gate", "squashed"),
    }


def _gru(inputs: int, units: int) -> Body:
    body = _projections(inputs, units, 3) | {"b_h": weight("zeros", 3 * units), "from_h": node("add", "hU", "b_h")}
    body |= {"z": node("add", "from_x", "from_h")}
    for source, index in (("z", 0), ("z", 1), ("from_x", 2), ("from_h", 2)):
        body |= _part(source, index, units)
    return body | {
        "reset_gate": node("sigmoid", "z_0"),
        "update_gate": node("sigmoid", "z_1"),
        "recalled": node("mul", "reset_gate", "from_h_2"),
        "mixed": node("add", "from_x_2", "recalled"),
        "candidate": node("tanh", "mixed"),
        "difference": node("sub", "h", "candidate"),
        "kept": node("mul", "update_gate", "difference"),
        "new_h": node("add", "candidate", "kept"),
    }


for _name, _body, _formula, _help in (
    (
        "rnn",
        _rnn,
        "h ← tanh(x @ W + h @ U + b)",
        "The plainest recurrent cell. Over many steps, its gradient tends to fade or to explode.",
    ),
    ("gru", _gru, "h ← z · h + (1 − z) · candidate", "A recurrent cell whose gates choose what of its state to keep."),
    (
        "lstm",
        _lstm,
        "c ← f · c + i · g;  h ← o · tanh(c)",
        "A gated cell with a second memory that carries gradient far.",
    ),
):
    declare(Layer(
        _name, _name.upper(), "↻", _formula, _help, _body, _UNITS, summary=lambda units, **_: [counted(units, "unit")],
        op="recurrent", keywords="cell recurrent",
    ))
