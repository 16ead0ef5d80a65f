"""Every export against the engine, with real PyTorch and JAX."""

import csv
import runpy
import subprocess
import sys

import numpy as np
import pytest

from support.graphs import document, given, op, trace_of, weight
from support.large import LARGE_EXAMPLES
from support.op_samples import sample_nodes
from support.random_graphs import random_nodes
from support.structures import LOOPS, PORT, generator, group, normal, random_structure, rnn, weight_gradients
from wiregrad import assets
from wiregrad.api import opened
from wiregrad.cli import main
from wiregrad.engine.authoring import layers
from wiregrad.engine.export import TARGETS, export, verify, write_export
from wiregrad.engine.ops import OPS
from wiregrad.engine.ops.optimizers import PRESETS, RULES, new_rule
from wiregrad.engine.teaching.expand import expand_backward
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import edits

pytestmark = pytest.mark.parametrize("target", TARGETS)
RATE = {"rule": "learning_rate", "rate": 0.02}


def example(name):
    graph = opened(name)
    graph.apply(edits.update_header(graph, dtype="float64"))
    return graph


def load(graph, target, folder, name="exported"):
    write_export(graph, target, folder / f"{name}.py")
    return runpy.run_path(str(folder / f"{name}.py"))


def assert_matches(graph, target, folder, steps=0, name="exported"):
    module = load(graph, target, folder, name)
    loss, grads = module["loss_and_grads"]()
    np.testing.assert_allclose(float(loss), trace_of(graph).loss, rtol=1e-9)
    expected = weight_gradients(graph)
    assert grads.keys() == expected.keys()
    for path, grad in expected.items():
        np.testing.assert_allclose(np.asarray(grads[path]), grad, rtol=1e-8, atol=1e-11, err_msg=path, strict=True)
    if steps:
        assert_trains_alike(graph, *module["train"](steps))
    return module


def assert_trains_alike(graph, weights, losses):
    trainer = Trainer(graph)
    np.testing.assert_allclose(losses, [trainer.step() for _ in losses], rtol=1e-6)
    for path, value in trainer.snapshot().weights.items():
        np.testing.assert_allclose(np.asarray(weights[path]), value, rtol=1e-5, atol=1e-7, err_msg=path)


