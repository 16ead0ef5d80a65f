"""A graph in a notebook: a still picture, which the player replaces for as long as there is a kernel."""

import base64
import importlib.util
import re
import secrets
import sys
from collections.abc import Mapping
from functools import cache
from typing import Any

from wiregrad import assets
from wiregrad.editor.features.publishing.still import still_picture
from wiregrad.graph.document import Document
from wiregrad.graph.errors import counted
from wiregrad.web.player import Player

_WEB = assets.FOLDER / "web"


def shown(document: Document) -> tuple[dict[str, str], Player | None]:
    """The picture in each form that a notebook may prefer, and the player if one was put up."""
    picture, name = still_picture(document, "light", has_background=True), f"wiregrad-{secrets.token_hex(6)}"
    player = _put_up(document, name) if _has_widgets() else None
    size = counted(len(document.nodes), "node")
    image = (
        f'<img src="data:image/svg+xml;base64,{base64.b64encode(picture.encode()).decode()}" alt="A graph of {size}">'
    )
    return {
        "image/svg+xml": picture,
        "text/html": f'<div class="{name}">{image}</div>',
        "text/plain": f"<Graph of {size}>",
    }, player


def _has_widgets() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel") and importlib.util.find_spec("anywidget") is not None


def _put_up(document: Document, still: str) -> Player:
    player, widget = Player(document.copy()), _widget_class()(still=still)
    latest: list[object] = [None]

    def answer(_: object, content: Mapping[str, Any], buffers: object) -> None:
        if content["view"] != latest[0]:  # Another view of the same output has not seen the earlier frames.
            latest[0] = content["view"]
            player.forget_what_was_sent()
        widget.send({"view": content["view"], "frame": player.answer(content["messages"])})

    widget.on_msg(answer)
    sys.modules["IPython"].display.display(widget)
    return player


@cache
def _widget_class() -> Any:
    import anywidget
    import traitlets

    def embedded(found: re.Match[str]) -> str:
        return f"url(data:font/woff2;base64,{base64.b64encode((_WEB / found[1]).read_bytes()).decode()})"

    # anywidget takes one module, and no files beside it.
    script = (_WEB / "player.js").read_text("utf-8") + re.sub(
        r"(?m)^import .*", "", (_WEB / "widget.js").read_text("utf-8")
    )
    style = re.sub(r"url\((.*?)\)", embedded, (_WEB / "player.css").read_text("utf-8"))
    members = {"_esm": script, "_css": style, "still": traitlets.Unicode().tag(sync=True), "__repr__": lambda _: ""}
    return type("LiveGraph", (anywidget.AnyWidget,), members)
