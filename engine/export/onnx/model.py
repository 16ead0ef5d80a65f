"""The whole model: its inputs, its weights under their own names, its nodes and its outputs."""

from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
from onnx import helper

from wiregrad.engine.authoring import foreign
from wiregrad.engine.autodiff.prune import prune
from wiregrad.engine.export.boundary import Boundary, End
from wiregrad.engine.export.onnx.builder import BOOL, IR_VERSION, OPSET, Builder, Value, needed, type_number
from wiregrad.engine.export.onnx.printer import Printer, Values
from wiregrad.engine.ir.program import Block
from wiregrad.engine.lowering import Lowered, lower
from wiregrad.graph import limits
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError


class Exported(NamedTuple):
    content: bytes
    lowered: Lowered
    inputs: list[End]
    outputs: list[End]


@np.errstate(over="ignore")
def exported(document: Document) -> Exported:
    lowered = lower(document)
    boundary, to = Boundary(document, lowered), Builder(lowered.dtype, set())
    inputs, outputs = (
        [end._replace(name=to.fresh(end.name)) for end in ends] for ends in (boundary.inputs, boundary.outputs)
    )
    given = _stored(document, lowered, to) | {end.var: Value(to, end.name, end.dtype, end.var.shape) for end in inputs}
    program, printer = lowered.program, Printer(to, document, lowered, given)
    given |= {program.key: None, program.training: Value(to, to.constant(False, BOOL).name, BOOL, is_zero=True)}
    made = [end.var for end in inputs if end.var not in program.params]
    block = prune(Block(program.params, program.steps, tuple(end.var for end in outputs)), made)
    for end, value in zip(outputs, printer.block(block, [given[var] for var in block.params]), strict=True):
        to.path = end.source
        to.nodes.append(helper.make_node("Identity", [value.cast(end.dtype).name], [end.name]))
    inputs += [End(value.name, "", var, to.dtype, boundary.sizes_of(var)) for var, value in printer.noises.items()]
    nodes, read = needed(to.nodes, {end.name for end in outputs})
    inputs = [end for end in inputs if end.is_kept or end.name in read]
    if (
        size := sum(array.nbytes for name, array in to.initializers.items() if name in read)
    ) >= 0.99 * limits.MODEL_BYTES:
        raise WiregradError(
            f"the weights take {limits.in_gib(size)} GiB, and an ONNX file holds 2; export them as safetensors"
        )
    graph = helper.make_graph(
        nodes, "network", [*map(_described, inputs)], [*map(_described, outputs)], to.tensors(read)
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
    model.producer_name, model.producer_version = "wiregrad", version("wiregrad")
    return Exported(model.SerializeToString(), lowered, inputs, outputs)


def _described(end: End) -> Any:
    return helper.make_tensor_value_info(end.name, type_number(end.dtype), end.sizes)


def _stored(document: Document, lowered: Lowered, to: Builder) -> Values:
    """Weights are stored as their model had them, and turned by nodes that a runtime folds away."""
    values, learned = {}, foreign.learned(document)
    for path, var in lowered.feeds.items():
        array, to.path = np.asarray(document.nodes[path].value, lowered.dtype), path
        if known := learned.get(path):
            value = to.stored(to.fresh(known.names[0]), known.outward(array))
            if known.layout != "same":
                value = value.moved("Transpose") if known.layout == "turned" else value.reshaped(array.shape)
        else:
            value = to.constant(array)
        values[var] = Value(to, value.name, value.dtype, var.shape)
    return values
