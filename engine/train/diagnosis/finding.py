"""What a diagnosis is made of."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from wiregrad.engine.authoring import layers
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import capitalised, quote
from wiregrad.graph.node import enclosing

_MOST_NAMED = 3


@dataclass(frozen=True)
class Remedy:
    title: str
    edit: Callable[[Document], Edit] = field(compare=False)
    """For the document as it stands at the click."""


@dataclass(frozen=True)
class Finding:
    kind: str
    nodes: tuple[str, ...]
    text: str
    """The evidence, and then the advice."""
    remedy: Remedy | None = None

    @property
    def sentence(self) -> str:
        return capitalised(self.text)


def as_placed(document: Document, paths: Iterable[str]) -> tuple[str, ...]:
    """The nodes as the user placed them: one inside a layer counts as that layer."""
    outermost = (next((p for p in enclosing(path) if layers.layer_of(document.nodes[p])), path) for path in paths)
    return tuple(dict.fromkeys(outermost))


def listed(paths: Iterable[str]) -> str:
    names = [*map(quote, paths)]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1} others"]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def figure(number: float) -> str:
    return f"{number:,.0f}" if 100 <= abs(number) < 1e6 else f"{number:.2g}".replace("e-0", "e-").replace("e+0", "e")
