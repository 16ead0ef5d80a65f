import math
import random

import pytest

from support.graphs import trace_of
from support.op_samples import sample_inputs
from wiregrad.engine.authoring.formulas.formula import Formula, read_value
from wiregrad.engine.authoring.formulas.graphs import add_formula, whole_graph
from wiregrad.engine.syntax.terms import functions
from wiregrad.engine.syntax.tokens import FormulaError
from wiregrad.graph import limits, reading, writing
from wiregrad.graph.arrays import frozen_array
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.node import display_name


def built(text, **values):
    return whole_graph(Formula(text, {name: frozen_array(value) for name, value in values.items()}))[:2]


@pytest.mark.parametrize(
    ("text", "loss"),
    [
        ("-x^2", -9),
        ("-2**2 * x", -12),
        ("2^-1 * x", 1.5),
        ("2^x^2", 512),
        ("x - 1 - 1 + 12/x/2", 3),
        ("−x² × 2 ÷ 3 · x⁻¹ + √(x + 1)", 0),
        ("𝑥 * 1e−1 + .5", 0.8),
        ("(x > 2) + 2*(x < 2) + 4*(x >= 3) + 8*(x ≤ 2)", 5),
        ("sum([[1, -2], [3, 4]]ᵀ @ [2, 1]) * x", 15),
        ("sum(reshape(x * [1, 2, 3, 4], (2, 2)).T, axis=0, keepdims=true) @ [1, 0]", 9),
        ("max(x, 0) + min(x, 0) + max([1, 5] * x, axis=0) + ln(x/3)", 18),
        ("a = x +\n  1  # goes on\n\nL = (a\n * a);", 16),
        ("h = 2*x; h = h*h; h = h + x", 39),
        ("L = w*x; w = 2", 6),
        ("f(x) = x * cos(pi)", -3),
        ("t = unpack(pack(x, 2*x)); if(x > 0, t.1, t.0)", 6),
        ("if = x; lambda = if*if; None = lambda + 1", 10),
    ],
)
def test_it_reads_as_on_paper(text, loss):
    assert built(text, x=3)[1].loss == pytest.approx(loss)


def test_precedence_is_pythons():
    choose = random.Random(0).choice

    def expression(depth):
        if not depth:
            return choose(["x", "2.0", "0.5", "-x", "+3.0"])
        text = (
            f"{expression(depth - 1)} {choose(['+', '-', '*', '/', '**', '** -'])} {expression(choose(range(depth)))}"
        )
        return choose([text, text, f"({text})", f"-({text})"])

    compared = 0
    for text in (f"x + {expression(3)}" for _ in range(150)):
        try:
            expected = eval(text, {"x": 1.25})
        except ArithmeticError:
            continue
        if isinstance(expected, float):
            assert built(text, x=1.25)[1].loss == pytest.approx(expected), text
            compared += 1
    assert compared > 75


def test_names_become_ids_or_labels_and_each_is_one_node():
    document, trace = built("ŷ = θ*x + θ*theta + mul; add = ŷ; L = (add - y)^2", θ=2, x=3)
    nodes = reading.loads(writing.dumps(document)).nodes
    assert {name: node.op for name, node in nodes.items() if node.value is not None and node.op != "const"} == {
        "theta_1": "weight",
        "theta": "weight",
        "mul": "weight",
        "x": "input",
        "y": "input",
    }
    assert (nodes["theta_1"].label, nodes["y_hat"].label, document.header.loss) == ("θ", "ŷ", "L")
    assert (trace.node("add").value, trace.node("theta_1").grad) == (9, 2 * 8 * (3 + 1))


@pytest.mark.parametrize("op", [op for op in functions().values() if op.samples], ids=lambda op: op.name)
def test_every_op_is_a_function_with_its_settings(op):
    sample = op.samples[0]
    values = {f"a{n}": value for n, (value, _) in enumerate(sample_inputs(sample))}
    settings = [f"{name}={value!r}" for name, value in sample.settings.items()]
    document, _ = built(f"L = {op.name}({', '.join([*values, *settings])})", **values)
    assert (document.nodes["L"].op, list(document.nodes["L"].inputs.values())) == (op.name, list(values))


