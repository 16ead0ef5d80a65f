"""Nodes with very many wires. The work is counted, not timed."""

import cProfile
import json
import pstats
import textwrap
from collections import Counter

import pytest

from support.canvas import Canvas
from wiregrad.cli import main
from wiregrad.editor.canvas import clutter, hits, scene
from wiregrad.editor.canvas.fitting import Fit
from wiregrad.editor.draw.camera import Camera
from wiregrad.editor.draw.shapes import Stroke
from wiregrad.editor.features.exporting.picture_page import page_of


def joined(sources, **nodes):
    ends = {"c": {"op": "concat", "in": sources}, "L": {"op": "sum", "in": ["c"]}}
    return {"w": {"op": "weight", "value": [0.5]}, **nodes, **ends}


def fan_in(count):
    return joined(["w"] * count)


def fan_out(count):
    group = {"op": "group", "in": {"x": "w"}, "body": {"x": {"op": "port"}}, "out": {"y": "x"}}
    return joined([f"g{n}.y" for n in range(count)], **{f"g{n}": group for n in range(count)})


def through_a_tuple(count):
    packed = {"p": {"op": "pack", "in": ["w"] * count}, "u": {"op": "unpack", "in": ["p"]}}
    return joined([f"u.{n}" for n in range(count)], **packed)


def calls(work):
    with cProfile.Profile() as profile:
        work()
    return pstats.Stats(profile).total_calls


@pytest.fixture
def wiregrad(tmp_path, monkeypatch):
    def run(command, nodes):
        (tmp_path / "g.wg.json").write_text(json.dumps({"wiregrad": 1, "nodes": nodes, "loss": "L"}))
        name, *options = command.split()
        assert main([name, "g.wg.json", *options]) == 0

    monkeypatch.chdir(tmp_path)
    return run


@pytest.mark.parametrize("graph", [fan_in, fan_out, through_a_tuple])
@pytest.mark.parametrize("command", ["render -o g.svg", "export -o m.py", "check", "explain"])
def test_four_times_the_wires_take_four_times_the_calls(wiregrad, command, graph):
    wiregrad(command, graph(2))  # Imports, and fills caches.
    few, many = (calls(lambda count=count: wiregrad(command, graph(count))) for count in (40, 160))
    assert many < 4.4 * few


def test_a_label_looks_at_no_more_however_many_wires_there_are(wiregrad, monkeypatch):
    looked_at, near = [], clutter.Clutter.near

    def counted(*arguments):
        found = near(*arguments)
        looked_at.append(sum(map(len, found)))
        return found

    monkeypatch.setattr(clutter.Clutter, "near", counted)
    wiregrad("render -o g.svg", fan_in(400))
    # The wires have 65,000 points between them.
    assert len(looked_at) == 401
    assert max(looked_at) < 6000


def test_an_export_reads_a_long_line_only_as_far_as_it_cites_it(wiregrad, monkeypatch):
    lengths, shorten = [], textwrap.shorten

    def counted(text, *arguments, **options):
        lengths.append(len(text))
        return shorten(text, *arguments, **options)

    monkeypatch.setattr(textwrap, "shorten", counted)
    wiregrad("export -o m.py", fan_in(200))
    assert 0 < max(lengths) < 200


def test_a_picture_has_every_wire_even_past_those_that_it_labels():
    board = Canvas(fan_in(1000), "L").workspace.board
    ends = {shape.curve.end for shape in page_of(board).shapes if isinstance(shape, Stroke)}
    assert max(Counter(round(x, 3) for x, _ in ends).values()) == 1000


def test_the_canvas_finds_and_judges_the_ports_of_a_wide_node_by_what_is_in_view():
    def work(count):
        canvas = Canvas(fan_in(count), "L")
        workspace, board = canvas.workspace, canvas.workspace.board
        last = board.boxes["c"].input_point(count - 1)
        workspace.camera = Camera(800, 600).pinned(last, (400, 300))
        assert hits.node_hit(board, last, 1) == hits.OnInput("c", count - 1)
        return calls(lambda: (scene.compose(board, workspace.camera), [*Fit(workspace, "w").veils()]))

    assert work(400) < 4.4 * work(100)
