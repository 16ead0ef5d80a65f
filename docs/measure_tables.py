"""Measure the time, memory and pauses of reading a table of 100,000 rows by 50 columns. Linux only."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

from wiregrad.engine.data.tables import read_table

SHAPE = (100_000, 50)
FORMS = {
    "short.csv": ("%.4f", ",", ".", "utf-8"),
    "semicolons.csv": ("%.4f", ";", ",", "cp1252"),
    "utf16.tsv": ("%.4f", "\t", ".", "utf-16"),
    "long.csv": ("%.17g", ",", ".", "utf-8"),
}


def write(path: Path) -> None:
    import openpyxl

    names = [f"größe {index}" for index in range(SHAPE[1])]
    values = np.random.default_rng(0).normal(size=SHAPE)
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        sheet.calculate_dimension = lambda: "A1:AX100001"  # Excel states the size, which saves a pass
        for row in [names, *values.round(4).tolist()]:
            sheet.append(row)
        book.save(path)
        return
    form, separator, mark, encoding = FORMS[path.name]
    line = separator.join([form] * SHAPE[1]) + "\n"
    with path.open("w", encoding=encoding) as file:
        file.write(separator.join(names) + "\n")
        file.writelines((line % tuple(row)).replace(".", mark) for row in values.tolist())


def resident(field: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def measure(path: Path) -> None:
    """Read in a thread, while this one asks for a turn every 5 ms as the window would."""
    before, start, processor = resident("VmRSS"), time.perf_counter(), time.process_time()
    reader = threading.Thread(target=read_table, args=(path,))
    reader.start()
    last, pause = start, 0.0
    while reader.is_alive():
        time.sleep(0.005)
        now = time.perf_counter()
        last, pause = now, max(pause, now - last)
    peak = resident("VmHWM") - before
    print(
        f"{path.name}: {path.stat().st_size / 1e6:.0f} MB, {last - start:.1f} s "
        f"({time.process_time() - processor + sum(os.times()[2:4]):.1f} s of processor), peak {peak / 1e6:.0f} MB = "
        f"{peak / (8 * SHAPE[0] * SHAPE[1]):.1f}× the array, longest pause {pause * 1000:.0f} ms"
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--read"]:
        measure(Path(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            for name in sys.argv[1:] or [*FORMS, "book.xlsx"]:
                write(Path(folder, name))
                subprocess.run([sys.executable, __file__, "--read", Path(folder, name)], check=True)
