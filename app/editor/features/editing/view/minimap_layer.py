"""Paints the minimap. Panning repaints only the frame that marks the view."""

from wiregrad.editor.canvas.minimap import Minimap
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.kit.painter import Painter
from wiregrad.editor.kit.widgets import Item


class MinimapLayer:
    def __init__(self, drawlist: Item, workspace: Workspace, minimap: Minimap) -> None:
        self._workspace, self._minimap = workspace, minimap
        self._picture, self._window = Painter(drawlist), Painter(drawlist)
        self._content: object = None
        self._view: object = None

    def paint(self) -> None:
        session, rect = self._workspace.session, self._minimap.rect
        content = rect and (rect, session.revision, session.selection)
        if content != self._content:
            self._content = content
            self._picture.paint(self._minimap.picture() if rect else ())
        if (view := content and (content, self._workspace.camera)) != self._view:
            self._view = view
            self._window.paint([self._minimap.window()] if rect else ())
