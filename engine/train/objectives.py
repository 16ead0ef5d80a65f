"""Which loss each weight follows, and the program that gives each the gradient of its own."""

from collections.abc import Iterable

from wiregrad.engine.autodiff.prune import prune
from wiregrad.engine.autodiff.reverse import differentiate
from wiregrad.engine.ir.program import LOSS, Block, Var
from wiregrad.engine.lowering import Lowered
from wiregrad.engine.lowering.lowered import fault_text
from wiregrad.engine.run.interpret import Run
from wiregrad.engine.run.trace import Trace
from wiregrad.graph import training_settings
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, quote
from wiregrad.graph.node import node_of


def followers(document: Document, lowered: Lowered, weights: Iterable[str]) -> dict[str, list[str]]:
    """The weights by the program's output that they follow. The file's loss comes first, even if none follows it."""
    found: dict[str, list[str]] = {LOSS: []}
    for path in weights:
        giver = training_settings.giver(document.nodes, path, training_settings.LOSS)
        source = document.nodes[giver].settings[training_settings.LOSS] if giver else document.header.loss
        if giver and source != document.header.loss and str(source) not in lowered.program.outputs:
            culprit = lowered.blocked.get(str(source)) or node_of(str(source))
            culprit = lowered.blocked.get(culprit, culprit)
            culprit = culprit if culprit in lowered.faults else giver
            raise WiregradError(
                fault_text(culprit, lowered.faults.get(culprit, f"its loss {quote(source)} is no tensor"))
            )
        found.setdefault(LOSS if source == document.header.loss else str(source), []).append(path)
    return found


def training_block(document: Document, lowered: Lowered, weights: list[str]) -> Block:
    """It gives the file's loss, each weight's gradient, and the next states. All come from one forward pass."""
    forward, gradients = lowered.program.block(LOSS, updating=True), dict[str, Var]()
    steps = forward.steps
    for output, paths in followers(document, lowered, weights).items():
        if paths:
            block = Block(forward.params, steps, (lowered.program.outputs[output],))
            both = differentiate(block, [lowered.feeds[path] for path in paths], lowered.dtype.itemsize)[0]
            steps = both.steps
            gradients |= zip(paths, both.results[1:], strict=True)
    loss, *states = forward.results
    return prune(Block(forward.params, steps, (loss, *(gradients[path] for path in weights), *states)))


def own_gradients(document: Document, trace: Trace) -> dict[str, Array | None]:
    """For each weight, the gradient of the loss that it follows, on the trace's batch."""
    lowered = trace.lowered
    found = {path: trace.weight_gradient(path) for path in lowered.weights(document)}
    if others := [path for paths in [*followers(document, lowered, found).values()][1:] for path in paths]:
        found |= zip(others, Run(training_block(document, lowered, others), trace.arguments).results[1:], strict=False)
    return found
