"""How a source's cells became numbers. Training keeps this, so that later rows are read in the same way."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeAlias, get_args

from wiregrad.engine.data.cells import fold, spell

Kind: TypeAlias = Literal["number", "date", "time", "duration", "text", "codes", "labels"]
"""The last three are categories. Codes are text that may look like numbers, so 3.1 is not 3.10; in labels it is."""
_ORDERS = ("dmy", "mdy", "ymd", "hm", "ms")
CYCLES = ("hour", "weekday", "season")
# People type these in either case, and mean the same.
_SHORT_WORDS = frozenset({"no", "ok", "on", "up", "ja", "si", "y", "n", "m", "f", "t", "w"})


@dataclass(frozen=True)
class Reading:
    """Of one column."""

    kind: Kind
    decimal: str | None = None
    """The decimal mark, if the column showed one."""
    unit: str | None = None
    """Such as kg, % or $. Empty for plain numbers, and None if that is not known."""
    order: str | None = None
    """How its parts are to be taken where they could be either: such as dmy for a date, and hm or ms for a duration."""
    cycles: tuple[str, ...] = ()
    keeps_case: bool = False
    """Whether short codes that differ only in letter case are different categories."""
    keeps_na: bool = False
    """Whether NA and its like are names, and not gaps."""

    @property
    def is_category(self) -> bool:
        return self.kind in ("text", "codes", "labels")

    def key(self, name: str) -> str:
        """What all spellings of one category have in common."""
        folded = fold(name).removesuffix(".") or name
        return name if self.keeps_case and case_may_matter(name) else folded

    def as_json(self) -> dict[str, Any]:
        fields = asdict(self) | {"cycles": list(self.cycles)}
        return {name: value for name, value in fields.items() if value or value == ""}

    @classmethod
    def from_json(cls, saved: Any) -> Reading:
        found = cls(**saved | {"cycles": tuple(saved.get("cycles", ()))})
        is_sound = found.kind in get_args(Kind) and found.decimal in (None, ".", ",") and {*found.cycles} <= {*CYCLES}
        if not (is_sound and isinstance(found.unit, str | None) and found.order in (None, *_ORDERS)):
            raise ValueError
        return found


def case_may_matter(name: str) -> bool:
    """As it does in the genotypes AA and Aa, or the units mW and MW, but not in Yes and YES."""
    is_oddly_cased = name not in (name.lower(), name.upper(), name.title())
    return name.lower() not in _SHORT_WORDS and (len(name) <= 2 or (len(name) <= 4 and is_oddly_cased))


@dataclass(frozen=True)
class Recipe:
    features: Mapping[str, Reading] = field(default_factory=dict)
    """Of a table: the columns that the features are made of, in order."""
    target: Mapping[str, Reading] = field(default_factory=dict)
    unused: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    """The two values of a target that has no more, but that the graph reads as numbers."""
    window: int = 0
    """For a series: how many rows in succession make one row of features."""
    horizon: int = 0
    time: str = ""
    groups: str = ""
    image_shape: tuple[int, ...] = ()
    """Height and width, after the channels if there are several."""
    has_words: bool = False
    """For text: whether its tokens are words, and not characters."""

    def as_json(self) -> dict[str, Any]:
        readings = {
            part: {name: reading.as_json() for name, reading in getattr(self, part).items()}
            for part in ("features", "target")
        }
        fields = (
            vars(self) | readings | {name: list(getattr(self, name)) for name in ("unused", "labels", "image_shape")}
        )
        return {name: value for name, value in fields.items() if value}

    @classmethod
    def from_json(cls, saved: Any) -> Recipe:
        window, horizon, *shape = sizes = [
            *map(operator.index, (saved.get("window", 0), saved.get("horizon", 0), *saved.get("image_shape", ())))
        ]
        if min(sizes) < 0 or len(shape) not in (0, 2, 3):
            raise ValueError
        return cls(
            features={name: Reading.from_json(each) for name, each in saved.get("features", {}).items()},
            target={name: Reading.from_json(each) for name, each in saved.get("target", {}).items()},
            unused=tuple(map(str, saved.get("unused", ()))),
            labels=tuple(spell(float(label)) for label in saved.get("labels", ())),
            window=window,
            horizon=horizon,
            time=str(saved.get("time", "")),
            groups=str(saved.get("groups", "")),
            image_shape=tuple(shape),
            has_words=bool(saved.get("has_words")),
        )
