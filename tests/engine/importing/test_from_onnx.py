"""Imported ONNX models against the standard's own cases and ONNX Runtime, and files that must be refused."""

import re
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import numpy_helper, parser

import wiregrad
from support.models import made
from wiregrad import WiregradError
from wiregrad.cli import main
from wiregrad.engine.authoring import layers, sources

HEAD = '<ir_version: 8, opset_import: ["" : 18, "mine" : 1]>'


@pytest.fixture
def written(tmp_path):
    def write(text, **weights):
        model = parser.parse_model(HEAD + text)
        model.graph.initializer.extend(
            numpy_helper.from_array(np.float32(array), name) for name, array in weights.items()
        )
        onnx.save(model, tmp_path / "m.onnx")
        return tmp_path / "m.onnx"

    return write


def is_plain(case):
    arrays = [array for given, expected in case.data_sets or [([None], [])] for array in (*given, *expected)]
    return all(
        isinstance(each, np.ndarray | np.generic) and each.dtype.kind in "biuf" and each.dtype.isbuiltin == 1
        for each in arrays
    )


@pytest.mark.slow
def test_the_standard_s_node_cases_are_right_or_refused_by_name(tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from onnx.backend.test.case.node import collect_testcases

        cases, right = [*filter(is_plain, collect_testcases(None))], 0
    for case in cases:
        onnx.save(case.model, tmp_path / "m.onnx")
        given, expected = case.data_sets[0]
        try:
            graph = wiregrad.from_onnx(
                tmp_path / "m.onnx", dict(zip((each.name for each in case.model.graph.input), given, strict=True))
            )
        except WiregradError as error:
            words = {*re.findall(r"\w+", str(error))}
            assert words & {"type", *re.findall(r'op_type: "(\w+)"', str(case.model.graph))}, case.name
            continue
        for ours, theirs in zip(wiregrad.run(graph).outputs, expected, strict=True):
            assert (ours.shape, ours.dtype.kind) == (theirs.shape, theirs.dtype.kind), case.name
            np.testing.assert_allclose(ours, theirs, case.rtol, case.atol, err_msg=case.name)
        right += 1
    print(f"{right:,} of {len(cases):,} are right")
    assert right >= 1600


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["lstm", "unet", "translator", "resnet", "vit"])
def test_what_pytorch_exports_agrees_with_the_runtime_at_any_batch(name, tmp_path):
    model, arguments, keywords = made(name)
    given = {f"x{place}": each for place, each in enumerate((*arguments, *keywords.values()))}
    if name == "unet":  # That exporter has no adaptive pool of such a size.
        model = torch.nn.Sequential(
            model.down, model.norm, model.middle[1], model.up, torch.nn.Upsample(scale_factor=2)
        )
    free = {key: {0: "n"} for key in given}
    torch.onnx.export(
        model.eval(),
        (*given.values(),),
        tmp_path / "m.onnx",
        input_names=[*given],
        dynamic_axes=free,
        dynamo=False,
        opset_version=14,
    )
    document = wiregrad.from_onnx(tmp_path / "m.onnx", {key: each[:1].numpy() for key, each in given.items()})._document
    for key, each in given.items():
        document.apply(sources.assign(document, key, each.numpy()))
    expected = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(
        None, {key: each.numpy() for key, each in given.items()}
    )
    for ours, theirs in zip(wiregrad.run(wiregrad.Graph(document)).outputs, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-3, 1e-4)
    kinds = {layer.name if (layer := layers.layer_of(node)) else node.op for node in document.nodes.values()}
    assert {"lstm": "recurrent", "vit": "exact_gelu", "translator": "layer_norm"}.get(name, "group") in kinds


DENSE = """g (float[n, 2] x) => (float[n, 1] y) {
    ["/body/first/MatMul"] h = MatMul(x, W)
    ["/body/first/Add"] z = Add(b, h)
    ["/body/act/Tanh"] a = Tanh(z)
    ["/head/Gemm"] y = Gemm<transB = 1>(a, V)
}"""
WEIGHTS = {"W": [[1, 2, 3], [4, 5, 6]], "b": [1, 0, -1], "V": [[3, 2, 1]]}


