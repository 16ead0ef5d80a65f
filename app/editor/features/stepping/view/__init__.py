"""The bar under the canvas, and the Explain page."""

from wiregrad.editor.features.stepping.digits import digit_commands
from wiregrad.editor.features.stepping.view.explain_page import TITLE, ExplainPage
from wiregrad.editor.features.stepping.view.step_bar import StepBar
from wiregrad.editor.kit.workbench import Workbench


def install(bench: Workbench) -> StepBar:
    bar = bench.fill("stepper", lambda: StepBar(bench.session))
    bench.add_commands(bar.commands)
    bench.add_commands(digit_commands(bench.session, bench.preferences), apart=False)
    bench.side.add(TITLE, lambda: ExplainPage(bench.session, bench.side, bar.stepper, bar.practice))
    return bar
