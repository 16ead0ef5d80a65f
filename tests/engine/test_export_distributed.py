"""The PyTorch script under torchrun, and its choice of a device."""

import os
import socket
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
import torch

from support.graphs import const, document, given, op
from support.scripts import assert_same_weights, classifier, load, run_main, saved_weights, trained
from support.structures import PORT, STEP, group, loop, memory, normal
from wiregrad.api import opened
from wiregrad.engine.export import write_export
from wiregrad.engine.export.model import Model
from wiregrad.engine.export.splitting import splitting
from wiregrad.engine.train.trainer import Trainer
from wiregrad.graph import edits

FIT = op("cross_entropy", "z", "d.y")
PENALTY = {"s": op("square", "W"), "p": op("sum", "s")}
MISSES = {"t": op("one_hot", "d.y", classes=3), "e": op("sub", "z", "t"), "q": op("square", "e")}
HALVING = {"h": memory("half"), "two": const(2), "half": op("div", "h", "two"), "all": op("max", "half")}
HALVING |= {"small": op("less", "all", "two")}
RUNNING_SUM = {"x": STEP, "h": memory("new", start=0), "s": op("add", "h", "x"), "new": op("tanh", "s")}
OTHER = op("dataset", source="iris", batch=4, seed=1)

# Batches of 7 from 120 rows: shares of 3, 2 and 2, and then a last batch of one row for three processes.
SPLIT = {
    "mean": classifier(7),
    "mean and penalty": classifier(7, E=FIT, **PENALTY, L=op("add", "E", "p")),
    "means that weights scale": classifier(
        7, E=FIT, **PENALTY, c=op("mean", "m"), a=op("div", "c", "p"), L=op("sub", "E", "a")
    ),
    "loss that counts as its sum": classifier(4, **MISSES, k=const(0.1), L=op("mul", "q", "k")),
    "mean in a group": classifier(
        7, **MISSES, g=group({"x": "q"}, {"x": PORT, "a": op("mean", "x")}, y="a"), L=op("neg", "g.y")
    ),
    "loop along a row": classifier(
        7, r=loop({"x": "m"}, RUNNING_SUM, {"all": "new"}, axis=1), z=op("add", "r.all", "b")
    ),
    "if on a weight": classifier(7, **PENALTY, n=op("neg", "m"), z=op("if", "p", "m", "n")),
    "second dataset": classifier(7, a=OTHER, o=op("max", "a.x"), t=op("mul", "b", "o"), z=op("add", "m", "t")),
}
WHOLE = {
    "rows less their mean": ("z", classifier(4, c=op("mean", "m", axis=0), z=op("sub", "m", "c"))),
    "softmax over the rows": ("z", classifier(7, z=op("softmax", "m", axis=0))),
    "product of the rows": ("g", classifier(7, t=op("transpose", "m"), g=op("matmul", "t", "m"), L=op("mean", "g"))),
    "largest row": ("L", classifier(7, L=op("max", "z"))),
    "first rows": ("f", classifier(7, f=op("slice", "z", stop=2), L=op("mean", "f"))),
    "root of a mean": ("L", classifier(7, E=FIT, L=op("sqrt", "E"))),
    "product of means": ("L", classifier(7, E=FIT, c=op("mean", "m"), L=op("mul", "E", "c"))),
    "division by a mean": ("L", classifier(7, E=FIT, **PENALTY, L=op("div", "p", "E"))),
    "sum and penalty": ("L", classifier(4, **MISSES, E=op("sum", "m"), **PENALTY, L=op("add", "E", "p"))),
    "sum and mean": ("L", classifier(4, E=FIT, c=op("sum", "m"), L=op("add", "E", "c"))),
    "if on a mean": ("z", classifier(7, c=op("mean", "m"), n=op("neg", "m"), z=op("if", "c", "m", "n"))),
    "until on the rows": (
        "r/all",
        classifier(7, r=loop({"h": "m"}, HALVING | {"end": op("until", "small")}, steps=3), z=op("add", "r.h", "b")),
    ),
    "loop over the rows": (
        "r",
        classifier(7, r=loop({"x": "m"}, RUNNING_SUM, {"all": "new"}), z=op("add", "r.all", "b")),
    ),
    "dropout": ("z", classifier(7, z=op("dropout", "m"))),
    "sample": ("k", classifier(7, k=op("sample", "m"), L=op("cross_entropy", "z", "k"))),
    "a number for each row": ("z", classifier(4, k=given(normal(4, 1)), z=op("mul", "m", "k"))),
    "rows paired with another dataset's": (
        "x",
        classifier(4, a=OTHER, x=op("add", "d.x", "a.x"), m=op("matmul", "x", "W")),
    ),
    "rows paired with columns": ("L", classifier(3, t=op("transpose", "m"), L=op("mse", "m", "t"))),
    "a fixed number of rows": (
        "f",
        classifier(
            4, f=op("reshape", "z", shape=[4, -1]), u=op("softmax", "f"), v=op("square", "u"), L=op("mean", "v")
        ),
    ),
    "gradient of a mean": (
        "g",
        classifier(7, one=const(1), g=op("backward", "one", "z", of="mean"), v=op("mul", "g", "z"), L=op("mean", "v")),
    ),
    "batches of one row": ("d", classifier(1)),
}
DRIVER = """
import os, runpy, sys
import numpy as np
for script in sys.argv[1:]:
    weights, losses = runpy.run_path(script)["train"](19)
    np.savez(f"{script}.{os.environ['RANK']}.npz", losses=losses, **{f"./{name}": w for name, w in weights.items()})
sys.argv = ["iris.py", "--steps", "20", "--save", "iris.npz"]
runpy.run_path("iris.py", run_name="__main__")

script = runpy.run_path("iris.py")["main"].__globals__
batch = script["batch"]
def batch_or_stop(step):
    if step == 4 and os.environ["RANK"] == "2":
        script["signal"].raise_signal(script["signal"].SIGTERM)
    return batch(step)
script["batch"], sys.argv = batch_or_stop, ["iris.py", "--save", "stopped.npz"]
try:
    script["main"]()
except SystemExit as stop:
    assert stop.code == 130
script["dist"].destroy_process_group()
assert not [task for task in os.listdir("/proc/self/task") if "gloo" in open(f"/proc/self/task/{task}/comm").read()]
"""


