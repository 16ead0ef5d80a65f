"""From a lesson file to a lesson. Whatever is wrong is named with its page and task."""

import json
import math
import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from wiregrad.editor.draw.typeset.prose import check_formulas, escaped
from wiregrad.editor.features.lessons.checks import (
    FINDINGS,
    SCORES,
    WHOLE_GRAPH,
    Condition,
    End,
    HasRules,
    InRange,
    Quantity,
    Wired,
    Without,
)
from wiregrad.editor.features.lessons.lesson import Check, Choice, Goal, Lesson, Number, Outline, Page, Task, task_key
from wiregrad.engine.authoring.layers import LAYERS
from wiregrad.engine.authoring.opening import settle
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.optimizers import RULES
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.graph import reading
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, quote, suggestion
from wiregrad.graph.node import node_of

FORMAT_VERSION = 2
MOST_STEPS, _LONGEST_TEXT = 1000, 50_000
_VERSION_KEY = "wiregrad_lesson"
_KINDS = ("value", "grad", "share", "spread", "paths", "count", "score", "graph")
_QUANTITY_KEYS = (*_KINDS, "cell", "time", "with", "after_steps", "optimizer")
_TOML_NAMES: dict[type, str] = {
    dict: "a table",
    list: "a list",
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
}

T = TypeVar("T")
Table = dict[str, Any]


def read_lesson(path: Path) -> Lesson:
    with _at(str(path)):
        content, pages = content_of(path), list[Page]()
        for number, table in enumerate(_list(content, "page", dict, least=1), 1):
            with _at(f"page {number}"):
                pages.append(_page(table, path.parent, pages[-1].graph if pages else None))
        return Lesson(path, _get(content, "title", str), _get(content, "about", str, ""), tuple(pages))


def read_outline(path: Path) -> Outline:
    """Of a lesson that is known to be sound."""
    content = content_of(path)
    keys = (task_key(page["title"], task["ask"]) for page in content["page"] for task in page.get("task", ()))
    return Outline(path, content["title"], content["about"], tuple(keys))


