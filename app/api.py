"""The public functions. None of them needs a display, and none changes the graph that it is given."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wiregrad import assets
from wiregrad.engine.authoring import catalog, foreign, opening
from wiregrad.engine.data.loading import data_notes
from wiregrad.engine.export import write_export
from wiregrad.engine.importing import formats
from wiregrad.engine.lowering import Lowered
from wiregrad.engine.run import blas
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.train.generation import Choosing, writer_of
from wiregrad.engine.train.runs.training import Training
from wiregrad.engine.train.schedules import spent_note
from wiregrad.engine.train.scores import Scorer, by_name
from wiregrad.graph import saving
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, suggestion


class Graph:
    """A graph with its weights. Get one from `load`, `build` or `train`; what is inside is internal."""

    def __init__(self, _document: Document) -> None:
        self._document = _document
        self._in_notebook: Callable[[], Document] = lambda: _document

    def edited(self) -> "Graph":
        """The graph as it now stands in its latest view in a notebook. This one is never changed."""
        return Graph(self._in_notebook().copy())

    def _repr_mimebundle_(self, **wishes: object) -> dict[str, str]:
        from wiregrad.web.notebook import shown  # Only here does the library reach into the editor.

        forms, player = shown(self._document)
        if player:
            self._in_notebook = lambda: player.session.document
        return forms


@dataclass(frozen=True, kw_only=True)
class RunResult:
    loss: float | None
    """None if the graph names no loss."""
    values: Mapping[str, Any]
    """An array for each source of the top level that ran."""
    grads: Mapping[str, Any]
    """The total gradient of each source that gets one."""
    wire_grads: Mapping[tuple[str, int | str], Any]
    """Each wire's own share, by the node and port that the wire goes to."""
    outputs: list[Array]
    """An imported model's outputs, in its own order: the values of the Result nodes."""
    weight_grads: Mapping[str, Array]
    """Of each weight at any depth: by the name and in the layout that it had in its model, or else by its path."""


@dataclass(frozen=True, kw_only=True)
class TrainResult:
    graph: Graph
    """The graph with its trained weights."""
    losses: list[float]
    """The loss before each update."""
    weights: Mapping[str, Array]
    seconds: float
    metrics: Mapping[str, float]
    """With a dataset, its scores by part and measure, such as train_loss and test_accuracy."""
    notes: tuple[str, ...]
    """What the command would say of the data, of a schedule that has reached 0, or of scoring that failed."""


def load(file: str | os.PathLike[str]) -> Graph:
    """Read a graph file, or a bundled example by name."""
    return Graph(opened(file))


@blas.managed()
def from_torch(module: Any, /, *inputs: Any, **keywords: Any) -> Graph:
    """A PyTorch module as it runs on those arguments, in its present mode and dtype. The module is left as it was."""
    return Graph(formats.from_torch(module, inputs, keywords))


@blas.managed()
def from_onnx(file: str | os.PathLike[str], inputs: Mapping[str, Any] | None = None) -> Graph:
    """An ONNX model. `inputs` has arrays by the model's names for them, and one left out gets a plausible value."""
    return Graph(formats.from_onnx(Path(file), inputs or {}))


def save(graph: Graph, file: str | os.PathLike[str]) -> None:
    """Write a graph file. If that fails, an existing file is left whole."""
    saving.save(graph._document, Path(file))


@blas.managed()
def run(graph: Graph) -> RunResult:
    """One forward and one backward pass."""
    document = graph._document
    trace = sound_trace(document)
    nodes = {source: trace.node(source) for source in top_sources(document, trace)}
    wires = {
        (path, port): trace.wire(path, port) for path, node in document.children().items() for port, _ in node.wires()
    }
    return RunResult(
        loss=trace.loss,
        values={source: node.value for source, node in nodes.items() if node.value is not None},
        grads={source: node.grad for source, node in nodes.items() if node.grad is not None},
        wire_grads={end: wire.grad for end, wire in wires.items() if wire.grad is not None},
        outputs=[trace.node(path).value.astype(foreign.dtype_of(document, path)) for path in foreign.results(document)],
        weight_grads=_weight_grads(document, trace),
    )


def _weight_grads(document: Document, trace: Trace) -> dict[str, Array]:
    found = {}
    for path, known in foreign.learned(document).items():
        if (node := document.nodes[path]).traits.trains and trace.loss is not None:
            grad = trace.weight_gradient(path)
            found[known.names[0]] = known.outward(
                np.zeros_like(node.value, document.header.dtype) if grad is None else grad
            )
    return found


