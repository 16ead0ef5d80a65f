"""Looking for a command, or for a node of the document, by a few typed letters."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from heapq import nsmallest

from wiregrad.editor.core import inspection
from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.session import Session
from wiregrad.engine.authoring import catalog
from wiregrad.graph.node import display_name, id_of, scope_of

_MOST_NODES = 200


@dataclass(frozen=True)
class Match:
    key: str
    title: str
    aside: str
    """At the right of the row: a command's keys, or a node's op."""
    detail: str
    run: Callable[[], object]
    enabled: bool = True


def commands(offered: Iterable[Command], query: str) -> list[Match]:
    """Best first, with those that cannot run now at the end."""
    ranked = []
    for command in offered:
        rank = _rank(query, command.title, f"{command.menu} {' '.join(command.keys)}")
        if rank is not None and command.title:
            match = _command_match(command)
            ranked.append(((not match.enabled, rank, not command.keys), match))
    return [match for _, match in sorted(ranked, key=lambda pair: pair[0])]


def _command_match(command: Command) -> Match:
    enabled, place = command.enabled(), " ▸ ".join(filter(None, [*command.menu.split("/"), command.title]))
    detail = (command.help or place) if enabled else f"{place} does not apply just now."
    title = ("✓ " if command.checked and command.checked() else "") + command.title
    if "/" in command.menu:
        title = f"{command.menu.rpartition('/')[2]}: {title}"
    return Match(command.title, title, "  or  ".join(command.keys), detail, command.run, enabled)


def nodes(session: Session, query: str) -> list[Match]:
    """By label, id, op or the groups around it, at any depth. Among equals, the level in view comes first."""
    document = session.document

    def ranked() -> Iterator[tuple[int, bool, int, str]]:
        for path, node in document.nodes.items():
            if (rank := _rank(query, display_name(path, node), f"{path} {catalog.op_of(node).title}")) is not None:
                yield rank, scope_of(path) != session.scope, path.count("/"), path

    def match(path: str) -> Match:
        node, scope = document.nodes[path], scope_of(path)
        place = f"in {inspection.full_name(document, scope)}" if scope else "at the top level"
        title, detail = inspection.full_name(document, path), f"{id_of(path)}, {place}"
        return Match(path, title, catalog.op_of(node).title, detail, partial(session.reveal, path))

    return [match(path) for *_, path in nsmallest(_MOST_NODES, ranked())]


def _rank(query: str, name: str, context: str) -> int | None:
    query, name = query.strip().casefold(), name.casefold().rstrip("…")
    everything = f"{name} {context.casefold()}"
    if not all(word in everything for word in query.split()):
        return None
    return (not query or query == name, name.startswith(query), query in name, True).index(True)
