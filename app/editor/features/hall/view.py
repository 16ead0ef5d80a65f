"""The hall view, which takes the place of the canvas and all the panels."""

import time

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.session import Session
from wiregrad.editor.draw import theme
from wiregrad.editor.draw.theme import THEME
from wiregrad.editor.features.exporting.exports import Exports
from wiregrad.editor.features.hall.hall import Hall
from wiregrad.editor.features.stepping.view.step_bar import StepBar
from wiregrad.editor.kit import style
from wiregrad.editor.kit.easel import Easel
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.workbench import Workbench


class HallView(Panel):
    def __init__(self, session: Session, hall: Hall) -> None:
        self._session, self.hall = session, hall
        dpg.bind_item_theme(dpg.top_container_stack(), style.make_theme({"ChildBg": THEME.background}))
        self.easel = Easel("hall")

    @property
    def is_in_use(self) -> bool:
        return self.hall.is_on

    def update(self) -> bool:
        session, hall, now = self._session, self.hall, time.monotonic()
        if not hall.is_on or session.is_provisional:
            return False
        progress = hall.progress(now)
        self.easel.show((session.revision, progress, theme.current()), lambda: hall.shapes(self.easel.size, progress))
        return progress < 1


def install(bench: Workbench) -> HallView:
    hall = Hall(bench.session, bench.find(StepBar).stepper, lambda: bench.appearance.is_presenting)
    help = "The graph as on a blackboard, large enough for the back row"
    bench.add_commands(
        [
            Command("Teach", "Hall view", ("Shift+H",), hall.toggle, checked=lambda: hall.is_on, help=help),
            Command("", "", ("Esc",), hall.toggle, lambda: hall.is_on),
        ],
        apart=False,
    )
    bench.find(Exports).is_in_hall = lambda: hall.is_on
    bench.each_frame.append(lambda: hall.follow(time.monotonic()))
    return bench.fill("hall", lambda: HallView(bench.session, hall))
