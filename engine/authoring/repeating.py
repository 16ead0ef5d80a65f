"""A block that is drawn once and repeated: a group of real copies in a row, each with weights of its own.

So paths, traces and exports need nothing new. `linking.py` keeps the copies alike.
"""

from dataclasses import replace

from wiregrad.engine.authoring import layers, sources
from wiregrad.engine.authoring.layers import Refit
from wiregrad.engine.authoring.layers.dense import LENDS
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.lowering.kinds.group import named_inputs, named_outputs
from wiregrad.graph import edits, limits
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError, counted, quote
from wiregrad.graph.node import COPIES, OUTPUT_PREFIX, Node, Port, display_name, id_of, join, scope_of
from wiregrad.graph.training_settings import INHERITED, handed_down

REPEAT = Setting("repeat", "int", 1, "How many copies follow one another, each with weights of its own.", (), 1, 257)
_COLUMN, _ROW = 300, 160


def copies_of(document: Document, path: str) -> list[str]:
    """First to last; none if the node is no repeat."""
    count = document.nodes[path].settings.get(COPIES)
    copies = _places(path, count) if isinstance(count, int) and 1 < count < REPEAT.below else []
    return copies if all(copy in document.nodes and document.nodes[copy].traits.has_body for copy in copies) else []


def block_of(document: Document, path: str) -> str:
    """What stands for the block: the first copy of a repeat, and else the node itself."""
    return next(iter(copies_of(document, path)), path)


def is_row(document: Document, path: str) -> bool:
    """Whether a node is a repeat that is wired as one. A file that was edited by hand may hold anything."""
    if not copies_of(document, path):
        return False
    wanted = {inner: node.inputs for inner, node in chained(document, path, Edit()).nodes.items() if node}
    present = {inner: node.inputs for inner, node in document.children(path).items() if not node.traits.is_note}
    return present | {path: document.nodes[path].inputs} == wanted


def set_count(document: Document, path: str, count: int) -> Refit:
    """Repeat a group, a layer or a loop so many times. With 1 it stands alone again."""
    copies, node = copies_of(document, path), document.nodes[path]
    if REPEAT.check(count) == max(len(copies), 1):
        return Refit(Edit())
    dropped = edits.with_contents(document, copies[count:])
    is_loss = not all(sources.is_at_start(document.nodes[inner]) for inner in dropped)
    what = counted(len(copies[count:]), "trained copy", "trained copies")
    note = f"'{display_name(path, node)}' has lost {what}; undo brings back what was learned." * is_loss
    if count == 1:
        return Refit(_unwrapped(document, path), note)
    edit = Edit(dict.fromkeys(dropped)) if copies else _wrapped(document, path)
    last = _contents(document, copies[-1] if copies else path)
    added = _places(path, count)[max(len(copies), 1) :]
    limits.check_weights(count * layers.weight_bytes(last.values()))
    if len(document.nodes) + len(added) * len(last) > limits.NODES:
        raise WiregradError(f"{count:,} copies would be over the limit of {limits.NODES:,} nodes")
    last[""] = _as_copy(last[""])
    fresh = Edit({copy + inner: each for copy in added for inner, each in last.items()})
    edit = edit.then(layers.with_new_weights(fresh, of_layers_only=False))
    shell = edit.nodes.get(path) or node
    edit = edit.then(Edit({path: replace(shell, settings={**shell.settings, COPIES: count})}))
    return Refit(chained(document, path, edit), note)


def chained(document: Document, path: str, edit: Edit) -> Edit:
    """The edit, followed by the ports, wires and outputs that put a repeat's copies in a row.

    An output feeds the next copy's port of the same name; if there is none such, the first feeds the first port.
    """
    nodes = {inner: node for inner, node in {**document.nodes, **edit.nodes}.items() if node}
    shell = nodes[path]
    copies = _places(path, shell.settings[COPIES])
    ports, outputs = _ends(nodes, copies[0], shell)
    handed = {port: port for port in ports if port in outputs} or dict(zip(ports[:1], outputs, strict=False))
    body: dict[str, Node | None] = {
        inner: None for inner, node in nodes.items() if scope_of(inner) == path and node.traits.is_boundary
    }
    feeding: dict[Port, str] = {port: port for port in ports}
    for column, copy in enumerate(copies, start=1):
        body[copy] = replace(nodes[copy], inputs=feeding, at=(column * _COLUMN, 0.0))
        feeding = feeding | {port: f"{id_of(copy)}.{output}" for port, output in handed.items()}
    body |= {join(path, port): Node("port", at=(0.0, row * _ROW)) for row, port in enumerate(ports)}
    for row, name in enumerate(outputs):
        at = (len(copies) + 1) * _COLUMN, row * _ROW
        body[join(path, OUTPUT_PREFIX + name)] = Node("output", {0: f"{id_of(copies[-1])}.{name}"}, at=at)
    return _with_outside_mended(document, path, ports, outputs, edit.then(Edit(body)))


