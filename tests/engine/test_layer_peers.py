"""Each layer against PyTorch's own module, in outputs, gradients and state, and in the three exports."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from support.graphs import const, given, op
from support.layered import assert_exports_alike, settled, train
from support.structures import normal
from wiregrad.engine.authoring import layers, sources
from wiregrad.engine.export import TARGETS
from wiregrad.engine.run.trace import Plan, Trace


class Case(NamedTuple):
    kind: str
    settings: dict
    inputs: dict
    make: Callable
    weights: Callable = lambda module: {}
    """The module's tensors, in our layout and by our names."""
    call: Callable = lambda module, *inputs: module(*inputs)
    stock: str = ""
    """What the PyTorch export must hold."""


def within(prefix, weights):
    return {f"{prefix}/{name}": tensor for name, tensor in weights.items()}


def biased(module, **weights):
    return weights | ({} if getattr(module, "bias", None) is None else {"b": module.bias})


def linear(module):
    return biased(module, W=module.weight.T)


def conv(module):
    return biased(module, K=module.weight)


def norm(module):
    has_state = getattr(module, "running_mean", None) is not None
    state = {"running_mean": module.running_mean, "running_variance": module.running_var} if has_state else {}
    return biased(module, gain=module.weight) | state


def attention(module):
    apart = module.q_proj_weight, module.k_proj_weight, module.v_proj_weight
    matrices = apart if module.in_proj_weight is None else module.in_proj_weight.chunk(3)
    found = {f"W_{name}": matrix.T for name, matrix in zip("qkv", matrices, strict=True)}
    if module.in_proj_bias is not None:
        found |= dict(zip(("b_q", "b_k", "b_v"), module.in_proj_bias.chunk(3), strict=True))
        found["b_out"] = module.out_proj.bias
    return found | {"W_out": module.out_proj.weight.T}


def transformer(module):
    parts = {"attention_norm": norm(module.norm1), "attention": attention(module.self_attn)}
    if hasattr(module, "multihead_attn"):
        parts |= {"cross_norm": norm(module.norm2), "cross": attention(module.multihead_attn)}
    parts |= {"dense_norm": norm(getattr(module, "norm3", module.norm2))}
    parts |= {"widen": linear(module.linear1), "narrow": linear(module.linear2)}
    return {name: tensor for part, weights in parts.items() for name, tensor in within(part, weights).items()}


