"""The edits that reach through a whole model."""

from collections import Counter
from functools import partial

from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.session import Session
from wiregrad.engine.authoring import adapting, layers
from wiregrad.engine.authoring.layers.layer import ACTIVATIONS
from wiregrad.engine.ops import OPS
from wiregrad.graph import edits
from wiregrad.graph.errors import counted


def commands(session: Session) -> list[Command]:
    def has_activations() -> bool:
        return any(node.op in ACTIVATIONS for node in session.document.nodes.values())

    def has_weights_selected() -> bool:
        return any(
            session.document.nodes[p].traits.trains for p in edits.with_contents(session.document, session.selection)
        )

    help = "Throughout the model: the commonest activation, or the one in the selection"
    swaps = (
        Command(
            "Graph/Swap activation", f"To {OPS[op].title}", (), partial(_swap, session, op), has_activations, help=help
        )
        for op in ACTIVATIONS[1:]
    )
    return [
        Command("Graph", "Freeze all but the selection", (), partial(_freeze_others, session), has_weights_selected),
        *swaps,
    ]


def _swap(session: Session, op: str) -> None:
    found = {path: own for path, own in adapting.hidden_activations(session.document).items() if own != op}
    selected = [found[path] for path in edits.with_contents(session.document, session.selection) if path in found]
    if not found:
        session.tell("There is no other activation between the layers.")
        return
    ((old, _),) = Counter(selected or found.values()).most_common(1)
    paths = [path for path, own in found.items() if own == old]
    if session.apply(adapting.with_activation(session.document, paths, op)):
        places = counted(len(paths), "place")
        session.tell(f"Swapped {OPS[old].title} for {OPS[op].title} in {places}. The weights are as they were.")


def _freeze_others(session: Session) -> None:
    document = session.document
    trained = sum(layers.parameter_count(document, path) for path in session.selection)
    if session.apply(adapting.with_only_trained(document, session.selection)):
        whole = counted(layers.parameter_count(document), "parameter")
        session.tell(f"Only the selection is trained now: {trained:,} of {whole}.")
