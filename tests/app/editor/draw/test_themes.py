from itertools import pairwise

import numpy as np
import pytest

from wiregrad.editor.canvas import look
from wiregrad.editor.core.storage.preferences import THEMES, Preferences
from wiregrad.editor.draw import colours, theme
from wiregrad.editor.draw.theme import THEME, shown
from wiregrad.engine.authoring import catalog

READABLE, LEGIBLE = 4.5, 3.0  # The Web Content Accessibility Guidelines' ratios for body text and for large text.
SURFACES = ("background", "bar", "panel", "raised", "field")


@pytest.fixture(params=THEMES)
def each_theme(request):
    theme.use(request.param)
    yield
    theme.use(THEMES[0])


def contrast(ink, paper):
    darker, lighter = sorted(colours.luminance(shown(colour)) for colour in (ink, paper))
    return (lighter + 0.05) / (darker + 0.05)


def test_contrast_is_measured_as_the_guidelines_do():
    white = (255, 255, 255, 255)
    assert contrast((0, 0, 0, 255), white) == pytest.approx(21)
    assert contrast((118, 118, 118, 255), white) == pytest.approx(4.54, abs=0.01)


@pytest.mark.usefixtures("each_theme")
def test_text_can_be_read_on_whatever_it_is_written_on():
    inks = ("text", "muted", "link", "selection", "good", "warning", "error")
    named = [(ink, paper, READABLE) for ink in inks for paper in SURFACES]
    named += [("faint", paper, LEGIBLE) for paper in SURFACES]
    named += [("text", paper, READABLE) for paper in ("control", "hovered", "pressed")]
    named += [(ink, "alarm", READABLE) for ink in ("text", "muted", "good", "warning")]
    named += [("on_accent", paper, READABLE) for paper in ("accent", "error_fill")]
    assert [pair for pair in named if contrast(getattr(THEME, pair[0]), getattr(THEME, pair[1])) < pair[2]] == []

    headers = {*map(look.entry_colour, catalog.entries()), look.LOSS, look.IDLE_HEADER, look.WARNING_FILL}
    assert [fill for fill in headers if contrast(THEME.on_accent, fill) < READABLE] == []
    assert min(contrast(ink, look.NOTE) for ink in (THEME.text, THEME.muted)) >= READABLE
    assert (
        min(
            contrast(look.gradient_ink(grad), THEME.raised)
            for size in np.logspace(-4, 2, 25)
            for grad in map(np.array, (size, -size, [size]))
        )
        >= READABLE
    )
    cells = map(tuple, colours.heat_colours(np.append(np.linspace(-1, 1, 41), np.nan)[None])[0].tolist())
    assert min(contrast(colours.ink_on(cell), cell) for cell in cells) >= 4.2


@pytest.mark.usefixtures("each_theme")
@pytest.mark.parametrize("sign", [-1, 0, 1])
def test_a_greater_gradient_stands_out_more_even_without_hue(sign):
    ratios = [contrast(colours.gradient_colour(level, sign), THEME.background) for level in np.linspace(0, 1, 17)]
    assert ratios[0] > 2
    assert all(weaker < stronger for weaker, stronger in pairwise(ratios))


def test_the_theme_and_the_size_are_remembered_beside_the_recent_files(tmp_path):
    file = tmp_path / "preferences.json"
    one, other = Preferences(file), Preferences(file)
    one.choose_theme("light")
    other.remember(tmp_path / "a.wg.json")
    one.choose_scale(250)
    later = Preferences(file)
    assert (later.theme, later.scale, later.recent) == ("light", 250, (tmp_path / "a.wg.json",))


@pytest.mark.parametrize("text", ['{"theme": [], "scale": 1e9}', "[1]", "null", "{"])
def test_damaged_preferences_give_the_defaults(tmp_path, text):
    (tmp_path / "preferences.json").write_text(text)
    preferences = Preferences(tmp_path / "preferences.json")
    assert (preferences.theme, preferences.scale) == ("dark", 100)
