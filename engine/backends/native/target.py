"""What code is generated for."""

from typing import NamedTuple


class Target(NamedTuple):
    vector_bytes: int
    registers: int
    """That hold a vector."""
    triple: str
    cpu: str = ""
    features: str = ""
