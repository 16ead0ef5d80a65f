"""Turns an op's kernel text into a function for the interpreter, or into source for the export."""

import ast
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from wiregrad.engine.ir.op import Op

HELPERS: dict[str, Callable[..., Any]] = {}

EXPORT_HELPERS: dict[str, dict[str, str]] = {"torch": {}, "jax": {}}

F = TypeVar("F", bound=Callable[..., Any])


def helper(function: F) -> F:
    """Let kernels call a function. Exports carry its source, so it may use only `np` and other helpers."""
    HELPERS[function.__name__] = function
    return function


def export_helper(target: str, source: str) -> None:
    """The source of a function that a spelling for PyTorch or JAX calls."""
    EXPORT_HELPERS[target][source.split()[1].partition("(")[0]] = source.strip()


def kernel_function(op: Op, settings: Mapping[str, Any]) -> Callable[..., Any]:
    return _of_op(op, tuple(settings.items()))


@lru_cache(maxsize=4096)
def function_of(parameters: str, expression: str) -> Callable[..., Any]:
    # The text is the ops' own, plus numbers from their settings. No text from a file gets into it.
    function: Callable[..., Any] = eval(f"lambda {parameters}: {expression}", {"np": np, **HELPERS})
    return function


def kernel_source(
    op: Op, settings: Mapping[str, Any], arguments: Sequence[ast.expr], target: str = "numpy"
) -> ast.expr:
    by_port = [ast.List(list(arguments))] if op.variadic else arguments
    return _substituted(_specialised(op, tuple(settings.items()), target), dict(zip(op.ports, by_port, strict=True)))


@lru_cache(maxsize=4096)
def _of_op(op: Op, settings: tuple[tuple[str, Any], ...]) -> Callable[..., Any]:
    return function_of("*" * op.variadic + ", ".join(op.ports), ast.unparse(_specialised(op, settings, "numpy")))


@lru_cache(maxsize=4096)
def _specialised(op: Op, items: tuple[tuple[str, Any], ...], target: str) -> ast.expr:
    """The kernel with its settings written in. A keyword set to None or False is its default, and is left out."""
    settings = dict(items)
    tree = parsed(op.spelling(target, **settings))
    unset = {name for name, value in items if value is None or value is False}
    for call in ast.walk(tree):
        if isinstance(call, ast.Call):
            call.keywords = [word for word in call.keywords if getattr(word.value, "id", "") not in unset]
    return _substituted(tree, {name: parsed(repr(value)) for name, value in items if not isinstance(value, str)})


def parsed(source: str) -> ast.expr:
    return ast.parse(source, mode="eval").body


def _substituted(tree: ast.expr, names: Mapping[str, ast.expr]) -> ast.expr:
    """A copy with names replaced. The cached original stays as it is."""

    def copied(part: Any) -> Any:
        if isinstance(part, ast.Name):
            return names.get(part.id, part)
        if isinstance(part, list):
            return [copied(child) for child in part]
        if isinstance(part, ast.AST) and part._fields:
            return type(part)(**{name: copied(child) for name, child in ast.iter_fields(part)})
        return part

    result: ast.expr = copied(tree)
    return result
