"""What goes into a site, and the player without a browser."""

import base64
import json
import zipfile
import zlib

import numpy as np
import pytest
from PIL import ImageFont

import wiregrad
from support.graphs import document, file_text, given, op, trace_of, weight
from wiregrad import api, assets
from wiregrad.cli import main
from wiregrad.editor.draw.text import EM, text_width
from wiregrad.graph import limits, reading
from wiregrad.graph.errors import WiregradError
from wiregrad.web import links
from wiregrad.web.player import Player

SECRETS = [b"patients", b"diagnosis", b"measles", b"7741"]


@pytest.fixture
def room(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def everything_in(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.suffix not in ("", ".zip", ".woff2"))


def test_own_rows_go_in_only_when_asked_and_go_out_again(room, capsys):
    rows = "".join(f"{7741 + n},{'measles' if n % 2 else 'mumps'}\n" for n in range(40))
    (room / "patients.csv").write_text("age,diagnosis\n" + rows)
    nodes = {"d": {"op": "dataset", "source": "patients.csv"}, "s": op("dense", "d.x", units=2)}
    (room / "g.wg.json").write_text(file_text(nodes | {"L": op("cross_entropy", "s", "d.y")}, "L"))
    assert main(["train", "g.wg.json", "--steps", "3", "--out", "g.wg.json"]) == 0
    assert main(["publish", "g.wg.json", "-o", "site", "--with-data"]) == 0
    assert "Included: all of patients.csv" in capsys.readouterr().out
    assert rows.encode() in everything_in(room / "site")
    assert main(["publish", "g.wg.json", "-o", "site"]) == 0
    assert "Left out: the rows of patients.csv" in capsys.readouterr().out
    assert [secret for secret in SECRETS if secret in everything_in(room / "site")] == []
    assert trace_of(reading.read(room / "site/graph.wg.json")).node("s/W").grad.any()


def test_a_page_of_the_users_own_is_never_replaced(room, capsys):
    (room / "index.html").write_text("mine")
    assert main(["publish", "circuit", "-o", "."]) == 1
    assert "would be lost" in capsys.readouterr().err
    assert [file.read_text() for file in room.iterdir()] == ["mine"]


def test_published_homework_holds_no_gradient_and_no_answer(room):
    (room / "ids.txt").write_text("ann")
    assert main(["assign", "circuit", "--students", "ids.txt", "-o", "week"]) == 0
    content = json.loads((file := room / "week/ann.wg.json").read_text())
    content["assignment"]["answers"] = {"x": "31337"}
    file.write_text(json.dumps(content))
    assert main(["publish", str(file), "-o", "site"]) == 0
    x, y = (content["nodes"][name]["value"] for name in "xy")
    assert not [key for key in (b"31337", f">+{x + y:g}<".encode()) if key in everything_in(room / "site")]
    assert b">?<" in (room / "site/index.html").read_bytes()


def test_a_graph_too_large_for_a_browser_is_only_a_picture(room, monkeypatch, capsys):
    monkeypatch.setattr(limits, "BROWSER_NODES", 4)
    assert main(["publish", "circuit", "-o", "site"]) == 0
    assert "too large for a browser, as it has over 4 nodes" in capsys.readouterr().out
    page = (room / "site/index.html").read_text("utf-8")
    assert ("too large" in page, "−12" in page, "<script" in page) == (True, True, False)


def test_our_own_download_is_small_and_has_nothing_of_the_window(room):
    assert main(["publish", "circuit", "-o", "site"]) == 0
    assert sum(file.stat().st_size for file in (room / "site").iterdir()) <= 1.5e6
    with zipfile.ZipFile(room / "site/wiregrad.zip") as code:
        assert [name for name in code.namelist() if b"dearpygui" in code.read(name)] == []


def packed(content):
    return links.PREFIX + base64.urlsafe_b64encode(zlib.compress(content)).decode()


@pytest.mark.parametrize(
    ("link", "message"),
    [
        (links.PREFIX + "%%%", "damaged"),
        (packed(b"[1]"), "damaged"),
        (packed(b" " * 10**7), "too large"),
        (links.PREFIX + "A" * 20_000, "too large"),
    ],
    ids=range(4),
)
def test_a_bad_link_is_named(link, message):
    with pytest.raises(WiregradError, match=message):
        links.from_link(link)


def test_a_large_graph_gets_no_link():
    with pytest.raises(WiregradError, match="too large for a link"):
        links.link_to(document({"w": weight(np.random.default_rng(0).normal(size=3000).tolist())}, "w"))


class Seat:
    def __init__(self, graph):
        self.player, self.layers = Player(graph), {}
        self.send(type="look", first=True, dark=False, size=[900, 600], widths={})

    def send(self, **message):
        self.frame = json.loads(self.player.answer([message]))
        self.layers |= self.frame["layers"]

    def keys(self, *chords):
        for chord in chords:
            self.send(type="key", chord=chord)

    def texts(self, layer="scene"):
        return [shape[3] for shape in self.layers[layer] if shape[0] == "text"]

    def place(self, text):
        x, y, zoom = self.frame["camera"]
        shape = next(shape for shape in self.layers["scene"] if shape[0] == "text" and shape[3] == text)
        return [x + zoom * (shape[1] + 3), y + zoom * (shape[2] - 3)]


def test_the_keyboard_alone_changes_wires_deletes_and_undoes():
    seat = Seat(document({"x": given(3), "y": given(5), "f": op("square", "x")}, "f"))
    seat.keys("ArrowRight", "ArrowUp")
    assert "+6.2" in seat.texts()
    seat.keys("ArrowRight")
    seat.send(type="act", key="input.0", text="y")
    assert "+10" in seat.texts()
    seat.keys("Delete")
    assert "25" not in seat.texts()
    seat.keys("Ctrl+Z")
    assert "25" in seat.texts()


def test_a_group_is_entered_a_picture_is_sent_and_a_card_comes_on_resting(monkeypatch):
    monkeypatch.setattr("wiregrad.web.canvas.HOVER_SECONDS", 0)
    seat = Seat(api.opened("spirals"))
    assert any(shape[0] == "cells" for shape in seat.layers["scene"])
    seat.send(type="move", at=(at := seat.place("hidden 1")))
    assert any("hidden 1" in text for text in seat.texts("overlay"))
    for double in (False, True):
        seat.send(type="press", at=at)
        seat.send(type="release", at=at, double=double)
    assert {"W", "b"} <= {*seat.texts()}


def test_without_a_kernel_a_graph_shows_as_its_picture():
    forms = (graph := wiregrad.load("circuit"))._repr_mimebundle_()
    assert ("−12" in forms["image/svg+xml"], forms["text/plain"]) == (True, "<Graph of 5 nodes>")
    assert wiregrad.run(graph.edited()).loss == -12


def test_the_table_of_widths_agrees_with_the_font():
    font = ImageFont.truetype(assets.FOLDER / "fonts/DejaVuSans.ttf", 2048, layout_engine=ImageFont.Layout.BASIC)
    text = "Wiregrad −0.25 ∂σ₁ ◎ Жé"
    assert text_width(text, 20) == pytest.approx(sum(map(font.getlength, text)) / 2048 * 20 * EM, rel=1e-3)
