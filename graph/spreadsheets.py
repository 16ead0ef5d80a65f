"""Cells for a CSV file that a spreadsheet will open."""

import re

_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?(e[+-]?[0-9]+)?")
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@])""")


def inert(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return _FORMULA_START.sub("'", cell) if isinstance(cell, str) and not _NUMBER.fullmatch(cell) else cell
