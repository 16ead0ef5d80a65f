"""Runs a module on real tensors, and records each op that it calls.

In inference mode PyTorch hands a dispatch mode whole ops, such as `linear` and `lstm`, and not their parts. Whatever
the model computes from constants alone just runs, and is read as a constant when something else meets it.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from itertools import zip_longest
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch._decomp import decomposition_table
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from wiregrad.engine.importing import recording
from wiregrad.engine.importing.importer import Refusals
from wiregrad.engine.importing.pytorch.memory import Memory, View
from wiregrad.engine.importing.pytorch.module import DTYPES, Called, as_array
from wiregrad.engine.importing.pytorch.ops import OPS, SHAPE_ONLY
from wiregrad.engine.importing.recording import Deciding, Tensor, Unsupported, apply, inside, typed
from wiregrad.engine.importing.tensors import Level, Step, needed_for
from wiregrad.engine.importing.words.functions import cast, wrapped
from wiregrad.graph.arrays import Array
from wiregrad.graph.errors import WiregradError

_OF_NO_CONSEQUENCE = frozenset({
    "dtype", "layout", "device", "pin_memory", "memory_format", "non_blocking", "copy", "cudnn_enable", "cudnn_enabled",
    "implicit", "sparse", "sparse_grad", "stable", "sorted", "generator", "output_size",
})  # fmt: skip
"""Arguments that change no number. The result's dtype is read off the real result."""
_READING = (torch.Tensor.tolist, torch.Tensor.numpy, torch.Tensor.__array__)
_OVERFLOWING = ("add", "sub", "rsub", "mul", "neg", "pow", "square")
_CASTING = ("to", "_to_copy", "type_as", "copy", "fill", "masked_fill")
_OTHER_DRAWS = ("exponential", "geometric", "cauchy", "log_normal")
_COUNTER = "num_batches_tracked"


class Traced:
    def __init__(self, called: Called) -> None:
        self._called, module = called, called.module
        self.inputs = {name: as_array(tensor) for name, tensor in called.inputs.items()}
        rows = next(iter(self.inputs.values())).shape[:1]
        self.batched = frozenset(name for name, array in self.inputs.items() if array.ndim and array.shape[:1] == rows)
        self.is_training = bool(module.training)
        self._weights = _by_identity(module.named_parameters(remove_duplicate=False))
        self._buffers = _by_identity(module.named_buffers(remove_duplicate=False))

    def record(self, inputs: Mapping[str, Array]) -> None:
        called, tracer = self._called, _Tracer(next(iter(inputs)))
        real = {name: torch.tensor(array, device=called.inputs[name].device) for name, array in inputs.items()}
        for name, array in inputs.items():
            tracer.memory.bind(real[name], recording.given(name, array))
        for tensor, names, array in self._weights:
            tracer.memory.bind(tensor, recording.parameter(names, array, not tensor.requires_grad), names[0])
        for tensor, names, array in self._buffers:
            tracer.memory.bind(tensor, recording.buffer(names, array), names[0])
        # Libraries then take the way that suits any data, and no short cut that suits only these.
        as_if_compiling = mock.patch.object(torch.compiler, "is_compiling", return_value=True)
        with called.left_as_it_was(), tracer.following(called.module), as_if_compiling:
            with torch.inference_mode(), torch.enable_grad(), _Reading(tracer), tracer:
                outputs = called(real)
            found = {name: tracer.memory.read(tensor) for name, tensor in outputs.items() if tensor.dtype in DTYPES}
        for step in needed_for(tensor.step for tensor in found.values() if tensor.step):
            if step.op == "input" and step.value is None and not tracer.refusals.places:
                tracer.refusals.add(
                    f"the second output of {step.scope[-1].name}", ".".join(level.name for level in step.scope[:-1])
                )
        tracer.refusals.raise_any()
        for name, tensor in found.items():
            recording.result(name, tensor)


def _by_identity(named: Iterator[tuple[str, Any]]) -> list[tuple[Any, list[str], Array]]:
    found: dict[int, tuple[Any, list[str]]] = {}
    for name, tensor in named:
        found.setdefault(id(tensor), (tensor, []))[1].append(name)
    return [(tensor, names, as_array(tensor)) for tensor, names in found.values()]


