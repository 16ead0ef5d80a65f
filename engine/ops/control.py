"""The conditions, counts and sizes that steer branches and loops."""

from wiregrad.engine.ir.lanes import aligned_with_like, shape_only
from wiregrad.engine.ir.op import Op
from wiregrad.engine.ops.declare import declare, scalar, second_shape

is_true = declare(Op(
    "is_true", ("x",), lambda truth: "x != 0" if truth else "x == 0", shape=scalar, dtype="bool", uncast=("x",),
))
all_true = declare(Op("all_true", ("x",), "np.all(x)", shape=scalar, dtype="bool", uncast=("x",)))
truth = declare(Op("truth", (), "value", shape=scalar, dtype="bool"))
either = declare(Op("either", ("a", "b"), "a or b", shape=scalar, dtype="bool", uncast=("a", "b")))
declare(Op("literal", (), "number", shape=scalar, primitive="map", torch="number"))
number = declare(Op("number", (), lambda number, dtype: f"np.{dtype}(number)", shape=scalar))
integer = declare(Op("integer", (), "number", shape=scalar, dtype="other"))
size_of = declare(Op("size_of", ("x",), "x.shape[axis]", shape=scalar, dtype="other", uncast=("x",), lanes=shape_only))
sizes = declare(Op("sizes", ("each",), "each", shape=lambda *each, shape: shape, dtype="other", variadic=True))
broadcast_to = declare(Op(
    "broadcast_to", ("x", "sizes"), "np.broadcast_to(x, np.broadcast_shapes(x.shape, sizes))",
    rules=(lambda g, out, x, sizes: g, None), shape=second_shape, lanes=aligned_with_like, memory="view",
))
