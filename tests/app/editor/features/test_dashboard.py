import math
from itertools import combinations

import numpy as np
import pytest

from support.monitoring import SIZE, settle, texts, train, watch
from support.networks import regression
from wiregrad.api import opened
from wiregrad.editor.core.data_status import status_of
from wiregrad.editor.core.lens import HIDDEN
from wiregrad.editor.core.run import chains
from wiregrad.editor.core.run.thread import Pace
from wiregrad.editor.draw.chart import Chart, Series
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Text
from wiregrad.editor.draw.text import text_width
from wiregrad.editor.features.stepping.practice import Practice
from wiregrad.editor.features.training.card_layout import picture_of
from wiregrad.engine.authoring import catalog
from wiregrad.engine.authoring.starter import starter_network
from wiregrad.engine.ops.optimizers import PRESETS
from wiregrad.engine.train.scores import Scorer, by_name
from wiregrad.graph import edits
from wiregrad.graph.curves import Curve
from wiregrad.graph.document import Document


def example(name):
    return opened(name)


def extent(text):
    width = text_width(text.text, text.size, text.bold)
    return Rect.at((text.at[0] - text.align * width, text.at[1] - text.size / 2), width, text.size)


@pytest.mark.parametrize(
    ("document", "cards"),
    [
        (lambda: example("spirals"), "accuracy confusion boundary"),
        (lambda: example("iris"), "accuracy confusion projection"),
        (lambda: example("digits"), "accuracy confusion images"),
        (lambda: example("reverse"), "accuracy confusion sequences"),
        (lambda: example("gpt"), "accuracy sequences text"),
        (lambda: example("vae"), "samples reconstructions latent"),
        (lambda: example("gan"), "samples"),
        (lambda: example("forecast"), "error forecast"),
        (lambda: regression("curve", 1), "error curve"),
        (lambda: regression("moons", 2), "error boundary"),
        (lambda: regression("iris", 4), "error parity"),
    ],
)
@pytest.mark.slow
def test_the_cards_that_apply_show_together_and_no_text_is_cut_or_covered(document, cards):
    monitor = train(watch(document()), 20)
    picture = picture_of(monitor, SIZE)
    assert set(picture.places) == {"loss", "gradients", *cards.split()}
    written = [shape for shape in picture.under if isinstance(shape, Text)]
    assert written[0].text.split(" · ")[0] == "Scored at step 20"
    assert Rect(0, max(place.bottom for place in picture.places.values()), *SIZE).holds(extent(written[0])[2:])
    for text in written[1:]:
        box = extent(text)
        assert any(place.holds(box[:2]) and place.holds(box[2:]) for place in picture.places.values()), text
    assert [(a, b) for a, b in combinations(written, 2) if extent(a).grown(-1).meets(extent(b).grown(-1))] == []
    for size in ((0, 0), (140, 90), (400, 120), (400, 230), (1800, 900)):
        assert bool(picture_of(monitor, size, (70, 50), logarithmic=True).under) == (size != (0, 0))


def test_a_run_stops_after_its_epochs_and_its_last_scores_are_those_of_its_weights():
    monitor = train(train(watch(example("iris")), 3), 2, in_epochs=True)
    document = monitor.session.document
    assert document.header.step == 3 + 2 * 8
    assert by_name(monitor.assessment.scores) == by_name(Scorer(document).scores())
    assert document.header.curves["test_loss"].steps.tolist() == [*range(20)]
    assert document.header.curves["test_loss"].values[-1] == Scorer(document).score("test").loss
    assert monitor.assessment.gradients["h1"] == pytest.approx(
        np.linalg.norm(monitor.session.trace.weight_gradient("h1/W"))
    )
    assert texts(watch(document.copy())).count("versicolor") == 3


def test_the_boundary_puts_each_point_on_the_side_of_its_prediction():
    exhibit = train(watch(example("spirals")), 100).assessment.exhibit
    low, high = exhibit.rows.bounds
    across, up = np.rint((exhibit.rows.places - low) / (high - low) * (len(exhibit.field) - 1)).astype(int).T
    assert 0.2 < exhibit.answers.mean() < 0.8
    assert np.mean(exhibit.field.argmax(axis=-1)[-1 - up, across] == exhibit.answers) > 0.97


