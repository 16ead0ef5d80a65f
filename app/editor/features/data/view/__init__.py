"""A dataset's sections in the inspector."""

from collections.abc import Callable

from wiregrad.editor.features.data.actions import DataActions
from wiregrad.editor.features.data.view.section import DataSection
from wiregrad.editor.features.editing.view.canvas import CanvasView
from wiregrad.editor.features.inspector.view.page import Inspector
from wiregrad.editor.features.runs.studies import Studies
from wiregrad.editor.kit.workbench import Workbench
from wiregrad.engine.authoring import catalog


def install(bench: Workbench) -> DataActions:
    canvas = bench.find(CanvasView)
    actions = DataActions(bench.session, bench.files, bench.prompts, canvas.fit_all)
    studies = bench.find(Studies)

    def complete(entry: catalog.Entry, add: Callable[[catalog.Entry], object]) -> None:
        def add_and_show(chosen: catalog.Entry) -> None:
            add(chosen)
            if chosen is not entry:  # A file was picked, and the inspector has its columns and its faults.
                bench.side.show("Inspector")

        actions.complete(entry, add_and_show)

    canvas.complete = complete
    bench.add_commands(actions.commands(canvas.add))
    bench.each_frame.append(actions.update)
    bench.find(Inspector).add("settings", lambda session: DataSection(session, actions, studies))
    return actions
