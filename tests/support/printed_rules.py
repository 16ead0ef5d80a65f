"""Reads an explanation as a student would: by typing what is printed into a formula."""

import re

import numpy as np

from wiregrad.engine.authoring.formulas.formula import Formula
from wiregrad.engine.authoring.formulas.graphs import whole_graph
from wiregrad.graph.arrays import frozen_array


def first_largest(x, axis=None):
    axes = range(x.ndim) if axis is None else np.ravel(axis) % x.ndim
    mask, best = np.zeros(x.shape), {}
    for cell in np.ndindex(x.shape):
        line = tuple(index for number, index in enumerate(cell) if number not in axes)
        best[line] = max(best.get(line, cell), cell, key=lambda one: x[one])
    for cell in best.values():
        mask[cell] = 1
    return mask


def _under(place, window, stride, padding, dilation, sides):
    """Each cell of a window at one of its places, with the pixel that it lies on."""
    stride, dilation = (np.broadcast_to(each, len(window)) for each in (stride, dilation))
    before = dilation * (np.array(window) - 1) // 2 if padding == "same" else padding
    for cell in np.ndindex(*window):
        pixel = place * stride + cell * dilation - before
        if ((pixel >= 0) & (pixel < sides)).all():
            yield cell, tuple(pixel)


def _windows(pooled, shape, size, stride=None, padding=0):
    for cell in np.ndindex(pooled.shape):
        under = _under(cell[2:], np.broadcast_to(size, len(shape) - 2), stride or size, padding, 1, shape[2:])
        yield pooled[cell], [(*cell[:2], *pixel) for _, pixel in under]


def to_largest(x, image, **window):
    sums = np.zeros(image.shape)
    for number, pixels in _windows(x, image.shape, **window):
        sums[max(pixels, key=image.__getitem__)] += number
    return sums


def unpool(x, shape, **window):
    sums = np.zeros(shape)
    for number, pixels in _windows(x, shape, **window):
        sums[*zip(*pixels, strict=True)] += number
    return sums


def downsample(g, scale, mode, shape):
    def part(old, new, side):
        nearness = 1 - abs(np.clip((new + 0.5) / scale - 0.5, 0, side - 1) - old)
        return old == new // scale if mode == "nearest" else max(nearness, 0)

    down, across = (np.array([[part(i, j, n) for j in range(n * scale)] for i in range(n)]) for n in shape[2:])
    return down @ g @ across.T


def class_shares(classes, shape, smoothing=0, weights=None, padding=None):
    shares, total, weights = np.zeros(shape), 0, np.array(weights or [1] * shape[-1])
    for row in np.ndindex(classes.shape):
        if classes[row] != padding:
            shares[row] = weights * ((1 - smoothing) * np.eye(shape[-1])[int(classes[row])] + smoothing / shape[-1])
            total += weights[int(classes[row])]
    return shares / total


def scatter_add(rows, indices, axis, shape):
    sums, before = np.zeros(shape), (slice(None),) * (axis % len(shape))
    for place in np.ndindex(indices.shape):
        sums[(*before, int(indices[place]))] += rows[(*before, *place)]
    return sums


def scatter_along(picked, indices, axis, shape):
    sums = np.zeros(shape)
    for place in np.ndindex(indices.shape):
        target = list(place)
        target[axis] = int(indices[place])
        sums[tuple(target)] += picked[place]
    return sums


def _meetings(g, image, kernel, stride=1, padding=0, dilation=1):
    """Each output with a pixel that it saw and the kernel's cell on that."""
    for row, unit, *place in np.ndindex(g.shape):
        first = unit * (image[1] // kernel[1]) // kernel[0] * kernel[1]
        for cell, pixel in _under(place, kernel[2:], stride, padding, dilation, image[2:]):
            for channel in range(kernel[1]):
                yield g[row, unit, *place], (row, first + channel, *pixel), (unit, channel, *cell)


def image_gradient(g, kernel, shape, **how):
    sums = np.zeros(shape)
    for gradient, pixel, cell in _meetings(g, shape, kernel.shape, **how):
        sums[pixel] += gradient * kernel[cell]
    return sums


def kernel_gradient(g, image, shape, **how):
    sums = np.zeros(shape)
    for gradient, pixel, cell in _meetings(g, image.shape, shape, **how):
        sums[cell] += gradient * image[pixel]
    return sums


AS_DESCRIBED = {
    function.__name__: function
    for function in (
        first_largest,
        to_largest,
        downsample,
        class_shares,
        unpool,
        scatter_add,
        scatter_along,
        image_gradient,
        kernel_gradient,
    )
}
"""The functions that no formula has, written from the words that an explanation gives for them."""


def _arguments(text, start):
    """Those of the call whose bracket opens just before `start`, and where it ends."""
    depth, found = 0, [""]
    for at, letter in enumerate(text[start:], start):
        depth += (letter in "([") - (letter in ")]")
        if depth < 0:
            return [argument.strip() for argument in found], at + 1
        found = [*found, ""] if letter == "," and not depth else [*found[:-1], found[-1] + letter]
    raise AssertionError(f"a bracket is never closed in {text}")


def evaluated(text, values):
    """Every name in the text must be among the values, so that nothing is left to a default."""
    values = dict(values)
    while call := re.search(rf"\b({'|'.join(AS_DESCRIBED)})\(", text):
        arguments, end = _arguments(text, call.end())
        settings = {key: eval(value) for key, _, value in (one.partition("=") for one in arguments) if value}
        inputs = [evaluated(one, values) for one in arguments if "=" not in one]
        values[name := f"part{len(values)}"] = AS_DESCRIBED[call[1]](*inputs, **settings)
        text = text[: call.start()] + name + text[end:]
    used = {name: frozen_array(values[name]) for name in Formula(text).free}
    document, trace, _ = whole_graph(Formula(text, used))
    return trace.node(document.header.loss).value


_LATEX = [
    (r"\$>\$", ">"),
    (r"\\begin\{bmatrix\} ([^\\]*(?:\\(?:cdot|infty)[^\\]*)*) \\end\{bmatrix\}", lambda m: f"[{m[1]}]"),
    (r"\\begin\{bmatrix\} (.*?) \\end\{bmatrix\}", lambda m: "[[" + m[1].replace(r" \\ ", "], [") + "]]"),
    (r" & |,\\ ", ", "),
    (r"\\text\{([^{}]*)\}", r"\1"),
    (r"\\left|\\right", ""),
    (r"\\_", "_"),
    (r"g_\{1\}", "g₁"),
    (r"_\{(\d+)\}", r"_\1"),
    (r"\\mathbin\{@\}", "@"),
    (r"\\cdot|\\odot|\\times", "*"),
    (r"\\le\b", "<="),
    (r"\\ge\b", ">="),
    (r"\^\\top", "ᵀ"),
    (r"\\neq", "≠"),
    (r"\\(sigma)", "sigmoid"),
    (r"\\(sqrt|log)", r"\1"),
    (r"\{", "("),
    (r"\}", ")"),
]


def from_latex(latex):
    """The formula that LaTeX sets. Each pair of braces is a group, so it becomes a pair of brackets."""
    for pattern, plain in _LATEX:
        latex = re.sub(pattern, plain, latex)
    return latex
