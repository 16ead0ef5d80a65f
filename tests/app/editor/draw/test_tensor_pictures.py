"""Each picture holds the right cells."""

import numpy as np
import pytest
from PIL import Image

from support.graphs import given, op, weight
from support.layered import settled, train
from wiregrad.api import opened
from wiregrad.cli import main
from wiregrad.editor.canvas import pictures
from wiregrad.editor.canvas.scene import compose
from wiregrad.editor.canvas.workspace import Workspace
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.tensor_views import views_of
from wiregrad.editor.core.tensors import Tensor
from wiregrad.editor.draw import tensors
from wiregrad.editor.draw.colours import GRADIENT_HUES, NEGATIVE, POSITIVE, ZERO, heat_colours
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import Cells, Text
from wiregrad.editor.features.viewer.sheet import sheet_of
from wiregrad.editor.features.viewer.viewing import offered, subject
from wiregrad.engine.authoring import sources
from wiregrad.engine.train import examples

LARGE = Rect(0, 0, 400, 400)
EDGE = np.array([[1, 0, -1]] * 3)


def session_of(graph):
    session = Session()
    session.open(opened(graph) if isinstance(graph, str) else graph)
    return session


def tensor_at(session, source):
    return subject(session, source, session.trace).tensor()


def drawn(tensor, rect=LARGE, is_gradient=False, view=None):
    return tensors.draw(tensors.Half(tensor, view or views_of(tensor)[0], is_gradient), rect)


def tiles(drawing):
    return [shape.pixels for shape in drawing.shapes if isinstance(shape, Cells)][: len(drawing.patches)]


def texts(shapes):
    return [shape.text for shape in shapes if isinstance(shape, Text)]


@pytest.mark.parametrize(
    ("name", "source", "kind"),
    [
        ("digits_cnn", "data.x", "image"),
        ("digits_cnn", "conv/K", "filters"),
        ("digits_cnn", "conv.y", "maps"),
        ("digits_cnn", "pool", "maps"),
        ("digits_cnn", "flat.y", "units"),
        ("digits_cnn", "scores.y", "bars"),
        ("digits", "h1/W", "filters"),
        ("iris", "data.x", "bars"),
        ("reverse", "data.x", "tokens"),
        ("reverse", "embed/table", "points"),
        ("reverse", "attend/attention", "attention"),
        ("forecast", "data.x", "grid"),
        ("resnet", "head.y", "bars"),
        ("softmax", "logits", "grid"),
        ("vae", "decoder.y", "maps"),
    ],
)
def test_the_picture_is_chosen_by_what_the_axes_mean(name, source, kind):
    assert views_of(tensor_at(session_of(name), source))[0].kind == kind


def test_the_trained_reverse_shows_an_anti_diagonal_on_its_layer_with_the_tokens_on_both_axes():
    train(graph := opened("reverse"), 400)
    session = session_of(graph)
    board = Workspace(session).board
    value = next(s.pixels for s in pictures.frame_of(board, board.boxes["attend"]).shapes(1) if isinstance(s, Cells))
    assert value[..., 0].argmax(axis=1).tolist() == [7, 6, 5, 4, 3, 2, 1, 0]

    session.follow_example(
        examples.of_text(graph, session.trace.lowered, session.trace.dataset("data"), "9 8 1 2 3 4 5 0")
    )
    labels = [s for s in drawn(tensor_at(session, "attend/attention")).shapes if isinstance(s, Text)][:16]
    down, across = sorted(labels[:8], key=lambda s: s.at[1]), sorted(labels[8:], key=lambda s: s.at[0])
    assert texts(down) == texts(across) == [*"98123450"]


def test_a_planted_edge_filter_looks_like_one_and_so_does_its_feature_map():
    graph = opened("digits_cnn")
    kernels = np.zeros((16, 1, 3, 3))
    kernels[5, 0] = EDGE
    graph.apply(sources.assign(graph, "conv/K", kernels))
    session = session_of(graph)
    filters = tiles(drawn(tensor_at(session, "conv/K")))
    assert [[tuple(pixel) for pixel in row] for row in filters[5]] == [[POSITIVE, ZERO, NEGATIVE]] * 3
    assert all((tile == ZERO).all() for number, tile in enumerate(filters) if number != 5)

    session.follow_example(examples.of_row(dataset := session.trace.dataset("data"), "test", 7))
    padded = np.pad(dataset.parts["test"].x[7].reshape(8, 8), 1)
    edges = np.maximum(0, sum(padded[row : row + 8, :-2] - padded[row : row + 8, 2:] for row in range(3)))
    np.testing.assert_allclose(tiles(drawn(tensor_at(session, "conv.y")))[5], heat_colours(edges), atol=1)


def test_a_gradient_has_colours_and_a_scale_of_its_own():
    session = session_of(settled({"w": weight([[1, -2], [0, 4]]), "u": op("square", "w"), "L": op("sum", "u")}))
    value, gradient = (drawn(tensor_at(session, "w"), is_gradient=each) for each in (False, True))
    assert (tuple(tiles(value)[0][1, 1]), tuple(tiles(gradient)[0][1, 1])) == (POSITIVE, GRADIENT_HUES[1])
    assert texts(value.shapes) == ["1", "−2", "0", "4", "−4", "4"]
    assert texts(gradient.shapes) == ["2", "−4", "0", "8", "−8", "8"]


