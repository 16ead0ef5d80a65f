"""What makes a graph file one student's homework. It holds questions, and no key."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Assignment:
    student: str
    questions: tuple[str, ...]
    """The nodes whose gradients are asked for, by path."""
    task: str = ""
    """A digest of the lecturer's graph and questions, the same for the whole class."""
    numbers: str = ""
    """A digest of this student's own graph, by which a change to it is noticed."""
    answers: Mapping[str, str] = field(default_factory=dict)
    """As typed so far."""
