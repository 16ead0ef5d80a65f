"""Gathers statements into kernels, within which values pass through registers and need no memory."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from wiregrad.engine.backends.native.listing import FAULT, Call, Compute, Jump, Label, Statement
from wiregrad.engine.backends.native.views import Buffer, View

_MOST_STATEMENTS = 96
"""Of a kernel. LLVM's time grows faster than a function's length."""
_CHEAP = {"copy", "add", "subtract", "multiply", "negative", "maximum", "greater", "less", "equal"}
_MOST_COPIES, _BEYOND_THE_CACHE = 3, 1 << 16


@dataclass(eq=False)
class Kernel:
    statements: list[Compute]
    stored: list[View] = field(default_factory=list)
    """The targets that go to memory."""

    @property
    def loaded(self) -> list[View]:
        made, found = set[View](), list[View]()
        for statement in self.statements:
            found += (view for view in statement.reads if view not in made)
            made.add(statement.target)
        return found

    @property
    def views(self) -> list[View]:
        """All that lie in memory."""
        return [*dict.fromkeys(with_shifts([*self.loaded, *self.stored]))]


Fused: TypeAlias = Kernel | Call | Label | Jump


def with_shifts(views: Iterable[View]) -> Iterator[View]:
    for view in views:
        yield from with_shifts([view.shift] if view.shift else [])
        yield view


def views_of(item: Fused) -> list[View]:
    if isinstance(item, Kernel):
        return item.views
    if isinstance(item, Call):
        return [*with_shifts([*item.reads, item.target])]
    return [*with_shifts([item.unless])] if isinstance(item, Jump) and item.unless else []


def fuse(statements: Sequence[Statement]) -> list[Fused]:
    items = _merged(_inlined(statements))
    kernels = [item for item in items if isinstance(item, Kernel)]
    needed = {view.buffer for item in items for view in views_of(item)}
    needed |= {view.buffer for kernel in kernels for each in kernel.statements for view in _shifts(each)}
    for kernel in kernels:
        targets = (each.target for each in kernel.statements if each.target.buffer in needed or not _is_fresh(each))
        kernel.stored = [*dict.fromkeys(targets)]
    return items


def _is_fresh(statement: Compute) -> bool:
    """Its target is written by it alone, and is of no interest outside."""
    return statement.target.buffer.array is None and not statement.target.buffer.version


def _is_plain(statement: Compute) -> bool:
    return not (statement.fold or statement.nest or statement.adds)


def _is_cheap(statement: Compute) -> bool:
    """To compute it again costs no more than to read it."""
    wholes = {view for view in statement.reads if view.span == view.size}
    return statement.op in _CHEAP and len(wholes) <= 1 and statement.target.size > 1


def _inlined(statements: Sequence[Statement]) -> list[Fused]:
    """From the last statement back. Each moves into the kernel that reads it, if there is just one."""
    readers = defaultdict[Buffer, list[tuple[View, Kernel | None]]](list)
    next_write: dict[Buffer, int] = {}
    places: dict[Kernel, int] = {}
    items, block_end = list[Fused](), len(statements)

    def can_move(statement: Compute, view: View, kernel: Kernel | None) -> bool:
        if kernel is None or view != statement.target or places[kernel] > block_end:
            return False
        root = kernel.statements[0]
        overwritten = (each for each in statement.reads if next_write.get(each.buffer, math.inf) <= places[kernel])
        is_safe = all(each == root.target and next_write[each.buffer] == places[kernel] for each in overwritten)
        return is_safe and not root.nest and len(kernel.statements) < _MOST_STATEMENTS

    for place, statement in reversed([*enumerate(statements)]):
        if not isinstance(statement, Compute):
            if isinstance(statement, Label) or (isinstance(statement, Jump) and statement.to is not FAULT):
                block_end = place
            items.append(statement)
            for view in views_of(statement):
                readers[view.buffer].append((view, None))
            continue
        reads = readers.pop(statement.target.buffer, []) if _is_fresh(statement) else None
        if reads == []:
            continue
        homes = [*dict.fromkeys(kernel for _, kernel in reads or () if kernel)]
        is_wanted = reads and _is_plain(statement) and len(homes) <= (_MOST_COPIES if _is_cheap(statement) else 1)
        if not (is_wanted and all(can_move(statement, *read) for read in reads or ())):
            items.append(kernel := Kernel([]))
            homes, places[kernel] = [kernel], place
            next_write[statement.target.buffer] = place
        for kernel in homes:
            kernel.statements.append(statement)
        for view in statement.reads:
            readers[view.buffer] += ((view, kernel) for kernel in homes)
        for view in _shifts(statement):
            readers[view.buffer].append((view, None))
    for kernel in places:
        kernel.statements.reverse()
    return items[::-1]


def _shifts(statement: Compute) -> Iterator[View]:
    return with_shifts(view.shift for view in (*statement.reads, statement.target) if view.shift)


def _goes_down_columns(statement: Compute) -> bool:
    """As a large sum of rows does. Other work would wait for memory in that order."""
    if not statement.fold or statement.target.size < _BEYOND_THE_CACHE:
        return False
    return any(1 in view.strides and statement.target.strides[view.strides.index(1)] for view in statement.reads)


def _merged(items: Sequence[Fused]) -> list[Fused]:
    """Neighbours of one shape become one kernel, unless one would read an element before the other has written it."""
    merged: list[Fused] = []
    seen, written = defaultdict[Buffer, set[View | None]](set), set[Buffer]()
    for item in items:
        if not isinstance(item, Kernel):
            merged.append(item)
            continue
        root, last = item.statements[-1], merged[-1] if merged else None
        # None stands for a shift, which is read before the kernel begins.
        uses: list[tuple[Buffer, View | None]] = [(view.buffer, view) for view in (*item.loaded, root.target)]
        uses += ((view.buffer, None) for statement in item.statements for view in _shifts(statement))
        changing = written | {root.target.buffer}
        if (
            isinstance(last, Kernel)
            and _is_plain(last.statements[-1])
            and not (root.nest or root.adds or _goes_down_columns(root))
            and last.statements[-1].target.shape == root.target.shape
            and len(last.statements) + len(item.statements) <= _MOST_STATEMENTS
            and all(seen[buffer] <= {view} for buffer, view in uses if buffer in changing)
        ):
            last.statements = [*dict.fromkeys([*last.statements, *item.statements])]
            written = changing
        else:
            merged.append(item)
            seen, written = defaultdict(set), {root.target.buffer}
        for buffer, view in uses:
            seen[buffer].add(view)
    return merged
