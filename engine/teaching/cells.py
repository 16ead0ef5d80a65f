"""One step of a pass over small tensors, told a cell at a time."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from wiregrad.engine.ir.program import Apply
from wiregrad.engine.teaching import names
from wiregrad.engine.teaching.cell_links import Links, Place
from wiregrad.engine.teaching.explain import explain
from wiregrad.engine.teaching.explanation import Explanation, Grid
from wiregrad.engine.teaching.notation import (
    ONE,
    Binding,
    Term,
    about,
    cell_of,
    coloured,
    derivative,
    equation,
    figure,
    joined,
    name,
    plus,
    sentence,
    words,
)
from wiregrad.engine.teaching.rules import Rule, Rules
from wiregrad.engine.teaching.spelling import as_drawn, call, formed
from wiregrad.engine.teaching.textbook import as_in_a_textbook
from wiregrad.engine.teaching.walk import Moment, Walk
from wiregrad.graph.arrays import Array
from wiregrad.graph.node import join, scope_of

MOST_CELLS = 64
_MOST_INPUTS = 4
_SOFTMAXES = ("softmax", "causal_softmax", "masked_softmax")


def cell_count(walk: Walk, moment: Moment) -> int:
    """How many cells the moment fills in, or 0 if it cannot be told by cells."""
    step = walk.trace.lowered.applications.get(moment.path)
    if step is None or moment.kind == "seed" or step.op.supplied or not 0 < len(step.inputs) <= _MOST_INPUTS:
        return 0
    values = walk.trace.values_at(moment.times)
    arrays = [np.asarray(values.get(var, np.nan)) for var in (*step.inputs, step.output)]
    if not all(0 < np.size(each) <= MOST_CELLS and np.isfinite(each).all() for each in arrays):
        return 0
    is_scalar = all(np.size(each) == 1 for each in arrays)
    return 0 if is_scalar else np.size(arrays[-1 if moment.port is None else int(moment.port)])


def explain_cell(walk: Walk, moment: Moment, cell: int) -> Explanation:
    """`cell` counts row by row, through the node's value or the wire's share."""
    teller, whole = _teller(walk, moment._replace(kind="value", port=None)), explain(walk, moment)
    lines, grids = teller.value(cell) if moment.port is None else teller.share(int(moment.port), cell)
    count = cell_count(walk, moment)
    if cell == count - 1:
        lines += [line for line in whole.lines if line.topic == "sum" and len(walk.arrivals(walk.receiver(moment))) > 1]
    heading = sentence(whole.heading, f", cell {cell + 1} of {count}") if count > 1 else whole.heading
    return Explanation(heading, tuple(lines), grids=grids)


def _indexed(tensor: Term, numbers: Array, cell: int) -> Term:
    """Axes of one place are left out."""
    index = ",".join(map(str, np.unravel_index(cell, np.squeeze(numbers).shape))) if numbers.size > 1 else ""
    return cell_of(tensor, Term(index, index)) if index else tensor


def _only(numbers: Array, cells: Sequence[int]) -> Array:
    lit = np.zeros(numbers.size, bool)
    lit[list(cells)] = True
    return lit.reshape(numbers.shape)


def _product(a: Term, b: Term) -> Term:
    return a if b == ONE else formed("mul", a.bracketed(Binding.NEGATION), b)


class _Teller:
    def __init__(self, walk: Walk, moment: Moment) -> None:
        document, path = walk.document, moment.path
        self._walk, self._moment = walk, moment
        self._step: Apply = walk.trace.lowered.applications[path]
        self._links = links = Links(self._step, walk.trace.values_at(moment.times))
        sources = [join(scope_of(path), source) for _, source in sorted(document.nodes[path].wires())]
        self._names = [name(names.source_name(document, source)) for source in sources]
        self._name, self._inputs, self._output = name(names.source_name(document, path)), links.inputs, links.output

    def _symbol(self, place: Place) -> Term:
        return _indexed(self._names[place.port], self._inputs[place.port], place.cell)

    def _number(self, place: Place) -> Term:
        return figure(self._inputs[place.port].flat[place.cell])

    def _input_grids(self, places: Sequence[Place], ports: Sequence[int], role: str) -> list[Grid]:
        lit = {port: [place.cell for place in places if place.port == port] for port in ports}
        return [Grid(self._names[p], self._inputs[p], _only(self._inputs[p], lit[p]), role) for p in ports]

    def value(self, cell: int) -> tuple[list[Term], tuple[Grid, ...]]:
        places, result = self._links.sources(cell), figure(self._output.flat[cell])
        sides = [self._formula(cell, {place: show(place) for place in places}) for show in (self._symbol, self._number)]
        target = coloured("share", _indexed(self._name, self._output, cell))
        grids = self._input_grids(places, range(len(self._inputs)), "local")
        grids.append(Grid(self._name, self._output, _only(self._output, [cell]), "share", cell + 1))
        return [about("forward", equation(target, *sides, coloured("share", result)))], tuple(grids)

    def _formula(self, cell: int, terms: dict[Place, Term]) -> Term:
        step, links, op = self._step, self._links, self._step.op.name.removeprefix("plain_")
        first = [term for place, term in terms.items() if place.port == 0]
        if step.op.elementwise:
            scalars = tuple(replace(var, shape=()) for var in step.inputs)
            return as_drawn(replace(step, inputs=scalars), list(terms.values()))
        if op in _SOFTMAXES and (own := terms.get(Place(0, cell))):
            return formed("div", formed("exp", own), plus([formed("exp", term) for term in first]))
        if op in ("log_softmax", "logsumexp"):
            total = call("log", [plus([formed("exp", term) for term in first])])
            return formed("sub", terms[Place(0, cell)], total) if op == "log_softmax" else total
        if op.startswith(("max", "min")):
            return call(op[:3], first)
        if pairs := links.pairs(cell):
            return plus([formed("mul", terms[a].bracketed(Binding.NEGATION), terms[b]) for a, b in pairs])
        if (slopes := links.weights(cell)) is None:
            return call(op, list(terms.values()))
        if len({*slopes.values()}) == 1 and abs(count := 1 / next(iter(slopes.values()))) > 1:
            return formed("div", plus([terms[place] for place in slopes]), figure(count))
        return plus([_product(terms[place], figure(slope)) for place, slope in slopes.items()] or [figure(0)])

    def share(self, port: int, cell: int) -> tuple[list[Term], tuple[Grid, ...]]:
        walk, (_, path, times, _), place = self._walk, self._moment, Place(port, cell)
        upstream, share = walk.trace.node(path, times).grad, walk.trace.wire(path, port, times).grad
        g, outputs = names.upstream_letter(walk.document), self._links.readers(place)
        symbols, numbers = list[Term](), list[Term]()
        for output in outputs:
            slope = figure(self._links.slopes[port][output, cell])
            local = (self._slope(output, place), slope)
            for terms, a, b in zip(
                (symbols, numbers), (_indexed(g, upstream, output), figure(upstream.flat[output])), local, strict=True
            ):
                factor = coloured("upstream", a)
                terms.append(factor if local[0] == ONE else _product(factor, coloured("local", b)))
        target = coloured("share", _indexed(words("share"), share, cell))
        sums = [plus(terms) for terms in (symbols, numbers) if terms]
        lines = [about("share", equation(target, *sums, coloured("share", figure(share.flat[cell]))))]
        if not outputs:
            lines.append(sentence("No cell of ", self._name, " depends on ", self._symbol(place), "."))
        partners = [other for output in outputs for other in self._links.partners(output, place)]
        partners = partners or [place] * (self._step.op.elementwise and not self._step.op.is_linear)
        gradient = equation(g, names.gradient_symbol(walk.document, path, times))
        return lines, (
            Grid(gradient, upstream, _only(upstream, outputs), "upstream"),
            *self._input_grids(partners, sorted({other.port for other in partners}) or [port], "local"),
            Grid(
                joined("", "", [words("share of "), self._names[port]]), share, _only(share, [cell]), "share", cell + 1
            ),
        )

    def _slope(self, output: int, place: Place) -> Term:
        """The derivative of one cell of the output by one of an input, in symbols."""
        step, links, y = self._step, self._links, _indexed(self._name, self._output, output)
        if step.op.elementwise:
            scalars = {var: replace(var, shape=()) for var in (*step.inputs, step.output)}
            at = dict(zip(step.inputs, links.sources(output), strict=True))
            values = {scalars[var]: self._inputs[p.port].flat[p.cell] for var, p in at.items()}
            values[scalars[step.output]] = self._output.flat[output]
            alone = replace(step, inputs=tuple(scalars[var] for var in step.inputs), output=scalars[step.output])
            rule = Rule(Rules(as_in_a_textbook(alone), [place.port], values), place.port)
            rule.run(np.ones(()))
            is_own = {scalars[var]: self._symbol(p) for var, p in at.items()} | {alone.output: y}
            return rule.term(is_own, ONE)
        if step.op.name in _SOFTMAXES:
            own = _indexed(self._name, self._output, place.cell)
            return formed("mul", y, formed("sub", ONE, y)) if own == y else formed("neg", formed("mul", y, own))
        if links.pairs(output):
            return plus([self._symbol(other) for other in links.partners(output, place)])
        weights = links.weights(output)
        is_constant = weights is not None and not step.op.name.removeprefix("plain_").startswith(("max", "min"))
        return (
            figure(links.slopes[place.port][output, place.cell]) if is_constant else derivative(y, self._symbol(place))
        )


_teller = lru_cache(2)(_Teller)
