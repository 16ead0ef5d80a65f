import pytest

from support.window_display import Display
from wiregrad.editor.shell import launch
from wiregrad.graph.errors import WiregradError
from wiregrad.user_folders import FOLDER_VARIABLE


@pytest.fixture(autouse=True)
def no_display(monkeypatch, tmp_path):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))


def test_no_display_gives_advice():
    with pytest.raises(WiregradError, match=r"needs a display.*need no window"):
        launch.open_editor(None)


def test_a_display_without_opengl_gives_advice(monkeypatch):
    display = Display((320, 200), "-extension", "GLX")
    monkeypatch.setenv("DISPLAY", display.name)
    try:
        with pytest.raises(WiregradError, match=r"GLX.*OpenGL"):
            launch.check_display()
    finally:
        display.close()


def test_a_bad_file_is_refused_before_any_window(tmp_path):
    (tmp_path / "bad.wg.json").write_text("[]")
    with pytest.raises(WiregradError, match=r"bad\.wg\.json: not a Wiregrad graph"):
        launch.open_editor(tmp_path / "bad.wg.json")
