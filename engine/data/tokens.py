"""A text as windows of characters or words, each with the token that follows it."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from wiregrad.engine.data.preprocessing import Preprocessing
from wiregrad.engine.data.problems import DataProblem, Remedy
from wiregrad.engine.data.recipe import Recipe
from wiregrad.engine.data.samples import Samples
from wiregrad.engine.data.text import read_text
from wiregrad.graph.errors import counted, quote

OTHER = "(other)"
"""Stands for every word that is too rare to have a number."""
_WORD = re.compile(r"\w+(?:['’]\w+)*|[^\w\s]")


def text_samples(path: Path, settings: Mapping[str, Any]) -> Samples:
    """Windows do not overlap, and the test windows are the last, so that they lie in no passage that was learned."""
    (text, notes), length = read_text(path, settings["encoding"]), settings["length"]
    if has_words := settings["tokens"] == "words":
        words = _words(text)
        counts = Counter(words)
        names = (OTHER, *sorted(word for word, _ in counts.most_common(settings["vocabulary"] - 1)))
        numbers = {word: number for number, word in enumerate(names)}
        codes = np.array([numbers.get(word, 0) for word in words], np.int64)
        if (rare := len(counts) + 1 - len(names)) > 0:
            notes.append(f"Beyond the vocabulary, {OTHER} stands for {counted(rare, 'word')}.")
    else:
        points, codes = np.unique(np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4"), return_inverse=True)
        names = tuple(map(chr, points.tolist()))
    token, rows = "word" if has_words else "character", (len(codes) - 1) // length
    if rows < 1:
        shorter = (Remedy("Use shorter windows", {"length": len(codes) // 2}),) if len(codes) > 1 else ()
        cause = f"{counted(len(codes), token)} do not fill one window of {length:,} and the next"
        raise DataProblem(path, cause, remedies=shorter)
    x, y = (codes[start : start + rows * length].reshape(rows, length) for start in (0, 1))
    return Samples(
        x=x,
        y=y,
        columns=tuple(f"{token} {place + 1}" for place in range(length)),
        target=f"next {token}s",
        classes=names,
        times=np.arange(rows),
        is_text=True,
        recipe=Recipe(has_words=has_words),
        notes=tuple(notes),
    )


def last_window(path: Path, row: int | None, text: str, saved: Preprocessing) -> list[int]:
    length, numbers = len(saved.columns), saved.class_numbers
    window = tokens_of(text, saved.recipe.has_words)[-length:]
    if len(window) < length:
        raise DataProblem(
            path, f"it takes {counted(length, 'word' if saved.recipe.has_words else 'character')}", row=row
        )
    if not saved.recipe.has_words and (unknown := [token for token in window if token not in numbers]):
        raise DataProblem(path, f"{quote(unknown[0])} is not in the alphabet", row=row)
    return [numbers.get(token, 0) for token in window]


def tokens_of(text: str, has_words: bool) -> list[str]:
    return _words(text) if has_words else list(text)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("’", "'"))
