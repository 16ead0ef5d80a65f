"""The menu that a right click opens."""

from collections.abc import Sequence

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.graph.node import Point


class ContextMenu:
    def __init__(self) -> None:
        self._window = scaled.add_window(popup=True, show=False, autosize=True, min_size=(170, 1), no_move=True)

    @property
    def is_open(self) -> bool:
        return bool(dpg.is_item_shown(self._window))

    def open(self, at: Point, commands: Sequence[Command]) -> None:
        dpg.delete_item(self._window, children_only=True)
        for command in commands:
            dpg.add_menu_item(
                label=widgets.safe_label(command.title),
                shortcut=next(iter(command.keys), ""),
                enabled=command.enabled(),
                check=command.checked is not None,
                default_value=bool(command.checked and command.checked()),
                callback=lambda _sender, _data, chosen: chosen.run_if_enabled(),
                user_data=command,
                parent=self._window,
            )
        # The toolkit would let a popup with a place of its own run off the window.
        top = min(at[1], scaled.get_viewport_client_height() - style.ROW_HEIGHT * len(commands))
        scaled.configure_item(self._window, show=True, pos=(round(at[0]) + 2, round(top) + 2))

    def close(self) -> None:
        dpg.hide_item(self._window)