def test_groups_come_from_the_names_and_gradients_have_the_model_s_layout(written):
    graph = wiregrad.from_onnx(written(DENSE, **WEIGHTS), {"x": [[0.1, -0.2]]})
    document, result = graph._document, wiregrad.run(graph)
    assert [*document.schedule()] == ["x", "body", "head", "y"]
    assert [layers.layer_settings(document.nodes[path])["bias"] for path in ("body/first", "head")] == [True, False]
    hidden = np.tanh(np.array([[0.1, -0.2]]) @ WEIGHTS["W"] + WEIGHTS["b"])
    assert result.weight_grads["V"] == pytest.approx(hidden, rel=1e-5)
    assert result.weight_grads["b"] == pytest.approx((1 - hidden[0] ** 2) * [3, 2, 1], rel=1e-5)


def test_a_branch_and_a_scan_stay_live(written):
    file = written("""g (float[3] x, float w) => (float y) {
        zero = Constant<value_float = 0.0>()
        total = Scan<num_scan_inputs = 1,
            body = b (float s, float f) => (float t) { p = Mul(s, w) t = Add(p, f) }>(zero, x)
        big = Greater(total, zero)
        y = If<then_branch = t () => (float r) { r = Sqrt(total) },
            else_branch = e () => (float r) { r = Neg(total) }>(big)
    }""")
    document = wiregrad.from_onnx(file, {"x": [1, 1, 3], "w": 2})._document
    assert {"recurrent", "if"} <= {node.op for node in document.nodes.values()}
    result = wiregrad.run(wiregrad.Graph(document))
    assert (result.loss, result.grads["w"]) == (3, pytest.approx(5 / 6))
    document.apply(sources.assign(document, "x", [-1, -1, -3]))
    assert wiregrad.run(wiregrad.Graph(document)).grads["x"].tolist() == [-4, -2, -1]


def test_the_command_takes_inputs_from_files_and_other_commands_open_a_model(written, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(written(DENSE, **WEIGHTS).parent)
    np.save("x.npy", np.zeros((4, 2)))
    assert main(["import", "m.onnx", "--input", "x=x.npy", "-o", "g.wg.json"]) == 0
    assert wiregrad.run(wiregrad.load("g.wg.json")).outputs[0] == pytest.approx(np.full((4, 1), 2 * np.tanh(1)))
    assert (main(["run", "m.onnx"]), main(["export", "g.wg.json", "--to", "onnx", "-o", "b.onnx", "--verify"])) == (
        0,
        0,
    )
    np.save("objects.npy", np.array([{}]))
    np.save("wide.npy", np.zeros((4, 3)))
    for words, why in (
        ("--input z=x.npy -o g.wg.json", "no input 'z'"),
        ("--input x=wide.npy -o g.wg.json", "has shape n×2, not 4×3"),
        ("--input x=objects.npy -o g.wg.json", "not an .npy file of numbers"),
        ("-o m.onnx", "would overwrite m.onnx"),
    ):
        assert main(["import", "m.onnx", *words.split()]) == 1
        assert why in capsys.readouterr().err


def test_every_op_that_cannot_be_imported_is_named_with_its_node(written):
    file = written("""g (float[2, 2] x) => (float y) {
        ["/a/Det"] d = Det(x)
        ["/b/Odd"] o = mine.Odd(d)
        ["/c/Cast"] c = Cast<to = 10>(x)
        y = Add(o, c)
    }""")
    why = r"3 ops .* Det \(in /a/Det\); mine.Odd \(in /b/Odd\); Cast with the type float16 \(in /c/Cast\)$"
    with pytest.raises(WiregradError, match=why):
        wiregrad.from_onnx(file)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("g (float[2] x) => (float y) { y = Relu(z) }", "nothing gives 'z'"),
        ("g (float[2] x) => (float y) { y = Conv(x) }", "Conv with inputs or attributes that do not fit"),
        ("g (float[2] x, float[3] z) => (float y) { y = Add(x, z) }", "Add: shapes 2 and 3 do not fit"),
        ("g (float[4] x, int64[2] s) => (float y) { y = Reshape(x, s) }", "'s' decides a shape"),
        ("g (float[99999, 99999] x) => (float y) { y = Relu(x) }", "over the limit"),
        ("g () => (float y) { s = Constant<value_ints = [99999, 99999]>() y = ConstantOfShape(s) }", "over the limit"),
        ("g () => (int64 y) { a = Constant<value_int = 1>() b = Constant<value_int = 99999999999>() "
         "y = Range(a, b, a) }", "over the limit"),
        ("g (int64[1] x) => (int64[1] y) { c = Constant<value_int = 9007199254740993>() "
         "y = Add(x, c) }", "stays exact"),
        ('g (float[2] x) => (float y) { y = mine.F(x) } '
         '<domain: "mine", opset_import: ["mine" : 1]> F (a) => (b) { b = mine.F(a) }', "32 levels"),
    ],
)  # fmt: skip
def test_models_that_are_refused(written, text, why):
    with pytest.raises(WiregradError, match=why):
        wiregrad.from_onnx(written(text))


