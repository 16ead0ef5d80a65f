"""The small file that a student hands in."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from wiregrad.engine.teaching.homework.assigning import SUFFIX, file_name
from wiregrad.graph.assignment import Assignment
from wiregrad.graph.errors import WiregradError

MOST_BYTES = 1_000_000


class HandIn(NamedTuple):
    student: str
    answers: Mapping[str, str]
    task: str
    written: str
    """The time in ISO form, if the file gives one."""


def hand_in_name(assignment: Assignment) -> str:
    return file_name(assignment.student).removesuffix(SUFFIX) + "-answers.json"


def hand_in_text(assignment: Assignment) -> str:
    answers = {question: assignment.answers.get(question, "") for question in assignment.questions}
    written = datetime.now(UTC).isoformat(timespec="seconds")
    content = {"student": assignment.student, "answers": answers, "task": assignment.task, "written": written}
    return json.dumps(content, ensure_ascii=False, indent=2) + "\n"


def read_hand_in(path: Path) -> HandIn:
    """A student's saved graph will do as well, since it holds their answers."""
    try:
        with path.open("rb") as file:
            text = file.read(MOST_BYTES + 1)
        if len(text) > MOST_BYTES:
            raise WiregradError(f"it is over the limit of {MOST_BYTES // 10**6} MB")
        content = json.loads(text)
    except OSError as error:
        raise WiregradError(f"it cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError):
        raise WiregradError("it is not valid JSON") from None
    match content.get("assignment", content) if isinstance(content, dict) else None:
        case {"student": str() | int() as student, "answers": dict(answers), **more}:
            typed = {name: each if isinstance(each, str) else json.dumps(each) for name, each in answers.items()}
            return HandIn(str(student).strip(), typed, str(more.get("task", "")), str(more.get("written", "")))
    raise WiregradError("it lacks 'student' or 'answers'")
