"""Read the rows of one sheet of an Excel workbook, as the text that a CSV file would hold."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from wiregrad.engine.data.cells import EXACT, fold
from wiregrad.engine.data.options import TableOptions
from wiregrad.engine.data.problems import DataProblem, Remedy, check_bytes
from wiregrad.engine.data.rows import Sheet
from wiregrad.graph import limits
from wiregrad.graph.errors import WiregradError, quote, suggestion

_ROWS_PEEKED = 200
_SHEETS_OFFERED = 8


@contextmanager
def open_workbook(path: Path, options: TableOptions) -> Iterator[Sheet]:
    import openpyxl  # slow to import, and seldom needed

    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which hold no data
    with path.open("rb") as file:
        with _damage_reported(path):
            _check_size(path)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            sheet = _choose_sheet(path, book.worksheets, options.sheet)
            claimed, done = sheet.max_row or 0, 0

            def rows() -> Iterator[list[str]]:
                nonlocal done
                width = 0
                for cells in _rows(path, sheet):
                    # A sheet has no ragged rows, only empty cells that it does not store.
                    done, width = done + 1, max(width, len(cells))
                    yield cells + [""] * (width - len(cells)) if cells else cells

            notes = [f"Read the sheet {quote(sheet.title)}."] if len(book.worksheets) > 1 else []
            yield Sheet(rows(), lambda: done / (claimed or done + 20_000), notes=notes)


@contextmanager
def _damage_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except WiregradError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        cause = f"this is not an Excel workbook, or it is damaged or has a password ({quote(str(error))})"
        raise DataProblem(path, cause) from error


def _check_size(path: Path) -> None:
    """zipfile unpacks no more than a part's stated size, so the statement can be trusted."""
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
    check_bytes(path, "the workbook unpacks to", sum(part.file_size for part in parts), limits.WORKBOOK_BYTES)
    for part in parts:
        if part.file_size > max(10**7, limits.WORKBOOK_RATIO * part.compress_size):
            raise DataProblem(path, f"it unpacks to over {limits.WORKBOOK_RATIO} times its size, which is the limit")
        if not part.filename.startswith(("xl/worksheets/", "xl/media/", "xl/pivotCache/", "xl/calcChain")):
            check_bytes(path, f"its part {quote(part.filename)} unpacks to", part.file_size, limits.WORKBOOK_PART_BYTES)


def _choose_sheet(path: Path, sheets: list[Any], wanted: str) -> Any:
    def offered(choices: list[Any]) -> tuple[Remedy, ...]:
        return tuple(Remedy(f"Read {quote(s.title)}", {"sheet": s.title}) for s in choices[:_SHEETS_OFFERED])

    if wanted:
        for sheet in sheets:
            if fold(sheet.title) == fold(wanted):
                return sheet
        hint = suggestion(wanted, (sheet.title for sheet in sheets))
        raise DataProblem(path, f"no sheet {quote(wanted)}{hint}", remedies=offered(sheets))
    shown = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    if len(shown) == 1:
        return shown[0]
    filled = {sheet: [sum(map(bool, row)) for row in islice(_rows(path, sheet), _ROWS_PEEKED)] for sheet in shown}
    tables = [sheet for sheet in shown if sum(count > 1 for count in filled[sheet]) > 1]
    tables = tables or [sheet for sheet in shown if any(filled[sheet])]
    if len(tables) > 1:
        raise DataProblem(path, f"{len(tables)} sheets hold tables", remedies=offered(tables))
    if not tables:
        raise DataProblem(path, "the workbook is empty")
    return tables[0]


def _rows(path: Path, sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table short
    with _damage_reported(path):
        for values in sheet.iter_rows(values_only=True):
            yield [_text(value) for value in values]


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return repr(value).removesuffix(".0") + EXACT
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)
