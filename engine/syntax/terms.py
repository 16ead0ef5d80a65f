"""Terms: nodes that have no id yet. The parser and Python's operators both make them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from wiregrad.engine.ops import OPS, Op
from wiregrad.graph import limits, values
from wiregrad.graph.arrays import Array, frozen_array
from wiregrad.graph.errors import WiregradError, counted, quote, suggestion

_OTHER_NAMES = {"ln": "log", "σ": "sigmoid", "var": "variance"}
_FILLS = {"ones": 1.0, "zeros": 0.0}
_serials = count()


@dataclass(eq=False, repr=False)
class Term:
    op: str
    inputs: Sequence["Output"] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    value: Array | None = None
    name: str = ""
    serial: int = field(default_factory=lambda: next(_serials))
    """Rises from a term to those that read it."""

    def rewire(self, inputs: Sequence["Output"]) -> None:
        """The terms that read this one must be rewired after it, to stay in order."""
        self.inputs, self.serial = inputs, next(_serials)


class Output(NamedTuple):
    term: Term
    name: str = ""
    """Which one, of a term that has several."""


Argument: TypeAlias = Any
"""An `Output`, or a plain value: a number, an array, nested lists, text, a truth value or None."""


def as_array(value: Argument) -> Array:
    if isinstance(value, Output | str | dict) or value is None:
        shown = "a computed value" if isinstance(value, Output) else quote(value)
        raise WiregradError(f"expected a number or a list of numbers, not {shown}")
    if isinstance(value, np.ndarray):
        limits.check_tensor(value.shape)
        return frozen_array(value)
    return values.decode(float(value) if isinstance(value, bool) else value)


def as_output(argument: Argument) -> Output:
    return argument if isinstance(argument, Output) else Output(Term("const", value=as_array(argument)))


def _is_drawn(op: Op) -> bool:
    return bool(op.traits.has_body or op.traits.is_boundary or op.traits.is_note or op.traits.has_next)


def functions() -> dict[str, Op]:
    return _functions(len(OPS))


@lru_cache(1)
def _functions(declared: int) -> dict[str, Op]:
    """The kinds of node are declared after this module is loaded."""
    return {name: op for name, op in OPS.items() if op.category and not _is_drawn(op)}


def function(name: str, others: Collection[str] = ()) -> Op:
    if op := functions().get("const" if name in _FILLS else _OTHER_NAMES.get(name, name)):
        return op
    if name in OPS and _is_drawn(OPS[name]):
        raise WiregradError(f"{quote(name)} is no function; it is made on the canvas")
    raise WiregradError(f"there is no function {quote(name)}{suggestion(name, [*functions(), *others])}")


def call(name: str, arguments: Sequence[Argument], keywords: Mapping[str, Argument] | None = None) -> Output:
    """Apply an op. Arguments beyond its inputs are its settings, in the order of the op reference."""
    keywords = keywords or {}
    if name in _FILLS:
        return _filled(name, [*arguments, *keywords.items()])
    op = function(f"{name}imum" if name in ("max", "min") and len(arguments) == 2 and not keywords else name)
    if op.name == "pow" and len(arguments) == 2 and type(arguments[1]) in (int, float) and arguments[1] == 2:
        op, arguments = OPS["square"], arguments[:1]
    is_source = op.traits.holds_value
    ports = ("value",) if is_source else tuple(map(str, range(len(arguments)))) if op.variadic else op.wired_ports
    slots = [*ports, *(setting.name for setting in op.settings)]
    given = dict(zip(slots, arguments, strict=False))
    for key, argument in keywords.items():
        if key in given:
            raise WiregradError(f"{name} is given {quote(key)} twice")
        if key not in slots:
            offer = f"; it has {', '.join(slots[len(ports) :])}" if op.settings else ""
            raise WiregradError(f"{name} has no setting {quote(key)}{suggestion(key, slots) or offer}")
        given[key] = argument
    if len(arguments) > len(slots) or any(port not in given for port in ports):
        raise WiregradError(f"{name} takes {counted(len(ports), 'input')} ({', '.join(ports)}), not {len(arguments)}")
    settings = _settings(op, given)
    if is_source:
        return Output(Term(op.name, (), settings, as_array(given["value"])))
    return Output(Term(op.name, [as_output(given[port]) for port in ports], settings))


def _filled(name: str, sizes: Sequence[Argument]) -> Output:
    """ones(2, 3), or ones([2, 3])."""
    sizes = sizes[0] if len(sizes) == 1 and isinstance(sizes[0], list) else sizes
    if not all(type(size) is int and size >= 0 for size in sizes):
        raise WiregradError(f"{name} takes the size of each axis, as in {name}(2, 3)")
    limits.check_tensor(tuple(sizes))
    return as_output(np.full(sizes, _FILLS[name]))


def _settings(op: Op, given: Mapping[str, Argument]) -> dict[str, Any]:
    settings = {}
    for setting in op.settings:
        value = given.get(setting.name)
        if isinstance(value, Output):
            raise WiregradError(f"'{setting.name}' is a setting of {op.name}, so it must be written out, not computed")
        value = value.tolist() if isinstance(value, np.ndarray) else value
        checked = setting.check(value)
        if value is not None:
            settings[setting.name] = list(checked) if isinstance(checked, tuple) else checked
    return settings