def assert_clean(folder):
    subprocess.run([sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", folder], check=True)
    assert not any("import wiregrad" in file.read_text() for file in folder.glob("*.py"))


@pytest.mark.parametrize("name", assets.examples())
def test_every_example_matches_and_trains_alike(name, target, tmp_path):
    graph = example(name)
    assert_matches(graph, target, tmp_path, 3 if name in LARGE_EXAMPLES else 20)
    assert_clean(tmp_path)


def test_random_graphs(target, tmp_path):
    for seed in range(4):
        for kind, nodes in (("flat", random_nodes(seed)), ("nested", random_structure(seed))):
            assert_matches(document(nodes, optimizer=[RATE]), target, tmp_path, 20, f"{kind}{seed}")
    assert_clean(tmp_path)


def test_loops_of_every_kind(target, tmp_path):
    padded = rnn(xs=np.where(np.arange(3)[:, None, None] < 2, normal(3, 3, 2), np.nan), lengths=[2, 0, 1])
    for number, nodes in enumerate([*LOOPS.values(), padded, generator("argmax"), generator("sample", seed=1)]):
        assert_matches(document(nodes), target, tmp_path, name=f"loop{number}")
    assert_clean(tmp_path)
    short, long = (export(document(rnn(xs=normal(steps, 3, 2))), target).source for steps in (50, 500))
    assert short.count("\n") == long.count("\n")


def test_every_op_and_its_expanded_backward_pass(target, tmp_path):
    nodes = {}
    for declared in (o for o in OPS.values() if o.category and o.samples):
        for number, sample in enumerate(declared.samples[-2:]):
            name = f"{declared.name}{number}"
            nodes |= sample_nodes(declared, sample, name, loss=f"{name}_sin")
    graph = document(nodes | {"L": op("pack", *(name for name in nodes if name.endswith("_sin")))})
    assert_matches(graph, target, tmp_path)
    graph = document(
        {"w": weight(normal(2, 3)), "m": op("max", "w", axis=1), "s": op("sin", "m"), "L": op("mean", "s")}
    )
    expansion = expand_backward(graph)
    graph.apply(expansion.edit.then(edits.update_header(graph, loss=expansion.gradients["w"])))
    assert_matches(graph, target, tmp_path, name="second_order")
    assert_clean(tmp_path)


def test_ties_and_zeros(target, tmp_path):
    nodes = {"z": weight(np.zeros((1, 1, 2, 2))), "b": weight([0, 2])}
    nodes |= {name: op(name, "z") for name in ("relu", "leaky_relu", "elu", "abs", "max", "max_pool2d")}
    nodes |= {name: op(name, "z", "b") for name in ("maximum", "minimum", "pow")}
    assert_matches(document(nodes | {"L": op("pack", *list(nodes)[2:])}), target, tmp_path)


def test_a_node_that_only_untaken_arms_share_does_not_run(target, tmp_path):
    nodes = {"x": weight(-4), "c": given(0), "d": given(0), "root": op("sqrt", "x")}
    nodes |= {"p": op("if", "c", "root", "x"), "q": op("if", "d", "root", "x"), "L": op("mul", "p", "q")}
    assert_matches(document(nodes), target, tmp_path)
    assert_clean(tmp_path)


def test_awkward_labels(target, tmp_path):
    labels = [
        "self",
        "torch",
        "jnp",
        "F",
        "forward",
        "training",
        "weights",
        "key",
        "Model",
        "class",
        "🙂",
        '"\n#',
        "each",
    ]
    nodes, last = {"file": weight(normal(300))}, "file"
    for number, label in enumerate(labels):
        body = {"self": PORT, "w": weight(0.5, label=label), "y": op("mul", "self", "w", label=label)}
        nodes[f"g{number}"], last = group({"self": last}, body, lambda_="y") | {"label": label}, f"g{number}.lambda_"
    assert_matches(document(nodes, last), target, tmp_path, 2)
    assert_clean(tmp_path)


def test_every_rule_and_preset(target, tmp_path):
    nodes = {"a": weight(normal(3)), "b": weight(1, frozen=True), "unused": weight(1), "p": op("mul", "a", "b")}
    nodes["L"] = op("sin", "p")
    for number, chain in enumerate([*PRESETS.values(), *([new_rule(name), RATE] for name in RULES), []]):
        assert_matches(document(nodes, optimizer=list(chain)), target, tmp_path, 20, f"chain{number}")
    own = nodes | {"a": weight(normal(3), optimizer=[new_rule("momentum"), new_rule("clip"), RATE])}
    assert_matches(document(own, optimizer=[new_rule("l2")]), target, tmp_path, 20)
    sparing = [{"rule": "clip_global", "norm": 0.5}, new_rule("adam"), new_rule("l2") | {"spare_biases": True}, RATE]
    nodes_with_matrix = nodes | {"b": weight(normal(2, 3))}
    assert_matches(document(nodes_with_matrix, optimizer=sparing), target, tmp_path, 20, "sparing")
    assert_clean(tmp_path)
    if target == "torch":
        assert "torch.optim.AdamW(" in export(document(nodes, optimizer=list(PRESETS["AdamW"])), target).source


@pytest.mark.parametrize(("kind", "stock"), [("lstm", "nn.LSTM("), ("gru", "nn.GRU("), ("layer_norm", "nn.LayerNorm(")])
def test_layers_become_stock_modules_and_the_batch_is_free(kind, stock, target, tmp_path):
    def network(rows):
        graph = document({"xs": given(normal(4, rows, 3)), "L": op("sin", None)}, optimizer=list(PRESETS["Adam"]))
        graph.apply(edits.insert(graph, "", layers.new_layer(kind, "layer"), (0, 0))[0])
        graph.apply(edits.connect(graph, "layer", "x", "xs"))
        graph.apply(edits.connect(graph, "L", 0, "layer.y" if kind == "layer_norm" else "layer.h"))
        graph.apply(layers.fit_layers(graph).edit)
        return graph

    module = assert_matches(network(1), target, tmp_path, 20)
    loss, _ = module["loss_and_grads"](inputs={"xs": normal(4, 5, 3)})
    assert float(loss) == pytest.approx(trace_of(network(5)).loss)
    assert (stock in export(network(1), target).source) == (target == "torch")
    assert_clean(tmp_path)


def test_float32_stays_float32(target, tmp_path):
    graph = opened("digits_cnn")
    graph.apply(edits.update_header(graph, dtype="float32"))
    loss, grads = load(graph, target, tmp_path)["loss_and_grads"]()
    assert {np.asarray(array).dtype.name for array in (loss, *grads.values())} == {"float32"}


def test_each_node_knows_its_lines(target):
    exported = export(example("circuit"), target)
    lines = exported.source.splitlines()
    assert lines[exported.lines["q"][0] - 1].strip() == "q = x + y"
    if target == "numpy":
        assert lines[exported.lines["q"][1] - 1].strip() == "d_x = d_q  # q = x + y"


def test_the_script_trains_reports_and_its_weights_load_back(target, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["export", "iris", "--to", target, "-o", "iris.py", "--verify"]) == 0
    assert "agrees with the canvas" in capsys.readouterr().out
    printed = subprocess.check_output([sys.executable, "iris.py", "--steps", "200", "--save", "w.npz"], text=True)
    figures = dict(line.split(": ") for line in printed.splitlines())
    assert float(figures["test accuracy"]) >= 0.9
    assert main(["load-weights", "iris", "w.npz", "-o", "back.wg.json"]) == 0
    assert main(["train", "back.wg.json", "--steps", "0"]) == 0
    (losses,) = (line for line in capsys.readouterr().out.splitlines() if line.lower().startswith("loss "))
    assert float(losses.split()[-1]) == pytest.approx(float(figures["test loss"]), rel=1e-3)
    assert main(["load-weights", "digits", "w.npz", "-o", "wrong.wg.json"]) == 1


def test_verify_notices_a_difference_and_a_missing_framework(target, monkeypatch):
    graph = document({"w": weight(1), "L": op("exp", "w")})
    if target == "numpy":
        monkeypatch.setattr(verify.Trace, "weight_gradient", lambda *_: np.array(2.0))
        assert "differs from the canvas: largest difference 0.36" in str(verify.verify(graph, target))
    monkeypatch.setattr(verify.importlib.util, "find_spec", lambda _: None)
    with pytest.raises(verify.NotInstalled, match="is not installed"):
        verify.verify(graph, target)


def test_the_names_of_columns_stay_text_and_out_of_the_script(target, tmp_path):
    names = ["größe", "🙂", 'a"b\\', "right\u202eleft", *(f"a long column name {number}" for number in range(12))]
    with open(tmp_path / "rows.csv", "w", encoding="utf-8", newline="") as table:
        csv.writer(table).writerows([[*names, "y"], *normal(6, len(names) + 1).tolist()])
    nodes = {"data": op("dataset", source=str(tmp_path / "rows.csv")), "w": weight(normal(3, 16, 1))}
    graph = document(nodes | {"p": op("matmul", "data.x", "w"), "L": op("sin", "p")})
    assert assert_matches(graph, target, tmp_path)["FEATURES"] == names
    source = (tmp_path / "exported.py").read_text("utf-8")
    assert (source.isascii(), "long column" in source, "np.array([" in source) == (True, False, False)
