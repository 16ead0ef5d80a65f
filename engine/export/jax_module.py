"""The JAX export: pure functions over a dict of weights."""

from wiregrad.engine.export import script
from wiregrad.engine.export.code import Module, quoted
from wiregrad.engine.export.command_code import Dialect
from wiregrad.engine.export.data_code import given_arrays
from wiregrad.engine.export.jax_scope import HELPERS, JaxScope
from wiregrad.engine.export.model import Model
from wiregrad.engine.export.training_code import plain_training
from wiregrad.engine.ir.kernels import EXPORT_HELPERS
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ops.tokens import EVALUATING
from wiregrad.graph.node import TOP

_LOSS_AND_GRADS = '''value_and_grad = {jit}(jax.value_and_grad(loss_of))


def loss_and_grads(weights=None, inputs=None):
    """The loss, and its gradient for each weight. Arrays given by id replace the saved ones."""
{given}
    return value_and_grad(weights, inputs)'''
_WITH_STATE = '''def loss_and_state(weights, inputs, key):
    """The loss, and what each state holds after this step."""
    state = {{}}
    return loss_of(weights, inputs{key}, state=state), state


value_and_grad = {jit}(jax.value_and_grad(loss_and_state, has_aux=True))


def both_passes(weights, inputs, key={evaluating}):
    (loss, state), grads = value_and_grad(weights, inputs, key)
    return loss, {{name: grad for name, grad in grads.items() if name not in state}}, state


def loss_and_grads(weights=None, inputs=None):
    """The loss, and its gradient for each weight. Arrays given by id replace the saved ones."""
{given}
    return both_passes(weights, inputs)[:2]'''
_FULL_PRECISION = 'jax.config.update("jax_default_matmul_precision", "highest")  # A GPU or TPU would round products.'


def jax_module(model: Model) -> script.Export:
    own = ("jax", "jnp", "DTYPE", "loss_of", "value_and_grad", "loss_and_state", "both_passes", "state")
    module, constants = Module([*script.OWN_NAMES, *own, *HELPERS, *EXPORT_HELPERS["jax"]]), dict[str, Var]()
    whole = JaxScope(model, module, constants)
    read = _compute(whole, str(model.document.header.loss))
    whole.write(f"return {whole.loss_text()}")
    code, inputs = [whole.under(_head(whole, "loss_of"))], list(read)
    if network := model.network:
        scope = JaxScope(network, module, constants)
        scope.functions = whole.functions
        inputs += _compute(scope, network.head.source)
        scope.write(f"return {scope.texts[network.head.source]}")
        code += [
            scope.under(f"@{_jit(scope, whole)}", _head(scope, "answer_of")),
            *script.plain_predict(network, "jnp"),
        ]
    text, key = _WITH_STATE if model.states else _LOSS_AND_GRADS, ", key" * whole.needs_key(TOP)
    code.append(text.format(jit=_jit(whole), given=given_arrays(model, read), key=key, evaluating=EVALUATING))
    code += plain_training(model, "jnp", "both_passes" if model.states else "value_and_grad")
    tables = ['jax.config.update("jax_enable_x64", True)'] * (model.lowered.dtype.name == "float64")
    tables += [_FULL_PRECISION, "", f"DTYPE = j{model.dtype}"]
    tables += [model.table("WEIGHTS", model.learned), model.inputs_table(inputs)]
    tables += [model.table("CONSTANTS", constants)] * bool(constants)
    imports = ("import jax", "import jax.numpy as jnp", "import numpy as np")
    helpers = script.constant_sources(HELPERS | EXPORT_HELPERS["jax"])
    title = "pure JAX functions over a dict of weights"
    dialect = Dialect("score(weights, inputs)", before_scoring=f"score = {_jit(whole)}(loss_of)")
    return script.assemble(model, title, imports, tables, [*module.definitions, *code], helpers, dialect)


def _jit(*scopes: JaxScope) -> str:
    return "jax.disable_jit()" if any(scope.is_eager for scope in scopes) else "jax.jit"


def _compute(scope: JaxScope, source: str) -> list[str]:
    """Writes the lines that lead to a source. Returns the inputs that they read."""
    scope.plan([source], updating=True)
    if scope.model.states:
        scope.write("state = {} if state is None else state  # It takes what a training step would leave.")
    read = [path for path in scope.model.given if path in scope.read and scope.model.is_argument(path)]
    for path in read:
        scope.path, _, output = path.partition(".")
        scope.texts[path] = scope.names.fresh(output or scope.label(path))
        scope.write(f"{scope.texts[path]} = inputs[{quoted(path)}]")
    scope.compute()
    return read


def _head(scope: JaxScope, name: str) -> str:
    optional = f", key={EVALUATING}" * scope.needs_key(TOP) + ", state=None" * bool(scope.model.states)
    return f"def {name}(weights, inputs{optional}):"
