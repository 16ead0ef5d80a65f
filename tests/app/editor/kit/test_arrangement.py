from itertools import combinations

import pytest

from wiregrad.editor.core.storage.preferences import Preferences
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.kit.places import Sizes, with_panels, without_panels

OPTIONAL = ("lesson", "side", "training", "status")


@pytest.mark.parametrize("size", [(1280, 720), (1920, 1080), (3840, 2160)])
@pytest.mark.parametrize("training", [190, 330])
def test_the_parts_fill_the_window_and_none_covers_another(size, training):
    sizes = Sizes(menu=25, time=37, stepper=37, training=training, status=29, palette=350, side=300)
    choices = [kept for count in range(5) for kept in combinations(OPTIONAL, count)]
    for places in (with_panels(*size, sizes), *(without_panels(*size, sizes, kept) for kept in choices)):
        rects = [Rect.at(place[:2], *place[2:]) for place in places.values() if place[3]]
        assert Rect.around(rects) == (0, 26, *size)
        assert not any(a.meets(b) for a, b in combinations(rects, 2))
        assert sum(rect.width * rect.height for rect in rects) > 0.99 * size[0] * (size[1] - 26)


@pytest.mark.parametrize(("height", "scale"), [(720, 100), (1440, 100), (1600, 150), (2100, 200)])
def test_the_scale_suits_the_screen_until_one_is_chosen(tmp_path, height, scale):
    preferences = Preferences(tmp_path / "preferences.json")
    preferences.suit_screen(height)
    assert preferences.scale == scale
    preferences.choose_scale(125)
    preferences.choose_window((1500, 900))
    later = Preferences(tmp_path / "preferences.json")
    later.suit_screen(height)
    assert (later.scale, later.window) == (125, (1500, 900))
