"""The NumPy export: both passes written out, with only the helpers that they use."""

from collections import Counter
from functools import partial

from wiregrad.engine.differentiate import differentiate
from wiregrad.engine.export import script
from wiregrad.engine.export.code import INDENT, Module, dict_text, quoted, source_of
from wiregrad.engine.export.model import Model
from wiregrad.engine.export.names import identifier
from wiregrad.engine.export.numpy_code import Context, Function
from wiregrad.engine.kernels import HELPERS
from wiregrad.engine.ops.tokens import EVALUATING
from wiregrad.engine.program import Block, free_variables
from wiregrad.engine.prune import prune
from wiregrad.graph.node import display_name, node_of, scope_of

_QUIET = '@np.errstate(all="ignore")  # inf and NaN are results, as on the canvas'
_LOSS_AND_GRADS = '''def loss_and_grads(weights=None, inputs=None):
    """The loss, and its gradient for each weight. Arrays given by id replace the saved ones."""
{given}
    loss, grads = forward_and_backward(weights, inputs)
    return loss, {{name: grads[name] for name in WEIGHTS}}'''


def numpy_module(model: Model) -> str:
    module = Module([*HELPERS, *script.OWN_NAMES, "forward_and_backward", "rows"])
    packs = {
        path: node for path, node in model.document.nodes.items() if node.op == "pack" and path in model.lowered.values
    }
    tuples = {path: (display_name(path, node), model.lowered.values[path]) for path, node in packs.items()}
    code = [_both_passes(model, Context(module, tuples))]
    code.append(_LOSS_AND_GRADS.format(given=script.given_arrays(model, "weights", "inputs")))
    if model.prediction:
        code.append(_predict(model, model.prediction, Context(module, tuples, suffix="output")))
    code += [*script.update_function(model, "np"), script.plain_training(model, "forward_and_backward")]
    tables = [model.table("WEIGHTS", model.weights), model.table("INPUTS", model.inputs)]
    helpers = {name: partial(source_of, function) for name, function in HELPERS.items()}
    title = "its forward and backward pass, in plain NumPy"
    return script.assemble(model, title, ["import numpy as np"], tables, [*module.definitions, *code], helpers)


def _both_passes(model: Model, context: Context) -> str:
    wanted = model.weights | {path: var for path, var in model.inputs.items() if not var.constant}
    block = prune(differentiate(model.forward, list(wanted.values()), model.lowered.dtype.itemsize)[0])
    function = _opened(model, block, context, {})
    function.write()
    function.write("# Forward")
    function.steps(block)
    function.path = ""
    loss, *gradients = map(function.text, block.results)
    function.write(f"return {loss}, {dict_text(dict(zip(wanted, gradients, strict=True)), INDENT)}")
    key = f", key={EVALUATING}" * model.is_random
    about = '    """The loss, and its gradient for each weight and input."""'
    return function.under(_QUIET, f"def forward_and_backward(weights, inputs{key}):", about)


def _predict(model: Model, block: Block, context: Context) -> str:
    assert model.head
    function = _opened(model, block, context, {f"{model.head.dataset}.x": "rows"})
    function.steps(block)
    function.write(f"return {function.text(block.results[0])}")
    key = f", key={EVALUATING}" * model.is_random
    about = '    """The network\'s answer for preprocessed rows."""'
    return function.under(_QUIET, f"def predict(weights, rows{key}):", about)


def _opened(model: Model, block: Block, context: Context, arguments: dict[str, str]) -> Function:
    """A function that has taken what the block reads out of its tables."""
    function, read = Function(context), set(free_variables(block.steps, block.results))
    function.bind(model.lowered.key, "key")
    # Weights of one name in several groups are told apart by their group.
    repeats = Counter(var.name for var in read)
    for path, var in (model.weights | model.given).items():
        function.path = node_of(path)
        table = "weights" if path in model.weights else "INPUTS" if arguments else "inputs"
        if path in arguments:
            function.bind(var, arguments[path])
        elif var in read:
            name = function.names.fresh(
                path if repeats[var.name] > 1 and scope_of(path) else identifier(var.name) or path
            )
            function.bind(var, name)
            function.write(f"{name} = {table}[{quoted(path)}]")
    function.path = ""
    return function
