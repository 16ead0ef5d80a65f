"""How to read a table that could be read in more than one way. Each field is a setting of the dataset node."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from wiregrad.graph.errors import WiregradError, quote

Progress = Callable[[float], None]  # told the share that is done; it may raise to cancel
SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
CHOICES = {
    "header": ("auto", "yes", "no"),
    "decimal": ("auto", "point", "comma"),
    "dates": ("auto", "day-first", "month-first", "year-first"),
    "separator": ("auto", *SEPARATORS),
    "quotes": ("auto", "join", "text"),
    "ragged": ("stop", "skip", "fit"),
    "totals": ("stop", "skip", "keep"),
    "repeated": ("stop", "number"),
}


@dataclass(frozen=True)
class TableOptions:
    header: str = "auto"
    decimal: str = "auto"
    dates: str = "auto"
    separator: str = "auto"
    quotes: str = "auto"
    encoding: str = ""  # empty: UTF-8, UTF-16 or Windows-1252
    last_resort: str = ""  # in the place of Windows-1252; no setting, but that of the training file
    sheet: str = ""  # empty: the only sheet that holds a table
    ragged: str = "stop"  # rows with too few or too many cells
    totals: str = "stop"  # closing rows that start with a word such as "Total"
    repeated: str = "stop"  # columns of the same name

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise WiregradError(f"{name} must be one of {', '.join(choices)}, not {quote(getattr(self, name))}")


def table_options(settings: Mapping[str, Any]) -> TableOptions:
    return TableOptions(**{each.name: value for each in fields(TableOptions) if (value := settings.get(each.name))})
