"""PyTorch as the reference: its own kernels and its own autodiff."""

import numpy as np
import torch

from wiregrad.engine.ir.kernels import EXPORT_HELPERS
from wiregrad.engine.ir.settings import check_settings
from wiregrad.engine.ops import OPS


def call(op, tensors, settings):
    ports = {op.ports[0]: list(tensors)} if op.variadic else dict(zip(op.ports, tensors, strict=True))
    names = {"np": np, "torch": torch, "F": torch.nn.functional}
    for source in EXPORT_HELPERS["torch"].values():
        exec(source, names)
    return eval(op.spelling("torch", **settings), names | ports | settings)


def run_flat(document):
    """Each node of a flat document as a tensor, after the backward pass."""
    tensors = {}
    for name in document.schedule():
        node = document.nodes[name]
        if node.value is not None:
            tensors[name] = torch.tensor(node.value, requires_grad=node.op != "const")
        else:
            settings = check_settings(node.op, OPS[node.op].settings, node.settings)
            tensors[name] = call(OPS[node.op], [tensors[source] for _, source in node.wires()], settings).clone()
            if tensors[name].requires_grad:
                tensors[name].retain_grad()
    tensors[document.header.loss].sum().backward()
    return tensors
