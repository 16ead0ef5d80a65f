"""What an export predicts and scores, against Wiregrad's own figures."""

import subprocess
import sys

import numpy as np
import pytest

from support.graphs import const, document, given, op, trace_of, weight
from support.scripts import classifier, line, load, run_main, trained
from support.structures import PORT, group, normal
from wiregrad.engine.export import TARGETS
from wiregrad.engine.train.predictor import Predictor
from wiregrad.engine.train.scores import Scorer, by_name

pytestmark = pytest.mark.parametrize("target", TARGETS)

FIT = op("cross_entropy", "z", "d.y")
LAYER = {"x": PORT, "V": weight(normal(4, 3)), "p": op("matmul", "x", "V"), "q": op("tanh", "p")}
OTHER = op("dataset", source="curve", batch=5)
GRAPHS = {
    "penalty": classifier(E=FIT, s=op("square", "W"), p=op("sum", "s"), L=op("add", "E", "p")),
    "penalty on a layer's output": classifier(
        g=group({"x": "d.x"}, LAYER, y="q"), m=op("abs", "g.y"), E=FIT, p=op("mean", "g.y"), L=op("add", "E", "p")
    ),
    "weight after the head": classifier(E=FIT, loss=weight(2), L=op("mul", "E", "loss")),
    "constants and inputs": classifier(
        k=given(normal(3)), z=op("mul", "m", "k"), E=FIT, c=const([1, 2]), L=op("mul", "E", "c")
    ),
    "group after the head": classifier(
        E=FIT, g=group({"e": "E"}, {"e": PORT, "r": op("sqrt", "e")}, y="r"), L=op("neg", "g.y")
    ),
    "head in an arm": classifier(E=FIT, c=given(1), s=op("sum", "W"), L=op("if", "c", "E", "s")),
    "head that is only watched": classifier(E=FIT, L=op("square", "W")),
    "rows that mix": classifier(200, c=op("mean", "m", axis=0), z=op("sub", "m", "c")),
    "second dataset in the loss": classifier(a=OTHER, E=FIT, s=op("mean", "a.x"), L=op("add", "E", "s")),
    "second dataset in the answer": classifier(
        a=OTHER, s=op("max", "a.x"), t=op("mul", "b", "s"), z=op("add", "m", "t")
    ),
    "yes or no": classifier(
        d=op("dataset", source="moons", rows=700),
        W=weight(normal(2)),
        b=weight(0),
        L=op("binary_cross_entropy", "z", "d.y"),
    ),
}


def figures_in(printed):
    return {
        what.replace(" ", "_"): float(figure) for what, figure in (text.split(": ") for text in printed.splitlines())
    }


@pytest.mark.parametrize("name", GRAPHS)
def test_predictions_and_scores_are_wiregrad_s(name, target, tmp_path, capsys):
    graph = trained(document(GRAPHS[name]), 3)
    module, predictor = load(graph, target, tmp_path), Predictor(graph)
    assert float(module["loss_and_grads"]()[0]) == pytest.approx(trace_of(graph).loss, rel=1e-12)
    assert tuple(module["FEATURES"]) == predictor.preprocessing.feature_names
    raw = normal(600, len(module["FEATURES"]))
    expected = predictor.outputs(predictor.preprocessing.apply_in_place(raw.copy()))
    np.testing.assert_allclose(module["predict"](module["WEIGHTS"], module["preprocess"](raw)), expected, rtol=1e-9)
    assert run_main(module, "--steps", 0) == 0
    figures, scores = figures_in(capsys.readouterr().out), by_name(Scorer(graph).scores())
    scores = {name: score for name, score in scores.items() if name.partition("_")[2] in ("loss", "accuracy", "rmse")}
    assert {name: figures[name] for name in scores} == pytest.approx(scores, rel=1e-9)
    subprocess.run([sys.executable, "-m", "ruff", "check", "-q", "--isolated", "--no-cache", tmp_path], check=True)


def test_an_answer_that_needs_the_target_is_scored_but_is_no_prediction(target, tmp_path, capsys):
    graph = document(classifier(W=weight(np.zeros((4, 3))), t=op("one_hot", "d.y", classes=3), z=op("add", "m", "t")))
    module = load(graph, target, tmp_path)
    assert "predict" not in module
    assert run_main(module, "--steps", 0) == 0
    figures = figures_in(capsys.readouterr().out)
    assert (figures["test_loss"], figures["test_accuracy"]) == pytest.approx((np.log(1 + 2 / np.e), 1))


def test_rows_are_scaled_before_they_are_rounded_to_float32(target, tmp_path):
    table = "t,y\n" + "".join(f"{1_700_000_000 + second},{second / 2}\n" for second in range(100))
    graph = trained(line(tmp_path, table, dtype="float32"), 200)
    module = load(graph, target, tmp_path)
    rows = module["preprocess"]([[1_700_000_010], [np.nan]])
    fitted = Predictor(graph).preprocessing
    np.testing.assert_array_equal(rows, np.float32([(1_700_000_010 - fitted.shift) / fitted.scale, [0]]), strict=True)
    assert float(module["predict"](module["WEIGHTS"], rows)[0]) == pytest.approx(5, abs=1e-3)
