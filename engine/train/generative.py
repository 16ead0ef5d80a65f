"""Recognises autoencoders, GANs and diffusion models by their wiring, and has them show what they have learned."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np

from wiregrad.engine.authoring import layers
from wiregrad.engine.authoring.layers.diffusion import QUARTER_TURN
from wiregrad.engine.autodiff.prune import prune
from wiregrad.engine.ir.program import Var
from wiregrad.engine.lowering import Lowered
from wiregrad.engine.lowering.seeds import draws
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.activations import sigmoid
from wiregrad.engine.run.interpret import Run
from wiregrad.graph import edits
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.node import node_of

_LEVELS = np.linspace(0.98, 0, 21)
"""Those through which a diffusion passes. At 1 nothing of x is left to divide by."""
_KEPT_NOISE = 0.8
"""With 1 it would be DDIM. Some new noise lets a small network mend its early mistakes."""
_PROBED_ROWS = 4


@dataclass(frozen=True)
class _Copying:
    """A loss that compares a network's output with what it was made from."""

    output: str
    target: str
    is_logits: bool


class Generative:
    """Rows go in and come out as the dataset gives them: flat, and preprocessed."""

    def __init__(self, document: Document, lowered: Lowered, dataset: str) -> None:
        self._document, self._lowered, self._feed = document, lowered, lowered.datasets[dataset]
        self._nodes, self._x = document.children(), f"{dataset}.x"
        self._arguments = lowered.arguments(document)
        self._order = [
            source
            for name in document.schedule()
            for source in lowered.outputs.get(name, ())
            if isinstance(lowered.values[source], Var) and self._shape(source)[:1] == self._feed.x.shape[:1]
        ]
        """The sources that have something for each row."""
        self._noiser = next((name for name in self._nodes if self._is_noiser(name)), None)
        self._copying = next(filter(None, map(self._copying_of, document.schedule())), None)

    def reconstructions(self, x: Array, y: Array) -> Array | None:
        if self._copying is None or self._noiser:
            return None
        return self._as_rows(self._run([self._copying.output], x, y)[0])

    def latent(self, x: Array, y: Array) -> Array | None:
        """For each row, the code that it is rebuilt from; in a VAE, that code's mean."""
        code = self._means() or self._narrowest()
        return self._run([code], x, y)[0].reshape(len(x), -1) if code and not self._noiser else None

    def samples(self, x: Array, y: Array) -> Array | None:
        """A new row for each one given, from the same noise every time. The given ones only lend their classes."""
        if self._noiser:
            return self._denoised(self._noiser, x, y) if self._copying else None
        if self._copying:
            code = self._drawn_code()
            given = {code: self._noise(code, len(x))} if code else {}
            return self._as_rows(self._run([self._copying.output], x, y, given)[0]) if code else None
        forgery = self._forgery(x[:_PROBED_ROWS], y[:_PROBED_ROWS])
        return self._as_rows(self._run([forgery], x, y)[0]) if forgery else None

    def product(self) -> str | None:
        """The source of what it makes: the reconstruction, the guess at the noise, or the forgery."""
        x, y = self._feed.dataset.batch(0)
        return self._copying.output if self._copying else self._forgery(x[:_PROBED_ROWS], y[:_PROBED_ROWS])

    def _shape(self, source: str) -> tuple[int, ...]:
        var = self._lowered.values[source]
        assert isinstance(var, Var)
        return var.shape

    def _size(self, source: str) -> int:
        return math.prod(self._shape(source)[1:])

    def _upstream(self, source: str) -> set[str]:
        return {node_of(source), *nx.ancestors(self._document.wiring(), node_of(source))}

    def _has(self, source: str, is_wanted: Any) -> bool:
        """Whether such a node lies on the way to a source, at any depth."""
        paths = edits.with_contents(self._document, self._upstream(source))
        return any(is_wanted(self._document.nodes[path]) for path in paths)

    def _is_learned(self, source: str) -> bool:
        return self._has(source, lambda node: node.traits.trains)

    def _is_noiser(self, name: str) -> bool:
        is_layer = layers.layer_of(self._nodes[name]) is layers.LAYERS["add_noise"] and f"{name}.y" in self._order
        return is_layer and layers.is_as_built(self._document, name) and self._is_x(str(self._nodes[name].inputs["x"]))

    def _is_x(self, source: str) -> bool:
        """Or x in another shape."""
        while source != self._x and self._is_reshaping(node_of(source)):
            source = next(wired for _, wired in self._nodes[node_of(source)].wires())
        return source == self._x

    def _is_reshaping(self, name: str) -> bool:
        layer = layers.layer_of(self._nodes[name])
        return (layer.name if layer else self._nodes[name].op) in ("reshape", "flatten", "as_images")

    def _copying_of(self, name: str) -> _Copying | None:
        node = self._nodes[name]
        answers = OPS[node.op].answers if node.op in OPS else None
        pair = [source for _, source in node.wires() if source in self._order]
        if len(pair) != 2 or not (answers in ("number", "binary") or node.op == "sub"):
            return None
        for output, target in (pair, pair[::-1]):
            is_known = self._is_x(target) or target == f"{self._noiser}.noise"
            if is_known and self._size(output) == self._size(target) and self._is_learned(output):
                return _Copying(output, target, answers == "binary")
        return None

    def _between(self) -> list[str]:
        """The sources on the way from x to the reconstruction."""
        before = self._upstream(self._copying.output) if self._copying else set()
        return [each for each in self._order if node_of(each) in before and node_of(self._x) in self._upstream(each)]

    def _means(self) -> str | None:
        means = (node.inputs.get(0) for node in self._nodes.values() if node.op == "kl_normal")
        return next((source for source in means if source in self._between()), None)

    def _narrowest(self) -> str | None:
        codes = [source for source in reversed(self._between()) if self._is_learned(source)]
        code = min(codes, key=self._size, default=None)
        return code if code and self._size(code) < self._size(self._x) else None

    def _drawn_code(self) -> str | None:
        """Where a VAE adds noise to its means. The loss keeps that near to the standard bell curve."""
        means = self._means()
        later = (each for each in self._between() if means and node_of(means) in self._upstream(each))
        noisy = (each for each in later if self._nodes[node_of(each)].op == "add" and self._has(each, draws))
        return next((each for each in noisy if self._shape(each) == self._shape(str(means))), None)

    def _forgery(self, x: Array, y: Array) -> str | None:
        """The last source like x that is made from noise alone. Wires cannot tell, as noise reads x's shape."""
        like_x = [each for each in self._order if self._size(each) == self._size(self._x) and self._is_learned(each)]
        candidates = [each for each in like_x if self._has(each, draws)]
        usual, for_other_rows, for_other_noise = (
            self._run(candidates, rows, y, key=key) for rows, key in ((x, 0), (x + 1, 0), (x, 1))
        )
        found = zip(candidates, usual, for_other_rows, for_other_noise, strict=True)
        return next((each for each, a, b, c in reversed([*found]) if np.array_equal(a, b) and (a != c).any()), None)

    def _denoised(self, noiser: str, x: Array, y: Array) -> Array:
        """From pure noise, each step guesses the row, and mixes less noise into that guess than before."""
        assert self._copying
        noisy, is_noise = self._noise(f"{noiser}.y", len(x)), self._copying.target.endswith(".noise")
        random = np.random.default_rng(1)
        for level, following in itertools.pairwise(_LEVELS):
            kept, spread = math.cos(level * QUARTER_TURN), math.sin(level * QUARTER_TURN)
            given = {f"{noiser}.y": noisy, f"{noiser}.level": np.full((len(x), 1), level)}
            answer = self._as_rows(self._run([self._copying.output], x, y, given)[0]).reshape(noisy.shape)
            guess = np.clip((noisy - spread * answer) / kept if is_noise else answer, x.min(), x.max())
            noise = (noisy - kept * guess) / spread
            noise = _KEPT_NOISE * noise + math.sqrt(1 - _KEPT_NOISE**2) * random.standard_normal(noise.shape)
            noisy = math.cos(following * QUARTER_TURN) * guess + math.sin(following * QUARTER_TURN) * noise
        return noisy.reshape(len(x), -1)

    def _noise(self, source: str, rows: int) -> Array:
        return np.random.default_rng(0).standard_normal((rows, *self._shape(source)[1:]))

    def _as_rows(self, output: Array) -> Array:
        rows = output.reshape(len(output), -1)
        return sigmoid(rows) if self._copying and self._copying.is_logits else rows

    def _run(
        self, wanted: Sequence[str], x: Array, y: Array, given: Mapping[str, Array] | None = None, key: int = 0
    ) -> list[Array]:
        """The `given` sources have those values, and are not computed."""
        lowered, program = self._lowered, self._lowered.program
        replaced = {program.outputs[source]: array for source, array in (given or {}).items()}
        block, size, parts = prune(program.block(*wanted), given=replaced), self._feed.x.shape[0], []
        for number, start in enumerate(range(0, len(x), size)):
            rows = slice(start, start + size)
            arguments = {var: array[rows].astype(lowered.dtype) for var, array in replaced.items()}
            arguments |= lowered.rows(self._feed, x[rows], y[rows])
            run = Run(block, self._arguments | arguments | {program.key: (0, number, key)})
            run.require_success()
            parts.append(run.results)
        return [np.concatenate(results) for results in zip(*parts, strict=True)]
