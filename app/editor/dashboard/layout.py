"""Which cards apply to a graph, and where each goes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from wiregrad.editor.canvas.geometry import Rect
from wiregrad.editor.canvas.shapes import Shape
from wiregrad.editor.dashboard import card, curve_cards, point_cards, sample_cards
from wiregrad.editor.dashboard.assessment import Assessment
from wiregrad.editor.dashboard.confusion_card import confusion_card
from wiregrad.editor.dashboard.monitor import Monitor
from wiregrad.graph.node import Point

_GAP = 6
_PLACE_IN_A_ROW = {"loss": 0, "accuracy": 2, "error": 2, "confusion": 3, "gradients": 3}
"""The picture of the predictions comes second."""
_TWO_ROWS_FROM = 230
_TALL_CONFUSION_FROM = 5
_LEAST_WIDTH, _LEAST_HEIGHT = 130, 80


@dataclass
class Picture:
    """In three layers, because the points are many and seldom move."""

    places: dict[str, Rect]
    under: list[Shape] = field(default_factory=list)
    points: Sequence[Shape] = ()
    over: list[Shape] = field(default_factory=list)


def picture_of(monitor: Monitor, size: Point, pointer: Point | None = None, logarithmic: bool = False) -> Picture:
    picture = Picture(_places(_columns(monitor), *size))
    for name, rect in picture.places.items():
        if name == "loss":
            picture.under += curve_cards.loss_card(rect, monitor, pointer, logarithmic)
        elif name == "accuracy":
            picture.under += curve_cards.accuracy_card(rect, monitor, pointer)
        elif name == "error":
            picture.under += curve_cards.error_card(rect, monitor, pointer)
        elif name == "gradients":
            picture.under += curve_cards.gradient_card(rect, monitor, pointer)
        elif monitor.assessment:
            _add_predictions(picture, name, monitor.assessment, pointer)
        else:
            words = f"Mend this first: {monitor.problem}" if monitor.problem else "Scoring…"
            picture.under += [*card.frame(rect, "Predictions"), *card.message(card.body_of(rect), words)]
    return picture


def _add_predictions(picture: Picture, name: str, assessment: Assessment, pointer: Point | None) -> None:
    rect, dataset, exhibit, scores = picture.places[name], assessment.dataset, assessment.exhibit, assessment.scores
    if name == "confusion":
        counts = (scores.test or scores.train).confusion
        assert counts is not None
        picture.under += confusion_card(rect, counts, dataset.classes, "test" if scores.test else "training", pointer)
        return
    assert exhibit
    if name == "images":
        picture.under += sample_cards.images_card(rect, dataset, exhibit)
    elif name == "sequences":
        picture.under += sample_cards.sequences_card(rect, dataset, exhibit)
    else:
        picture.under += point_cards.backdrop(rect, dataset, exhibit)
        picture.points = point_cards.points(rect, exhibit)
        picture.over += point_cards.marks(rect, exhibit)


def _columns(monitor: Monitor) -> list[list[str]]:
    """A card that is alone in its column gets the whole height."""
    if not monitor.has_dataset:
        return [["loss"]]
    if not (assessment := monitor.assessment):
        return [["loss", "gradients"], ["waiting"]]
    train, exhibit = assessment.scores.train, assessment.exhibit
    small = ["loss", *["accuracy"] * (train.accuracy is not None), *["error"] * (train.error is not None), "gradients"]
    tall: list[str] = []
    if exhibit:
        (small if exhibit.kind in ("images", "sequences") else tall).append(exhibit.kind)
    if train.confusion is not None:
        (tall if len(train.confusion) >= _TALL_CONFUSION_FROM or not tall else small).append("confusion")
    return [*(small[start : start + 2] for start in range(0, len(small), 2)), *([name] for name in tall)]


def _places(columns: list[list[str]], width: float, height: float) -> dict[str, Rect]:
    """In a low panel all cards stand in one row. Those that would be too small to read are left out."""
    if height < _TWO_ROWS_FROM:
        names = [name for column in columns for name in column]
        columns = [[name] for name in sorted(names, key=lambda name: _PLACE_IN_A_ROW.get(name, 1))]
        columns = columns[: max(1, int(width // (1.7 * _LEAST_WIDTH)))]
    columns = columns[: int(width // _LEAST_WIDTH)] if height >= _LEAST_HEIGHT else []
    places, pitch = {}, (width + _GAP) / max(len(columns), 1)
    for across, column in enumerate(columns):
        rise = (height + _GAP) / len(column)
        for down, name in enumerate(column):
            edges = across * pitch, down * rise, (across + 1) * pitch - _GAP, (down + 1) * rise - _GAP
            places[name] = Rect(*map(round, edges))
    return places
