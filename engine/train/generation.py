"""Lets a network that predicts the next token go on with a text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wiregrad.engine.data.tokens import OTHER, tokens_of
from wiregrad.engine.data.unseen import is_stand_in
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ops.activations import log_softmax
from wiregrad.engine.ops.tokens import SEED
from wiregrad.engine.train.predictor import Predictor, find_head
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, quote

LENGTH = Setting("length", "int", 200, "How many characters, or words, to add.", least=0, below=100_001)
CHOICES = (
    Setting("temperature", "float", 1.0, "0 always takes the likeliest token; more is bolder.", least=0),
    Setting("top_k", "int", None, "Choose only among so many of the likeliest tokens.", least=1),
    Setting("beams", "int", 1, "With more than 1, search for the likeliest text, and draw nothing.", least=1, below=65),
    SEED,
)
_CANNOT_WRITE = "it cannot write: that takes a network that predicts the next token of a text"
_CLOSING = re.compile(r"[.,;:!?)\]]")


@dataclass(frozen=True)
class Choosing:
    """How each token is chosen."""

    temperature: float = 1.0
    top_k: int | None = None
    beams: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        for setting in CHOICES:
            setting.check(getattr(self, setting.name))


class Writer:
    def __init__(self, predictor: Predictor) -> None:
        saved = predictor.preprocessing
        if not (saved.is_text and saved.classes and predictor.head.kind == "classes"):
            raise WiregradError(_CANNOT_WRITE)
        self._predictor, self._window, self.names = predictor, len(saved.columns), saved.classes
        self._is_real = np.array([name != OTHER and not is_stand_in(name) for name in self.names])
        self._numbers, self.has_words = saved.class_numbers, saved.recipe.has_words

    def chances(self, prompt: str, choosing: Choosing) -> Array:
        """The probability with which each token would come next."""
        return np.asarray(np.exp(self._log_chances([self._encoded(prompt)], choosing)[0]))

    def write(self, prompt: str, length: int, choosing: Choosing) -> Iterator[str]:
        """What follows the prompt, a token at a time. Beams give their best text only at the end, and "" until then."""
        LENGTH.check(length)
        texts, scores = [self._encoded(prompt)], np.zeros(1)
        start, random = len(texts[0]), np.random.default_rng(choosing.seed)
        for _ in range(length):
            logs = self._log_chances(texts, choosing)
            if choosing.beams == 1:
                # With Gumbel noise added, each token is the largest as often as its chance says.
                texts[0].append(int(np.argmax(logs[0] + random.gumbel(size=logs.shape[1]))))
                yield self._spelled(texts[0][-1])
                continue
            totals = (scores[:, None] + logs).ravel()
            best = [
                int(place) for place in np.argsort(-totals, kind="stable")[: choosing.beams] if totals[place] > -np.inf
            ]
            texts, scores = [[*texts[place // logs.shape[1]], place % logs.shape[1]] for place in best], totals[best]
            yield ""
        if choosing.beams > 1:
            yield "".join(map(self._spelled, texts[0][start:]))

    def _encoded(self, prompt: str) -> list[int]:
        """With no prompt it begins as after the end of a line or of a sentence."""
        tokens = tokens_of(prompt.replace("\r\n", "\n"), self.has_words)
        if unknown := [token for token in tokens if token not in self._numbers and not self.has_words]:
            raise WiregradError(f"the prompt has {quote(unknown[0])}, which the text that it learned from has not")
        opening = next((self._numbers[sign] for sign in "\n. " if sign in self._numbers), int(self._is_real.argmax()))
        return [self._numbers.get(token, 0) for token in tokens] or [opening]

    def _log_chances(self, texts: Sequence[list[int]], choosing: Choosing) -> Array:
        """A short text is filled up at its end, which a causal network does not see."""
        known = min(len(texts[0]), self._window)
        rows = np.zeros((len(texts), self._window))
        rows[:, :known] = [text[-known:] for text in texts]
        logits = self._predictor.outputs(rows)[:, known - 1, : len(self.names)].astype(float)
        if logits.shape[1] < len(self.names):
            raise WiregradError(f"it gives {logits.shape[1]:,} scores for {len(self.names):,} tokens")
        logits = np.where(self._is_real, logits, -np.inf)
        if not np.isfinite(logits.max(axis=1)).all():
            raise WiregradError("its scores for the next token are not finite")
        is_drawn = choosing.beams == 1
        kept = 1 if is_drawn and not choosing.temperature else choosing.top_k or len(self.names)
        ranks = np.argsort(np.argsort(-logits, axis=1, kind="stable"), axis=1)
        if not is_drawn:
            return np.where(ranks < kept, log_softmax(logits, axis=1), -np.inf)
        with np.errstate(over="ignore"):
            scaled = (logits - logits.max(axis=1, keepdims=True)) / (choosing.temperature or 1)
        logs: Array = log_softmax(np.where(ranks < kept, scaled, -np.inf), axis=1)
        return logs

    def _spelled(self, token: int) -> str:
        name = self.names[token]
        return f" {name}" if self.has_words and not _CLOSING.fullmatch(name) else name


def writer_of(document: Document) -> Writer:
    if find_head(document) is None:
        raise WiregradError(_CANNOT_WRITE)
    return Writer(Predictor(document))
