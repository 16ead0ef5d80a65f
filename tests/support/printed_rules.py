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


def _windows(shape, size):
    for row, channel, i, j in np.ndindex(*shape[:2], shape[2] // size, shape[3] // size):
        yield (row, channel, i, j), np.s_[row, channel, i * size : (i + 1) * size, j * size : (j + 1) * size]


def first_in_window(image, size):
    mask = np.zeros(image.shape)
    for _, window in _windows(image.shape, size):
        mask[window] = first_largest(image[window])
    return mask


def unpool(x, size, shape):
    whole = np.zeros(shape)
    for cell, window in _windows(shape, size):
        whole[window] = x[cell]
    return whole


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


def _meetings(g, image, kernel, stride, padding):
    """Each output with a pixel that it saw and the kernel's cell on that."""
    for output in np.ndindex(g.shape):
        row, unit, y, x = output
        for channel, i, j in np.ndindex(*kernel[1:]):
            down, across = y * stride + i - padding, x * stride + j - padding
            if 0 <= down < image[2] and 0 <= across < image[3]:
                yield g[output], (row, channel, down, across), (unit, channel, i, j)


def image_gradient(g, kernel, stride, padding, shape):
    sums = np.zeros(shape)
    for gradient, pixel, cell in _meetings(g, shape, kernel.shape, stride, padding):
        sums[pixel] += gradient * kernel[cell]
    return sums


def kernel_gradient(g, image, stride, padding, shape):
    sums = np.zeros(shape)
    for gradient, pixel, cell in _meetings(g, image.shape, shape, stride, padding):
        sums[cell] += gradient * image[pixel]
    return sums


AS_DESCRIBED = {
    function.__name__: function
    for function in (
        first_largest,
        first_in_window,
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
