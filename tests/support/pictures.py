"""Folders of pictures, as cameras and people leave them."""

import numpy as np
from PIL import Image


def stripes(kind, seed=0, size=(40, 30), mode="RGB"):
    """Its stripes go across or down."""
    random = np.random.default_rng(seed)
    ys, xs = np.mgrid[: size[1], : size[0]] / min(size)
    wave = np.sin(18 * (ys if kind == "across" else xs) + random.uniform(0, 6)) > 0
    return Image.fromarray((wave[..., None] * random.integers(120, 255, 3)).astype(np.uint8)).convert(mode)


def striped_folder(folder, count=20):
    for kind in ("across", "down"):
        (folder / kind).mkdir(parents=True)
        for number in range(count):
            picture = stripes(kind, number, (40 + number, 60 - number), "L" if number % 5 == 0 else "RGB")
            picture.save(folder / kind / f"{number}.{'JPG' if number % 2 else 'png'}")
    return folder
