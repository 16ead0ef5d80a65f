"""Edits of a dataset node's settings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from wiregrad.editor.core.data_status import status_of
from wiregrad.engine.authoring import sources
from wiregrad.engine.authoring.starter import network_of
from wiregrad.engine.data.settings import BATCHING, FITTED
from wiregrad.engine.data.table_samples import Outline
from wiregrad.graph import edits
from wiregrad.graph.document import Document, Edit

_WHAT_IS_LEARNED = ("source", "target", "features", "as_text", "task", "format", "length")


def configure(document: Document, path: str, changes: Mapping[str, Any]) -> Edit:
    settings = document.nodes[path].settings
    changed = {name for name, value in changes.items() if settings.get(name) != value}
    if not changed:
        return Edit()
    if changed.intersection(_WHAT_IS_LEARNED):
        return _afresh(document, path, edits.configure(document, path, **changes))
    # An older record of training leaves the split to the settings, so it is brought up to date before they change.
    dataset = status_of(document, path).dataset if _has_taught(document, path) else None
    return edits.configure(document, path, **changes, **({FITTED: dataset.fitted} if dataset else {}))


def change_source(document: Document, path: str, source: str) -> Edit:
    """What was chosen for the old source, such as its target, means nothing for the new one."""
    settings = document.nodes[path].settings
    if source == settings.get("source"):
        return Edit()
    kept = {setting.name: settings[setting.name] for setting in BATCHING if setting.name in settings}
    return _afresh(document, path, edits.update(document, path, settings={"source": source, **kept}))


def change_target(document: Document, path: str, outline: Outline, target: str) -> Edit:
    """The old target becomes a feature, as it does when no column has been unticked."""
    changes: dict[str, Any] = {"target": target, "task": None}
    if document.nodes[path].settings.get("features") is not None:
        changes["features"] = [name for name in outline.kinds if name in (*outline.features, outline.target)]
    return configure(document, path, changes)


def news(edit: Edit) -> str:
    """What to tell the user of one of these edits. Only a reset changes the header."""
    return "The weights were trained on other data, so they are reset. Undo brings them back." if edit.header else ""


def _has_taught(document: Document, path: str) -> bool:
    return FITTED in document.nodes[path].settings or bool(document.header.step and network_of(document, path))


def _afresh(document: Document, path: str, edit: Edit) -> Edit:
    """Old weights would pass for a model of the new data, and might be tested on rows that they learned from."""
    node = edit.nodes[path]
    if node is None or not _has_taught(document, path):
        return edit
    settings = {name: value for name, value in node.settings.items() if name != FITTED}
    return sources.reset(document).then(Edit({path: replace(node, settings=settings)}))
