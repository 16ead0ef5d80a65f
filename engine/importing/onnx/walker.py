"""Goes through an ONNX graph node by node. An op that is defined as a function of others is gone through in turn."""

import inspect
import re
from collections import ChainMap, Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import onnx

from wiregrad.engine.importing import recording
from wiregrad.engine.importing.importer import Refusals
from wiregrad.engine.importing.onnx import inputs
from wiregrad.engine.importing.onnx.file import NUMBERS, OnnxFile, dtype_of
from wiregrad.engine.importing.onnx.ops import OPS, OVERFLOWING
from wiregrad.engine.importing.recording import Deciding, Tensor, Unsupported, constant, current, inside, typed
from wiregrad.engine.importing.tensors import Level
from wiregrad.engine.importing.words.functions import wrapped
from wiregrad.graph import limits
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError, quote

_STANDARD = ("", "ai.onnx")
_MODULES_KEY = "pkg.torch.onnx.name_scopes"
_HUGE = 1e30
_WRAPPER_FROM, _WRAPPER_SHARE = 100, 0.85
"""A module that has so many nodes, and that share of all, only wraps the model. Its parts are shown in its place."""
_FAILED: Any = object()
"""Stands for what a node that cannot be imported would give."""


class _Blocked(Exception):
    """Something within has been refused already."""


@dataclass(frozen=True)
class _Place:
    """Where a node stands."""

    values: ChainMap[str, Any]
    opset: int
    attributes: Mapping[str, Any] = field(default_factory=dict)
    """Of the function that it is in."""
    depth: int = 0
    owner: str = ""
    """The standard op that it is a part of."""


