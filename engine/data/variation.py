"""Training pictures, mirrored and moved a little, so that the network cannot learn them by heart."""

import numpy as np

from wiregrad.graph.arrays import Array


def varied(rows: Array, shape: tuple[int, ...], flip: bool, shift: int, seed: tuple[int, ...]) -> Array:
    """Each picture mirrored or not, and moved by up to `shift` pixels. Its edge fills the room that this leaves."""
    random, (height, width) = np.random.default_rng(seed), shape[-2:]
    down, across = random.integers(-shift, shift + 1, (2, len(rows), 1))
    columns = np.where(flip & (random.random((len(rows), 1)) < 0.5), np.arange(width)[::-1], np.arange(width))
    ys, xs = np.clip(np.arange(height) + down, 0, height - 1), np.clip(columns + across, 0, width - 1)
    places = (ys[:, :, None] * width + xs[:, None, :]).reshape(len(rows), 1, -1)
    return np.take_along_axis(rows.reshape(len(rows), -1, height * width), places, 2).reshape(rows.shape)
