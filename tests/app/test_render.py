import os
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from pypdf import PdfReader

from support.graphs import file_text, given, op, weight
from wiregrad import assets
from wiregrad.cli import main
from wiregrad.editor.canvas.scene import MOST_SPECKS
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.theme import THEME, in_light
from wiregrad.editor.features.exporting.picture_page import LONGEST_SIDE
from wiregrad.editor.features.exporting.png import MOST_PIXELS

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def render(tmp_path):
    def run(graph, *options, name="out.svg"):
        if isinstance(graph, dict):
            (tmp_path / "graph.wg.json").write_text(file_text(graph))
            graph = str(tmp_path / "graph.wg.json")
        assert main(["render", graph, "-o", str(tmp_path / name), *options]) == 0
        return ElementTree.parse(tmp_path / name).getroot() if name.endswith("svg") else tmp_path / name

    return run


def texts(root):
    return [element.text for element in root.iter(f"{SVG}text")]


def test_a_picture_shows_values_gradients_and_the_legend(render):
    assert {"−2", "5", "3", "−12", "−4", "+3", "size 0.001 to 10"} <= set(texts(render("circuit")))


def test_a_step_shows_only_what_is_known_by_then(render):
    start, turn, end = (texts(render("circuit", "--step", str(step))) for step in (0, 2, 7))
    assert ["−12" in start, "−12" in turn, "+3" in turn, "+3" in end] == [False, True, False, True]
    assert any(text.startswith("Step 2 of 7") for text in turn)
    assert any(text.startswith("Inside LSTM at t = 0") for text in texts(render("vanishing", "--step", "20")))


def test_nodes_with_no_place_are_laid_out_apart_and_the_file_is_left_alone(render, tmp_path):
    nodes = {"x": given(2), "w": weight(3), "L": op("mul", "x", "w")}
    outlines = [r for r in render(nodes).iter(f"{SVG}rect") if (r.get("fill"), r.get("width")) == ("none", "124")]
    a, b, c = (Rect.at((float(r.get("x")), float(r.get("y"))), 124, 74) for r in outlines)
    assert not any((a.meets(b), b.meets(c), a.meets(c)))
    assert (tmp_path / "graph.wg.json").read_text() == file_text(nodes)


@pytest.mark.parametrize(
    ("label", "expected"),
    [("<b>&", "<b>&"), ("]]>\"'", "]]>\"'"), ("a\0\x1b", "a��"), ("\ud800\uffff", "��"), ("θ😀", "θ😀")],
    ids=range(5),
)
def test_any_label_stays_text(render, label, expected):
    nodes = {"L": given(1) | {"label": label}, "n": {"op": "note", "text": f"{label}\n<script>x</script>"}}
    root = render(nodes)
    assert texts(root).count(expected) == 2
    assert "<script>x</script>" in texts(root)
    assert render(nodes, name="out.png").read_bytes().startswith(b"\x89PNG")


def test_a_picture_is_clear_unless_it_is_given_the_background_of_its_theme(render):
    for name, paper in (("dark", THEME.background), ("light", in_light(THEME.background))):
        filled = render("softmax", "--theme", name, "--background").find(f"{SVG}rect")
        assert filled.get("fill") == "#" + bytes(paper[:3]).hex()
        assert render("softmax", "--theme", name).find(f"{SVG}rect").get("width") != filled.get("width")
        with Image.open(render("softmax", "--theme", name, "--background", name="out.png")) as image:
            assert image.getpixel((0, 0)) == paper
        with Image.open(render("softmax", "--theme", name, name="out.png")) as image:
            assert image.getpixel((0, 0))[3] == 0
            assert (np.asarray(image) == (122, 84, 192, 255)).all(axis=-1).sum() > 10_000, "the weights' headers"


@pytest.mark.parametrize("name", assets.examples())
def test_every_example_can_be_drawn(render, name):
    assert any("LOSS" in text for text in texts(render(name)))


@pytest.mark.slow
def test_a_huge_graph_gives_a_bounded_picture(render):
    nodes = {"n0": given(np.ones((300, 300)))} | {f"x{n}": given(n) for n in range(1000)}
    nodes |= {f"n{n + 1}": op("neg", f"n{n}" if n else "x0") for n in range(2000)} | {"L": op("neg", "n2000")}
    root = render(nodes)
    # Drawn in full, its nodes and wires would be over 5,000 elements.
    assert 100 < len(list(root.iter())) < 2 * MOST_SPECKS < 5000
    assert max(float(root.get("width")), float(root.get("height"))) < LONGEST_SIDE + 200
    with Image.open(render(nodes, name="out.png")) as image:
        assert image.width * image.height <= MOST_PIXELS


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "a.eps"], "must end in .svg, .png or .pdf"),
        (["-o", "nowhere/a.svg"], "cannot be written"),
        (["-o", "a.svg", "--step", "8"], "no step 8: its passes take 7 steps"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(options, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["render", "circuit", *options]) == 1
    assert cause in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_it_needs_no_display_and_never_loads_the_toolkit(tmp_path):
    code = (
        "import sys; from wiregrad.cli import main; "
        "sys.exit(main(['render', 'circuit', '-o', 'a.png', '--step', '3']) or 'dearpygui' in sys.modules)"
    )
    environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "a.png").exists()


def test_a_pdf_has_a_page_for_each_step_with_its_numbers_as_text(render):
    pages = PdfReader(render("circuit", "--steps", "--hall", name="steps.pdf")).pages
    assert (len(pages), [*pages[0].mediabox]) == (8, [0, 0, 1920, 1080])
    assert ["−12" in page.extract_text() for page in pages] == [False] * 2 + [True] * 6
    assert "Step 7 of 7" in PdfReader(render("circuit", "--steps", name="plain.pdf")).pages[-1].extract_text()
    assert "LOSS" in PdfReader(render("softmax", name="one.pdf")).pages[0].extract_text()


def test_the_working_has_as_many_digits_as_are_asked_for(render, capsys):
    assert "−0.244919" in texts(render("neuron", "--hall", "--digits", "6"))
    assert main(["explain", "neuron", "--digits", "2"]) == 0
    assert "= -0.24\n" in capsys.readouterr().out
