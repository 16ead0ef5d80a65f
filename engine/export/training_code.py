"""A script's optimizer and its training loop, which goes on from where Wiregrad left off."""

from collections.abc import Callable

from wiregrad.engine.export.code import INDENT, dict_text, list_text, quoted, source_of
from wiregrad.engine.export.data_code import inputs_at_step
from wiregrad.engine.export.model import MOST_NUMBERS_INLINE, Model
from wiregrad.engine.ops.optimizers import Link, needs_total, total_norm
from wiregrad.engine.train.updating import Updater

ABOUT_UPDATES = (
    '"""Yields the loss before each update, and the state after it: the step, the weights and the memory."""'
)
_REQUIRE_FINITE = """def require_finite(step, loss, weights):
    stop = f"training stopped at step {{step + 1}}"
    if not math.isfinite(loss):
        raise FloatingPointError(f"{{stop}}: the loss is {{loss}}")
    for name in {changed}:
        if not {library}.isfinite(weights[name]).all():
            raise FloatingPointError(f"{{stop}}: the update of '{{name}}' is not finite")"""
_PLAIN_UPDATES = """def updates(steps):
    {about}
    weights, memory = WEIGHTS, MEMORY
    for step in range(FIRST_STEP, FIRST_STEP + steps):
        loss, grads{state} = {gradients}(weights, {inputs}{key})
        memory = {{place: dict(parts) for place, parts in memory.items()}}  # The last state stays whole.
        with np.errstate(all="ignore"):
{measure}\
            changes = {{name: update(name, grads[name], weights[name], memory, step{total}) for name in TRAINED}}
            weights = weights{updated} | {{name: weights[name] - change for name, change in changes.items()}}
        require_finite(step, float(loss), weights)
        yield float(loss), (step + 1, weights, memory)"""
_TRAIN = '''def train(steps):
    """Returns the weights by id, and the loss before each update."""
    weights, losses = WEIGHTS, []
    for loss, state in updates(steps):
        _, weights, _ = state
        losses.append(loss)
    return {weights}, losses'''


def _tables(model: Model) -> str:
    """They stand below the model's code, which then keeps its place while training fills the memory."""
    names = list_text([*map(quoted, model.chains)]) if len(model.chains) < len(model.learned) else "list(WEIGHTS)"
    return f"""TRAINED = {names}  # the weights that are not frozen
FIRST_STEP = {model.document.header.step}  # updates made so far
# What the optimizer's rules remember of those updates, by weight and rule.
MEMORY = {_memory(model)}"""


def _memory(model: Model) -> str:
    nodes = model.document.nodes
    trained = {path: node.value for path in model.chains if (node := nodes[path]).state and node.value is not None}
    # Nobody reads these numbers, so they are spelt out only if that spares the script a file.
    most_inline = 0 if any(value.size > MOST_NUMBERS_INLINE for value in trained.values()) else MOST_NUMBERS_INLINE
    remembered: dict[tuple[str, str], dict[str, str]] = {}
    # The updater leaves out what does not fit the present chain or shape, as it does for training.
    for path, state in Updater(trained, model.chains, {path: nodes[path].state for path in trained}).states().items():
        for key, array in state.items():
            rule, _, part = key.partition(".")
            if part == "count":
                text = str(int(array))
            else:
                text = model.literal(f"{path} {key}", array, indent=INDENT * 2, most_inline=most_inline)
            remembered.setdefault((path, rule), {})[part] = text
    lines = [
        f"{INDENT}({quoted(path)}, {quoted(rule)}): {dict_text(parts, INDENT)},\n"
        for (path, rule), parts in remembered.items()
    ]
    return "{\n" + "".join(lines) + "}" if lines else "{}"


def update_function(model: Model, library: str) -> list[str]:
    """`update(name, d, w, memory, step)`: what to subtract from a weight."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for path, chain in model.chains.items():
        alike.setdefault(tuple(map(_rule_call, chain)), []).append(path)
    lines = [
        f"def update(name, d, w, memory, step{total_parts(model, 0)['total']}):",
        '    """What to subtract from the weight w, whose gradient is d."""',
    ]
    *special, common = sorted(alike, key=lambda calls: len(alike[calls])) or [()]
    for calls in special:
        lines.append(f"    if name in [{', '.join(map(quoted, alike[calls]))}]:")
        lines += [f"{INDENT * 2}{line}" for line in (*calls, "return d")]
    lines += [f"{INDENT}{line}" for line in (*common, "return d")]
    rules = dict.fromkeys(link.rule.apply for chain in model.chains.values() for link in chain)
    functions: list[Callable[..., object]] = [*rules, *[total_norm] * needs_total(model.chains.values())]
    return [*(source_of(function).replace("np.", f"{library}.") for function in functions), "\n".join(lines)]


def total_parts(model: Model, depth: int) -> dict[str, str]:
    """The line that measures all the gradients, and the argument that hands that on, if any rule needs it."""
    parts = {"measure": f"{INDENT * depth}total = total_norm(grads[name] for name in TRAINED)\n", "total": ", total"}
    return parts if needs_total(model.chains.values()) else dict.fromkeys(parts, "")


def _rule_call(link: Link) -> str:
    memory = f'memory.setdefault((name, "{link.key}"), {{}})'
    asked = (memory if name == "memory" else name for name in link.rule.asks_for)
    arguments = ["d", *asked, *(f"{k}={v!r}" for k, v in link.settings.items())]
    return f"d = {link.rule.name}({', '.join(arguments)})"


def plain_training(model: Model, library: str, gradients: str) -> list[str]:
    """For a target whose weights are a dict of arrays."""
    key = ", key=(step + 1,)" * model.is_keyed
    state, updated = (", state", " | state") if model.states else ("", "")
    parts = {"gradients": gradients, "key": key, "state": state, "updated": updated} | total_parts(model, 3)
    updates = _PLAIN_UPDATES.format(about=ABOUT_UPDATES, inputs=inputs_at_step(model), **parts)
    return [*update_function(model, library), *training_loop(model, library, updates, "dict(weights)")]


def training_loop(model: Model, library: str, updates: str, weights: str) -> list[str]:
    """`updates` is the source of that function, and `weights` what `train` returns them as."""
    changed = list_text(["*TRAINED", *map(quoted, model.states)], INDENT) if model.states else "TRAINED"
    return [
        _tables(model),
        _REQUIRE_FINITE.format(library=library, changed=changed),
        updates,
        _TRAIN.format(weights=weights),
    ]
