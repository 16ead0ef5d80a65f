"""A wire carries a tensor or a nested tuple of them. Programs see only the leaves."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")
Tree: TypeAlias = T | tuple["Tree[T]", ...]


def leaves(tree: Any) -> Iterator[Any]:
    if isinstance(tree, tuple):
        for member in tree:
            yield from leaves(member)
    else:
        yield tree


def mapped(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """Apply a function leaf by leaf to trees of one form."""
    if isinstance(tree, tuple):
        return tuple(mapped(function, *members) for members in zip(tree, *others, strict=True))
    return function(tree, *others)


def refilled(tree: Any, new_leaves: Iterable[Any]) -> Any:
    """A tree of the same form. Given an iterator, it takes only as many leaves as it needs."""
    supply = iter(new_leaves)
    return mapped(lambda _: next(supply), tree)


def form(tree: Any) -> Any:
    return mapped(lambda _: None, tree)
