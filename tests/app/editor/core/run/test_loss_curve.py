import numpy as np

from wiregrad.editor.core.run.loss_curve import MOST_POINTS, LossCurve


def test_new_losses_replace_the_old_from_their_step_on():
    curve = LossCurve().extended(5, [4, 3, 2]).extended(6, [9])
    assert (curve.steps.tolist(), curve.losses.tolist()) == ([5, 6], [4, 9])


def test_a_million_steps_keep_their_ends_and_spikes_in_few_points():
    losses = 1 / np.arange(1, 1_000_001)
    losses[123_456], losses[777_777] = 50, -50
    curve = LossCurve()
    for first in range(0, len(losses), 2500):
        curve = curve.extended(first, losses[first : first + 2500])
        assert len(curve.steps) <= MOST_POINTS
    assert {0, 123_456, 777_777, 999_999} <= set(curve.steps)
    assert np.array_equal(curve.losses, losses[curve.steps])
    assert 0 < np.diff(curve.steps).min() <= np.diff(curve.steps).max() < 15_000
