"""The grades as a CSV file, and the commonest slips as a page."""

import csv
import io
from collections import Counter
from html import escape
from pathlib import Path
from statistics import fmean

from wiregrad.engine.teaching.homework.grading import Grades
from wiregrad.engine.teaching.homework.marking import LONGEST_ANSWER
from wiregrad.graph.disk import write_together
from wiregrad.graph.errors import counted
from wiregrad.graph.spreadsheets import inert
from wiregrad.graph.streams import is_stream

_STYLE = """
:root { color-scheme: light dark; font: 17px/1.5 system-ui, sans-serif }
body { max-width: 46rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; padding: .3rem .6rem; border-bottom: 1px solid #8886 }
meter { width: 7rem; margin-right: .6rem }
"""


def page_beside(path: Path) -> Path:
    return path.with_name(f"{path.stem}-slips.html")


def write_report(grades: Grades, path: Path) -> None:
    files = {path: as_csv(grades)} | ({} if is_stream(path) else {page_beside(path): as_page(grades)})
    write_together({each: text.encode(errors="replace") for each, text in files.items()})


def summary(grades: Grades) -> str:
    scores = [grade.score for grade in grades.grades if grade.marks]
    mean = f", with a mean score of {fmean(scores):.0%}" if scores else ""
    return f"{len(scores):,} of {counted(len(grades.grades), 'student')} handed in{mean}."


def as_csv(grades: Grades) -> str:
    questions, file = _questions(grades), io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    parts = ("answer", "credit", "slip")
    writer.writerow(
        map(inert, ["student", "score", "status", *(f"{each} {part}" for each in questions for part in parts)])
    )
    for grade in grades.grades:
        cells = [grade.student, f"{grade.score:.6g}", grade.status]
        for question in questions:
            mark, answer = grade.marks.get(question), grade.answers.get(question, "")[:LONGEST_ANSWER]
            cells += [answer, f"{mark.credit:g}", mark.slip] if mark else [answer, "", ""]
        writer.writerow(map(inert, cells))
    return file.getvalue()


def as_page(grades: Grades) -> str:
    marked = [grade.marks for grade in grades.grades if grade.marks]
    slips = Counter((mark.slip, question) for marks in marked for question, mark in marks.items() if mark.slip)
    right = Counter(question for marks in marked for question, mark in marks.items() if not mark.slip)

    def table(heads: str, rows: list[tuple[list[str], int]]) -> str:
        lines = (
            "".join(f"<td>{escape(cell)}" for cell in cells) + f'<td><meter value="{n}" max="{len(marked)}"></meter>{n}'
            for cells, n in rows
        )
        return f"<table><tr>{heads}" + "".join(f"\n<tr>{line}" for line in lines) + "</table>" if rows else "<p>None."

    troubles = "".join(f"\n<li>{escape(trouble)}" for trouble in grades.troubles)
    parts = [
        f'<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>Homework</title><style>{_STYLE}</style>',
        f"<h1>Homework</h1>\n<p>{summary(grades)}",
        "<h2>The commonest slips</h2>",
        table("<th>Slip<th>In the gradient of<th>Students", [([*key], count) for key, count in slips.most_common()]),
        "<h2>Right answers</h2>",
        table("<th>The gradient of<th>Students", [([question], right[question]) for question in _questions(grades)]),
        f"<h2>Files that need a look</h2>\n<ul>{troubles}</ul>" if troubles else "",
    ]
    return "\n".join(parts) + "\n"


def _questions(grades: Grades) -> list[str]:
    return [*dict.fromkeys(question for grade in grades.grades for question in grade.questions)]
