"""Gives each panel its place in the window."""

from wiregrad.editor.kit import scaled, style
from wiregrad.editor.kit.grips import ColumnGrips
from wiregrad.editor.kit.places import HIDDEN, STATUS_HEIGHT, Place, Sizes, with_panels, without_panels
from wiregrad.editor.kit.workbench import Workbench

_LEAST_SIZE = (800, 500)


class Panels:
    def __init__(self, bench: Workbench) -> None:
        self._bench, self._panels = bench, bench.panels
        self._grips = ColumnGrips(bench.sizes)
        self.places: dict[str, Place] = {}

    def arrange(self) -> bool:
        """True if anything has moved."""
        self._grips.follow(self._bench.side.size_name)
        places = {"hall": HIDDEN} | self._wanted_places()
        if places == self.places:
            return False
        self.places = places
        self._grips.place(
            places,
            bool(self._panels["lesson"].width),
            self._bench.appearance.hides_panels or self._panels["hall"].is_in_use,
        )
        for name, (left, top, width, height) in places.items():
            scaled.configure_item(f"shell.{name}", pos=(left, top), width=width, height=height, show=height > 0)
            if height > 0:
                self._panels[name].resize(width, height)
        return True

    def _wanted_places(self) -> dict[str, Place]:
        bench, panels = self._bench, self._panels
        width, height = map(max, (scaled.get_viewport_client_width(), scaled.get_viewport_client_height()), _LEAST_SIZE)
        bars = [panels[name].height_within(height) for name in ("time", "stepper", "training")]
        shows, side, lesson = bench.arrangements.shows, bench.side, panels["lesson"].width
        is_wide = side.front_share and shows("side") and bench.arrangements.name != "all"
        has_left = bool(lesson) or (shows("palette") and not is_wide)
        columns = bench.sizes.columns(width, lesson, side.size_name, side.front_share, has_left)
        sizes = Sizes._make((style.ROW_HEIGHT, *bars, STATUS_HEIGHT, *columns))
        if panels["hall"].is_in_use:
            places = without_panels(width, height, sizes._replace(time=0), ())
            return places | {"hall": places["canvas"], "canvas": HIDDEN}
        if bench.appearance.hides_panels:
            return without_panels(width, height, sizes, {name for name, panel in panels.items() if panel.is_in_use})
        sizes = sizes._replace(side=sizes.side * shows("side"), training=sizes.training * shows("training"))
        places = with_panels(width, height, sizes)
        return places | self._divided(places["palette"])

    def _divided(self, column: Place) -> dict[str, Place]:
        """The lesson stands above the palette."""
        left, top, width, height = column
        upper = self._panels["lesson"].height_within(height) if height else 0
        return {"lesson": (left, top, width, upper), "palette": (left, top + upper + 1, width, height - upper - 1)}
