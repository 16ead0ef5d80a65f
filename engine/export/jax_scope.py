"""Writes the top level, a group or a loop as a pure JAX function."""

from collections.abc import Callable, Mapping, Sequence

from wiregrad.engine.export.code import TRAINING, Module, marked, quoted, tuple_text
from wiregrad.engine.export.framework import Scope, leafwise
from wiregrad.engine.export.framework_loops import LoopParts
from wiregrad.engine.export.jit_limits import JitLimits
from wiregrad.engine.export.model import Part
from wiregrad.engine.ir.program import Var
from wiregrad.graph.node import TOP, id_of

HELPERS = {
    "only_if": '''def only_if(needed, compute):
    """What `compute` gives; or zeros, without running it."""
    zeros = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), jax.eval_shape(compute))
    return jax.lax.cond(needed, compute, lambda: zeros)''',
    "guarded": '''def guarded(function, *operands):
    """JAX hands back zeros from an arm not taken. An infinite slope in `function` must not make NaN of them."""
    def backward(pull_back, g):
        return tuple(jnp.where(g.any(), share, 0) for share in pull_back(g))

    safe = jax.custom_vjp(function)
    safe.defvjp(lambda *operands: jax.vjp(function, *operands), backward)
    return safe(*operands)''',
    "repeat_until": '''def repeat_until(step, carry, count):
    """A scan cannot end early, so its remaining steps do nothing."""
    def once(state, t):
        return jax.lax.cond(state[1], lambda: state, lambda: step(state[0], t)), None

    return jax.lax.scan(once, (carry, False), jnp.arange(count))[0][0]''',
    "collect_until": '''def collect_until(step, carry, count):
    """How many outputs there are depends on the values, so this runs only with jit disabled."""
    outputs = []
    for t in range(count):
        carry, done, output = step(carry, t)
        outputs.append(output)
        if done:
            break
    return carry, jax.tree.map(lambda *frames: jnp.stack(frames), *outputs)''',
}


class JaxScope(Scope):
    target, library, training = "jax", "jnp", TRAINING

    def __init__(
        self, model: Part, module: Module, constants: dict[str, Var], scope: str = TOP, outer: "JaxScope | None" = None
    ) -> None:
        super().__init__(model, module, scope, depth=1)
        self._constants = constants
        self.functions: dict[str, str] = {}
        """The function of each group, which the loss and the prediction share."""
        self._limits: JitLimits = outer._limits if outer else JitLimits(model)
        self._top: JaxScope = outer._top if outer else self

    @property
    def is_eager(self) -> bool:
        return self._limits.need_eagerness(self._top._needed)

    def applied(self, path: str, operands: Sequence[str], spell: Callable[[Sequence[str]], str]) -> str:
        if path not in self._limits.guarded or self.is_eager:
            return spell(operands)
        params = [self.names.fresh("a") for _ in operands]
        return f"guarded(lambda {', '.join(params)}: {spell(params)}, {', '.join(operands)})"

    def held_value(self, path: str) -> str:
        if path in self.model.learned:
            return self.assign(path, f"weights[{quoted(path)}]")
        self._constants[path] = self.model.given[path]
        return self.assign(path, f"jnp.asarray(CONSTANTS[{quoted(path)}])")

    def call(self, path: str, outputs: dict[str, str]) -> None:
        weights = self._weights_for(path)
        if path not in self.functions:
            inner = JaxScope(self.model, self.module, self._constants, path, self)
            params = ", ".join([*weights, *inner.write_body()])
            self.functions[path] = self.module.global_name(f"apply_{self.label(path)}")
            self.module.definitions.append(inner.under(marked(f"def {self.functions[path]}({params}):", path)))
        arguments = ", ".join([*weights, *self.arguments(path)])
        self.write(f"{', '.join(outputs.values()) or '_'} = {self.functions[path]}({arguments})")

    def _weights_for(self, path: str) -> list[str]:
        has_weights = any(inner in self.model.learned for inner in self.model.document.inside(path))
        return ["weights"] * has_weights + ["state"] * self.holds_state(path)

    def update(self, following: Mapping[str, str]) -> None:
        for path, text in following.items():
            self.path = path
            self.write(f"state[{quoted(path)}] = {text}")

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
        if self.is_eager:
            with self.indented(f"if {condition}:"):
                write()
            return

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
        if parts.lengths and (shared := [*self._weights_for(self.scope), *parts.plain_ports]):
            self.write(f"{', '.join(shared)} = gradient_if_any({_one_or_tuple(shared)}, {parts.lengths})")
        time = self.names.fresh("t") if parts.reads_time or parts.untils else ""
        frames = {inner: self.names.fresh(id_of(inner) + "_padded" * bool(parts.lengths)) for inner in parts.sequences}
        scanned = [self._moved(inner, parts.params[id_of(inner)], parts.axis, 0) for inner in frames]
        scanned += [f"jnp.arange({parts.count})"] * bool(time)
        held, scanned_names = parts.carried, [*frames.values(), *[time] * bool(time)]
        carry = held[0] if len(held) == 1 else self.names.fresh("carry")
        frame = scanned_names[0] if len(scanned_names) == 1 else self.names.fresh("frame")
        collects = not parts.untils or self.scope in self._limits.collecting

        def step() -> str:
            for names, whole in ((held, carry), (scanned_names, frame)):
                if len(names) > 1:
                    self.write(f"{', '.join(names)} = {whole}")
            outputs, following = parts.step(time, frames.__getitem__)
            done = [" | ".join(f"{self.texts[inner]}.all()" for inner in parts.untils)] * bool(parts.untils)
            return ", ".join([_one_or_tuple(following), *done, *[_one_or_tuple(outputs)] * collects])

        function = self._function("step", f"{carry}, {frame}", step)
        kept = [self.names.fresh(self.label(inner)) if collects else "None" for inner in parts.outputs]
        targets = [_one_or_tuple(held) if held else "_", *[_one_or_tuple(kept) if kept else "_"] * collects]
        if parts.untils:
            name, options = "collect_until" if collects else "repeat_until", [parts.count]
        else:
            name, options = "jax.lax.scan", [_one_or_tuple(scanned) if scanned else f"length={parts.count}"]
        arguments = [function, _one_or_tuple(held), *options, *["reverse=True"] * parts.reverse]
        self.write(f"{', '.join(targets)} = {name}({', '.join(arguments)})")
        for inner, stacked in zip(parts.outputs, kept, strict=True):
            self.texts[inner] = self._moved(inner, stacked, 0, parts.axis) if collects else stacked
        return [self.texts[inner] for inner in self.results()]

    def _moved(self, inner: str, text: str, origin: int, destination: int) -> str:
        if origin == destination:
            return text
        return leafwise(self.values[inner], lambda _, x: f"jnp.moveaxis({x}, {origin}, {destination})", text)


def _one_or_tuple(texts: Sequence[str]) -> str:
    return texts[0] if len(texts) == 1 else tuple_text(texts)
