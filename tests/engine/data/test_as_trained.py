"""A table that is edited after a network has learned from it."""

import numpy as np
import pytest

from wiregrad.engine.authoring import catalog, sources
from wiregrad.engine.authoring.starter import starter_network
from wiregrad.engine.data.as_trained import NO_TEST_ROWS
from wiregrad.engine.data.loading import load
from wiregrad.engine.export import export
from wiregrad.engine.run.trace import Plan, Trace
from wiregrad.engine.train.predictions import predict_file
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

ROWS = [f"{n * 7 % 41},{('Acme', 'Bolt')[n % 2]},{('failed', 'ok', 'worn')[n % 3]}" for n in range(40)]
TEXT = "\n".join(["heat,maker,state", *ROWS, ""])


def train(document):
    trainer = Trainer(document)
    trainer.step()
    document.apply(trainer.snapshot().edit(document))


@pytest.fixture
def table(tmp_path):
    (tmp_path / "pumps.csv").write_text(TEXT)
    return tmp_path / "pumps.csv"


@pytest.fixture
def trained(table):
    document = Document(catalog.new_dataset(str(table)))
    document.apply(starter_network(document, "data", load(document, "data")))
    train(document)
    return document


def test_appended_rows_move_no_row_across_the_split_and_change_no_scaling(trained, table):
    for count in (7, 20):
        before = load(trained, "data")
        table.write_text(TEXT + "".join(f"{100 + n},Acme,ok\n" for n in range(count)))
        after = load(trained, "data")
        assert np.array_equal(after.train_x[: len(before.train_x)], before.train_x)
        assert np.array_equal(after.parts["test"].x[: len(before.parts["test"].x)], before.parts["test"].x)
        assert (len(after.parts["test"].x), after.notes) == (8 + count // 5, ())
        train(trained)


def test_other_spellings_and_another_order_of_columns_are_the_same_data(trained, table):
    before = load(trained, "data")
    cells = (line.split(",") for line in TEXT.upper().splitlines())
    table.write_text("".join(f"{maker};{heat};{state}\n" for heat, maker, state in cells))
    after = load(trained, "data")
    assert (after.classes, after.notes) == (before.classes, ())
    assert np.array_equal(after.train_x, before.train_x)


def test_a_class_that_is_gone_keeps_the_others_numbers_and_no_row_is_fit_for_testing(trained, table):
    table.write_text("".join(line for line in TEXT.splitlines(True) if "failed" not in line))
    after = load(trained, "data")
    assert (after.classes, {*after.train_y}) == (("failed", "ok", "worn"), {1, 2})
    assert Trace(Plan(trained), trained).lowered.warnings == {"data": NO_TEST_ROWS}


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        (TEXT.replace("failed", "scrap"), "the class 'scrap' is new"),
        (TEXT + "1,Newco,ok\n", "'Newco' is new in the column 'maker'"),
        (TEXT.replace("heat", "warmth"), "the column 'heat' is no longer used"),
    ],
    ids=["class", "category", "column"],
)
def test_what_the_weights_have_no_place_for_is_refused_until_they_are_reset(trained, table, changed, cause):
    table.write_text(changed)
    with pytest.raises(WiregradError, match=f"changed since training: {cause}"):
        export(trained, "torch")
    trained.apply(sources.reset(trained))
    assert load(trained, "data").train_x.size


def test_predictions_can_skip_bad_rows_and_keep_the_ids(trained, tmp_path):
    new = tmp_path / "new.csv"
    new.write_text(f"row,serial,heat,maker\n=A,{10**17 + 1},1,Acme\nB,2,,Acme\nC,3,2,Newco\nD,4,3,Bolt\n")
    with pytest.raises(WiregradError, match=r"row 3, column 'heat'.*skip the rows"):
        predict_file(trained, new, {"problems": "refuse"})
    found = predict_file(trained, new, {"problems": "drop", "keep": True})
    assert [line.split(",")[:3] for line in found.as_csv().splitlines()] == [
        ["row", "row (given)", "serial"],
        ["2", "'=A", str(10**17 + 1)],
        ["4", "C", "3"],
        ["5", "D", "4"],
    ]
    assert found.notes[0] == "Skipped 1 row with a bad cell."
    assert predict_file(trained, new).columns["row"] == [2, 3, 4, 5]