def example(name):
    graph = opened(name)
    graph.apply(edits.update_header(graph, dtype="float64"))
    return graph


@pytest.mark.parametrize("name", ["spirals", "iris", "digits_cnn", "reverse"])
def test_the_batches_of_ordinary_networks_are_split(name):
    assert splitting(Model(example(name))).obstacle == ""


@pytest.mark.parametrize("name", WHOLE)
def test_the_node_that_needs_a_whole_batch_is_named(name):
    culprit, nodes = WHOLE[name]
    assert splitting(Model(document(nodes))).obstacle.startswith(f"node '{culprit}': ")


def test_three_processes_on_loopback_reach_the_weights_of_one(tmp_path):
    assert [name for name, nodes in SPLIT.items() if splitting(Model(document(nodes))).obstacle] == []
    graphs = {name: document(nodes) for name, nodes in SPLIT.items()}
    graphs |= {name: document(WHOLE[name][1]) for name in ("rows less their mean", "sum and penalty", "dropout")}
    for name, graph in {**graphs, "iris": example("iris")}.items():
        write_export(graph, "torch", tmp_path / f"{name}.py")
    (tmp_path / "driver.py").write_text(DRIVER)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=3", "--master-addr=127.0.0.1", f"--master-port={port}"]
    command = [sys.executable, *torchrun, "driver.py", *(f"{name}.py" for name in graphs)]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True, timeout=300)
    for name, graph in graphs.items():
        trainer = Trainer(graph)
        losses = [trainer.step() for _ in range(19)]
        for rank in (0, 2):
            assert_same_weights(saved_weights(file := tmp_path / f"{name}.py.{rank}.npz"), trained(graph, 19))
            np.testing.assert_allclose(np.load(file)["losses"], losses, rtol=1e-8, err_msg=name)
    assert printed.count("test accuracy") == 1
    assert_same_weights(saved_weights(tmp_path / "iris.npz"), trained(example("iris"), 20))
    assert_same_weights(saved_weights(tmp_path / "stopped.npz"), trained(example("iris"), 5))


def test_where_no_batch_can_be_split_the_first_process_trains_alone_and_says_why(tmp_path, monkeypatch, capsys):
    graph = document(WHOLE["rows less their mean"][1])
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank in (1, 0):
        monkeypatch.setenv("RANK", str(rank))
        assert run_main(load(graph, "torch", tmp_path), "--steps", 5, "--save", tmp_path / f"{rank}.npz") == 0
    assert capsys.readouterr().err.count("node 'z': it brings a figure of the whole batch to each row") == 1
    assert not (tmp_path / "1.npz").exists()
    assert_same_weights(saved_weights(tmp_path / "0.npz"), trained(graph, 5))


@pytest.mark.parametrize(
    ("gpus", "has_mps", "dtype", "processes", "device", "backend"),
    [
        (0, False, "float32", 1, "cpu", None),
        (0, False, "float32", 4, "cpu", "gloo"),
        (2, False, "float64", 1, "cuda:0", None),
        (4, False, "float32", 4, "cuda:3", "nccl"),
        (2, False, "float32", 4, "cuda:1", "gloo"),
        (0, True, "float32", 1, "mps", None),
        (0, True, "float64", 1, "cpu", None),
        (0, True, "float32", 2, "cpu", "gloo"),
    ],
)
def test_the_last_process_chooses_among_pretended_devices(
    gpus, has_mps, dtype, processes, device, backend, tmp_path, monkeypatch
):
    for name, number in {"WORLD_SIZE": processes, "RANK": processes - 1}.items():
        monkeypatch.setenv(name, str(number))
        monkeypatch.setenv(f"LOCAL_{name}", str(number))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: has_mps)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    monkeypatch.setattr(torch.distributed, "init_process_group", joining := mock.Mock())
    module = load(document(classifier(), dtype=dtype), "torch", tmp_path)
    chosen = module["choose_device"]()
    own = chosen if backend == "nccl" else None
    assert (str(chosen), joining.call_args_list) == (device, [mock.call(backend, device_id=own)] * bool(backend))
    assert not torch.backends.cudnn.allow_tf32


def test_the_loss_leaves_no_tensor_behind_on_the_cpu(tmp_path):
    nodes = classifier(k=const([1, 2, 3]), **MISSES, v=op("mul", "q", "k"), E=FIT, L=op("add", "v", "E"))
    module = load(document(nodes), "torch", tmp_path)
    assert "criterion" in module
    assert module["loss_of"](module["build"]().to("meta"), module["as_tensors"](module["INPUTS"], "meta")).is_meta
