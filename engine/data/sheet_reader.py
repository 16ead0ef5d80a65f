"""Reads one sheet of a workbook and writes its rows, as text, to standard output. `workbooks.py` runs it as a script.

The library reads a whole sheet in one call, into a full grid, so two cells that lie far apart can take gigabytes. A
process of its own has a bound on its memory, gives all of it back, and can be cancelled.
"""

import marshal
import sys
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any
from xml.parsers import expat

EXACT = "\v"
"""Ends a cell that its file holds as a number, so no decimal mark is in doubt. Python reads it as white space."""
_MOST_MEMORY = 3 * 2**30
_ROWS_PEEKED = 200
_CELLS_AT_ONCE = 25_000

Merge = tuple[int, int, int]
"""A merged cell's first row, its column and its last row."""


def cell_text(value: object) -> str:
    """As a CSV file would hold it."""
    if type(value) is float:
        return repr(value).removesuffix(".0") + EXACT
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value)


def _send(message: Any) -> None:
    content = marshal.dumps(message)
    sys.stdout.buffer.write(len(content).to_bytes(8, "little") + content)
    sys.stdout.buffer.flush()


def _rank(sheet: Any) -> int:
    """2 for a table, 1 for a sheet with anything in it."""
    filled = [sum(cell != "" for cell in row) for row in sheet.to_python(nrows=_ROWS_PEEKED)]
    return 2 if sum(count > 1 for count in filled) > 1 else int(any(filled))


def _open_document_merges(path: str, sheet: Any) -> Iterator[Merge]:
    """The library gives those of every other format. This reads nothing until the sheet's size has been sent."""
    merges: list[Merge] = []
    name, row, next_row, column, right = "", 0, 0, 0, sheet.end[1] + 1

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal name, row, next_row, column
        if tag == "table:table":
            name, next_row = attributes.get("table:name", ""), 0
        elif tag == "table:table-row":
            row, next_row, column = next_row, next_row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag in ("table:table-cell", "table:covered-table-cell") and name == sheet.name:
            first, column = column, column + int(attributes.get("table:number-columns-repeated", 1))
            if (height := int(attributes.get("table:number-rows-spanned", 1))) > 1:
                merges.extend((row, each, row + height - 1) for each in range(first, min(column, right)))

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        parser.ParseFile(content)
    yield from merges


def _sheet_with_merges(book: Any, name: str) -> tuple[Any, Iterable[Merge]]:
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        return sheet, _open_document_merges(book.path, sheet)
    return sheet, [(row, column, last) for (row, column), (last, _) in sheet.merged_cell_ranges]


def _send_rows(sheet: Any, merges: Iterable[Merge]) -> None:
    """A merged cell fills all its rows. It does not fill its columns, or a title would pass for a header."""
    top, left = sheet.start
    merged = sorted(merges, reverse=True)
    filling: dict[int, tuple[int, str]] = {}
    batch: list[list[str]] = []
    for index, values in enumerate(sheet.iter_rows()):
        row = [*map(cell_text, values)] if index >= top else []
        filling = {column: fill for column, fill in filling.items() if fill[0] >= index}
        for column, (_, text) in filling.items():
            row[column] = text
        while merged and merged[-1][0] <= index:
            _, column, last = merged.pop()
            if 0 <= column - left < len(row) and index > top:
                filling[column - left] = last, row[column - left]
        batch.append(row)
        if len(batch) * sheet.width >= _CELLS_AT_ONCE:
            _send(batch)
            batch = []
    _send(batch)


def main(path: str) -> None:
    """Sends the sheets' names. Then it is asked for ranks, and at last for rows."""
    import python_calamine as calamine

    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, resource.getrlimit(resource.RLIMIT_DATA)[1]))
    try:
        book = calamine.CalamineWorkbook.from_path(path)
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
        _send([(sheet.name, sheet.visible == calamine.SheetVisibleEnum.Visible) for sheet in sheets])
        for request in sys.stdin:
            what, number = request.split()
            name = sheets[int(number)].name
            if what == "rank":
                _send(_rank(book.get_sheet_by_name(name, load_merged_cells=False)))
                continue
            sheet, merges = _sheet_with_merges(book, name)
            _send((sheet.end[0] + 1 if sheet.end else 0, sheet.width))
            if sheet.end:
                _send_rows(sheet, merges)
                _send(None)
    except (calamine.CalamineError, expat.ExpatError) as error:
        _send(str(error))


if __name__ == "__main__":
    main(sys.argv[1])
