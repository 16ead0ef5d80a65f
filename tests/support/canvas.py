"""The canvas with no window."""

import json

from wiregrad.api import opened
from wiregrad.editor.canvas.actions import Actions
from wiregrad.editor.canvas.controller import Button, Controller
from wiregrad.editor.canvas.gestures import Pointer
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.core.session import Session
from wiregrad.editor.draw.shapes import Text
from wiregrad.graph import reading, writing


class Canvas:
    """Holds the given nodes, as a file spells them, or else the first example. Points are in world coordinates."""

    def __init__(self, nodes=None, loss=None):
        self.session = Session()
        if nodes is None:
            self.session.open(opened("circuit"))
        else:
            self.session.open(reading.loads(json.dumps({"wiregrad": 1, "nodes": nodes, "loss": loss})))
        self.workspace = Workspace(self.session)
        self.actions, self.controller = Actions(self.workspace), Controller(self.workspace)

    def box(self, path):
        return self.workspace.board.boxes[path]

    def inputs(self, path):
        return list(self.session.document.nodes[path].inputs.values())

    def file(self):
        return writing.dumps(self.session.document)

    def texts(self):
        return [shape.text for shape in self.controller.scene.above if isinstance(shape, Text)]

    def pointer(self, world, **keys):
        return Pointer(self.workspace.camera.to_screen(world), **keys)

    def hold(self, start, end, **keys):
        self.controller.press(Button.LEFT, self.pointer(start, **keys))
        self.controller.move(self.pointer(((start[0] + end[0]) / 2, (start[1] + end[1]) / 2), **keys))
        self.controller.move(self.pointer(end, **keys))

    def drag(self, start, end, **keys):
        self.hold(start, end, **keys)
        return self.controller.release(self.pointer(end, **keys))
