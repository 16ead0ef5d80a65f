"""Numbers for one student: like the lecturer's in size, easy to work with, and with every gradient worth asking for."""

import re
import statistics
import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Node, display_name

Numbers = Mapping[str, Array]

_PROBES, _MOST_TRIES, _TRIES_FOR_A_DECIMAL = 200, 600, 150
_HANDY = 5e-3, 1e4
_NUDGE = 1e-5
_LABEL = re.compile(r"(y|t|targets?|labels?|truth|one_?hot)(_?true|_?\d+)?")


class _Flaws(NamedTuple):
    """Counts of the gradients' cells."""

    zero: float
    unhandy: float


class Dealer:
    def __init__(self, document: Document, questions: Sequence[str]) -> None:
        self._document, self._questions, self._plan = document, questions, Plan(document)
        trace = Trace(self._plan, document)
        # A label stays as it is, and so does what gets no gradient, such as the number of a class.
        self._given = {
            path: np.asarray(node.value, float)
            for path, node in sorted(document.nodes.items())
            if node.op in ("input", "weight") and trace.weight_gradient(path) is not None and not _is_label(path, node)
        }
        self._has_room = any(np.abs(value).max(initial=0) > 2 for value in self._given.values())
        self._dealt: set[bytes] = set()
        probes = [flaws for numbers in islice(self._draws(""), _PROBES) if (flaws := self._flaws(numbers))]
        if not probes:
            raise WiregradError("no numbers near the graph's own give finite gradients off the kinks")
        # Behind a maximum, some gradient is 0 whatever the numbers are. So the bar is what can be reached.
        zero = min(probes).zero
        self._bar = _Flaws(zero, statistics.quantiles([*(p.unhandy for p in probes if p.zero == zero)] * 2, n=8)[0])

    def note(self, numbers: Numbers) -> None:
        """Nobody else is to get these."""
        self._dealt.add(self._key(numbers))

    def deal(self, student: str) -> Numbers:
        best: tuple[_Flaws, Numbers] | None = None
        for numbers in islice(self._draws(student), _MOST_TRIES):
            flaws = None if self._key(numbers) in self._dealt else self._flaws(numbers)
            if flaws and (best is None or flaws < best[0]):
                best = flaws, numbers
                if flaws <= self._bar:
                    break
        if best is None:
            raise WiregradError("too few sets of numbers suit this graph to give each student their own")
        self.note(best[1])
        return best[1]

    def _key(self, numbers: Numbers) -> bytes:
        return b"".join(np.asarray(numbers.get(path, 0), float).tobytes() for path in self._given)

    def _draws(self, student: str) -> Iterator[Numbers]:
        random = np.random.default_rng(zlib.crc32(student.encode(errors="replace")))
        for attempt in count():
            finer = attempt // _TRIES_FOR_A_DECIMAL
            yield {path: _like(value, random, finer, self._has_room) for path, value in self._given.items()}

    def _gradients(self, numbers: Numbers) -> Array | None:
        lowered = self._plan.lowered
        moved = {lowered.feeds[path]: np.asarray(value, lowered.dtype)[()] for path, value in numbers.items()}
        trace = Trace(self._plan, self._document, lowered.arguments(self._document) | moved)
        found = [trace.node(path).grad for path in self._questions]
        if trace.faults or trace.loss is None or not np.isfinite(trace.loss) or any(each is None for each in found):
            return None
        gradients = np.concatenate([np.ravel(each) for each in found])
        return gradients if np.isfinite(gradients).all() else None

    def _flaws(self, numbers: Numbers) -> _Flaws | None:
        """None if they are of no use at all. On a kink, the gradient jumps as the numbers pass through."""
        if (gradients := self._gradients(numbers)) is None:
            return None
        sizes, random = np.abs(gradients), np.random.default_rng(0)
        flaws = _Flaws(int(np.sum(sizes < 1e-12)), int(np.sum((sizes < _HANDY[0]) | (sizes > _HANDY[1]))))
        if flaws.zero == len(sizes):
            return None
        nudges = {path: _NUDGE * random.uniform(0.3, 1, value.shape) for path, value in numbers.items()}
        for side in (-1, 1):
            near = self._gradients({path: value + side * nudges[path] for path, value in numbers.items()})
            if near is None or not np.allclose(near, gradients, 0.01, 1e-3 * sizes.max()):
                return None
        return flaws


def _is_label(path: str, node: Node) -> bool:
    cells = set(np.ravel(node.value).tolist())  # type: ignore[arg-type]
    is_named_so = _LABEL.fullmatch(display_name(path, node).lower()) is not None
    return node.op == "input" and is_named_so and (cells <= {0, 1} or cells <= {-1, 1})


def _like(value: Array, random: np.random.Generator, finer: int, has_room: bool) -> Array:
    """With the same signs. Never 0, nor 1 or −1, which would hide a missing factor. Whole numbers stay whole for as
    long as they last, unless the graph's are all so small that larger ones would saturate it."""
    largest = float(np.abs(value[np.isfinite(value)]).max(initial=0))
    is_whole = has_room and bool(np.all(value == np.round(value)))
    reach = max(largest + 2, 5) if is_whole else 1.5 * largest or 1
    decimals = (0 if is_whole else max(1, int(np.ceil(-np.log10(reach / 8))))) + finer
    steps = int(reach * 10**decimals)
    choices = random.integers(1, max(steps, 3), value.shape)
    choices = choices + (choices >= 10**decimals)
    signs = np.where(value == 0, random.choice([-1, 1], value.shape), np.sign(value))
    return np.asarray(np.round(choices * signs / 10**decimals, decimals))
