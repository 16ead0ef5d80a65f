"""The menu bar, made from commands."""

from collections.abc import Sequence

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command
from wiregrad.editor.kit import widgets
from wiregrad.editor.kit.widgets import Item


class MenuBar:
    """A menu is tagged like "menu.File/Export", and an item like "menu.File/Save"."""

    def __init__(self, order: Sequence[str], sections: Sequence[Sequence[Command]]) -> None:
        """Within a menu, a line parts the commands of one section from those of the next."""
        self._bar = dpg.add_menu_bar()
        self._items: dict[Item, Command] = {}
        wanted = [command.menu.partition("/")[0] for section in sections for command in section]
        for name in sorted(dict.fromkeys(wanted), key=order.index):
            self._menu(name)
        for section in sections:
            for name in {command.menu.partition("/")[0] for command in section}:
                if dpg.get_item_children(self._menu(name), 1):
                    dpg.add_separator(parent=self._menu(name))
            self._add(section)

    @property
    def commands(self) -> list[Command]:
        return list(self._items.values())

    def refill(self, menu: str, commands: Sequence[Command]) -> None:
        for item in dpg.get_item_children(self._menu(menu), 1):
            dpg.delete_item(item)
        self._items = {item: command for item, command in self._items.items() if command.menu != menu}
        self._add(commands)

    def update(self) -> bool:
        for item, command in self._items.items():
            dpg.configure_item(item, enabled=command.enabled())
            if command.checked:
                dpg.set_value(item, command.checked())
        return False

    def _menu(self, name: str) -> str:
        tag = f"menu.{name}"
        if not dpg.does_item_exist(tag):
            outer, _, label = name.rpartition("/")
            dpg.add_menu(label=label, tag=tag, parent=self._menu(outer) if outer else self._bar)
        return tag

    def _add(self, commands: Sequence[Command]) -> None:
        for command in commands:
            tag = widgets.safe_text(f"menu.{command.menu}/{command.title}")
            item = dpg.add_menu_item(
                label=widgets.safe_label(command.title),
                tag=0 if dpg.does_item_exist(tag) else tag,
                shortcut=command.keys[0] if command.keys else "",
                check=command.checked is not None,
                callback=lambda _item, _value, chosen: chosen.run_if_enabled(),
                user_data=command,
                parent=self._menu(command.menu),
            )
            self._items[item] = command
            if command.help:
                widgets.tooltip(item, command.help)
