"""The parts of an exported file that all targets share: its data, its optimizer, and what it does when run."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from wiregrad.engine import optimizers
from wiregrad.engine.export.code import INDENT, called_helpers, dict_text, list_text, quoted, source_of
from wiregrad.engine.export.model import ARRAYS_SUFFIX, Model
from wiregrad.engine.optimizers import Link

OWN_NAMES = (
    *("ARRAYS", "WEIGHTS", "INPUTS", "CONSTANTS", "TRAIN", "TEST", "FIRST_STEP", "CLASSES", "FEATURES"),
    *("Path", "argparse", "math", "os", "weights", "inputs", "key"),
    *("batch", "rows_at", "preprocess", "loss_and_grads", "predict", "train", "update", "report", "main"),
    *optimizers.RULES,
)
_IMPORTS = {
    "argparse.": "import argparse",
    "math.": "import math",
    "os.": "import os",
    "Path(": "from pathlib import Path",
}
_ROWS_AT = '''def rows_at(step, rows, size, seed=None):
    """The rows for an update. With a seed, each epoch after the first takes them in a new order."""
    epoch, number = divmod(step, -(-rows // size))
    order = np.random.default_rng([seed, epoch, rows]).permutation(rows) if epoch and seed is not None else range(rows)
    return order[number * size : (number + 1) * size]'''
_MAIN = """def main():
    parser = argparse.ArgumentParser(description="Train the exported graph.")
    parser.add_argument("--steps", type=int, default={steps})
    parser.add_argument("--save", metavar="WEIGHTS.npz", help="keep the weights, in a file that Wiregrad can load")
    options = parser.parse_args()
    weights, _ = train(options.steps)
{guard}    report(weights)
    if options.save:
        np.savez(options.save, **{{f"./{{name}}": weight for name, weight in weights.items()}})


if __name__ == "__main__":
    main()
