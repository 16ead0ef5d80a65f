"""Reads one sheet of a workbook and writes its rows, as text, to standard output. `workbooks.py` runs it as a script.

The library reads a whole sheet in one call, into a full grid, so two cells that lie far apart can take gigabytes. A
process of its own has a bound on its memory, gives all of it back, and can be cancelled.
"""

import marshal
import sys
from datetime import datetime
from typing import Any

EXACT = "\v"
"""Ends a cell that its file holds as a number, so no decimal mark is in doubt. Python reads it as white space."""
_MOST_MEMORY = 3 * 2**30
_ROWS_PEEKED = 200
_CELLS_AT_ONCE = 25_000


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


def _send_rows(sheet: Any) -> None:
    """A merged cell fills all its rows. It does not fill its columns, or a title would pass for a header."""
    top, left = sheet.start
    merged = sorted(sheet.merged_cell_ranges or (), reverse=True)
    filling: dict[int, tuple[int, str]] = {}
    batch: list[list[str]] = []
    for index, values in enumerate(sheet.iter_rows()):
        row = [*map(cell_text, values)] if index >= top else []
        filling = {column: fill for column, fill in filling.items() if fill[0] >= index}
        for column, (_, text) in filling.items():
            row[column] = text
        while merged and merged[-1][0][0] <= index:
            (_, column), (last, _) = merged.pop()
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
            sheet = book.get_sheet_by_name(sheets[int(number)].name)
            _send(_rank(sheet) if what == "rank" else (sheet.end[0] + 1 if sheet.end else 0, sheet.width))
            if what == "rows" and sheet.end:
                _send_rows(sheet)
                _send(None)
    except calamine.CalamineError as error:
        _send(str(error))


if __name__ == "__main__":
    main(sys.argv[1])
