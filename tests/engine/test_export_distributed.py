import os
import socket
import subprocess
import sys

import numpy as np

from wiregrad import assets
from wiregrad.engine.export import write_export
from wiregrad.engine.training import Trainer
from wiregrad.graph import edits, reading


def test_two_processes_on_loopback_equal_one_on_the_same_batches(tmp_path):
    graph = reading.read(assets.examples()["iris"])
    (dataset,) = (path for path, node in graph.nodes.items() if node.op == "dataset")
    # 120 training rows in batches of 17: shares of 9 and 8 rows, and a last batch of one row for two processes.
    graph.apply(edits.configure(graph, dataset, batch=17, test=0.2).then(edits.update_header(graph, dtype="float64")))
    write_export(graph, "torch", tmp_path / "iris.py")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    command = [sys.executable, *torchrun, "iris.py", "--steps", "20", "--save", "both.npz"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True, timeout=300)
    assert printed.count("test accuracy") == 1
    trainer = Trainer(graph)
    for _ in range(20):
        trainer.step()
    with np.load(tmp_path / "both.npz") as both:
        for path, weight in trainer.snapshot().weights.items():
            np.testing.assert_allclose(both[f"./{path}"], weight, rtol=1e-7, atol=1e-10)
