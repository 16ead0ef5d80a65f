"""`--verify` runs the files that were written, and lets no missing gradient pass."""

import numpy as np
import pytest

from support.graphs import const, document, op, trace_of, weight
from support.scripts import classifier
from wiregrad.engine.export import verify as verifying
from wiregrad.engine.export import write_export
from wiregrad.engine.export.verify import verify


def verdict_with(graph, folder, addition):
    """Of the NumPy export, with some lines added to its end."""
    write_export(graph, "numpy", script := folder / "m.py")
    script.write_text(f"{script.read_text()}\nloss, grads = loss_and_grads()\n{addition}\n")
    return verify(graph, "numpy", script)


@pytest.mark.parametrize("given", ["{}", '{"w": None}', '{"w": 0 * grads["w"]}'])
def test_a_faint_gradient_must_be_there(given, tmp_path):
    graph = document({"w": weight([1, 2]), "k": const(2e-7), "L": op("mul", "w", "k")}, dtype="float32")
    verdict = verdict_with(graph, tmp_path, f"loss_and_grads = lambda: (loss, {given})")
    assert not verdict.agrees
    assert "only one of them has the gradient of 'w'" in str(verdict)


def test_a_gradient_that_the_canvas_lacks_must_be_zeros_of_the_right_shape(tmp_path, monkeypatch):
    graph = document({"w": weight(1e-9), "unused": weight([1, 2]), "L": op("square", "w")})
    assert verify(graph, "numpy").agrees
    assert not verdict_with(graph, tmp_path, 'loss_and_grads = lambda: (loss, grads | {"unused": 0.0})').agrees
    monkeypatch.setattr(verifying.Trace, "weight_gradient", lambda *_: None)
    assert not verify(graph, "numpy").agrees


def test_rounding_does_not_count_as_a_gradient(tmp_path):
    # A number that is added to every score changes no probability.
    loss = {"E": op("cross_entropy", "z", "d.y"), "k": const(1e4), "L": op("mul", "E", "k")}
    graphs = (document(classifier(b=weight(tenths / 10), **loss)) for tenths in range(1, 30))
    graph = next(graph for graph in graphs if abs(trace_of(graph).node("b").grad) > 1e-14)
    verdict = verdict_with(graph, tmp_path, 'loss_and_grads = lambda: (loss, grads | {"b": np.zeros(())})')
    assert verdict.agrees
    assert (verdict.place, verdict.difference > np.finfo(float).eps) == ("the gradient of 'b'", True)


def test_predictions_are_compared_too(tmp_path):
    verdict = verdict_with(document(classifier()), tmp_path, "predict = lambda weights, rows: rows[:, :3]")
    assert (verdict.agrees, verdict.place) == (False, "the prediction")