class _Reading(TorchFunctionMode):  # type: ignore[misc]
    """For the calls that do not pass the dispatcher."""

    def __init__(self, tracer: "_Tracer") -> None:
        self._tracer = tracer

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in _READING:
            self._tracer.take_out(args[:1])
        elif func is torch._C._set_grad_enabled:
            self._tracer.is_in_no_grad = not args[0]
        return func(*args, **(kwargs or {}))


class _Tracer(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, main_input: str) -> None:
        super().__init__()
        self.memory, self.refusals, self._main_input = Memory(), Refusals(), main_input
        self.is_in_no_grad = False
        """Gradients are also off within a function that has its own backward pass, which may well be the true one."""
        self._modules: list[tuple[str, Level | None]] = []
        self._op: Level | None = None
        """The outermost of those under way. The others are its parts."""

    @contextmanager
    def following(self, model: Any) -> Iterator[None]:
        """Keeps track of which submodule is running."""

        def enter(name: str, *_: Any) -> None:
            outer = next((each for each, _ in reversed(self._modules) if name.startswith(f"{each}.")), "")
            own = name.removeprefix(f"{outer}.") if outer else name
            own = f"{outer.rpartition('.')[2]}.{own}" if outer and own.isdecimal() else own
            # A model of Hugging Face wraps nearly all of itself in one module, which would leave nothing to see.
            is_wrapper = name in ("", getattr(model, "base_model_prefix", ""))
            self._modules.append((name, None if is_wrapper else Level(own, object())))

        def leave(*_: Any) -> None:
            self._modules.pop()

        with ExitStack() as hooks:
            for name, module in model.named_modules():
                with suppress(RuntimeError):  # TorchScript takes no hooks.
                    hooks.enter_context(module.register_forward_pre_hook(partial(enter, name), prepend=True))
                    hooks.enter_context(module.register_forward_hook(leave, always_call=True))
            yield

    def _refuse(self, what: str) -> None:
        self.refusals.add(what, self._modules[-1][0] if self._modules else "")

    def take_out(self, tensors: Any) -> None:
        """Python gets to see their numbers, and may choose its way by them."""
        if any(self.memory.owner(each).endswith(_COUNTER) for each in tensors):
            self._refuse("a batch norm with no momentum")
        steps = [step for each in tensors if self.memory.varies(each) and (step := self.memory.read(each).step)]
        sources = {step.name: step.op for step in needed_for(steps) if step.op in ("input", "weight")}
        if sources and self._main_input not in sources and "" not in sources and {*sources.values()} == {"input"}:
            raise Deciding({*sources})
        if steps:
            self._refuse("Python code that reads the data's numbers, as `if`, `item` and `numpy` do")

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs, outer = func._schema.name.partition("::")[2], kwargs or {}, self._op
        self._op = outer or Level(name.strip("_").removeprefix("scaled_dot_product_"), object(), is_op=True)
        try:
            with inside([*(level for _, level in self._modules if level), self._op]):
                return self._call(func, name, args, kwargs, is_part=bool(outer))
        finally:
            self._op = outer

    def _call(self, func: Any, name: str, args: Any, kwargs: Any, is_part: bool) -> Any:
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        is_in_place = name.endswith("_") and not name.endswith("__") and bool(tensors)
        name = name.removesuffix("_") if is_in_place else name
        if is_in_place and (owner := self.memory.owner(args[0])):
            if not owner.endswith(_COUNTER):
                self._refuse(f"a change to {owner} during the pass")
            return func(*args, **kwargs) if self.memory.is_buffer(args[0]) else args[0]
        if not any("Tensor" in str(each.type) for each in func._schema.returns):
            if func._schema.returns and name not in SHAPE_ONLY:
                self.take_out(tensors)
            return func(*args, **kwargs)
        is_random = torch.Tag.nondeterministic_seeded in func.tags and not _is_switched_off(func, args, kwargs)
        if not is_random and (name in SHAPE_ONLY or not any(map(self.memory.varies, tensors))):
            real = func(*args, **kwargs)
            real = real.zero_() if "empty" in name else real
            self._note_views(func, name, args, kwargs, real)
            return real
        if name in _OTHER_DRAWS:
            self._refuse(f"random numbers from {name}")
        try:
            found = self._converted(func, name, args, kwargs)
        except (Unsupported, WiregradError) as error:
            return self._in_parts(func, args, kwargs, f"{name} with {error}" if str(error) else name)
        before = self.memory.read(args[0]) if is_in_place and self.memory.varies(args[0]) else None
        real = func(*args, **kwargs)
        for each, ours in zip_longest(tree_leaves(real), found if isinstance(found, list) else [found]):
            if ours is None:  # Such as the places of a pool's maxima. It is refused only if it is needed.
                ours = _stand_in(each)
            elif each.dtype not in DTYPES or ours.shape != tuple(each.shape):
                self._refuse(f"{name} in {each.dtype}" if each.dtype not in DTYPES else f"{name} with these shapes")
                ours = _stand_in(each)
            else:
                dtype = DTYPES[each.dtype]
                ours = wrapped(ours, dtype) if name in _OVERFLOWING else cast(ours, dtype) if name in _CASTING else ours
                if not torch.is_grad_enabled() and (self.is_in_no_grad or is_part):
                    # What is changed in place then keeps the gradient that it had.
                    ours = before + apply("stop_gradient", ours - before) if before else apply("stop_gradient", ours)
                ours = typed(ours, dtype)
            if is_in_place:
                self.memory.write(each, ours)
            elif each is not args[0]:
                self.memory.bind(each, ours)
        self._note_views(func, name, args, kwargs, real)
        return real

    def _converted(self, func: Any, name: str, args: Any, kwargs: Any) -> Any:
        if name not in OPS or func.namespace != "aten":
            raise Unsupported
        wanted, chosen = _parameters(OPS[name]), {}
        for place, argument in enumerate(func._schema.arguments):
            value = args[place] if place < len(args) else kwargs.get(argument.name, argument.default_value)
            key = "x" if argument.name in ("self", "input") else argument.name
            if key in wanted:
                chosen[key] = tree_map_only(torch.Tensor, self._read, value)
            elif key not in _OF_NO_CONSEQUENCE and (isinstance(value, torch.Tensor) or value != argument.default_value):
                raise Unsupported(f"its argument {key}")
        if missing := [key for key, is_needed in wanted.items() if is_needed and key not in chosen]:
            raise Unsupported(f"no {missing[0]}")
        return OPS[name](**chosen)

    def _read(self, tensor: Any) -> Tensor:
        if tensor.dtype not in DTYPES:
            raise Unsupported(str(tensor.dtype).removeprefix("torch."))
        return self.memory.read(tensor)

    def _in_parts(self, func: Any, args: Any, kwargs: Any, what: str) -> Any:
        """By PyTorch's own account of the op in simpler ones. If that fails too, the op is refused by its own name."""
        kept, self.refusals = self.refusals, Refusals()
        try:
            with self:
                real = func.decompose(*args, **kwargs)
                if real is NotImplemented and func in decomposition_table:
                    real = decomposition_table[func](*args, **kwargs)
        finally:
            has_failed, self.refusals = bool(self.refusals.places), kept
        if real is NotImplemented or has_failed:
            self._refuse(what)
            real = func(*args, **kwargs) if real is NotImplemented else real
            for each in tree_leaves(real):
                if isinstance(each, torch.Tensor):
                    self.memory.bind(each, _stand_in(each))
        return real

    def _note_views(self, func: Any, name: str, args: Any, kwargs: Any, real: Any) -> None:
        def again(place: int) -> Tensor:
            found = self._converted(func, name, args, kwargs)
            return found[place] if isinstance(found, list) else found  # type: ignore[no-any-return]

        def of(place: int, other: Any) -> Any:
            return tree_leaves(func(other, *args[1:], **kwargs))[place]

        for place, each in enumerate(tree_leaves(real)):
            if (
                args
                and isinstance(args[0], torch.Tensor)
                and each is not args[0]
                and torch._C._is_alias_of(each, args[0])
            ):
                self.memory.note_view(each, View(args[0], partial(again, place), partial(of, place)))


def _is_switched_off(func: Any, args: Any, kwargs: Any) -> bool:
    """Of an op that can draw random numbers, such as dropout outside training."""
    given = dict(zip((each.name for each in func._schema.arguments), args, strict=False)) | kwargs
    return given.get("train") is False


def _stand_in(real: Any) -> Tensor:
    """For what cannot be imported, so that the ops after it are still tried."""
    return Tensor(
        tuple(real.shape), DTYPES.get(real.dtype, np.dtype(float)), step=Step("input", scope=recording.current().scope)
    )


@cache
def _parameters(function: Callable[..., Any]) -> dict[str, bool]:
    """Each with whether it must be given."""
    return {name: each.default is each.empty for name, each in inspect.signature(function).parameters.items()}
