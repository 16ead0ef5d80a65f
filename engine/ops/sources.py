"""Nodes that hold a value. They have no kernel: their values are the program's parameters."""

from wiregrad.engine.op import Op
from wiregrad.engine.ops.declare import declare, scalar
from wiregrad.engine.settings import Setting

FROZEN = Setting("frozen", "bool", False, "Training leaves a frozen weight as it is; its gradient still shows.")

declare(Op(
    "input", (),
    category="Sources", title="Input", symbol="x", formula="x, with gradient ∂L/∂x", keywords="variable data number",
    help="A value that you set. It gets a gradient, but training leaves it alone.",
))
declare(Op(
    "weight", (), settings=(FROZEN,),
    category="Sources", title="Weight", symbol="w", formula="w; SGD sets w ← w − rate · ∂L/∂w",
    keywords="parameter bias trainable", help="A value that training changes, to make the loss smaller.",
))
declare(Op(
    "const", (),
    category="Sources", title="Constant", symbol="c", formula="c, with no gradient",
    keywords="target label fixed number", help="A fixed value, such as a target. It takes no gradient.",
))
declare(Op("literal", (), "number", shape=scalar))
