"""A script's optimizer and its training loop, which goes on from where Wiregrad left off."""

from collections.abc import Callable

from wiregrad.engine.export.code import INDENT, source_of
from wiregrad.engine.export.data_code import inputs_at_step
from wiregrad.engine.export.model import Model
from wiregrad.engine.ops.optimizers import Link, needs_total, total_norm
from wiregrad.engine.train.updating import Updater

_UPDATES = '''def updates(steps):
    """Yields the loss before each update, and the state after it: the step, the weights and the memory."""
{setup}
    for step in range(FIRST_STEP, FIRST_STEP + steps):
{step}
        wrong = [name for name in {changed} if not {library}.isfinite(weights[name]).all()]
        if wrong or not np.isfinite(loss):
            cause = f"the update of '{{wrong[0]}}' is not finite" if np.isfinite(loss) else f"the loss is {{loss}}"
            raise FloatingPointError(f"training stopped at step {{step + 1}}: {{cause}}")
        yield float(loss), (step + 1, weights, kept)'''

_TRAIN = '''def train(steps):
    """Returns the weights by id, and the loss before each update."""
    weights, losses = WEIGHTS, []
    for loss, (_, weights, _) in updates(steps):
        losses.append(loss)
    return {weights}, losses'''

KEPT = 'kept = {f"{place}.{part}": memory[place][part] for place in memory for part in memory[place]}'
"""A rule replaces what it remembers and never changes it, so this stays whole."""


def trained_names(model: Model) -> str:
    """An expression for the ids of the weights that are not frozen."""
    return "WEIGHTS" if len(model.chains) == len(model.learned) else model.tables.listed("TRAINED", [*model.chains])


def followers_table(model: Model) -> str:
    """The name of a list that has, for each loss, the ids of the weights that follow it."""
    return model.tables.listed("FOLLOWERS", [*model.followers.values()])


def memory_table(model: Model) -> str:
    """What the optimizer's rules remember, by weight, rule and part."""
    nodes = model.document.nodes
    trained = {path: node.value for path in model.chains if (node := nodes[path]).state and node.value is not None}
    # The updater leaves out what does not fit the present chain or shape, as it does for training.
    states = Updater(trained, model.chains, {path: nodes[path].state for path in trained}).states()
    arrays = {f"{path} {key}": array for path, state in states.items() for key, array in state.items()}
    return model.tables.of_arrays("memory", {k: int(a) if k.endswith(".count") else a for k, a in arrays.items()})


def recalling(as_array: str) -> list[str]:
    """Lines that give each rule its own part of MEMORY."""
    return [
        "memory = {}",
        "for name, array in MEMORY.items():",
        '    place, _, part = name.rpartition(".")',
        f'    memory.setdefault(place, {{}})[part] = int(array) if part == "count" else {as_array}',
    ]


def update_function(model: Model, library: str) -> list[str]:
    """`update(name, d, w, memory, step)`: what to subtract from a weight."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for path, chain in model.chains.items():
        alike.setdefault(tuple(map(_rule_call, chain)), []).append(path)
    lines = [
        f"def update(name, d, w, memory, step{', total' * needs_total(model.chains.values())}):",
        '    """What to subtract from the weight w, whose gradient is d."""',
    ]
    *special, common = sorted(alike, key=lambda calls: len(alike[calls])) or [()]
    for number, calls in enumerate(special):
        model.tables.listed("APART", [alike[each] for each in special])
        lines.append(f"    if name in APART[{number}]:  # such as {alike[calls][0]}")
        lines += [f"{INDENT * 2}{line}" for line in (*calls, "return d")]
    lines += [f"{INDENT}{line}" for line in (*common, "return d")]
    rules = dict.fromkeys(link.rule.apply for chain in model.chains.values() for link in chain)
    functions: list[Callable[..., object]] = [*rules, *[total_norm] * needs_total(model.chains.values())]
    return [*(source_of(function).replace("np.", f"{library}.") for function in functions), "\n".join(lines)]


def updating(model: Model, weights: str) -> list[str]:
    """Lines that work out `changes`, from `grads` and the weights that an expression gives."""
    names, has_total = trained_names(model), needs_total(model.chains.values())
    call = f"update(name, grads[name], {weights}[name], memory, step{', total' * has_total})"
    measuring = [f"total = total_norm(grads[name] for name in {names})"] * has_total
    return [*measuring, f"changes = {{name: {call} for name in {names}}}"]


def _rule_call(link: Link) -> str:
    memory = f'memory.setdefault(f"{{name}} {link.key}", {{}})'
    asked = (memory if name == "memory" else name for name in link.rule.asks_for)
    arguments = ["d", *asked, *(f"{k}={v!r}" for k, v in link.settings.items())]
    return f"d = {link.rule.name}({', '.join(arguments)})"


def plain_training(model: Model, library: str, gradients: str) -> list[str]:
    """For a target whose weights are a dict of arrays."""
    key, state = ", key=(step + 1,)" * model.is_keyed, "state" * bool(model.states)
    changed = "{name: weights[name] - change for name, change in changes.items()}"
    step = [
        f"loss, grads{f', {state}' * bool(state)} = {gradients}(weights, {inputs_at_step(model)}{key})",
        'with np.errstate(all="ignore"):',
        *(INDENT + line for line in updating(model, "weights")),
        f"    weights = {' | '.join(filter(None, ('weights', state, changed)))}",
        KEPT,
    ]
    setup = ["weights = WEIGHTS", *recalling("array")]
    return [*update_function(model, library), *training_loop(model, library, setup, step, "dict(weights)")]


def training_loop(model: Model, library: str, setup: list[str], step: list[str], weights: str) -> list[str]:
    """The lines of a `step` leave `loss`, `weights` and `kept`. `train` returns the weights as that expression."""
    changed = "WEIGHTS"
    if len(model.chains) < len(model.weights):
        changed = model.tables.listed("CHANGED", [*model.chains, *model.states])
    lines = {
        "setup": "\n".join(INDENT + line for line in setup),
        "step": "\n".join(INDENT * 2 + line for line in step),
    }
    return [_UPDATES.format(**lines, changed=changed, library=library), _TRAIN.format(weights=weights)]
