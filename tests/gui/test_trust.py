"""Sweeping, choosing, rewinding and fitting, as a user would."""

import json

from support.networks import mlp_text, noisy_table
from support.window import Editor, on_canvas


def at_rest(editor):
    def is_done(state):
        training = state["training"]
        return training["scored"] and not (training["busy"] or training["rewinding"] or state["runs"]["running"])

    editor.settle()
    editor.wait_for(is_done, "the work to end")
    editor.settle()
    return editor.state()


def test_a_sweep_its_best_run_and_the_row_behind_a_spike(open_editor, tmp_path):
    file = tmp_path / "g.wg.json"
    file.write_text(mlp_text(noisy_table(tmp_path, 400, {"y": 90}), units=4, seed=2))
    editor = open_editor(file, size=(1440, 1000), arrangement="auto")
    editor.menu("Train", "Sweep…")
    editor.fill("sweep.0.values", "0.01, quick")
    editor.click("sweep.start")
    assert (at_rest(editor)["runs"]["ended"], "not 'quick'" in editor.value("sweep.progress")) == (0, True)
    editor.fill("sweep.0.values", "0.00001, 0.01, 1e38")
    editor.fill("sweep.steps", "200")
    editor.click("sweep.start")
    assert at_rest(editor)["runs"]["ended"] == 3

    editor.click("training.tab.runs")
    lines = editor.state()["runs"]["lines"]
    assert [line[1:3] for line in lines] == [["rate 0.01", "200"], ["rate 1e-05", "200"], ["rate 1e+38", "failed"]]
    editor.click(f"runs.{lines[0][0]}.restore")
    editor.click("training.tab.loss")
    state = at_rest(editor)
    assert (state["training"]["step"], f"{state['training']['scores']['validation_loss']:.4g}") == (200, lines[0][3])

    ((step, loss, x, y),) = state["training"]["late_spikes"]
    editor.drag((x - 60, y), (x + 1, y))
    state = at_rest(editor)
    assert (state["training"]["step"], round(state["loss"] / loss, 5)) == (step, 1)
    said = " ".join(state["training"]["texts"])
    assert ("Row 42 makes" in said, "its 'y' is 90" in said) == (True, True)
    editor.click(state["training"]["buttons"]["Leave the row out"])
    editor.fill("training.stop", "100")
    editor.click("training.train")
    view = at_rest(editor)["training"]
    assert (view["step"], view["earlier"]) == (step + 100, ["rate 0.01, data.leave_out none"])
    assert max(editor.evaluate(f"session.document.header.curves['batch_loss'].values[{step}:].tolist()")) < loss / 20


def test_a_sweep_is_not_given_up_unasked(open_editor, tmp_path):
    (file := tmp_path / "g.wg.json").write_text(mlp_text(noisy_table(tmp_path, 100), units=4))
    editor = open_editor(file)
    editor.menu("Train", "Sweep…")
    editor.fill("sweep.0.values", "0.001, 0.01")
    editor.fill("sweep.steps", "20")
    editor.click("sweep.start")
    assert (at_rest(editor)["runs"]["ended"], editor.state()["unsaved"]) == (2, False)
    for leave in (lambda: editor.menu("File", "Reload"), editor.ask_to_close, lambda: editor.key("ctrl+n")):
        leave()
        editor.wait_for_dialog("Give up this work?")
        editor.key("Escape")
        assert len(editor.evaluate("[run.number for run in window.bench.trainer.runs.all]")) == 2
    editor.key("ctrl+n")
    editor.click("dialog.Give it up")
    assert editor.state()["document"]["nodes"] == {}
    editor.key("ctrl+n")
    assert not editor.state()["dialog"]


