"""The JAX export: pure functions over a dict of weights."""

from wiregrad.engine.export import script
from wiregrad.engine.export.code import Module, quoted
from wiregrad.engine.export.jax_scope import HELPERS, JaxScope
from wiregrad.engine.export.model import Model
from wiregrad.engine.kernels import EXPORT_HELPERS
from wiregrad.engine.ops.tokens import EVALUATING
from wiregrad.engine.program import Var
from wiregrad.graph.node import TOP

_LOSS_AND_GRADS = '''value_and_grad = jax.jit(jax.value_and_grad(loss_of))


def loss_and_grads(weights=None, inputs=None):
    """The loss, and its gradient for each weight. Arrays given by id replace the saved ones."""
{given}
    return value_and_grad(weights, inputs)'''


def jax_module(model: Model) -> str:
    own = ("jax", "jnp", "DTYPE", "loss_of", "value_and_grad", "rows")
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
    if model.head and model.prediction:
        network = JaxScope(model, module, constants)
        network.functions, network.texts[f"{model.head.dataset}.x"] = whole.functions, "rows"
        network.plan([model.head.source])
        network.compute()
        network.write(f"return {network.texts[model.head.source]}")
        about = '    """The network\'s answer for preprocessed rows."""'
        code.append(network.under("@jax.jit", f"def predict(weights, rows{key}):", about))
    code.append(_LOSS_AND_GRADS.format(given=script.given_arrays(model, "weights", "inputs")))
    code += [*script.update_function(model, "jnp"), script.plain_training(model, "value_and_grad")]
    tables = ['jax.config.update("jax_enable_x64", True)\n'] * (model.lowered.dtype.name == "float64")
    tables += [f"DTYPE = j{model.dtype}", model.table("WEIGHTS", model.weights), model.table("INPUTS", inputs)]
    tables += [model.table("CONSTANTS", constants)] * bool(constants)
    imports = ("import jax", "import jax.numpy as jnp", "import numpy as np")
    helpers = script.constant_sources(HELPERS | EXPORT_HELPERS["jax"])
    return script.assemble(
        model, "pure JAX functions over a dict of weights", imports, tables, [*module.definitions, *code], helpers
    )
