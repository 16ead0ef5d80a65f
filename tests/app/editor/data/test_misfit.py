import pytest

from wiregrad import assets
from wiregrad.editor.data.misfit import Misfit, misfit
from wiregrad.editor.data.starter import starter_network
from wiregrad.editor.data.status import dataset_paths, status_of
from wiregrad.engine.layers import reconfigure
from wiregrad.graph import edits, reading
from wiregrad.graph.document import Document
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
        document = reading.read(file)
        for path in dataset_paths(document):
            assert misfit(document, path, status_of(document, path).dataset) == Misfit()
