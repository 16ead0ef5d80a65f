"""Which part of the graph is in view. *World* points are those of the file; *screen* points are canvas pixels."""

from __future__ import annotations

from dataclasses import dataclass, replace

from wiregrad.editor.draw.geometry import Rect
from wiregrad.graph.node import Point

LEAST_ZOOM, GREATEST_ZOOM = 1e-4, 4.0


@dataclass(frozen=True, slots=True)
class Camera:
    width: float = 800
    height: float = 600
    origin: Point = (0.0, 0.0)
    """The world point at the top left of the screen."""
    zoom: float = 1.0

    @property
    def screen(self) -> Rect:
        return Rect(0, 0, self.width, self.height)

    @property
    def view(self) -> Rect:
        return Rect(*self.origin, *self.to_world((self.width, self.height)))

    def to_world(self, point: Point) -> Point:
        return self.origin[0] + point[0] / self.zoom, self.origin[1] + point[1] / self.zoom

    def to_screen(self, point: Point) -> Point:
        return (point[0] - self.origin[0]) * self.zoom, (point[1] - self.origin[1]) * self.zoom

    def rect_to_screen(self, rect: Rect) -> Rect:
        return Rect.at(self.to_screen(rect.corner), rect.width * self.zoom, rect.height * self.zoom)

    def pinned(self, world: Point, screen: Point) -> Camera:
        """Panned so that a world point lies at a screen point."""
        return replace(self, origin=(world[0] - screen[0] / self.zoom, world[1] - screen[1] / self.zoom))

    def zoomed(self, factor: float, about: Point) -> Camera:
        zoom = min(GREATEST_ZOOM, max(LEAST_ZOOM, self.zoom * factor))
        return replace(self, zoom=zoom).pinned(self.to_world(about), about)

    def framing(self, world: Rect, screen: Rect, greatest_zoom: float) -> Camera:
        zoom = min(greatest_zoom, max(screen.width, 1) / world.width, max(screen.height, 1) / world.height)
        return replace(self, zoom=max(LEAST_ZOOM, zoom)).pinned(world.centre, screen.centre)
