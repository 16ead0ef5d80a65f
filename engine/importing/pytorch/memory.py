"""What each real tensor holds, in our steps. Those never change, so writing into a view makes its base anew."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils.weak import WeakTensorKeyDictionary

from wiregrad.engine.importing.pytorch.module import as_array
from wiregrad.engine.importing.recording import Tensor, constant, typed
from wiregrad.engine.importing.words.arranging import concat, cut, reshape
from wiregrad.engine.importing.words.indexing import put


@dataclass(frozen=True)
class View:
    base: Any
    again: Callable[[], Tensor]
    """Takes it from what its base holds now."""
    of: Callable[[Any], Any]
    """Takes the same view of another real tensor."""


class Memory:
    def __init__(self) -> None:
        self._held = WeakTensorKeyDictionary()
        """Each with how often its root had been written to by then."""
        self._views, self._writes, self._owners, self._constants = (WeakTensorKeyDictionary() for _ in range(4))

    def bind(self, real: Any, tensor: Tensor, owner: str = "") -> None:
        """`owner` is the name of the weight or the buffer that it is."""
        self._held[real] = tensor, self._writes.get(self._root(real), 0)
        if owner:
            self._owners[real] = owner

    def note_view(self, real: Any, view: View) -> None:
        self._views[real] = view
        if real in self._held:
            self.bind(real, self._held[real][0])

    def owner(self, real: Any) -> str:
        return str(self._owners.get(self._root(real), ""))

    def is_buffer(self, real: Any) -> bool:
        return not isinstance(self._root(real), torch.nn.Parameter)

    def varies(self, real: Any) -> bool:
        """Whether it depends on an input or a weight."""
        return (root := self._root(real)) in self._held and self._held[root][0].fixed is None

    def read(self, real: Any) -> Tensor:
        tensor, writes = self._held.get(real, (None, -1))
        if not self.varies(real) and real not in self._owners:
            return self._constant(real)
        if writes != self._writes.get(self._root(real), 0):
            self.bind(real, tensor := self._views[real].again())
        return tensor  # type: ignore[no-any-return]

    def write(self, real: Any, tensor: Tensor) -> None:
        """The real tensor has been written to already, but a constant base keeps its numbers outside the view."""
        if view := self._views.get(real):
            self.write(view.base, _with_part(self.read(view.base), view, tensor))
        else:
            self._writes[real] = self._writes.get(real, 0) + 1
        self.bind(real, tensor)

    def _root(self, real: Any) -> Any:
        while view := self._views.get(real):
            real = view.base
        return real

    def _constant(self, real: Any) -> Tensor:
        """The same one for as long as the numbers stay, so that it becomes one node."""
        least = real[tuple(slice(None if stride else 1) for stride in real.stride())]
        array, earlier = np.broadcast_to(as_array(least), tuple(real.shape)), self._constants.get(real)
        if earlier is None or not np.array_equal(earlier.fixed, array):
            self._constants[real] = constant(array)
        return self._constants[real]  # type: ignore[no-any-return]


def _with_part(whole: Tensor, view: View, part: Tensor) -> Tensor:
    numbers = np.arange(math.prod(whole.shape)).reshape(whole.shape)
    places = as_array(view.of(torch.tensor(numbers)))
    if np.array_equal(places.ravel(), numbers.ravel()):
        return reshape(part, whole.shape)
    if not places.size:
        return whole
    first, last = (np.unravel_index(place, whole.shape) for place in (places.flat[0], places.flat[-1]))
    for axis, (start, end) in enumerate(zip(map(int, first), map(int, last), strict=True)):
        if np.array_equal((slab := numbers.take(range(start, end + 1), axis)).ravel(), places.ravel()):
            pieces = cut(whole, axis, None, start), reshape(part, slab.shape), cut(whole, axis, end + 1, None)
            return typed(concat(pieces, axis), whole.dtype)
    return reshape(put(reshape(whole, [-1]), [constant(places)], part), whole.shape)
