"""A value that each training step hands to the next, as a running average needs."""

from functools import partial

from wiregrad.engine.ir.program import as_float
from wiregrad.engine.lowering.context import Context, described
from wiregrad.engine.lowering.kind import Kind
from wiregrad.engine.lowering.kinds.sources import lower_source
from wiregrad.engine.ops.declare import declare
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.kinds import Traits
from wiregrad.graph.node import NEXT, Node, enclosing, scope_of


def _lower_state(context: Context, path: str, **settings: object) -> None:
    if any(context.document.nodes[owner].traits.repeats for owner in enclosing(scope_of(path))):
        raise WiregradError("it changes once a training step, so it must stand outside the loop; inside, use a Memory")
    lower_source(context, path)
    context.defer(path, partial(_lower_next, context, path))


def _lower_next(context: Context, path: str) -> None:
    state, following = context.lowered.feeds[path], context.tensor(context.source(path, NEXT))
    if following.shape != state.shape:
        raise WiregradError(f"its value has shape {described(state)}, but 'next' has shape {described(following)}")
    context.through(path, NEXT)
    context.updates[state] = as_float(following)


declare(Kind(
    "state", (), lower=_lower_state, traits=Traits(holds_value=True, is_constant=True, has_next=True),
    starter={"s": Node("state", {NEXT: None}, value=frozen_array(0))},
    category="Sources", title="State", symbol="s", formula="s; each training step sets s ← next",
    keywords="running average statistic buffer",
    help="A value that each training step replaces by what is wired to 'next'. It takes no gradient.",
))
