"""What is said about one step."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from wiregrad.engine.teaching.notation import Term
from wiregrad.graph.arrays import Array


class Grid(NamedTuple):
    """A small tensor, with the cells that a step involves."""

    name: Term
    numbers: Array
    lit: Array
    role: str = ""
    known: int | None = None
    """Of one that is being filled in: how many cells it has so far."""


@dataclass(frozen=True)
class Explanation:
    heading: Term
    lines: tuple[Term, ...]
    share: Any = None
    upstream: Array | None = None
    local: Array | None = None
    """The local derivative, where the share is simply upstream × local."""
    jacobian: Array | None = None
    """For small tensors: a row for each number of the output, a column for each of the input."""
    grids: tuple[Grid, ...] = ()

    def as_text(self, lead: str = "") -> str:
        return "\n    ".join([lead + self.heading.text, *(line.labelled.text for line in self.lines)])

    def as_latex(self, lead: str = "") -> str:
        lines = [f"{lead}& {self.heading.portable}", *(f"& {line.labelled.portable}" for line in self.lines)]
        return "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}"
