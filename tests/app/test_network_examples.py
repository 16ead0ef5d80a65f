import pytest

from wiregrad.api import opened
from wiregrad.engine.train.scores import Scorer
from wiregrad.engine.train.trainer import Trainer


@pytest.mark.parametrize(
    ("name", "steps", "least"),
    [
        ("spirals", 1000, 0.97),
        ("iris", 300, 0.9),
        ("digits", 500, 0.96),
        ("digits_cnn", 400, 0.97),
        ("reverse", 300, 0.99),
    ],
)
def test_a_network_starts_untrained_and_learns(name, steps, least):
    document = opened(name)
    scorer, trainer = Scorer(document), Trainer(document)
    assert document.header.step == 0
    assert scorer.score("test").figures["accuracy"] < 0.7
    for _ in range(steps):
        trainer.step()
    assert Scorer(trainer.snapshot().applied_to(document)).score("test").figures["accuracy"] >= least
