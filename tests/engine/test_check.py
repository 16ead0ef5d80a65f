import numpy as np
import pytest

from support.graphs import const, document, op, weight
from wiregrad.engine.ops import OPS
from wiregrad.engine.run.check import check_gradients


def verdicts(nodes, **header):
    return {finding.path: finding.verdict for finding in check_gradients(document(nodes, **header))}


@pytest.mark.parametrize("size", [1, 500])
@pytest.mark.parametrize("error", [1.001, -1, 0])
def test_a_wrong_rule_is_caught(size, error, monkeypatch):
    nodes = {"w": weight(np.linspace(0.1, 1, size)), "L": op("exp", "w")}
    assert verdicts(nodes, dtype="float32") == {"w": "agrees"}
    monkeypatch.setitem(vars(OPS["exp"]), "rules", (lambda g, out, x: g * out * error,))
    assert verdicts(nodes) == {"w": "differs"}


def test_kinks_stopped_gradients_and_infinities_are_no_faults():
    assert verdicts({"w": weight(0), "L": op("relu", "w")}) == {"w": "kink"}
    assert verdicts({"w": weight(2), "s": op("stop_gradient", "w"), "L": op("mul", "s", "w")}) == {"w": "agrees"}
    assert verdicts({"w": weight(1), "c": const(1), "L": op("greater", "w", "c")}) == {"w": "agrees"}
    assert verdicts({"w": weight(0), "L": op("log", "w")}) == {"w": "not checkable"}
