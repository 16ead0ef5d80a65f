"""Checks what a weight, or a group for all its weights, says about how it is trained."""

from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ops import optimizers
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, quote, suggestion
from wiregrad.graph.node import node_of
from wiregrad.graph.training_settings import FROZEN, LOSS, OPTIMIZER

_FROZEN = Setting(FROZEN, "bool", False, "Training leaves it as it is; its gradient still shows.")
_LOSS = Setting(LOSS, "text", None, "The source at the top level that it is trained on, in place of the file's loss.")


def check_training_settings(document: Document, path: str) -> None:
    settings = document.nodes[path].settings
    _FROZEN.check(settings.get(FROZEN))
    if settings.get(OPTIMIZER) is not None:
        optimizers.check_chain(settings[OPTIMIZER])
    if (loss := _LOSS.check(settings.get(LOSS))) is not None and node_of(loss) not in document.wiring():
        hint = suggestion(loss, document.wiring()) or "; choose another"
        raise WiregradError(f"its loss {quote(loss)} is not a node at the top level{hint}")
