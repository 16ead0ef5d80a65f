import itertools
import math

import numpy as np
import pytest

from support.graphs import const, document, given, op, weight
from wiregrad.editor.core.session import Session
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Disc, Line, Text
from wiregrad.editor.features.nudge import contours, plots, survey
from wiregrad.editor.features.nudge.study import Study
from wiregrad.editor.features.stepping.practice import Practice
from wiregrad.engine.authoring import sources
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph.errors import WiregradError

RECT = Rect(0, 0, 300, 330)
# L = w₀² + 3·w₁²
BOWL = {"w": weight([2, -1]), "k": const([1, 3]), "s": op("square", "w"), "m": op("mul", "s", "k"), "L": op("sum", "m")}


def study_of(nodes, *selected):
    session = Session()
    session.open(document(nodes))
    session.selection = frozenset(selected)
    return Study(session)


def finished(study):
    while study.advance():
        pass
    return study.findings


def test_one_cell_has_its_differences_and_its_curve():
    study = study_of(BOWL, "w")
    finished(study)
    study.choose_cell(0, "1")
    found = finished(study)
    assert found.names == ("w[1]",)
    assert found.nudges[0] == pytest.approx((0.5, 4.75, -4.5, -6))
    assert found.section.gradient == [-6]
    along = np.linspace(*found.samples.bounds[:, 0], len(found.samples.losses))
    assert found.samples.losses == pytest.approx(4 + 3 * along**2)
    assert not study.session.has_unsaved_work
    with pytest.raises(WiregradError, match="from 0 to 1"):
        study.choose_cell(0, "2")

    study.session.selection = frozenset({"k"})
    study.session.apply(sources.assign(study.session.document, "k", [1, 5]))
    assert finished(study).section.gradient == [-10]


def test_two_cells_have_a_surface_with_the_path_taken_and_the_path_ahead():
    study = study_of(BOWL, "w")
    study.wants_two_cells, session = True, study.session
    trainer = Trainer(session.document)
    for _ in range(2):
        study.trail.follow(session.document)
        trainer.step()
        session.apply(trainer.snapshot().edit(session.document))
    study.trail.follow(session.document)
    found = finished(study)
    descent = np.array([[2 * 0.8**step, -(0.4**step)] for step in range(23)])
    assert np.array([*found.trail, *found.ahead]) == pytest.approx(descent)
    across, up = np.linspace(*found.samples.bounds, len(found.samples.losses)).T
    assert found.samples.losses == pytest.approx(across[:, None] ** 2 + 3 * up**2)

    session.undo()
    study.trail.follow(session.document)
    assert np.array(finished(study).trail) == pytest.approx(descent[:2])


def test_a_contour_of_a_round_bowl_is_a_closed_circle():
    heights = np.hypot(*(np.indices((21, 21)) - 10.0))
    segments = np.array(list(contours.segments(heights, 6.5)))
    assert np.hypot(*(segments - 10).T) == pytest.approx(6.5, abs=0.03)
    assert np.hypot(*(segments[:, 0] - segments[:, 1]).T).sum() == pytest.approx(2 * math.pi * 6.5, rel=0.01)


def test_a_slow_graph_is_sampled_coarsely(monkeypatch):
    study = study_of(BOWL, "w")
    study.wants_two_cells = True
    found, clock = finished(study), itertools.count(step=0.1)
    monkeypatch.setattr(survey.time, "thread_time", lambda: next(clock))
    *passes, samples = survey.survey(found.section, found.samples.bounds)
    assert (len(passes), samples.losses.shape) == (25, (5, 5))


@pytest.mark.parametrize("name", ["log", "exp", "stop_gradient"])
@pytest.mark.parametrize("number", [0, -9, 1e-300, 700, 1e149, 1e308, math.inf, math.nan])
@pytest.mark.parametrize("selected", ["a", "ab"])
def test_any_number_gives_a_picture_within_its_frame(name, number, selected):
    study = study_of({"a": weight(0), "b": given(1), "m": op("mul", "a", "b"), "L": op(name, "m")}, *selected)
    study.session.apply(sources.assign(study.session.document, "a", number))
    shapes = plots.picture(RECT, finished(study))
    points = [point for shape in shapes if isinstance(shape, Line) for point in shape.points]
    points += [shape[0] for shape in shapes if isinstance(shape, Disc | Text)]
    assert points
    assert all(RECT.holds(point) for point in points)


def test_it_does_not_give_away_a_practice_question():
    study = study_of({"x": given(3), "L": op("square", "x")}, "x")
    assert finished(study)
    study.session.look_through(Practice(study.session))
    assert finished(study) is None
    assert "practise" in study.obstacle
