"""Imported PyTorch modules against the modules themselves."""

import copy
import json

import numpy as np
import onnxruntime
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn

import wiregrad
from support.back_ends import native, on_numpy, outcome, with_vectors
from support.models import EVERYDAY, TRANSFORMERS, Written, made, outputs_of, without_dropout
from wiregrad import WiregradError
from wiregrad.cli import main
from wiregrad.engine.authoring import foreign, layers, sources
from wiregrad.engine.export.verify import verify
from wiregrad.graph import edits
from wiregrad.graph.node import display_name

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
HEAVY = ("mobilenet", "resnet", "t5")
MODELS = [pytest.param(name, marks=[pytest.mark.slow] * (name in HEAVY)) for name in TRANSFORMERS | EVERYDAY]


def assert_close(ours, theirs, tolerance, size=0):
    theirs = theirs.detach().numpy()
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    np.testing.assert_allclose(ours, theirs, 0, tolerance * max(size, np.abs(theirs).max()))


def assert_matches(graph, model, arguments, keywords, tolerance):
    result, expected = wiregrad.run(graph), outputs_of(model(*arguments, **keywords))
    for ours, theirs in zip(result.outputs, expected, strict=True):
        assert_close(ours, theirs, tolerance)
    model.zero_grad()
    expected[0].sum().backward()
    grads = {name: weight.grad for name, weight in model.named_parameters() if weight.grad is not None}
    largest = max(float(grad.abs().max()) for grad in grads.values())
    assert result.weight_grads.keys() <= dict(model.named_parameters()).keys()
    for name, grad in grads.items():
        assert_close(result.weight_grads[name], grad, tolerance, largest / 100)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("is_training", [False, True])
def test_outputs_and_gradients_match_after_saving_and_opening(name, is_training, tmp_path):
    model, arguments, keywords = made(name, torch.float64)
    without_dropout(model).train(is_training)
    wiregrad.save(wiregrad.from_torch(model, *arguments, **keywords), tmp_path / "g.wg.json")
    # These two do some of their work in float32, whatever their weights are.
    tolerance = 1e-4 if name in ("llama", "t5") else 1e-8
    assert_matches(wiregrad.load(tmp_path / "g.wg.json"), model, arguments, keywords, tolerance)


FIXED_BATCH = {"gru with a start", "packed lstm", "graph network", "attention with its weights", "t5"}


@pytest.mark.parametrize("name", MODELS)
def test_float32_matches_and_goes_back_out_for_another_batch(name, tmp_path):
    model, arguments, keywords = made(name)
    graph = wiregrad.from_torch(model.eval(), *arguments, **keywords)
    assert_matches(graph, model, arguments, keywords, 2e-3)
    wiregrad.export(graph, tmp_path / "m.onnx", to="onnx")
    runtime = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    if name not in FIXED_BATCH:
        arguments = [torch.cat([each, each.flip(0), each[:1]]) for each in arguments]
        keywords = {key: torch.cat([each, each.flip(0), each[:1]]) for key, each in keywords.items()}
        assert [each.shape[0] for each in runtime.get_inputs()] == ["batch"] * (len(arguments) + len(keywords))
    given = zip(runtime.get_inputs(), (*arguments, *keywords.values()), strict=False)
    found = runtime.run(None, {declared.name: tensor.numpy() for declared, tensor in given})
    for ours, theirs in zip(found, outputs_of(model(*arguments, **keywords)), strict=True):
        assert_close(ours, theirs, 1e-3)
    again = wiregrad.run(
        wiregrad.from_onnx(
            tmp_path / "m.onnx",
            {d.name: t.numpy() for d, t in zip(runtime.get_inputs(), (*arguments, *keywords.values()), strict=False)},
        )
    )
    np.testing.assert_allclose(again.outputs[0], found[0], 1e-3, 1e-3 * np.abs(found[0]).max())


def names_in(document, scope=""):
    return {display_name(path, node) for path, node in document.children(scope).items()}


