"""Cuts a tensor into equal parts, each with an output of its own."""

from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ir.shapes import axis_of, is_free
from wiregrad.engine.lowering.context import Context
from wiregrad.engine.lowering.kind import Kind
from wiregrad.engine.ops.declare import apply, declare
from wiregrad.engine.ops.shape import cut
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.kinds import Traits


def _lower_split(context: Context, path: str, parts: int, axis: int) -> None:
    shape = context.tensor(context.wired(path, SPLIT)[0]).shape
    size, left_over = divmod(int(shape[axis_of(shape, axis)]), parts)
    if left_over:
        raise WiregradError(f"axis {axis} has {shape[axis]} positions, which do not make {parts} equal parts")
    x = context.through(path, 0)
    assert isinstance(x, Var)
    for index in range(parts):
        if is_free([shape[axis]]):
            part = apply("equal_part", x, parts=parts, index=index, axis=axis)
        else:
            part = cut(x, axis=axis, start=index * size, stop=(index + 1) * size)
        context.define(f"{path}.{index}", part, f"{context.name(path)}_{index}")


SPLIT = Kind(
    "split", ("x",), lower=_lower_split, outputs=lambda document, path, found: found, traits=Traits(names_outputs=True),
    settings=(
        Setting("parts", "int", 2, "How many parts there are.", least=1, below=257),
        Setting("axis", "int", -1, "The axis to cut along."),
    ),
    category="Shape", title="Split", symbol="a|b", formula="a, b, … = equal parts of x", keywords="chunk divide",
    help="Cuts x into equal parts along one axis, and gives each an output of its own.",
)
declare(SPLIT)
