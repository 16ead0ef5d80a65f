"""The settings by which a weight is trained. A group passes them on to the weights inside that lack their own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from wiregrad.graph.node import Node, enclosing

FROZEN, OPTIMIZER, LOSS = INHERITED = ("frozen", "optimizer", "loss")


def giver(nodes: Mapping[str, Node], path: str, name: str) -> str | None:
    """The nearest node that has the setting: this one, or a group around it."""
    return next((each for each in reversed(enclosing(path)) if _has(nodes[each], name)), None)


def inherited(nodes: Mapping[str, Node], path: str, name: str) -> Any:
    return nodes[owner].settings[name] if (owner := giver(nodes, path, name)) else None


def can_be_trained(node: Node) -> bool:
    return node.traits.trains or node.traits.has_body


def handed_down(group: Node, member: Node) -> Node:
    """A member that leaves its group goes on being trained as it was."""
    given = {name: group.settings[name] for name in INHERITED if _has(group, name) and not _has(member, name)}
    return replace(member, settings={**member.settings, **given}) if given and can_be_trained(member) else member


def _has(node: Node, name: str) -> bool:
    return node.settings.get(name) is not None and node.settings[name] is not False
