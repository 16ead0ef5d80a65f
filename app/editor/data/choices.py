"""Edits of a dataset node's settings."""

from collections.abc import Mapping
from typing import Any

from wiregrad.engine.data.table_samples import Outline
from wiregrad.engine.ops.data import BATCHING, FITTED
from wiregrad.graph import edits
from wiregrad.graph.document import Document, Edit


def configure(document: Document, path: str, changes: Mapping[str, Any]) -> Edit:
    """All but a new batch size makes the preprocessing that training saved untrue."""
    settings = document.nodes[path].settings
    if all(settings.get(name) == value for name, value in changes.items()):
        return Edit()
    return edits.configure(document, path, **changes, **({} if set(changes) == {"batch"} else {FITTED: None}))


def change_source(document: Document, path: str, source: str) -> Edit:
    """What was chosen for the old source, such as its target, means nothing for the new one."""
    settings = document.nodes[path].settings
    if source == settings.get("source"):
        return Edit()
    kept = {setting.name: settings[setting.name] for setting in BATCHING if setting.name in settings}
    return edits.update(document, path, settings={"source": source, **kept})


def change_target(document: Document, path: str, outline: Outline, target: str) -> Edit:
    """The old target becomes a feature, as it does when no column has been unticked."""
    changes: dict[str, Any] = {"target": target, "task": None}
    if document.nodes[path].settings.get("features") is not None:
        changes["features"] = [name for name in outline.kinds if name in (*outline.features, outline.target)]
    return configure(document, path, changes)
