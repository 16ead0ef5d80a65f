"""The PyTorch script of a whole network, as a reviewer would read and use it."""

import ast
import re

import numpy as np
import pytest
import torch
from torch import nn

from support.data import graph_of
from support.layered import train
from support.scripts import load, run_main
from wiregrad.api import opened
from wiregrad.engine.authoring.starter import starter_network
from wiregrad.engine.data import loading
from wiregrad.engine.export import export
from wiregrad.engine.train.predictor import Predictor


def built_for_text():
    graph = graph_of("alice")
    graph.apply(starter_network(graph, "data", loading.load(graph, "data")))
    return graph


@pytest.mark.parametrize("make", [lambda: opened("gpt"), built_for_text])
def test_a_gpt_is_a_short_script_of_standard_modules(make):
    source = export(make(), "torch").source
    tree = ast.parse(source)
    assert source.count("\n") <= 300
    assert next(each.name for each in tree.body if isinstance(each, ast.ClassDef | ast.FunctionDef)) == "Model"
    for part in (
        "nn.Embedding(",
        "nn.ModuleList(",
        "nn.LayerNorm(",
        "F.scaled_dot_product_attention(",
        "is_causal=True",
    ):
        assert part in source
    assert max(len(each.elts) for each in ast.walk(tree) if isinstance(each, ast.List | ast.Tuple)) < 12


def test_a_resnet_has_torchs_own_convolutions_and_norms(tmp_path):
    kinds = {type(module) for module in load(opened("resnet"), "torch", tmp_path)["Model"]().modules()}
    assert {nn.Conv2d, nn.BatchNorm2d, nn.Linear, nn.ModuleList} <= kinds


def test_every_weight_of_a_fresh_model_learns(tmp_path):
    torch.manual_seed(0)
    model, x = load(opened("gpt"), "torch", tmp_path)["Model"](), torch.randint(0, 20, (4, 33))
    assert all(weight.std() > 0 for weight in model.parameters() if weight.ndim > 1)
    optimizer, losses = torch.optim.Adam(model.parameters(), 0.01), []
    for _ in range(30):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x[:, :-1]).flatten(0, 1), x[:, 1:].flatten())
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert all(weight.grad.any() for weight in model.parameters() if weight.ndim > 1)
    assert losses[-1] < losses[0] / 4


def test_training_prints_its_progress_and_keeps_a_state_dict(tmp_path, capsys):
    module = load(opened("gpt"), "torch", tmp_path)
    run_main(module, "--steps", "10", "--save", str(tmp_path / "run.npz"))
    assert len(re.findall(r"step +\d+.*loss \d", capsys.readouterr().out)) >= 2
    model = module["Model"]()
    model.load_state_dict(torch.load(tmp_path / "run.pt"))
    dataset, graph = loading.load(opened("gpt"), "data"), opened("gpt")
    train(graph, 10)
    scores = model(torch.as_tensor(dataset.parts["test"].x[:2]).long()).detach()
    np.testing.assert_allclose(scores, Predictor(graph).outputs(dataset.parts["test"].x[:2]), atol=1e-3)