class Walked:
    is_training = False

    def __init__(self, file: OnnxFile, given: Mapping[str, Any]) -> None:
        self._file, self._graph = file, file.model.graph
        self._initializers = {tensor.name: tensor for tensor in self._graph.initializer}
        self._functions = {(each.domain, each.name): each for each in file.model.functions}
        self.inputs = inputs.arrays_for(self._graph.input, {*self._initializers}, given)
        self._guessed = self.inputs.keys() - given.keys()
        free = (each.name for each in self._graph.input if isinstance((inputs.sizes_of(each) or [0])[0], str))
        self.batched = frozenset(name for name in free if name in self.inputs)
        counts = Counter(names[0] for node in self._graph.node if (names := _module_names(node)))
        least = max(_WRAPPER_FROM, _WRAPPER_SHARE * counts.total())
        self._wrappers = [name for name, count in counts.items() if count >= least]
        self._refusals, self._visits = Refusals(), 0

    def record(self, inputs: Mapping[str, Array]) -> None:
        self._refusals, self._visits = Refusals(), 0
        values = {name: recording.given(name, array) for name, array in inputs.items()}
        place = _Place(ChainMap(values), _opset(self._file.model, 0))
        try:
            found = self._run(self._graph, place, self._initializers.keys() - inputs.keys())
        except Deciding as deciding:
            for name in sorted(deciding.names & self._guessed):
                raise WiregradError(f"its input {quote(name)} decides a shape or an axis, so give it a value") from None
            raise
        for declared, tensor in zip(self._graph.output, found, strict=True):
            if not isinstance(tensor, Tensor) and tensor is not _FAILED:
                self._refusals.add(f"the output {quote(declared.name)}, which is no tensor", "")
        self._refusals.raise_any()
        for declared, tensor in zip(self._graph.output, found, strict=True):
            number = declared.type.tensor_type.elem_type
            recording.result(declared.name, typed(tensor, dtype_of(number)) if number in NUMBERS.values() else tensor)

    def _run(self, graph: Any, place: _Place, stored: Any = None) -> list[Any]:
        for tensor in graph.initializer:
            if stored is None or tensor.name in stored:
                place.values[tensor.name] = self._stored(tensor, is_main=stored is not None)
        self._run_nodes(graph.node, place)
        return [_read(place, each.name) for each in graph.output]

    def _stored(self, tensor: Any, is_main: bool) -> Any:
        """ONNX does not say which are weights. Whole numbers, single numbers and masks are taken for none."""
        try:
            array = self._file.array(self._initializers[tensor.name] if is_main else tensor)
        except Unsupported as error:
            self._refusals.add(f"a tensor with {error}", tensor.name)
            return _FAILED
        is_weight = (
            array.dtype.kind == "f" and array.ndim and array.size and -_HUGE < array.min() <= array.max() < _HUGE
        )
        return recording.parameter([tensor.name], array) if is_weight else constant(array)

    def _run_nodes(self, nodes: Sequence[Any], place: _Place) -> None:
        self._visits += len(nodes)
        if self._visits > limits.NODES or place.depth > limits.NESTING:
            raise WiregradError(f"it unfolds into over {limits.NODES:,} nodes, or over {limits.NESTING} levels")
        for node in nodes:
            names = _module_names(node)
            shown = names[1:] if names[:1] == self._wrappers and not place.depth else names
            outer = current().scope
            own = outer if place.owner else (*outer, *map(Level, _relative(shown)), Level(node.op_type, object(), True))
            given = [_read(place, name) if name else None for name in node.input]
            found: list[Any] = []
            try:
                with inside(own):
                    found = self._node(node, given, place)
            except _Blocked:
                pass
            except (Unsupported, WiregradError) as error:
                self._refuse(node, place, f" with {error}" if isinstance(error, Unsupported) else f": {error}", error)
            except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError) as error:
                self._refuse(node, place, " with inputs or attributes that do not fit it", error)
            place.values.update(zip(node.output, [*found, *[_FAILED] * len(node.output)], strict=False))

    def _refuse(self, node: Any, place: _Place, why: str, error: Exception) -> None:
        name = node.op_type if node.domain in _STANDARD else f"{node.domain}.{node.op_type}"
        what = f"{name[:80]}{why if str(error) else ''}"
        if place.owner:
            raise Unsupported(f"its part {what}")
        self._refusals.add(what, (node.name or next(iter(node.output), ""))[:200])

    def _node(self, node: Any, given: list[Any], place: _Place) -> list[Any]:
        entry = OPS.get(node.op_type) if node.domain in _STANDARD else None
        function = self._functions.get((node.domain, node.op_type))
        if not (entry or function or _is_a_function(node, place.opset)):
            raise Unsupported
        if any(each is _FAILED for each in given):
            for inner in _nodes_within(node):
                if not (inner.op_type in OPS or _is_a_function(inner, place.opset)):
                    self._refuse(inner, place, "", Unsupported())
            raise _Blocked
        if node.op_type == "Identity" and (numbers := _fresh_weight(given[0])) is not None:
            return [recording.parameter(node.output, numbers)]
        attributes = {each.name: found for each in node.attribute if (found := _resolved(each, place))}
        if not entry:
            return self._call(node, given, attributes, place, function)
        wanted = _parameters(entry)
        for name in attributes.keys() - wanted:
            raise Unsupported(f"the attribute {name[:40]}")
        more = {"opset": place.opset, "outputs": max(i + 1 for i, name in enumerate(node.output) if name)}
        chosen = {name: self._attribute(each, place) for name, each in attributes.items()}
        found = entry(*given, **chosen, **{name: value for name, value in more.items() if name in wanted})
        found = [*found] if isinstance(found, tuple) else [found]
        if len(found) < more["outputs"]:
            raise Unsupported(f"its output {len(found) + 1}")
        settle = wrapped if node.op_type in OVERFLOWING else typed
        return [settle(each, each.dtype) if isinstance(each, Tensor) else each for each in found]

    def _call(self, node: Any, given: list[Any], attributes: dict[str, Any], place: _Place, own: Any) -> list[Any]:
        function, defaults = (
            (own, own.attribute_proto) if own else _standard_function(node, given, attributes, place.opset)
        )
        values = ChainMap(dict(zip(function.input, [*given, *[None] * len(function.input)], strict=False)))
        inner = _Place(
            values,
            _opset(function, place.opset),
            {each.name: each for each in defaults if each.type} | attributes,
            place.depth + 1,
            place.owner or ("" if own else node.op_type),
        )
        self._run_nodes(function.node, inner)
        return [values.get(name) for name in function.output]

    def _attribute(self, attribute: Any, place: _Place) -> Any:
        value = onnx.helper.get_attribute_value(attribute)
        if isinstance(value, onnx.TensorProto):
            return self._file.array(value)
        if isinstance(value, onnx.GraphProto):
            return self._subgraph(value, place)
        if attribute.type == attribute.STRINGS:
            return [each.decode() for each in value]
        return value.decode() if isinstance(value, bytes) else value

    def _subgraph(self, graph: Any, place: _Place) -> Callable[..., list[Any]]:
        def run(*given: Any) -> list[Any]:
            values = place.values.new_child(dict(zip((each.name for each in graph.input), given, strict=True)))
            found = self._run(graph, replace(place, values=values, depth=place.depth + 1))
            if any(each is _FAILED for each in found):
                raise _Blocked
            return found

        return run


