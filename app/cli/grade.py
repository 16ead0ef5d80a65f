"""`wiregrad grade`: marks for homework that was handed in."""

import argparse
from pathlib import Path

from wiregrad.cli import console
from wiregrad.cli.arguments import Commands
from wiregrad.engine.teaching.homework.grading import grade
from wiregrad.engine.teaching.homework.report import page_beside, summary, write_report
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.streams import is_stream


def register(commands: Commands) -> None:
    parser = commands.add_parser("grade", help="mark homework, and list the commonest slips")
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="the one that `assign` wrote")
    parser.add_argument("hand_ins", metavar="HAND-IN", type=Path, nargs="+", help="files, or folders of them")
    parser.add_argument("-o", "--out", metavar="GRADES.csv", type=Path, required=True, help="a row for each student")
    parser.set_defaults(command=_grade)


def _grade(options: argparse.Namespace) -> None:
    if options.out.suffix.lower() == ".json":
        raise WiregradError(f"{options.out}: the grades are CSV, and could replace a hand-in under that name")
    grades = grade(options.folder, options.hand_ins)
    write_report(grades, options.out)
    for trouble in grades.troubles:
        console.say(trouble)
    print(summary(grades) + ("" if is_stream(options.out) else f" The slips are in {page_beside(options.out)}"))
