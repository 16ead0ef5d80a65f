"""The one exception that users see, and help with wording it."""

import reprlib
from collections.abc import Iterable
from difflib import get_close_matches


class WiregradError(Exception):
    """A fault in a file, a graph or its data. The message names the place and the cause."""


def quote(thing: object) -> str:
    """Show something from a file, cut short so that a message stays a message."""
    return repr(thing) if isinstance(thing, str) and len(thing) <= 80 else reprlib.repr(thing)


def suggestion(word: object, known: Iterable[str]) -> str:
    """A clause to append when `word` looks like a slip for a known name, else nothing."""
    spellings = {name.lower(): name for name in known}
    close = get_close_matches(str(word)[:80].lower(), spellings, n=1)
    return f"; did you mean '{spellings[close[0]]}'?" if close else ""


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def capitalised(message: object) -> str:
    """Messages begin in lower case, to follow a file's name. This is for showing one on its own."""
    return str(message)[:1].upper() + str(message)[1:]


def sentence(message: object) -> str:
    return capitalised(message).removesuffix(".") + "."
