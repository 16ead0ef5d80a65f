"""A PyTorch module, as it runs on some tensors. Only this package imports PyTorch."""

from collections.abc import Mapping, Sequence
from typing import Any

from wiregrad.engine.importing.importer import imported
from wiregrad.engine.importing.pytorch.checking import check, reference
from wiregrad.engine.importing.pytorch.module import Called
from wiregrad.engine.importing.pytorch.tracer import Traced
from wiregrad.graph.document import Document


def from_torch(module: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Document:
    called = Called(module, arguments, keywords)
    expected = reference(called)
    document = imported(Traced(called), f"{type(module).__name__}, from PyTorch.")
    check(document, expected)
    return document
