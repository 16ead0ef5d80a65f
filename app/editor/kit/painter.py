"""Draws shapes on one layer of a drawlist."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from weakref import WeakSet

import dearpygui.dearpygui as dpg
import numpy as np
from numpy.typing import NDArray

from wiregrad.editor.draw.camera import Camera
from wiregrad.editor.draw.shapes import Box, Cells, Disc, Line, Shape, Stroke, Text, Triangle
from wiregrad.editor.draw.text import text_width
from wiregrad.editor.draw.theme import CLEAR, shown
from wiregrad.editor.kit import scaled, style
from wiregrad.editor.kit.widgets import Item, safe_text
from wiregrad.graph.node import Point

_ON_SCREEN = Camera()
_LEAST_TEXT_PIXELS = 5
_MOST_TEXELS = 320


class Painter:
    def __init__(self, drawlist: Item) -> None:
        self._layer = dpg.add_draw_node(parent=dpg.add_draw_layer(parent=drawlist))
        self._textures: dict[object, Item] = {}
        self._used: set[object] = set()
        self.count = 0
        self.painted: tuple[list[Shape], Camera] = [], _ON_SCREEN
        self._drawn_from: Point = _ON_SCREEN.origin
        _painters.add(self)

    @cached_property
    def _registry(self) -> Item:
        registry: Item = dpg.add_texture_registry()
        return registry

    @property
    def exists(self) -> bool:
        return bool(dpg.does_item_exist(self._layer))

    def paint(self, shapes: Iterable[Shape], camera: Camera = _ON_SCREEN) -> None:
        """Replace what the layer shows."""
        dpg.delete_item(self._layer, children_only=True)
        self._used, self.count = set(), 0
        self.painted = list(shapes), camera
        self._drawn_from = camera.origin
        self.slide(camera)
        in_pixels = replace(camera, zoom=camera.zoom * scaled.factor)
        for shape in self.painted[0]:
            self._draw(shape, in_pixels)
            self.count += 1
        for key in self._textures.keys() - self._used:
            dpg.delete_item(self._textures.pop(key))

    def slide(self, camera: Camera) -> None:
        """Follow a pan without drawing anew. By whole pixels, which keeps text crisp."""
        self.painted = self.painted[0], camera
        shift = [round(points * scaled.factor) for points in camera.to_screen(self._drawn_from)]
        dpg.apply_transform(self._layer, dpg.create_translation_matrix(shift))

    def _draw(self, shape: Shape, camera: Camera) -> None:
        place, zoom, layer = camera.to_screen, camera.zoom, self._layer
        match shape:
            case Text():
                self._write(shape, camera)
            case Box(rect, fill, radius, outline, thickness):
                dpg.draw_rectangle(
                    place(rect[:2]),
                    place(rect[2:]),
                    fill=shown(fill),
                    color=shown(outline),
                    rounding=radius * zoom,
                    thickness=thickness * zoom,
                    parent=layer,
                )
            case Disc(centre, radius, fill):
                dpg.draw_circle(place(centre), radius * zoom, fill=shown(fill), color=CLEAR, segments=16, parent=layer)
            case Line(points, colour, thickness):
                dpg.draw_polyline([*map(place, points)], color=shown(colour), thickness=thickness * zoom, parent=layer)
            case Stroke(curve, colour, thickness):
                width = max(1.0, thickness * zoom)
                dpg.draw_bezier_cubic(
                    *map(place, curve), color=shown(colour), thickness=width, segments=48, parent=layer
                )
            case Triangle(points, fill):
                dpg.draw_triangle(*map(place, points), fill=shown(fill), color=shown(fill), thickness=0.5, parent=layer)
            case Cells(rect, pixels):
                texels = _texels_per_cell(pixels, (rect.height * zoom, rect.width * zoom))
                texture, inset = self._texture(pixels, texels), _inset(pixels, texels)
                dpg.draw_image(texture, place(rect[:2]), place(rect[2:]), parent=layer, **inset)

    def _write(self, text: Text, camera: Camera) -> None:
        size = math.floor(text.size * camera.zoom + 0.25)  # Rounded up, a long line would outgrow its box.
        if size < _LEAST_TEXT_PIXELS:
            return
        x, y = camera.to_screen(text.at)
        corner = round(x - text.align * text_width(text.text, size, text.bold, text.face)), round(y - size / 2)
        item = dpg.draw_text(corner, safe_text(text.text), size=size, color=shown(text.colour), parent=self._layer)
        dpg.bind_item_font(item, style.CANVAS_BOLD if text.bold else style.CANVAS_FACES[text.face])

    def _texture(self, pixels: NDArray[np.uint8], texels: tuple[int, ...]) -> Item:
        key = pixels.shape, texels, pixels.tobytes()
        if key not in self._textures:
            # Textures are smoothed as they are stretched, so each cell has to be many texels wide.
            down, across = texels
            image = (pixels.astype(np.float32) / 255).repeat(down, axis=0).repeat(across, axis=1)
            height, width = image.shape[:2]
            self._textures[key] = dpg.add_static_texture(width, height, image.ravel(), parent=self._registry)
        self._used.add(key)
        return self._textures[key]


_painters: WeakSet[Painter] = WeakSet()


def repaint_all() -> None:
    """After a change of theme or of size."""
    for painter in _painters:
        if painter.exists:
            painter.paint(*painter.painted)


def _texels_per_cell(pixels: NDArray[np.uint8], size: tuple[float, float]) -> tuple[int, ...]:
    sides = zip(pixels.shape, size, strict=False)
    return tuple(max(1, round(min(side, _MOST_TEXELS) / cells)) if cells > 1 else 2 for cells, side in sides)


def _inset(pixels: NDArray[np.uint8], texels: tuple[int, ...]) -> dict[str, tuple[float, float]]:
    """Half a texel off each edge, which would otherwise blend with the opposite one."""
    v, u = (0.5 / (cells * each) for cells, each in zip(pixels.shape, texels, strict=False))
    return {"uv_min": (u, v), "uv_max": (1 - u, 1 - v)}
