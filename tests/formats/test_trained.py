"""Graphs that release 0.1 trained, on a table of which nearly every column would be read in another way today."""

from pathlib import Path

import pytest

import wiregrad
from wiregrad.engine.train.predictions import predict_file
from wiregrad.graph import reading

FOLDER = Path(__file__).with_name("trained")
# What that release gave: the next losses, the test loss after them, and the last column of three predictions.
GIVEN = {
    "classes": ([0.891858272, 1.033831258, 0.651802964], 0.706260122, ["0.685781", "0.689105", "0.660529"]),
    "numbers": (
        [2.640154517, 2.326649465, 0.929102604],
        1.175442408,
        ["3.367507129679203", "1.8352399685892988", "3.4381351534037266"],
    ),
}


@pytest.mark.parametrize("name", GIVEN)
def test_they_keep_their_columns_classes_and_split(name, tmp_path):
    losses, test_loss, answers = GIVEN[name]
    graph = wiregrad.train(wiregrad.load(FOLDER / f"{name}.wg.json"), 0).graph
    wiregrad.save(graph, tmp_path / "again.wg.json")
    for file in (FOLDER / f"{name}.wg.json", tmp_path / "again.wg.json"):
        result = wiregrad.train(wiregrad.load(file), 3)
        assert [*result.losses, result.metrics["test_loss"]] == pytest.approx([*losses, test_loss])
        *_, last = predict_file(reading.read(file), FOLDER / "table.csv").columns.values()
        assert last[:3] == pytest.approx([*map(float, answers)])
