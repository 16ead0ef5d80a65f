"""The sizes past which input is refused, before anything is allocated for it."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from wiregrad.graph.errors import WiregradError, quote

FILE_BYTES = 256 * 10**6
NODES = 100_000
NESTING = 32
TUPLE_MEMBERS = 10_000
FORMULA_CHARACTERS = 200_000
TIME_STEPS = 1_000_000  # of a loop and those around it, multiplied
OPEN_ARMS = 40  # `if`s within arms of `if`s; deeper ones compute both arms, and Python's own nesting limits hold
RANK = 64  # NumPy's own limit
TABLE_BYTES = 256 * 10**6
TABLE_ROWS = 2_000_000
TABLE_COLUMNS = 16_384  # as in Excel
TABLE_LINE = 10**6  # characters
WORKBOOK_BYTES = 400 * 10**6  # unpacked
WORKBOOK_RATIO = 100  # unpacked to packed, for a part over 10 MB
ARRAY_BYTES = 512 * 10**6  # unpacked
DATA_VALUES = 64_000_000  # in a table or an array; MNIST has 47 million
PICTURES = 200_000  # files in a folder
PICTURE_PIXELS = 80_000_000  # of one, before it is scaled
MODEL_BYTES = 2**31  # of an ONNX file, which is the format's own limit
TEXT_BYTES = 20 * 10**6
DECODED_BYTES = 40 * 10**6  # the start of a file that decides its encoding; even, for UTF-16
BROWSER_NODES, BROWSER_BYTES, BROWSER_PASS_GIB = 3_000, 25 * 10**6, 0.5  # on a published page

TENSOR_LIMIT_VARIABLE = "WIREGRAD_TENSOR_GIB"
PASS_LIMIT_VARIABLE = "WIREGRAD_PASS_GIB"
_is_lifted = ContextVar("is lifted", default=False)


def tensor_gib() -> float:
    """The most that one tensor may take."""
    return _chosen_limit(TENSOR_LIMIT_VARIABLE, "1")


def pass_gib() -> float:
    """The most that all the values and gradients of one pass may take."""
    return _chosen_limit(PASS_LIMIT_VARIABLE, "8")


def chosen() -> tuple[float, float]:
    """The limits that a user can set. Raises if one is set to nonsense."""
    return tensor_gib(), pass_gib()


def _chosen_limit(variable: str, default: str) -> float:
    text = os.environ.get(variable, default)
    try:
        limit = float(text)
    except ValueError:
        limit = math.nan
    if not limit > 0:
        raise WiregradError(f"{variable} must be a positive number, not {quote(text)}")
    return limit


def in_gib(size: int) -> str:
    return f"{size / 2**30:,.4g}" if size < 10**30 else "countless"


@contextmanager
def lifted(is_wanted: bool = True) -> Iterator[None]:
    """For working out the shapes of tensors that will never be made."""
    token = _is_lifted.set(is_wanted)
    try:
        yield
    finally:
        _is_lifted.reset(token)


def check_tensor(shape: tuple[int, ...], itemsize: int = 8) -> None:
    if len(shape) > RANK:
        raise WiregradError(f"{len(shape)} axes are over the limit of {RANK}")
    size = math.prod(shape) * itemsize
    if size > 1024 and size > tensor_gib() * 2**30 and not _is_lifted.get():
        raise WiregradError(
            f"a tensor of shape {'×'.join(map(str, shape))} needs {in_gib(size)} GiB, over the limit of "
            f"{tensor_gib():g} GiB (set {TENSOR_LIMIT_VARIABLE} to raise it)"
        )


def check_weights(size: int) -> None:
    """A few lines can ask for more weights than any pass could hold."""
    if size > pass_gib() * 2**30:
        raise WiregradError(
            f"the layers' weights need {in_gib(size)} GiB or more, over the limit of {pass_gib():g} GiB "
            f"(set {PASS_LIMIT_VARIABLE} to raise it)"
        )
