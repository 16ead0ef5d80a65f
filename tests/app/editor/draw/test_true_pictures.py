import math

import numpy as np
import pytest

from support.canvas import Canvas
from support.graphs import const, document, given, op, weight
from wiregrad.api import opened
from wiregrad.editor.canvas import cards, pictures, spotlight, wire_art
from wiregrad.editor.core import pooling
from wiregrad.editor.core.run.assessment import Assessor
from wiregrad.editor.core.run.rewinder import Rewinder
from wiregrad.editor.core.run.trainer import BackgroundTrainer
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.stepper import Stepper
from wiregrad.editor.draw.colours import NON_FINITE, ZERO
from wiregrad.editor.draw.equations import sheet
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Cells, Text
from wiregrad.editor.draw.text import text_width
from wiregrad.editor.draw.theme import THEME, shown
from wiregrad.editor.features.nudge.paths import Trail
from wiregrad.editor.features.training.card_layout import picture_of
from wiregrad.editor.features.training.confusion_card import confusion_card
from wiregrad.editor.features.training.monitor import Monitor
from wiregrad.engine.authoring import layers, sources
from wiregrad.engine.run.trace import Plan
from wiregrad.engine.teaching.explanation import Explanation
from wiregrad.engine.teaching.notation import words
from wiregrad.engine.teaching.nudge import Knob
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import edits
from wiregrad.graph.document import Edit


def heat_map(value, zoom=1.0):
    canvas = Canvas({"x": given(value)})
    shapes = pictures.frame_of(canvas.workspace.board, canvas.box("x")).shapes(zoom)
    return next(shape for shape in shapes if isinstance(shape, Cells))


def lit(cells):
    return (cells.pixels != shown(ZERO)).any(axis=-1) & (cells.pixels != shown(THEME.raised)).any(axis=-1)


def test_a_batch_of_anti_diagonals_shows_one():
    mirror = np.eye(8)[::-1]
    np.testing.assert_array_equal(lit(heat_map(np.tile(mirror, (32, 1, 1)))), mirror)


@pytest.mark.parametrize("zoom", [0.45, 1, 3])
@pytest.mark.parametrize("shape", [(1001,), (203, 67), (9, 7, 70), (3, 5, 4, 4)])
def test_a_lone_outlier_or_nan_shows_in_cells_that_the_screen_can_draw(shape, zoom):
    value = np.zeros(shape)
    value.flat[[1, value.size - 2]] = -5, math.nan
    cells = heat_map(value, zoom)
    assert lit(cells).sum() == 2
    assert (cells.pixels == shown(NON_FINITE)).all(axis=-1).sum() == 1
    assert np.all(np.array(cells.pixels.shape[:2]) <= np.array([cells.rect.height, cells.rect.width]) * zoom)


def test_a_long_diagonal_stays_unbroken():
    np.testing.assert_array_equal(pooling.pooled(np.eye(500), 48, 48), np.eye(48))


def test_one_mistake_among_many_classes_shows():
    counts = 50 * np.eye(250, dtype=int)
    counts[3, 201] = 1
    (cells,) = (s for s in confusion_card(Rect(0, 0, 160, 160), counts, None, "test", None) if isinstance(s, Cells))
    assert len(cells.pixels) <= cells.rect.height
    corner = cells.pixels[:5, 40:].reshape(-1, 4)
    assert sorted(np.unique(corner, axis=0, return_counts=True)[1]) == [1, len(corner) - 1]


def test_sampled_rows_hold_alternating_and_rare_classes_and_an_outlier():
    x, y = np.zeros((3200, 2)), np.arange(3200) % 2.0
    x[777, 1], y[1235], y[2001] = 1e6, 2, 3
    rows = pooling.sampled_rows(x, y, 160, has_classes=True)
    assert len(set(rows)) == 160
    assert {777, 1235, 2001} <= set(rows)
    assert 0.35 < np.mean(y[rows] == 1) < 0.65


def test_a_thinned_path_still_zigzags():
    graph, trail = document({"w": weight(1), "L": op("square", "w")}), Trail()
    for step in range(450):
        graph.apply(sources.assign(graph, "w", (-1) ** step).then(edits.update_header(graph, step=step)))
        trail.follow(graph)
    points = np.ravel(trail.points(graph, [Knob("w", ())]))
    assert len(points) < 400
    assert np.mean(points[1:] != points[:-1]) > 0.98


