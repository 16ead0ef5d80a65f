import numpy as np
import pytest

from support.graphs import const, document, given, op, trace_of, traced, weight
from support.structures import PORT, assert_export_matches, assert_sound, group, random_structure
from wiregrad.engine.authoring import sources
from wiregrad.engine.run.trace import Flow, Plan, Trace


def test_the_arms_swap_when_only_a_value_changes():
    graph = document(
        {"c": given(1), "x": weight(3), "a": op("square", "x"), "b": op("neg", "x"), "L": op("if", "c", "a", "b")}
    )
    plan = Plan(graph)
    for condition, states, slope in ((1, ["ok", "skipped"], 6), (0, ["skipped", "ok"], -1), (-2, ["ok", "skipped"], 6)):
        graph.apply(sources.assign(graph, "c", condition))
        trace = Trace(plan, graph)
        assert ([trace.node(name).state for name in "ab"], trace.node("x").grad) == (states, slope)
    assert (trace.wire("L", 0).flow, trace.wire("b", 0).flow) == (Flow.NOT_DIFFERENTIABLE, Flow.SKIPPED)


@pytest.mark.parametrize(("first", "second"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_a_node_that_two_ifs_share_runs_only_if_one_needs_it(first, second, tmp_path):
    needed = first + second
    nodes = {"x": weight(4 if needed else -4), "c": given(first), "d": given(second), "root": op("sqrt", "x")}
    nodes |= {"twice": op("add", "root", "root"), "p": op("if", "c", "twice", "x"), "q": op("if", "d", "twice", "x")}
    nodes["L"] = op("add", "p", "q")
    trace = traced(nodes)
    assert trace.node("root").state == ("ok" if needed else "skipped")
    assert trace.node("x").grad == 0.5 * needed + (2 - needed)
    assert_sound(nodes, tmp_path)


def test_a_shared_node_whose_second_condition_depends_on_it_still_computes(tmp_path):
    nodes = {
        "x": weight(2),
        "c": given(1),
        "s": op("sin", "x"),
        "p": op("if", "c", "s", "x"),
        "L": op("if", "p", "s", "x"),
    }
    assert traced(nodes).loss == np.sin(2)
    assert_sound(nodes, tmp_path)


@pytest.mark.parametrize("grouped", [False, True])
def test_no_nan_comes_back_through_a_node_that_the_condition_and_the_other_arm_read(grouped, tmp_path):
    choice = {"zero": const(0), "big": op("greater", "root", "zero"), "y": op("if", "big", "root", "zero")}
    if grouped:
        choice = {"g": group({"root": "root"}, choice | {"root": PORT}, y="y"), "y": op("neg", "g.y")}
    graph = document(choice | {"x": weight(0), "root": op("sqrt", "x"), "L": op("add", "y", "x")})
    assert (trace_of(graph).node("root").grad, trace_of(graph).node("x").grad) == (None, 1)
    assert_export_matches(graph, tmp_path)


def test_a_kernel_that_would_fail_in_the_other_arm_does_not():
    nodes = {"c": given(0), "t": weight([1, 2]), "i": const(9), "bad": op("take", "t", "i"), "good": op("sum", "t")}
    assert not traced(nodes | {"L": op("if", "c", "bad", "good")}).faults


@pytest.mark.slow
def test_a_long_chain_of_else_ifs(tmp_path):
    nodes = {"no": given(0), "e0": weight(2)}
    for i in range(300):
        nodes |= {f"a{i}": op("neg", "e0"), f"e{i + 1}": op("if", "no", f"a{i}", f"e{i}")}
    graph = document(nodes, "e300")
    assert (trace_of(graph).loss, trace_of(graph).node("a299").state) == (2, "skipped")
    assert_export_matches(graph, tmp_path)


@pytest.mark.parametrize(
    ("broken", "words"),
    [
        (op("if", "v", "s", "s"), "must be a scalar"),
        (op("if", "s", "v", "s"), "same shape"),
        (op("if", "s", "pair", "s"), "same shape"),
        (op("neg", "pair"), "unpack it first"),
        (op("unpack", "v"), "only a tuple"),
        (PORT, "belongs inside a group"),
        (group({"a": "s", "b": "s"}, {"a": PORT}), "no port 'b'"),
        (group({}, {"a": PORT}), "input a is not wired"),
        (op("neg", "members.2"), "gives 'members.0', 'members.1'"),
    ],
)
def test_faults_of_structure(broken, words):
    nodes = {"s": weight(2), "v": given([1, 2]), "pair": op("pack", "s", "v"), "members": op("unpack", "pair")}
    trace = traced(nodes | {"L": op("square", "s"), "broken": broken})
    assert words in trace.faults["broken"]
    assert trace.node("s").grad == 4


def test_an_unused_member_gets_no_gradient_not_a_zero_that_could_become_nan(tmp_path):
    nodes = {"z": weight(0), "root": op("sqrt", "z"), "w": weight(3), "t": op("pack", "root", "w"), "c": given(1)}
    nodes |= {"g": group({"t": "t"}, {"t": PORT}, t="t"), "i": op("if", "c", "g.t", "t"), "u": op("unpack", "i")}
    graph = document(nodes | {"L": op("square", "u.1")})
    assert (trace_of(graph).node("t").grad, trace_of(graph).node("z").grad) == ((0, 6), None)
    assert_export_matches(graph, tmp_path)


def test_a_tuple_that_doubles_is_refused_quickly():
    nodes = {"t0": given(1)} | {f"t{i + 1}": op("pack", f"t{i}", f"t{i}") for i in range(60)}
    assert "limit" in traced(nodes, None).faults["t13"]


def test_a_fault_in_a_group_holds_up_only_the_outputs_that_need_it():
    body = {"a": PORT, "good": op("neg", "a"), "bad": op("matmul", "a", "a")}
    trace = traced({"w": weight(2), "g": group({"a": "w"}, body, x="good", y="bad"), "L": op("neg", "g.x")})
    assert (list(trace.faults), trace.fault_within("g"), trace.node("w").grad) == (["g/bad"], "g/bad", 1)
    assert "g/bad" in trace.node("g.y").note


def test_thirty_two_levels_of_groups(tmp_path):
    body, result = {"a": PORT, "y": op("sin", "a")}, "y"
    for _ in range(31):
        body, result = {"a": PORT, "g": group({"a": "a"}, body, y=result)}, "g.y"
    assert_sound({"w": weight(1), "g": group({"a": "w"}, body, y=result), "L": op("neg", "g.y")}, tmp_path)


@pytest.mark.parametrize("seed", range(25))
def test_random_nestings(seed, tmp_path):
    assert_sound(random_structure(seed), tmp_path)
