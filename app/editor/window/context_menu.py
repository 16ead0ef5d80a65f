"""The menu that a right click opens."""

from collections.abc import Iterable

import dearpygui.dearpygui as dpg

from wiregrad.editor.commands import Command


class ContextMenu:
    def __init__(self) -> None:
        self._window = dpg.add_window(popup=True, show=False, autosize=True, min_size=(170, 1), no_move=True)

    @property
    def is_open(self) -> bool:
        return bool(dpg.is_item_shown(self._window))

    def open(self, commands: Iterable[Command]) -> None:
        dpg.delete_item(self._window, children_only=True)
        for command in commands:
            dpg.add_menu_item(
                tag=f"context.{command.title}",
                label=command.title,
                shortcut=next(iter(command.shortcuts), ""),
                enabled=command.enabled(),
                check=command.checked is not None,
                default_value=bool(command.checked and command.checked()),
                callback=lambda _sender, _data, chosen: chosen.run(),
                user_data=command,
                parent=self._window,
            )
        dpg.show_item(self._window)

    def close(self) -> None:
        dpg.hide_item(self._window)
