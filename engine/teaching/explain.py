"""Explains a value or a share. The op's real rule is run on symbols for the formula, and on arrays for the figures."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import groupby, islice

import numpy as np

from wiregrad.engine.ir.program import Apply, Var
from wiregrad.engine.ir.shapes import shape_text
from wiregrad.engine.run.interpret import Times
from wiregrad.engine.teaching import names
from wiregrad.engine.teaching.explanation import Explanation
from wiregrad.engine.teaching.notation import (
    ONE,
    Term,
    about,
    cell_of,
    coloured,
    derivative,
    equation,
    figure,
    matrix,
    name,
    plus,
    sentence,
    times,
    words,
)
from wiregrad.engine.teaching.rules import Rule, Rules
from wiregrad.engine.teaching.spelling import as_drawn
from wiregrad.engine.teaching.textbook import as_in_a_textbook, by_cells
from wiregrad.engine.teaching.walk import Moment, Walk
from wiregrad.graph.errors import counted
from wiregrad.graph.node import LENGTHS, NEXT, RULE, Port, id_of, join, node_of, scope_of

_MOST_TERMS = 8
_HOW_IT_GETS_ITS_VALUE = {
    "port": "the group's input",
    "step": "this step's frame of the sequence",
    "memory": "its start at the first step, and after that the previous step's next",
    "if": "the arm that the condition chooses",
    "pack": "its inputs, as one tuple",
    "unpack": "the members of the tuple",
    "output": "handed out of the group",
    "until": "whether the loop ends here",
}
_HOW_A_SHARE_PASSES = {
    "port": "what arrived at the port inside",
    "step": "what arrived at each time step, as one sequence",
    "memory": "what arrived at the memory in the first step, summed over any axes that its start was broadcast along",
    "if": "the chosen arm gets the gradient unchanged",
    "pack": "this member's part of the tuple's gradient",
    "unpack": "the members' gradients, as one tuple",
    "split": "the parts' gradients, joined again",
    "output": "what arrived at this output from outside",
    "backward": "the derivative of a derivative rule, times the gradient that arrived",
    NEXT: "what the following step hands back through the memory, or after the last step what its last value gets",
}


def explain(walk: Walk, moment: Moment) -> Explanation:
    """Any wire may be asked about as a share, also one that the walk passes by because no gradient arrives."""
    return _Teller(walk, moment.times).explain(moment)


def written_out(walk: Walk, latex: bool) -> Iterator[str]:
    """A paragraph for each moment of both passes."""
    tellers = ((_Teller(walk, when), moments) for when, moments in groupby(walk.moments, lambda moment: moment.times))
    explanations = (teller.explain(moment) for teller, moments in tellers for moment in moments)
    for number, found in enumerate(explanations, start=1):
        yield found.as_latex(rf"{number}.\ ") if latex else found.as_text(f"{number}. ")


def _form(shape: tuple[int, ...]) -> str:
    """Worded so that a vector's length is not taken for its value."""
    return f"a vector of {shape[0]:,}" if len(shape) == 1 else shape_text(shape) if shape else "a scalar"


