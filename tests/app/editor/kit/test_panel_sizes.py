from wiregrad.editor.core.storage.preferences import Preferences
from wiregrad.editor.kit.panel_sizes import PanelSizes


def test_sizes_are_remembered_and_always_leave_a_canvas(tmp_path):
    sizes = PanelSizes(Preferences(tmp_path / "preferences.json"))
    sizes.drag("palette", 400)
    sizes.drag("side", 1000)
    sizes.remember()
    later = PanelSizes(Preferences(tmp_path / "preferences.json"))
    assert later.columns(2000, 0, "side", 0) == (400, 1000)
    assert later.columns(960, 0, "side", 0) == (360, 300)


def test_damaged_sizes_are_ignored(tmp_path):
    (tmp_path / "preferences.json").write_text('{"panels": {"palette": "wide", "side": null}}')
    assert PanelSizes(Preferences(tmp_path / "preferences.json")).columns(1440, 0, "side", 0) == (216, 316)
