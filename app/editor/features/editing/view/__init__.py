"""The canvas, its fields and menus, and the text of a note in the inspector."""

from wiregrad.editor.features.editing.view.canvas import CanvasView
from wiregrad.editor.features.editing.view.note_edit import NoteText
from wiregrad.editor.features.inspector.view.page import Inspector
from wiregrad.editor.kit.workbench import Workbench


def install(bench: Workbench) -> CanvasView:
    canvas = bench.fill("canvas", lambda: CanvasView(bench.session))
    bench.add_commands(canvas.commands)
    bench.on_settle.append(canvas.fields.finish)
    bench.expects_text.append(lambda: canvas.fields.is_open)
    bench.appearance.show_all = canvas.fit_all
    bench.find(Inspector).add("settings", NoteText)
    return canvas
