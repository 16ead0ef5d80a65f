import math
import re

import numpy as np
import pytest

from support.graphs import const, document, op, trace_of, weight
from support.printed_rules import evaluated
from wiregrad.editor.core import inspection
from wiregrad.engine.authoring import layers
from wiregrad.engine.ops.optimizers import RULES, chain_formula, new_rule
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import edits
from wiregrad.graph.document import Edit
from wiregrad.graph.node import id_of

_IN_PYTHON = {"←": "=", "·": "*", "−": "-", "²": "**2", "ⁿ": "**n", "^": "**", "√s": "sqrt(s)", "√": "sqrt"}
_IN_PYTHON |= {"⌊": "floor(", "⌋": ")", "‖d‖": "abs(d)", "‖all gradients‖": "abs(2 * w)", "π": "pi"}
_IN_PYTHON |= {"∂L/∂w": "2 * w"}


@pytest.mark.parametrize("name", RULES)
def test_an_optimizer_rule_as_it_is_printed_takes_the_steps_that_training_does(name):
    rule = {key: 3 if key in ("steps", "every") else value for key, value in new_rule(name).items()}
    chain = [rule, new_rule("learning_rate")]
    trainer = Trainer(document({"w": weight(2), "L": op("square", "w")}, optimizer=chain))
    code = re.sub("|".join(map(re.escape, _IN_PYTHON)), lambda sign: _IN_PYTHON[sign[0]], chain_formula(chain))
    state = vars(math) | dict.fromkeys("mnsv", 0) | {"w": 2, "sign": np.sign}
    for state["t"] in range(6):
        exec(code, state)
        trainer.step()
        assert trainer.snapshot().weights["w"] == pytest.approx(state["w"])


def test_l1_leaves_an_unneeded_weight_swinging_as_its_help_says():
    chain = [{"rule": "l1", "strength": 1}, new_rule("learning_rate")]
    trainer = Trainer(document({"w": weight(0.33), "z": const(0), "L": op("mul", "w", "z")}, optimizer=chain))
    path = [(trainer.step(), float(trainer.snapshot().weights["w"]))[1] for _ in range(51)]
    assert path[-2:] == pytest.approx([-0.07, 0.03])
    assert "swings about 0" in RULES["l1"].help


def with_layer(kind, x, **settings):
    graph = document({"x": const(x)}, loss=None)
    graph.apply(Edit(layers.new_layer(kind, "layer")))
    graph.apply(edits.connect(graph, "layer", "x", "x"))
    graph.apply(layers.fit_layers(graph).edit)
    graph.apply(layers.reconfigure(graph, "layer", **settings).edit)
    return graph


@pytest.mark.parametrize(
    ("kind", "shape", "settings"),
    [
        ("dense", (2, 3), {}),
        ("dense", (2, 3), {"activation": "tanh"}),
        ("conv", (1, 2, 5, 5), {"stride": 2, "padding": 1, "activation": "relu"}),
        ("embedding", (3,), {"positions": True}),
        ("layer_norm", (2, 3), {"eps": 0.5}),
        ("rms_norm", (2, 3), {"eps": 0.5}),
        ("batch_norm", (2, 3, 4), {"eps": 0.5}),
        ("attention", (3, 4), {}),
        ("attention", (3, 4), {"causal": True}),
    ],
)
def test_a_layers_formula_gives_its_output_under_its_present_settings(kind, shape, settings):
    graph = with_layer(kind, np.random.default_rng(0).integers(5, size=shape), **settings)
    trace = trace_of(graph)
    values = {id_of(path): trace.node(path).value for path in graph.children("layer")} | {"d": shape[-1]}
    formula = inspection.formula_of(graph, "layer").replace("table[x]", "take(table, x)")
    np.testing.assert_allclose(evaluated(formula, values), trace.node("layer.y").value, atol=1e-12)


def test_a_layer_whose_nodes_were_changed_has_no_formula():
    graph = with_layer("dense", [[1, 2]])
    graph.apply(edits.update(graph, "layer/z", op="sub"))
    assert inspection.formula_of(graph, "layer") == ""
