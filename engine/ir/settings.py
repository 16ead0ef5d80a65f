"""The settings of ops and optimizer rules: declared once, then checked, parsed and shown from that."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from wiregrad.graph.errors import WiregradError, quote, suggestion

_EXPECTED = {
    "int": "a whole number",
    "float": "a finite number",
    "bool": "true or false",
    "ints": "one or more whole numbers",
    "floats": "a list of numbers",
    "text": "text",
    "names": "a list of names",
}


@dataclass(frozen=True)
class Setting:
    name: str
    kind: Literal["int", "float", "bool", "ints", "floats", "choice", "text", "names"]
    default: Any
    help: str
    choices: tuple[str, ...] = ()
    """The words that it takes. A setting for numbers may have some too."""
    least: float = -math.inf
    below: float = math.inf
    required: bool = False
    """Whether a file must give it. A new node or rule then starts with `default`."""

    def check(self, value: Any) -> Any:
        """A file's value as the engine uses it: a plain number, truth value, text or tuple of numbers."""
        if value is None:
            if self.required:
                raise WiregradError(f"the setting '{self.name}' is missing")
            return self.default
        if (
            self.kind == "ints"
            and isinstance(value, list | tuple)
            and (value or self.least < 1)
            and all(map(_is_whole, value))
        ):
            return tuple(self._in_range(int(number)) for number in value)
        if self.kind in ("int", "ints") and _is_whole(value):
            return self._in_range(int(value))
        if self.kind == "float" and _is_finite(value):
            return self._in_range(float(value))
        if self.kind == "floats" and isinstance(value, list | tuple) and all(map(_is_finite, value)):
            return tuple(self._in_range(float(number)) for number in value)
        if (self.kind == "bool" and isinstance(value, bool)) or (isinstance(value, str) and value in self.choices):
            return value
        if self.kind == "text" and isinstance(value, str):
            return value
        if self.kind == "names" and isinstance(value, list | tuple) and all(isinstance(name, str) for name in value):
            return tuple(value)
        raise self._refusal(value)

    def parse(self, text: str) -> Any:
        """What a user typed, as a file spells it. Nothing typed gives None, for the default."""
        if self.kind == "text":
            return text or None
        typed = text.strip().replace("−", "-")
        value: Any = typed or None
        try:
            if typed.lower() in self.choices:
                value = typed.lower()
            elif typed and self.kind == "floats":
                value = [float(part) for part in re.split(r"[\s,;]+", typed.strip("[]() ")) if part]
            elif typed and self.kind == "ints":
                value = [int(part) for part in re.split(r"[\s,;x×]+", typed.strip("[]() ").strip(",")) if part]
                value = value[0] if len(value) == 1 and typed[0] not in "[(" else value
            elif typed and self.kind == "names":
                value = re.findall(r"[^\s,;×]+", typed.lower())
            elif typed and self.kind == "bool":
                value = {"true": True, "false": False}[typed.lower()]
            elif typed and self.kind != "choice":
                value = int(typed) if self.kind == "int" else float(typed)
        except (ValueError, KeyError):
            raise self._refusal(typed) from None
        self.check(value)
        return value

    def show(self, value: Any) -> str:
        if isinstance(value, list | tuple):
            return ", ".join(map(str, value)) or "[]"
        return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)

    def _in_range(self, number: float) -> float:
        if number < self.least:
            raise WiregradError(f"'{self.name}' must be at least {self.least:g}, not {number}")
        if number >= self.below:
            raise WiregradError(f"'{self.name}' must be less than {self.below:,.10g}, not {number}")
        return number

    def _refusal(self, value: object) -> WiregradError:
        expected = " or ".join([_EXPECTED[self.kind], *self.choices]) if self.kind in _EXPECTED else ""
        expected = expected or f"one of {', '.join(self.choices)}"
        return WiregradError(f"'{self.name}' must be {expected}, not {quote(value)}")


def check_settings(
    owner: str, declared: Collection[Setting], given: Mapping[str, Any], also: Collection[str] = ()
) -> dict[str, Any]:
    """Every declared setting with its checked value. Keys in `also` are left for the caller to check."""
    names = [setting.name for setting in declared]
    for key in given:
        if key not in names and key not in also:
            hint = suggestion(key, [*names, *also, "in", "value", "label"])
            raise WiregradError(f"{owner} has no setting {quote(key)}{hint}")
    return {setting.name: setting.check(given.get(setting.name)) for setting in declared}


def required_defaults(declared: Collection[Setting]) -> dict[str, Any]:
    return {setting.name: setting.default for setting in declared if setting.required}


def _is_whole(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 2**53 and value == int(value)


def _is_finite(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e308