def _fresh_weight(given: Any) -> Array | None:
    """PyTorch stores equal weights once, such as the untrained gains of all norms. That does not mean they are tied."""
    step = given.made_by("weight") if isinstance(given, Tensor) else None
    return step.value if step and step.value is not None and step.value.min() == step.value.max() else None


def _read(place: _Place, name: str) -> Any:
    if name not in place.values:
        raise WiregradError(f"it is damaged: nothing gives {quote(name)} before that is read")
    return place.values[name]


def _opset(owner: Any, otherwise: int) -> int:
    version = next((each.version for each in owner.opset_import if each.domain in _STANDARD), otherwise)
    if version > onnx.defs.onnx_opset_version():
        raise WiregradError(f"it uses opset {version}, which is newer than the installed onnx package knows")
    return int(version)


def _resolved(attribute: Any, place: _Place) -> Any:
    return place.attributes.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute


def _nodes_within(node: Any) -> Iterator[Any]:
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield inner
            yield from _nodes_within(inner)


def _is_a_function(node: Any, opset: int) -> bool:
    if not onnx.defs.has(node.op_type, opset, node.domain):
        return False
    schema = onnx.defs.get_schema(node.op_type, opset, node.domain)
    return bool(schema.has_function or schema.has_context_dependent_function)


def _standard_function(node: Any, given: list[Any], attributes: Mapping[str, Any], opset: int) -> tuple[Any, list[Any]]:
    """With the defaults of its attributes."""
    schema, function = onnx.defs.get_schema(node.op_type, opset, node.domain), onnx.FunctionProto()
    versions = (
        schema.function_opset_versions if schema.has_function else schema.context_dependent_function_opset_versions
    )
    version = max((each for each in versions if each <= opset), default=min(versions))
    if schema.has_function:
        function.ParseFromString(schema.get_function_with_opset_version(version))
    else:
        whole = onnx.helper.make_node(node.op_type, node.input, node.output)
        for name, attribute in attributes.items():
            whole.attribute.append(attribute)
            whole.attribute[-1].name = name
        types = [
            onnx.helper.make_tensor_type_proto(NUMBERS[each.dtype], each.shape) if each else onnx.TypeProto()
            for each in given
        ]
        known = whole.SerializeToString(), [each.SerializeToString() for each in types]
        function.ParseFromString(schema.get_context_dependent_function_with_opset_version(version, *known))
    if not function.node:
        raise Unsupported("these attributes")
    return function, [each.default_value for each in schema.attributes.values()]


def _module_names(node: Any) -> list[str]:
    """From what PyTorch's exporter notes of a node, or else from a name such as /encoder/layer.0/MatMul."""
    noted = next((each.value for each in node.metadata_props if each.key == _MODULES_KEY), "")
    return [name for name in (re.findall("'([^']*)'", noted) or node.name.split("/"))[:-1] if name]


def _relative(names: list[str]) -> Iterator[str]:
    for outer, name in zip(["", *names], names, strict=False):
        own = name.removeprefix(f"{outer}.") if outer else name
        yield f"{outer.rpartition('.')[2]}.{own}" if outer and own.isdecimal() else own


@cache
def _parameters(function: Callable[..., Any]) -> set[str]:
    return {*inspect.signature(function).parameters}
