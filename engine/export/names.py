"""Python names from users' text. Nothing else of a label ever reaches generated code."""

import builtins
import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Container

# Linters object to l, O and I as easily misread.
_RESERVED = frozenset([*keyword.kwlist, *dir(builtins), "np", "l", "O", "I"])
_LONGEST = 40


def identifier(text: str) -> str:
    """The nearest plain name to some text, or nothing if it has no letters or digits to go by."""
    start = text[: 2 * _LONGEST]
    spelled = start if start.isascii() else "".join(map(_spelled, unicodedata.normalize("NFKD", start)))
    name = re.sub(r"[^A-Za-z0-9]+", "_", spelled)[:_LONGEST].strip("_")
    return f"n{name}" if name[:1].isdigit() else name


def _spelled(character: str) -> str:
    if character == "\N{COMBINING CIRCUMFLEX ACCENT}":
        return "_hat"
    if unicodedata.combining(character):
        return ""
    greek = re.fullmatch(r"GREEK \w+ LETTER (\w+)", unicodedata.name(character, ""))
    return greek[1].lower().replace("lamda", "lambda") if greek else character


class Names:
    """Hands out each name once."""

    def __init__(self, taken: Container[str]) -> None:
        self._outer = taken
        self.given: set[str] = set()
        self._numbers = Counter[str]()

    def is_free(self, name: str) -> bool:
        return name not in self.given and name not in _RESERVED and name not in self._outer

    def fresh(self, wish: str) -> str:
        stem = identifier(wish) or "t"
        name = f"{stem}_" if stem in _RESERVED or stem in self._outer else stem
        while not self.is_free(name):
            self._numbers[stem] += 1
            name = f"{stem}_{self._numbers[stem] + 1}"
        self.given.add(name)
        return name
