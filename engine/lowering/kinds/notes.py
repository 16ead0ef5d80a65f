"""Words pinned on a canvas. A note computes nothing, so whatever it holds is never a fault."""

from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.lowering.kind import Kind
from wiregrad.engine.ops.declare import declare
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.kinds import Traits
from wiregrad.graph.node import Node

TEXT = Setting("text", "text", None, "What the note says. It may have several lines.")
WIDTH = Setting("width", "int", 260, "How wide the note is. Its text wraps to fit.", least=80, below=2000)

NOTE = Kind(
    "note", (), settings=(TEXT, WIDTH), lower=lambda context, path: None, traits=Traits(is_note=True, is_sink=True),
    category="Structure", title="Note", symbol="¶", formula="no value, and no gradient",
    keywords="comment sticky annotation remark caption", help="Words pinned on the canvas. It computes nothing.",
)
declare(NOTE)


def text_of(node: Node) -> str:
    text = node.settings.get(TEXT.name)
    return "" if text is None else str(text)


def width_of(node: Node) -> int:
    try:
        return int(WIDTH.check(node.settings.get(WIDTH.name)))
    except WiregradError:
        return int(WIDTH.default)
