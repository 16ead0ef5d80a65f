"""A small graph as the part of an address after the #."""

import base64
import zlib
from dataclasses import replace

from wiregrad.engine.authoring.opening import settle
from wiregrad.graph import reading, writing
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError

PREFIX = "graph="
MOST_CHARACTERS, _MOST_BYTES, _MOST_NODES = 16_000, 400_000, 500


def link_to(document: Document) -> str:
    """Without what only training needs."""
    nodes = {path: replace(node, state={}) for path, node in document.nodes.items()}
    text = writing.dumps(Document(nodes, replace(document.header, curves={}))).encode(errors="replace")
    link = PREFIX + base64.urlsafe_b64encode(zlib.compress(text, 9)).decode().rstrip("=")
    if len(link) > MOST_CHARACTERS or len(text) > _MOST_BYTES or len(nodes) > _MOST_NODES:
        raise WiregradError("this graph is too large for a link. Download it instead")
    return link


def from_link(link: str) -> Document:
    too_large = WiregradError("the graph in this link is too large, so this is the page's own")
    if len(link) > MOST_CHARACTERS:
        raise too_large
    try:
        unpacker = zlib.decompressobj()
        text = unpacker.decompress(base64.urlsafe_b64decode(link.removeprefix(PREFIX) + "=="), _MOST_BYTES)
        document = reading.loads(text) if unpacker.eof else None
    except (ValueError, zlib.error, WiregradError):
        document, text = None, b""
    if len(text) >= _MOST_BYTES or (document and len(document.nodes) > _MOST_NODES):
        raise too_large
    if document is None:
        raise WiregradError("this link is damaged, perhaps cut short, so the graph is the page's own")
    document.apply(Edit(header=replace(document.header, assignment=None)))
    settle(document)
    return document