@blas.managed()
def train(graph: Graph, steps: int, *, until_best: bool = False) -> TrainResult:
    """Update the weights `steps` times with the graph's optimizer.

    With `until_best` it stops sooner once the validation loss no longer improves, and gives the best weights.
    If a step fails or is interrupted, the exception's `graph` has the weights from before it.
    """
    if steps < 0:
        raise WiregradError(f"the number of steps cannot be negative: {steps}")
    document = graph._document
    lowered = sound_trace(document).lowered
    training, notes, losses = Training(document, lowered), list(data_notes(document)), list[float]()
    if until_best:
        training.require_validation()
    try:
        start = time.perf_counter()
        while len(losses) < steps and not (until_best and training.has_stalled):
            losses += training.steps(steps - len(losses))
        seconds = time.perf_counter() - start - training.seconds_aside
        training.trainer.finish()
        result = (training.best_snapshot() if until_best else training.snapshot()).applied_to(document)
        metrics, failure = scores(result, lowered)
    except BaseException as error:
        vars(error)["graph"] = Graph(training.snapshot().applied_to(document))
        raise
    notes += filter(None, [spent_note(document, training.steps_done - 1) if steps else "", failure])
    return train_result(result, losses, seconds, metrics, notes)


@blas.managed()
def generate(
    graph: Graph,
    prompt: str,
    length: int,
    *,
    temperature: float = 1.0,
    top_k: int | None = None,
    beams: int = 1,
    seed: int = 0,
) -> str:
    """The prompt and `length` more tokens, from a network that predicts the next token of a text."""
    writer = writer_of(graph._document)
    return prompt + "".join(writer.write(prompt, length, Choosing(temperature, top_k, beams, seed)))


def export(graph: Graph, file: str | os.PathLike[str], *, to: str = "numpy") -> None:
    """Write a Python module that computes the loss and its gradients without Wiregrad.

    `to` is "numpy", "torch" or "jax". The weights of all but a small graph go into `<name>.arrays.npz` beside it,
    and a dataset's rows into `<name>.data.npz` alone.

    With "onnx" it writes the network without its loss and its data, and with "safetensors" its weights.
    """
    sound_trace(graph._document)
    write_export(graph._document, to, Path(file))


def locate(file: str | os.PathLike[str]) -> Path:
    """A file wins over an example of the same name."""
    examples, path = assets.examples(), Path(file)
    if not os.path.isfile(path) and str(file) in examples:
        return examples[str(file)]
    if not os.path.exists(path):
        raise WiregradError(f"{path}: no such file or example{suggestion(file, examples)}")
    return path


def opened(file: str | os.PathLike[str]) -> Document:
    document = formats.read(locate(file))
    opening.settle(document)
    return document


def sound_trace(document: Document) -> Trace:
    plan = Plan(document)
    blas.suit(plan.lowered.block)
    trace = Trace(plan, document)
    trace.require_sound()
    return trace


def top_sources(document: Document, trace: Trace) -> list[str]:
    return [source for name in document.schedule() for source in catalog.output_sources(document, trace, name)]


def scores(document: Document, lowered: Lowered) -> tuple[dict[str, float], str]:
    """The metrics, or else why there are none. No failure here may cost the weights."""
    has_data = any(node.traits.gives_rows for node in document.nodes.values())
    try:
        return by_name(Scorer(document, lowered).scores()) if has_data else {}, ""
    except Exception as error:
        return {}, f"the graph is trained, but cannot be scored: {cause(error)}"


def cause(error: Exception) -> str:
    if isinstance(error, WiregradError | MemoryError):
        return str(error) or "there is not enough memory"
    return f"an error inside Wiregrad, {error!r}"


def train_result(
    document: Document, losses: list[float], seconds: float, metrics: Mapping[str, float], notes: Sequence[str] = ()
) -> TrainResult:
    values = {path: node.value for path, node in document.nodes.items() if node.traits.trains}
    weights = {path: value.astype(document.header.dtype) for path, value in values.items() if value is not None}
    return TrainResult(
        graph=Graph(document), losses=losses, weights=weights, seconds=seconds, metrics=metrics, notes=tuple(notes)
    )
