"""The JAX export: pure functions over a dict of weights."""

from wiregrad.engine.export import script
from wiregrad.engine.export.code import Module, quoted
from wiregrad.engine.export.command_code import Dialect
from wiregrad.engine.export.data_code import beside_new_rows, given_arrays
from wiregrad.engine.export.jax_scope import HELPERS, JaxScope
from wiregrad.engine.export.model import Model, Network
from wiregrad.engine.export.training_code import plain_training
from wiregrad.engine.kernels import EXPORT_HELPERS
from wiregrad.engine.ops.tokens import EVALUATING
from wiregrad.engine.program import Var
from wiregrad.graph.node import TOP

_LOSS_AND_GRADS = '''value_and_grad = jax.jit(jax.value_and_grad(loss_of))


def loss_and_grads(weights=None, inputs=None):
    """The loss, and its gradient for each weight. Arrays given by id replace the saved ones."""
{given}
    return value_and_grad(weights, inputs)'''
_FULL_PRECISION = 'jax.config.update("jax_default_matmul_precision", "highest")  # A GPU or TPU would round products.'
_DIALECT = Dialect("score(weights, inputs)", before_scoring="score = jax.jit(loss_of)")


def jax_module(model: Model) -> script.Export:
    own = ("jax", "jnp", "DTYPE", "loss_of", "value_and_grad")
    module, constants = Module([*script.OWN_NAMES, *own, *HELPERS, *EXPORT_HELPERS["jax"]]), dict[str, Var]()
    whole = JaxScope(model, module, constants)
    key = f", key={EVALUATING}" * whole.needs_key(TOP)
    whole.plan([str(model.document.header.loss)])
    inputs = {path: var for path, var in model.given.items() if path in whole.read and model.is_argument(path)}
    for path in inputs:
        whole.path, whole.texts[path] = (
            path.partition(".")[0],
            whole.names.fresh(path.partition(".")[2] or whole.label(path)),
        )
        whole.write(f"{whole.texts[path]} = inputs[{quoted(path)}]")
    whole.compute()
    whole.write(f"return {whole.loss_text()}")
    code = [whole.under(f"def loss_of(weights, inputs{key}):")]
    if model.network:
        scope = JaxScope(model.network, module, constants)
        scope.functions = whole.functions
        code += [_network(model.network, scope), script.plain_predict(model, "jnp")]
    code.append(_LOSS_AND_GRADS.format(given=given_arrays(model, inputs)))
    code += plain_training(model, "jnp", "value_and_grad")
    tables = ['jax.config.update("jax_enable_x64", True)'] * (model.lowered.dtype.name == "float64")
    tables += [_FULL_PRECISION, "", f"DTYPE = j{model.dtype}"]
    tables += [model.table("WEIGHTS", model.weights), model.inputs_table(inputs)]
    tables += [model.table("CONSTANTS", constants)] * bool(constants)
    imports = ("import jax", "import jax.numpy as jnp", "import numpy as np")
    helpers = script.constant_sources(HELPERS | EXPORT_HELPERS["jax"])
    title = "pure JAX functions over a dict of weights"
    return script.assemble(model, title, imports, tables, [*module.definitions, *code], helpers, _DIALECT)


def _network(network: Network, scope: JaxScope) -> str:
    scope.plan([network.head.source])
    scope.texts[network.x] = "rows"
    for source in network.lowered.data_feeds:
        if source in scope.read and source != network.x:
            scope.texts[source] = scope.names.fresh(source)
            scope.write(f"{scope.texts[source]} = jnp.asarray({beside_new_rows(network, source)})")
    scope.compute()
    scope.write(f"return {scope.texts[network.head.source]}")
    key = f", key={EVALUATING}" * scope.needs_key(TOP)
    return scope.under("@jax.jit", f"def network(weights, rows{key}):")