def test_pointing_out_a_faint_wire_draws_nothing_as_thick_as_a_strong_one():
    canvas = Canvas({"x": given(1), "k": const(1e-9), "u": op("mul", "x", "k"), "L": op("sin", "u")}, "L")
    board, arts = canvas.workspace.board, canvas.controller.scene.wires
    for marks in (spotlight.glows(board, arts, {"x"}, None), spotlight.glows(board, arts, (), ("u", 0))):
        assert max(mark.thickness for mark in marks) < wire_art.thickness_at(0.25)


def test_only_a_nodes_whole_gradient_is_called_one():
    canvas = Canvas({"x": given([3, 4]), "u": op("mul", "x", "x"), "L": op("sum", "u")}, "L")
    assert [text for text in canvas.texts() if text.endswith((" 5", " 10"))] == ["norm 5", "norm 5", "‖∇‖ 10"]
    assert cards.describe(canvas.workspace.board, canvas.workspace.board.wires[0]).rows[-1][0] == "share"
    Stepper(canvas.session).step(-1)
    assert "so far 5" in canvas.texts()


@pytest.mark.parametrize(
    ("node", "formula"),
    [
        (op("sum", "p", axis=0), "sum(p, axis=0)"),
        (op("slice", "p", axis=1, stop=1), "slice(p, axis=1, stop=1)"),
        (op("concat", "q", "p"), "concat(q, p, axis=0)"),
        (op("binary_cross_entropy", "p", "q"), "binary_cross_entropy(p, q)"),
        (op("mul", "p", "q"), "p ⊙ q"),
        (op("mse", "p", "q"), "mean((p − q)²)"),
    ],
)
def test_a_nodes_formula_has_its_own_inputs_and_settings(node, formula):
    canvas = Canvas({"p": given(np.eye(2)), "q": given(np.eye(2)), "y": node})
    assert cards.readouts.formula(canvas.workspace.board, canvas.box("y")) == formula


def test_a_bias_does_not_hide_that_the_weights_gradients_have_vanished():
    graph, source = document({"data": {"op": "dataset", "source": "moons"}}, loss=None), "data.x"
    for number in range(7):
        name, inputs, units = f"h{number}", 8 if number else 2, 8 if number < 6 else 2
        graph.apply(Edit(layers.new_layer("dense", name, inputs=inputs, units=units, activation="tanh")))
        graph.apply(sources.assign(graph, f"{name}/W", np.random.default_rng(number).normal(0, 0.01, (inputs, units))))
        graph.apply(edits.connect(graph, name, "x", source))
        source = f"{name}.y"
    loss = layers.layer.node("cross_entropy", source, "data.y")
    graph.apply(Edit({"L": loss}).then(edits.update_header(graph, loss="L")))
    norms = Assessor(graph, Plan(graph)).assess(100).gradients
    assert list(norms) == [f"h{number}" for number in range(7)]
    assert all(0 < norm < 1e-6 for norm in norms.values())


def test_scores_that_lag_behind_training_say_whose_they_are():
    session = Session()
    session.open(opened("iris"))
    monitor, trainer = (
        Monitor(background := BackgroundTrainer(session), Rewinder(background)),
        Trainer(session.document),
    )
    monitor.assessment = Assessor(session.document, session.live.latest.plan).assess(100)
    for _ in range(5):
        trainer.step()
    session.apply(trainer.snapshot().edit(session.document))
    assert monitor.latest_loss == (0, monitor.assessment.scores["train"].loss)
    assert picture_of(monitor, (800, 340)).under[0].text == "Scored at step 0, not at step 5 · on a sample of 100 rows"


def test_the_explain_page_breaks_a_long_rule_and_loses_none_of_it():
    rule = "·".join(f"factor{number}" for number in range(12)) + "/" + "x" * 60
    written = [shape for shape in sheet([Explanation(words(rule), ())], 200, 18).shapes if isinstance(shape, Text)]
    assert "".join(text.text for text in written) == rule
    assert all(text.at[0] + text_width(text.text, text.size, text.bold) <= 200.01 for text in written)
