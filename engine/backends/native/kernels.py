"""Prints a kernel as a function of its addresses. Nothing else is in the text, so equal layers share their code."""

import itertools
import math
from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial, reduce
from typing import NamedTuple, TypeAlias

from wiregrad.engine.backends.native.code import KINDS, Code, Value, number
from wiregrad.engine.backends.native.functions import FROM_C, FUNCTIONS, across_lanes, cast
from wiregrad.engine.backends.native.fusion import Kernel
from wiregrad.engine.backends.native.listing import Compute
from wiregrad.engine.backends.native.nests import Nest, nest_for
from wiregrad.engine.backends.native.target import Target
from wiregrad.engine.backends.native.views import View

PARAMETERS = "ptr %addresses, i64 %first, i64 %end"
"""Of every kernel. It takes the turns from `first` up to `end` of the loop that threads may share."""
_CYCLES = dict.fromkeys(["exp", "tanh", "erf"], 12) | dict.fromkeys(["divide", "sqrt"], 4) | dict.fromkeys(FROM_C, 200)
"""Roughly, for one vector. Anything else takes one."""
Point: TypeAlias = tuple[int, ...]
"""A position within a tile, along each axis."""
Pointers: TypeAlias = Mapping[View, Value]


class Printed(NamedTuple):
    text: str
    views: list[View]
    """Whose addresses it takes."""
    turns: int
    cycles: float


def printed(kernel: Kernel, target: Target) -> Printed:
    root, views = kernel.statements[-1], kernel.views
    walked = [view for view in views if view.shape == root.target.shape] or [root.target]
    widths = [view.dtype.itemsize for each in kernel.statements for view in (*each.reads, each.target)]
    lanes = target.vector_bytes // (4 if 4 in widths else 8)
    cycles = sum(_CYCLES.get(each.op, 1) for each in kernel.statements)
    nest = root.nest or nest_for(walked, root.target, lanes, bool(root.fold), cycles < 12)
    turns = 1 if nest.shared is None else nest.axes[nest.shared].turns
    return Printed(_Printer(kernel, views, nest, lanes).text, views, turns, root.target.size * cycles / lanes)


