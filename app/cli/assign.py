"""`wiregrad assign`: a file of homework for each student."""

import argparse
from pathlib import Path

from wiregrad.cli.arguments import Commands, on_graph
from wiregrad.engine.teaching.homework.assigning import assign, read_students
from wiregrad.graph.document import Document
from wiregrad.graph.errors import counted


def register(commands: Commands) -> None:
    parser = on_graph(commands, "assign", "write the graph for each student, with numbers of their own", _assign)
    parser.add_argument("--students", metavar="IDS.txt", type=Path, required=True, help="one id on each line")
    parser.add_argument("-o", "--out", dest="folder", metavar="FOLDER", type=Path, required=True, help="where they go")
    parser.add_argument(
        "--ask",
        metavar="NODES",
        type=lambda text: text.replace(",", " ").split(),
        default=[],
        help="whose gradients to ask for, such as w,u; or all (default: the inputs and the weights)",
    )


def _assign(document: Document, options: argparse.Namespace) -> None:
    students = read_students(options.students)
    new = assign(document, students, options.folder, options.ask)
    kept = f", and kept {len(students) - new:,} that were there" if new < len(students) else ""
    print(f"Wrote {counted(new, 'file')} in {options.folder}{kept}. Keep the folder: grading needs it.")
