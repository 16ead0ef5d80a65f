"""What a document, and whatever shows or edits one, needs to know of each kind of node.

The engine fills this in as it declares its kinds. A plain op, and a kind that this release does not know, has the
defaults.
"""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Traits:
    holds_value: bool = False
    """Its value is in the file, and is not computed."""
    is_constant: bool = False
    """It takes no gradient."""
    trains: bool = False
    """The optimizer changes its value."""
    gives_rows: bool = False
    """Its outputs are a batch from a data source."""
    has_next: bool = False
    """It has the input `next`, which it reads only later, so that the wire closes no cycle."""
    has_body: bool = False
    repeats: bool = False
    """Its body runs once for each time step."""
    inside: tuple[str, ...] = ()
    """The kinds in whose body it may stand. If there are any, it may stand nowhere else."""
    is_port: bool = False
    """It stands for an input of the node whose body it is in."""
    names_outputs: bool = False
    """It is read as `id.name`."""
    is_sink: bool = False
    """No wire can read it."""
    is_note: bool = False
    """It is only for people, so whatever it holds is never a fault."""

    @property
    def is_variable(self) -> bool:
        """Whether it is one of the numbers that gradients are taken for."""
        return self.holds_value and not self.is_constant

    @property
    def is_learned(self) -> bool:
        """Whether training changes its value, by the optimizer or through its `next`."""
        return self.trains or (self.holds_value and self.has_next)

    @property
    def is_boundary(self) -> bool:
        return bool(self.inside)


PLAIN = Traits()
TRAITS: dict[str, Traits] = {}


def traits_of(kind: str) -> Traits:
    return TRAITS.get(kind, PLAIN)


def kinds_that(test: Callable[[Traits], object]) -> tuple[str, ...]:
    return tuple(kind for kind, traits in TRAITS.items() if test(traits))