class BasicBlock(nn.Module):
    def __init__(self, inputs, channels, stride):
        super().__init__()
        stages = {"first": (inputs, 3, stride), "second": (channels, 3, 1)}
        stages |= {"shortcut": (inputs, 1, stride)} if stride > 1 else {}
        for name, (size, side, step) in stages.items():
            filters = nn.Conv2d(size, channels, side, step, side // 2, bias=False)
            self.add_module(name, nn.Sequential(filters, nn.BatchNorm2d(channels)))

    def forward(self, x):
        return (self.second(self.first(x).relu()) + getattr(self, "shortcut", nn.Identity())(x)).relu()

    def weights(self):
        pairs = [
            within(name, conv(stage[0])) | within(f"{name}_norm", norm(stage[1]))
            for name, stage in self.named_children()
        ]
        return {name: tensor for pair in pairs for name, tensor in pair.items()}


def heads(count, **options):
    return lambda: nn.MultiheadAttention(6, count, batch_first=True, **options)


def attending(**masks):
    return lambda module, x: module(x, x, x, **masks)[0]


def with_rotary(module, x):
    """As complex numbers, which is how the paper has it."""
    q, k, v = (part.unflatten(-1, (2, 4)).transpose(1, 2) for part in F.linear(x, module.in_proj_weight).chunk(3, -1))
    turn = torch.exp(1j * torch.arange(4.0).double()[:, None] / torch.tensor([1, 100]))
    q, k = (torch.view_as_real(torch.complex(*each.chunk(2, -1)) * turn).flatten(-2) for each in (q, k))
    return module.out_proj(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(-2))


def with_sinusoids(module, x):
    angles = torch.arange(4.0).double()[:, None] / 10000 ** (torch.arange(0, 6, 2).double() / 6)
    return x + torch.stack([angles.sin(), angles.cos()], -1).flatten(-2)


IMAGES, SIGNALS, SEQUENCES = {"x": normal(2, 4, 6, 7)}, {"x": normal(2, 4, 9)}, {"x": normal(2, 4, 6)}
CONTEXT, KEPT = SEQUENCES | {"context": normal(2, 3, 6) + 1}, np.array([[1, 1, 0, 1], [1, 0, 0, 0]])
PAIRS, LATER = np.array([[1, 0, 1, 0], [1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 0, 1]]), torch.ones(4, 4).triu(1) > 0
BLOCK = {"dropout": 0, "activation": nn.GELU("tanh"), "batch_first": True, "norm_first": True}
SDPA = "F.scaled_dot_product_attention("

# fmt: off
CASES = {
    "dense": Case("dense", {"units": 3}, SEQUENCES, lambda: nn.Linear(6, 3), linear, stock="nn.Linear(6, 3)"),
    "dense without bias": Case("dense", {"units": 3, "bias": False}, SEQUENCES, lambda: nn.Linear(6, 3, False), linear),
    "conv": Case("conv", {"channels": 5, "stride": 2, "padding": 1}, IMAGES, lambda: nn.Conv2d(4, 5, 3, 2, 1), conv),
    "rectangular, grouped, dilated": Case(
        "conv", {"channels": 6, "size": [2, 3], "groups": 2, "dilation": [2, 1], "stride": [1, 2], "bias": False},
        IMAGES, lambda: nn.Conv2d(4, 6, (2, 3), (1, 2), 0, (2, 1), 2, False), conv, stock="nn.Conv2d(4, 6, (2, 3), ",
    ),
    "same": Case(
        "conv", {"size": [3, 5], "padding": "same"}, IMAGES, lambda: nn.Conv2d(4, 8, (3, 5), padding="same"), conv,
        stock='padding="same"',
    ),
    "same, even and strided": Case(
        "conv", {"size": 2, "padding": "same", "stride": 2}, IMAGES, lambda: nn.Conv2d(4, 8, 2, 2), conv,
        lambda module, x: module(F.pad(x, (0, 1, 0, 1))),
    ),
    "conv1d": Case(
        "conv_1d", {"channels": 4, "groups": 4, "dilation": 2, "padding": "same"}, SIGNALS,
        lambda: nn.Conv1d(4, 4, 3, 1, "same", 2, 4), conv, stock="nn.Conv1d(",
    ),
    "transposed": Case(
        "conv_transpose", {"channels": 6, "size": [4, 3], "stride": 2, "padding": 1, "output_padding": 1, "groups": 2},
        IMAGES, lambda: nn.ConvTranspose2d(4, 6, (4, 3), 2, 1, 1, 2), conv, stock="nn.ConvTranspose2d(",
    ),
    "flatten": Case("flatten", {}, SEQUENCES, nn.Flatten, stock="nn.Flatten()"),
    "as_images": Case("as_images", {"channels": 2}, {"x": normal(3, 18)}, lambda: nn.Unflatten(1, (2, 3, 3))),
    "as_sequence": Case(
        "as_sequence", {"steps": 6, "for_conv": True}, {"x": normal(3, 18)}, lambda: nn.Unflatten(1, (6, 3)),
        call=lambda module, x: module(x).mT,
    ),
    "global mean": Case("global_pool", {}, IMAGES, lambda: nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())),
    "global max over time": Case("global_pool", {"mode": "max"}, SEQUENCES, nn.Identity, call=lambda _, x: x.amax(1)),
    "embedding": Case(
        "embedding", {"tokens": 5, "units": 3}, {"x": np.array([[1, 4, 1]])}, lambda: nn.Embedding(5, 3),
        lambda module: {"table": module.weight}, lambda module, x: module(x.long()), "nn.Embedding(5, 3)",
    ),
    "learned positions": Case(
        "positions", {}, SEQUENCES, lambda: nn.Embedding(4, 6), lambda module: {"places": module.weight},
        lambda module, x: x + module(torch.arange(4)), "nn.Embedding(4, 6)",
    ),
    "sinusoidal positions": Case("positions", {"mode": "sinusoidal"}, SEQUENCES, nn.Identity, call=with_sinusoids),
    "layer_norm": Case("layer_norm", {}, SEQUENCES, lambda: nn.LayerNorm(6), norm, stock="nn.LayerNorm(6)"),
    "layer_norm, no bias": Case("layer_norm", {"bias": False}, SEQUENCES, lambda: nn.LayerNorm(6, bias=False), norm),
    "rms_norm": Case("rms_norm", {}, SEQUENCES, lambda: nn.RMSNorm(6, eps=1e-5), norm, stock="nn.RMSNorm("),
    "batch_norm": Case("batch_norm", {}, IMAGES, lambda: nn.BatchNorm2d(4), norm, stock="nn.BatchNorm2d(4)"),
    "group_norm": Case("group_norm", {"groups": 2}, IMAGES, lambda: nn.GroupNorm(2, 4), norm, stock="nn.GroupNorm(2"),
    "group_norm of rows": Case("group_norm", {"groups": 2}, {"x": normal(3, 6)}, lambda: nn.GroupNorm(2, 6), norm),
    "attention": Case("attention", {}, SEQUENCES, heads(1), attention, attending(), SDPA),
    "causal heads": Case(
        "attention", {"heads": 3, "causal": True}, SEQUENCES, heads(3), attention, attending(attn_mask=LATER), SDPA
    ),
    "padded and causal": Case(
        "attention", {"heads": 2, "causal": True}, SEQUENCES | {"mask": KEPT}, heads(2), attention,
        lambda module, x, mask: module(x, x, x, key_padding_mask=mask == 0, attn_mask=LATER)[0], SDPA,
    ),
    "a mask of pairs": Case(
        "attention", {"heads": 2, "mask": "pairs"}, SEQUENCES | {"mask": PAIRS}, heads(2), attention,
        lambda module, x, mask: module(x, x, x, attn_mask=mask == 0)[0], SDPA,
    ),
    "rotary": Case(
        "attention", {"heads": 2, "rotary": True, "bias": False}, {"x": normal(2, 4, 8)},
        lambda: nn.MultiheadAttention(8, 2, bias=False), attention, with_rotary, SDPA,
    ),
    "cross": Case(
        "cross_attention", {"heads": 2}, SEQUENCES | {"context": normal(2, 3, 5), "mask": KEPT[:, :3]},
        heads(2, kdim=5, vdim=5), attention,
        lambda module, x, context, mask: module(x, context, context, key_padding_mask=mask == 0)[0], SDPA,
    ),
    "transformer": Case(
        "transformer", {"heads": 2, "causal": True, "bias": False}, SEQUENCES,
        lambda: nn.TransformerEncoderLayer(6, 2, 24, bias=False, **BLOCK), transformer,
        lambda module, x: module(x, LATER), SDPA,
    ),
    "decoder": Case(
        "transformer", {"heads": 3, "widening": 2}, CONTEXT | {"context_mask": KEPT[:, :3]},
        lambda: nn.TransformerDecoderLayer(6, 3, 12, **BLOCK), transformer,
        lambda module, x, context, mask: module(x, context, memory_key_padding_mask=mask == 0), SDPA,
    ),
    "residual": Case("residual", {}, IMAGES, lambda: BasicBlock(4, 4, 1), BasicBlock.weights, stock="nn.BatchNorm2d("),
    "residual with a stride": Case(
        "residual", {"channels": 6, "stride": 2}, IMAGES, lambda: BasicBlock(4, 6, 2), BasicBlock.weights
    ),
}
# fmt: on


