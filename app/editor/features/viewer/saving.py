"""The viewer's picture of a node, as a file."""

from pathlib import Path

from wiregrad.editor.core.session import Session
from wiregrad.editor.core.tensor_views import View, views_of
from wiregrad.editor.core.tensors import subject_of
from wiregrad.editor.draw.shapes import Text, placed
from wiregrad.editor.draw.text import clipped
from wiregrad.editor.draw.theme import THEME
from wiregrad.editor.features.exporting.picture_page import Page
from wiregrad.editor.features.exporting.pictures import save_page
from wiregrad.editor.features.viewer.sheet import sheet_of
from wiregrad.editor.features.viewer.viewing import offered
from wiregrad.engine.ir.shapes import shape_text
from wiregrad.engine.train.examples import Example, of_row
from wiregrad.graph.errors import WiregradError, counted, quote, suggestion
from wiregrad.graph.node import enclosing, node_of, scope_of

_WIDTH, _HEIGHT, _MARGIN, _HEADING = 1100, 800, 12, 36


def save_node(session: Session, name: str, example: int | None, path: Path) -> None:
    """`name` is a node's path, or one of its outputs. Inside a loop, it is drawn at the last time step."""
    document, node = session.document, node_of(name)
    if node not in document.nodes:
        raise WiregradError(f"there is no node {quote(node)}{suggestion(node, document.nodes)}")
    trace, times = session.shown, tuple[int, ...]()
    source = name if name != node else next(iter(offered(document, trace, node).values()), name)
    for loop in (outer for outer in enclosing(scope_of(source)) if document.nodes[outer].traits.repeats):
        times += (trace.step_count(loop, times) - 1,)
    reading = trace.node(source, times)
    if reading.value is None or isinstance(reading.value, tuple):
        raise WiregradError(
            f"{quote(name)} has no tensor to draw. {reading.note if reading.value is None else ''}".strip()
        )
    tensor = subject_of(document, trace, source, reading, session.live.example).tensor()
    view = views_of(tensor)[0]
    title = f"{source}  [{shape_text(reading.value.shape)}]" + f"  at t = {', '.join(map(str, times))}" * bool(times)
    if example is not None and "batch" not in tensor.axes and not trace.has_data:
        view = _along_first_axis(view, tensor.value.shape, example)
    title += f"  ·  {tensor.example.title}" * ("batch" in tensor.axes and view.rows != tensor.axes.index("batch"))
    sheet = sheet_of(tensor, view, (_WIDTH - 2 * _MARGIN, _HEIGHT - _HEADING), reading.note)
    heading = Text((_MARGIN + 8, _HEADING / 2), clipped(title, 18, _WIDTH - 40, True), 18, THEME.text, bold=True)
    shapes = [heading, *(placed(shape, (_MARGIN, _HEADING)) for shape in sheet.shapes)]
    save_page(Page((_WIDTH, _HEIGHT + _MARGIN), shapes).on_background(), path)


def numbered_example(session: Session, number: int) -> Example:
    """Past the batch, the training rows go on."""
    feed = next(iter(session.trace.lowered.datasets.values()), None)
    if feed is None:
        return Example(number=number)
    if number >= (count := len(feed.dataset.train_y)):
        raise WiregradError(f"there is no example {number}: the data has {counted(count, 'training row')}")
    return of_row(feed.dataset, "batch" if number < feed.x.shape[0] else "train", number)


def _along_first_axis(view: View, shape: tuple[int, ...], number: int) -> View:
    if not shape or number >= shape[0]:
        raise WiregradError(f"there is no example {number} in a tensor of shape {shape_text(shape)}")
    return view if 0 in (view.rows, view.columns) else view.moved(0, number)
