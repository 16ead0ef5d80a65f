"""What each kind of network has to show, and that the examples show something."""

import numpy as np
import pytest

from support.layered import settled, train
from wiregrad.api import opened
from wiregrad.editor.core.run.gallery import gallery_of, on_a_plane
from wiregrad.engine.authoring import sources
from wiregrad.engine.lowering import lower
from wiregrad.engine.train.generative import Generative
from wiregrad.engine.train.predictor import Predictor


def gallery(graph, predictor=None):
    lowered = lower(graph)
    return gallery_of(lowered.datasets["data"].dataset, Generative(graph, lowered, "data"), predictor)


@pytest.mark.parametrize(
    ("name", "cards"),
    [
        ("vae", ["samples", "reconstructions", "latent"]),
        ("gan", ["samples"]),
        ("diffusion", ["samples"]),
        ("resnet", []),
        ("forecast", []),
    ],
)
def test_a_network_is_known_by_its_wiring(name, cards):
    assert gallery(opened(name)).cards == cards


def test_a_text_network_writes():
    graph = opened("gpt")
    shown = gallery(graph, Predictor(graph))
    assert (shown.cards, len(shown.text)) == (["text"], 180)


def test_an_autoencoder_shows_its_own_codes_and_copies():
    graph = settled(
        {
            "data": {"op": "dataset", "source": "iris", "batch": 7},
            "code": {"op": "dense", "in": ["data.x"], "units": 2, "bias": False},
            "copy": {"op": "dense", "in": ["code"], "units": 4, "bias": False},
            "L": {"op": "mse", "in": ["copy", "data.x"]},
        }
    )
    graph.apply(sources.assign(graph, "code/W", np.eye(4, 2)))
    graph.apply(sources.assign(graph, "copy/W", 2 * np.eye(2, 4)))
    shown = gallery(graph)
    assert shown.cards == ["reconstructions", "latent"]
    np.testing.assert_allclose(shown.latent, shown.x[:, :2])
    np.testing.assert_allclose(shown.reconstructions, shown.x * [2, 2, 0, 0])


@pytest.mark.slow
@pytest.mark.parametrize(("name", "steps"), [("vae", 150), ("gan", 400), ("diffusion", 150)])
def test_samples_come_to_look_like_digits_and_differ_from_each_other(name, steps):
    def distances(shown):
        """From each sample to the nearest real digit."""
        return ((shown.samples[:, None] - shown.x[None]) ** 2).mean(axis=2).min(axis=1)

    graph = opened(name)
    before = gallery(graph)
    train(graph, steps)
    after = gallery(graph)
    assert distances(after).mean() < distances(before).mean() / 3
    assert after.samples.std(axis=0).mean() > 0.03


def test_many_axes_are_drawn_along_the_two_that_vary_most():
    points = np.random.default_rng(0).normal(size=(500, 4)) * [0.1, 5, 0.1, 2]
    np.testing.assert_allclose(on_a_plane(points, points), (points - points.mean(axis=0))[:, [1, 3]], atol=0.5)
