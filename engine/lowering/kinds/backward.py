"""The `backward` node: one op's rule for one input, where that rule cannot be drawn with ops from the palette."""

from wiregrad.engine.autodiff.reverse import share_of
from wiregrad.engine.ir.program import Apply, Var, current, emit
from wiregrad.engine.ir.settings import Setting, check_settings
from wiregrad.engine.lowering.context import Context, described
from wiregrad.engine.lowering.kind import Kind
from wiregrad.engine.lowering.seeds import ITS_SETTINGS, op_settings
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.declare import declare
from wiregrad.engine.ops.logic import identity
from wiregrad.graph.errors import WiregradError, counted, quote, suggestion


def lower_backward(context: Context, path: str, of: str, input: int) -> None:
    known = [name for name, op in OPS.items() if op.category and op.has_gradient]
    if of not in known:
        raise WiregradError(f"{quote(of)} is no op with a derivative{suggestion(of, known)}")
    op, wired = OPS[of], context.wired(path, OPS["backward"])
    count = max(len(wired) - 1, 1) if op.variadic else len(op.wired_ports)
    if len(wired) != count + 1:
        raise WiregradError(f"it must be wired to a gradient, and then to the {counted(count, 'input')} of {op.title}")
    if input >= count or not op.is_differentiable(input):
        raise WiregradError(f"{op.title} passes no gradient to input {input}")
    if not isinstance(context.document.nodes[path].settings.get(ITS_SETTINGS, {}), dict):
        raise WiregradError(f"'{ITS_SETTINGS}' must be an object that holds the settings of {op.title}")
    for source in wired.values():
        context.tensor(source)
    g, *operands = (value for port in wired if isinstance(value := context.through(path, port), Var))
    settings = check_settings(op.title, op.settings, op_settings(context.document, path, context.lowered.seeds))
    output = emit(op.taking(*(var.ndim for var in operands)), *operands, *context.supplied(op), **settings)
    if g.shape != output.shape:
        raise WiregradError(f"the gradient has shape {described(g)}, but {op.title} gives {described(output)}")
    step = current().steps[-1]
    assert isinstance(step, Apply)
    context.lowered.undone[path] = step
    context.define(path, identity(share_of(step, input, g, at_any_size=True)[1]), context.name(path))


declare(Kind(
    "backward", ("gradient, then the op's inputs",), variadic=True,
    settings=(
        Setting("of", "text", "tanh", "The op whose rule this applies.", required=True),
        Setting("input", "int", 0, "The input whose share it gives, counted from 0.", least=0),
    ),
    lower=lower_backward, records=(ITS_SETTINGS,),
    category="Logic", title="Backward rule", symbol="∂", formula="upstream × local derivative",
    keywords="vjp derivative share",
    help="What an op hands back to one of its inputs. Expand backward uses it for rules that have no plainer form.",
))
