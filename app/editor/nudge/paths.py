"""Where the optimizer has been, and where it would go next."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from wiregrad.engine.teaching.nudge import Knob
from wiregrad.engine.training import Trainer
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Array

STEPS_AHEAD = 20
_MOST_STOPS = 400
_MOST_NUMBERS = 5_000_000


class Trail:
    """Every weight at each step that was on show, so that numbers chosen after training have a path too."""

    def __init__(self) -> None:
        self._document: Document | None = None
        self._seen: object = None
        self._stops: list[tuple[int, dict[str, Array]]] = []

    def follow(self, document: Document) -> None:
        step = document.header.step
        if (state := (document, document.value_version, step)) == self._seen:
            return
        earlier = [stop for stop in self._stops if stop[0] < step and document is self._document]
        weights = {
            p: node.value for p, node in document.nodes.items() if node.op == "weight" and node.value is not None
        }
        size = sum(value.size for value in weights.values())
        if len(earlier) >= min(_MOST_STOPS, _MOST_NUMBERS / max(size, 1)):
            # The first steps are the longest, so it is the later ones that are thinned.
            kept = len(earlier) // 4
            earlier = earlier[:kept] + earlier[kept::2]
        self._document, self._seen, self._stops = document, state, [*earlier, (step, weights)]

    def points(self, document: Document, knobs: Sequence[Knob]) -> list[list[float]]:
        return [_point(document, weights, knobs) for _, weights in self._stops]


def forecast(document: Document, knobs: Sequence[Knob]) -> Iterator[list[float]]:
    """The point after each of the next steps, for as long as training could go on."""
    if not any(document.nodes[knob.path].op == "weight" for knob in knobs):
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
