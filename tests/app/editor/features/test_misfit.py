import pytest

from support.desk import Desk
from wiregrad import assets
from wiregrad.api import opened
from wiregrad.editor.core.data_status import dataset_paths, status_of
from wiregrad.editor.features.data import choices
from wiregrad.editor.features.data.actions import DataActions
from wiregrad.editor.features.data.misfit import Misfit, misfit
from wiregrad.engine.authoring import catalog
from wiregrad.engine.authoring.layers import reconfigure
from wiregrad.engine.authoring.starter import starter_network
from wiregrad.engine.lowering import lower
from wiregrad.graph import edits
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.node import Node


def network_moved(built_for, now):
    document = Document({"data": Node("dataset", settings={"source": built_for})})
    document.apply(starter_network(document, "data", status_of(document, "data").dataset))
    document.apply(edits.configure(document, "data", source=now))
    return document, status_of(document, "data").dataset


def test_the_last_layer_is_offered_the_new_number_of_classes():
    document, dataset = network_moved("moons", "iris")
    found = misfit(document, "data", dataset)
    assert found == Misfit("The target has 3 classes, but 'output' has 2 units.", "output", 3)
    document.apply(reconfigure(document, found.layer, units=found.units).edit)
    assert misfit(document, "data", dataset) == Misfit()


@pytest.mark.parametrize(("built_for", "now"), [("iris", "curve"), ("curve", "iris")])
def test_another_kind_of_target_needs_a_new_network(built_for, now):
    document, dataset = network_moved(built_for, now)
    found = misfit(document, "data", dataset)
    assert "Build a new network" in found.advice
    assert not found.layer


def test_every_example_suits_its_data():
    for file in assets.examples().values():
        document = opened(file)
        for path in dataset_paths(document):
            assert misfit(document, path, status_of(document, path).dataset) == Misfit()


def test_spare_scores_are_warned_of_on_the_loss():
    document, _ = network_moved("blobs", "moons")
    assert lower(document).warnings == {"loss": "3 scores for the 2 classes of the data. Give the last layer 2 units"}


def test_another_target_keeps_the_old_one_as_a_feature_and_calls_for_a_network_in_place_of_the_old(tmp_path):
    (tmp_path / "t.csv").write_text(
        "id,area,price,year\n" + "".join(f"{n},{n % 7},{n}e5,{1950 + n}\n" for n in range(40))
    )
    desk = Desk(tmp_path)
    session, actions = desk.session, DataActions(desk.session, desk.files, desk)
    document = session.document
    session.apply(Edit(catalog.new_dataset(str(tmp_path / "t.csv"))))
    session.apply(choices.configure(document, "data", {"features": ["area", "price"]}))
    actions.build_network("data")
    count = len(document.nodes)
    session.apply(choices.change_target(document, "data", status_of(document, "data").outline, "price"))
    dataset = status_of(document, "data").dataset
    assert dataset.feature_names == ("area", "year")
    assert "scaled for another target" in misfit(document, "data", dataset).advice
    actions.build_network("data")
    desk.answer("Replace")
    assert (len(document.nodes), misfit(document, "data", dataset)) == (count, Misfit())
