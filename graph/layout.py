"""Places for nodes: in columns from left to right, each wire pointing right, no node on another."""

import math
from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from statistics import fmean
from typing import TypeAlias

import networkx as nx

from wiregrad.graph.document import Document
from wiregrad.graph.node import Point, id_of, join, node_of

Size: TypeAlias = tuple[float, float]

COLUMN_GAP = 100
"""Wide enough for the label of a wire."""
ROW_GAP = 28
_PART_GAP = 56
_STEP_GAP = (160, 90)
_PAGE_ASPECT = 1.3
_SCREEN_ASPECT, _WIDEST_UNWRAPPED, _MOST_WRAPPED = 2.2, 3000, 400
_LINE_GAP, _WORTH_A_WIRE = 90, 500
_PORT_LEANS = (120, 22)
"""How strongly a reader's order of ports sorts its sources. Neither suits every graph, so a small one tries both."""
_MOST_NODES_TRIED_TWICE = 150
# A long wire gets a lane through each column that it passes. That can take the square of the node count.
_MOST_LANES = 5_000
_MOST_SWEEPS = 8
_SWEEP_BUDGET = 40_000


def arrange(document: Document, scope: str, sizes: Mapping[str, Size]) -> dict[str, Point]:
    """A top left corner for each path in `sizes`, from (0, 0). The same wiring always gives the same places."""
    wiring = document.wiring(scope)
    by_id = {id_of(path): size for path, size in sizes.items()}
    sources = {
        name: [source for source in _sources_by_port(document, scope, name) if source in by_id]
        for name in document.schedule(scope)
        if name in by_id
    }
    position = {name: index for index, name in enumerate(sources)}
    linked = wiring if len(by_id) == len(wiring) else wiring.subgraph(by_id)
    parts = [sorted(part, key=position.__getitem__) for part in nx.weakly_connected_components(linked)]
    parts.sort(key=lambda part: (-len(part), part[0]))
    sweeps = max(1, min(_MOST_SWEEPS, _SWEEP_BUDGET // (len(by_id) + 1)))
    placed = [_place_part({name: sources[name] for name in part}, by_id, sweeps) for part in parts]
    return {join(scope, name): place for name, place in _shelve(placed, by_id).items()}


def wrapped(document: Document, scope: str, places: Mapping[str, Point], sizes: Mapping[str, Size]) -> dict[str, Point]:
    """An arrangement too long to read on a screen, in rows as of text."""
    width, height = _extent(places, sizes)
    rows = round(math.sqrt(width / (_SCREEN_ASPECT * (height + _LINE_GAP))))
    if width <= _WIDEST_UNWRAPPED or rows < 2 or len(places) > _MOST_WRAPPED:
        return dict(places)
    return in_rows(document, scope, places, sizes, rows)


def in_rows(
    document: Document,
    scope: str,
    places: Mapping[str, Point],
    sizes: Mapping[str, Size],
    rows: int,
    gap: float = _LINE_GAP,
) -> dict[str, Point]:
    """Each row ends where few wires go on."""
    width = _extent(places, sizes)[0]
    reach = {path: x for path, (x, _) in places.items()}
    for source, reader in document.wiring(scope).edges():
        if (pair := {join(scope, source), join(scope, reader)}) <= places.keys():
            reach[join(scope, source)] = max(reach[join(scope, source)], *(places[path][0] for path in pair))
    crossing = {edge: sum(places[path][0] < edge <= end for path, end in reach.items()) for edge, _ in places.values()}
    cuts = [0.0]
    for row in range(1, rows):
        costs = {edge: count + abs(edge - row * width / rows) / _WORTH_A_WIRE for edge, count in crossing.items()}
        cuts += sorted((edge for edge in costs if edge > cuts[-1]), key=costs.__getitem__)[:1]
    found, top = dict[str, Point](), 0.0
    for left, right in pairwise([*cuts, math.inf]):
        line = {path: (x - left, y) for path, (x, y) in places.items() if left <= x < right}
        highest = min(y for _, y in line.values())
        found |= {path: (x, y - highest + top) for path, (x, y) in line.items()}
        top = _extent(found, sizes)[1] + gap
    return found


def arrange_steps(
    document: Document, scope: str, sizes: Mapping[str, Size], steps: Sequence[Collection[str]]
) -> dict[str, Point]:
    """As `arrange`, but `steps` are set like words on a page, between what feeds them and what collects from them."""

    def block(paths: Iterable[str]) -> tuple[dict[str, Point], Size]:
        places = arrange(document, scope, {path: sizes[path] for path in paths})
        return places, _extent(places, sizes)

    blocks = [block(step) for step in steps]
    width, height = (max(extent[axis] for _, extent in blocks) + _STEP_GAP[axis] for axis in (0, 1))
    per_row = max(1, round(math.sqrt(_PAGE_ASPECT * len(blocks) * height / width)))
    page = {
        path: (x + width * (index % per_row), y + height * (index // per_row))
        for index, (places, _) in enumerate(blocks)
        for path, (x, y) in places.items()
    }
    later = {join(scope, n) for layer in nx.bfs_layers(document.wiring(scope), [*map(id_of, page)]) for n in layer}
    rest = [path for path in sizes if path not in page]
    parts = [
        block(p for p in rest if p not in later),
        (page, _extent(page, sizes)),
        block(p for p in rest if p in later),
    ]
    left, tallest = 0.0, max(extent[1] for _, extent in parts)
    placed: dict[str, Point] = {}
    for places, (across, down) in parts:
        placed |= {path: (left + x, y + (tallest - down) // 2) for path, (x, y) in places.items()}
        left += across + _STEP_GAP[0] if places else 0
    return placed


def _extent(places: Mapping[str, Point], sizes: Mapping[str, Size]) -> Size:
    rights = [x + sizes[name][0] for name, (x, _) in places.items()]
    return max(rights, default=0), max((y + sizes[name][1] for name, (_, y) in places.items()), default=0)


def _sources_by_port(document: Document, scope: str, name: str) -> list[str]:
    node = document.nodes[join(scope, name)]
    return [node_of(source) for port, source in node.wires() if not node.is_delayed(port)]


def _place_part(sources: dict[str, list[str]], sizes: Mapping[str, Size], sweeps: int) -> dict[str, Point]:
    if not 3 < len(sources) <= _MOST_NODES_TRIED_TWICE:
        return _Columns(sources, sizes, _PORT_LEANS[0], sweeps).places()
    return min((_Columns(sources, sizes, lean, sweeps) for lean in _PORT_LEANS), key=_Columns.crossings).places()


class _Columns:
    """One connected part. `sources` lists it in running order."""

    def __init__(self, sources: dict[str, list[str]], sizes: Mapping[str, Size], lean: float, sweeps: int) -> None:
        self._sizes = {name: sizes[name] for name in sources}
        self._column = _assign_columns(sources)
        self._left: dict[str, list[str]] = defaultdict(list)
        self._right: dict[str, list[str]] = defaultdict(list)
        wires = [(source, name) for name in sources for source in sources[name]]
        with_lanes = sum(self._column[name] - self._column[source] - 1 for source, name in wires) <= _MOST_LANES
        for source, name in wires:
            passed = range(self._column[source] + 1, self._column[name]) if with_lanes else ()
            lanes = {f"{source}>{column}": column for column in passed}
            self._column |= lanes
            for left, right in pairwise([source, *lanes, name]):
                if right == name or not self._left[right]:
                    self._left[right].append(left)
                    self._right[left].append(right)
        # What feeds an upper port belongs above what feeds a lower one, or their wires would cross.
        self._lean: dict[str, float] = defaultdict(float)
        for feeders in self._left.values():
            for place, name in enumerate(feeders):
                self._lean[name] += (place - (len(feeders) - 1) / 2) * lean / len(self._right[name])
        self._columns = self._in_port_order([name for name in sources if not self._right[name]])
        self._top: dict[str, float] = {}
        self._settle(sweeps)

    def _in_port_order(self, ends: list[str]) -> list[list[str]]:
        """Walk back from the ends, first port first. A tree comes out with no crossing at all."""
        columns: list[list[str]] = [[] for _ in range(max(self._column.values()) + 1)]
        seen, pending = set(), ends[::-1]
        while pending:
            if (name := pending.pop()) not in seen:
                seen.add(name)
                columns[self._column[name]].append(name)
                pending += reversed(self._left[name])
        return columns

    def _settle(self, sweeps: int) -> None:
        for column in self._columns:
            self._stack(column, dict.fromkeys(column, 0.0))
        for _ in range(sweeps):
            self._sweep(self._columns[::-1], self._right)
            self._sweep(self._columns, self._left)
        self._sweep(self._columns[::-1], self._right)

    def crossings(self) -> int:
        """Of wires, between neighbouring columns."""
        count = 0
        for column in self._columns:
            starts: list[float] = []
            for start in (self._top[source] for name in column for source in self._left[name]):
                count += len(starts) - bisect_right(starts, start)
                insort(starts, start)
        return count

    def places(self) -> dict[str, Point]:
        places: dict[str, Point] = {}
        x, top = 0.0, min(self._top[name] for name in self._sizes)
        for column in self._columns:
            nodes = [name for name in column if name in self._sizes]
            places |= {name: (x, math.floor(self._top[name] - top)) for name in nodes}
            x += max((self._sizes[name][0] for name in nodes), default=0) + COLUMN_GAP
        return places

    def _sweep(self, columns: list[list[str]], neighbours: Mapping[str, list[str]]) -> None:
        for column in columns:
            wanted = {name: fmean([self._top[other] for other in neighbours[name] or [name]]) for name in column}
            if neighbours is self._right:
                order = {name: wanted[name] + self._lean[name] for name in column}
                column.sort(key=order.__getitem__)
            self._stack(column, wanted)

    def _stack(self, column: list[str], wanted: Mapping[str, float]) -> None:
        """Put each node as near to where it wants to be as the others allow: those that collide move as one block."""
        blocks: list[tuple[float, int]] = []
        offsets, offset = [], 0.0
        for name in column:
            total, count = wanted[name] - offset, 1
            while blocks and blocks[-1][0] / blocks[-1][1] > total / count:
                above = blocks.pop()
                total, count = total + above[0], count + above[1]
            blocks.append((total, count))
            offsets.append(offset)
            offset += (self._sizes[name][1] if name in self._sizes else ROW_GAP) + ROW_GAP
        shifts = [total / count for total, count in blocks for _ in range(count)]
        self._top |= {name: start + shift for name, start, shift in zip(column, offsets, shifts, strict=True)}


def _assign_columns(sources: dict[str, list[str]]) -> dict[str, int]:
    """Each node goes just before its first reader, so that a weight stands beside the node that uses it."""
    column: dict[str, int] = {}
    for name in sources:
        column[name] = max((column[source] + 1 for source in sources[name]), default=0)
    latest: dict[str, int] = {}
    for name in reversed(sources):
        column[name] = latest.get(name, column[name])
        for source in sources[name]:
            latest[source] = min(latest.get(source, column[name]), column[name] - 1)
    return column


def _shelve(parts: list[dict[str, Point]], sizes: Mapping[str, Size]) -> dict[str, Point]:
    """Set unconnected parts side by side, in rows."""
    extents = [_extent(part, sizes) for part in parts]
    row_width = 1.4 * math.sqrt(sum((width + _PART_GAP) * (height + _PART_GAP) for width, height in extents))
    places: dict[str, Point] = {}
    left = top = bottom = 0.0
    for part, (width, height) in zip(parts, extents, strict=True):
        if left and left + width > max(row_width, extents[0][0]):
            left, top = 0.0, bottom + _PART_GAP
        places |= {name: (left + x, top + y) for name, (x, y) in part.items()}
        left, bottom = left + width + _PART_GAP, max(bottom, top + height)
    return places
