"""The functions through which a script gets rows: from its data file, or from its caller."""

from collections.abc import Collection, Iterable

import numpy as np

from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.data.preprocessing import Preprocessing
from wiregrad.engine.data.unseen import unseen_features
from wiregrad.engine.data.variation import varied
from wiregrad.engine.data.withheld import withholding
from wiregrad.engine.export.code import INDENT, quoted, source_of
from wiregrad.engine.export.companions import from_data_file
from wiregrad.engine.export.model import Model, Network

FIRST_BATCH = from_data_file('"first"')
_RECORDS = from_data_file('"records"')
JOINING = f"""with contextlib.suppress(OSError):  # The model can be used without its data.
    INPUTS, RECORDS = INPUTS | {FIRST_BATCH}, {_RECORDS}"""

_PREPROCESS = '''def preprocess(rows):
    """New rows of FEATURES, prepared as the training rows were. NaN marks a gap."""
    rows, saved = np.array(rows, np.float64), {saved}{unseen}
    return ((np.where(np.isnan(rows), saved["fill"], rows) - saved["shift"]) / saved["scale"]).astype({dtype})'''

_AS_THEY_ARE = """def preprocess(rows):
    return np.asarray(rows, {dtype})  # Tokens go by their places in CLASSES."""


def inputs_line(model: Model, paths: Iterable[str]) -> str:
    table = model.table("inputs", paths)
    return (
        f"INPUTS, RECORDS = {table}, {{}}  # The records say how the rows were split and scaled."
        if model.datasets
        else f"INPUTS = {table}"
    )


def list_names(model: Model) -> None:
    if model.main_dataset is not None:
        data = model.datasets[model.main_dataset]
        if data.classes:
            model.tables.listed("CLASSES", data.classes)
        model.tables.listed("FEATURES", Preprocessing.from_json(withholding(data)).feature_names)


def preprocess_function(model: Model) -> list[str]:
    if model.main_dataset is None:
        return []
    data = model.datasets[model.main_dataset]
    if data.is_sequence:
        return [_AS_THEY_ARE.format(dtype=model.dtype)]
    arrays = {name: getattr(data.preprocessing, name) for name in ("fill", "shift", "scale")}
    if unseen := [*unseen_features(data.preprocessing)]:
        arrays["unseen"] = np.array(unseen, np.int64)
    clearing = '\n    rows[..., saved["unseen"]] = 0  # No training row has these.' * bool(unseen)
    saved = model.tables.of_arrays("scaling", arrays, np.float64)
    return [_PREPROCESS.format(saved=saved, unseen=clearing, dtype=model.dtype)]


def batch_functions(model: Model) -> list[str]:
    if not model.datasets:
        return []
    lines = [line for path, data in model.datasets.items() for line in _dealing(path, data)]
    if len(model.datasets) == 1 and not lines[-1].startswith("inputs["):
        lines[-1] = lines[-1].replace("inputs |=", "return INPUTS |")
    else:
        lines = ["inputs = dict(INPUTS)", *lines, "return inputs"]
    about = '"""The inputs for an update, as Wiregrad deals them out."""'
    helpers = [source_of(varied)] * any(data.is_varied for data in model.datasets.values())
    return [*helpers, f"\n{INDENT}".join(["def batch(step):", about, *lines])]


def _dealing(path: str, data: Dataset) -> list[str]:
    rows, size, train = len(data.train_y), data.batch_size, from_data_file('"train"')
    mixed = f"np.random.default_rng([{data.seed}, epoch, {rows}]).permutation({rows}) if epoch else " * data.shuffle
    x, y = (quoted(f"{path}.{name}") for name in "xy")
    lines = [
        f"table, (epoch, number) = {train}, divmod(step, {data.steps_per_epoch})",
        f"order = {mixed}range({rows})",
        f"inputs |= {{name: table[name][order[number * {size} :][:{size}]] for name in ({x}, {y})}}",
    ]
    how = f"{data.image_shape}, flip={data.flip}, shift={data.shift}, seed=({data.seed}, step)"
    return lines + [f"inputs[{x}] = varied(inputs[{x}], {how})"] * data.is_varied


def inputs_at_step(model: Model) -> str:
    return "batch(step)" if model.datasets else "INPUTS"


def with_rows(model: Model, read: Collection[str]) -> list[str]:
    """A line that gives `inputs` the rows that they lack. `read` has the inputs that the loss is computed from."""
    rows = [quoted(source) for source in model.lowered.data_feeds if source in read]
    return [f"inputs = inputs if inputs.keys() >= {{{', '.join(rows)}}} else {FIRST_BATCH} | inputs"] * bool(rows)


def given_arrays(model: Model, read: Collection[str]) -> str:
    """Lines that lay a caller's arrays over the saved ones."""
    convert = f"{{name: np.asarray(array, {model.dtype}) for name, array in"
    lines = [f"{table} = {table.upper()} | {convert} ({table} or {{}}).items()}}" for table in ("weights", "inputs")]
    return "\n".join(INDENT + line for line in (*lines, *with_rows(model, read)))


def beside_new_rows(network: Network) -> str:
    """The inputs that a prediction lays its rows over. Another dataset gives its first batch, as in Wiregrad."""
    return f"{FIRST_BATCH} | INPUTS" if len(network.lowered.datasets) > 1 else "INPUTS"
