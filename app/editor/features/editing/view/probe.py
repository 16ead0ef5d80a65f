"""Where things lie on the canvas, for window tests."""

from collections.abc import Callable
from typing import Any

from wiregrad.editor.canvas import breadcrumbs, readouts
from wiregrad.editor.canvas.controller import Controller
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.draw.geometry import Rect
from wiregrad.graph.node import Point


def whereabouts(workspace: Workspace, controller: Controller, in_window: Callable[[Point], Point]) -> dict[str, Any]:
    """Points and rectangles (x, y, width, height) are in the window's pixels. Only what is in view is listed."""
    board, camera, scene = workspace.board, workspace.camera, controller.scene

    def point(world: Point) -> Point:
        return in_window(camera.to_screen(world))

    def rect(world: Rect) -> list[float]:
        return [*point(world.corner), world.width * camera.zoom, world.height * camera.zoom]

    nodes = {
        box.path: {
            "rect": rect(box.rect),
            "header": point((box.rect.centre[0], box.rect.top + 12)),
            "number": box.number_field and rect(box.number_field),
            "inputs": [point(box.input_point(port)) for port in box.inputs],
            "outputs": [point(box.output_point(source)) for source in box.outputs],
            "ports": list(box.inputs),
            "sources": box.outputs,
            "skipped": box.is_skipped,
            "trouble": readouts.trouble(board, box.path),
        }
        for box in board.nodes_in(camera.view)[:200]
    }
    wires = [
        {
            "from": art.wire.source,
            "to": art.wire.path,
            "port": art.wire.port,
            "label": readouts.wire_text(art.reading),
            "rect": rect(scene.labels.get(art.wire) or Rect.about(art.curve.point(0.5), 0, 0)),
        }
        for art in scene.wires
    ]
    return {
        "rect": rect(camera.view),
        "zoom": camera.zoom,
        "scope": board.scope,
        "crumbs": {crumb.title: in_window(crumb.rect.centre) for crumb in breadcrumbs.trail(board, camera)},
        "stale": board.is_stale,
        "detail": scene.detail.name,
        "nodes": nodes,
        "wires": wires,
        "minimap": (corner := controller.minimap.rect) and [*in_window(corner.corner), corner.width, corner.height],
    }