def _ends(nodes: dict[str, Node], copy: str, shell: Node) -> tuple[list[str], list[str]]:
    """A block's ports and outputs. What a loop can do without is a port only if it is wired."""
    ends = {
        join("b", id_of(inner)): replace(node, inputs={})
        for inner, node in nodes.items()
        if scope_of(inner) == copy and node.traits.is_boundary
    }
    block = Document({"b": replace(nodes[copy], inputs={}), **ends})
    needed = [str(port) for port in named_inputs(block, "b") if ends[f"b/{port}"].settings.get("start") is None]
    wired = [str(port) for port, _ in nodes[copy].wires() if shell.inputs.get(port)]
    optional = [port for port in wired if nodes[copy].traits.repeats and port not in needed]
    return [*needed, *optional], named_outputs(block, "b", ())


def _with_outside_mended(document: Document, path: str, ports: list[str], outputs: list[str], edit: Edit) -> Edit:
    """Where one port or output has taken the place of another, it was renamed, and takes over the wires."""
    shell = edit.nodes.get(path) or document.nodes[path]
    former = _former(ports, [*map(str, shell.inputs)])
    inputs: dict[Port, str | None] = {port: shell.inputs.get(former[port]) for port in ports}
    had = named_outputs(document, path, ())
    now = {f"{id_of(path)}.{old}": f"{id_of(path)}.{new}" for new, old in _former(outputs, had).items()}
    moved = {source: now.get(source) for name in had if now.get(source := f"{id_of(path)}.{name}") != source}
    outside = edits.redirect_readers(document, scope_of(path), lambda s: moved.get(s, s)) if moved else Edit()
    return outside.then(edit).then(Edit({path: replace(shell, inputs=inputs)}))


def _former(names: list[str], before: list[str]) -> dict[str, str]:
    new, gone = [name for name in names if name not in before], [name for name in before if name not in names]
    return {name: gone[0] if name in new and len(new) == len(gone) == 1 else name for name in names}


def _places(path: str, count: int) -> list[str]:
    return [join(path, f"block_{number}") for number in range(1, count + 1)]


def _contents(document: Document, path: str) -> dict[str, Node]:
    """A node and all within it, by what follows its path."""
    return {inner.removeprefix(path): document.nodes[inner] for inner in edits.with_contents(document, [path])}


def _as_copy(block: Node) -> Node:
    return replace(block, label="", settings={k: v for k, v in block.settings.items() if k not in INHERITED})


def _wrapped(document: Document, path: str) -> Edit:
    block, (first,) = document.nodes[path], _places(path, 1)
    if not (block.traits.has_body and named_inputs(document, path) and named_outputs(document, path, ())):
        name = quote(display_name(path, block))
        raise WiregradError(f"{name} cannot be repeated: that takes a group with an input and an output")
    if layers.layer_of(block) and layers.layer_settings(block).get(LENDS.name):
        name = quote(display_name(path, block))
        raise WiregradError(f"{name} cannot be repeated while another layer is tied to its matrix; untie that first")
    contents = _contents(document, path) | {"": _as_copy(block)}
    shell = replace(block, op="group", settings={k: v for k, v in block.settings.items() if k in INHERITED})
    moved = {first + inner: node for inner, node in contents.items()}
    return Edit(dict.fromkeys(document.inside(path))).then(Edit({**moved, path: shell}))


def _unwrapped(document: Document, path: str) -> Edit:
    shell, contents = document.nodes[path], _contents(document, block_of(document, path))
    contents[""] = replace(handed_down(shell, contents[""]), inputs=shell.inputs, label=shell.label, at=shell.at)
    return Edit(dict.fromkeys(document.inside(path))).then(Edit({path + inner: n for inner, n in contents.items()}))
