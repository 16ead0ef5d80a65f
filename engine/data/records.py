"""Tables whose cells come with their types and their columns' names: JSON Lines and Parquet."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wiregrad.engine.data.options import TableOptions
from wiregrad.engine.data.problems import DataProblem, check_bytes
from wiregrad.engine.data.rows import Sheet, lines_of
from wiregrad.engine.data.sheet_reader import EXACT, cell_text
from wiregrad.engine.data.text import open_text
from wiregrad.graph import limits
from wiregrad.graph.errors import WiregradError, quote

_CELLS_AT_ONCE = 25_000


@contextmanager
def open_json_lines(path: Path, options: TableOptions) -> Iterator[Sheet]:
    """The file is read twice, because any row may bring a new key."""
    with open_text(path, options.encoding, options.last_resort) as opened:
        names: dict[str, None] = {}
        for number, line in enumerate(lines_of(path, opened.text), 1):
            names |= dict.fromkeys(_record(path, number, line))
            if len(names) > limits.TABLE_COLUMNS:
                raise DataProblem(path, f"the columns are over the limit of {limits.TABLE_COLUMNS:,}", row=number)
        opened.text.seek(0)
        records = (_record(path, number, line) for number, line in enumerate(lines_of(path, opened.text), 1))
        rows = ([record.get(name, "") for name in names] for record in records)
        size = path.stat().st_size or 1
        yield Sheet(rows, lambda: opened.raw.tell() / size, notes=opened.notes, names=list(names))


def _record(path: Path, number: int, line: str) -> dict[str, str]:
    try:
        # Numbers keep their digits, so that an id or a version comes back as it was.
        record = json.loads(line, parse_float=lambda text: text + EXACT, parse_int=str) if line.strip() else {}
        if not isinstance(record, dict):
            raise ValueError
        return dict(_flat("", record))
    except (ValueError, RecursionError):
        cause = f"each line of JSON Lines is one object in braces, but this is {quote(line.strip())}"
        raise DataProblem(path, cause, row=number) from None


def _flat(prefix: str, record: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict | list):
            yield from _flat(f"{prefix}{key}.", value if isinstance(value, dict) else dict(enumerate(value, 1)))  # type: ignore[arg-type]
        else:
            yield f"{prefix}{key}", cell_text(value)


@contextmanager
def open_parquet(path: Path, options: TableOptions) -> Iterator[Sheet]:
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError:
        raise DataProblem(path, "reading Parquet needs an extra: pip install 'wiregrad[parquet]'") from None
    try:
        with parquet.ParquetFile(path) as file:
            facts, done = file.metadata, 0
            if facts.num_rows > limits.TABLE_ROWS or facts.num_rows * facts.num_columns > limits.DATA_VALUES:
                limit = f"{limits.TABLE_ROWS:,} rows and {limits.DATA_VALUES:,} cells"
                raise DataProblem(path, f"its {facts.num_rows:,} rows are over the limit of {limit}")
            size = sum(facts.row_group(index).total_byte_size for index in range(facts.num_row_groups))
            check_bytes(path, "it unpacks to", size, limits.ARRAY_BYTES)

            def rows() -> Iterator[list[str]]:
                nonlocal done
                for batch in file.iter_batches(max(32, _CELLS_AT_ONCE // max(facts.num_columns, 1))):
                    done += batch.num_rows
                    # Arrow's own spelling of a number is its shortest, also in float32, and it has nanoseconds.
                    texts = [_spelled(pyarrow, column) for column in batch.columns]
                    yield from map(list, zip(*texts, strict=True))

            yield Sheet(rows(), lambda: done / max(facts.num_rows, 1), names=file.schema_arrow.names)
    except WiregradError:
        raise
    except (pyarrow.ArrowException, ValueError, OverflowError) as error:
        raise DataProblem(
            path, f"this is not a sound Parquet file, or it holds what cannot be read ({quote(str(error))})"
        ) from error


def _spelled(pyarrow: Any, column: Any) -> list[str]:
    is_number = pyarrow.types.is_floating(column.type) or pyarrow.types.is_decimal(column.type)
    if is_number or pyarrow.types.is_timestamp(column.type):
        return [text + EXACT * is_number if text else "" for text in column.cast(pyarrow.string()).to_pylist()]
    if pyarrow.types.is_duration(column.type) or pyarrow.types.is_time64(column.type):  # Python has no nanoseconds.
        finest = pyarrow.duration if pyarrow.types.is_duration(column.type) else pyarrow.time64
        column = column.cast(finest("us"), safe=False)
    return [*map(cell_text, column.to_pylist())]