def nodes_of(case, name="a"):
    inputs = {f"{name}_{port}": const(v) if v.dtype.kind == "i" else given(v) for port, v in case.inputs.items()}
    layer = {"op": case.kind, "in": dict(zip(case.inputs, inputs, strict=True)), **case.settings}
    return inputs | {name: layer, f"{name}_sin": op("sin", name)}


def test_every_layer_with_a_counterpart_has_a_case():
    assert layers.LAYERS.keys() - {case.kind for case in CASES.values()} == {"rnn", "gru", "lstm", "add_noise"}


@pytest.mark.parametrize("name", CASES)
def test_outputs_gradients_and_state_are_pytorchs(name):
    case = CASES[name]
    graph, module = settled(nodes_of(case), "a_sin"), case.make().double()
    assert layers.is_as_built(graph, "a")
    torch.manual_seed(0)
    for parameter in module.parameters():
        nn.init.normal_(parameter, std=0.5)
    assert layers.parameter_count(graph) == sum(parameter.numel() for parameter in module.parameters())
    for inner, tensor in case.weights(module).items():
        shape = graph.nodes[f"a/{inner}"].value.shape
        assert np.empty(shape).squeeze().shape == tensor.squeeze().shape
        graph.apply(sources.assign(graph, f"a/{inner}", tensor.detach().numpy().reshape(shape).copy()))

    tensors = [torch.tensor(v, dtype=torch.float64, requires_grad=v.dtype.kind == "f") for v in case.inputs.values()]
    (expected := case.call(module, *tensors)).sin().sum().backward()
    plan = Plan(graph)
    trace = Trace(plan, graph, plan.lowered.arguments(graph, training=True))
    np.testing.assert_allclose(trace.node("a.y").value, expected.detach(), atol=1e-11, strict=True)
    for port, tensor in zip(case.inputs, tensors, strict=True):
        if tensor.requires_grad:
            np.testing.assert_allclose(trace.node(f"a_{port}").grad, tensor.grad, atol=1e-11)

    # One step of plain descent shows each gradient, and moves the running averages.
    for parameter in module.parameters():
        parameter.data -= 0.1 * parameter.grad
    train(graph, 1)
    for inner, tensor in case.weights(module).items():
        np.testing.assert_allclose(graph.nodes[f"a/{inner}"].value.ravel(), tensor.detach().ravel(), atol=1e-11)


@pytest.mark.parametrize("target", TARGETS)
def test_every_case_exports(target, tmp_path):
    nodes = {key: node for n, case in enumerate(CASES.values()) for key, node in nodes_of(case, f"a{n}").items()}
    nodes["L"] = op("pack", *(key for key in nodes if key.endswith("_sin")))
    graph = settled(nodes, optimizer=[{"rule": "learning_rate", "rate": 0.001}])
    source = assert_exports_alike(graph, target, tmp_path, steps=2)
    assert target != "torch" or [name for name, case in CASES.items() if case.stock not in source] == []
