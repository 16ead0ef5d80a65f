"""A folder of PNG and JPEG files, with a subfolder for each class."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from wiregrad.engine.data.cells import tidy
from wiregrad.engine.data.options import Progress
from wiregrad.engine.data.problems import DataProblem, Remedy
from wiregrad.engine.data.recipe import Recipe
from wiregrad.engine.data.samples import Samples
from wiregrad.graph import limits
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import counted, quote

SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif")
_FORMATS = ("PNG", "JPEG")  # Pillow would otherwise try every decoder that it has, whatever the name.
_PARTS = frozenset({"train", "training", "test", "testing", "val", "valid", "validation"})


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def picture_samples(folder: Path, settings: Mapping[str, Any], trained: Sequence[int], progress: Progress) -> Samples:
    """`trained` is the shape that the weights expect, if there are any."""
    notes: list[str] = []
    classes = _classes(folder, files_in(folder, notes), notes)
    is_grey = settings["colour"] == "grey" or (settings["colour"] == "auto" and len(trained) == 2)
    shape = (*([] if is_grey else [3]), settings["height"], settings["width"])
    pixels, files = read_all(folder, list(classes), shape, notes, progress)
    if settings["colour"] == "auto" and not trained and (pixels == pixels[:, :1]).all():
        pixels = pixels[:, 0]
    names, y = np.unique([classes[file] for file in files], return_inverse=True)
    if len(names) < 2:
        raise DataProblem(
            folder, f"all its pictures are of one class, {quote(str(names[0]))}; each class needs a subfolder"
        )
    return Samples(
        x=pixels.reshape(len(files), -1),
        y=y,
        columns=tuple(f"pixel {number + 1}" for number in range(pixels[0].size)),
        target="folder",
        names=tuple(file.relative_to(folder).as_posix() for file in files),
        classes=tuple(names.tolist()),
        recipe=Recipe(image_shape=pixels.shape[1:]),
        notes=tuple(notes),
    )


def walk(folder: Path) -> Iterator[Path]:
    for inner, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        yield from (Path(inner, name) for name in names)


def files_in(path: Path, notes: list[str]) -> list[Path]:
    """The pictures at any depth, in the same order on every system."""
    if not path.is_dir():
        return [path]
    found = list(islice(walk(path), limits.PICTURES + 1))
    if len(found) > limits.PICTURES:
        raise DataProblem(path, f"it holds more files than the limit of {limits.PICTURES:,}")
    found.sort(key=lambda file: tidy(file.as_posix()))
    _note_skipped(path, [file for file in found if not is_picture(file)], "being no PNG or JPEG", notes)
    return list(filter(is_picture, found))


def read_all(
    path: Path, files: list[Path], shape: Sequence[int], notes: list[str], progress: Progress = lambda share: None
) -> tuple[Array, list[Path]]:
    """The pixels of those that can be read, in that shape, and which they are."""
    from PIL import Image  # A browser has no Pillow.

    if not files:
        raise DataProblem(path, "it holds no PNG or JPEG pictures")
    if len(files) * np.prod(shape, dtype=float) > limits.DATA_VALUES:
        side = int((limits.DATA_VALUES / len(files) / 3) ** 0.5)
        amount = f"{counted(len(files), 'picture')} of {'×'.join(map(str, shape))}"
        cause = f"{amount} are over the limit of {limits.DATA_VALUES:,} values"
        raise DataProblem(path, cause, remedies=(Remedy(f"Make them {side}×{side}", {"height": side, "width": side}),))
    pixels, read, unread = np.empty((len(files), *shape), np.uint8), list[Path](), dict[str, list[Path]]()
    for done, file in enumerate(files):
        progress(done / len(files))
        try:
            pixels[len(read)] = _read(file, shape)
            read.append(file)
        except (Image.DecompressionBombError, Image.DecompressionBombWarning):
            unread.setdefault(f"being over the limit of {limits.PICTURE_PIXELS:,} pixels", []).append(file)
        except (OSError, SyntaxError, ValueError):
            unread.setdefault("being damaged or unreadable", []).append(file)
    if not read:
        raise DataProblem(path, f"no picture is left, for {' or '.join(unread)}")
    for why, skipped in unread.items():
        _note_skipped(path, skipped, why, notes)
    return pixels[: len(read)], read


def _read(file: Path, shape: Sequence[int]) -> Array:
    """Upright, on white where it is transparent, and cut to its middle."""
    from PIL import Image, ImageOps  # A browser has no Pillow.

    if not file.is_file():
        raise OSError
    height, width = shape[-2:]
    warnings.filterwarnings("ignore", module="PIL")  # About odd metadata, and sizes that are checked here.
    with Image.open(file, formats=_FORMATS) as stored:
        if stored.width * stored.height > limits.PICTURE_PIXELS:
            raise Image.DecompressionBombError
        # A JPEG is decoded far faster at a fraction of its size.
        stored.draft(None, (2 * max(height, width),) * 2)
        picture = ImageOps.exif_transpose(stored)
    if picture.mode.startswith("I"):
        picture = Image.fromarray((np.asarray(picture) // 257).astype(np.uint8))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    fitted = ImageOps.fit(picture.convert("RGB" if len(shape) == 3 else "L"), (width, height), Image.Resampling.LANCZOS)
    return np.asarray(fitted).transpose(2, 0, 1) if len(shape) == 3 else np.asarray(fitted)


def _classes(folder: Path, files: list[Path], notes: list[str]) -> dict[Path, str]:
    places = {file: file.relative_to(folder).parts[:-1] for file in files}
    tops = {parts[0].lower() for parts in places.values() if parts}
    if tops and tops <= _PARTS and any(len(parts) > 1 for parts in places.values()):
        notes.append("The classes are the folders within train, test and the like. Their pictures are split afresh.")
        places = {file: parts[1:] for file, parts in places.items()}
    if files and not any(places.values()):
        raise DataProblem(folder, "its pictures have no classes; put those of each class in a subfolder")
    _note_skipped(folder, [file for file, parts in places.items() if not parts], "lying in no class's folder", notes)
    return {file: tidy(parts[0]) for file, parts in places.items() if parts}


def _note_skipped(folder: Path, files: list[Path], why: str, notes: list[str]) -> None:
    if files:
        names = ", ".join(quote(file.relative_to(folder).as_posix()) for file in files[:3]) + ", …" * (len(files) > 3)
        notes.append(f"Skipped {counted(len(files), 'file')} for {why}: {names}.")
