"""The numbers and names that a script needs. A small graph's stand in it, and any other's in a file beside it."""

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from wiregrad.engine.export.code import INDENT, dict_text, list_text, quoted
from wiregrad.graph.arrays import Array

ARRAYS_SUFFIX = ".arrays.npz"
MOST_NUMBERS_INLINE = 60


class Tables:
    def __init__(self, dtype: np.dtype[Any], is_inline: bool) -> None:
        self._dtype, self._is_inline = dtype, is_inline
        self._arrays: dict[str, Array] = {}
        self._lists: dict[str, Any] = {}

    def of_arrays(self, kind: str, arrays: Mapping[str, Any], dtype: type | None = None) -> str:
        """An expression for a dict of exactly these arrays, whose floats are in the graph's precision by default."""
        with np.errstate(over="ignore"):
            cast = {key: a if _is_whole(a) else np.asarray(a, dtype or self._dtype) for key, a in arrays.items()}
        if self._is_inline or not cast:
            return dict_text({key: _literal(array) for key, array in cast.items()})
        self._arrays |= {f"{kind} {key}": np.asarray(array) for key, array in cast.items()}
        return f'companion("{ARRAYS_SUFFIX}", "{kind}")'

    def listed(self, name: str, content: Any) -> str:
        """Gives the script a global of that name, for anything that JSON can hold. Returns the name."""
        self._lists[name] = content
        return name

    def lines(self) -> list[str]:
        """Those that define what was listed."""
        if self._is_inline or not self._lists:
            return [f"{name} = {_plain(content)}" for name, content in self._lists.items()]
        names = ", ".join(self._lists) if len(self._lists) > 1 else f"({next(iter(self._lists))},)"
        return [f'{names} = json.loads(companion("{ARRAYS_SUFFIX}", "lists")["json"].tobytes())']

    def arrays(self) -> dict[str, Array]:
        """What the file holds."""
        if self._is_inline or not self._lists:
            return self._arrays
        return self._arrays | {"lists json": np.frombuffer(json.dumps([*self._lists.values()]).encode(), np.uint8)}


def _is_whole(array: Any) -> bool:
    return np.asarray(array).dtype.kind == "i"


def _plain(content: Any) -> str:
    if isinstance(content, dict):
        return dict_text({key: _plain(entry) for key, entry in content.items()})
    if isinstance(content, list | tuple):
        return list_text([*map(_plain, content)])
    return quoted(content) if isinstance(content, str) else repr(content)


def _literal(array: Any) -> str:
    if _is_whole(array):
        return str(int(array))
    precision = "" if array.dtype == np.float64 else f", np.{array.dtype.name}"
    return f"np.array({_numbers(array, INDENT)}{precision})" if array.size else f"np.zeros({array.shape}{precision})"


def _numbers(array: Any, indent: str) -> str:
    if array.ndim == 0:
        return re.sub(r"nan|inf", r"np.\g<0>", str(array))
    return list_text([_numbers(row, indent + INDENT) for row in array], indent)
