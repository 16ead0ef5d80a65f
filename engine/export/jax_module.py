"""The JAX export: pure functions over a dict of weights."""

from wiregrad.engine.export import script
from wiregrad.engine.export.code import Module, quoted
from wiregrad.engine.export.command_code import Dialect
from wiregrad.engine.export.data_code import given_arrays, inputs_line
from wiregrad.engine.export.jax_scope import HELPERS, JaxScope
from wiregrad.engine.export.model import Model
from wiregrad.engine.export.training_code import followers_table, plain_training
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
_TRAINING_PASSES = '''@{jit}
def training_passes(weights, inputs, key={evaluating}):
    """The loss, and for each weight the gradient of its own."""
    grads = {{}}
    for index, names in enumerate({followers}):
        whole = jax.grad(lambda weights, index=index: losses_of(weights, inputs{key})[index])(weights)
        grads |= {{name: whole[name] for name in names}}
    {loss}
    return loss, grads{state}'''

_FULL_PRECISION = 'jax.config.update("jax_default_matmul_precision", "highest")  # A GPU or TPU would round products.'


def jax_module(model: Model) -> script.Export:
    own = ("jax", "jnp", "DTYPE", "loss_of", "value_and_grad", "loss_and_state", "both_passes", "state")
    module, constants = Module([*script.OWN_NAMES, *own, *HELPERS, *EXPORT_HELPERS["jax"]]), dict[str, Var]()
    whole = JaxScope(model, module, constants)
    read = _compute(whole, *model.losses)
    whole.finish(", ".join(map(whole.loss_text, model.losses)))
    has_several, key = len(model.losses) > 1, ", key" * whole.needs_key(TOP)
    definitions, inputs = [whole.under(_head(whole, "losses_of" if has_several else "loss_of"))], list(read)
    if has_several:
        definitions.append(
            f"{_head(whole, 'loss_of')}\n    return losses_of(weights, inputs{key}{', state' * bool(model.states)})[0]"
        )
    code = []
    if network := model.network:
        scope = JaxScope(network, module, constants)
        scope.functions = whole.functions
        inputs += _compute(scope, network.head.source)
        scope.write(f"return {scope.texts[network.head.source]}")
        code += [
            scope.under(f"@{_jit(scope, whole)}", _head(scope, "answer_of")),
            *script.plain_predict(network, "jnp"),
        ]
    text = _WITH_STATE if model.states else _LOSS_AND_GRADS
    code.append(text.format(jit=_jit(whole), given=given_arrays(model, read), key=key, evaluating=EVALUATING))
    gradients = "both_passes" if model.states else "value_and_grad"
    if has_several:
        gradients = "training_passes"
        loss = (
            "loss, state = loss_and_state(weights, inputs, key)"
            if model.states
            else f"loss = loss_of(weights, inputs{key})"
        )
        parts = {"followers": followers_table(model), "loss": loss, "state": ", state" * bool(model.states)}
        code.append(_TRAINING_PASSES.format(jit=_jit(whole), key=key, evaluating=EVALUATING, **parts))
    code += plain_training(model, "jnp", gradients)
    tables = ['jax.config.update("jax_enable_x64", True)'] * (model.lowered.dtype.name == "float64")
    tables += [_FULL_PRECISION, f"DTYPE = j{model.dtype}"]
    tables += [*[f"CONSTANTS = {model.table('constants', constants)}"] * bool(constants), inputs_line(model, inputs)]
    imports = ("import jax", "import jax.numpy as jnp", "import numpy as np")
    helpers = script.constant_sources(HELPERS | EXPORT_HELPERS["jax"])
    title = "pure JAX functions over a dict of weights"
    dialect = Dialect("score(weights, inputs)", before_scoring=f"score = {_jit(whole)}(loss_of)")
    return script.assemble(model, title, imports, [*definitions, *module.definitions], tables, code, helpers, dialect)


def _jit(*scopes: JaxScope) -> str:
    return "jax.disable_jit()" if any(scope.is_eager for scope in scopes) else "jax.jit"


def _compute(scope: JaxScope, *sources: str) -> list[str]:
    """Writes the lines that lead to some sources. Returns the inputs that they read."""
    scope.plan(sources, updating=True)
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
