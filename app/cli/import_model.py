"""`wiregrad import`: an ONNX model as a graph file."""

import argparse
from pathlib import Path

import numpy as np

from wiregrad import api
from wiregrad.cli.arguments import Commands, assignment
from wiregrad.engine.authoring.layers import parameter_count
from wiregrad.graph import limits
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, counted
from wiregrad.graph.overwriting import refuse_if_changed, refuse_to_overwrite


def register(commands: Commands) -> None:
    help = "make a graph file of an ONNX model"
    parser = commands.add_parser("import", help=help, description=help, allow_abbrev=False)
    parser.add_argument("model", metavar="MODEL.onnx")
    parser.add_argument(
        "--input", metavar="NAME=FILE.npy", type=assignment, nargs="+", action="extend", default=[],
        help="the numbers of one of its inputs; one that is left out gets plausible ones",
    )  # fmt: skip
    parser.add_argument("-o", "--out", metavar="FILE", required=True, help="save the graph here")
    parser.set_defaults(command=_import)


def _import(options: argparse.Namespace) -> None:
    out, files = Path(options.out), {name: Path(file) for name, file in options.input}
    refuse_to_overwrite("the graph", out, Document(), Path(options.model), *files.values())
    graph = api.from_onnx(options.model, {name: _array(file) for name, file in files.items()})
    refuse_if_changed(out, options.fingerprint_of_out)
    api.save(graph, out)
    print(f"imported a model of {counted(parameter_count(graph._document), 'parameter')}; saved to {out}")


def _array(file: Path) -> Array:
    """Mapped first, so that its size is known before it is read."""
    try:
        mapped = np.lib.format.open_memmap(file, "r")
    except OSError as error:
        raise WiregradError(f"{file}: cannot be read: {error.strerror}") from None
    except (ValueError, EOFError):
        raise WiregradError(f"{file}: not an .npy file of numbers, as numpy.save writes") from None
    limits.check_tensor(mapped.shape, mapped.itemsize)
    return np.array(mapped)
