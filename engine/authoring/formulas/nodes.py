"""Terms as nodes of a document: layers by name, and an id for each."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import count

import numpy as np

from wiregrad.engine.authoring import layers, sources
from wiregrad.engine.syntax import terms
from wiregrad.engine.syntax.terms import Argument, Output, Term, as_output
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import Node, is_identifier


def call(name: str, arguments: Sequence[Argument], keywords: Mapping[str, Argument] | None = None) -> Output:
    """Apply an op or a layer."""
    layer = layers.layer_named(name, keywords or {})
    return _layer(layer, arguments, keywords or {}) if layer else terms.call(name, arguments, keywords)


def _layer(layer: layers.Layer, arguments: Sequence[Argument], keywords: Mapping[str, Argument]) -> Output:
    """It is written by name, as in a file, and built once it is in a document."""
    if computed := [name for name, value in keywords.items() if isinstance(value, Output)]:
        raise WiregradError(f"the setting '{computed[0]}' must be written out, and a word must stand in quotes")
    if not arguments or not all(isinstance(each, Output) for each in arguments[1:]):
        raise WiregradError(f"{layer.name} takes its input first, and then its settings by name")
    settings = {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in keywords.items()}
    return Output(Term(layer.name, [*map(as_output, arguments)], settings))


def reachable(ends: Iterable[Term]) -> list[Term]:
    """These terms and all that they read, each after its inputs."""
    found, pending = set[Term](), list(ends)
    while pending:
        if (term := pending.pop()) not in found:
            found.add(term)
            pending += (output.term for output in term.inputs)
    return sorted(found, key=lambda term: term.serial)


def choose_ids(terms: Sequence[Term], taken: Collection[str] = ()) -> dict[Term, str]:
    """An ASCII name is its own id; of several terms with one name, the last gets it."""
    owners = {term.name: term for term in terms if is_identifier(term.name) and term.name not in taken}
    ids, used = {term: name for name, term in owners.items()}, {*taken, *owners}
    numbers: dict[str, count[int]] = {}
    for term in terms:
        if term not in ids:
            name = stem = _spelled_out(term.name) or ("number" if term.op == "const" else term.op)
            while name in used:
                name = f"{stem}_{next(numbers.setdefault(stem, count(1 if term.name else 2)))}"
            ids[term] = name
            used.add(name)
    return ids


def source_of(output: Output, ids: Mapping[Term, str]) -> str:
    return ids[output.term] + (output.name and "." + output.name)


def to_nodes(terms: Sequence[Term], ids: Mapping[Term, str]) -> dict[str, Node]:
    nodes = {}
    latest = {term.name: term for term in terms}
    for term in terms:
        settings = dict(term.settings)
        label = "" if is_identifier(term.name) or latest[term.name] is not term else term.name
        if not term.name and term.op == "const":
            label = sources.number_label(term.value)
        inputs = [source_of(output, ids) for output in term.inputs]
        nodes[ids[term]] = Node(term.op, dict(enumerate(inputs)), settings, term.value, label)
    return nodes


def _spelled_out(name: str) -> str:
    """θ₁ gives theta1."""
    letters = []
    for letter in unicodedata.normalize("NFKD", name):
        words = unicodedata.name(letter, "").replace("LAMDA", "LAMBDA").split()
        if words[:1] == ["GREEK"]:
            letter = words[-1].title() if letter.isupper() else words[-1].lower()
        letters.append({"\u0302": "_hat", "\u0304": "_bar", "'": "_prime", "′": "_prime"}.get(letter, letter))
    stem = re.sub(r"[^A-Za-z0-9_]", "", "".join(letters))
    return stem if is_identifier(stem) or not name else "v" + stem