def test_a_gpt_reads_like_its_figure_and_its_weights_stay_tied(tmp_path):
    model, _, keywords = made("gpt2")
    graph = wiregrad.from_torch(model.eval(), **keywords)
    document = graph._document
    assert names_in(document) == {
        "input_ids",
        "shape",
        "wte",
        "positions",
        "wpe",
        "add",
        "h.0",
        "h.1",
        "ln_f",
        "lm_head",
        "logits",
    }
    assert names_in(document, "h_0") == {"x", "ln_1", "attn", "add", "ln_2", "mlp", "add_2", "y"}
    kinds = {path: layers.layer_of(document.nodes[path]).name for path in ("wte", "ln_f", "lm_head", "h_0/mlp/c_fc")}
    assert [*kinds.values()] == ["embedding", "layer_norm", "dense", "dense"]
    assert (document.nodes["h_0/mlp/act"].op, document.nodes["lm_head"].inputs["W"]) == ("gelu", "wte.W")
    assert layers.parameter_count(document) == sum(weight.numel() for weight in model.parameters())
    assert all(layers.is_as_built(document, path) for path in kinds)
    assert not layers.fit_layers(document).edit
    trained = wiregrad.train(graph, 2).graph
    wiregrad.export(trained, tmp_path / "w.safetensors", to="safetensors")
    model.load_state_dict(load_file(tmp_path / "w.safetensors"))
    assert_matches(trained, model, (), keywords, 1e-3)


@pytest.mark.parametrize("name", ["resnet", "siamese"])
def test_five_steps_through_batch_norm_give_pytorch_s_weights_and_statistics(name, tmp_path):
    model, arguments, keywords = made(name, torch.float64)
    graph = wiregrad.from_torch(model.train(), *arguments, **keywords)
    graph._document.apply(edits.update_header(graph._document, optimizer=({"rule": "learning_rate", "rate": 0.01},)))
    wiregrad.export(wiregrad.train(graph, 5).graph, tmp_path / "w.safetensors", to="safetensors")
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    for _ in range(5):
        optimizer.zero_grad()
        outputs_of(model(*arguments, **keywords))[0].sum().backward()
        optimizer.step()
    ours, theirs = load_file(tmp_path / "w.safetensors"), model.state_dict()
    assert ours.keys() == {name for name in theirs if not name.endswith("tracked")}
    for key, tensor in ours.items():
        assert_close(tensor.numpy(), theirs[key], 1e-7, 0.01)


def small():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(0.3), nn.Linear(4, 2)), torch.randn(5, 3)


def test_the_module_and_the_random_numbers_are_left_as_they_were():
    model, x = small()
    before, chance = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    graph = wiregrad.from_torch(model, x)
    assert all(torch.equal(before[key], tensor) for key, tensor in model.state_dict().items())
    assert (torch.equal(chance, torch.get_rng_state()), model[0].weight.grad, model[0]._forward_hooks) == (
        True,
        None,
        {},
    )
    assert (graph._document.header.mode, graph._document.nodes["dropout_2"].settings) == ("train", {"rate": 0.3})


def test_a_model_in_eval_mode_trains_with_fixed_statistics_and_frozen_weights_stay():
    model, x = small()
    model[0].weight.requires_grad = False
    before = wiregrad.from_torch(model.eval(), x)._document
    after = wiregrad.train(wiregrad.Graph(before), 3).graph._document
    moved = {
        path
        for path in foreign.learned(before)
        if not np.array_equal(before.nodes[path].value, after.nodes[path].value)
    }
    assert moved == {"dense_0/b", "batch_norm_1/gain", "batch_norm_1/b", "dense_3/W", "dense_3/b"}
    after.apply(sources.reset(after))
    assert after.nodes["dense_3/W"].value.tolist() == model[3].weight.T.tolist()


