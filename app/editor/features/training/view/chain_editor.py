"""The editor for a chain of optimizer rules: the file's, or one weight's own."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.run import chains
from wiregrad.editor.core.session import Session
from wiregrad.editor.kit import scaled, style, widgets
from wiregrad.editor.kit.form import Form
from wiregrad.editor.kit.settings_form import SettingRows
from wiregrad.editor.kit.style import THEME
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ops.optimizers import PRESETS, RULES, Rule, chain_formula
from wiregrad.graph.document import Chain, Edit
from wiregrad.graph.errors import quote

_TITLE_WIDTH = 104
_MENU_PITCH = style.FONT_SIZE + 6
_BUTTON_WIDTH = 20
_BUTTONS_WIDTH = 3 * _BUTTON_WIDTH + 4
_EXPLANATION = (
    "Choose an optimizer to start from. The gradient passes through its rules from top to bottom, "
    "and what comes out is subtracted from each weight."
)


class ChainEditor(Form):
    """Edits the file's chain, or that of the weight which a subclass gives as its `subject`."""

    def __init__(self, session: Session, tag: str) -> None:
        super().__init__(session)
        self._tag = tag
        self._unfolded: set[str] = set()
        """The rules whose several settings are on show."""
        self._narrow = style.make_theme(metrics={"FramePadding": (2, 5)})
        with scaled.window(popup=True, show=False, min_size=(10, 10)) as self._menu:
            for name, rule in RULES.items():
                item = dpg.add_selectable(label=rule.title, tag=f"{tag}.add.{name}", callback=partial(self._add, name))
                widgets.tooltip(item, rule.help)

    def layout(self, path: str | None) -> object:
        chain = chains.chain_of(self.session.document, path)
        if chain is None:
            return None
        return [(rule.get("rule"), [name for name in rule if name not in _known(rule)]) for rule in chain]

    def build(self) -> None:
        with scaled.group(horizontal=True, horizontal_spacing=2):
            presets = self.choice(
                {title: title for title in PRESETS},
                lambda: chains.preset_of(self._chain()) or "Custom optimizer",
                lambda title: self._replace(PRESETS[title]),
                tag=f"{self._tag}.preset",
                width=-_BUTTONS_WIDTH - 2,
            )
            widgets.tooltip(presets, _EXPLANATION)
            add = widgets.button("+ Rule", self._open_menu, tag=f"{self._tag}.add", width=_BUTTONS_WIDTH)
            widgets.tooltip(add, "Add a rule or a schedule")
        for index, rule in enumerate(self._chain()):
            self._add_rule(index, rule)
        self.text(lambda: chain_formula(self._chain()), THEME.link, style.SMALL, tag=f"{self._tag}.formula")

    def _add_rule(self, index: int, spelling: Mapping[str, Any]) -> None:
        tag, rule = f"{self._tag}.{index}", chains.rule_of(spelling)
        rows = SettingRows(self, tag, lambda: self._chain()[index], partial(self._configure, index))

        # A rule's one main setting stands on its line.
        main = [setting for setting in rule.settings if setting.required or len(rule.settings) == 1] if rule else []
        inline = main[0] if len(main) == 1 else None
        with scaled.group(horizontal=True, horizontal_spacing=2):
            title = widgets.shortened(rule.title if rule else quote(spelling.get("rule")), _TITLE_WIDTH - 4)
            caption = widgets.text(title, THEME.text if rule else THEME.error)
            widgets.tooltip(caption, rule.help if rule else "There is no such rule.")
            with scaled.group(indent=_TITLE_WIDTH):
                if inline:
                    rows.add_widget(inline, width=-_BUTTONS_WIDTH - 2)
                elif rule:
                    widgets.button("", partial(self._fold, rule.name), tag=f"{tag}.fold", width=-_BUTTONS_WIDTH - 2)
                else:
                    scaled.add_child_window(width=-_BUTTONS_WIDTH - 2, height=style.ROW_HEIGHT, border=False)
            self._add_buttons(index, tag)
        if rule:
            others = self._add_settings([setting for setting in rule.settings if setting is not inline], rows)
            if not inline:
                self._make_foldable(others, rule, rows)
            rows.add_unknown(_known(spelling))

    def _add_settings(self, settings: list[Setting], rows: SettingRows) -> widgets.Item:
        with dpg.group(show=bool(settings)) as group:
            for setting in settings:
                with dpg.group(horizontal=True):
                    name = setting.name.replace("_", " ")
                    widgets.tooltip(widgets.text(name, THEME.muted, indent=style.PADDING), setting.help)
                    with scaled.group(indent=_TITLE_WIDTH):
                        rows.add_widget(setting, width=-_BUTTONS_WIDTH - 2)
        added: widgets.Item = group
        return added

    def _make_foldable(self, group: widgets.Item, rule: Rule, rows: SettingRows) -> None:
        def show() -> None:
            is_unfolded = rule.name in self._unfolded
            dpg.configure_item(group, show=is_unfolded)
            dpg.set_item_label(f"{rows.tag}.fold", "settings ▴" if is_unfolded else "settings ▾")

        self.on_refresh(show)

    def _fold(self, name: str) -> None:
        self._unfolded ^= {name}
        self.outdate()

    def _add_buttons(self, index: int, tag: str) -> None:
        last = len(self._chain()) - 1
        for name, sign, explanation, target, enabled in (
            ("up", "↑", "Apply this rule earlier", index - 1, index > 0),
            ("down", "↓", "Apply this rule later", index + 1, index < last),
            ("remove", "×", "Remove this rule", None, True),
        ):
            options = {"tag": f"{tag}.{name}", "width": _BUTTON_WIDTH, "enabled": enabled, "theme": self._narrow}
            self.button(sign, partial(self._move, index, target), explanation, **options)

    def _chain(self) -> Chain:
        return chains.chain_of(self.document, self.path) or ()

    def _replace(self, chain: Chain) -> Edit:
        return chains.replace_chain(self.document, self.path, chain)

    def _open_menu(self) -> None:
        # Upwards, since the button is near the bottom of the window.
        left, top = scaled.get_item_rect_min(f"{self._tag}.add")
        scaled.configure_item(self._menu, show=True, pos=(left, max(0, top - (len(RULES) + 1) * _MENU_PITCH + 4)))

    def _add(self, name: str, item: widgets.Item) -> None:
        dpg.set_value(item, False)
        self._unfolded.add(name)
        self.act(lambda: self._replace(chains.with_rule(self._chain(), name)), f"{self._tag}.add")

    def _move(self, index: int, target: int | None) -> Edit:
        return self._replace(chains.moved(self._chain(), index, target))

    def _configure(self, index: int, name: str, value: Any) -> Edit:
        return self._replace(chains.configured(self._chain(), index, name, value))


def _known(spelling: Mapping[str, Any]) -> set[str]:
    rule = chains.rule_of(spelling)
    return {"rule", *(setting.name for setting in (rule.settings if rule else ()))}
