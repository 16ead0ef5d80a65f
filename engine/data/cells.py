"""What the text of a cell means.

A column's cells are kept in blocks, one cell a line. That takes a quarter of the memory of separate strings, and
lets one regular expression look at a whole block.
"""

import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wiregrad.engine.data.sheet_reader import EXACT

CURRENCIES = "$€£¥₹"
AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}%?")
_ERRORS = ("#n/a", "#div/0!", "#ref!", "#value!", "#name?", "#num!", "#null!", "#spill!", "#calc!", "#nv", "#wert!")
MARKS = frozenset({"na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "?", "\\n", *_ERRORS})
"""These stand for a gap in any column."""
MISSING = MARKS | {"", "none", "-", "--", "–", "—", ".", ".."}
"""And these among quantities. Among categories, none and - may well be two of them."""
_LINE_BREAK = "\x1e"  # Within a cell. Python reads it as white space.

_OTHER = {".": ",", ",": "."}
_PLAIN = str.maketrans("−–’\u00a0\u202f\u2009", "--'   ", CURRENCIES) | {
    0xFEE0 + code: code for code in range(0x21, 0x7F)
}  # full width
_PADDING = re.compile(r"^([+-]?) +| +(?=%$)")
_WITH_UNIT = re.compile(r"[-−+]?[\d.,]*\d( ?°[CF]?| ?[a-zµ]{2,3}|[gmslVW]|\s[^\W\d][\w/]{0,7})")
_BARE_GAP = re.compile(r"^(?:NA|NaN)$", re.MULTILINE)
_WHOLE_AMOUNT = re.compile(r"(?<=\d)([.,])-+$")
_DIGIT = re.compile(r"\d")
_ONLY = {mark: re.compile(rf"[0-9eE+\-\n {mark}{EXACT * (mark == '.')}]*") for mark in _OTHER}
_WHOLE = {".": r"[1-9]\d{0,2}(?:[, ']\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|\d+", ",": r"[1-9]\d{0,2}(?:[. ']\d{3})+|\d+"}
_FORM = {mark: rf"[+-]?(?:(?:{_WHOLE[mark]})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?" for mark in _OTHER}
_NUMBER = {mark: re.compile(f"{_FORM[mark]}%?") for mark in _OTHER}
_NUMBER_LINES = {mark: re.compile(rf"(?:(?:{_FORM[mark]})?\n)*+") for mark in _OTHER}
# A mark that cannot be setting off thousands, for what follows it or what comes before.
_TELLING = {
    mark: re.compile(rf"[{mark}](?:(?!\d{{3}}\b)\d|(?<!\d.)|(?<=\b0.)|(?<=[\d{other} ']\d{{3}}.))")
    for mark, other in _OTHER.items()
}
_GROUPED_TWICE = {mark: re.compile(rf"[{other}]\d\d\d?[{other}]\d{{3}}") for mark, other in _OTHER.items()}


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.replace("\ufeff", "").replace("\u200b", "").split()))


def fold(name: str) -> str:
    """What two spellings of one name have in common."""
    return unicodedata.normalize("NFKC", tidy(name)).casefold()


def spell(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")


def pack(cells: Sequence[str]) -> str:
    block = "\n".join(cells)
    return block if block.count("\n") < len(cells) else "\n".join(cell.replace("\n", _LINE_BREAK) for cell in cells)


def unpack(cell: str) -> str:
    return cell.removesuffix(EXACT).replace(_LINE_BREAK, "\n")


def plain(cell: str) -> str:
    """Without currency signs and padding, and with ASCII's minus, also for an accountant's (5) and 5-.

    A dash after the decimal mark, as in 12,-, stands for 00, and one after a currency sign for 0.
    """
    text = cell.translate(_PLAIN).strip()
    if text == "-" and currency(cell):
        return "0"
    text = _WHOLE_AMOUNT.sub(r"\g<1>00", text) if text.endswith("-") else text
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1].strip()
    elif text.endswith("-"):
        text = "-" + text[:-1]
    return _PADDING.sub(r"\1", text) if " " in text else text


def number(cell: str, mark: str | None, strict: bool = False) -> float:
    """The cell's value, or NaN. `mark` settles what could be read either way; `strict` allows no other mark."""
    if cell.endswith(EXACT):
        mark, strict = ".", True
    text = plain(cell)
    if mark is None and AMBIGUOUS.fullmatch(text):
        return math.nan
    first = mark or "."
    for decimal in first if strict else first + _OTHER[first]:
        if _NUMBER[decimal].fullmatch(text):
            value = float(_for_python(text, decimal).removesuffix("%"))
            if text.endswith("%"):
                value = float(f"{value / 100:.15g}")
            return value if math.isfinite(value) else math.nan
    return math.nan


def _for_python(text: str, mark: str) -> str:
    return text.replace(_OTHER[mark], "").replace(" ", "").replace("'", "").replace(",", ".")


def is_number(cell: str) -> bool:
    return not math.isnan(number(cell, "."))


def unit(cell: str) -> str:
    """What follows the number in a cell such as '3.5 kg', with its space."""
    found = _WITH_UNIT.fullmatch(cell.strip())
    return found[1] if found and found[1] not in ("st", "nd", "rd", "th") else ""


def currency(cell: str) -> str:
    return next((sign for sign in CURRENCIES if sign in cell), "")


def is_word(cell: str) -> bool:
    return fold(cell) not in MISSING and not is_number(cell)


def shows_mark(block: str, mark: str) -> bool:
    """Whether some cell is a number only if `mark` is the decimal mark."""
    if block.count(EXACT) > block.count("\n"):
        return False
    if EXACT in block:
        block = "\n".join(cell for cell in block.split("\n") if not cell.endswith(EXACT))
    for pattern, needed in ((_TELLING[mark], mark), (_GROUPED_TWICE[mark], _OTHER[mark])):
        for found in pattern.finditer(block) if needed in block else ():
            end = block.find("\n", found.start())
            cell = block[block.rfind("\n", 0, found.start()) + 1 : end if end >= 0 else None]
            if len(cell) > 100:
                break  # prose, whose every comma would be looked at
            text = plain(cell)
            if _NUMBER[mark].fullmatch(text) and not AMBIGUOUS.fullmatch(text):
                return True
    return False


def bare_numbers(block: str, mark: str | None) -> NDArray[np.float64] | None:
    """The quick way through a block that holds only empty cells and numbers without units."""
    block = block.replace("−", "-")
    if "N" in block:  # R's gaps, which would otherwise send the whole block the slow way.
        block = _BARE_GAP.sub("", block)
    if _ONLY[mark or "."].fullmatch(block) and (mark or "." not in block):
        block = block.replace(",", ".")
    elif mark and _NUMBER_LINES[mark].fullmatch(block + "\n"):
        block = _for_python(block, mark)
    else:
        return None
    cells = block.split("\n")
    try:
        values = np.array([cell or "nan" for cell in cells] if "" in cells else cells, np.float64)
    except ValueError:
        return None
    return None if np.isinf(values).any() else values


def numbers(block: str, mark: str | None, strict: bool, unit: str) -> NDArray[np.float64]:
    """In a column with a `unit`, an amount in another currency is no number."""
    cells = block.split("\n")
    if not _DIGIT.search(block):
        return np.full(len(cells), np.nan)
    foreign = {cell for cell in set(cells) if unit and currency(cell) not in ("", unit)}
    known = {cell: math.nan if cell in foreign else number(cell, mark, strict) for cell in set(cells)}
    return np.array([known[cell] for cell in cells])
