"""Nodes that give a graph its structure. They have no kernel: `lowering/` makes calls, loops and branches of them."""


from wiregrad.engine.lanes import aligned_with_like, shape_only
from wiregrad.engine.op import Op
from wiregrad.engine.ops.declare import declare, scalar, second_shape
from wiregrad.engine.settings import Setting
from wiregrad.graph.node import PORT_OPS

LAYER = "layer"
"""The setting in which a group that was built as a layer keeps that layer's settings."""
BODY_OPS = {"group": ("port", "output"), "recurrent": (*PORT_OPS, "output", "until")}
"""The ops that belong in each kind of body, and nowhere else."""

declare(Op(
    "pack", ("members",), variadic=True,
    category="Structure", title="Pack", symbol="(,)", formula="(a, b, …)", keywords="tuple bundle",
    help="Bundles values of any shapes on one wire. Its gradient is a tuple of the same form.",
))
declare(Op(
    "unpack", ("tuple",),
    category="Structure", title="Unpack", symbol="a,b", formula="a, b, … = tuple", keywords="untuple members split",
    help="Gives each member of a tuple an output of its own.",
))
declare(Op(
    "if", ("condition", "then", "else"),
    category="Structure", title="If", symbol="if", formula="then if condition ≠ 0, otherwise else",
    keywords="branch switch gate", help="Chooses by a scalar. What only the other arm needs does not run.",
))
declare(Op(
    "group", (),
    category="Structure", title="Group", symbol="▣", formula="outputs = body(ports)", keywords="subgraph function",
    help="A graph folded into one node, with named ports.",
))
declare(Op(
    "recurrent", (),
    settings=(
        Setting("axis", "int", 0, "The axis of the step inputs that is time. Outputs stack along it."),
        Setting("reverse", "bool", False, "Go from the last step to the first."),
        Setting("steps", "int", None, "How many steps to take, if there is no step input.", least=1),
    ),
    category="Structure", title="Recurrent group", symbol="↻", formula="next = body(memory, step), at each time step",
    keywords="loop repeat scan", help="A graph that is run once for each time step. All steps share its weights.",
))
declare(Op(
    "port", (),
    category="Structure", title="Port", symbol="▷", formula="what is wired to it outside",
    keywords="argument parameter", help="An input of the enclosing group. In a loop it is the same at every step.",
))
declare(Op(
    "step", (),
    category="Structure", title="Step input", symbol="[t]", formula="sequence[t]", keywords="frame sequence",
    help="One frame of a sequence at each step.",
))
declare(Op(
    "memory", (),
    settings=(Setting("start", "float", None, "The first value, if its port outside is not wired."),),
    category="Structure", title="Memory", symbol="t−1", formula="start, then next of the step before",
    keywords="state carry hidden",
    help="Starts as its source, and then holds what was wired to 'next' in the step before.",
))
declare(Op(
    "output", ("x",),
    category="Structure", title="Output", symbol="▶", formula="x, handed to the outside", keywords="result return",
    help="An output of the enclosing group. A loop stacks it over time.",
))
declare(Op(
    "until", ("done",),
    category="Structure", title="Until", symbol="■", formula="stop once all of done ≠ 0", keywords="stop break end",
    help="Ends a loop of a fixed count early: the step at which no element of its input is 0 is the last.",
))
ITS_SETTINGS = "with"
"""The setting in which a `backward` node keeps the settings of its op."""
declare(Op(
    "backward", ("gradient, then the op's inputs",), variadic=True,
    settings=(
        Setting("of", "text", "tanh", "The op whose rule this applies.", required=True),
        Setting("input", "int", 0, "The input whose share it gives, counted from 0.", least=0),
    ),
    category="Logic", title="Backward rule", symbol="∂", formula="upstream × local derivative",
    keywords="vjp derivative share",
    help="What an op hands back to one of its inputs. Expand backward uses it for rules that have no plainer form.",
))


is_true = declare(Op("is_true", ("x",), lambda truth: "x != 0" if truth else "x == 0", shape=scalar))
all_true = declare(Op("all_true", ("x",), "np.all(x)", shape=scalar))
truth = declare(Op("truth", (), "value", shape=scalar))
either = declare(Op("either", ("a", "b"), "a or b"))
number = declare(Op("number", (), lambda number, dtype: f"np.{dtype}(number)", shape=scalar))
integer = declare(Op("integer", (), "number", shape=scalar))
size_of = declare(Op("size_of", ("x",), "x.shape[axis]", shape=scalar, lanes=shape_only))
sizes = declare(Op("sizes", ("each",), "each", shape=lambda *each, shape: shape, variadic=True))
broadcast_to = declare(Op(
    "broadcast_to", ("x", "sizes"), "np.broadcast_to(x, np.broadcast_shapes(x.shape, sizes))",
    rules=(lambda g, out, x, sizes: g, None), shape=second_shape, lanes=aligned_with_like,
))