@pytest.mark.parametrize(
    ("text", "line", "column", "words"),
    [
        ("  ", 1, 1, "empty"),
        ("L = w*x +", 1, 10, "the formula ends"),
        ("a = 1\nL = tanhh(a)", 2, 5, "did you mean 'tanh'"),
        ("L = (w*(x + 1)\nM = 2", 1, 5, "never closed"),
        ("x + 1)", 1, 6, "closes nothing"),
        ("[1, 2)", 1, 6, "expected ']'"),
        ("2x", 1, 2, "to multiply, write *"),
        ("w(x + 1)", 1, 1, "write w*(…)"),
        ("sin x", 1, 5, "needs brackets"),
        ("θ + |x|", 1, 5, "abs(x)"),
        ("sum(x, axsi=0)", 1, 1, "did you mean 'axis'"),
        ("sum(x, axis=k)", 1, 1, "written out"),
        ("reshape(x)", 1, 1, "'shape' is missing"),
        ("1 + mse(x)", 1, 5, "takes 2 inputs"),
        ("0 < x < 1", 1, 7, "chained"),
        ("x = x + 1", 1, 1, "used before"),
        ("x += 1", 1, 3, "x = x + …"),
        ("x * [[1], [2, 3]]", 1, 3, "ragged"),
        ("[1, 2] + [1, 2, 3]", 1, 8, "3"),
        ("1e999", 1, 1, "too large"),
        ("__import__('os').system('true')", 1, 1, "no function"),
        ("x.__class__", 1, 2, "no output"),
    ],
)
def test_an_error_gives_its_place_and_its_cause(text, line, column, words):
    with pytest.raises(FormulaError) as caught:
        built(text)
    assert (caught.value.line, caught.value.column, words in caught.value.cause) == (line, column, True)


def test_any_jumble_is_built_or_refused_in_words():
    pieces = [*"xw12()[],=+-*^@<;\n²ᵀ√.'", "sum(", "axis=", "true", "'a'", "pack(", "input(", ".0", "pi", "concat("]
    rng, outcomes = random.Random(1), set()
    for _ in range(3000):
        try:
            built("".join(rng.choices(pieces, k=rng.randint(1, 7))))
            outcomes.add("built")
        except WiregradError:
            outcomes.add("refused")
    assert outcomes == {"built", "refused"}


def test_length_and_depth_need_no_recursion():
    assert built("+".join("x" * 3000))[1].node("x").grad == 3000
    assert built("-(" * 2000 + "(" * 20_000 + "x" + ")" * 22_000)[1].loss == 1
    with pytest.raises(FormulaError, match="axes are over the limit"):
        built("[" * 5000 + "1" + "]" * 5000)


def test_limits_are_named(monkeypatch):
    with pytest.raises(FormulaError, match="characters are over the limit"):
        Formula("x" * (limits.FORMULA_CHARACTERS + 1))
    monkeypatch.setattr(limits, "NODES", 10)
    with pytest.raises(FormulaError, match="limit of 10 nodes"):
        Formula("+".join("x" * 20))


def test_a_value_is_only_numbers():
    assert read_value("[[−1, 2e3], [-inf, pi]]").tolist() == [[-1, 2000], [-math.inf, math.pi]]
    for text in ("x", "1 + 1", "1; 2", "'1'", ""):
        with pytest.raises(WiregradError):
            read_value(text)


def steps_of(document):
    return [display_name(path, node) for path, node in document.nodes.items() if node.inputs]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("L = (w*x + b - y)^2", ["u₁", "u₂", "u₃", "L"]),
        ("u1 = 2*x; L = (u1 + 1)^2", ["u1", "v₁", "L"]),
        ("x^2 + 1", ["u₁", "f"]),
        ("f^2 + 1", ["u₁", "u₂"]),
    ],
)
def test_unnamed_steps_get_letters_that_the_formula_does_not_use(text, names):
    assert steps_of(built(text)[0]) == names


def test_a_later_formula_counts_on_and_may_read_a_step_by_id_or_label():
    document, trace = built("L = (w*x - 1)^2", w=2, x=3)
    document.apply(add_formula(document, trace, "", "M = 2*u1 + u₂").edit)
    assert steps_of(document) == ["u₁", "u₂", "L", "u₃", "M"]
    assert trace_of(document).loss == 2 * 6 + 5
