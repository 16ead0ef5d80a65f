"""Destinations that are written to and never replaced: pipes, devices, and open files such as `/dev/stdout`."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path

_MOST_LINKS = 40


def is_stream(path: Path) -> bool:
    try:
        return descriptor_of(path) is not None or path.is_fifo() or path.is_char_device()
    except OSError:
        return False


def descriptor_of(path: Path) -> int | None:
    """Which of this process's open files the path stands for: 1 for `/dev/stdout`, 3 for `/dev/fd/3`."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not os.path.islink(path):
            break
        path = path.parent / path.readlink()
    return None


def check(path: Path) -> None:
    """A pipe is not opened to try it, because its reader would take the closing for the end."""
    if (descriptor := descriptor_of(path)) is not None:
        os.write(descriptor, b"")
    elif not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    elif not path.is_fifo():
        with path.open("wb", buffering=0) as device:
            device.write(b"")


def write(path: Path, pieces: Iterable[bytes | memoryview]) -> None:
    # Opened anew by its name, a file behind `>>` would lose what it holds.
    descriptor = descriptor_of(path)
    with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
        stream.writelines(pieces)
