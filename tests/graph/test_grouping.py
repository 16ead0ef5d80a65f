import random

import numpy as np
import pytest

from support.graphs import document, given, op, trace_of, weight
from support.loops import decaying
from support.random_graphs import random_nodes
from wiregrad.graph import edits, grouping, reading, writing
from wiregrad.graph.errors import WiregradError


def chain():
    return document({"x": given(2), "w": weight(3), "y": op("mul", "x", "w"), "z": op("sin", "y"), "L": op("neg", "z")})


def change(graph, function, *arguments):
    edit, result = function(graph, *arguments)
    graph.apply(edit)
    return result


def results(graph):
    """The loss, and each weight's gradient by its id, wherever it now lies."""
    trace = trace_of(graph)
    trace.require_sound()
    weights = sorted((path.rpartition("/")[2], path) for path, node in graph.nodes.items() if node.op == "weight")
    return np.concatenate([[trace.loss], *(np.ravel(trace.weight_gradient(path)) for _, path in weights)])


@pytest.mark.parametrize("seed", range(15))
def test_nested_groups_keep_the_results_and_ungroup_to_the_same_text(seed):
    chance = random.Random(seed)
    nodes = random_nodes(seed, size=8)
    graph = document(
        {name: node | {"at": [chance.uniform(-900, 900), chance.random()]} for name, node in nodes.items()}
    )
    text, expected, groups, scope = writing.dumps(graph), results(graph), [], ""
    for _ in range(4):
        scope = chance.choice([scope, *groups[-1:]])
        order = [f"{scope}/{name}".lstrip("/") for name in graph.schedule(scope)]
        order = [path for path in order if not graph.nodes[path].traits.is_boundary]
        start = chance.randrange(len(order))
        groups.append(change(graph, grouping.group, order[start : start + chance.randint(1, 14)]))
        graph = reading.loads(writing.dumps(graph))
        np.testing.assert_allclose(results(graph), expected, atol=1e-12)
    for path in reversed(groups):
        change(graph, grouping.ungroup, path)
    assert writing.dumps(graph) == text


def test_ports_are_named_after_their_sources_and_the_loss_follows():
    graph = chain()
    change(graph, grouping.group, ["y", "z", "L"])
    assert graph.nodes["group"].inputs == {"w": "w", "x": "x"}
    assert graph.header.loss == "group.L"


def test_a_group_that_nothing_reads_offers_its_final_result():
    graph = document({"x": given(2), "y": op("neg", "x"), "z": op("exp", "y")}, loss=None)
    change(graph, grouping.group, ["y", "z"])
    assert trace_of(graph).node("group.z").value == pytest.approx(np.exp(-2))


def test_a_selection_with_a_hole_is_refused():
    with pytest.raises(WiregradError, match=r"z.* depends on the selection and feeds it"):
        grouping.group(chain(), ["y", "L"])


def test_boundary_nodes_stay_in_their_loop():
    graph = document(decaying(3), "loop.h")
    change(graph, grouping.group, list(graph.children("loop")))
    assert sorted(graph.wiring("loop")) == ["group", "h", "out-states"]
    assert trace_of(graph).loss == 3 * 0.5**3
    with pytest.raises(WiregradError, match="nothing to group"):
        grouping.group(graph, ["loop/h"])
    with pytest.raises(WiregradError, match="unrolled"):
        grouping.ungroup(graph, "loop")


def test_ungrouping_avoids_taken_ids_and_joins_a_port_straight_to_an_output():
    body = {"a": {"op": "port"}, "x": op("neg", "a"), "g": op("exp", "x")}
    shell = {"op": "group", "in": {"a": "x"}, "body": body, "out": {"same": "a", "e": "g"}}
    graph = document({"x": given(2), "g": shell, "L": op("add", "g.same", "g.e")})
    assert sorted(change(graph, grouping.ungroup, "g")) == ["g", "x2"]
    assert trace_of(graph).loss == pytest.approx(2 + np.exp(-2))


def test_renaming_mends_readers_inside_and_out():
    graph = document(decaying(2) | {"L": op("sum", "loop.states")}, "loop.h")
    for path, name in (("loop/h", "state"), ("loop/out-states", "all"), ("loop/new", "after"), ("loop", "cell")):
        change(graph, grouping.rename, path, name)
    assert (graph.header.loss, graph.nodes["L"].inputs[0]) == ("cell.state", "cell.all")
    assert graph.nodes["cell"].inputs == {"state": "h0"}
    assert trace_of(graph).loss == 0.75


@pytest.mark.parametrize(
    ("name", "reason"), [("w", "taken"), ("a b", "only ASCII"), ("states", "both be named"), ("lengths", "kept for")]
)
def test_a_name_that_would_not_work_is_refused(name, reason):
    with pytest.raises(WiregradError, match=reason):
        grouping.rename(document(decaying(2), "loop.h"), "loop/h", name)


def test_deleting_at_the_boundary_tidies_the_outside():
    graph = document(decaying(2) | {"L": op("sum", "loop.states")}, "loop.h")
    graph.apply(edits.delete(graph, ["loop/h", "loop/out-states"]))
    assert (graph.header.loss, graph.nodes["L"].inputs, graph.nodes["loop"].inputs) == (None, {0: None}, {})


def test_switching_ports_makes_a_loop_of_a_group():
    graph = document({"xs": given([1, 2, 3]), "h": given(10), "L": op("add", "h", "xs")})
    change(graph, grouping.group, ["L"])
    graph.apply(grouping.switch_entrance(graph, "group/h", "memory"))
    assert graph.nodes["group"].settings == {"steps": 3}
    graph.apply(grouping.switch_entrance(graph, "group/xs", "step"))
    graph.apply(edits.connect(graph, "group/h", "next", "L"))
    assert trace_of(graph).node("group.L").value.tolist() == [11, 13, 16]
    graph.apply(edits.update_header(graph, loss="group.h"))
    graph.apply(grouping.switch_entrance(graph, "group/h", "port"))
    assert (graph.header.loss, graph.nodes["group"].settings) == (None, {})
