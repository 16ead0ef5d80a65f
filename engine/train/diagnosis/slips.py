"""Slips in the wiring and in the data, with which a graph still computes."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import networkx as nx
import numpy as np

from wiregrad.engine.authoring import sources
from wiregrad.engine.authoring.linking import in_turn
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ops.tokens import EVALUATING
from wiregrad.engine.run.interpret import Run
from wiregrad.engine.train.diagnosis import remedies
from wiregrad.engine.train.diagnosis.examination import Examination
from wiregrad.engine.train.diagnosis.finding import Finding, Remedy, as_placed, figure, listed
from wiregrad.engine.train.diagnosis.stages import RESHAPING
from wiregrad.graph import edits, training_settings
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import quote
from wiregrad.graph.node import enclosing, node_of

_BUILT_IN = {"cross_entropy": "softmax", "kl_divergence": "softmax", "binary_cross_entropy": "sigmoid"}
_LARGE_FROM = 30
_SOFTMAXES = ("softmax", "masked_softmax")


def double_squashing(examination: Examination) -> Iterator[Finding]:
    nodes, wiring = examination.document.nodes, examination.wiring
    for loss in (path for path in wiring.order if nodes[path].op in _BUILT_IN):
        op, path = _BUILT_IN[nodes[loss].op], node_of(wiring.origin(loss, 0, RESHAPING) or loss)
        if nodes[path].op != op or (scores := examination.trace.node(path).value) is None or not scores.size:
            continue
        surest = np.e / (np.e + (np.atleast_1d(scores).shape[-1] - 1 if op == "softmax" else 1))
        placed = as_placed(examination.document, [path, loss])
        text = (
            f"{quote(loss)} applies {op} itself, and {quote(placed[0])} has applied it already. The scores stay "
            f"between 0 and 1, so it can never be more than {surest:.0%} sure. Give it the scores from before."
        )
        is_alone = len(wiring.graph.succ[path]) == 1
        change = remedies.bypassed(path) if is_alone else partial(_reading_past, path, loss)
        change = remedies.with_settings(path, change, activation="none")
        can_mend = is_alone or nodes[loss].inputs[0] == path
        yield Finding(f"double_{op}", placed, text, Remedy(f"Leave out the {op}", change) if can_mend else None)


def _reading_past(path: str, loss: str, document: Document) -> Edit:
    return edits.connect(document, loss, 0, document.nodes[path].inputs[0])


def no_gradient(examination: Examination) -> Iterator[Finding]:
    """An arm that is not taken just now is no fault, so the program is asked rather than the numbers."""
    document, feeds, by_obstacle = examination.document, examination.lowered.feeds, dict[str, list[str]]()
    obstacles = cache(partial(_obstacles, examination))
    for path in examination.weights:
        loss = training_settings.inherited(document.nodes, path, training_settings.LOSS) or document.header.loss
        if loss == document.header.loss:
            is_reached = feeds[path] in examination.trace.ledger.totals
        else:
            is_reached = bool(np.any(np.asarray(examination.gradients[path])))
        if not is_reached:
            on_the_way = obstacles(str(loss))
            obstacle = next((on_the_way[each] for each in enclosing(path) if each in on_the_way), "")
            by_obstacle.setdefault(obstacle, []).append(path)
    for obstacle, weights in by_obstacle.items():
        placed, remedy = as_placed(document, weights), None
        cause = "no wire leads from there to the loss. Wire it in, or freeze or delete it."
        if obstacle:
            cause = f"the way to the loss leads through {quote(obstacle)}, which passes none back. Wire round it."
        if obstacle and document.nodes[obstacle].op == "stop_gradient":
            remedy = Remedy("Remove the Stop gradient", remedies.bypassed(obstacle))
        nodes = (*placed, *filter(None, [obstacle]))
        yield Finding("no_gradient", nodes, f"no gradient reaches {listed(placed)}: {cause}", remedy)


def _obstacles(examination: Examination, loss: str) -> dict[str, str]:
    """For each node that leads to the loss, the first on its shortest way there that passes no gradient back."""
    wiring, applications = examination.wiring, examination.lowered.applications
    found = {(end := node_of(wiring.maker(loss) or loss)): ""}
    for reader, path in nx.bfs_edges(wiring.graph, end, reverse=True) if end in wiring.graph else ():
        op = applications[reader].op if reader in applications else None
        ports = (port for port, source in enumerate(wiring.origins(reader)) if node_of(source) == path)
        is_blocked = op and not op.variadic and not any(map(op.is_differentiable, ports))
        found[path] = reader if is_blocked else found[reader]
    return found


def sees_future(examination: Examination) -> Iterator[Finding]:
    """Changes the last token of each row, and looks whether any earlier score notices."""
    document, lowered, wiring = examination.document, examination.lowered, examination.wiring
    for loss in (path for path in wiring.order if document.nodes[path].op == "cross_entropy"):
        target, scores = (wiring.origin(loss, port, ("reshape",)) or "" for port in (1, 0))
        tokens = _tokens_before(examination, examination.trace.node(target).value)
        if tokens is None:
            continue
        usual = {**examination.trace.arguments, lowered.program.key: EVALUATING, lowered.program.training: False}
        changed = np.array(usual[tokens])
        changed[..., -1] = np.where(changed[..., -1] == changed.max(), changed.min(), changed.max())
        runs = [Run(lowered.program.block(), usual | given).values[()] for given in ({}, {tokens: changed})]
        if not (change := _earlier_change(runs, lowered.values.get(scores), tokens)):
            continue
        leak = next((p for p in wiring.order if _earlier_change(runs, lowered.values.get(p), tokens)), node_of(scores))
        leak = _softmax_near(examination, leak) or leak
        placed = as_placed(document, [leak])
        text = (
            f"changing the last token moves the scores of earlier ones by up to {figure(change)}, through "
            f"{quote(placed[0])}. The next token is the answer, so the network copies it and cannot write. "
            "Let each position see only those before it."
        )
        remedy = None
        if (op := document.nodes[leak].op) in _SOFTMAXES:
            every = [p for p in wiring.order if document.nodes[p].op == op and _is_attention(examination, p, tokens)]
            remedy = Remedy("Make it causal", partial(in_turn, changes=[*map(_causal, every)]))
            placed = as_placed(document, [leak, *every])
        yield Finding("sees_future", placed, text, remedy)


def _tokens_before(examination: Examination, target: Any) -> Var | None:
    """The data of which the target is the same, one place on."""
    lowered = examination.lowered
    for var in (*lowered.data_feeds.values(), *lowered.feeds.values()):
        given = examination.trace.arguments[var]
        is_alike = np.shape(given) == np.shape(target) and np.shape(given)[-1:] > (2,) and np.ptp(given)
        if is_alike and np.array_equal(given[..., 1:], target[..., :-1]):
            return var
    return None


def _earlier_change(runs: list[dict[Var, Any]], var: object, tokens: Var) -> float:
    """For a tensor with a vector for each token."""
    if not (isinstance(var, Var) and var in runs[0] and var in runs[1] and var.ndim > 1):
        return 0
    if np.prod(var.shape[:-1]) != np.prod(tokens.shape):
        return 0
    a, b = (np.reshape(values[var], (*np.shape(runs[0][tokens]), -1))[..., :-1, :].astype(float) for values in runs)
    with np.errstate(invalid="ignore"):
        change = float(np.abs(a - b).max())
    return change if change > 1e-5 * np.abs(a).max() else 0


def _is_attention(examination: Examination, path: str, tokens: Var) -> bool:
    var = examination.lowered.values.get(path)
    return isinstance(var, Var) and var.shape[-2:] == tokens.shape[-1:] * 2


def _softmax_near(examination: Examination, path: str) -> str | None:
    """With one head the leak shows in the scores before it, and with several only once they are merged."""
    nodes, graph = examination.document.nodes, examination.wiring.graph
    near = nx.single_source_shortest_path_length(graph.to_undirected(as_view=True), path, cutoff=3)
    return next((each for each in near if nodes[each].op in _SOFTMAXES), None)


def _causal(path: str) -> remedies.Change:
    def of_the_op(document: Document) -> Edit:
        if document.nodes[path].op == "softmax":
            return edits.update(document, path, op="causal_softmax", settings={})
        return edits.configure(document, path, causal=True)

    return remedies.with_settings(path, of_the_op, causal=True)


def unscaled(examination: Examination) -> Iterator[Finding]:
    """For rows that go into a product just as they are."""
    document, wiring = examination.document, examination.wiring
    products = (each.stage.product for each in examination.health if document.nodes[each.stage.product].op != "take")
    for source in dict.fromkeys(source for path in products for source in wiring.origins(path, RESHAPING)):
        node, rows = document.nodes[path := node_of(source)], examination.trace.node(source).value
        if not (node.traits.gives_rows or node.op == "input") or np.ndim(rows) < 2 or not np.size(rows):
            continue
        sizes = np.sqrt(np.mean(np.square(rows.reshape(len(rows), -1), dtype=float), axis=0))
        if not sizes.max() > _LARGE_FROM:
            continue
        dataset = examination.trace.dataset(path)
        feature = quote(dataset.feature_names[sizes.argmax()]) if dataset else f"column {sizes.argmax()}"
        text = (
            f"{feature} of {quote(path)} is about {figure(sizes.max())} in size, where weights and learning rates "
            "are made for about 1. Bring each feature to mean 0 and spread 1."
        )
        can_mend = dataset and not dataset.is_sequence and node.settings.get("standardize") is False
        title = "Reset, and standardize" if sources.is_trained(document) else "Standardize"
        remedy = Remedy(title, partial(in_turn, changes=[sources.reset, partial(_standardized, path)]))
        yield Finding("unscaled", (path,), text, remedy if can_mend else None)


def _standardized(path: str, document: Document) -> Edit:
    return edits.configure(document, path, standardize=True)
