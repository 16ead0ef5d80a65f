"""Which cards apply to a graph, and where each goes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from wiregrad.editor.core.run.assessment import Assessment
from wiregrad.editor.draw import card
from wiregrad.editor.draw.chart import Chart
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Shape, Text
from wiregrad.editor.draw.text import clipped
from wiregrad.editor.features.training import curve_cards, footer, gallery_cards, point_cards, sample_cards
from wiregrad.editor.features.training.confusion_card import cell_at, confusion_card
from wiregrad.editor.features.training.mistakes_card import Mistakes
from wiregrad.editor.features.training.monitor import Monitor
from wiregrad.engine.data.parts import ADJECTIVES
from wiregrad.graph.arrays import Array
from wiregrad.graph.node import Point

_GAP = 6
_PLACE_IN_A_ROW = {"loss": 0, "accuracy": 2, "error": 2, "confusion": 3, "gradients": 3}
"""The picture of the predictions comes second."""
_TWO_ROWS_FROM = 214
_TALL_CONFUSION_FROM = 5
_LEAST_WIDTH, _LEAST_HEIGHT = 130, 64


@dataclass
class Picture:
    """In three layers, because the points are many and seldom move."""

    places: dict[str, Rect]
    under: list[Shape] = field(default_factory=list)
    points: Sequence[Shape] = ()
    over: list[Shape] = field(default_factory=list)
    mistakes: Mistakes | None = None
    loss: Chart | None = None
    buttons: dict[str, Rect] = field(default_factory=dict)


def picture_of(monitor: Monitor, size: Point, pointer: Point | None = None, logarithmic: bool = False) -> Picture:
    has_footer = monitor.has_dataset or monitor.rewinder.run
    width, height = size[0], size[1] - (footer.HEIGHT if has_footer else 0)
    picture = Picture(_places(_columns(monitor), width, height))
    if picture.places and has_footer:
        middle, (words, colour) = size[1] - footer.HEIGHT / 2 + 2, footer.words(monitor)
        picture.buttons = card.buttons(width, middle, footer.actions(monitor))
        end = min((place.left for place in picture.buttons.values()), default=width) - 8
        picture.under.append(Text((2, middle), clipped(words, card.SMALL_TYPE, end), card.SMALL_TYPE, colour))
        for title, place in picture.buttons.items():
            picture.under += card.button(place, title, pointer)
    if monitor.opened_cell and monitor.assessment and (matrix := picture.places.get("confusion")) and matrix.left:
        room = Rect(0, 0, matrix.left - _GAP, height)
        picture.mistakes = Mistakes(room, monitor.assessment, *monitor.opened_cell)
        picture.places = {name: rect for name, rect in picture.places.items() if not rect.meets(room)}
        picture.under += picture.mistakes.shapes(pointer, monitor.session.live.example)
    for name, rect in picture.places.items():
        if name == "loss":
            picture.loss = curve_cards.loss_chart(rect, monitor, logarithmic)
            picture.under += curve_cards.loss_card(
                rect, monitor, picture.loss, None if monitor.rewinder.is_on else pointer
            )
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
    if picture.loss:
        picture.over += footer.marks(monitor, picture.loss, Rect(0, 0, width, height))
    return picture


def click(monitor: Monitor, picture: Picture, point: Point) -> None:
    """A cell of the confusion matrix opens its rows, and any other place shuts them again."""
    for title, act in footer.actions(monitor).items():
        if title in picture.buttons and picture.buttons[title].holds(point):
            act()
            return
    if picture.mistakes and (example := picture.mistakes.example_at(point)):
        monitor.session.follow_example(example)
        monitor.session.tell(f"The pictures follow {example.title}. Select a node and press V for a closer look.")
        return
    cell, assessment = None, monitor.assessment
    if assessment and "confusion" in picture.places:
        counts = _confusion(assessment)
        cell = (
            None
            if counts is None
            else cell_at(picture.places["confusion"], len(counts), assessment.dataset.classes, point)
        )
    monitor.opened_cell = None if cell == monitor.opened_cell else cell


def _confusion(assessment: Assessment) -> Array | None:
    answers = assessment.watched.answers
    return answers.confusion if answers and answers.classes else None


def _add_predictions(picture: Picture, name: str, assessment: Assessment, pointer: Point | None) -> None:
    rect, dataset, exhibit = picture.places[name], assessment.dataset, assessment.exhibit
    if name == "confusion":
        counts = _confusion(assessment)
        assert counts is not None
        picture.under += confusion_card(rect, counts, dataset.classes, ADJECTIVES[dataset.watched], pointer)
        return
    if name in assessment.gallery.cards:
        picture.under += gallery_cards.gallery_card(name, rect, dataset, assessment.gallery)
        return
    assert exhibit
    if name == "forecast":
        picture.under += gallery_cards.forecast_card(rect, dataset, exhibit, pointer)
    elif name == "images":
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
    figures, exhibit, confusion = assessment.watched.figures, assessment.exhibit, _confusion(assessment)
    small = ["loss", *["accuracy"] * ("accuracy" in figures), *["error"] * ("rmse" in figures), "gradients"]
    tall = assessment.gallery.cards
    if exhibit:
        (small if exhibit.kind in ("images", "sequences") else tall).append(exhibit.kind)
    if confusion is not None and not assessment.gallery.text:
        (tall if len(confusion) >= _TALL_CONFUSION_FROM or not tall else small).append("confusion")
    odd = len(small) % 2  # The loss is the one to drag along, so it gets any room that is left.
    pairs = (small[start : start + 2] for start in range(odd, len(small), 2))
    return [*[small[:1]] * odd, *pairs, *([name] for name in tall)]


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
