"""The exported NumPy file: the saved values, the helpers in use, and both passes written out."""

import ast
import inspect
import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from wiregrad.engine.differentiate import differentiate
from wiregrad.engine.export.numpy_code import INDENT, Module
from wiregrad.engine.kernels import HELPERS
from wiregrad.engine.lowering import lower
from wiregrad.engine.ops.tokens import EVALUATING
from wiregrad.engine.program import free_variables
from wiregrad.engine.prune import prune
from wiregrad.graph.document import Document
from wiregrad.graph.node import Array, id_of

_HEAD = '''"""A graph exported from Wiregrad: its forward and backward pass, in plain NumPy."""

import numpy as np
'''
_SIGNATURE = '''@np.errstate(all="ignore")  # inf and NaN are results, as on the canvas
def forward_and_backward(weights, inputs):
    """The loss, and its gradient for each weight and input."""'''
_ENTRY = '''def loss_and_grads(weights=None, inputs=None):
    """The loss, and its gradient for each weight. Arrays given by id replace the saved ones."""
    weights = WEIGHTS | {{key: np.asarray(array, np.{dtype}) for key, array in (weights or {{}}).items()}}
    inputs = INPUTS | {{key: np.asarray(array, np.{dtype}) for key, array in (inputs or {{}}).items()}}
    loss, grads = forward_and_backward(weights, inputs)
    return loss, {{key: grads[key] for key in WEIGHTS}}


if __name__ == "__main__":
    loss, grads = forward_and_backward(WEIGHTS, INPUTS)
    print("loss:", loss)
    for key, grad in grads.items():
        print(f"gradient of {{key}}:", grad)
'''
_OWN_NAMES = ("WEIGHTS", "INPUTS", "weights", "inputs", "forward_and_backward", "loss_and_grads")


def numpy_module(document: Document) -> str:
    lowered = lower(document)
    lowered.require_loss(document)
    weights = lowered.weights(document)
    forward = prune(lowered.block)
    read = set(free_variables(forward.steps, forward.results))
    given = lowered.feeds | lowered.data_feeds
    inputs = {path: var for path, var in given.items() if var in read and path not in weights}
    wanted = weights | {path: var for path, var in inputs.items() if not var.constant}
    block = prune(differentiate(forward, list(wanted.values()), lowered.dtype.itemsize)[0])

    module = Module(_OWN_NAMES)
    function = module.function()
    for table, feeds in (("weights", weights), ("inputs", inputs)):
        for path, var in feeds.items():
            function.write(f"{function.name(var, id_of(path))} = {table}[{json.dumps(path)}]")
    if lowered.key in read:
        function.write(f"{function.name(lowered.key)} = {EVALUATING}  # seeds the random draws")
    function.write("")
    function.write("# Forward")
    function.steps(block)
    loss, *gradients = map(function.text, block.results)
    function.write(f"return {loss}, {_table(dict(zip(wanted, gradients, strict=True)), INDENT)}")
    code = [*module.functions, "\n".join([_SIGNATURE, *function.lines])]

    arguments = lowered.arguments(document)
    tables = [
        f"{name} = {_table({path: _literal(arguments[var]) for path, var in feeds.items()}, '')}"
        for name, feeds in (("WEIGHTS", weights), ("INPUTS", inputs))
    ]
    helpers = [_helper_source(name) for name in module.helpers("\n".join(code))]
    return "\n\n\n".join(["\n".join([_HEAD, *tables]), *helpers, *code, _ENTRY.format(dtype=lowered.dtype.name)])


def _table(entries: Mapping[str, str], indent: str) -> str:
    lines = [f"{indent}{INDENT}{json.dumps(path)}: {text},\n" for path, text in entries.items()]
    return "{\n" + "".join(lines) + indent + "}" if lines else "{}"


def _literal(array: Array) -> str:
    """Source for exactly this array."""
    dtype = "" if array.dtype == np.float64 else f", np.{array.dtype.name}"
    if array.size == 0:
        return f"np.zeros({array.shape}{dtype})"
    rows = array if array.ndim > 1 else [array]
    texts = [re.sub(r"nan|inf", r"np.\g<0>", _numbers(row)) for row in rows]
    if array.ndim > 1:
        return "np.array([\n" + "".join(f"{INDENT * 2}{text},\n" for text in texts) + f"{INDENT}]{dtype})"
    return f"np.array({texts[0]}{dtype})"


def _numbers(array: Any) -> str:
    return str(array) if array.ndim == 0 else f"[{', '.join(map(_numbers, array))}]"


def _helper_source(name: str) -> str:
    """A helper without its decorator, and without annotations, which name our own types."""
    function = ast.parse(inspect.getsource(HELPERS[name])).body[0]
    assert isinstance(function, ast.FunctionDef)
    function.decorator_list, function.returns = [], None
    for argument in function.args.args:
        argument.annotation = None
    match function.body:
        case [*start, ast.AnnAssign(value=result), ast.Return()]:
            function.body = [*start, ast.Return(result)]
    return ast.unparse(function)
