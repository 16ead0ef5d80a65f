"""A run as one curve among those of other runs."""

from wiregrad.editor.core.run.runs import Run
from wiregrad.editor.draw.chart import Series
from wiregrad.editor.draw.theme import Colour, themed
from wiregrad.engine.data.parts import PARTS, Part
from wiregrad.graph.curves import BATCH_LOSS, Curve

_COLOURS: tuple[Colour, ...] = (
    themed((190, 196, 210, 170), (80, 88, 106, 170)),
    themed((104, 204, 164, 170), (12, 128, 84, 170)),
    themed((214, 126, 226, 170), (164, 58, 184, 170)),
    themed((236, 120, 130, 170), (200, 44, 62, 170)),
    themed((150, 222, 250, 170), (20, 140, 190, 170)),
    themed((244, 228, 96, 170), (168, 146, 0, 170)),
)


def held_part(run: Run) -> Part:
    """The rows that were kept out of its training and watched, if it had any."""
    return next((part for part in PARTS[1:] if f"{part}_loss" in run.curves), "train")


def curve_of(run: Run, measure: str) -> Curve:
    unscored = run.curves.get(BATCH_LOSS, Curve()) if measure == "loss" else Curve()
    return run.curves.get(f"{held_part(run)}_{measure}", unscored)


def colours_of(runs: list[Run]) -> dict[Run, Colour]:
    """For those that are compared. Each keeps its colour for as long as no other needs it."""
    found: dict[Run, Colour] = {}
    for run in (run for run in runs if run.is_compared):
        turns = [_COLOURS[(run.number - 1 + turn) % len(_COLOURS)] for turn in range(len(_COLOURS))]
        found[run] = next((colour for colour in turns if colour not in found.values()), turns[0])
    return found


def series_of(run: Run, name: str, measure: str, colour: Colour) -> Series:
    return Series(f"#{run.number} {name}", curve_of(run, measure), colour, 1.5, is_current=False, in_key=True)