def test_whole_numbers_too_large_for_float32_make_the_graph_float64(written):
    file = written("g (int64[1] n, float[1] x) => (int64[1] y, float[1] z) { y = Mul(n, n) z = Neg(x) }")
    assert wiregrad.run(wiregrad.from_onnx(file, {"n": [40001]})).outputs[0].tolist() == [40001**2]


def test_a_damaged_file_gives_a_message_or_a_graph_and_never_a_crash(written):
    file, chance = written(DENSE, **WEIGHTS), np.random.default_rng(0)
    sound, refused = file.read_bytes(), 0
    for place in range(len(sound)):
        for content in (sound[:place], sound[:place] + bytes([chance.integers(256)]) + sound[place + 1 :]):
            file.write_bytes(content)
            try:
                wiregrad.from_onnx(file)
            except WiregradError:
                refused += 1
    assert refused > len(sound)


def test_a_huge_file_and_a_pickle_are_not_read(tmp_path):
    with (tmp_path / "huge.onnx").open("wb") as file:
        file.truncate(2**31)
    with pytest.raises(WiregradError, match="limit of 2 GiB"):
        wiregrad.from_onnx(tmp_path / "huge.onnx")
    torch.save({}, tmp_path / "model.PTH")
    with pytest.raises(WiregradError, match=r"(?s)never loads it.*torch.load\('model.PTH'.*wiregrad.from_torch"):
        wiregrad.load(tmp_path / "model.PTH")


@pytest.mark.parametrize("location", ["w.data", "../w.data", "absolute", "link", "short"])
def test_external_data_is_read_only_from_the_model_s_folder(written, tmp_path, location):
    model, folder = onnx.load(written(DENSE, **WEIGHTS)), tmp_path / "inner"
    folder.mkdir()
    numbers = model.graph.initializer[0].raw_data
    for place in (tmp_path, folder):
        (place / "w.data").write_bytes(b"skip" + numbers)
    (folder / "short").write_bytes(numbers)
    (folder / "link").symlink_to(tmp_path / "w.data")
    onnx.external_data_helper.set_external_data(
        model.graph.initializer[0], str(tmp_path / "w.data") if location == "absolute" else location, 4
    )
    model.graph.initializer[0].ClearField("raw_data")
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    if location == "w.data":
        assert wiregrad.from_onnx(folder / "m.onnx")._document.nodes["body/first/W"].value.tolist() == WEIGHTS["W"]
    else:
        with pytest.raises(WiregradError, match="cut short" if location == "short" else "outside the model's folder"):
            wiregrad.from_onnx(folder / "m.onnx")
