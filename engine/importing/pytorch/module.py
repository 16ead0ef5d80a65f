"""A module with the arguments of one call. Running it here leaves it, and PyTorch's random numbers, as they were."""

import copy
import dataclasses
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from unittest import mock

import numpy as np
import torch

from wiregrad.graph import limits
from wiregrad.graph.arrays import Array, freeze
from wiregrad.graph.errors import WiregradError, quote

DTYPES = {
    getattr(torch, name): np.dtype(name)
    for name in ("bool", "uint8", "int8", "int16", "int32", "int64", "float32", "float64")
}


def as_array(tensor: Any) -> Array:
    return freeze(tensor.detach().cpu().numpy().copy())


def tensors_in(thing: Any, name: str) -> Iterator[tuple[str, Any]]:
    """In tuples, dicts and dataclasses, at any depth. Anything else, such as a cache, is left out."""
    if isinstance(thing, torch.Tensor):
        yield name, thing
        return
    if isinstance(thing, Mapping):
        members = thing.items()
    elif hasattr(thing, "_asdict"):
        members = thing._asdict().items()
    elif dataclasses.is_dataclass(thing):
        members = vars(thing).items()
    else:
        members = {
            f"{name}_{i}": each for i, each in enumerate(thing if isinstance(thing, list | tuple) else ())
        }.items()
    for key, member in members:
        yield from tensors_in(member, str(key))


def _swapped(thing: Any, swap: Callable[[Any], Any]) -> Any:
    if isinstance(thing, torch.Tensor):
        return swap(thing)
    if not any(tensors_in(thing, "")):
        return thing
    if isinstance(thing, list | tuple):
        members = [_swapped(each, swap) for each in thing]
        return type(thing)(*members) if hasattr(thing, "_asdict") else type(thing)(members)
    twin = copy.copy(thing)
    own = twin if isinstance(twin, Mapping) else vars(twin)
    for key, member in [*own.items()]:
        own[key] = _swapped(member, swap)  # type: ignore[index]
    return twin


def _with_unique_names(named: Iterator[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, tensor in named:
        found[name if name not in found else f"{name}_{len(found)}"] = tensor
    return found


class Called:
    def __init__(self, module: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> None:
        if not isinstance(module, torch.nn.Module):
            raise WiregradError(f"the model must be a torch.nn.Module, not {quote(type(module).__name__)}")
        self.module, self._given = module, (tuple(arguments), dict(keywords))
        names = [*_positional_names(module), *(f"input_{i}" for i in range(len(arguments)))]
        pairs = (*zip(names, arguments, strict=False), *keywords.items())
        self.inputs = _with_unique_names(each for name, argument in pairs for each in tensors_in(argument, name))
        if not self.inputs:
            raise WiregradError("the model needs a tensor to run on, as in from_torch(model, x)")
        stored = [*module.named_parameters(), *module.named_buffers()]
        for name, tensor in (*self.inputs.items(), *stored):
            _require_plain(name, tensor)
        limits.check_weights(sum(tensor.nbytes for _, tensor in stored))

    def __call__(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """The outputs by name, for other tensors in the places of the given ones."""
        others = iter(inputs.values())
        arguments, keywords = _swapped(self._given, lambda _: next(others))
        try:
            return _with_unique_names(tensors_in(self.module(*arguments, **keywords), "output"))
        except (RuntimeError, TypeError, ValueError, IndexError, AssertionError) as error:
            raise WiregradError(f"the model does not run on these inputs: {error}") from error

    @contextmanager
    def left_as_it_was(self) -> Iterator[None]:
        buffers = [(each, each.clone()) for each in self.module.buffers()]
        # A model may note things in its attributes, and in the tables among those, such as that of its hooks.
        tables = [own for part in self.module.modules() for own in (vars(part), *vars(part).values())]
        contents = [(table, dict(table)) for table in tables if isinstance(table, dict)]
        # That path is one op for a whole layer, and has no gradient.
        had_fast_path = torch.backends.mha.get_fastpath_enabled()
        torch.backends.mha.set_fastpath_enabled(False)
        try:
            # A distribution's checks read the numbers, and TorchScript's optimiser would hide its ops.
            unchecked = mock.patch.object(torch.distributions.Distribution, "_validate_args", False)
            with torch.random.fork_rng(devices=[]), unchecked, torch.jit.optimized_execution(False):
                yield
        finally:
            torch.backends.mha.set_fastpath_enabled(had_fast_path)
            for tensor, numbers in buffers:
                tensor.data.copy_(numbers)
            for table, before in contents:
                table.clear()
                table.update(before)


def _positional_names(module: Any) -> list[str]:
    with suppress(ValueError, TypeError):
        parameters = inspect.signature(module.forward).parameters.values()
        return [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    return []


def _require_plain(name: str, tensor: Any) -> None:
    if torch.nn.parameter.is_lazy(tensor) or tensor.is_meta:
        raise WiregradError(f"{quote(name)} has no numbers yet; load the weights, or run the model once")
    if tensor.dtype not in DTYPES or tensor.layout != torch.strided:
        advice = "; call .float() on the model and its inputs first" * tensor.is_floating_point()
        kind = str(tensor.dtype if tensor.layout == torch.strided else tensor.layout).removeprefix("torch.")
        raise WiregradError(f"{quote(name)} is {kind}, which Wiregrad does not compute in{advice}")
