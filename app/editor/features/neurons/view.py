"""The Neurons tab. It is there only for a small dense network."""

from functools import partial

import dearpygui.dearpygui as dpg

from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.refreshing import Refreshed, frozen
from wiregrad.editor.draw import theme
from wiregrad.editor.features.neurons.diagram import Diagram
from wiregrad.editor.kit import style, widgets
from wiregrad.editor.kit.easel import Easel
from wiregrad.editor.kit.panel import Panel
from wiregrad.editor.kit.style import THEME
from wiregrad.editor.kit.workbench import Workbench
from wiregrad.engine.teaching.names import unique_name
from wiregrad.engine.train.neurons import Chain, Units, chain_of, units_of

_TAB = "neurons"
_WEIGHTS, _GRADIENTS = "Weights", "Gradients"


class NeuronsPage(Panel):
    wants_room = True

    def __init__(self, bench: Workbench) -> None:
        self._session, self._tabs = bench.session, bench.tabs
        self.chain: Chain | None = None
        self.diagram: Diagram | None = None
        self._lowered: object = None
        self._units = Refreshed[list[Units]](bench.session, "neurons")
        with dpg.group(horizontal=True):
            dpg.add_radio_button([_WEIGHTS, _GRADIENTS], tag="neurons.lines", default_value=_WEIGHTS, horizontal=True)
            widgets.text("", THEME.muted, style.SMALL, tag="neurons.caption")
        self.easel = Easel("neurons.diagram")

    def update(self) -> bool:
        session, easel = self._session, self.easel
        if session.is_provisional:
            return False
        if session.trace.lowered is not self._lowered:
            self._lowered, self.chain = session.trace.lowered, chain_of(session.document, session.trace.lowered)
            self._units.forget()
            self._tabs.offer(_TAB, bool(self.chain))
        if not ((chain := self.chain) and self._tabs.is_on_show(_TAB)) or session.trace.faults:
            return False
        is_due = self._units.ask(None, session.trace, lambda: partial(units_of, chain, frozen(session)[1]))
        if layers := self._units.answer:
            shows_gradients = dpg.get_value("neurons.lines") == _GRADIENTS and not session.hides_gradients
            diagram = self.diagram
            if not (
                diagram
                and diagram.layers is layers
                and (diagram.rect, diagram.shows_gradients) == (easel.rect, shows_gradients)
            ):
                names = [unique_name(session.document, layer.path) for layer in layers]
                self.diagram = diagram = Diagram(layers, names, easel.rect, shows_gradients)
                dpg.set_value("neurons.caption", widgets.safe_text(_caption(layers[0])))
            unit = diagram.unit_at(easel.pointer)
            easel.show((diagram, theme.current()), diagram.shapes)
            easel.mark((diagram, theme.current(), unit), partial(diagram.marks, unit))
        return is_due


def _caption(inputs: Units) -> str:
    names = [*inputs.names] or [f"feature {number}" for number in range(len(inputs.responses))]
    plane = " and ".join(f"{name} {way}" for name, way in zip(names, ("across", "up"), strict=False))
    return f"Each square is a unit's response, with {plane}" + ", and the rest at their means" * (len(names) > 2) + "."


def install(bench: Workbench) -> NeuronsPage:
    page = bench.tabs.add(_TAB, "Neurons", lambda: NeuronsPage(bench))
    bench.tabs.offer(_TAB, False)
    about = "A small dense network as units and connections"
    command = Command("View", "Neurons", (), partial(bench.tabs.show, _TAB), lambda: bool(page.chain), help=about)
    bench.add_commands([command], apart=False)
    return page
