"""A name for each node that no other node has. Labels may repeat, and every layer has its own W."""

import re
from collections import Counter
from itertools import chain
from weakref import WeakKeyDictionary

from wiregrad.engine.authoring.sources import number_label
from wiregrad.engine.authoring.step_names import step_names
from wiregrad.engine.run.interpret import Times
from wiregrad.engine.teaching.notation import Term, derivative, name, sentence
from wiregrad.graph.document import Document
from wiregrad.graph.node import Node, display_name, id_of, node_of, scope_of

_LONGEST_LABEL = 40
_NUMBER = re.compile(r"[-−+]?\d*\.?\d+(e[-+]?\d+)?")


class _Census:
    """How many nodes show each name: in each scope, and in all."""

    def __init__(self, document: Document) -> None:
        self.version = document.structure_version, document.label_version
        shown = [(scope_of(path), _shown(path, node)) for path, node in document.nodes.items()]
        self.in_scope, self.in_all = Counter(shown), Counter(text for _, text in shown)


_latest: WeakKeyDictionary[Document, _Census] = WeakKeyDictionary()


def _census(document: Document) -> _Census:
    census = _latest.get(document)
    if census is None or census.version != (document.structure_version, document.label_version):
        census = _latest[document] = _Census(document)
    return census


def _shown(path: str, node: Node) -> str:
    text = " ".join(display_name(path, node).split())
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def upstream_letter(document: Document) -> Term:
    taken = _census(document).in_all
    return name(next(letter for letter in chain(["g"], step_names("g", ())) if letter not in taken))


def source_name(document: Document, source: str) -> str:
    """The name on the canvas, with the id if a neighbour shows that too, and the output if there are several."""
    path = node_of(source)
    node = document.nodes[path]
    text = _shown(path, node)
    if _NUMBER.fullmatch(text):
        is_clear = node.op == "const" and text.replace("−", "-") == number_label(node.value)
    else:
        is_clear = text == id_of(path) or _census(document).in_scope[scope_of(path), text] == 1
    if not is_clear:
        text = f"output {text}" if node.op == "output" and not node.label else f"{text}: {id_of(path)}"
    return text + source.removeprefix(path)


def unique_name(document: Document, source: str) -> str:
    """Also with its group, if a node elsewhere shows the same name."""
    path, census = node_of(source), _census(document)
    scope, shown = scope_of(path), _shown(path, document.nodes[path])
    text = source_name(document, source)
    is_clear = not scope or census.in_all[shown] == census.in_scope[scope, shown]
    return text if is_clear else f"{text} in {unique_name(document, scope)}"


def variable(document: Document, source: str, times: Times = ()) -> Term:
    """What a derivative is taken by. In a loop, each time step has one of its own."""
    term = name(unique_name(document, source))
    return sentence(term, f"[t={','.join(map(str, times))}]") if times else term


def gradient_symbol(document: Document, source: str, times: Times = ()) -> Term:
    """Stands for the sum of all of a source's shares, and for nothing else."""
    return derivative(name(source_name(document, str(document.header.loss))), variable(document, source, times))
