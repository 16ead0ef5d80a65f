"""Reads an explanation as a student would: by typing what is printed into a formula."""

import re

import numpy as np

from wiregrad.engine.authoring.formulas.formula import Formula
from wiregrad.engine.authoring.formulas.graphs import whole_graph
from wiregrad.graph.arrays import frozen_array


def evaluated(text, values):
    """Every name in the text must be among the values, so that nothing is left to a default."""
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
    (r"\\,", "@"),
    (r"\be\^", "exp"),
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


def _after_group(latex, start):
    depths = np.cumsum([(letter == "{") - (letter == "}") for letter in latex[start:]])
    return start + int(np.argmax(depths == 0)) + 1


def from_latex(latex):
    """The formula that LaTeX sets. Each pair of braces is a group, so it becomes a pair of brackets."""
    while (start := latex.rfind("\\frac")) >= 0:
        middle = _after_group(latex, start + 5)
        end = _after_group(latex, middle)
        latex = f"{latex[:start]}({latex[start + 5 : middle]}/{latex[middle:end]}){latex[end:]}"
    for pattern, plain in _LATEX:
        latex = re.sub(pattern, plain, latex)
    return latex
