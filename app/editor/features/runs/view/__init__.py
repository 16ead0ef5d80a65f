"""The Runs and Sweep tabs, and the command that fits a model to a table."""

from functools import partial

from wiregrad.editor.core.commands import Command
from wiregrad.editor.core.data_status import dataset_paths, weight_count
from wiregrad.editor.features.editing.view.canvas import CanvasView
from wiregrad.editor.features.runs.studies import FIT, Studies
from wiregrad.editor.features.runs.view.runs_page import RUNS, RunsPage
from wiregrad.editor.features.runs.view.sweep_page import SWEEP, SweepPage
from wiregrad.editor.kit.workbench import Workbench
from wiregrad.engine.train.runs.fitting import Fitted


def install(bench: Workbench) -> Studies:
    def take(fitted: Fitted) -> None:
        bench.trainer.pause()
        session.become(fitted.document)
        session.let_undo_restore_the_file()
        if fitted.report.part == "validation" and (run := bench.trainer.runs.of(session.document)):
            run.folds = fitted.document, fitted.report
        bench.find(CanvasView).fit_all()
        bench.tabs.show("scores")
        bench.files.save_beside(fitted.table, f"Fitted {fitted.description}.")

    def fit_chosen() -> None:
        paths = dataset_paths(session.document)
        studies.fit(next((path for path in paths if path in session.selection), paths[0]))

    def find_rate() -> None:
        bench.tabs.show(SWEEP)
        studies.find_rate()

    def can_train() -> bool:
        return bool(weight_count(session.document))

    session, studies = bench.session, Studies(bench.trainer, take)
    bench.tabs.add(RUNS, "Runs", lambda: RunsPage(bench, studies), on_call=True)
    bench.tabs.add(SWEEP, "Sweep", lambda: SweepPage(bench, studies), on_call=True)
    bench.files.side_work = studies
    bench.each_frame.append(studies.poll)
    bench.on_close.append(studies.stop)
    commands = [
        Command("Train", "Runs", (), partial(bench.tabs.show, RUNS), help="Compare past runs, and bring one back"),
        Command("Train", "Sweep…", (), partial(bench.tabs.show, SWEEP), can_train, help="Try many settings at once"),
        Command("Train", "Find a rate", (), find_rate, lambda: can_train() and not studies.is_running),
        Command("Train", FIT, (), fit_chosen, lambda: session.trace.has_data and not studies.is_running),
    ]
    bench.add_commands(commands, apart=False)
    return studies
