"""The public way to write a graph in Python, with operators, and to open it in the editor."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wiregrad import api
from wiregrad.engine.authoring import opening
from wiregrad.engine.authoring.formulas.nodes import call, choose_ids, reachable, source_of, to_nodes
from wiregrad.engine.syntax import terms
from wiregrad.engine.syntax.terms import Argument, Output, Term
from wiregrad.graph import data_paths, reading
from wiregrad.graph.document import Document, Header
from wiregrad.graph.errors import WiregradError, quote
from wiregrad.keeping import Keeper
from wiregrad.user_folders import SCRATCH_VARIABLE


class Expression:
    """A step of a computation that has yet to run. Get one from `variable`, from `apply` or from an operator."""

    # With this, `array * expression` is left to `__rmul__` rather than done cell by cell.
    __array_ufunc__ = None

    def __init__(self, _output: Output) -> None:
        self._output = _output

    def __repr__(self) -> str:
        return f"<Expression {self._output.term.name or self._output.term.op}>"

    def __bool__(self) -> bool:
        raise TypeError("an expression has no truth value until it runs; use apply('where', condition, a, b)")

    def __add__(self, other: Expression | ArrayLike) -> Expression:
        return apply("add", self, other)

    def __radd__(self, other: ArrayLike) -> Expression:
        return apply("add", other, self)

    def __sub__(self, other: Expression | ArrayLike) -> Expression:
        return apply("sub", self, other)

    def __rsub__(self, other: ArrayLike) -> Expression:
        return apply("sub", other, self)

    def __mul__(self, other: Expression | ArrayLike) -> Expression:
        return apply("mul", self, other)

    def __rmul__(self, other: ArrayLike) -> Expression:
        return apply("mul", other, self)

    def __truediv__(self, other: Expression | ArrayLike) -> Expression:
        return apply("div", self, other)

    def __rtruediv__(self, other: ArrayLike) -> Expression:
        return apply("div", other, self)

    def __pow__(self, other: Expression | ArrayLike) -> Expression:
        return apply("pow", self, other)

    def __rpow__(self, other: ArrayLike) -> Expression:
        return apply("pow", other, self)

    def __matmul__(self, other: Expression | ArrayLike) -> Expression:
        return apply("matmul", self, other)

    def __rmatmul__(self, other: ArrayLike) -> Expression:
        return apply("matmul", other, self)

    def __lt__(self, other: Expression | ArrayLike) -> Expression:
        return apply("less", self, other)

    def __gt__(self, other: Expression | ArrayLike) -> Expression:
        return apply("greater", self, other)

    def __neg__(self) -> Expression:
        return apply("neg", self)

    def __abs__(self) -> Expression:
        return apply("abs", self)


def variable(name: str, value: ArrayLike, *, trainable: bool = True) -> Expression:
    """A weight; or, if it is not trainable, an input. Both get a gradient. The value is copied."""
    if not isinstance(name, str) or not name.strip():
        raise WiregradError(f"a variable needs a name, not {quote(name)}")
    array = terms.as_array(_numbers(value, f"the value of {quote(name)}"))
    return Expression(Output(Term("weight" if trainable else "input", value=array, name=name)))


def apply(op: str, /, *inputs: Expression | ArrayLike, **settings: Any) -> Expression:
    """An op or a layer of the palette, by the name that files use, as in `apply("sum", x, axis=0)`."""
    arguments = [one._output if isinstance(one, Expression) else _numbers(one, f"an input of {op}") for one in inputs]
    plain = {name: np.asarray(value).tolist() for name, value in settings.items()}
    return Expression(call(op, arguments, plain))


def build(loss: Expression) -> api.Graph:
    """The graph of everything that `loss` depends on. Shapes are checked now."""
    if not isinstance(loss, Expression):
        raise WiregradError(f"the loss must be an Expression, not {quote(loss)}")
    needed = reachable([loss._output.term])
    for name, count in Counter(term.name for term in needed if term.name).items():
        if count > 1:
            raise WiregradError(f"{count} different variables are named {quote(name)}; make one, and use it again")
    ids = choose_ids(needed)
    document = Document(to_nodes(needed, ids), Header(loss=source_of(loss._output, ids)))
    opening.settle(document)
    api.sound_trace(document)
    return api.Graph(document)


def edit(graph: api.Graph) -> api.Graph:
    """Open the editor on a copy, wait until it is closed, and return the copy as it was last saved."""
    with tempfile.TemporaryDirectory(prefix="wiregrad-") as folder:
        file = Path(folder) / "graph.wg.json"
        api.save(graph, file)
        given = reading.fingerprint(file)
        # The toolkit allows one window in the life of a process. -P keeps the working folder off the import path.
        command = [sys.executable, "-P", "-m", "wiregrad", "edit", str(file)]
        environment = os.environ | {SCRATCH_VARIABLE: str(file)}
        editor = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, errors="replace"
        )
        if editor.returncode:
            said = editor.stderr.strip().rpartition("\n")[2].removeprefix("wiregrad: ")
            said = said or f"the editor ended with status {editor.returncode}"
            if reading.fingerprint(file) not in (given, None):
                kept = Keeper("edited", None, None).save(api.load(file)._document, is_final=True)
                said += f"; what you saved is in {kept}"
            raise WiregradError(said)
        return api.Graph(data_paths.moved_to(api.load(file)._document, None))


def _numbers(value: object, what: str) -> Argument:
    try:
        array = np.asarray(value)
        if array.dtype.kind in "biuf":
            return array if array.ndim else array.item()
    except ValueError:
        pass
    raise WiregradError(f"{what} must be a number or a rectangular array of numbers, not {quote(value)}")