def test_the_runs_of_a_sweep_come_back_after_a_kill(tmp_path):
    (file := tmp_path / "g.wg.json").write_text(mlp_text(noisy_table(tmp_path, 100), units=4))
    with Editor(tmp_path / "first", file, config=(config := tmp_path / "config"), frame_by_frame=True) as first:
        first.menu("Train", "Sweep…")
        first.fill("sweep.0.values", "0.001, 0.01")
        first.fill("sweep.steps", "20")
        first.click("sweep.start")
        at_rest(first)
        first.menu("Train", "Runs")
        before = [line[1:4] for line in first.state()["runs"]["lines"]]
        first.wait_for(lambda _: len([*config.glob("autosave/*/*.run")]) == 2)
        first.kill()
    with Editor(tmp_path / "second", config=config, frame_by_frame=True) as second:
        second.wait_for_dialog("Recover unsaved work")
        second.click("dialog.Recover")
        second.wait_for(lambda state: state["title"] == "*g.wg.json - Wiregrad")
        second.menu("Train", "Runs")
        lines = second.state()["runs"]["lines"]
        assert (len(lines), [line[1:4] for line in lines]) == (2, before)
        second.click(f"runs.{lines[0][0]}.restore")
        assert f"{at_rest(second)['training']['scores']['validation_loss']:.4g}" == before[0][2]


def test_one_button_fits_and_saves_a_model_whose_threshold_can_be_dragged(open_editor, tmp_path):
    head, *rows = (line.rpartition(",") for line in noisy_table(tmp_path, 2000).read_text().splitlines())
    table = tmp_path / "sick.csv"
    table.write_text("\n".join([f"{head[0]},sick", *(f"{x},{'yes' if float(y) > 1 else 'no'}" for x, _, y in rows)]))
    (taken := tmp_path / "sick.wg.json").write_text("someone's")
    editor = open_editor(arrangement="auto")
    editor.key("ctrl+n", "ctrl+t")
    editor.choose_file("Choose your data", table)
    editor.wait_for(lambda state: "data" in state["canvas"]["nodes"], "the table")
    editor.click(on_canvas(editor, "data")["header"])
    editor.click("inspector.data.fit")
    state = editor.wait_for(lambda state: state["path"] and state["scores"], "the model and its scores")
    assert (state["path"], state["unsaved"], taken.read_text()) == (str(tmp_path / "sick2.wg.json"), False, "someone's")
    assert json.loads((tmp_path / "sick2.wg.json").read_text())["step"] == state["training"]["step"] > 0
    texts = state["scores"]["texts"]
    assert (texts[texts.index("What matters") + 1], "100 test rows" in texts) == ("a", True)
    assert float(texts[texts.index("Accuracy") + 1].rstrip("%")) > 80

    left, top, width, height = state["scores"]["roc"]
    editor.drag((left + 5, top + height / 2), (left + width, top))
    share = editor.evaluate("float(session.trace.dataset('data').parts['validation'].y.mean())")
    texts = editor.state()["scores"]["texts"]
    at = texts.index("Threshold (drag)")
    assert texts[at + 2 : at + 6] == ["Precision", f"{share:.1%}", "Recall", "100.0%"]


def test_a_small_table_shows_the_scores_of_its_folds_and_undo_leaves_the_model_s_file(open_editor, tmp_path):
    table = noisy_table(tmp_path, 40).rename(tmp_path / "few.v2.csv")
    editor = open_editor(arrangement="auto")
    editor.key("ctrl+k", "ctrl+n", "ctrl+t")  # The inspector then takes the place of the code.
    editor.choose_file("Choose your data", table)
    editor.wait_for(lambda state: "data" in state["canvas"]["nodes"], "the table")
    editor.click(on_canvas(editor, "data")["header"])
    editor.click("inspector.data.fit")
    state = editor.wait_for(lambda state: state["path"] and state["scores"], "the model and its scores")
    texts, saved = state["scores"]["texts"], json.loads((tmp_path / "few.v2.wg.json").read_text())
    assert "40 validation rows" in texts
    assert saved["about"].endswith(f"RMSE, by cross-validation: {texts[texts.index('RMSE') + 1]}.")
    editor.key("ctrl+z")
    assert (editor.state()["path"], editor.state()["unsaved"]) == (None, True)
    editor.key("ctrl+shift+z")
    assert (editor.state()["path"], editor.state()["unsaved"]) == (str(tmp_path / "few.v2.wg.json"), False)