class _Teller:
    def __init__(self, walk: Walk, when: Times) -> None:
        self._walk, self._trace, self._nodes, self._when = walk, walk.trace, walk.document.nodes, when
        self._loss = self._name(walk.document.header.loss) if walk.document.header.loss else name("L")
        # What the wires of one node have in common is worked out once for them all, since there may be thousands.
        self._symbols, self._rules = lru_cache(1)(self._find_symbols), lru_cache(1)(self._write_rules)
        self._ports_by_source, self._readers = lru_cache(1)(self._sort_ports), lru_cache(4)(self._find_readers)

    def explain(self, moment: Moment) -> Explanation:
        if moment.kind == "value":
            return self.value(moment.path)
        found = self.seed() if moment.port is None else self.share(moment.path, moment.port)
        return replace(found, lines=(*found.lines, *(about("sum", line) for line in self.running_sum(moment))))

    def _name(self, source: str) -> Term:
        return name(names.source_name(self._walk.document, source))

    def _gradient(self, source: str) -> Term:
        return names.gradient_symbol(self._walk.document, source, self._when)

    def _heading(self, path: str, *parts: Term | str) -> Term:
        places = [f"in {names.unique_name(self._walk.document, scope)}"] if (scope := scope_of(path)) else []
        places += [f"at step {', '.join(map(str, self._when))}"] * bool(self._when)
        return sentence(*parts, *[f" ({' '.join(places)})"] * bool(places))

    def _operands(self, path: str) -> list[Term]:
        return [self._name(join(scope_of(path), source)) for _, source in sorted(self._nodes[path].wires())]

    def value(self, path: str) -> Explanation:
        heading, step = self._heading(path, "Forward: ", self._name(path)), self._trace.lowered.applications.get(path)
        readings = {source: self._trace.node(source, self._when) for source in self._trace.outputs(path)}
        if step is None or readings[path].value is None:
            lines = [
                words(r.note) if r.value is None else equation(self._name(s), figure(r.value))
                for s, r in readings.items()
            ]
            how = _HOW_IT_GETS_ITS_VALUE.get(self._nodes[path].op)
            return Explanation(heading, (*lines, *([words(how)] if how else [])))
        values = self._trace.values_at(self._when)
        sides = [self._name(path), as_drawn(step, self._operands(path))]
        if not any(var.ndim for var in step.inputs) and not step.op.supplied:
            sides.append(as_drawn(step, [figure(values[var]) for var in step.inputs]))
        return Explanation(heading, (equation(*sides, figure(readings[path].value)),))

    def seed(self) -> Explanation:
        source = str(self._walk.document.header.loss)
        lines = [equation(self._gradient(source), figure(self._walk.amount(Moment("seed", node_of(source)))))]
        if isinstance(value := self._trace.node(source).value, tuple) or value.ndim:
            lines.append(words("The loss is not a scalar, so it counts as its sum: each of its numbers starts with 1."))
        return Explanation(sentence("Backward: start at the loss ", self._loss), tuple(lines))

    def share(self, path: str, port: Port) -> Explanation:
        node = self._nodes[path]
        source = join(scope_of(path), str(node.inputs[port]))
        twins = self._twins(path, port)
        which = [f", wire {twins[port]} of {len(twins)}"] * (len(twins) > 1)
        heading = self._heading(path, "Backward: from ", self._name(path), " to ", self._name(source), *which)
        reading, step = self._trace.wire(path, port, self._when), self._trace.lowered.applications.get(path)
        if reading.grad is None:
            return Explanation(heading, (words(reading.note),))
        if step is not None and isinstance(port, int):
            return replace(self._chain_rule(path, step, port, source), heading=heading)
        inner = self._nodes.get(join(path, str(port)))
        how = _HOW_A_SHARE_PASSES[NEXT if node.is_delayed(port) else inner.op if inner else node.op]
        if inner and inner.op == "port" and node.traits.repeats:
            how += f", summed over {counted(self._trace.step_count(path, self._when), 'time step')}"
        if (own := self._trace.lowered.own_rules.get(path)) and port in own.ports:
            how = f"by the group's own rule: {node.settings[RULE]}"
        carried = equation(words("share"), figure(reading.grad))
        return Explanation(heading, (words(how), about("share", coloured("share", carried))), reading.grad)

    def _twins(self, path: str, port: Port) -> dict[Port, int]:
        """The node's ports that read the same source as this one, numbered from 1."""
        return self._ports_by_source(path)[str(self._nodes[path].inputs[port])]

    def _sort_ports(self, path: str) -> dict[str, dict[Port, int]]:
        ports: dict[str, dict[Port, int]] = defaultdict(dict)
        for port, source in self._nodes[path].wires():
            ports[source][port] = len(ports[source]) + 1
        return ports

    def _find_symbols(self, path: str, step: Apply) -> tuple[Term, dict[Var, Term], dict[Var, Term]]:
        """The node's formula, a symbol for each wired input, and one for everything that a rule may read."""
        operands = self._operands(path)
        wired = dict(zip(step.inputs, operands, strict=False))
        symbols = dict.fromkeys(step.inputs, name("key")) | wired | {step.output: self._name(path)}
        return as_drawn(step, operands), wired, symbols

    def _write_rules(self, step: Apply, ports: range) -> tuple[Rules, Rules]:
        """Those that run, and those to print."""
        values, printed = self._trace.values_at(self._when), as_in_a_textbook(step)
        rules = Rules(step, ports, values)
        return rules, rules if printed is step else Rules(printed, ports, values)

    def _find_readers(self, source: str) -> set[str]:
        return {moment.path for moment in self._walk.arrivals(source, self._when) if moment.port != NEXT}

    def _detour(self, path: str, source: str) -> str | None:
        """Another input of the node that is computed from this source, if it has one."""
        scope, seen, readers = scope_of(path), {node_of(source)}, self._readers(source)
        for _, other in self._nodes[path].wires() if any(reader != path for reader in readers) else ():
            pending = deque([join(scope, node_of(other))])
            while pending:
                if (earlier := pending.popleft()) in readers and earlier != path:
                    return join(scope, other)
                if earlier not in seen:
                    seen.add(earlier)
                    pending += (join(scope, name) for name in self._walk.document.wiring(scope).pred[id_of(earlier)])
        return None

    def _slope(self, path: str, port: int, source: str) -> tuple[Term, list[Term]]:
        """The symbol of the local derivative, and why it is not the whole derivative where it is not."""
        out, twins, why = self._name(path), self._twins(path, port), []
        slope = derivative(out, names.variable(self._walk.document, source, self._when))
        if len(twins) > 1:
            held = f" enters {len(twins)} times. Each wire counts one of them, as if the rest stood still."
            why = [sentence(self._name(source), held)]
        elif detour := self._detour(path, source):
            route = sentence(self._name(source), " also reaches ", out, " through ", through := self._name(detour))
            why = [sentence(route, ". This wire counts the direct effect, as if ", through, " stood still.")]
        elif out != self._loss:
            return slope, why
        wire = f"wire {twins[port]}" if len(twins) > 1 else "this wire"
        return sentence(slope, f" along {wire}").in_brackets(), why

    def _chain_rule(self, path: str, step: Apply, port: int, source: str) -> Explanation:
        values, upstream = self._trace.values_at(self._when), self._trace.node(path, self._when).grad
        ports = range(len(step.inputs)) if step.op.variadic else range(port, port + 1)
        rule, printed = (Rule(rules, port) for rules in self._rules(step, ports))
        share, _ = rule.run(upstream), printed.run(upstream)
        out, gradient, share_is = self._name(path), self._gradient(path), coloured("share", words("share"))
        formula, wired, symbols = self._symbols(path, step)
        slope, why = self._slope(path, port, source)
        lines = [about("forward", equation(out, formula)), *why]
        arrived, result = coloured("upstream", figure(upstream)), coloured("share", figure(share))
        if not step.output.ndim:
            local = rule.run(np.ones_like(upstream))
            sides = [] if rule.in_words else [printed.term(symbols, ONE)]
            if not any(var.ndim for var in step.inputs) and not step.op.supplied and sides:
                sides.append(printed.term({var: figure(values[var]) for var in symbols}, ONE))
            factor = coloured("local", figure(local))
            lines.append(about("local", equation(coloured("local", slope), *sides, factor), labelled=True))
            lines += [words(rule.in_words)] if rule.in_words else []
            lines.append(about("upstream", equation(coloured("upstream", gradient), arrived), labelled=True))
            in_words = times(coloured("upstream", words("upstream")), coloured("local", words("local")))
            in_symbols = times(coloured("upstream", gradient), coloured("local", slope))
            lines.append(about("share", equation(share_is, in_words, in_symbols)))
            lines.append(about("share", equation(share_is, times(arrived, factor), result)))
            return Explanation(out, tuple(lines), share, upstream, local)
        g = coloured("upstream", names.upstream_letter(self._walk.document))
        lines.append(about("upstream", equation(g, coloured("upstream", gradient), arrived), labelled=True))
        if rule.in_words:
            index, total = by_cells(step, port, self._operands(path), out, g)
            lines += [about("share", equation(cell_of(share_is, index), total))]
            lines += [about("share", equation(share_is, result)), words(rule.in_words)]
        else:
            lines.append(about("share", equation(share_is, printed.term(symbols, g), result)))
        shapes = [f"{term.text} is {_form(np.shape(values[var]))}" for var, term in islice(wired.items(), 4)]
        sizes = f"{g.text} is {_form(upstream.shape)}, {', '.join(shapes)}; the share is {_form(share.shape)}"
        lines.append(about("shapes", words(sizes), labelled=True))
        if axes := rule.summed_axes():
            along = f"{'axis' if len(axes) == 1 else 'axes'} {', '.join(map(str, axes))}"
            lines.append(
                sentence(self._name(source), f" was broadcast along {along}, so its share is summed along that")
            )
        jacobian = rule.jacobian(upstream)
        if jacobian is not None:
            lines.append(about("Jacobian", equation(slope, matrix(jacobian)), labelled=True))
        return Explanation(out, tuple(lines), share, upstream, jacobian=jacobian)

    def running_sum(self, moment: Moment) -> list[Term]:
        source = self._walk.receiver(moment)
        expected = self._walk.arrivals(source, self._when)
        position = self._walk.position_after(moment)
        if position is None or (moment.port is None and len(expected) == 1):
            return []
        arrived = self._walk.count_passed(expected, position)
        so_far = self._walk.node(position, source, self._when).grad
        terms = [figure(self._walk.amount(one)) for one in expected[max(0, arrived - _MOST_TERMS) : arrived]]
        terms[-1] = coloured("share", terms[-1])
        total = [plus([words("…")] * (arrived > _MOST_TERMS) + terms), coloured("upstream", figure(so_far))]
        if arrived == len(expected) and self._stands_still(source):
            note = ", with what the rows past their length hand straight back"
            return [sentence(equation(self._gradient(source), total[-1]), note)]
        if arrived == len(expected):
            return [equation(self._gradient(source), *total)]
        waiting = f" waits for {counted(len(expected) - arrived, 'more share')}"
        return [sentence("so far: ", equation(*total), "; ", self._name(source), waiting)]

    def _stands_still(self, source: str) -> bool:
        path = node_of(source)
        return self._nodes[path].op == "memory" and bool(self._nodes[scope_of(path)].inputs.get(LENGTHS))
