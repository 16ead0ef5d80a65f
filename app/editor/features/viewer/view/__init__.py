"""The Viewer page, and the commands that choose an example."""

from functools import partial

from wiregrad.editor.core.commands import Command
from wiregrad.editor.features.editing.view.canvas import CanvasView
from wiregrad.editor.features.viewer.choosing import TITLES, Chooser
from wiregrad.editor.features.viewer.view.page import TITLE, ViewerPage
from wiregrad.editor.kit.workbench import Workbench
from wiregrad.engine.train.examples import Origin


def install(bench: Workbench) -> ViewerPage:
    chooser = Chooser(bench.session, bench.files, bench.prompts)
    page = bench.side.add(TITLE, lambda: ViewerPage(bench.session, bench.side, chooser))
    bench.find(CanvasView).open_viewer = page.open

    def begin(origin: Origin) -> None:
        page.open()
        chooser.begin(origin)

    def has_data() -> bool:
        return chooser.dataset is not None

    def is_offered(origin: Origin) -> bool:
        return origin in chooser.origins

    menu, about = "View/Example", "The selected node's value and gradient, large"
    bench.add_commands(
        [
            Command("View", "Viewer", ("V",), page.toggle, checked=lambda: page.is_in_use, help=about),
            Command(menu, "Next row", ("E",), partial(chooser.step, 1), has_data),
            Command(menu, "Previous row", ("Shift+E",), partial(chooser.step, -1), has_data),
            *(Command(menu, title, (), partial(begin, key), partial(is_offered, key)) for key, title in TITLES.items()),
        ]
    )
    return page
