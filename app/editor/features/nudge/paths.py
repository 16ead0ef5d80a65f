"""Where the optimizer has been, and where it would go next."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from wiregrad.engine.teaching.nudge import Knob
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

STEPS_AHEAD = 20
_MOST_STOPS = 400
_MOST_NUMBERS = 5_000_000
_Stop: TypeAlias = tuple[int, dict[str, Array]]


class Trail:
    """Every weight at each step that was on show, so that numbers chosen after training have a path too."""

    def __init__(self) -> None:
        self._document: Document | None = None
        self._seen: object = None
        self._stops: list[_Stop] = []

    def follow(self, document: Document) -> None:
        step = document.header.step
        if (state := (document, document.value_version, step)) == self._seen:
            return
        earlier = [stop for stop in self._stops if stop[0] < step and document is self._document]
        weights = {p: node.value for p, node in document.nodes.items() if node.traits.trains and node.value is not None}
        size = sum(value.size for value in weights.values())
        if len(earlier) >= min(_MOST_STOPS, _MOST_NUMBERS / max(size, 1)):
            # The first steps are the longest, so it is the later ones that are thinned.
            earlier = _halved(earlier, max(1, len(earlier) // 4))
        self._document, self._seen, self._stops = document, state, [*earlier, (step, weights)]

    def points(self, document: Document, knobs: Sequence[Knob]) -> list[list[float]]:
        return [_point(document, weights, knobs) for _, weights in self._stops]


def _halved(stops: list[_Stop], first: int) -> list[_Stop]:
    """Of each two from `first` on, the one that lies farther from the stop before, so that a zigzag stays one."""
    kept = stops[:first]

    def stretch(stop: _Stop) -> float:
        pairs = ((now, kept[-1][1].get(path, now)) for path, now in stop[1].items())
        return sum(float(np.abs(now - then).sum()) for now, then in pairs if now.shape == then.shape)

    for start in range(first, len(stops) - 1, 2):
        kept.append(max(stops[start : start + 2], key=stretch))
    return kept


def forecast(document: Document, knobs: Sequence[Knob]) -> Iterator[list[float]]:
    """The point after each of the next steps, for as long as training could go on."""
    if not any(document.nodes[knob.path].traits.trains for knob in knobs):
        return
    document = document.copy()
    try:
        trainer = Trainer(document)
        for _ in range(STEPS_AHEAD):
            trainer.step()
            yield _point(document, trainer.snapshot().weights, knobs)
    except WiregradError:
        return


def _point(document: Document, weights: Mapping[str, Array], knobs: Sequence[Knob]) -> list[float]:
    """A number that is not among the weights, or has since changed shape, counts as it is now."""
    point = []
    for path, cell in knobs:
        now = np.asarray(document.nodes[path].value)
        then = weights.get(path, now)
        point.append(float((then if then.shape == now.shape else now)[cell]))
    return point
