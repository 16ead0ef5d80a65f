"""A small dense network, unit by unit: what each responds to, and how they are connected."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wiregrad.engine.authoring.flat_wiring import FlatWiring
from wiregrad.engine.ir.program import Var
from wiregrad.engine.lowering import Lowered
from wiregrad.engine.run.interpret import Run
from wiregrad.engine.run.trace import Trace
from wiregrad.engine.train.diagnosis.stages import Stage, is_norm, stages_of
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document

SIDE = 36
_MOST_UNITS, _MOST_LAYERS, _MOST_CONNECTIONS, _MOST_NODES = 64, 8, 2500, 500


@dataclass(frozen=True, eq=False)
class Units:
    path: str
    responses: Array
    """Units × height × width, top row first."""
    names: Sequence[str] = ()
    weights: Array | None = None
    """From each unit of the layer before, to each of these."""
    gradients: Array | None = None


@dataclass(frozen=True)
class Chain:
    source: str
    rows: Var
    stages: Sequence[Stage]


def chain_of(document: Document, lowered: Lowered) -> Chain | None:
    """If the graph is one row of small matrix products, from rows of features to its answer."""
    if len(document.nodes) > _MOST_NODES or lowered.faults:
        return None
    wiring = FlatWiring(document, is_norm)
    stages = [stage for stage in stages_of(document, lowered, wiring) if stage.weights]
    if not (0 < len(stages) <= _MOST_LAYERS and all(_is_dense(document, wiring, stage) for stage in stages)):
        return None
    source, *reads = (wiring.origin(stage.product, 0, ("dropout",)) or "" for stage in stages)
    rows = (lowered.feeds | lowered.data_feeds).get(source)
    is_small = sum(math.prod(lowered.feeds[stage.weights[0]].shape) for stage in stages) <= _MOST_CONNECTIONS
    if reads != [stage.output for stage in stages[:-1]] or not (rows and rows.ndim == 2 and is_small):
        return None
    return Chain(source, rows, stages)


def _is_dense(document: Document, wiring: FlatWiring, stage: Stage) -> bool:
    shape = np.asarray(document.nodes[stage.weights[0]].value).shape
    is_product = document.nodes[stage.product].op == "matmul" and stage.weights == (wiring.origin(stage.product, 1),)
    return is_product and len(shape) == 2 and 0 < min(shape) <= max(shape) <= _MOST_UNITS


def units_of(chain: Chain, trace: Trace) -> list[Units]:
    """The inputs, and then each layer. The plane is that of the first two features, with the others at their means."""
    lowered, dataset = trace.lowered, trace.dataset(chain.source.removesuffix(".x"))
    known = np.nan_to_num(dataset.train_x[:2000] if dataset else trace.arguments[chain.rows], posinf=0, neginf=0)
    grid = np.tile(known.mean(axis=0), (SIDE, SIDE, 1))
    for feature, (low, high) in enumerate(zip(known.min(axis=0)[:2], known.max(axis=0)[:2], strict=True)):
        line = np.linspace(low - (margin := (high - low) * 0.1 or 1), high + margin, SIDE)
        grid[..., feature] = line[::-1, None] if feature else line
    rows = grid.reshape(SIDE * SIDE, -1).astype(lowered.dtype)
    # The loss fails, for want of targets. All before it has run by then.
    values = Run(
        lowered.program.block(), {**trace.arguments, chain.rows: rows, lowered.program.training: False}
    ).values[()]
    found = [Units(chain.source, rows.T.reshape(-1, SIDE, SIDE), dataset.feature_names if dataset else ())]
    for stage in chain.stages:
        weights, var = trace.node(stage.weights[0]), lowered.values[stage.output]
        responses = values.get(var) if isinstance(var, Var) else None
        if responses is None or np.size(responses) != SIDE * SIDE * weights.value.shape[1]:
            responses = np.full((SIDE * SIDE, weights.value.shape[1]), np.nan)
        classes = dataset.classes if dataset and stage is chain.stages[-1] else None
        names = classes if classes and len(classes) == weights.value.shape[1] else ()
        found.append(
            Units(
                stage.path,
                responses.reshape(SIDE * SIDE, -1).T.reshape(-1, SIDE, SIDE),
                names,
                weights.value,
                weights.grad,
            )
        )
    return found
