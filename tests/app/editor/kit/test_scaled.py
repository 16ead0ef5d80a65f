import ast
from pathlib import Path

from wiregrad import editor
from wiregrad.editor.kit import scaled

MEASURING = {name for name in vars(scaled) if name.startswith(("get_", "set_y"))}
MEASURING |= {"add_theme_style", "add_window", "window", "get_item_state", "set_item_pos", "set_item_width"}


def unscaled_calls(source):
    for call in ast.walk(ast.parse(source)):
        match call:
            case ast.Call(ast.Attribute(ast.Name("dpg"), name), _, options) if not name.endswith("_viewport"):
                if name in MEASURING or any(option.arg in scaled.SIZES for option in options):
                    yield name


def test_no_size_reaches_the_toolkit_unscaled():
    assert set(unscaled_calls("dpg.group(indent=4); dpg.group(); dpg.get_mouse_pos()")) == {"group", "get_mouse_pos"}
    files = [file for file in Path(editor.__file__).parent.rglob("*.py") if file.name != "scaled.py"]
    assert [(file.name, name) for file in files for name in unscaled_calls(file.read_text("utf-8"))] == []
