"""The rows of one sheet of an Excel or OpenDocument workbook, as the text that a CSV file would hold."""

import marshal
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from wiregrad.engine.data import sheet_reader
from wiregrad.engine.data.cells import fold
from wiregrad.engine.data.options import TableOptions
from wiregrad.engine.data.problems import DataProblem, Remedy, check_bytes
from wiregrad.engine.data.rows import Sheet
from wiregrad.graph import limits
from wiregrad.graph.errors import quote, suggestion

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SHEETS_OFFERED = 8


@contextmanager
def open_workbook(path: Path, options: TableOptions) -> Iterator[Sheet]:
    _check_size(path)
    # -P keeps the script's folder, whose modules have common names, off the import path.
    command = [sys.executable, "-P", sheet_reader.__file__, str(path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            reader = _Reader(path, process)
            number = reader.choose_sheet(options.sheet)
            height, width = reader.ask("rows", number)
            if not height:
                raise DataProblem(path, "the workbook is empty" if len(reader.sheets) == 1 else "the sheet is empty")
            if height * width > limits.DATA_VALUES:
                raise DataProblem(path, f"the cells are over the limit of {limits.DATA_VALUES:,}")
            notes = [f"Read the sheet {quote(reader.sheets[number][0])}."] * (len(reader.sheets) > 1)
            yield Sheet(reader.rows(), lambda: reader.done / height, notes=notes)
        finally:
            process.kill()


class _Reader:
    def __init__(self, path: Path, process: subprocess.Popen[bytes]) -> None:
        self._path, self._process, self.done = path, process, 0
        self.sheets: list[tuple[str, bool]] = self._receive()
        """Each one's name, and whether it is shown."""

    def ask(self, what: str, number: int) -> Any:
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.write(f"{what} {number}\n".encode())
            self._process.stdin.flush()
        return self._receive()

    def rows(self) -> Iterator[list[str]]:
        while (batch := self._receive()) is not None:
            self.done += len(batch)
            yield from batch

    def choose_sheet(self, wanted: str) -> int:
        names = [name for name, _ in self.sheets]
        if wanted:
            if fold(wanted) in (folded := [*map(fold, names)]):
                return folded.index(fold(wanted))
            raise DataProblem(
                self._path, f"no sheet {quote(wanted)}{suggestion(wanted, names)}", remedies=_offered(names)
            )
        shown = [number for number, (_, is_shown) in enumerate(self.sheets) if is_shown]
        ranks = {number: self.ask("rank", number) if len(shown) > 1 else 1 for number in shown}
        best = [number for number, rank in ranks.items() if rank and rank == max(ranks.values())]
        if len(best) > 1:
            remedies = _offered([names[number] for number in best])
            raise DataProblem(self._path, f"{len(best)} sheets hold tables", remedies=remedies)
        if not best:
            raise DataProblem(self._path, "the workbook is empty")
        return best[0]

    def _receive(self) -> Any:
        assert self._process.stdout
        length = int.from_bytes(self._process.stdout.read(8), "little")
        if not length or len(content := self._process.stdout.read(length)) < length:
            said = self._process.communicate()[1].decode(errors="replace").strip().splitlines() or ["no reason given"]
            cause = f"its reader gave up ({said[-1][:200]}); it may be damaged, or over the limit of a sheet's size"
            raise DataProblem(self._path, cause)
        if isinstance(message := marshal.loads(content), str):
            if "limit" in message:
                raise DataProblem(self._path, f"the cells are over the limit of {limits.DATA_VALUES:,}")
            raise DataProblem(
                self._path, f"this is not a workbook, or it is damaged or has a password ({quote(message)})"
            )
        return message


def _offered(names: list[str]) -> tuple[Remedy, ...]:
    return tuple(Remedy(f"Read {quote(name)}", {"sheet": name}) for name in names[:_SHEETS_OFFERED])


def _check_size(path: Path) -> None:
    """An xls file is no archive, and the reader says what is wrong with a damaged one."""
    parts = []
    with suppress(zipfile.BadZipFile, NotImplementedError, ValueError), zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
    check_bytes(path, "the workbook unpacks to", sum(part.file_size for part in parts), limits.WORKBOOK_BYTES)
    for part in parts:
        if part.file_size > max(10**7, limits.WORKBOOK_RATIO * part.compress_size):
            raise DataProblem(path, f"it unpacks to over {limits.WORKBOOK_RATIO} times its size, which is the limit")
