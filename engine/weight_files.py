"""Weights that were trained outside, from the .npz file that an exported script saves."""

import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from wiregrad.engine import sources
from wiregrad.engine.shapes import shape_text
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError, quote, suggestion
from wiregrad.graph.node import Array, Node, frozen_array


def load_weights(document: Document, file: Path) -> Edit:
    """Every array in the file must be one of the graph's weights, by id and shape. It need not hold them all."""
    weights = {path: node for path, node in document.nodes.items() if node.op == "weight"}
    nodes = {}
    try:
        with zipfile.ZipFile(file) as archive:
            for entry in archive.namelist():
                # The scripts put ./ before each id, because np.savez has keywords of its own.
                path = entry.removeprefix("./").removesuffix(".npy")
                if path not in weights:
                    raise WiregradError(f"the graph has no weight {quote(path)}{suggestion(path, weights)}")
                nodes[path] = _loaded(
                    weights[path], _read(archive, entry, path, getattr(weights[path].value, "shape", ()))
                )
        if not nodes:
            raise WiregradError("it holds no arrays")
    except OSError as error:
        raise WiregradError(f"{file}: cannot be read: {error.strerror}") from None
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, NotImplementedError, RuntimeError):
        raise WiregradError(f"{file}: not an .npz file of numbers, as an exported script writes with --save") from None
    except WiregradError as error:
        raise WiregradError(f"{file}: {error}") from None
    return Edit(nodes)


def _read(archive: zipfile.ZipFile, entry: str, path: str, wanted: tuple[int, ...]) -> Array:
    """The header is checked first, so that a wrong array is never allocated."""
    with archive.open(entry) as stream:
        is_first_version = np.lib.format.read_magic(stream) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        if dtype.kind not in "fiu":
            raise WiregradError(f"'{path}' holds {dtype}, not real numbers")
        if shape != wanted:
            raise WiregradError(f"'{path}' has shape {shape_text(shape)}, but the graph's has {shape_text(wanted)}")
        stream.seek(0)
        return frozen_array(np.lib.format.read_array(stream, allow_pickle=False))


def _loaded(node: Node, value: Array) -> Node:
    """Like training, this leaves Reset its way back. The optimizer's memory belonged to the old values."""
    start = node.state.get(sources.START, node.value)
    return replace(node, value=value, state={} if start is None else {sources.START: start})
