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

    def probe(self) -> dict[str, tuple[float, float]] | None:
        """A point on each entry."""
        if not self.is_open:
            return None
        left, top = dpg.get_item_pos(self._window)
        items = dpg.get_item_children(self._window, 1)
        return {dpg.get_item_label(item): (left + 40, top + dpg.get_item_pos(item)[1] + 7) for item in items}

    def close(self) -> None:
        dpg.hide_item(self._window)
