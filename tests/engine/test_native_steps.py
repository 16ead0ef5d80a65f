"""What a run in machine code promises: whole updates, named faults, and the same numbers however it is cut up."""

import logging
import threading
from dataclasses import replace

import numpy as np
import pytest

from support.back_ends import assert_agrees, calls_to_numpy, native, on_numpy, outcome
from support.graphs import document, given, op, weight
from support.structures import normal
from wiregrad import api
from wiregrad.engine.backends.native import jit
from wiregrad.engine.ops.optimizers import RULES, new_rule
from wiregrad.engine.train import warm_up
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import edits, reading, writing
from wiregrad.graph.errors import WiregradError

ADAM = [{"rule": "adam"}, {"rule": "learning_rate", "rate": 0.01}]


def text_of(trainer, graph):
    return writing.dumps(trainer.snapshot().applied_to(graph))


def trained(graph, count):
    outcome(trainer := Trainer(graph), count)
    return reading.loads(text_of(trainer, graph))


def with_rate(graph, rate):
    (twin := graph.copy()).apply(edits.update_header(graph, optimizer=(ADAM[0], ADAM[1] | {"rate": rate})))
    return twin


@pytest.fixture
def short_warm_up(monkeypatch):
    monkeypatch.setattr(warm_up, "steps_on_numpy", lambda *_: 10)


@pytest.mark.parametrize("name", RULES)
def test_every_optimizer_rule(name):
    quick = {key: 3 for key in ("steps", "every") if key in new_rule(name)}
    chain = [new_rule(name) | quick, {"rule": "momentum", "nesterov": True}, {"rule": "learning_rate", "rate": 0.01}]
    nodes = {"W": weight(normal(3, 5)), "b": weight([0, 1, -2, 3, 0.5]), "y": op("mul", "W", "b"), "L": op("sin", "y")}
    assert_agrees(native(graph := document(nodes, optimizer=chain)), graph, 6)


@pytest.mark.parametrize("name", ["newton", "experts", "char_rnn", "spirals", "digits_cnn", "reverse"])
def test_loops_branches_and_layers_need_nothing_of_python(name):
    trainer = native(api.opened(name))
    trainer._numpy_step = None
    assert (len(outcome(trainer, 2)[0]), calls_to_numpy(trainer)) == (2, [])


@pytest.mark.parametrize("index", [3, -4, 0.5, 1e18, np.inf, np.nan])
@pytest.mark.parametrize("kind", ["take", "gather", "cross_entropy"])
def test_an_index_out_of_range_stops_a_run_at_its_step_and_names_its_node(kind, index):
    """The index is good for five steps."""
    nodes = {
        "t": op("state", next="later", value=0),
        "one": given(1),
        "later": op("add", "t", "one"),
        "four": given(4),
    }
    nodes |= {"bad": given([index]), "good": given([1]), "late": op("greater", "t", "four")}
    nodes |= {
        "i": op("where", "late", "bad", "good"),
        "w": weight([[1, 2, 3]] if kind == "cross_entropy" else [1, 2, 3]),
    }
    graph = document(nodes | {"L": op(kind, "w", "i")}, optimizer=ADAM)
    losses, stop = outcome(trainer := native(graph), 100)
    assert (len(losses), stop) == (5, outcome(Trainer(graph, compiled=False), 100)[1])
    assert "step 6: node 'L'" in stop
    outcome(stopped_in_time := native(graph), 5)
    assert text_of(trainer, graph) == text_of(stopped_in_time, graph)


def test_an_update_that_overflows_for_one_weight_changes_none():
    fast = [{"rule": "momentum"}, {"rule": "learning_rate", "rate": 1e307}]
    nodes = {
        "a": weight(normal(40_000)),
        "b": weight(1) | {"optimizer": fast},
        "s": op("sin", "a"),
        "m": op("sum", "s"),
    }
    graph = document(nodes | {"L": op("add", "m", "b")}, optimizer=ADAM)
    losses, stop = outcome(trainer := native(graph), 100)
    assert (len(losses), stop) == (6, outcome(on_numpy(graph), 100)[1])
    assert "the update of 'b' is not finite" in stop
    outcome(stopped_in_time := native(graph), 6)
    assert text_of(trainer, graph) == text_of(stopped_in_time, graph)


