"""The workloads as PyTorch's users would write them, starting from the same weights."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from benchmarks.workloads import Gpt, LeNet, Mlp, Rnn


def _loaded(module, weight, bias):
    module.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias).ravel()})
    return module


def _linear(weight, bias):
    return _loaded(nn.Linear(*weight.shape), weight.T, bias)


def _dense(w, name):
    return _linear(w[f"{name}/W"], w[f"{name}/b"])


def _norm(w, name):
    return _loaded(nn.LayerNorm(len(w[f"{name}/b"])), w[f"{name}/gain"], w[f"{name}/b"])


def _mlp(work, w):
    modules = []
    for i in range(work.depth):
        modules += [_linear(w[f"W{i}"], w[f"b{i}"]), nn.Tanh() if work.activation == "tanh" else nn.ReLU()]
    return nn.Sequential(*modules[:-1])


def _lenet(work, w):
    modules = []
    for name, conv in (("c1", nn.Conv2d(1, 6, 5, padding=2)), ("c2", nn.Conv2d(6, 16, 5))):
        modules += [_loaded(conv, w[f"{name}/K"], w[f"{name}/b"]), nn.ReLU(), nn.MaxPool2d(2)]
    head = [_dense(w, "d1"), nn.ReLU(), _dense(w, "d2"), nn.ReLU(), _dense(w, "d3")]
    return nn.Sequential(*modules, nn.Flatten(), *head)


class _Block(nn.Module):
    def __init__(self, w, name, heads):
        super().__init__()
        self.heads, self.norm = heads, _norm(w, f"{name}/attention_norm")
        self.qkv = _linear(*(np.concatenate([w[f"{name}/attention/{x}_{y}"] for y in "qkv"], -1) for x in "Wb"))
        self.out = _linear(w[f"{name}/attention/W_out"], w[f"{name}/attention/b_out"])
        layers = _dense(w, f"{name}/widen"), nn.GELU("tanh"), _dense(w, f"{name}/narrow")
        self.mlp = nn.Sequential(_norm(w, f"{name}/dense_norm"), *layers)

    def forward(self, x):
        rows, time, width = x.shape
        q, k, v = (
            each.view(rows, time, self.heads, -1).transpose(1, 2) for each in self.qkv(self.norm(x)).split(width, 2)
        )
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).reshape(rows, time, width))
        return x + self.mlp(x)


class _Gpt(nn.Module):
    def __init__(self, work, w):
        super().__init__()
        self.table = nn.Embedding.from_pretrained(torch.tensor(w["b0/table"]), freeze=False)
        self.places = nn.Parameter(torch.tensor(w["b0/places"]))
        blocks = (_Block(w, f"b{i + 1}", work.heads) for i in range(work.depth))
        self.rest = nn.Sequential(*blocks, _norm(w, "norm"), _dense(w, "head"))

    def forward(self, x):
        return self.rest(self.table(x) + self.places)


class _Rnn(nn.Module):
    def __init__(self, w):
        super().__init__()
        self.rnn = nn.RNN(*w["U"].shape)
        state = {"weight_ih_l0": w["U"].T, "weight_hh_l0": w["V"].T, "bias_ih_l0": w["b"], "bias_hh_l0": 0 * w["b"]}
        self.rnn.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
        self.rnn.bias_hh_l0.requires_grad_(False)

    def forward(self, x):
        return self.rnn(x)[0].square().mean()


class _Classifier(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, x, y):
        return functional.cross_entropy(self.network(x).flatten(0, -2), y.flatten())


def with_loss(work):
    """A module that gives the loss, and its arguments."""
    if isinstance(work, Rnn):
        return _Rnn(work.weights), [torch.tensor(work.x)]
    network = {Mlp: _mlp, LeNet: _lenet, Gpt: _Gpt}[type(work)](work, work.weights)
    return _Classifier(network), [torch.tensor(work.x), torch.tensor(work.y)]
