"""How large the panels around the canvas are: as the user dragged them, within what the window allows."""

from wiregrad.editor.core.storage.preferences import Preferences

_LEAST_CANVAS = 300
_LEAST_PALETTE, _GREATEST_PALETTE = 200, 420
_LEAST_SIDE = 300


class PanelSizes:
    def __init__(self, preferences: Preferences) -> None:
        self._preferences = preferences
        self._dragged = dict(preferences.panels)

    def get(self, panel: str, usual: int) -> int:
        return self._dragged.get(panel, usual)

    def drag(self, panel: str, size: float) -> None:
        self._dragged[panel] = max(0, round(size))

    def reset(self, panel: str) -> None:
        self._dragged.pop(panel, None)

    def remember(self) -> None:
        """Call it when no drag is under way. It writes only after a change."""
        if self._dragged != self._preferences.panels:
            self._preferences.choose_panels(self._dragged)

    def columns(self, width: int, lesson: int, side: str, share: int, has_left: bool = True) -> tuple[int, int]:
        """The widths on either side of the canvas. A lesson sets the left one, and a wide page has its own."""
        left = self.get("palette", 200 if width < 1400 else 216)
        left = lesson or max(min(left, _GREATEST_PALETTE, width - _LEAST_CANVAS - _LEAST_SIDE), _LEAST_PALETTE)
        left *= has_left
        usual = min(max(width * share // 100, 420), 22 * share) if share else min(max(width * 22 // 100, 300), 400)
        right = self.get(side, usual)
        return left, max(min(right, width - left - _LEAST_CANVAS), _LEAST_SIDE)
