"""Trainers that keep to one back end from their first step."""

import numpy as np
import pytest

from wiregrad.engine.backends.native import jit
from wiregrad.engine.train import warm_up
from wiregrad.engine.train.trainer import Trainer, TrainingStopped

VECTORS = {"16 bytes": (16, 16), "32 bytes": (32, 16), "64 bytes": (64, 32)}
"""With their registers. LLVM splits those that are wider than this machine's."""


def with_vectors(number):
    size, registers = [*VECTORS.values()][number % len(VECTORS)]
    return jit.host()._replace(vector_bytes=size, registers=registers)


def on_numpy(graph):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jit, "is_installed", lambda: False)
        return Trainer(graph)


def native(graph, target=None, **options):
    target = target or jit.host()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(warm_up, "steps_on_numpy", lambda *_: 0)
        patch.setattr(jit, "host", lambda: target)
        trainer = Trainer(graph, **options)
        trainer._warm_up.has_compiled(None)
    assert trainer._warm_up.steps
    return trainer


def calls_to_numpy(trainer):
    return [call.function for call, _ in trainer._warm_up.steps._machine._calls.values()]


def outcome(trainer, count):
    losses = []
    try:
        while len(losses) < count:
            losses += trainer.steps(count - len(losses))
    except TrainingStopped as stop:
        return losses, str(stop)
    return losses, None


def assert_agrees(trainer, graph, steps=5, may_give_way=False):
    """With the interpreter. A step that it takes must be the trainer's own work, and not handed down."""
    interpreted, handed_down = Trainer(graph, compiled=False), []
    real = getattr(trainer, slower := "_numpy_step" if trainer._warm_up else "_interpret")
    setattr(trainer, slower, lambda: handed_down.append(loss := real()) or loss)
    (losses, stop), (expected, expected_stop) = outcome(trainer, steps), outcome(interpreted, steps)
    close = {"rtol": 1e-9, "atol": 1e-10} if graph.header.dtype == "float64" else {"rtol": 2e-3, "atol": 1e-5}
    assert stop == expected_stop
    assert may_give_way or stop or not handed_down
    np.testing.assert_allclose(losses, expected, **close)
    ours, theirs = trainer.snapshot(), interpreted.snapshot()
    for path, value in theirs.weights.items():
        np.testing.assert_allclose(ours.weights[path], value, err_msg=path, **close)
        for name, kept in theirs.states[path].items():
            np.testing.assert_allclose(ours.states[path][name], kept, err_msg=f"{path} {name}", **close)