def content_of(path: Path) -> Table:
    """In the present format. A published lesson is the same as JSON."""
    try:
        content: Table = (json.loads if path.suffix == ".json" else tomllib.loads)(path.read_text("utf-8-sig"))
    except OSError as error:
        raise WiregradError(f"cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise WiregradError(f"not valid TOML: {error}") from None
    if _VERSION_KEY not in content:
        raise WiregradError(f"not a lesson: it lacks the format version, {_VERSION_KEY} = {FORMAT_VERSION}")
    if not 1 <= (version := _get(content, _VERSION_KEY, int)) <= FORMAT_VERSION:
        raise WiregradError(f"format version {version}, but this release reads up to version {FORMAT_VERSION}")
    _only(content, (_VERSION_KEY, "title", "about", "page"))
    if version == 1:
        _to_markdown(content)
    return content | {_VERSION_KEY: FORMAT_VERSION}


def _to_markdown(content: Table) -> None:
    """Version 1 has plain text, in which only an indented paragraph is special."""

    def paragraph(block: str) -> str:
        lines = [line.strip() for line in block.splitlines() if line.strip()]
        is_formula = block.lstrip("\n").startswith((" ", "\t"))
        return "\n".join(f"    {line}" for line in lines) if is_formula else escaped(" ".join(lines))

    for page in _list(content, "page", dict):
        if isinstance(text := page.get("text"), str):
            page["text"] = "\n\n".join(map(paragraph, re.split(r"\n\s*\n", text)))
        for task in page["task"] if isinstance(page.get("task"), list) else ():
            for key in ("ask", "hint", "then") if isinstance(task, dict) else ():
                if isinstance(task.get(key), str):
                    task[key] = "\\\n".join(escaped(line.strip()) for line in task[key].strip().splitlines())


def _markdown(table: Table, key: str, default: str | None = None) -> str:
    text = _get(table, key, str, default)
    with _at(repr(key)):
        if len(text) > _LONGEST_TEXT:
            raise WiregradError(f"{len(text):,} characters are over the limit of {_LONGEST_TEXT:,}")
        check_formulas(text)
    return text


def _page(table: Table, folder: Path, graph: Document | None) -> Page:
    _only(table, ("title", "text", "graph", "nudge", "hide_gradients", "readout", "task"))
    if graph is None or "graph" in table:
        graph = _graph(_get(table, "graph", str), folder)
    nudge = _list(table, "nudge", str)
    with _at("'nudge'"):
        _only(nudge, graph.nodes, "node")
    reader = _TaskReader(graph)
    tasks, readouts = _each(table, "task", reader.task), _each(table, "readout", reader.readout)
    title, is_hiding = _get(table, "title", str), _get(table, "hide_gradients", bool, False)
    return Page(title, _markdown(table, "text"), graph, tasks, readouts, tuple(nudge), is_hiding)


def _graph(spelling: str, folder: Path) -> Document:
    with _at("'graph'"):
        if not spelling.lstrip().startswith("{"):
            if not spelling.isprintable():
                raise WiregradError(f"{quote(spelling)} is neither a file name nor the text of a graph")
            document = reading.read(folder / spelling)
        else:
            document = reading.loads(spelling)
            document.folder = folder.resolve()
        settle(document)
        return document


class _TaskReader:
    """Names are checked against the page's graph, so that the lecturer meets a slip before a student does."""

    def __init__(self, graph: Document) -> None:
        self._graph = graph
        self._trace = Trace(Plan(graph), graph)
        self._is_complete = not self._trace.faults and not self._trace.has_data

    def task(self, table: Table) -> Task:
        kind = _one_of(table, ("answer", "options", "goal"))
        extra = {"answer": ["within"], "options": ["correct"], "goal": []}[kind]
        _only(table, ("ask", "hint", "then", kind, *extra))
        check = self._check(table, kind)
        return Task(_markdown(table, "ask"), check, _markdown(table, "hint", ""), _markdown(table, "then", ""))

    def readout(self, table: Table) -> tuple[str, Quantity]:
        return _get(table, "label", str), self._quantity(table, "label")

    def _check(self, table: Table, kind: str) -> Check:
        if kind == "goal":
            return Goal(_each(table, "goal", self._condition, least=1))
        if kind == "options":
            options, correct = _list(table, "options", str, least=2), _get(table, "correct", str)
            with _at("'correct'"):
                _only([correct], options, "option")
            return Choice(tuple(options), correct)
        within = _get(table, "within", float) if "within" in table else None
        if within is not None and not 0 <= within < math.inf:
            raise WiregradError(f"'within' must be 0 or more, not {within}")
        return Number(self._quantity(_get(table, "answer", dict)), within)

    def _condition(self, table: Table) -> Condition:
        if "wire" in table:
            _only(table, ["wire"])
            return Wired(tuple(map(self._end, _list(table, "wire", object, least=2))))
        if "without" in table:
            _only(table, ["without"])
            _only([kind := _get(table, "without", str)], FINDINGS, "finding")
            return Without(kind)
        if "rules" in table:
            _only(table, ["rules"])
            return HasRules(_each(table, "rules", _rule))
        quantity = self._quantity(table, "at_least", "at_most")
        low, high = _get(table, "at_least", float, -math.inf), _get(table, "at_most", float, math.inf)
        if (low, high) == (-math.inf, math.inf) or not low <= high:
            raise WiregradError("it needs a range that some number is in: 'at_least', 'at_most' or both")
        return InRange(quantity, low, high)

    def _end(self, spelling: object) -> End:
        if isinstance(spelling, str):
            _only([spelling], self._graph.nodes, "node")
            return End(path=spelling)
        table = _expect(spelling, dict, "an entry of 'wire' that is not a name")
        _only(table, ["op"])
        _only([op := _get(table, "op", str)], [*OPS, *LAYERS], "op")
        return End(op=op)

    def _quantity(self, table: Table, *other_keys: str) -> Quantity:
        _only(table, (*_QUANTITY_KEYS, *other_keys))
        kind, names = _one_of(table, _KINDS), ["", ""]
        if kind == "graph":
            _only([kind := _get(table, "graph", str)], WHOLE_GRAPH, "quantity")
        elif kind in ("count", "score"):
            _only([name := _get(table, kind, str)], SCORES if kind == "score" else [*OPS, *LAYERS], kind)
            return Quantity(kind, name)
        elif kind == "share":
            if len(names := _list(table, "share", str)) != 2:
                raise WiregradError("'share' must name the two ends of a wire")
        else:
            names[0] = _get(table, kind, str)
        cell, times = tuple(_list(table, "cell", int)), tuple(_list(table, "time", int))
        steps = _get(table, "after_steps", int, 0)
        if min((steps, *cell, *times)) < 0 or steps > MOST_STEPS:
            raise WiregradError(f"'cell', 'time' and 'after_steps' count from 0, the last up to {MOST_STEPS:,}")
        try:
            supposing = {path: frozen_array(value) for path, value in _get(table, "with", dict, {}).items()}
        except (TypeError, ValueError, OverflowError):
            raise WiregradError("each value in 'with' must be a number, or nested lists of equal lengths") from None
        _only([*(node_of(name) for name in names if name), *supposing], self._graph.nodes, "node")
        for path in supposing:
            if not self._graph.nodes[path].traits.holds_value:
                raise WiregradError(f"{quote(path)} is computed, so 'with' cannot give it a value")
        # A graph that the student has yet to complete, or whose data may still be loading, cannot be measured.
        if kind in ("value", "grad") and self._is_complete:
            Quantity("value", names[0], "", cell, times, supposing).measure(self._graph, self._trace)
        return Quantity(kind, names[0], names[1], cell, times, supposing, steps, _each(table, "optimizer", _rule))


def _rule(table: Table) -> Table:
    _only([name := _get(table, "rule", str)], RULES, "rule")
    _only(table, ("rule", *(setting.name for setting in RULES[name].settings)))
    return table


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except WiregradError as error:
        raise WiregradError(f"{place}: {error}") from None


def _each(table: Table, key: str, read: Callable[[Table], T], least: int = 0) -> tuple[T, ...]:
    found = []
    for number, entry in enumerate(_list(table, key, dict, least), 1):
        with _at(f"{key} {number}"):
            found.append(read(entry))
    return tuple(found)


def _only(names: Collection[str], known: Collection[str], noun: str = "key") -> None:
    for name in names:
        if name not in known:
            raise WiregradError(f"unknown {noun} {quote(name)}{suggestion(name, known)}")


def _one_of(table: Table, keys: tuple[str, ...]) -> str:
    if len(present := [key for key in keys if key in table]) != 1:
        raise WiregradError(f"it needs exactly one of {', '.join(map(repr, keys))}")
    return present[0]


def _expect(value: Any, kind: type[T], what: str) -> T:
    if kind is float and type(value) is int and abs(value) < 1e308:
        value = float(value)
    if value is None:
        raise WiregradError(f"{what} is missing")
    if not isinstance(value, kind) or (kind is int and isinstance(value, bool)):
        raise WiregradError(f"{what} must be {_TOML_NAMES[kind]}, not {quote(value)}")
    return value


def _get(table: Table, key: str, kind: type[T], default: T | None = None) -> T:
    return _expect(table.get(key, default), kind, repr(key))


def _list(table: Table, key: str, kind: type[T], least: int = 0) -> list[T]:
    entries = _get(table, key, list, None if least else [])
    if len(entries) < least:
        raise WiregradError(f"{key!r} has {len(entries)} entries, but needs at least {least}")
    return [_expect(entry, kind, f"each entry of {key!r}") for entry in entries]