def test_earlier_runs_stay_under_their_optimizer_and_undo_brings_one_back():
    monitor = train(watch(example("iris")), 30)
    session, first = monitor.session, monitor.rewinder.run
    monitor.trainer.reset()
    assert settle(monitor).earlier == [first]
    session.undo()
    assert (settle(monitor).rewinder.run, monitor.earlier) == (first, [])
    monitor.trainer.reset()
    session.apply(chains.replace_chain(session.document, None, PRESETS["SGD"]))
    train(settle(monitor), 10).trainer.reset()
    names = monitor.trainer.runs.names
    assert [(names[run], run.end) for run in settle(monitor).earlier] == [("Adam 0.01", 30), ("SGD 0.1", 10)]
    assert any(text.endswith("SGD 0.1") for text in texts(monitor))
    session.open(example("iris"))
    assert settle(monitor).earlier == []


def test_a_broken_graph_shows_the_cause_in_place_of_stale_predictions():
    monitor = watch(example("iris"))
    monitor.session.apply(edits.connect(monitor.session.document, "L", 0, None))
    assert "'L'" in " ".join(texts(settle(monitor)))
    assert "Confusion" not in texts(monitor)


def test_scoring_takes_a_bounded_share_of_a_run():
    pace, now, spent = Pace(), 0.0, 0.0
    pace.begin(0)
    for _ in range(10_000):
        now += 0.01
        if now >= pace.score_at:
            pace.note_scoring(now, now + 0.5)
            now, spent = now + 0.5, spent + 0.5
    assert 0.03 < spent / now < 0.045


@pytest.mark.parametrize("logarithmic", [False, True])
@pytest.mark.parametrize("losses", [[], [0, 0], [5e-324, 1e-320], [-1e308, 1e308, math.inf, math.nan], [7, 7]])
def test_a_chart_keeps_any_numbers_within_its_frame(losses, logarithmic):
    rect = Rect(0, 0, 300, 200)
    shapes = list(Chart(rect, [Series("loss", Curve().extended(0, losses), (1, 2, 3, 255))], logarithmic).shapes(None))
    points = [point for shape in shapes for point in getattr(shape, "points", ())]
    assert points
    assert all(map(rect.holds, points))


def test_gradient_norms_are_hidden_until_practice_is_over():
    monitor = watch(example("iris"))

    def written():
        return {shape.text for shape in picture_of(monitor, SIZE).under if isinstance(shape, Text)}

    before, practice = written(), Practice(monitor.session)
    practice.start()
    assert HIDDEN in written()
    assert {"hidden", "scores"} <= before - written()
    while practice.question:
        practice.skip()
    assert written() == before


def test_the_error_of_a_quantity_is_the_root_of_its_mean_squared_loss():
    scores = watch(regression("curve", 1)).assessment.scores
    assert scores["test"].figures["rmse"] == pytest.approx(math.sqrt(scores["test"].loss))


def on_table(table):
    table.write_text("size,kind\n" + "1,a\n2,b\n" * 10)
    document = Document(catalog.new_dataset(str(table)))
    document.apply(starter_network(document, "data", status_of(document, "data").dataset))
    return document


def test_the_scores_follow_a_table_that_changes_on_disk(tmp_path):
    monitor = watch(on_table(table := tmp_path / "t.csv"))
    table.write_text("size,kind\n" + "1,low\n2,tall\n" * 10)
    monitor.session.recompute()
    assert settle(monitor).assessment.dataset.classes == ("low", "tall")


def test_training_stops_when_its_table_no_longer_suits_the_weights(tmp_path):
    monitor = train(watch(on_table(tmp_path / "t.csv")), 2)
    monitor.trainer.pace.stop_after = None
    monitor.trainer.start()
    (tmp_path / "t.csv").write_text("size,kind\n" + "1,a\n2,new\n" * 10)
    monitor.session.recompute()
    assert "the class 'new' is new" in settle(monitor).trainer.fault


def test_the_cards_appear_when_a_missing_table_comes_back(tmp_path):
    document = on_table(table := tmp_path / "t.csv")
    table.rename(tmp_path / "away")
    monitor = watch(document)
    assert not monitor.has_dataset
    (tmp_path / "away").rename(table)
    monitor.session.recompute()
    assert settle(monitor).assessment
