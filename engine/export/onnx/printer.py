"""Prints a block's steps as ONNX nodes. A tape is an array with time as its first axis."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from onnx import helper

from wiregrad.engine.authoring import layers
from wiregrad.engine.export.onnx.builder import BOOL, INT, Builder, Value, needed, type_number
from wiregrad.engine.export.onnx.ops import OPS, drawn
from wiregrad.engine.ir.program import Apply, Block, Branch, Call, Loop, Var
from wiregrad.engine.lowering import Lowered
from wiregrad.engine.lowering.lowered import fault_text
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import join

Values: TypeAlias = dict[Var, Any]
"""A random key has None, since no node needs it."""
_NOISES = ("normal_noise", "uniform_noise")


class Printer:
    def __init__(self, to: Builder, document: Document, lowered: Lowered, given: Values) -> None:
        self._to, self._document, self._lowered, self._given = to, document, lowered, given
        self.noises: dict[Var, Value] = {}
        """Those that whoever runs the model is to give. Within a loop or an arm, the runtime draws its own."""
        self._depth = 0

    def block(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        values: Values = dict(zip(block.params, arguments, strict=True))
        for step in block.steps:
            inputs, self._to.path = [values[var] for var in step.inputs], step.origin.path
            match step:
                case Apply():
                    found = [self._apply(step, inputs)]
                case Call():
                    found = self._norm(step, inputs) or self.block(step.body, inputs)
                case Branch():
                    found = self._branch(step, inputs)
                case Loop():
                    found = self._loop(step, inputs)
            for var, value in zip(step.outputs, found, strict=True):
                values[var] = value and Value(self._to, value.name, value.dtype, var.shape, value.is_zero)
        return [values[var] for var in block.results]

    def _apply(self, step: Apply, inputs: list[Any]) -> Any:
        name, to = step.op.name, self._to
        if name in _NOISES and not self._depth:
            return self.noises.setdefault(step.output, Value(to, to.fresh(step.origin.path), to.dtype))
        if name in _NOISES:
            return drawn(inputs[0], name == _NOISES[0], step.settings["size"])
        if name == "absent":
            return to.filled(to.whole(step.output.shape))
        if name == "mul" and any(each.is_zero for each in inputs) and not step.output.ndim:
            return Value(to, to.constant(0).name, to.dtype, is_zero=True)  # The mode, and another condition.
        if name == "where" and inputs[0].is_zero and step.inputs[2].shape == step.output.shape:
            return inputs[2].floats
        if name in OPS:
            return OPS[name](*(inputs or [to]), **step.settings)
        if step.op.decomposition:
            return self.block(step.decomposed(), inputs)[0]
        raise WiregradError(fault_text(step.origin.path, f"ONNX has nothing for its step {name}"))

    def _norm(self, step: Call, inputs: list[Any]) -> list[Value] | None:
        """As ONNX's own op, which runtimes merge with their neighbours."""
        path, document = step.origin.path, self._document
        layer = layers.layer_of(document.nodes[path])
        if not (layer and layer.name in ("batch_norm", "layer_norm") and layers.is_as_built(document, path)):
            return None
        settings, x = layers.layer_settings(document.nodes[path]), inputs[0]
        sizes = layer.fit({"x": x.shape})
        if len(step.outputs) != 1 or not sizes or not sizes.items() <= settings.items():
            return None
        names = ("gain", "b", "running_mean", "running_variance")
        feeds = (self._lowered.feeds.get(join(path, name)) for name in names)
        weights = [self._given[var].reshaped([-1]) for var in feeds if var]
        op = "BatchNormalization" if layer.name == "batch_norm" else "LayerNormalization"
        is_whole = self._to.dtype == np.float32 or layer.name == "batch_norm"  # The other would work in float32.
        self._to.path = join(path, op)
        return [x.do(op, *weights, epsilon=settings["eps"])] if is_whole else None

    def _as_declared(self, var: Var, value: Value) -> Value:
        """A subgraph's outputs must be its own."""
        dtype = {"bool": BOOL, "int": INT}.get(var.dtype, self._to.dtype)
        return replace(value.cast(dtype).moved("Identity"), shape=value.shape)

    def _graph(self, nodes: list[Any], inputs: Sequence[Value], outputs: Sequence[Value]) -> Any:
        def described(value: Value) -> Any:
            return helper.make_tensor_value_info(value.name, type_number(value.dtype), [None] * value.ndim)

        kept = needed(nodes, {each.name for each in outputs})[0]
        return helper.make_graph(kept, self._to.fresh("body"), [*map(described, inputs)], [*map(described, outputs)])

    def _branch(self, step: Branch, inputs: list[Any]) -> list[Any]:
        condition, *others = inputs
        if condition.is_zero or not step.outputs:
            return self.block(step.otherwise, others)
        arms = {}
        self._depth += 1
        for name, arm in (("then_branch", step.then), ("else_branch", step.otherwise)):
            with self._to.apart() as nodes:
                found = [*map(self._as_declared, step.outputs, self.block(arm, others))]
            arms[name] = self._graph(nodes, [], found)
        self._depth -= 1
        self._to.path = step.origin.path
        return self._to.several("If", [condition.cast(BOOL)], [each.dtype for each in found], **arms)

    def _loop(self, step: Loop, inputs: list[Any]) -> list[Any]:
        """With tapes it is a Scan, and otherwise a Loop."""

        def port(dtype: np.dtype[Any], shape: tuple[int, ...] = ()) -> Value:
            return Value(to, to.fresh(f"/{step.origin.path}/port"), dtype, shape)

        to, body = self._to, step.body
        (starts, tapes, constants), (carries, frames, _) = step.split(inputs), step.split(body.params)
        kept = [place for place, var in enumerate(carries) if var.dtype != "other"]
        starts = [self._as_declared(carries[place], starts[place]) for place in kept]
        held = {place: port(start.dtype, carries[place].shape) for place, start in zip(kept, starts, strict=True)}
        given = [port(tape.dtype, frame.shape) for tape, frame in zip(tapes, frames, strict=True)]
        counting = [] if tapes else [port(INT), port(BOOL)]
        results = (*body.results, *([step.until] if step.until else ()))
        self._depth += 1
        with to.apart() as nodes:
            arguments = [*map(held.get, range(len(carries))), *given, *constants]
            found = self.block(Block(body.params, body.steps, results), arguments)
            places = [*kept, *range(len(carries), len(body.results))]
            outputs = [self._as_declared(step.outputs[place], found[place]) for place in places]
            goes_on = [
                found[-1].cast(BOOL).moved("Not") if step.until else each.moved("Identity") for each in counting[1:]
            ]
        self._depth -= 1
        graph = self._graph(nodes, [*counting, *held.values(), *given], [*goes_on, *outputs])
        to.path, dtypes, stacked = step.origin.path, [each.dtype for each in outputs], len(outputs) - len(kept)
        if tapes:
            ways = {"scan_input_directions": [1] * len(tapes), "scan_output_directions": [1] * stacked or None}
            made = to.several(
                "Scan",
                [*starts, *tapes],
                dtypes,
                body=graph,
                num_scan_inputs=len(tapes),
                **(ways if step.reverse else {}),
            )
        else:
            made = to.several("Loop", [to.whole(step.count), to.constant(True, BOOL), *starts], dtypes, body=graph)
            made[len(kept) :] = [each.cut(0, -1, None, -1) if step.reverse else each for each in made[len(kept) :]]
        return [*map(dict(zip(places, made, strict=True)).get, range(len(step.outputs)))]
