"""Which random numbers a node draws."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

from wiregrad.engine.ops import OPS
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.node import Node, scope_of

ITS_SETTINGS = "with"
"""The setting in which a `backward` node keeps the settings of its op."""


def draws(node: Node) -> bool:
    return "key" in _supplies(node)


def is_supplied(node: Node) -> bool:
    """Whether it reads the random key or the mode."""
    return bool(_supplies(node))


def _supplies(node: Node) -> tuple[str, ...]:
    name = node.settings.get("of") if node.op == "backward" else node.op
    return OPS[name].supplied if isinstance(name, str) and name in OPS else ()


def own_seeds(document: Document) -> dict[str, Any]:
    """A seed for each random node that has none: 0 for the first, if that is free, and else one from its path."""
    nodes = document.nodes
    given = {path: _settings(node).get("seed") for path, node in nodes.items() if draws(node)}
    forward = [path for path in sorted(given) if nodes[path].op != "backward"]
    seeds = {path: zlib.crc32(path.encode()) for path, seed in given.items() if seed is None}
    if 0 not in given.values():
        seeds |= dict.fromkeys([path for path in forward if path in seeds][:1], 0)
    drawn = {_draw(path, nodes[path]): seeds.get(path, given[path]) for path in forward}
    # A backward node must repeat the draw that it undoes.
    return seeds | {path: drawn.get(_draw(path, nodes[path]), seeds[path]) for path in seeds.keys() - set(forward)}


def op_settings(document: Document, path: str, seeds: Mapping[str, int]) -> Mapping[str, Any]:
    """A node's settings, or for a `backward` node those of its op, with the seed filled in."""
    settings = _settings(document.nodes[path])
    return {**settings, "seed": seeds[path]} if path in seeds else settings


def with_free_seeds(document: Document, edit: Edit) -> Edit:
    """An edit that adds copies, changed so that they do not draw what their originals do."""
    taken = _written_seeds(document.nodes.values())
    wanted = _written_seeds(edit.nodes.values())
    renewed = dict(zip(sorted(taken & wanted), (n for n in count(1) if n not in taken | wanted), strict=False))
    nodes = dict(edit.nodes)
    for path, node in edit.nodes.items():
        if node and not _written_seeds([node]).isdisjoint(renewed):
            settings = {**_settings(node), "seed": renewed[_settings(node)["seed"]]}
            own = {**node.settings, ITS_SETTINGS: settings} if node.op == "backward" else settings
            nodes[path] = replace(node, settings=own)
    return replace(edit, nodes=nodes)


def _written_seeds(nodes: Iterable[Node | None]) -> set[int]:
    return {seed for node in nodes if node and draws(node) and isinstance(seed := _settings(node).get("seed"), int)}


def _settings(node: Node) -> Mapping[str, Any]:
    settings = node.settings.get(ITS_SETTINGS, {}) if node.op == "backward" else node.settings
    return settings if isinstance(settings, Mapping) else {}


def _draw(path: str, node: Node) -> tuple[str, ...]:
    """The scope, the op and its inputs."""
    sources = [source for _, source in node.wires()]
    return scope_of(path), *([node.settings["of"], *sources[1:]] if node.op == "backward" else [node.op, *sources])
