"""Widgets generated from `Setting` declarations, for ops and optimizer rules alike."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import dearpygui.dearpygui as dpg

from wiregrad.editor.kit import widgets
from wiregrad.editor.kit.form import Form
from wiregrad.editor.kit.style import THEME
from wiregrad.engine.ir.settings import Setting
from wiregrad.graph.document import Edit


@dataclass(frozen=True)
class SettingRows:
    form: Form
    tag: str
    read: Callable[[], Mapping[str, Any]]
    write: Callable[[str, Any], Edit]
    """Sets one setting; None removes it."""

    def add(self, settings: Iterable[Setting]) -> None:
        for setting in settings:
            with self.form.row(setting.name.replace("_", " ").capitalize(), setting.help):
                self.add_widget(setting)

    def add_widget(self, setting: Setting, width: int = -1) -> None:
        tag = f"{self.tag}.{setting.name}"

        def value() -> Any:
            return self.read().get(setting.name, None if setting.required else setting.default)

        def write_text(text: str) -> Edit:
            return self.write(setting.name, setting.parse(text))

        if setting.kind == "bool":
            self.form.checkbox(lambda: value() is True, partial(self.write, setting.name), tag=tag)
        elif setting.kind == "choice":
            titles = {choice: choice for choice in setting.choices}
            self.form.choice(titles, lambda: setting.show(value()), write_text, tag=tag, width=width)
        else:
            self.form.field(lambda: setting.show(value()), write_text, tag=tag, width=width, hint="not set")

    def add_unknown(self, known: Collection[str]) -> None:
        """Settings from a hand-edited file, which can only be removed."""
        for number, name in enumerate(name for name in self.read() if name not in known):
            with dpg.group(horizontal=True):
                remove = partial(self.write, name, None)
                self.form.button("Remove", remove, "This setting is unknown", tag=f"{self.tag}.unknown.{number}")
                widgets.text(name[:80], THEME.error, wrap=0)
