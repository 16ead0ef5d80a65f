import numpy as np
import pytest

from wiregrad import assets
from wiregrad.api import opened
from wiregrad.engine.lowering import lower
from wiregrad.graph.document import Document
from wiregrad.graph.node import Node


@pytest.mark.parametrize(
    ("a", "b", "warns"),
    [
        ((4, 1), (4,), True),
        ((4,), (4, 1), True),
        ((2, 4, 1), (2, 4), False),
        ((4, 4, 1), (4, 4), True),
        ((4, 1), (1, 4), False),
        ((1, 4), (4,), False),
        ((4, 4), (4,), False),
        ((4, 1), (1,), False),
        ((1, 1), (1,), False),
    ],
)
def test_only_an_accidental_crossing_is_warned_of(a, b, warns):
    nodes = {"a": Node("input", value=np.ones(a)), "b": Node("input", value=np.ones(b))}
    lowered = lower(Document({**nodes, "gap": Node("sub", {0: "a", 1: "b"})}))
    assert ("gap" in lowered.warnings) == warns
    assert not (warns and lowered.faults)


def test_no_example_is_warned_of():
    assert [name for name, file in assets.examples().items() if lower(opened(file)).warnings] == []
