"""What becomes of values and gradients on their way: units that are stuck or alike, and sizes that run away."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import networkx as nx
import numpy as np

from wiregrad.engine.train.diagnosis.examination import Examination, Health
from wiregrad.engine.train.diagnosis.finding import Finding, Remedy, as_placed, figure, listed
from wiregrad.engine.train.diagnosis.remedies import drawn_afresh
from wiregrad.graph.errors import counted, quote
from wiregrad.graph.node import node_of

_DEAD_FROM = 0.85
_SATURATED_FROM, _SATURATED_FROM_WHEN_TRAINED = 0.7, 0.97
"""A network that has learned is sure of much, so more of it is flat."""
_RUNAWAY, _RUNAWAY_IN_TIME = 1e3, 1e5
_FEWEST_STAGES, _FEWEST_STEPS = 3, 5


def stuck_units(examination: Examination) -> Iterator[Finding]:
    health, is_trained = examination.health, examination.document.header.step > 0
    if dead := _foremost(examination, [each for each in health if (each.dead or 0) >= _DEAD_FROM]):
        worst = max(dead, key=lambda each: each.dead or 0)
        count = round((worst.dead or 0) * worst.units)
        units = "the ReLU" if worst.units == 1 else f"{count:,} of the {worst.units:,} ReLU units"
        yield _about_stages(
            examination, "dead", dead,
            f"{units} of {quote(worst.stage.path)} {'gives' if count == 1 else 'give'} 0 for the whole batch. No "
            "gradient comes back through a dead unit, so it stays dead. Draw its weights afresh with biases of 0, "
            + ("and lower the learning rate." if is_trained else "or use a leaky ReLU."),
        )  # fmt: skip
    least = _SATURATED_FROM_WHEN_TRAINED if is_trained else _SATURATED_FROM
    flat = [each for each in health if (each.saturated or 0) >= least]
    if flat := [each for each in flat if not is_trained or _has_later(examination, each)]:
        worst = max(flat, key=lambda each: each.saturated or 0)
        yield _about_stages(
            examination, "saturated", flat,
            f"{worst.saturated:.0%} of the values of {quote(worst.stage.path)} lie where its {worst.stage.activation} "
            "is flat, so hardly any gradient comes back through it. Give it smaller weights or smaller inputs.",
        )  # fmt: skip


def symmetric(examination: Examination) -> Iterator[Finding]:
    if alike := [each for each in examination.health if _has_units_alike(examination, each)]:
        yield _about_stages(
            examination, "symmetric", alike,
            f"all {alike[0].units:,} units of {quote(alike[0].stage.path)} have the same weights and get the same "
            "gradient, so they will never differ. Draw the weights at random.",
        )  # fmt: skip


def by_depth(examination: Examination) -> Iterator[Finding]:
    """Compares the last stage with the first. A gradient of exactly 0 has another cause, unless values have faded."""
    health = [each for each in examination.health if len(each.gradients) or not math.isfinite(each.gradient)]
    if len(health) < _FEWEST_STAGES:
        return
    last = health[-1]
    before = nx.ancestors(examination.wiring.graph, node_of(last.stage.output))
    way = [*(each for each in health if node_of(each.stage.output) in before), last]
    if len(way) < _FEWEST_STAGES or any(each.dead == 1 for each in way):
        return
    first, top = way[0], max(each.gradient for each in way[-2:])
    ends = f"{figure(last.gradient)} at {quote(last.stage.path)} to {figure(first.gradient)} at "
    ends += f"{quote(first.stage.path)}, over {counted(len(way), 'layer')}"
    has_sigmoids = any(each.stage.activation == "sigmoid" for each in way[:-1])
    has_overflowed = math.isfinite(first.spread) and not math.isfinite(last.spread)
    runaway = _RUNAWAY / 10 if last.spread > _RUNAWAY / 10 * first.spread else _RUNAWAY
    has_underflowed = not first.gradient and any(0 < each.spread < first.spread / 1e20 for each in way)
    if has_overflowed or first.gradient > runaway * top > 0:
        text = f"the gradient grows from {ends}. The weights are too large: draw them afresh, or add norm layers."
        yield _about_stages(examination, "exploding", way, text)
    elif 0 < first.gradient < last.gradient / _RUNAWAY or has_underflowed:
        cause = "A sigmoid's slope is at most 1/4: use tanh or ReLU" if has_sigmoids else "Draw the weights afresh"
        text = f"the gradient fades from {ends}, so the first ones hardly learn. {cause}, or add residual blocks."
        nodes, stages = as_placed(examination.document, (each.stage.path for each in way)), [each.stage for each in way]
        title = "Use tanh, with fresh weights" if has_sigmoids else "Draw the weights afresh"
        hidden = stages[:-1] if last.stage.activation else stages
        yield Finding("vanishing", nodes, text, Remedy(title, partial(drawn_afresh, hidden, tanh_for_sigmoid=True)))


def through_time(examination: Examination) -> Iterator[Finding]:
    """A gated cell can learn to keep its gradient, so one that fades there at first is no fault.

    Nor is it in a loop that reads no sequence: an iteration that settles is meant to forget its start.
    """
    document = examination.document
    for path in (each.stage.path for each in examination.health if document.nodes[each.stage.path].traits.repeats):
        steps = [*map(max, zip(*examination.trace.memory_gradients(path).values(), strict=True))]
        steps = steps[:: -1 if document.nodes[path].settings.get("reverse") else 1]
        reads_a_sequence = any(node.op == "step" for node in document.children(path).values())
        if len(steps := [*filter(None, steps)]) < _FEWEST_STEPS or not reads_a_sequence:
            continue
        first, late = steps[0], max(steps[len(steps) // 2 :])
        change = (
            f"from {figure(steps[-1])} at the last of {len(steps):,} time steps of {quote(path)} to {figure(first)}"
        )
        gates = sum(document.nodes[inner].op == "sigmoid" for inner in document.inside(path))
        if first > _RUNAWAY_IN_TIME * steps[-1]:
            text = (
                f"the gradient grows {change} at the first. Make the recurrent weights smaller, or clip the gradient."
            )
            yield Finding("exploding", (path,), text)
        elif first < late / _RUNAWAY_IN_TIME and gates < 2:
            text = f"the gradient fades {change} at the first, so early inputs teach it nothing. Use a GRU or an LSTM."
            yield Finding("vanishing", (path,), text)


def _about_stages(examination: Examination, kind: str, health: Sequence[Health], text: str) -> Finding:
    stages = [each.stage for each in health]
    paths = (path for stage in stages for path in (stage.path, node_of(stage.output), *stage.weights))
    if len(stages) > 1 and kind != "exploding":
        text += f" This holds for {listed(stage.path for stage in stages)}."
    remedy = Remedy("Draw the weights afresh", partial(drawn_afresh, stages))
    has_weights = any(stage.weights for stage in stages)
    return Finding(kind, as_placed(examination.document, paths), text, remedy if has_weights else None)


def _foremost(examination: Examination, dead: Sequence[Health]) -> list[Health]:
    """What lies behind a wholly dead stage gets nothing to work on, and is not at fault itself."""
    behind: set[str] = set()
    for each in dead:
        if each.dead == 1 and each.stage.output not in behind:
            behind |= nx.descendants(examination.wiring.graph, each.stage.output)
    return [each for each in dead if each.stage.output not in behind or _has_negative_biases(examination, each)]


def _has_negative_biases(examination: Examination, health: Health) -> bool:
    return any((np.asarray(examination.document.nodes[path].value) < 0).all() for path in health.stage.biases)


def _has_later(examination: Examination, health: Health) -> bool:
    later = nx.descendants(examination.wiring.graph, health.stage.output)
    return any(each.stage.product in later for each in examination.health)


def _has_units_alike(examination: Examination, health: Health) -> bool:
    """A last layer may start at 0: its units get different gradients."""
    document, stage = examination.document, health.stage
    op = document.nodes[stage.product].op
    if health.units < 2 or not (op == "matmul" or op.startswith("conv")) or stage.weights[0] not in examination.weights:
        return False
    is_on_the_left = op == "matmul" and examination.wiring.origin(stage.product, 0) == stage.weights[0]
    axis = 1 if op == "conv_transpose2d" else 0 if op != "matmul" or is_on_the_left else -1
    weight, gradient = examination.weights[stage.weights[0]], examination.gradients[stage.weights[0]]
    if weight.ndim < 2 or weight.shape[axis] != health.units or gradient is None:
        return False
    by_unit = (np.moveaxis(array, axis, 0) for array in (weight, gradient))
    return all(np.allclose(array, array[0], rtol=1e-5, atol=1e-7 * np.abs(array).max()) for array in by_unit)
