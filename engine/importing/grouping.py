"""Folds a flat list of steps into groups, one for each module."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import networkx as nx

from wiregrad.engine.importing.tensors import Level, Step, without_next
from wiregrad.graph import limits

_DEEPEST = limits.NESTING // 2
"""The rest is left for loops and layers."""
_MOST_LOOSE = 2
"""A foreign op that takes more of ours than this is a group."""


def grouped(steps: Sequence[Step], depth: int = 0) -> list[Step]:
    """The steps, in their order, are those that share the first `depth` levels of their scopes."""
    found: list[Step] = []
    for level, members in _modules(steps, depth):
        if level is None:
            (step,) = members
            step.body = grouped(step.body)
            found.append(step)
            continue
        body = grouped(members, depth + 1)
        if level.is_op and (len(body) <= _MOST_LOOSE or len(members) == len(steps)):
            found += body
        elif len(body) == 1:
            body[0].name = level.name
            found += body
        else:
            found.append(Step("group", name=level.name, body=body))
    return found


def _modules(steps: Sequence[Step], depth: int) -> Iterator[tuple[Level | None, list[Step]]]:
    """A module whose steps lie both before and after another's would close a cycle, so it is cut into its runs."""

    def key(step: Step) -> Level | Step:
        return step.scope[depth] if depth < min(len(step.scope), _DEEPEST) else step

    wiring: nx.DiGraph[Level | Step] = nx.DiGraph()
    owners = {inner: key(step) for step in steps for inner in step.within()}
    wiring.add_nodes_from(owners.values())
    wiring.add_edges_from((owners[read], key(step)) for step in steps for read in without_next(step) if read in owners)
    knots = {member: number for number, knot in enumerate(nx.strongly_connected_components(wiring)) for member in knot}
    tangles: dict[int, list[Step]] = {}
    for step in steps:
        tangles.setdefault(knots[key(step)], []).append(step)
    for tangle in tangles.values():
        for owner, run in groupby(tangle, key):
            yield (None if isinstance(owner, Step) else owner), list(run)
