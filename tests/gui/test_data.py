"""From a spreadsheet to a trained classifier and its predictions, with nothing but the mouse and the keys."""

import csv

import numpy as np

from support.pictures import striped_folder, stripes
from support.window import add_after, on_canvas, spot
from wiregrad.engine.train.predictor import Predictor
from wiregrad.graph import reading

KINDS = ("Äpfel", "Birne", "Kiwi")
CENTRES = np.array([[7.5, 150], [9.5, 190], [5.5, 80]])


def write_fruit(path, rows, seed, columns=("Länge", "Gewicht", "Sorte"), spoilt_row=None):
    """As a German spreadsheet saves it. Returns each row's kind."""
    kinds = np.arange(rows) % 3
    sizes = CENTRES[kinds] * np.random.default_rng(seed).normal(1, 0.03, (rows, 2))
    lines = [";".join(columns)]
    for row, ((length, weight), kind) in enumerate(zip(sizes, kinds, strict=True), 2):
        cells = {
            "länge": f"{length:.2f}",
            "gewicht": "schwer" if row == spoilt_row else f"{weight:.1f}",
            "sorte": KINDS[kind],
        }
        lines.append(";".join(cells[name.strip().lower()].replace(".", ",") for name in columns))
    path.write_text("\r\n".join(lines), "cp1252")
    return [KINDS[kind] for kind in kinds]


def test_from_an_empty_canvas_and_a_semicolon_csv_to_predictions(open_editor, tmp_path):
    write_fruit(tmp_path / "obst.csv", 90, seed=0, columns=("Sorte", "Länge", "Gewicht"), spoilt_row=7)
    expected = write_fruit(tmp_path / "neu.csv", 12, seed=1, columns=("GEWICHT ", "länge"))
    editor = open_editor()
    editor.key("ctrl+n")
    editor.click("palette.search")
    editor.type("table")
    editor.drag("palette.table", spot(editor, 0.15, 0.2))
    editor.choose_file("Choose your data", "obst.csv")

    editor.wait_for(lambda state: "data.problem" in state["inspector"]["shows"], "the stray word")
    assert editor.value("inspector.data.problem") == "obst.csv, row 7, column 'Gewicht': 'schwer' is not a number"
    editor.click("inspector.data.remedy.0")
    assert "Dropped 1 row" in editor.value("inspector.data.notes")
    x, y = editor.point("inspector.data.target")
    editor.click((x, y))
    editor.click((x, y + 30))
    editor.wait_for(lambda state: state["inspector"]["shows"].get("data.target") == "Sorte", "the new target")
    assert editor.value("inspector.data.split") == "71 to train, 18 to test; 2 features"

    hidden = add_after(editor, "data", "dense", 0.36, 0.15)
    relu = add_after(editor, hidden, "relu", 0.68, 0.15)
    scores = add_after(editor, relu, "dense", 0.3, 0.5)
    editor.fill("inspector.layer.units", "3")
    loss = add_after(editor, scores, "cross-entropy", 0.68, 0.8)
    editor.drag(on_canvas(editor, "data")["outputs"][1], on_canvas(editor, loss)["inputs"][1])
    editor.click(on_canvas(editor, loss)["header"])
    editor.key("l")
    state = editor.state()
    assert (state["document"]["loss"], state["status"]["problems"]) == (loss, [])

    editor.click("training.train")
    editor.wait_for(lambda state: state["training"]["step"] >= 150, "150 steps")
    editor.click("training.train")
    editor.wait_for(lambda state: not state["training"]["busy"], "training to pause")

    editor.menu("Train", "Predict…")
    editor.choose_file("Predict for", "neu.csv")
    editor.choose_file("Save the predictions", "antworten")
    editor.wait_for(lambda state: state["notice"].startswith("Wrote 12 predictions"), "the predictions")
    with (tmp_path / "antworten.csv").open(encoding="utf-8-sig") as file:
        assert [row["prediction"] for row in csv.DictReader(file)] == expected

    editor.key("ctrl+s")
    editor.choose_file("Save", "obst")
    editor.wait_for(lambda state: not state["unsaved"], "the file to be saved")
    saved = reading.read(tmp_path / "obst.wg.json")
    assert saved.nodes["data"].settings["source"] == "obst.csv"
    assert Predictor(saved).preprocessing.classes == ("Birne", "Kiwi", "Äpfel")


