"""The functions through which a script gets rows: from its data file, or from its caller."""

from collections.abc import Collection

import numpy as np

from wiregrad.engine.data.preprocessing import Preprocessing
from wiregrad.engine.data.unseen import unseen_features
from wiregrad.engine.data.variation import varied
from wiregrad.engine.data.withheld import withholding
from wiregrad.engine.export.code import INDENT, list_text, quoted, source_of
from wiregrad.engine.export.model import Model, Network

_FROM_DATA_FILE = '''@functools.cache
def from_data_file(part):
    """Arrays by id, such as the preprocessed rows of "train", of "test" or of the "first" batch."""
    with {opened} as file:
        return {{name.split()[1]: file[name] for name in file if name.split()[0] == part}}


with contextlib.suppress(OSError):  # The model can be used without its data.
    INPUTS |= from_data_file("first")'''
_ROWS_AT = '''def rows_at(step, rows, size, seed=None):
    """The rows for an update. With a seed, each epoch after the first takes them in a new order."""
    epoch, number = divmod(step, -(-rows // size))
    order = np.random.default_rng([seed, epoch, rows]).permutation(rows) if epoch and seed is not None else range(rows)
    return order[number * size : (number + 1) * size]'''
_PREPROCESS = '''def preprocess(rows):
    """New rows of FEATURES, prepared as the training rows were. NaN marks a gap."""
    rows = np.array(rows, np.float64){unseen}
    fill = {fill}
    shift = {shift}
    scale = {scale}
    return ((np.where(np.isnan(rows), fill, rows) - shift) / scale).astype({dtype})'''


def name_tables(model: Model) -> list[str]:
    if model.main_dataset is None:
        return []
    data = model.datasets[model.main_dataset]
    classes = [f"CLASSES = {list_text([*map(quoted, data.classes)])}"] if data.classes else []
    features = Preprocessing.from_json(withholding(data)).feature_names
    return [*classes, f"FEATURES = {list_text([*map(quoted, features)])}"]


def preprocess_function(model: Model) -> list[str]:
    if model.main_dataset is None:
        return []
    fitted = model.datasets[model.main_dataset].preprocessing
    numbers = {
        name: model.literal(f"{name} of features", getattr(fitted, name), np.float64)
        for name in ("fill", "shift", "scale")
    }
    places = [*map(str, unseen_features(fitted))]
    unseen = f"\n    rows[..., {list_text(places, INDENT)}] = 0  # No training row has these." * bool(places)
    return [_PREPROCESS.format(**numbers, unseen=unseen, dtype=model.dtype)]


def batch_functions(model: Model, opened: str) -> list[str]:
    """`opened` is the call that opens the data file."""
    lines = ["def batch(step):", '    table, inputs = from_data_file("train"), {}']
    for path, data in model.datasets.items():
        keys, seed = ", ".join(quoted(f"{path}.{name}") for name in "xy"), f", seed={data.seed}" * data.shuffle
        lines.append(f"    rows = rows_at(step, rows={len(data.train_y)}, size={data.batch_size}{seed})")
        lines.append(f"    inputs |= {{name: table[name][rows] for name in ({keys})}}")
        if data.is_varied:
            x = f"inputs[{quoted(f'{path}.x')}]"
            how = f"{data.image_shape}, flip={data.flip}, shift={data.shift}, seed=({data.seed}, step)"
            lines.append(f"    {x} = varied({x}, {how})")
    helpers = [source_of(varied)] * any(data.is_varied for data in model.datasets.values())
    return [_FROM_DATA_FILE.format(opened=opened), _ROWS_AT, *helpers, "\n".join([*lines, "    return inputs"])]


def inputs_at_step(model: Model) -> str:
    return "INPUTS | batch(step)" if model.datasets else "INPUTS"


def given_arrays(model: Model, read: Collection[str]) -> str:
    """Lines that lay a caller's arrays over the saved ones. `read` has the inputs that the loss is computed from."""
    convert = f"{{name: np.asarray(array, {model.dtype}) for name, array in"
    lines = [f"{table} = {table.upper()} | {convert} ({table} or {{}}).items()}}" for table in ("weights", "inputs")]
    if rows := [quoted(source) for source in model.lowered.data_feeds if source in read]:
        lines += [f"if not inputs.keys() >= {{{', '.join(rows)}}}:", '    inputs = from_data_file("first") | inputs']
    return "\n".join(f"    {line}" for line in lines)


def beside_new_rows(network: Network) -> str:
    """The inputs that a prediction lays its rows over. Another dataset gives its first batch, as in Wiregrad."""
    return 'from_data_file("first") | INPUTS' if len(network.lowered.datasets) > 1 else "INPUTS"
