"""Puts a formula into a document: as a graph of its own, among existing nodes, or folded into a group."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

from wiregrad.engine.authoring import catalog, layers, opening, sources
from wiregrad.engine.authoring.formulas.formula import Formula
from wiregrad.engine.authoring.formulas.misreadings import reviewed
from wiregrad.engine.authoring.formulas.nodes import choose_ids, source_of, to_nodes
from wiregrad.engine.authoring.step_names import names_in, step_names
from wiregrad.engine.ir.program import Var
from wiregrad.engine.ir.shapes import Shape
from wiregrad.engine.lowering import Lowered, lower
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.syntax.terms import Output, Term
from wiregrad.graph import edits, grouping
from wiregrad.graph.document import Document, Edit, Header
from wiregrad.graph.kinds import traits_of
from wiregrad.graph.node import OUTPUT_PREFIX, TOP, Node, Port, id_of, is_identifier, join

_RESULT = "out"


@dataclass(frozen=True)
class Addition:
    edit: Edit
    added: list[str]
    """The paths of the new nodes, which have no place yet."""
    reused: list[str]
    """The names of existing nodes that the formula reads or sets."""
    renamed: dict[str, str]
    """What each existing node is now called, whose name the formula has taken."""
    remarks: list[str]
    """On what may not mean what the user thinks."""


def whole_graph(formula: Formula) -> tuple[Document, Trace, list[str]]:
    """A graph that runs, and remarks. A fault, such as shapes that do not fit, is blamed on its place in the text."""
    _name_steps(formula, ())
    new = formula.terms
    ids = choose_ids(new)
    document = Document(to_nodes(new, ids), Header(loss=source_of(formula.result, ids)))
    opening.settle(document)
    trace = Trace(Plan(document), document)
    remarks = reviewed(formula, partial(_shape, trace.lowered, TOP, ids))
    for term in new:
        if fault := trace.faults.get(ids[term]):
            raise formula.error_at(term, fault)
    trace.require_sound()
    return document, trace, remarks


def add_formula(document: Document, trace: Trace, scope: str, text: str) -> Addition:
    """A name that is assigned anew passes to the new node; the old one stays, under another. `w = 2` sets w."""
    known, ids = _existing(document, trace, scope)
    formula = Formula(text, known=known)
    _name_steps(formula, names_in(document))
    draft, edit = document.copy(), Edit()
    reused, renamed = [name for name in formula.free if name in known], {}
    new, taken = formula.terms, {*document.wiring(scope), *(term.name for term in formula.terms)}
    for name, term in {term.name: term for term in new if term.name in known}.items():
        old = known[name].term
        path = join(scope, ids[old])
        if term.value is not None and traits_of(old.op).holds_value:
            step, ids[term] = sources.assign(draft, path, term.value), ids[old]
            reused.append(name)
        elif traits_of(old.op).is_boundary:
            raise formula.error_at(term, f"'{name}' is a {old.op} here; choose another name")
        else:
            ids[old] = renamed[name] = edits.free_id(ids[old], taken)
            taken.add(ids[old])
            step = edits.update(draft, path, label="")
            draft.apply(step)
            step = step.then(grouping.rename(draft, path, ids[old])[0])
        draft.apply(step)
        edit = edit.then(step)
    new = [term for term in new if term not in ids]
    ids |= choose_ids(new, draft.wiring(scope))
    nodes = {join(scope, name): node for name, node in to_nodes(new, ids).items()}
    is_loss = scope == TOP and (formula.result.term.inputs or draft.header.loss is None)
    header = replace(draft.header, loss=source_of(formula.result, ids)) if is_loss else None
    edit = _with_layers(document, edit.then(Edit(nodes, header)))
    remarks = _remarks(formula, document, edit, scope, ids)
    return Addition(edit, list(nodes), list(dict.fromkeys(reused)), renamed, remarks)


def add_as_group(document: Document, trace: Trace, scope: str, text: str) -> Addition:
    """The free names are its ports. Each is fed by the existing node of that name, or else by a new source."""
    known, ids = _existing(document, trace, scope)
    formula = Formula(text, outside=known)
    title = formula.result.term.name or "formula"
    _name_steps(formula, names_in(document))
    inner = choose_ids(formula.terms)
    body = to_nodes(formula.terms, inner)
    body[OUTPUT_PREFIX + _RESULT] = Node("output", {0: source_of(formula.result, inner)})
    shell = Term("group", name=title)
    outer = [*(output.term for name, output in formula.free.items() if name not in known), shell]
    ids |= choose_ids(outer, document.wiring(scope))
    nodes = to_nodes(outer, ids)
    ports: dict[Port, str] = {}
    for name, output in formula.free.items():
        port = inner[output.term]
        body[port], ports[port] = Node("port", label=body[port].label), source_of(known.get(name, output), ids)
    nodes[ids[shell]] = replace(nodes[ids[shell]], inputs=ports)
    added = [join(scope, name) for name in nodes]
    nodes |= {join(ids[shell], name): node for name, node in body.items()}
    needs_loss = scope == TOP and document.header.loss is None
    header = replace(document.header, loss=f"{ids[shell]}.{_RESULT}") if needs_loss else None
    edit = _with_layers(document, Edit({join(scope, path): node for path, node in nodes.items()}, header))
    remarks = _remarks(formula, document, edit, join(scope, ids[shell]), inner)
    return Addition(edit, added, [name for name in formula.free if name in known], {}, remarks)


def _with_layers(document: Document, edit: Edit) -> Edit:
    named = [path for path, node in edit.nodes.items() if node and node.op in layers.LAYERS]
    if not named:
        return edit
    (draft := document.copy()).apply(edit)
    return edit.then(opening.build_named(draft, named)[0])


def _remarks(formula: Formula, document: Document, edit: Edit, scope: str, ids: Mapping[Term, str]) -> list[str]:
    @cache
    def lowered() -> Lowered:
        """Few formulas have anything that turns on a shape."""
        draft = document.copy()
        draft.apply(edit)
        return lower(draft)

    return reviewed(formula, lambda output: _shape(lowered(), scope, ids, output))


def _shape(lowered: Lowered, scope: str, ids: Mapping[Term, str], output: Output) -> Shape:
    """A tuple, or what a fault keeps from having a shape, counts as a number."""
    value = lowered.values.get(join(scope, source_of(output, ids)))
    return value.shape if isinstance(value, Var) else ()


def _name_steps(formula: Formula, taken: Collection[str]) -> None:
    """An unnamed result is f, and the steps on the way to it get a letter that the formula does not use."""
    own = {*formula.free, *(term.name for term in formula.terms)}
    if formula.result.term.inputs and not formula.result.term.name and "f" not in {*own, *taken}:
        formula.result.term.name = "f"
    stems = {name.rstrip("0123456789₀₁₂₃₄₅₆₇₈₉") for name in own.difference(taken)}
    names = step_names(next((letter for letter in "uvs" if letter not in stems), "u"), [*own, *taken])
    for term in formula.terms:
        if term.inputs and not term.name:
            term.name = next(names)


def _existing(document: Document, trace: Trace, scope: str) -> tuple[Mapping[str, Output], dict[Term, str]]:
    """A stand-in for each node that can be read, by id and by the label that the canvas shows; and their ids."""
    by_id, by_label, ids = {}, {}, {}
    for path, node in document.children(scope).items():
        if (outputs := catalog.output_sources(document, trace, path)) and is_identifier(id_of(path)):
            has_one = len(outputs) == 1 or (outputs[0].endswith(".y") and not node.traits.gives_rows)
            output = Output(Term(node.op), outputs[0].partition(".")[2] if has_one else "")
            by_id[id_of(path)], ids[output.term] = output, id_of(path)
            if node.label:
                by_label[node.label] = output
    return by_label | by_id, ids
