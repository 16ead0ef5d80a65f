"""Compiles a training step to straight NumPy. Whatever that code cannot do, the interpreter does in its place."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from wiregrad.engine.backends.numpy.rewrite import NumPyOptimiser
from wiregrad.engine.backends.numpy.source import Printer
from wiregrad.engine.ir.kernels import HELPERS
from wiregrad.engine.ir.program import Block, Branch, Call, Loop, Var
from wiregrad.engine.run.interpret import Run
from wiregrad.graph.arrays import Array

# Python refuses more than 20 loops, and 100 blocks of any kind, within each other.
_DEEPEST = 18


def compile_step(
    block: Block,
    values: Mapping[Var, Any],
    *,
    weights: Sequence[Var],
    arguments: Sequence[Var],
    buffers: Sequence[Array],
    dtype: np.dtype[Any],
) -> Callable[..., Any] | None:
    """A function of the `arguments` that returns the block's first result and writes the others into `buffers`.

    It reads the `weights` from their arrays in `values`, which must change in place, and takes all other values as
    fixed. Where it raises, the interpreter can name the node. None if the block cannot be compiled.
    """
    if _depth(block) > _DEEPEST:
        return None
    _keep_freed_memory()
    program = NumPyOptimiser(dtype.name).optimised(block, [*weights, *arguments])
    setup = Run(program.setup, values)
    if setup.failures:
        return None
    constants = dict(zip(program.setup.results, setup.results, strict=True))
    printer = Printer(dtype, constants)
    source = printer.function(program.step, arguments, {var: values[var] for var in weights}, buffers)
    names = {"np": np, **HELPERS, **printer.globals}
    exec(compile(source, "<training step>", "exec"), names)
    # Left among its own globals, it would keep the weights alive until the next search for cycles.
    step: Callable[..., Any] = names.pop("step")
    return step


@cache
def _keep_freed_memory() -> None:
    """glibc gives freed arrays back to the system, and each step would then fault their pages in again. Once it has
    seen a block this large freed, it keeps smaller ones. The block is never touched, so it takes no memory."""
    np.empty(31 << 20, np.uint8)


def _depth(block: Block) -> float:
    """Arms count for a quarter, since Python allows that many more of them."""
    deepest = 0.0
    for step in block.steps:
        if isinstance(step, Branch):
            deepest = max(deepest, 0.25 + max(_depth(step.then), _depth(step.otherwise)))
        elif isinstance(step, Call | Loop):
            deepest = max(deepest, isinstance(step, Loop) + _depth(step.body))
    return deepest
