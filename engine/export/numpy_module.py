"""The NumPy export: both passes written out, with only the helpers that they use."""

from collections import Counter
from functools import partial

from wiregrad.engine.autodiff.prune import prune
from wiregrad.engine.autodiff.reverse import differentiate
from wiregrad.engine.export import script
from wiregrad.engine.export.code import INDENT, TRAINING, Module, dict_text, quoted, source_of
from wiregrad.engine.export.command_code import Dialect
from wiregrad.engine.export.data_code import given_arrays, inputs_line
from wiregrad.engine.export.model import Model, Network, Part
from wiregrad.engine.export.names import identifier
from wiregrad.engine.export.numpy_code import Context, Function
from wiregrad.engine.export.training_code import plain_training
from wiregrad.engine.ir.kernels import HELPERS
from wiregrad.engine.ir.program import Block, Var, free_variables
from wiregrad.engine.ir.tuples import Tree
from wiregrad.engine.ops.tokens import EVALUATING
from wiregrad.engine.train.objectives import training_block
from wiregrad.graph.node import display_name, node_of, scope_of

_QUIET = '@np.errstate(all="ignore")  # inf and NaN are results, as on the canvas'
_LOSS_AND_GRADS = '''def loss_and_grads(weights=None, inputs=None):
    """The loss, and its gradient for each weight. Arrays given by id replace the saved ones."""
{given}
    loss, grads{rest} = forward_and_backward(weights, inputs)
    return loss, {{name: grads[name] for name in WEIGHTS{only}}}'''


def numpy_module(model: Model) -> script.Export:
    module = Module([*HELPERS, *script.OWN_NAMES, "forward_and_backward"])
    both = _both_passes(model, Context(module, _tuples(model)))
    rest, only = (", state", " if name not in state") if model.states else ("", "")
    code = [_LOSS_AND_GRADS.format(given=given_arrays(model, model.inputs), rest=rest, only=only)]
    if network := model.network:
        code.append(_answer_of(network, Context(module, _tuples(network), suffix="output")))
        code += script.plain_predict(network, "np")
    if has_several := len(model.losses) > 1:
        code.append(_training_passes(model, Context(module, _tuples(model), suffix="training")))
    code += plain_training(model, "np", "training_passes" if has_several else "forward_and_backward")

    tables = [inputs_line(model, model.inputs | (network.inputs if network else {}))]
    helpers = {name: partial(source_of, function) for name, function in HELPERS.items()}
    title, dialect = (
        "its forward and backward pass, in plain NumPy",
        Dialect("forward_and_backward(weights, inputs)[0]"),
    )
    return script.assemble(
        model, title, ["import numpy as np"], [both, *module.definitions], tables, code, helpers, dialect
    )


def _tuples(part: Part) -> dict[str, tuple[str, Tree[Var]]]:
    packs = {path: node for path, node in part.document.nodes.items() if node.op == "pack"}
    values = part.lowered.values
    return {path: (display_name(path, node), values[path]) for path, node in packs.items() if path in values}


def _both_passes(model: Model, context: Context) -> str:
    wanted = model.weights | {path: var for path, var in model.inputs.items() if not var.constant}
    block = prune(differentiate(model.forward, list(wanted.values()), model.lowered.dtype.itemsize)[0])
    return _passes(model, block, context, "forward_and_backward", [*wanted], "its gradient for each weight and input")


def _training_passes(model: Model, context: Context) -> str:
    block = training_block(model.document, model.lowered, [*model.chains])
    return _passes(model, block, context, "training_passes", [*model.chains], "for each weight the gradient of its own")


def _passes(model: Model, block: Block, context: Context, name: str, wanted: list[str], gradients: str) -> str:
    function = _opened(model, block, context)
    function.write()
    function.write("# Forward")
    function.steps(block)
    function.path = ""
    loss, *others = map(function.text, block.results)
    tables = [dict(zip(wanted, others, strict=False)), dict(zip(model.states, others[len(wanted) :], strict=True))]
    function.write(
        f"return {loss}, {', '.join(dict_text(table, INDENT) for table in tables[: 1 + bool(model.states)])}"
    )
    key = f", key={EVALUATING}" * model.is_keyed
    also = " Then the state after this step." * bool(model.states)
    about = f'    """The loss, and {gradients}.{also}"""'
    return function.under(_QUIET, f"def {name}(weights, inputs{key}):", about)


def _answer_of(network: Network, context: Context) -> str:
    function = _opened(network, network.answer, context)
    function.steps(network.answer)
    function.write(f"return {function.text(network.answer.results[0])}")
    key = f", key={EVALUATING}" * network.is_keyed
    return function.under(_QUIET, f"def answer_of(weights, inputs{key}):")


def _opened(part: Part, block: Block, context: Context) -> Function:
    """A function that has taken what the block reads out of its tables."""
    function, read = Function(context), set(free_variables(block.steps, block.results))
    function.bind(part.lowered.program.key, "key")
    function.derive(part.lowered.program.training, TRAINING)
    # Weights of one name in several groups are told apart by their group.
    repeats = Counter(var.name for var in read)
    for path, var in (part.learned | part.given).items():
        if var in read:
            function.path, table = node_of(path), "weights" if path in part.learned else "inputs"
            name = function.names.fresh(
                path if repeats[var.name] > 1 and scope_of(path) else identifier(var.name) or path
            )
            function.bind(var, name)
            function.write(f"{name} = {table}[{quoted(path)}]")
    function.path = ""
    return function
