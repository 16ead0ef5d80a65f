"""Names for the steps that nobody has named. A letter, unlike a sub-expression, stays true when its node is rewired."""

import unicodedata
from collections.abc import Iterable, Iterator
from itertools import count

from wiregrad.graph.document import Document
from wiregrad.graph.node import id_of

_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def step_names(letter: str, taken: Iterable[str]) -> Iterator[str]:
    """u₁, u₂ and so on, without those that are taken, whether as u₁ or as u1."""
    plain = {unicodedata.normalize("NFKC", name) for name in taken}
    return (name.translate(_LOWERED) for number in count(1) if (name := f"{letter}{number}") not in plain)


def names_in(document: Document) -> set[str]:
    """Ids and labels at every depth, since groups may be opened up."""
    return {name for path, node in document.nodes.items() for name in (id_of(path), node.label)}