def test_ctrl_c_within_a_call_to_numpy_leaves_whole_steps(monkeypatch):
    graph, real, drawn = api.opened("digits"), np.random.default_rng, []
    outcome(expected := native(graph), 3)

    def interrupted(*seed):
        if len(drawn) == 3:
            raise KeyboardInterrupt
        return drawn.append(seed) or real(*seed)

    trainer = native(graph)
    with monkeypatch.context() as patch:
        patch.setattr(np.random, "default_rng", interrupted)
        with pytest.raises(KeyboardInterrupt):
            trainer.steps(10)
    assert text_of(trainer, graph) == text_of(expected, graph)


def test_runs_are_short_and_equal_single_steps_with_snapshots_between():
    graph = api.opened("iris")
    in_runs, singly, losses = native(graph), native(graph), []
    for _ in range(30):
        losses.append(singly.step())
        kept = singly.snapshot()
    assert outcome(in_runs, 30)[0] == losses
    before = text_of(in_runs, graph)
    assert 100 < len(native(api.opened("xor")).steps(10**9)) < 1000
    singly.step()
    assert writing.dumps(kept.applied_to(graph)) == before


@pytest.mark.parametrize("pause", [4, 10, 15])
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_resumed_run_is_exact_before_and_after_machine_code_takes_over(pause, is_edited, short_warm_up):
    graph = with_rate(trained(api.opened("iris"), 12), 0.003) if is_edited else api.opened("iris")
    whole = trained(graph, 25)
    assert writing.dumps(trained(trained(graph, pause), 25 - pause)) == writing.dumps(whole)
    assert whole.header.warm_up[1] == (22 if is_edited else 10)
    outcome(numpy_alone := on_numpy(graph), 25)
    weights = numpy_alone.snapshot().weights
    assert not all(np.array_equal(whole.nodes[path].value, value) for path, value in weights.items())


def test_the_first_step_after_an_edit_waits_for_no_compiler(short_warm_up):
    graph = trained(api.opened("iris"), 30)
    (edited := Trainer(with_rate(graph, 0.5))).step()
    (resumed := Trainer(graph)).step()
    assert (edited._warm_up._compiler, edited._native, bool(resumed._native)) == (None, None, True)


def test_a_slow_compiler_holds_up_no_caller_and_gives_up_with_its_run(short_warm_up, monkeypatch):
    gate, real, asked = threading.Event(), jit.address_of, []
    monkeypatch.setattr(jit, "address_of", lambda *what: (asked.append(what), gate.wait(60), real(*what))[2])
    trainer = Trainer(api.opened("iris"))
    outcome(trainer, 10)
    assert (trainer.steps(5), trainer.steps_done) == ([], 10)
    compiler = trainer._warm_up._compiler
    del trainer
    gate.set()
    compiler.join()
    assert len(asked) <= 1


def test_numpy_goes_on_if_compiling_fails(short_warm_up, monkeypatch, caplog):
    def refused(*_):
        raise OSError("no executable memory")

    monkeypatch.setattr(jit, "address_of", refused)
    graph = api.opened("xor")
    assert outcome(Trainer(graph), 20) == outcome(on_numpy(graph), 20)
    assert "no executable memory" in caplog.text


def test_logging_the_updates_changes_no_number(caplog):
    graph = api.opened("xor")
    expected = outcome(native(graph), 5)
    with caplog.at_level(logging.DEBUG, "wiregrad.updates"):
        assert outcome(native(graph), 5) == expected
    assert {record.step for record in caplog.records} == {1, 2, 3, 4, 5}


def test_a_damaged_warm_up_is_named():
    graph = api.opened("xor")
    graph.header = replace(graph.header, warm_up=("a", 1))
    with pytest.raises(WiregradError, match="'warm_up' must be two whole numbers"):
        reading.loads(writing.dumps(graph))
