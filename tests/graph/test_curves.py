import json

import numpy as np
import pytest

from wiregrad.graph import reading, writing
from wiregrad.graph.curves import MOST_POINTS, Curve
from wiregrad.graph.errors import WiregradError


def test_new_values_replace_the_old_from_their_step_on():
    curve = Curve().extended(5, [4, 3, 2]).extended(6, [9])
    assert (curve.steps.tolist(), curve.values.tolist()) == ([5, 6], [4, 9])


def test_a_million_steps_keep_their_ends_and_spikes_in_few_points_however_they_came():
    losses = 1 / np.arange(1, 1_000_001)
    losses[123_456], losses[777_777] = 50, -50
    curve = Curve()
    for first in range(0, len(losses), 2500):
        curve = curve.extended(first, losses[first : first + 2500]).thinned()
        assert len(curve.steps) <= MOST_POINTS
    assert {0, 123_456, 777_777, 999_999} <= set(curve.steps)
    assert np.array_equal(curve.values, losses[curve.steps])
    assert 0 < np.diff(curve.steps).min() <= np.diff(curve.steps).max() < 15_000
    assert np.array_equal(curve.steps, Curve().extended(0, losses).thinned().steps)


def with_curve(curve):
    return reading.loads(json.dumps({"wiregrad": 1, "nodes": {}, "curves": {"train_loss": curve}}))


def test_a_curve_survives_saving_exactly():
    curve = {"steps": [0, 8, 16], "values": [0.1 + 0.2, "inf", 1e-300]}
    assert json.loads(writing.dumps(with_curve(curve)))["curves"] == {"train_loss": curve}


@pytest.mark.parametrize(
    ("steps", "values"),
    [([0, 1], [1]), ([1, 0], [1, 2]), ([0, 0], [1, 2]), ([0.5], [1]), ([-1], [1]), ([0], [[1]]), ([0], ["x"]), (0, 0)],
)
def test_a_damaged_curve_is_named(steps, values):
    with pytest.raises(WiregradError, match="curve 'train_loss'"):
        with_curve({"steps": steps, "values": values})
