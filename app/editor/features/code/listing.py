"""An export as numbered lines, with their colours and their nodes."""

import keyword
import re
from collections.abc import Collection

from wiregrad.editor.draw.theme import THEME, Colour, themed
from wiregrad.engine.export import Export
from wiregrad.engine.export.companions import DATA_SUFFIX
from wiregrad.engine.export.tables import ARRAYS_SUFFIX
from wiregrad.graph.node import enclosing

MOST_COLUMNS = 300
"""A longer line is a table of numbers or names, and is shown cut short."""

COLOURS = {
    "comment": themed((132, 142, 162), (98, 107, 126)),
    "string": THEME.good,
    "keyword": themed((204, 156, 255), (122, 48, 176)),
    "number": THEME.warning,
    "call": THEME.link,
    "plain": THEME.text,
}
_TOKEN = re.compile(
    rf"""(?P<comment>\#.*)
    |(?P<string>f?"(?:\\.|[^"\\])*"?|f?'(?:\\.|[^'\\])*'?)
    |(?P<keyword>(?:{"|".join(keyword.kwlist)})\b)
    |(?P<number>\d[\d_.]*(?:e[-+]?\d+)?)
    |(?P<call>\w+(?=\())
    |(?P<plain>\w+|\S)""",
    re.VERBOSE,
)
_DOCSTRING = re.compile(r'^ *"""(?:\\.|[^\\])*?"""', re.MULTILINE | re.DOTALL)


def kept_beside(exported: Export) -> str:
    """A sentence on what the code does not hold, if anything."""
    contents = {ARRAYS_SUFFIX: "weights", DATA_SUFFIX: "dataset's rows"}
    parts = [f"the {contents[suffix]} in a {suffix} file" for suffix in exported.companions]
    return f"Save puts {', and '.join(parts)}." if parts else ""


class Listing:
    """Rows count from 0."""

    def __init__(self, exported: Export) -> None:
        source = exported.source
        self.lines = source.removesuffix("\n").split("\n")
        self.beside = kept_beside(exported)
        self.columns = min(max(map(len, self.lines)), MOST_COLUMNS)
        self.node_at = {number - 1: path for path, numbers in exported.lines.items() for number in numbers}
        self._prose: set[int] = set()
        row = position = 0
        for found in _DOCSTRING.finditer(source):
            row, position = row + source.count("\n", position, found.start()), found.start()
            self._prose.update(range(row, row + found[0].count("\n") + 1))

    @property
    def model_row(self) -> int:
        """Where the first definition that holds a node begins, below the imports."""
        row = min(self.node_at, default=0)
        while row and not self.lines[row].startswith(("def ", "class ")):
            row -= 1
        return row

    def rows_of(self, paths: Collection[str]) -> list[int]:
        """Those of some nodes and of everything inside them."""
        return sorted(row for row, path in self.node_at.items() if any(outer in paths for outer in enclosing(path)))

    def inks(self, row: int) -> list[tuple[Colour, str]]:
        """The line once for each of its colours, with spaces for the rest, to be printed one over another."""
        line = self.lines[row]
        if len(line) > MOST_COLUMNS:
            line = line[: MOST_COLUMNS - 1] + "…"
        if row in self._prose:
            return [(COLOURS["string"], line)]
        texts: dict[str, str] = {}
        for token in _TOKEN.finditer(line):
            kind = str(token.lastgroup)
            texts[kind] = texts.get(kind, "").ljust(token.start()) + token[0]
        return [(COLOURS[kind], text) for kind, text in texts.items()]
