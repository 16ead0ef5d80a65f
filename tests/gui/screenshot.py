"""Writes docs/screenshot.png from the real window. Run it with tests/ on PYTHONPATH."""

import tempfile
from pathlib import Path

from support.window import Editor

PICTURE = Path(__file__).parents[2] / "docs" / "screenshot.png"
STEPS = 120


def main():
    with tempfile.TemporaryDirectory() as folder, Editor(folder, size=(1760, 990)) as editor:
        editor.menu("Examples", "xor")
        editor.click("training.train")
        editor.wait_for(lambda state: state["training"]["step"] >= STEPS, "the training")
        editor.click("training.train")
        state = editor.wait_for(lambda state: not state["training"]["busy"], "the pause")
        weight = next(path for path, node in state["document"]["nodes"].items() if node["op"] == "weight")
        editor.click(state["canvas"]["nodes"][weight]["header"])
        editor.move((900, 8))
        PICTURE.parent.mkdir(exist_ok=True)
        editor.screenshot().save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
