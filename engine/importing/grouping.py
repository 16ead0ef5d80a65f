"""Folds a flat list of steps into groups, one for each module."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

import networkx as nx

from wiregrad.engine.importing.tensors import Level, Scope, Step, without_next
from wiregrad.graph import limits

_DEEPEST = limits.NESTING // 2
"""The rest is left for loops and layers."""
_MOST_LOOSE = 2
"""A foreign op that takes more of ours than this is a group."""


def set_preparations_apart(steps: Sequence[Step]) -> None:
    """What a module works out from masks and tokens alone, beside its real work, becomes a module of its own."""
    origins: dict[Step, set[str] | None] = {}
    by_module: defaultdict[Scope, list[Step]] = defaultdict(list)
    for step in steps:
        found = [origins.get(read, _whole_origins(read)) for read in step.reads()]
        is_plain = None not in found and not step.body and step.op != "result"
        origins[step] = {name for names in found for name in names or ()} if is_plain else None
        by_module[tuple(level for level in step.scope if not level.is_op)].append(step)
    for module, own in by_module.items():
        if _MOST_LOOSE < len(preparing := [step for step in own if origins[step]]) < len(own):
            is_mask = any("mask" in name for step in preparing for name in origins[step] or ())
            for step in preparing:
                step.scope = (*module, Level("mask" if is_mask else "indices"), *step.scope[len(module) :])


def _whole_origins(source: Step) -> set[str] | None:
    return set() if source.op == "const" else {source.name} if "holds" in source.settings else None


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
            body[0].name = _name(level, body[0].op)
            found += body
        else:
            found.append(Step("group", name=_name(level, "block"), body=body))
    return found


def _name(module: Level, kind: str) -> str:
    """A bare number, as in a Sequential, would say nothing on a card or in a message."""
    return f"{kind}_{module.name}" if module.name.isdecimal() else module.name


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
