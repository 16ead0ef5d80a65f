"""The training panel, and a weight's own settings in the inspector."""

from wiregrad.editor.features.inspector.view.page import Inspector
from wiregrad.editor.features.training.view.panel import TrainingPanel
from wiregrad.editor.features.training.view.weight_forms import OwnChain, WeightTraining
from wiregrad.editor.kit.workbench import Workbench


def install(bench: Workbench) -> TrainingPanel:
    panel = bench.fill("training", lambda: TrainingPanel(bench))
    bench.add_commands(panel.commands)
    bench.find(Inspector).add("settings", WeightTraining, lambda session: OwnChain(session, "inspector.chain"))
    return panel
