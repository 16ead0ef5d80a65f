import numpy as np
import pytest
import torch

from support.graphs import document, op, weight
from support.structures import normal
from wiregrad.engine.ops import optimizers
from wiregrad.engine.train.trainer import Trainer, TrainingStopped
from wiregrad.graph import edits, reading, writing

optim, schedules = torch.optim, torch.optim.lr_scheduler
RATE = {"rule": "learning_rate", "rate": 0.01}
# The second is larger than one run of the updater's flat buffer.
STARTS = {"a": normal(3), "b": normal(200, 180), "c": normal()}
NODES = {name: weight(start) for name, start in STARTS.items()} | {f"sin_{n}": op("sin", n) for n in STARTS}
NODES["L"] = op("pack", *(f"sin_{name}" for name in STARTS))


def rule(name, **settings):
    return {"rule": name, **settings}


def trained(graph, steps):
    trainer = Trainer(graph)
    for _ in range(steps):
        trainer.step()
    graph.apply(trainer.snapshot().edit(graph))
    return graph


@pytest.mark.parametrize(
    ("chain", "peer", "schedule"),
    [
        (optimizers.PRESETS["SGD with momentum"], lambda w: optim.SGD(w, 0.01, 0.9), None),
        ([rule("momentum", beta=0.5, nesterov=True), RATE], lambda w: optim.SGD(w, 0.01, 0.5, nesterov=True), None),
        ([rule("adagrad"), RATE], lambda w: optim.Adagrad(w, 0.01), None),
        ([rule("rmsprop", eps=0.1), RATE], lambda w: optim.RMSprop(w, 0.01, eps=0.1), None),
        (
            [rule("l2", strength=0.1), rule("adam", eps=0.1), RATE],
            lambda w: optim.Adam(w, 0.01, eps=0.1, weight_decay=0.1),
            None,
        ),
        (optimizers.PRESETS["AdamW"], lambda w: optim.AdamW(w, 0.01), None),
        (
            [RATE, rule("step_decay", every=3, factor=0.5)],
            lambda w: optim.SGD(w, 0.01),
            lambda o: schedules.StepLR(o, 3, 0.5),
        ),
        (
            [RATE, rule("cosine_decay", steps=9)],
            lambda w: optim.SGD(w, 0.01),
            lambda o: schedules.CosineAnnealingLR(o, 9),
        ),
        (
            [RATE, rule("warmup", steps=4)],
            lambda w: optim.SGD(w, 0.01),
            lambda o: schedules.LinearLR(o, 0.25, total_iters=3),
        ),
    ],
)
def test_chains_match_pytorch(chain, peer, schedule):
    tensors = {name: torch.tensor(start, requires_grad=True) for name, start in STARTS.items()}
    optimizer = peer(tensors.values())
    scheduler = schedule and schedule(optimizer)
    for _ in range(8):
        optimizer.zero_grad()
        sum(tensor.sin().sum() for tensor in tensors.values()).backward()
        optimizer.step()
        if scheduler:
            scheduler.step()
    graph = trained(document(NODES, optimizer=list(chain)), 8)
    for name, tensor in tensors.items():
        np.testing.assert_allclose(graph.nodes[name].value, tensor.detach(), rtol=1e-10, atol=1e-14)


def test_clip_takes_each_weight_on_its_own():
    graph = trained(document(NODES, optimizer=[rule("clip", norm=2)]), 1)
    lengths = {name: np.linalg.norm(np.ravel(graph.nodes[name].value - start)) for name, start in STARTS.items()}
    assert lengths == pytest.approx({"a": np.linalg.norm(np.cos(STARTS["a"])), "b": 2, "c": np.cos(STARTS["c"])})


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", optimizers.RULES)
def test_a_resumed_run_equals_an_unbroken_one(name, dtype):
    def fresh():
        return document(NODES, optimizer=[optimizers.new_rule(name), rule("momentum"), RATE], dtype=dtype)

    resumed = trained(reading.loads(writing.dumps(trained(fresh(), 3))), 3)
    assert writing.dumps(resumed) == writing.dumps(trained(fresh(), 6))
    assert len(optimizers.chain_formula(resumed.header.optimizer).splitlines()) >= 6


def test_adam_added_midway_starts_its_own_count():
    graph = trained(document({"w": weight(1), "L": op("neg", "w")}, optimizer=[RATE]), 5)
    graph.apply(edits.update_header(graph, optimizer=(rule("adam"), RATE)))
    assert trained(graph, 1).nodes["w"].value == pytest.approx(1.06)


def test_a_refused_step_leaves_the_optimizers_memory_too():
    trainer = Trainer(
        document({"w": weight(1), "L": op("sqrt", "w")}, optimizer=[rule("momentum"), rule("learning_rate", rate=2)])
    )
    trainer.step()
    with pytest.raises(TrainingStopped) as stop:
        trainer.step()
    assert (stop.value.path, trainer.snapshot().states["w"]["momentum.velocity"]) == ("L", 0.5)


def test_global_clipping_and_a_decay_that_spares_biases_are_pytorchs():
    starts = STARTS | {"channels": normal(4, 1, 1), "column": normal(4, 1), "frozen": normal(5)}
    nodes = {name: weight(start, frozen=name == "frozen") for name, start in starts.items()}
    nodes |= {f"sin_{name}": op("sin", name) for name in starts} | {"L": op("pack", *(f"sin_{n}" for n in starts))}
    chain = [rule("clip_global", norm=2), rule("momentum"), rule("l2", strength=0.5, spare_biases=True), RATE]
    graph = trained(document(nodes, optimizer=chain), 4)
    tensors = {name: torch.tensor(start, requires_grad=True) for name, start in starts.items() if name != "frozen"}
    optimizer = optim.SGD(tensors.values(), lr=0.01, momentum=0.9)
    for _ in range(4):
        optimizer.zero_grad()
        sum(tensor.sin().sum() for tensor in tensors.values()).backward()
        torch.nn.utils.clip_grad_norm_(tensors.values(), 2)
        for name in ("b", "column"):
            tensors[name].data *= 1 - 0.01 * 0.5
        optimizer.step()
    for name, tensor in tensors.items():
        np.testing.assert_allclose(graph.nodes[name].value, tensor.detach(), atol=1e-9, err_msg=name)
