"""How to read a table that could be read in more than one way. Each field is a setting of the dataset node."""

from collections.abc import Callable
from dataclasses import dataclass

from wiregrad.graph.errors import WiregradError, quote

Progress = Callable[[float], None]  # told the share that is done; it may raise to cancel
SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
CHOICES = {
    "header": ("auto", "yes", "no"),
    "decimal": ("auto", "point", "comma"),
    "separator": ("auto", *SEPARATORS),
    "ragged": ("stop", "skip", "fit"),
    "totals": ("stop", "skip", "keep"),
    "repeated": ("stop", "number"),
}


@dataclass(frozen=True)
class TableOptions:
    header: str = "auto"
    decimal: str = "auto"
    separator: str = "auto"
    sheet: str = ""  # empty: the only sheet that holds a table
    ragged: str = "stop"  # rows with too few or too many cells
    totals: str = "stop"  # closing rows that start with a word such as "Total"
    repeated: str = "stop"  # columns of the same name

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise WiregradError(f"{name} must be one of {', '.join(choices)}, not {quote(getattr(self, name))}")
