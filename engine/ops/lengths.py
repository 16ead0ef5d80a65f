"""What a loop with `lengths` needs besides its body. `lowering/lengths.py` says why."""

import numpy as np

from wiregrad.engine.ir.kernels import export_helper, helper
from wiregrad.engine.ir.lanes import aligned, folded
from wiregrad.engine.ir.op import Op
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.shapes import resized
from wiregrad.engine.ops.declare import declare, first_shape
from wiregrad.engine.ops.logic import where
from wiregrad.engine.ops.reductions import total
from wiregrad.engine.ops.shape import expand, positions
from wiregrad.graph.arrays import Array


@helper
def within_lengths(lengths: Array, steps: int) -> Array:
    """For each time step and row, whether the row is that long."""
    return np.arange(steps)[:, None] < positions(lengths, 0, steps + 1, "length")


@helper
def filled(x: Array, lengths: Array) -> Array:
    """With the longest row in place of each that has no steps."""
    return x if lengths.all() else x[np.where(lengths > 0, np.arange(len(lengths)), lengths.argmax())]


@helper
def stand_in(sequence: Array, lengths: Array, axis: int, reverse: bool = False) -> Array:
    """The frame that each row reads first, to compute on in place of its padding."""
    by_step = np.moveaxis(sequence, axis, 0)
    ends = positions(lengths, 0, len(by_step) + 1, "length") - 1
    first = by_step[ends if reverse else 0, np.arange(len(lengths))]
    return filled(first, lengths) if lengths.any() else np.zeros_like(first)


export_helper("torch", """
def while_running(running, value, after):
    # `value` in the rows that are still running, and `after` in those past their length.
    return torch.where(running.reshape(-1, *[1] * (value.ndim - 1)), value if running.any() else value.detach(), after)
""")
export_helper("torch", """
def filled(x, lengths):
    # With the longest row in place of each that has no steps.
    return x if lengths.all() else while_running(lengths > 0, x, x[lengths.argmax()].detach())
""")
export_helper("torch", """
def stand_in(sequence, lengths, axis, reverse=False):
    # The frame that each row reads first, to compute on in place of padding, which could put NaN into the gradients.
    first = sequence.detach().movedim(axis, 0)[lengths.long() - 1 if reverse else 0, torch.arange(len(lengths))]
    return filled(first, lengths) if lengths.any() else torch.zeros_like(first)
""")
export_helper("jax", """
def while_running(running, value, after):
    # `value` in the rows that are still running, and `after` in those past their length.
    return jnp.where(running.reshape(-1, *[1] * (value.ndim - 1)), value, after)
""")
export_helper("jax", """
def filled(x, lengths):
    # With the longest row in place of each that has no steps.
    return while_running(lengths > 0, x, jax.lax.stop_gradient(jnp.asarray(x)[lengths.argmax()]))
""")
export_helper("jax", """
def stand_in(sequence, lengths, axis, reverse=False):
    # The frame that each row reads first, to compute on in place of padding, which could put NaN into the gradients.
    by_step = jnp.moveaxis(jax.lax.stop_gradient(sequence), axis, 0)
    first = by_step[lengths.astype(int) - 1 if reverse else 0, jnp.arange(len(lengths))]
    return jnp.where(lengths.any(), filled(first, lengths), 0)
""")
export_helper("jax", """
def gradient_if_any(values, lengths):
    # If every row is empty, all that the loop computes is thrown away.
    return jax.tree.map(lambda x: jnp.where(lengths.any(), x, jax.lax.stop_gradient(x)), values)
""")


def _of_rows_with_steps(g: Var, out: Var, x: Var, lengths: Var) -> Var:
    return where(expand(lengths, axes=tuple(range(1, x.ndim))) if x.ndim > 1 else lengths, g, 0)


time_mask = declare(Op(
    "time_mask", ("lengths", "steps"), "within_lengths(lengths, steps)",
    shape=lambda lengths, steps, count: (count, *lengths), lanes=lambda *shapes, count: [(1,), None],
    dtype="bool", uncast=("lengths",),
))
# These three look at other rows only for what is thrown away, so the rows count as staying apart.
first_frames = declare(Op(
    "stand_in", ("sequence", "lengths"), "stand_in(sequence, lengths, axis=axis, reverse=reverse)",
    shape=lambda sequence, lengths, axis, reverse: resized(sequence, axis),
    lanes=lambda out, sequence, lengths, axis, reverse: [*folded(out, sequence, axis), (0,)],
    dtype="same", uncast=("lengths",),
))
fill_empty_rows = declare(Op(
    "filled", ("x", "lengths"), "filled(x, lengths)", rules=(_of_rows_with_steps, None),
    shape=first_shape, lanes=lambda out, x, lengths: [*aligned(out, x), None],
    dtype="same", uncast=("lengths",),
))
gradient_if_any = declare(Op(
    "gradient_if_any", ("x", "lengths"), "x", rules=(lambda g, out, x, lengths: where(total(lengths), g, 0), None),
    shape=first_shape, lanes=lambda out, x, lengths: [*aligned(out, x), None],
    dtype="same", uncast=("lengths",), memory="view",
))
