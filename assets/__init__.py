"""Files that ship with Wiregrad: fonts, example graphs and lessons."""

from pathlib import Path

FOLDER = Path(__file__).parent


def examples() -> dict[str, Path]:
    """The bundled graphs by name, simplest first. A file is named `<rank>-<name>.wg.json`."""
    files = sorted((FOLDER / "examples").glob("*.wg.json"))
    return {file.name.removesuffix(".wg.json").partition("-")[2]: file for file in files}


def lessons() -> list[Path]:
    """The bundled lessons, in the order in which they are meant to be taken."""
    return sorted((FOLDER / "lessons").glob("*.lesson.toml"))
