import threading

import numpy as np
import pytest

from wiregrad.editor.core import data_status
from wiregrad.editor.core.session import Session
from wiregrad.editor.draw.datasets import preview
from wiregrad.editor.features.data import choices
from wiregrad.engine.authoring import catalog, sources
from wiregrad.engine.authoring.starter import starter_network
from wiregrad.engine.data import loading, user_files
from wiregrad.engine.data.as_trained import RESET
from wiregrad.engine.data.bundled import BUNDLED
from wiregrad.engine.train.predictor import Predictor
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import edits
from wiregrad.graph.document import Edit


def session_with(source):
    session = Session()
    session.apply(Edit(catalog.new_dataset(str(source))))
    return session


def build(session):
    dataset = loading.load(session.document, "data")
    assert session.apply(starter_network(session.document, "data", dataset))
    session.trace.require_sound()
    return loading.load(session.document, "data")


def trained_outputs(session, dataset, steps):
    trainer = Trainer(session.document)
    for _ in range(steps):
        trainer.step()
    session.apply(trainer.snapshot().edit(session.document))
    return Predictor(session.document).outputs(dataset.parts["test"].x)


@pytest.mark.parametrize("name", ["moons", "circles", "xor", "blobs", "iris", "digits", "reverse"])
def test_the_starter_network_learns_to_classify(name):
    session = session_with(name)
    dataset = build(session)
    assert (trained_outputs(session, dataset, 300).argmax(axis=-1) == dataset.parts["test"].y).mean() >= 0.9


def test_the_starter_network_learns_large_quantities(tmp_path):
    (tmp_path / "t.csv").write_text("area,price\n" + "".join(f"{a},{3000 * a + 50_000}\n" for a in range(40, 200)))
    session = session_with(tmp_path / "t.csv")
    dataset = build(session)
    assert trained_outputs(session, dataset, 200) == pytest.approx(dataset.parts["test"].y, rel=0.05)


@pytest.mark.parametrize("name", BUNDLED)
def test_a_preview_keeps_within_its_room(name):
    shapes, height = preview(loading.load(session_with(name).document, "data"), 280)
    places = np.array([shape[0][:2] for shape in shapes] + [shape[0][-2:] for shape in shapes])
    assert len(shapes) > 10
    assert ((places >= 0) & (places <= (280, height))).all()


@pytest.mark.parametrize(
    "change", [{"batch": 5}, {"seed": 3}, {"test": 0.5}, {"shuffle": False}, {"standardize": False}]
)
@pytest.mark.parametrize("has_split", [True, False], ids=["", "older record"])
def test_trained_weights_keep_their_test_rows_through_a_change_of_settings(change, has_split, monkeypatch):
    if not has_split:  # Such a split took no heed of the classes.
        monkeypatch.setattr(loading, "use_of", lambda *_: "number")
    session = session_with("iris")
    if not has_split:  # Nor had it validation rows.
        session.apply(edits.configure(session.document, "data", validation=0))
    before = build(session)
    outputs = trained_outputs(session, before, 1)
    if not has_split:
        older = {name: part for name, part in before.fitted.items() if name != "split"}
        session.apply(edits.configure(session.document, "data", fitted=older))
    session.apply(choices.configure(session.document, "data", change))
    after = loading.load(session.document, "data")
    assert sorted(Predictor(session.document).outputs(after.parts["test"].x).flat) == pytest.approx(
        sorted(outputs.flat)
    )
    assert [remedy.title for remedy in after.remedies] == ([] if "batch" in change else [RESET.title])


def test_other_data_resets_the_weights_in_the_same_edit():
    session = session_with("moons")
    dataset, document = build(session), session.document
    start = document.nodes["hidden/W"].value
    trained_outputs(session, dataset, 3)
    edit = choices.change_source(document, "data", "circles")
    assert "they are reset" in choices.news(edit)
    session.apply(edit)
    assert (document.header.step, "fitted" in document.nodes["data"].settings) == (0, False)
    assert np.array_equal(document.nodes["hidden/W"].value, start)
    session.undo()
    assert (document.header.step, document.nodes["data"].settings["source"]) == (3, "moons")


def test_reset_undoes_the_training_of_a_weight_in_which_one_cell_was_typed():
    session = session_with("moons")
    dataset, document = build(session), session.document
    start = document.nodes["hidden/W"].value.copy()
    trained_outputs(session, dataset, 3)
    typed = document.nodes["hidden/W"].value.copy()
    typed[0, 0] = start[0, 0] = 7
    session.apply(sources.assign(document, "hidden/W", typed))
    session.apply(sources.reset(document))
    assert np.array_equal(document.nodes["hidden/W"].value, start)


def test_the_editor_goes_on_during_a_load_and_refits_to_a_changed_file(tmp_path, monkeypatch):
    file = tmp_path / "t.csv"
    file.write_text("a,y\n1,u\n2,v\n3,u\n")
    session = session_with(file)
    build(session)
    halfway, may_finish, read_table = threading.Event(), threading.Event(), user_files.read_table

    def slowly(path, options, progress):
        progress(0.5)
        halfway.set()
        assert may_finish.wait(60)
        return read_table(path, options, progress)

    monkeypatch.setattr(user_files, "read_table", slowly)
    file.write_text("a,b,y\n1,5,u\n2,6,v\n3,7,u\n")
    watch = data_status.Watch(session)
    with data_status.loading_in_background(0):
        assert watch.update()
        assert halfway.wait(60)
        assert watch.update()
        assert (session.notice.text, session.trace.loss) == ("Loading t.csv… 50%", None)
        may_finish.set()
        assert loading.begin(session.document, "data").finished.wait(60)
        watch.update()
        session.trace.require_sound()
    assert session.document.nodes["hidden/W"].value.shape[0] == 2