def test_class_scores_are_named_bars_with_their_chances():
    session = session_of("iris")
    session.follow_example(examples.Example(number=3))
    logits = session.trace.node("scores.y").value[3].astype(float)
    chances = np.exp(logits) / np.exp(logits).sum()
    written = texts(drawn(tensor_at(session, "scores.y")).shapes)
    assert written[::2] == ["setosa", "versicolor", "virginica"]
    assert [text.split()[-1] for text in written[1::2]] == [f"{chance:.0%}" for chance in chances]


def test_an_embedding_puts_like_tokens_near_each_other():
    graph, table = opened("reverse"), np.zeros((10, 16))
    table[:, 3], table[:, 9] = np.arange(10) % 2 * 5, np.arange(10) / 10
    graph.apply(sources.assign(graph, "embed/table", table))
    places = {s.text: s.at[0] for s in drawn(tensor_at(session_of(graph), "embed/table")).shapes if isinstance(s, Text)}
    assert sorted(places) == [*"0123456789"]
    assert len({(int(token) % 2, x > 200) for token, x in places.items()}) == 2


def test_zooming_in_reveals_more():
    board = Workspace(session_of("resnet")).board
    frame = pictures.frame_of(board, board.boxes["stem"])
    far, near = ([s for s in frame.shapes(zoom) if isinstance(s, Cells) and s.pixels.shape[0] > 1] for zoom in (0.5, 2))
    assert (len(far), len(near)) == (8, 32)


@pytest.mark.parametrize("source", ["conv.y", "conv/K", "flat.y", "scores.y", "scores/W", "data.x"])
def test_the_cell_under_the_pointer_is_the_one_that_is_drawn_there(source):
    session = session_of("digits_cnn")
    session.follow_example(examples.Example(number=2))
    tensor = tensor_at(session, source)
    for view in views_of(tensor):
        sheet = sheet_of(tensor, view, (800, 660), "")
        planes = view.planes(tensor, tensor.value)
        place = tuple(map(int, np.unravel_index(planes.argmax(), planes.shape)))
        cell = sheet.cell_at(sheet.drawings[0].rect_of(place).centre)
        assert tensor.value[cell] == planes.max()
        assert view.kind == "grid" or tensor.axes[0] != "batch" or cell[0] == 2


def test_the_histogram_has_the_mean_the_spread_and_the_zeros():
    tensor = Tensor(np.array([0.0, 0, 0, 4]), None, (None,))
    assert "mean 1 · spread 1.73 · zeros 75%" in texts(sheet_of(tensor, views_of(tensor)[0], (800, 600), "").shapes)


@pytest.mark.parametrize("fill", [0, 3, np.nan, np.inf, 1e308])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((), ()),
        ((0,), (None,)),
        ((5, 0), ("batch", "class")),
        ((2, 1), ("batch", "class")),
        ((2, 300), ("batch", "class")),
        ((2, 37), ("batch", "feature")),
        ((1, 4), ("token", "feature")),
        ((6, 4), ("token", "feature")),
        ((2, 3, 5, 5), ("batch", "head", "time", "time")),
        ((2, 200, 1, 90), ("batch", "channel", "height", "width")),
    ],
)
def test_odd_tensors_draw_at_any_size_with_finite_shapes(shape, axes, fill):
    value = np.full(shape, float(fill))
    tensor = Tensor(value, -value, axes, is_logits="class" in axes)
    for view in views_of(tensor):
        shapes = [shape for size in ((200, 80), (900, 700)) for shape in sheet_of(tensor, view, size, "").shapes]
        shapes += drawn(tensor, Rect(0, 0, 20, 18), view=view).shapes
        assert all(np.isfinite(np.array(shape[0], float)).all() for shape in shapes)
        assert value.size or "empty" in texts(shapes)


def test_a_layer_offers_its_attention_its_output_and_its_weights():
    session = session_of("gpt")
    titles = [*offered(session.document, session.trace, "blocks")]
    assert titles[:3] == ["block_1/attention", "block_2/attention", "y"]
    assert "block_2/widen/W" in titles


@pytest.mark.slow
def test_render_draws_a_node_for_the_example_that_is_asked_for(tmp_path, capsys):
    def rendered(*options):
        assert main(["render", "digits_cnn", *options, "-o", str(tmp_path / "n.png")]) == 0
        with Image.open(tmp_path / "n.png") as image:
            return np.asarray(image)[80:]

    first, again, other, later = (
        rendered("--node", "conv", *n) for n in ([], *(["--example", n] for n in ("0", "1", "900")))
    )
    assert [(first == each).all() for each in (again, other, later)] == [True, False, False]
    assert main(["render", "iris", "--node", "scores", "-o", str(tmp_path / "n.svg")]) == 0
    assert ">versicolor<" in (tmp_path / "n.svg").read_text("utf-8")
    for options, cause in ((["--node", "cnov"], "did you mean 'conv'"), (["--example", "9999"], "no example 9999")):
        assert main(["render", "digits_cnn", *options, "-o", str(tmp_path / "n.png")]) == 1
        assert cause in capsys.readouterr().err


def test_render_reaches_into_loops_and_plain_tensors(tmp_path):
    for name, node in (("vanishing", "lstm/c"), ("circuit", "q"), ("xor", "h")):
        assert main(["render", name, "--node", node, "-o", str(tmp_path / f"{name}.svg")]) == 0
    assert "at t = 39" in (tmp_path / "vanishing.svg").read_text("utf-8")


def test_only_what_is_in_view_is_asked_for():
    nodes = {f"x{n}": given(np.ones((40, 40))) | {"at": [3000 * n, 0]} for n in range(5)}
    workspace = Workspace(session_of(settled(nodes, None)))
    workspace.frame(["x2"])
    assert [frame.path for frame in compose(workspace.board, workspace.camera).frames] == ["x2"]
