"""Puts an exported file together from what its target wrote and the parts that all targets share."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from wiregrad.engine.export import data_code
from wiregrad.engine.export.code import called_helpers, quoted, unmarked
from wiregrad.engine.export.command_code import Dialect, command_functions
from wiregrad.engine.export.companions import OPENER, checksums_line, companions_of
from wiregrad.engine.export.model import Model, Network
from wiregrad.engine.export.training_code import memory_table
from wiregrad.engine.ops import optimizers
from wiregrad.engine.train.predictor import CHUNK_ROWS
from wiregrad.graph.arrays import Array

OPENING = '"""A graph exported from Wiregrad'
_STANDARD_MODULES = (
    *("argparse", "atexit", "contextlib", "functools", "json", "math", "os"),
    *("signal", "sys", "tempfile", "time", "zipfile"),
)
OWN_NAMES = (
    *("CHECKSUMS", "WEIGHTS", "INPUTS", "CONSTANTS", "FIRST_STEP", "MEMORY", "CLASSES", "FEATURES", "RECORDS"),
    *("TRAINED", "CHANGED", "APART", "FOLLOWERS"),
    *("Path", "weights", "inputs", "key", "companion", "batch", "varied", "preprocess"),
    *(
        "loss_and_grads",
        "losses_of",
        "training_passes",
        "answer_of",
        "predict",
        "update",
        "total_norm",
        "updates",
        "train",
    ),
    *("report", "destination", "save", "version_of", "save_at_last", "train_and_save", "main"),
    *_STANDARD_MODULES,
    *optimizers.RULES,
)

_PREDICT = '''def predict(weights, rows):
    """The network's answer for preprocessed rows, which it takes {chunk} at a time, as Wiregrad does."""
    rows = {library}.asarray(rows, {dtype})
    chunks = [rows[start : start + {chunk}] for start in range(0, max(len(rows), 1), {chunk})]
    return {library}.concatenate([answer_of(weights, {others} | {{{x}: chunk}}) for chunk in chunks])'''


@dataclass(frozen=True)
class Export:
    source: str
    lines: Mapping[str, list[int]]
    """The lines written for each node, by path, counted from 1."""
    companions: Mapping[str, Mapping[str, Array]]
    """The arrays of each file beside the script, by its suffix."""


def assemble(
    model: Model,
    title: str,
    imports: Sequence[str],
    definitions: Sequence[str],
    tables: Sequence[str],
    code: Sequence[str],
    helpers: Mapping[str, Callable[[], str]],
    dialect: Dialect,
) -> Export:
    """The graph's own `definitions` come first. `code` must define loss_and_grads, updates, train and any predict."""
    data_code.list_names(model)
    weights = model.table("weights", model.learned)
    state = {"FIRST_STEP": str(model.document.header.step), "WEIGHTS": weights, "MEMORY": memory_table(model)}
    code = [*code, *data_code.preprocess_function(model), *data_code.batch_functions(model)]
    code += command_functions(model, dialect)
    companions = companions_of(model)
    tables = [
        *[checksums_line(companions)] * bool(companions),
        *(["{} = {}".format(*pair) for pair in state.items()] if "\n" in weights else [_in_one_line(state)]),
        *model.tables.lines(),
        *tables,
        *[data_code.JOINING] * bool(model.datasets),
    ]
    called = called_helpers("\n".join([*definitions, *code]), helpers)
    body = "\n\n\n".join([*definitions, *called, *[OPENER] * bool(companions), "\n".join(tables), *code])
    bare = re.sub(r'(?<!f)"(?:[^"\\\n]|\\.)*"|\0.*|#.*', "", body)
    standard = [f"import {name}" for name in _STANDARD_MODULES if re.search(rf"(?<![\w.]){name}\.", bare)]
    others = [line for line in imports if re.search(rf"(?<![\w.]){line.split()[-1]}\b", bare)]
    head = [f'{OPENING}: {title}."""\n', *standard, "from pathlib import Path", "", *others]
    return Export(*unmarked("\n".join([*head, "", "", body])), companions)


def _in_one_line(values: Mapping[str, str]) -> str:
    return f"{', '.join(values)} = {', '.join(values.values())}"


def plain_predict(network: Network, library: str) -> list[str]:
    """For a target that has defined `answer_of(weights, inputs)`."""
    others, x = data_code.beside_new_rows(network), quoted(network.x)
    return [
        _PREDICT.format(library=library, dtype=network.dtype, chunk=CHUNK_ROWS, others=others, x=x)
    ] * network.predicts


def constant_sources(sources: Mapping[str, str]) -> dict[str, Callable[[], str]]:
    return {name: partial(str, source) for name, source in sources.items()}