"""


def assemble(
    model: Model,
    title: str,
    imports: Sequence[str],
    tables: Sequence[str],
    code: Sequence[str],
    helpers: Mapping[str, Callable[[], str]],
    silent_if: str = "",
) -> str:
    """`code` must define loss_and_grads and train, and predict if the model has a prediction."""
    guard = f"    if {silent_if}:\n        return\n" if silent_if else ""
    steps = 1000 if model.weights else 0
    tables = [*tables, *_data_tables(model), f"FIRST_STEP = {model.document.header.step}  # updates made so far"]
    code = [*code, *_data_functions(model), _report(model), _MAIN.format(steps=steps, guard=guard)]
    if model.arrays:
        tables.insert(0, f'ARRAYS = dict(np.load(Path(__file__).with_suffix("{ARRAYS_SUFFIX}")))')
    body = "\n\n\n".join(["\n".join(tables), *called_helpers("\n".join(code), helpers), *code])
    bare = re.sub(r'"(?:[^"\\\n]|\\.)*"|\0.*', "", body)
    standard = [line for use, line in _IMPORTS.items() if re.search(rf"(?<![\w.]){re.escape(use)}", bare)]
    others = [line for line in imports if re.search(rf"(?<![\w.]){line.split()[-1]}\b", bare)]
    return "\n".join([f'"""A graph exported from Wiregrad: {title}."""\n', *standard, "", *others, "", body])


def _data_tables(model: Model) -> list[str]:
    if not model.datasets:
        return []
    tables = ["# The rows are preprocessed already."]
    for split in ("train", "test"):
        entries = {
            f"{path}.{name}": model.literal(f"{split} {path}.{name}", getattr(feed.dataset, f"{split}_{name}"))
            for path, feed in model.datasets.items()
            for name in "xy"
        }
        tables.append(f"{split.upper()} = {dict_text(entries)}")
    data = next(iter(model.datasets.values())).dataset
    if data.classes:
        tables.append(f"CLASSES = {list_text([*map(quoted, data.classes)])}")
    return [*tables, f"FEATURES = {list_text([*map(quoted, data.feature_names)])}"]


def _data_functions(model: Model) -> list[str]:
    if not model.datasets:
        return []
    lines = ["def batch(step):", "    inputs = {}"]
    for path, feed in model.datasets.items():
        data, keys = feed.dataset, ", ".join(quoted(f"{path}.{name}") for name in "xy")
        seed = f", seed={data.seed}" if data.shuffle else ""
        lines.append(f"    rows = rows_at(step, rows={len(data.train_y)}, size={data.batch_size}{seed})")
        lines.append(f"    inputs |= {{name: TRAIN[name][rows] for name in ({keys})}}")
    fitted = next(iter(model.datasets.values())).dataset.preprocessing
    numbers = [
        f"    {name} = {model.literal(name + ' of features', getattr(fitted, name))}"
        for name in ("fill", "shift", "scale")
    ]
    preprocess = [
        "def preprocess(rows):",
        '    """New rows of FEATURES, prepared as the training rows were. NaN marks a gap."""',
        *numbers,
        f"    return ((np.where(np.isnan(rows), fill, rows) - shift) / scale).astype({model.dtype})",
    ]
    return [_ROWS_AT, "\n".join([*lines, "    return inputs"]), "\n".join(preprocess)]


def inputs_at_step(model: Model) -> str:
    return "INPUTS | batch(step)" if model.datasets else "INPUTS"


def _report(model: Model) -> str:
    if not model.datasets:
        return "def report(weights):\n" + '    print("loss:", float(loss_and_grads(weights)[0]))'
    has_test = all(len(feed.dataset.test_y) for feed in model.datasets.values())
    lines = [
        "def report(weights):",
        '    for split, rows in [("train", TRAIN)' + ', ("test", TEST)' * has_test + "]:",
        '        print(split, "loss:", float(loss_and_grads(weights, rows)[0]))',
    ]
    if model.head and model.prediction and model.head.kind != "number":
        x, y = (f"rows[{quoted(f'{model.head.dataset}.{name}')}]" for name in "xy")
        answer = "argmax(axis=-1)" if model.head.kind == "classes" else f"reshape({y}.shape) > 0"
        lines.append(f"        answers = np.asarray(predict(weights, {x})).{answer}")
        lines.append(f'        print(split, "accuracy:", np.mean(answers == {y}))')
    return "\n".join(lines)


def update_function(model: Model, library: str) -> list[str]:
    """`update(name, d, w, memory, step)`: what to subtract from a weight."""
    alike: dict[tuple[str, ...], list[str]] = {}
    chains = optimizers.trained_chains(model.document, model.weights)
    for path, chain in chains.items():
        alike.setdefault(tuple(map(_rule_call, chain)), []).append(path)
    lines = [
        "def update(name, d, w, memory, step):",
        '    """What to subtract from the weight w, whose gradient is d."""',
    ]
    *special, common = sorted(alike, key=lambda calls: len(alike[calls])) or [()]
    for calls in special:
        lines.append(f"    if name in [{', '.join(map(quoted, alike[calls]))}]:")
        lines += [f"{INDENT * 2}{line}" for line in (*calls, "return d")]
    lines += [f"{INDENT}{line}" for line in (*common, "return d")]
    rules = dict.fromkeys(link.rule.apply for chain in chains.values() for link in chain)
    return [*(source_of(rule).replace("np.", f"{library}.") for rule in rules), "\n".join(lines)]


def _rule_call(link: Link) -> str:
    known = {"w": "w", "step": "step", "memory": f'memory.setdefault((name, "{link.key}"), {{}})'}
    arguments = ["d", *(known[name] for name in link.rule.asks_for), *(f"{k}={v!r}" for k, v in link.settings.items())]
    return f"d = {link.rule.name}({', '.join(arguments)})"


def plain_training(model: Model, gradients: str, start: str = "dict(WEIGHTS)") -> str:
    """`train` for a target whose weights are a dict of arrays."""
    trained = optimizers.trained_chains(model.document, model.weights)
    names = "WEIGHTS" if len(trained) == len(model.weights) else f"[{', '.join(map(quoted, trained))}]"
    return f'''def train(steps):
    """Returns the weights by id, and the loss before each update."""
    weights, memory, losses = {start}, {{}}, []
    for step in range(FIRST_STEP, FIRST_STEP + steps):
        loss, grads = {gradients}(weights, {inputs_at_step(model)}{", key=(step + 1,)" * model.is_random})
        for name in {names}:
            weights[name] = weights[name] - update(name, grads[name], weights[name], memory, step)
        losses.append(float(loss))
    return weights, losses'''


def given_arrays(model: Model, *tables: str) -> str:
    """Lines that lay a caller's arrays over the saved ones."""
    convert = f"{{name: np.asarray(array, {model.dtype}) for name, array in"
    return "\n".join(f"    {table} = {table.upper()} | {convert} ({table} or {{}}).items()}}" for table in tables)


def constant_sources(sources: Mapping[str, str]) -> dict[str, Callable[[], str]]:
    return {name: partial(str, source) for name, source in sources.items()}