def test_a_new_head_keeps_its_name_and_a_copy_does_not():
    model, x = small()
    document = wiregrad.from_torch(model, x)._document
    document.apply(layers.reconfigure(document, "dense_3", units=7).edit)
    document.apply(
        edits.Edit(
            {path.replace("dense_3", "twin"): node for path, node in document.nodes.items() if "dense_3" in path}
        )
    )
    grads = wiregrad.run(wiregrad.Graph(document)).weight_grads
    assert (grads["3.weight"].shape, grads["twin/W"].shape) == ((7, 4), (4, 7))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_load_weights_takes_a_state_dict(dtype, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, x = small()
    wiregrad.save(wiregrad.from_torch(model.eval(), x), "g.wg.json")
    state = {
        key: (each * 2 + 0.1).to(dtype) if each.is_floating_point() else each
        for key, each in model.state_dict().items()
    }
    save_file(state | {"extra": torch.ones(2)}, "w.safetensors")
    assert main(["load-weights", "g.wg.json", "w.safetensors", "-o", "h.wg.json"]) == 0
    assert "loaded 8 weights, but not 'extra', which the graph has no place for" in capsys.readouterr().out
    model.load_state_dict(state)
    assert_matches(wiregrad.load("h.wg.json"), model, (x,), {}, 1e-5)
    for wrong, why in (
        ({"3.weight": torch.ones(4, 2)}, "has shape 4×2, but the graph's has 2×4"),
        ({"m.0.bias": x}, "did you mean '0.bias'"),
    ):
        save_file(wrong, "w.safetensors")
        assert main(["load-weights", "g.wg.json", "w.safetensors", "-o", "h.wg.json"]) == 1
        assert why in capsys.readouterr().err


def test_whole_numbers_stay_whole_and_are_no_loss():
    result = wiregrad.run(
        wiregrad.from_torch(Written(lambda m, x: (x.argmax(1), x > 0, x.long() // 2)), x := 5 * torch.randn(2, 3))
    )
    assert (result.loss, [each.dtype.name for each in result.outputs]) == (None, ["int64", "bool", "int64"])
    assert result.outputs[2].tolist() == (x.long() // 2).tolist()


def test_noise_is_drawn_anew():
    graph = wiregrad.from_torch(
        Written(lambda m, x: x + m.spread * torch.randn_like(x), spread=torch.ones(1)), torch.zeros(200, 5)
    )
    assert wiregrad.run(graph).outputs[0].std() == pytest.approx(1, abs=0.1)


class Reversed(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 1

    @staticmethod
    def backward(ctx, g):
        return -g


class Cubed(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x**3

    @staticmethod
    def backward(ctx, g):
        return 3 * g * ctx.saved_tensors[0] ** 2


def test_a_backward_pass_of_its_own_that_is_the_true_one():
    model, x = Written(lambda m, x: Cubed.apply(m.layer(x)), layer=nn.Linear(3, 3)), torch.randn(2, 3)
    assert_matches(wiregrad.from_torch(model, x), model, (x,), {}, 1e-5)


def test_every_op_that_cannot_be_imported_is_named_with_its_module():
    parts = {
        "solver": Written(lambda m, x: torch.linalg.det(x)),
        "picker": Written(lambda m, x: torch.special.bessel_j0(x)),
    }
    with pytest.raises(WiregradError, match=r"2 ops .*det \(in solver\); special_bessel_j0 \(in picker\)"):
        wiregrad.from_torch(Written(lambda m, x: m.picker(m.solver(x)).exp(), **parts), torch.randn(3, 3))


@pytest.mark.parametrize(
    ("function", "why"),
    [
        (lambda m, x: m.layer(x) if x.sum() > 0 else x, "Python code that reads the data's numbers"),
        (lambda m, x: m.layer(torch.from_numpy(np.sin(x.numpy()))), "Python code that reads the data's numbers"),
        (lambda m, x: x / m.layer.weight.max().item(), "Python code that reads the data's numbers"),
        (lambda m, x: x[x > 0], "index with a mask that depends on the data"),
        (lambda m, x: Reversed.apply(m.layer(x)), "the gradient of 'layer.weight' would differ"),
        (lambda m, x: m.layer(x).half(), "float16"),
        (lambda m, x: m.layer(x.T), "does not run on these inputs"),
        (lambda m, x: None, "gives no tensor"),
    ],
)
def test_what_would_give_a_wrong_number_is_refused(function, why):
    with pytest.raises(WiregradError, match=why):
        wiregrad.from_torch(Written(function, layer=nn.Linear(3, 3)), torch.randn(2, 3))


@pytest.mark.parametrize(
    ("model", "why"),
    [
        (nn.BatchNorm1d(3, momentum=None), "no momentum"),
        (Written(lambda m, x: m.norm.running_mean.add_(x[0]), norm=nn.BatchNorm1d(3)), "a change to norm.running_mean"),
        (nn.Linear(3, 3).half(), r"call \.float\(\)"),
        (nn.LazyLinear(3), "has no numbers yet"),
        ("model.pt", "never loads it"),
    ],
)
def test_models_that_are_refused(model, why):
    with pytest.raises(WiregradError, match=why):
        wiregrad.from_torch(model, torch.randn(2, 3))


@pytest.mark.parametrize(
    ("function", "shape", "fixed"),
    [
        (lambda m, x: m.rnn(x)[0][:, -1], (4, 6, 3), ""),
        (lambda m, x: m.conv(x).mean((2, 3)), (4, 3, 6, 6), ""),
        (lambda m, x: m.conv(x) / len(x), (4, 3, 6, 6), "4×3×any×any"),
        (lambda m, x: m.rnn(x)[0].sum(1) / x.shape[1], (4, 6, 3), "any×6×3"),
        (lambda m, x: torch.nn.functional.adaptive_avg_pool2d(m.conv(x), 2), (4, 3, 6, 6), "any×3×6×6"),
    ],
)
def test_other_sizes_are_right_or_refused(function, shape, fixed):
    model = Written(function, rnn=nn.GRU(3, 2, batch_first=True), conv=nn.Conv2d(3, 2, 3))
    graph = wiregrad.from_torch(model, x := torch.randn(shape))
    assert_matches(graph, model, (x,), {}, 1e-4)
    x = torch.randn([{4: 3, 6: 9}.get(n, n) for n in shape])
    graph._document.apply(sources.assign(graph._document, "x", x.numpy()))
    if fixed:
        with pytest.raises(WiregradError, match=f"was made for shape {fixed}, not 3×"):
            wiregrad.run(graph)
    else:
        assert_matches(graph, model, (x,), {}, 1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["numpy", "torch", "jax"])
def test_names_from_a_model_stay_text_in_exported_code(target):
    name = '"""\nraise SystemExit(7) # \\'
    inner = nn.Sequential(nn.Embedding(5, 3, 1), nn.Flatten(), nn.BatchNorm1d(6), nn.GELU())
    model = Written(lambda m, x: {name: getattr(m, name)(x)}, **{name: inner})
    assert verify(wiregrad.from_torch(model.eval(), torch.tensor([[1, 2], [0, 4]]))._document, target).agrees


def test_the_export_of_a_model_in_train_mode_is_verified(tmp_path):
    wiregrad.save(wiregrad.from_torch(*small()), tmp_path / "g.wg.json")
    assert main(["export", str(tmp_path / "g.wg.json"), "-o", str(tmp_path / "m.py"), "--verify"]) == 0


def test_a_distribution_is_imported_and_a_draw_that_is_not_known_is_named():
    model = Written(lambda m, x: torch.distributions.Normal(m.layer(x), 2.0).log_prob(x), layer=nn.Linear(3, 3))
    assert_matches(wiregrad.from_torch(model, x := torch.randn(2, 3)), model, (x,), {}, 1e-5)
    with pytest.raises(WiregradError, match="random numbers from exponential"):
        wiregrad.from_torch(Written(lambda m, x: x + torch.empty_like(x).exponential_()), x)


def test_the_loss_that_stands_in_for_one_is_not_diagnosed(tmp_path, capsys):
    model = nn.Sequential(nn.Linear(3, 400), nn.Tanh(), nn.Linear(400, 400))
    wiregrad.save(wiregrad.from_torch(model, torch.randn(64, 3)), tmp_path / "g.wg.json")
    assert main(["diagnose", str(tmp_path / "g.wg.json"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["findings"] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in TRANSFORMERS | EVERYDAY if name not in ("mobilenet", "t5")])
def test_machine_code_trains_it_as_numpy_does(name):
    model, arguments, keywords = made(name, torch.float64)
    graph = wiregrad.from_torch(model.train(), *arguments, **keywords)._document
    graph.apply(edits.update_header(graph, optimizer=({"rule": "learning_rate", "rate": 0.001},)))
    trainer = native(graph, with_vectors(len(name) + 1))
    trainer._numpy_step = None
    assert outcome(trainer, 3)[0] == pytest.approx(outcome(on_numpy(graph), 3)[0], rel=1e-7)
