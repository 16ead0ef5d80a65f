"""Edits of a dataset node's settings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from wiregrad.editor.core.data_status import status_of
from wiregrad.engine.authoring import sources
from wiregrad.engine.authoring.starter import network_of
from wiregrad.engine.data.bundled import start_settings
from wiregrad.engine.data.cells import fold
from wiregrad.engine.data.column_choice import ColumnFacts, Outline
from wiregrad.engine.data.loading import settings_of
from wiregrad.engine.data.settings import (
    BATCHING,
    COLUMNS,
    FITTED,
    FORMAT,
    GROUPS,
    HORIZON,
    LENGTH,
    PICTURES,
    PROBLEMS,
    SOURCE,
    TIME,
    TOKENS,
    WINDOW,
)
from wiregrad.graph import edits
from wiregrad.graph.document import Document, Edit

_WHAT_IS_LEARNED = {
    setting.name for setting in (SOURCE, *COLUMNS, TIME, GROUPS, WINDOW, HORIZON, FORMAT, LENGTH, *TOKENS, *PICTURES)
} - {PROBLEMS.name}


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
    return _afresh(document, path, edits.update(document, path, settings=start_settings(source) | kept))


def change_target(document: Document, path: str, outline: Outline, target: str) -> Edit:
    """The old target becomes a feature, as it does when no column has been unticked."""
    changes: dict[str, Any] = {"target": target, "task": None}
    if document.nodes[path].settings.get("features") is not None:
        changes["features"] = [
            each.name for each in outline.columns if each.name in (*outline.features, outline.target)
        ]
    return configure(document, path, changes)


def use_column(document: Document, path: str, outline: Outline, name: str, is_used: bool) -> Edit:
    chosen = ({*outline.features} - {name, outline.target}) | ({name} if is_used else set())
    return configure(document, path, {"features": [each.name for each in outline.columns if each.name in chosen]})


def switch_kind(document: Document, path: str, column: ColumnFacts) -> Edit:
    """From a quantity to categories, or back."""
    lists = ("as_text", "as_number") if column.reading.is_category else ("as_number", "as_text")
    task = {"task": None} if column.reading.kind == "labels" else {}
    return configure(document, path, _moved(document, path, column.name, *lists) | task)


def switch_marks(document: Document, path: str, column: ColumnFacts) -> Edit:
    """Between NA as a gap and NA as a name."""
    lists = ("na_is_name", "na_is_gap") if column.reading.keeps_na else ("na_is_gap", "na_is_name")
    return configure(document, path, _moved(document, path, column.name, *lists))


def _moved(document: Document, path: str, name: str, origin: str, destination: str) -> dict[str, Any]:
    settings = settings_of(document.nodes[path])
    left = [each for each in settings[origin] if fold(each) != fold(name)]
    return {origin: left or None, destination: [*settings[destination], name]}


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
