"""Themes, the size of the interface, presentation mode, notes and pictures."""

from xml.etree import ElementTree

import numpy as np
from PIL import Image

from wiregrad import assets


def brightness(editor):
    """Of each part of the window that is on show."""
    screen = np.asarray(editor.screenshot().convert("L"))
    places = editor.evaluate("window.panels.places").values()
    return [np.median(screen[top : top + height, left : left + width]) for left, top, width, height in places if height]


def is_shown(editor, part):
    return editor.evaluate(f"dpg.is_item_shown('shell.{part}')")


def test_a_note_is_written_and_saved_in_pictures_under_a_theme_that_is_remembered(open_editor, tmp_path):
    editor = open_editor(assets.examples()["circuit"])
    assert max(brightness(editor)) < 60
    editor.menu("View", "Theme", "Light")
    assert min(brightness(editor)) > 200

    def note():
        return editor.state()["document"]["nodes"]["note"].get("text")

    x, y, width, _ = editor.state()["canvas"]["rect"]
    editor.move((x + width - 220, y + 90))
    editor.key("shift+n")
    editor.type("a < b")
    editor.key("Return")
    editor.type("and so on")
    editor.key("Escape")
    assert note() == "a < b\nand so on"
    editor.double_click(editor.state()["canvas"]["nodes"]["note"]["rect"])
    editor.wait_for(lambda state: state["typing"])
    editor.key("Down", "End")
    editor.type("!")
    with editor.holding("ctrl"):
        editor.key("Return")
    assert note() == "a < b\nand so on!"
    editor.click("inspector.note")
    editor.type("?")
    editor.click((x + 20, y + 90))
    assert note() == "a < b\nand so on!?"
    editor.key("ctrl+z")
    assert note() == "a < b\nand so on!"

    editor.key("period", "period")
    for kind in ("SVG", "PNG"):
        editor.menu("File", "Save picture", f"{kind}…")
        editor.choose_file("Save a picture", tmp_path / "slide")
        editor.wait_for(lambda state, kind=kind: (state["notice"] or "").endswith(f"slide.{kind.lower()}"))
    texts = [text.text for text in ElementTree.parse(tmp_path / "slide.svg").findall(".//{*}text")]
    assert {"a < b", "and so on!", "3"} <= set(texts)
    assert "−12" not in texts, "the forward pass has not come that far"
    with Image.open(tmp_path / "slide.png") as image:
        assert image.getpixel((0, 0))[3] == 0
    assert min(brightness(open_editor())) > 200


def test_presenting_and_a_larger_interface(open_editor):
    editor = open_editor(assets.examples()["circuit"], size=(1500, 900))

    def in_pixels(target):
        return tuple(part * 1.5 for part in editor.point(target))

    def is_fitted():
        canvas = editor.state()["canvas"]
        left, top, width, height = canvas["rect"]
        rects = [node["rect"] for node in canvas["nodes"].values()]
        return len(rects) == 5 and all(
            left < x < left + width - w and top < y < top + height - h for x, y, w, h in rects
        )

    editor.key("plus", "plus", "plus")
    assert not is_fitted()
    editor.key("F11")
    assert editor.state()["appearance"]["factor"] == 1.5
    assert [part for part in ("palette", "side", "training", "status") if is_shown(editor, part)] == []
    assert is_fitted()
    editor.key("period", "period")
    assert (is_shown(editor, "hall"), is_shown(editor, "canvas"), is_shown(editor, "side")) == (True, False, False)
    editor.key("shift+h")
    assert (is_shown(editor, "side"), is_shown(editor, "stepper"), is_fitted()) == (True, True, True)
    assert editor.state()["side"]["front"] == "Explain"
    editor.key("Escape")
    assert editor.state()["appearance"]["factor"] == 1
    assert is_shown(editor, "palette")
    assert editor.evaluate("session.lens is not None"), "Esc ends only the presentation"
    editor.key("b")

    editor.menu("View", "Interface size", "300%")
    assert "room for 150%" in editor.state()["notice"]
    editor.click(in_pixels(editor.state()["canvas"]["nodes"]["z"]["number"]))
    editor.type("2")
    editor.key("Return")
    assert editor.state()["loss"] == 6
    editor.click(in_pixels(editor.state()["canvas"]["nodes"]["z"]["header"]))
    editor.click(in_pixels("inspector.label"))
    editor.type("zed")
    editor.key("Return")
    assert editor.state()["document"]["nodes"]["z"]["label"] == "zed"
    assert open_editor(size=(1500, 900)).state()["appearance"]["factor"] == 1.5
