"""Edits that reach through a whole model, and its summary."""

import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn

import wiregrad
from support.models import Written, made
from wiregrad.api import opened
from wiregrad.cli import main
from wiregrad.engine.authoring import adapting, foreign, layers
from wiregrad.engine.data.loading import load
from wiregrad.graph.document import Edit
from wiregrad.graph.node import Node


def adapted(model, x, source):
    document = wiregrad.from_torch(model.eval(), x)._document
    document.apply(Edit({"data": Node("dataset", settings={"source": source}, at=(0, 0))}))
    refit = adapting.trained_on(document, "data", load(document, "data"))
    document.apply(refit.edit)
    return document, refit.note


def test_a_colour_network_gets_grey_digits_a_new_head_and_still_exports_its_own_ends(tmp_path):
    torch.manual_seed(0)
    body = nn.Sequential(nn.Conv2d(3, 32, 3), nn.ReLU(), nn.AdaptiveMaxPool2d(1), nn.Flatten())
    model = Written(lambda m, x: m.fc(m.body(x)), body=body, fc=nn.Linear(32, 1000))
    document, note = adapted(model, torch.randn(1, 3, 32, 32), "digits")
    assert (note, adapting.waits_for_data(document)) == ("'fc' has new weights, for 10 outputs.", False)
    document.apply(adapting.with_only_trained(document, ["fc"]))
    result = wiregrad.train(wiregrad.Graph(document), 600)
    assert result.metrics["test_accuracy"] > 0.25
    assert result.weights["body/body_0/K"].tolist() == body[0].weight.tolist()
    wiregrad.export(result.graph, tmp_path / "m.onnx", to="onnx")
    runtime, shown = onnxruntime.InferenceSession(tmp_path / "m.onnx"), wiregrad.run(result.graph)
    assert [(end.name, end.shape) for end in runtime.get_inputs()] == [("x", ["batch", 3, 8, 8])]
    np.testing.assert_allclose(
        runtime.run(["output"], {"x": shown.values["x"][:3]})[0], shown.outputs[0][:3], 1e-3, 1e-4
    )


def test_a_gpt_learns_from_text_at_its_own_length(tmp_path):
    (file := tmp_path / "t.txt").write_text("abcabd " * 300)
    model, _, keywords = made("gpt2")
    document, note = adapted(model, keywords["input_ids"], str(file))
    losses = wiregrad.train(wiregrad.Graph(document), 60).losses
    assert (note, losses[-1] < 0.8 * losses[0]) == ("", True)


@pytest.mark.parametrize(
    ("model", "x", "why"),
    [
        (nn.Linear(3, 2), torch.ones(2, 3), "takes rows of shape 3, but the data's have 64 numbers"),
        (
            nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.Linear(18, 2)),
            torch.ones(2, 1, 5, 5),
            "made for shape any×1×5×5",
        ),
        (nn.Conv2d(1, 2, 3), torch.ones(2, 1, 5, 5), "add a head and a loss yourself"),
    ],
)
def test_data_that_does_not_suit_the_model(model, x, why):
    with pytest.raises(wiregrad.WiregradError, match=why):
        adapted(model, x, "digits")


def test_a_swap_spares_gates_and_the_last_activation_and_keeps_layers_true():
    model = Written(
        lambda m, x: m.out(m.rnn(m.first(x).sigmoid())[0]).sigmoid(),
        first=nn.Linear(2, 2),
        rnn=nn.LSTM(2, 2),
        out=nn.Linear(2, 1),
    )
    assert adapting.hidden_activations(wiregrad.from_torch(model, torch.ones(3, 1, 2))._document) == {
        "sigmoid": "sigmoid"
    }
    document = opened("gpt")
    before = {path: document.nodes[path].value for path in foreign.learned(document)}
    document.apply(adapting.with_activation(document, adapting.hidden_activations(document), "silu"))
    assert [*adapting.hidden_activations(document).values()] == ["silu", "silu"]
    assert all(layers.is_as_built(document, path) for path, node in document.nodes.items() if layers.layer_of(node))
    assert all(document.nodes[path].value is value for path, value in before.items())


def test_the_summary_counts_what_one_would_by_hand(tmp_path, capsys):
    model = nn.Sequential(nn.Conv2d(4, 8, 3, groups=2), nn.ConvTranspose2d(8, 2, 2, 2), nn.Flatten(2), nn.Linear(64, 5))
    wiregrad.save(wiregrad.from_torch(model, torch.ones(3, 4, 6, 6)), tmp_path / "m.wg.json")
    assert main(["summary", str(tmp_path / "m.wg.json")]) == 0
    rows = {line.split()[0]: line.split()[2:] for line in capsys.readouterr().out.splitlines()}
    assert rows["conv_0"][:5] == ["3×8×4×4", "152", "152", f"{3 * 8 * 16 * 18 / 1000:.3g}", "k"]
    assert rows["conv_transpose_1"][:4] == ["3×2×8×8", "66", "66", f"{3 * 8 * 16 * 8 / 1000:.3g}"]
    assert rows["dense_3"][:4] == ["3×2×5", "325", "325", f"{3 * 2 * 64 * 5 / 1000:.3g}"]
    assert rows["In"][:3] == ["543", "543", "11.9"]


@pytest.mark.parametrize(
    ("ending", "outputs", "loss"),
    [
        (lambda scores: scores.softmax(-1), 2, "cross_entropy"),
        (lambda scores: scores.sigmoid(), 1, "binary_cross_entropy"),
        (lambda scores: scores.squeeze(-1), 1, "binary_cross_entropy"),
    ],
)
def test_the_loss_takes_the_scores_of_a_head_that_ends_in_probabilities_or_one_number(ending, outputs, loss):
    torch.manual_seed(0)
    model = Written(lambda m, x: ending(m.fc(x)), fc=nn.Linear(2, outputs))
    document, _ = adapted(model, torch.randn(4, 2), "spirals")
    result = wiregrad.run(wiregrad.Graph(document))
    scores, y = model.fc(torch.tensor(result.values["data.x"]).float()), torch.tensor(result.values["data.y"])
    losses = {"cross_entropy": (scores, y.long()), "binary_cross_entropy_with_logits": (scores[:, 0], y.float())}
    name = next(name for name in losses if name.startswith(loss))
    assert result.loss == pytest.approx(getattr(nn.functional, name)(*losses[name]).item(), rel=1e-5)