class _Printer:
    def __init__(self, kernel: Kernel, views: list[View], nest: Nest, lanes: int) -> None:
        self._kernel, self._nest, self._lanes, self._root = kernel, nest, lanes, kernel.statements[-1]
        self._code = code = Code()
        self._sums: dict[tuple[Point, int, int], Value] = {}
        """A fold's variables, by their place in the result's tile, their first lane and their lanes."""
        pointers: dict[View, Value] = {}
        for place, view in enumerate(views):
            pointer = code.load(code.at(Value("%addresses", "ptr"), "ptr", place), "ptr")
            if view.shift and not view.shift.shape:
                pointer = code.at(pointer, KINDS[view.dtype], code.load(pointers[view.shift], "i64"))
            pointers[view] = pointer
        self._loops({view: pointers[view] for view in views if view in nest.walks}, ())
        self.text = code.function(PARAMETERS, number(1, "i1"))

    def _loops(self, pointers: Pointers, tile: Point, is_folding: bool = False) -> None:
        """`tile` has the extents along the axes whose loops are open."""
        code, axes, level = self._code, self._nest.axes, len(tile)
        if self._root.fold and not is_folding and all(axis.is_folded for axis in axes[level:]):
            return self._fold(pointers, tile)
        if level == len(axes):
            return self._body(pointers, tile)
        whole, rest = divmod(axes[level].size, axes[level].tile)
        first, end, is_shared = Value("%first", "i64"), Value("%end", "i64"), level == self._nest.shared
        if is_shared:
            stop = code.select(code.compare("slt", end, whole), end, whole)
            with code.when(code.compare("slt", first, stop)), code.loop(first, stop) as turn:
                self._loops(self._moved(pointers, level, turn), (*tile, axes[level].tile), is_folding)
        elif whole:
            with code.loop(0, whole) if whole > 1 else nullcontext(0) as only:
                self._loops(self._moved(pointers, level, only), (*tile, axes[level].tile), is_folding)
        if rest:
            with code.when(code.compare("sgt", end, whole)) if is_shared else nullcontext():
                self._loops(self._moved(pointers, level, whole), (*tile, rest), is_folding)

    def _moved(self, pointers: Pointers, level: int, turn: Value | int) -> Pointers:
        def moved(view: View) -> Value:
            leap = self._nest.walks[view].leaps[level]
            offset = leap and (self._code.op("mul", turn, leap) if isinstance(turn, Value) else turn * leap)
            return self._code.at(pointers[view], KINDS[view.dtype], offset)

        return {view: moved(view) for view in pointers}

    def _points(self, tile: Point) -> list[tuple[Point, int]]:
        """Those that are written out, each with its lanes. LLVM splits a wide vector well only if it can halve it."""
        axes = self._nest.axes[: len(tile)]
        width = math.prod(extent for extent, axis in zip(tile, axes, strict=True) if axis.is_vector)
        piece = self._lanes if self._root.fold and width != _padded(width) else width
        ranges = (range(0, extent, piece if axis.is_vector else 1) for extent, axis in zip(tile, axes, strict=True))
        # A row's pieces follow one another, so that a product holds in registers no more than its tile has room for.
        across = [level for level, axis in enumerate(axes) if not axis.is_vector]
        points = sorted(itertools.product(*ranges), key=lambda point: [point[level] for level in across])
        return [(point, min(piece, width - self._lane(point))) for point in points]

    def _lane(self, point: Point) -> int:
        return sum(place for place, axis in zip(point, self._nest.axes, strict=False) if axis.is_vector)

    def _fold(self, pointers: Pointers, tile: Point) -> None:
        code, root, folded = self._code, self._root, self._nest.axes[len(tile) :]
        largest = math.inf if root.target.dtype.kind == "f" else 2**63 - 1
        start = number({"add": 0, "maximum": -largest, "minimum": largest}[root.fold], KINDS[root.target.dtype])
        extents = itertools.product(*(sorted({axis.tile, axis.size % axis.tile} - {0}) for axis in folded))
        keys = [self._sum_key(*each) for inner in extents for each in self._points((*tile, *inner))]
        self._sums = {key: code.variable(code.spread(start, _padded(key[2]))) for key in dict.fromkeys(keys)}
        self._loops(pointers, tile, is_folding=True)
        for point, lanes in self._points(tile):
            parts = [code.resized(code.get(each), key[2]) for key, each in self._sums.items() if key[0] == point]
            if any(axis.is_vector for axis in folded):
                parts = [across_lanes(code, root.fold, part) for part in parts]
            self._store(root, reduce(partial(FUNCTIONS[root.fold], code), parts), pointers, point, lanes)

    def _sum_key(self, point: Point, lanes: int) -> tuple[Point, int, int]:
        return point[: sum(not axis.is_folded for axis in self._nest.axes)], self._lane(point), lanes

    def _body(self, pointers: Pointers, tile: Point) -> None:
        code, loaded = self._code, dict[tuple[View, Point, int], Value]()
        for point, lanes in self._points(tile):
            known: dict[View, Value] = {}
            for statement in self._kernel.statements:
                operands: list[Value] = []
                for each in statement.operands:
                    if not isinstance(each, View):
                        operands.append(number(each, KINDS[each.dtype]))
                        continue
                    if each not in known and (key := (each, self._reach(each, point), lanes)) not in loaded:
                        loaded[key] = self._load(each, pointers, point, lanes)
                    operands.append(known.get(each) or loaded[key])
                if statement.fold:
                    self._take_in(self._sums[self._sum_key(point, lanes)], operands)
                    continue
                value = cast(code, FUNCTIONS[statement.op](code, *operands), KINDS[statement.target.dtype])
                known[statement.target] = value
                if statement.target in self._kernel.stored:
                    self._store(statement, value, pointers, point, lanes)

    def _take_in(self, variable: Value, operands: list[Value]) -> None:
        """One operand is a term of the fold. Two are the factors of one."""
        code = self._code
        terms = [*(code.resized(each, variable.lanes) for each in operands), code.get(variable)]
        code.set(variable, code.intrinsic("fmuladd", *terms) if terms[2:] else FUNCTIONS[self._root.fold](code, *terms))

    def _offset(self, view: View, point: Point) -> int:
        return sum(stride * place for stride, place in zip(self._nest.walks[view].strides, point, strict=False))

    def _reach(self, view: View, point: Point) -> Point:
        """Equal for two points of a tile that read the same numbers of the view."""
        shifts = self._reach(view.shift, point) if view.shift and view.shift.shape else ()
        return self._offset(view, point), *shifts

    def _places(self, view: View, pointers: Pointers, point: Point, lanes: int) -> tuple[list[Value], int]:
        """Where its lanes are, and how many lie side by side at each of those places."""
        code, kind, strides = self._code, KINDS[view.dtype], self._nest.walks[view].strides
        stride = sum(each for each, axis in zip(strides, self._nest.axes, strict=True) if axis.is_vector)
        starts = [code.at(pointers[view], kind, self._offset(view, point))]
        if view.shift and view.shift.shape:
            shifts = code.lanes_of(self._load(view.shift, pointers, point, lanes))
            starts = [code.at(starts[0], kind, shift) for shift in shifts]
        if len(starts) == 1 and stride in (0, 1):
            return starts, lanes if stride else 1
        return [code.at(starts[lane % len(starts)], kind, lane * stride) for lane in range(lanes)], 1

    def _load(self, view: View, pointers: Pointers, point: Point, lanes: int) -> Value:
        places, width = self._places(view, pointers, point, lanes)
        return self._code.vector_of([self._code.load(place, KINDS[view.dtype], width) for place in places])

    def _store(self, statement: Compute, value: Value, pointers: Pointers, point: Point, lanes: int) -> None:
        code, target = self._code, statement.target
        if statement.adds:
            value = FUNCTIONS["add"](code, self._load(target, pointers, point, lanes), value)
        (places, _), value = self._places(target, pointers, point, lanes), code.spread(value, lanes)
        for place, part in zip(places, code.lanes_of(value) if len(places) > 1 else [value], strict=True):
            code.store(part, place)


def _padded(lanes: int) -> int:
    """LLVM keeps a variable of any other width in single numbers."""
    return 1 << (lanes - 1).bit_length()
