"""Writes the top level, a group or a loop as a pure JAX function."""

from collections.abc import Callable, Sequence

from wiregrad.engine.export.code import Module, marked, quoted, tuple_text
from wiregrad.engine.export.framework import Scope, leafwise
from wiregrad.engine.export.framework_loops import LoopParts
from wiregrad.engine.export.model import Part
from wiregrad.engine.program import Var
from wiregrad.graph.node import TOP, id_of

HELPERS = {
    "while_running": '''def while_running(running, value, after):
    """`value` in the rows that are still running, and `after` in those past their length."""
    return jnp.where(running.reshape(-1, *[1] * (value.ndim - 1)), value, after)''',
    "stand_in": '''def stand_in(sequence, lengths, axis):
    """A frame of real data to compute on in place of padding, which could put NaN into the gradients."""
    rows = jnp.where(lengths > 0, jnp.arange(len(lengths)), lengths.argmax())
    return jnp.nan_to_num(jax.lax.stop_gradient(jnp.take(sequence, 0, axis=axis))[rows])''',
    "only_if": '''def only_if(needed, compute):
    """What `compute` gives; or zeros, without running it."""
    zeros = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), jax.eval_shape(compute))
    return jax.lax.cond(needed, compute, lambda: zeros)''',
    "unless": '''def unless(stopped, value, instead=None):
    """A scan cannot end early, so after its end the memories stand still and the outputs are zeros."""
    instead = jax.tree.map(jnp.zeros_like, value) if instead is None else instead
    return jax.tree.map(lambda new, old: jnp.where(stopped, old, new), value, instead)''',
}


class JaxScope(Scope):
    target, library = "jax", "jnp"
    keyed_ops = ("sample", "dropout")

    def __init__(self, model: Part, module: Module, constants: dict[str, Var], scope: str = TOP) -> None:
        super().__init__(model, module, scope, depth=1)
        self._constants = constants
        self.functions: dict[str, str] = {}
        """The function of each group, which the loss and the prediction share."""

    def held_value(self, path: str) -> str:
        if path in self.model.weights:
            return self.assign(path, f"weights[{quoted(path)}]")
        self._constants[path] = self.model.given[path]
        return self.assign(path, f"jnp.asarray(CONSTANTS[{quoted(path)}])")

    def call(self, path: str, outputs: dict[str, str]) -> None:
        weights = ["weights"] * any(inner in self.model.weights for inner in self.model.document.inside(path))
        if path not in self.functions:
            inner = JaxScope(self.model, self.module, self._constants, path)
            params = ", ".join([*weights, *inner.write_body()])
            self.functions[path] = self.module.global_name(f"apply_{self.label(path)}")
            self.module.definitions.append(inner.under(marked(f"def {self.functions[path]}({params}):", path)))
        self.write(
            f"{', '.join(outputs.values())} = {self.functions[path]}({', '.join([*weights, *self.arguments(path)])})"
        )

    def _function(self, wish: str, params: str, write: Callable[[], str]) -> str:
        """A local function, or a lambda where one line will do."""
        name, path, start = self.names.fresh(wish), self.path, len(self.lines)
        self.write()
        with self.indented(f"def {name}({params}):"):
            result = write()
            self.path = path
            self.write(f"return {result}")
        self.write()
        if len(self.lines) == start + 4:
            del self.lines[start:]
            return f"lambda{f' {params}' * bool(params)}: {f'({result})' if ',' in result else result}"
        if start == 0 or not self.lines[start - 1]:
            del self.lines[start]
        return name

    def choose(self, name: str, condition: str, arms: Sequence[Callable[[], str]]) -> None:
        functions = [
            self._function(f"{name}_{side}", "", arm) for side, arm in zip(("then", "else"), arms, strict=True)
        ]
        self.write(f"{name} = jax.lax.cond({condition}, {', '.join(functions)})")

    def guard(self, path: str, condition: str, write: Callable[[], None]) -> None:
        def variables() -> str:
            return ", ".join(self.texts[source] for source in self.model.lowered.outputs[path] if source in self.read)

        def body() -> str:
            write()
            return variables()

        function = self._function(f"compute_{self.label(path)}", "", body)
        self.write(f"{variables()} = only_if({condition}, {function})")

    def pull_back(self, function: str, at: str, gradient: str) -> str:
        return f"jax.vjp({function}, {at})[1]({gradient})[0]"

    def loop(self, params: dict[str, str]) -> list[str]:
        parts = LoopParts(self, params)
        parts.start(lambda sizes, number: f"jnp.full({sizes}, {number!r}, DTYPE)")
        stopped = self.names.fresh("stopped") if parts.untils else ""
        time = self.names.fresh("t") if parts.reads_time else ""
        held = [self.texts[inner] for inner in parts.memories] + [stopped] * bool(stopped)
        frames = {inner: self.names.fresh(id_of(inner) + "_padded" * bool(parts.lengths)) for inner in parts.sequences}
        scanned = [self._moved(inner, parts.params[id_of(inner)], parts.axis, 0) for inner in frames]
        scanned += [f"jnp.arange({parts.count})"] * bool(time)
        scanned_names = [*frames.values(), *[time] * bool(time)]
        carry = held[0] if len(held) == 1 else self.names.fresh("carry")
        frame = scanned_names[0] if len(scanned_names) == 1 else self.names.fresh("frame")

        def step() -> str:
            for names, whole in ((held, carry), (scanned_names, frame)):
                if len(names) > 1:
                    self.write(f"{', '.join(names)} = {whole}")
            outputs, following = parts.step(time, frames.__getitem__)
            if stopped:
                ends = " | ".join([stopped, *(f"{self.texts[inner]}.all()" for inner in parts.untils)])
                following = [
                    *(f"unless({stopped}, {new}, {old})" for new, old in zip(following, held, strict=False)),
                    ends,
                ]
                outputs = [f"unless({stopped}, {output})" for output in outputs]
            return f"{_one_or_tuple(following)}, {_one_or_tuple(outputs)}"

        function = self._function("step", f"{carry}, {frame}", step)
        kept = [self.names.fresh(self.label(inner)) for inner in parts.outputs]
        first = _one_or_tuple([*held[: len(parts.memories)], *["False"] * bool(stopped)])
        last = _one_or_tuple([*held[: len(parts.memories)], *["_"] * bool(stopped)]) if held else "_"
        options = [_one_or_tuple(scanned) if scanned else f"length={parts.count}", *["reverse=True"] * parts.reverse]
        self.write(
            f"{last}, {_one_or_tuple(kept) if kept else '_'} = jax.lax.scan({function}, {first}, {', '.join(options)})"
        )
        self.texts |= {
            inner: self._moved(inner, name, 0, parts.axis) for inner, name in zip(parts.outputs, kept, strict=True)
        }
        return [self.texts[inner] for inner in self.results()]

    def _moved(self, inner: str, text: str, origin: int, destination: int) -> str:
        if origin == destination:
            return text
        return leafwise(self.values[inner], lambda _, x: f"jnp.moveaxis({x}, {origin}, {destination})", text)


def _one_or_tuple(texts: Sequence[str]) -> str:
    return texts[0] if len(texts) == 1 else tuple_text(texts)
