"""What makes a graph file one student's homework. It holds questions, and no key."""

import hashlib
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


def file_for_student(student: str) -> str:
    """Within a published site. No id can lead anywhere else."""
    return f"students/{hashlib.sha256(student.strip().casefold().encode(errors='replace')).hexdigest()[:24]}.wg.json"