def test_building_a_network_is_one_undo_and_a_moved_file_is_asked_for(open_editor, tmp_path):
    write_fruit(tmp_path / "obst.csv", 60_000, seed=0)
    editor = open_editor()
    editor.key("ctrl+n", "ctrl+t")
    editor.choose_file("Choose your data", "obst.csv")
    # Many fruits measure the same, and copies stay on one side of the split.
    assert editor.value("inspector.data.split") == "48,001 to train, 11,999 to test; 2 features"
    editor.click("inspector.data.feature.0")
    editor.wait_for(lambda state: state["inspector"]["shows"].get("data.split", "").endswith("1 feature"), "one less")
    alone = editor.state()["document"]

    editor.click("inspector.data.build")
    built = editor.wait_for(lambda state: state["loss"], "a loss")
    assert (built["status"]["problems"], built["training"]["chain"][0]) == ([], {"rule": "adam"})
    editor.key("ctrl+z")
    assert editor.state()["document"] == alone
    editor.key("ctrl+shift+z")

    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "obst.csv").rename(tmp_path / "elsewhere/obst.csv")
    editor.click("inspector.data.locate")
    editor.choose_file("Locate obst.csv", "elsewhere/obst.csv")
    found = editor.wait_for(lambda state: state["loss"], "the data to come back")
    assert found["loss"] == built["loss"]
    assert found["document"]["nodes"]["data"]["features"] == ["Gewicht"]


def test_from_a_folder_of_pictures_to_a_prediction(open_editor, tmp_path):
    (striped_folder(tmp_path / "stripes") / "down" / "notes.txt").touch()
    stripes("down", 77, (90, 70)).save(tmp_path / "new.jpg")
    editor = open_editor()
    editor.key("ctrl+n")
    editor.menu("Add", "Folder of pictures…")
    editor.choose_file("Choose the folder", "stripes")
    editor.wait_for(lambda state: "data.split" in state["inspector"]["shows"], "the pictures")
    assert editor.value("inspector.data.notes") == "Skipped 1 file for being no PNG or JPEG: 'down/notes.txt'."
    assert editor.value("inspector.data.split") == "32 to train, 8 to test; 3,072 features"

    editor.key("ctrl+b", "t")
    editor.wait_for(lambda state: state["training"]["step"] >= 40, "40 steps")
    editor.key("t", "ctrl+p")
    editor.wait_for_dialog("Predict for what?")
    editor.click("dialog.One file")
    editor.choose_file("Predict for", "new.jpg")
    editor.choose_file("Save the predictions", "answer")
    editor.wait_for(lambda state: state["notice"].startswith("Wrote 1 prediction to answer.csv: down"), "the answer")
    assert (tmp_path / "answer.csv").read_text("utf-8-sig").splitlines()[1].startswith("1,new.jpg,down,")


def test_one_click_changes_each_decision_about_a_column(open_editor, tmp_path):
    rows = [f"{n},{['DE', 'NA', 'FR'][n % 3]},{n % 4 or ''},{n * 7 % 30}.5" for n in range(30)]
    (tmp_path / "t.csv").write_text("\n".join([",land,rooms,price", *rows]))
    editor = open_editor()
    editor.key("ctrl+n", "ctrl+t")
    editor.choose_file("Choose your data", "t.csv")

    def features_after(tag):
        editor.click(f"inspector.data.{tag}")
        return editor.evaluate("session.trace.dataset('data').feature_names")

    editor.wait_for(lambda state: "data.split" in state["inspector"]["shows"], "the table")
    assert [editor.value(f"inspector.data.about.{place}") for place in range(4)] == [
        "It counts the rows",
        "DE",
        "1",
        "0.5",
    ]
    assert features_after("gaps.1") == ["land = (empty)", "land = DE", "land = FR", "rooms"]
    assert features_after("feature.1") == ["rooms"]
    assert features_after("kind.2") == ["rooms = (empty)", "rooms = 1", "rooms = 2", "rooms = 3"]
    assert features_after("kind.2") == ["rooms"]
    assert features_after("feature.0") == ["column 1", "rooms"]
