"""All that the Scores tab shows of one set of weights. It is worked out on a thread."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from wiregrad.editor.core.run.assessment import ROWS_AT_REST, affordable_rows
from wiregrad.editor.core.run.runs import Run, Runs
from wiregrad.editor.core.session import Session
from wiregrad.engine.data.dataset import Dataset
from wiregrad.engine.data.parts import Part
from wiregrad.engine.lowering import Lowered
from wiregrad.engine.train.importance import importance
from wiregrad.engine.train.report_card import ReportCard
from wiregrad.engine.train.scores import Scorer
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

Rows: TypeAlias = Part | Literal["folds"]
_SECONDS = 10
_MOST_SHUFFLED_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Review:
    step: int
    dataset: Dataset
    cards: dict[Rows, ReportCard]
    importance: dict[str, float]


def reviewing(session: Session, runs: Runs) -> Callable[[], Review]:
    run = runs.of(session.document)
    folds = run.folds[1] if run and run.folds and Run(run.folds[0]).is_in(session.document) else None
    latest = session.live.latest
    rows = affordable_rows(latest.plan, latest.seconds, _SECONDS, ROWS_AT_REST)
    return partial(review_of, session.document.copy(), latest.plan.lowered, rows, folds)


@np.errstate(all="ignore")
def review_of(document: Document, lowered: Lowered, most_rows: int, folds: ReportCard | None = None) -> Review:
    scorer = Scorer(document, lowered)
    found = {part: ReportCard.of(scorer, part, score) for part, score in scorer.scores(most_rows).items()}
    cards: dict[Rows, ReportCard] = {part: card for part, card in found.items() if card}
    if folds:
        cards["folds"] = folds
    if not cards:
        raise WiregradError("these scores are for a network whose loss compares its answer with a dataset's y")
    shuffled = min(_MOST_SHUFFLED_ROWS, max(scorer.dataset.batch_size, 10 * most_rows // scorer.dataset.x.shape[1]))
    return Review(document.header.step, scorer.dataset, cards, importance(scorer, shuffled))
