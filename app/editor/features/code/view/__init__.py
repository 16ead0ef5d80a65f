"""The Code page."""

from wiregrad.editor.features.code.view.page import TITLE, CodePage
from wiregrad.editor.features.exporting.exports import Exports
from wiregrad.editor.kit.workbench import Workbench


def install(bench: Workbench) -> CodePage:
    page = bench.side.add(TITLE, lambda: CodePage(bench.session, bench.side, bench.find(Exports)))
    bench.add_commands(page.commands)
    return page
