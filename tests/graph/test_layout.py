import random
from itertools import combinations

import pytest

from wiregrad.editor.draw.geometry import Rect
from wiregrad.graph.document import Document
from wiregrad.graph.layout import COLUMN_GAP, arrange, wrapped
from wiregrad.graph.node import TOP, Node


def reading(*sources):
    return Node("add", dict(enumerate(sources)))


@pytest.mark.parametrize("seed", range(12))
def test_wires_point_right_and_nodes_keep_apart_whatever_the_order_of_the_file(seed):
    chance = random.Random(seed)
    nodes = {}
    for index in range(50):
        nodes[f"n{index}"] = reading(*chance.choices(list(nodes), k=min(index, chance.randrange(3))))
    sizes = {name: (chance.randrange(60, 200), chance.randrange(40, 200)) for name in nodes}
    places = arrange(Document(nodes), TOP, sizes)
    rects = {name: Rect.at(places[name], *sizes[name]) for name in nodes}
    assert not any(a.meets(b) for a, b in combinations(rects.values(), 2))
    for name, node in nodes.items():
        assert all(rects[source].right + COLUMN_GAP <= rects[name].left for _, source in node.wires())
    assert arrange(Document(dict(reversed(nodes.items()))), TOP, dict(reversed(sizes.items()))) == places


def test_inputs_stand_in_port_order_beside_their_reader():
    nodes = {"b": reading(), "a": reading(), "w": reading(), "s": reading("b", "a"), "t": reading("s", "w")}
    places = arrange(Document(nodes), TOP, dict.fromkeys(nodes, (100, 50)))
    assert places["b"][1] < places["s"][1] < places["a"][1]
    assert places["w"][0] == places["s"][0]
    assert places["w"][1] > places["s"][1]


def test_a_long_chain_with_one_weight_on_every_link():
    nodes = {"w": reading(), "n0": reading("w")} | {f"n{i}": reading(f"n{i - 1}", "w") for i in range(1, 5000)}
    places = arrange(Document(nodes), TOP, dict.fromkeys(nodes, (100, 50)))
    assert places["n4999"][0] == 5000 * (100 + COLUMN_GAP)


def test_a_second_reader_does_not_make_the_wires_into_the_first_cross():
    nodes = {"z": reading(), "y": reading(), "loss": reading("z", "y"), "watch": reading("z")}
    places = arrange(Document(nodes), TOP, dict.fromkeys(nodes, (100, 50)))
    assert places["z"][1] < places["y"][1]


def test_a_tree_has_no_crossing():
    nodes = {f"n{i}": reading(f"n{2 * i}", f"n{2 * i + 1}") if i < 8 else reading() for i in range(1, 16)}
    places = arrange(Document(nodes), TOP, dict.fromkeys(nodes, (124, 74)))
    leaves = [f"n{i}" for i in range(8, 16)]
    assert sorted(leaves, key=lambda name: places[name][1]) == leaves


def test_a_double_wire_counts_twice():
    nodes = {"c": reading(), "x": reading(), "u": reading("x", "x"), "v": reading("c", "x"), "f": reading("u", "v")}
    places = arrange(Document(nodes), TOP, dict.fromkeys(nodes, (124, 74)))
    assert places["x"][1] < places["c"][1]


def test_a_long_chain_is_wrapped_where_one_wire_goes_on():
    nodes = {"n0": Node("input")} | {
        f"n{i}": Node("add", {0: f"n{i - 1}", 1: f"n{(i - 1) // 3 * 3}"}) for i in range(1, 61)
    }
    graph, sizes = Document(nodes), dict.fromkeys(nodes, (150, 80))
    places = wrapped(graph, TOP, arrange(graph, TOP, sizes), sizes)
    starts = [i for i in range(1, 61) if places[f"n{i}"][0] < places[f"n{i - 1}"][0]]
    assert {start % 3 for start in starts} == {1}
    assert all(places[f"n{start}"][1] > max(places[f"n{i}"][1] for i in range(start)) + 80 for start in starts)
