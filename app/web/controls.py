"""What the player shows around the canvas. Each control is a record to send, with what to do when it is used."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from wiregrad.editor.draw.shapes import Shape, Text
from wiregrad.editor.draw.typeset.lines import Column
from wiregrad.engine.ir.settings import Setting
from wiregrad.web.encoding import encoded

Act = Callable[[str], object]


@dataclass(frozen=True)
class Control:
    record: dict[str, Any]
    acts: dict[str, Act] = field(default_factory=dict)
    """By key, for it and for all that it holds."""


def _control(kind: str, key: str, act: Act | None = None, **more: object) -> Control:
    return Control({"kind": kind, "key": key, **more}, {key: act} if act else {})


def text(key: str, label: str, tone: str = "") -> Control:
    return _control("text", key, label=label, tone=tone)


def button(
    key: str, label: str, act: Callable[[], object], hint: str = "", on: object = True, tone: str = ""
) -> Control:
    return _control("button", key, (lambda _: act()) if on else None, label=label, hint=hint, off=not on, tone=tone)


def field_for(key: str, label: str, value: str, act: Act, hint: str = "") -> Control:
    return _control("field", key, act, label=label, value=value, hint=hint)


def entry(key: str, verb: str, hint: str, act: Act, round: object = 0, tone: str = "") -> Control:
    """A line to type and send. It is emptied whenever `round` changes."""
    return _control("entry", key, act, label=verb, hint=hint, value=str(round), tone=tone)


def choice(key: str, label: str, options: Sequence[str], value: str, act: Act, hint: str = "") -> Control:
    return _control("choice", key, act, label=label, options=[*options], value=value, hint=hint)


def slider(key: str, label: str, most: int, value: int, act: Callable[[int], object], hint: str = "") -> Control:
    return _control(
        "slider", key, lambda text: act(max(0, min(most, int(text)))), label=label, most=most, value=value, hint=hint
    )


def for_setting(key: str, setting: Setting, value: Any, write: Callable[[Any], object]) -> Control:
    label, shown = setting.name.replace("_", " ").capitalize(), setting.show(value)
    if setting.kind == "bool":
        return _control("check", key, lambda text: write(text == "true"), label=label, value=value is True)
    if setting.kind == "choice":
        return choice(key, label, setting.choices, shown, lambda text: write(setting.parse(text)))
    return field_for(key, label, shown, lambda text: write(setting.parse(text)), "not set")


def drawing(key: str, shapes: Iterable[Shape], width: float, height: float) -> Control:
    """Its words, in the order of their drawing, are there for a screen reader."""
    drawn = list(shapes)
    words = " ".join(shape.text for shape in drawn if isinstance(shape, Text))
    return _control("drawing", key, shapes=encoded(drawn), size=[round(width), round(height) + 1], label=words)


def typeset(key: str, column: Column) -> Control:
    return drawing(key, column.shapes, column.width, column.height)


def row(key: str, *members: Control) -> Control:
    acts = {name: act for member in members for name, act in member.acts.items()}
    return Control({"kind": "row", "key": key, "children": [member.record for member in members]}, acts)
