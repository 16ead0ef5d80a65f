import math

import pytest

from support.graphs import document, trace_of, weight
from wiregrad.cli import main
from wiregrad.engine.authoring.formulas.arithmetic import worked_out
from wiregrad.engine.authoring.formulas.formula import Formula
from wiregrad.engine.authoring.formulas.graphs import add_as_group, add_formula, whole_graph
from wiregrad.engine.syntax.tokens import FormulaError
from wiregrad.graph.arrays import frozen_array

VALUES = {"x": 3, "w": 2, "b": 10, "X": [[1, 2], [3, 4]], "v": [1, 2]}


def in_the_command(text):
    values = {name: frozen_array(VALUES[name]) for name in Formula(text).free if name in VALUES}
    _, trace, remarks = whole_graph(Formula(text, values))
    return trace.loss, remarks


def on_the_canvas(text, add=add_formula, **values):
    graph = document({name: weight(value) for name, value in (VALUES | values).items()}, loss=None)
    addition = add(graph, trace_of(graph), "", text)
    graph.apply(addition.edit)
    return trace_of(graph).loss, addition.remarks


def as_a_node(text, **values):
    return on_the_canvas(text, add_as_group, **values)


everywhere = pytest.mark.parametrize("build", [in_the_command, on_the_canvas, as_a_node])


@everywhere
@pytest.mark.parametrize(
    ("text", "loss"),
    [
        ("L = 1/(1+e^(-w))", 0.880797),
        ("L = e**-x + ℯ^x", 2 * math.cosh(3)),
        ("L = e² * x", 3 * math.e**2),
        ("L = PI * x", 3 * math.pi),
        ("e = 2; L = e^x", 8),
        ("L = e^x * pi; e = 2; pi = 3", 24),
        ("f(e) = e^2 + x", 4),
        *((f"L = sum({transposed} @ X)", 58) for transposed in ("X^T", "X**T", "X^(T)", "X^⊤", "X'", "(X)'", "X.T")),
        ("L = sum(X @ X')", 52),
        ("L = sum((X @ X)^T @ [1, 0])", 17),
        ("T = 2; L = sum(X^T)", 30),
        ("L = 2^T * x", 6),
        ("L = (x - x')^2", 4),
        ("L = w*x\n+ b", 16),
        ("L = w*x  # the slope\n\n  - b\n  * w", -14),
        ("L = w*x +\n+ b", 16),
        ("L = w*x *\n-b", -60),
        ("k = 5\n-k^2 * x", -75),
        ("true = 5; L = mse(x, true)", 4),
        ("L = x if x < 0 else w if b < 0, else b + 1", 11),
        ("L = sum(x * ones(2, 2) + zeros([2]))", 12),
        ("L = x^-1 + sum(v^-1) + sum(pow(X, -1) * X)", 1 / 3 + 1.5 + 4),
    ],
)
def test_it_means_what_it_does_on_paper(build, text, loss):
    assert build(text) == (pytest.approx(loss, rel=1e-6), [])


def test_e_and_t_are_names_where_they_are_set_or_on_the_canvas():
    text, values = "L = e^x + sum(X^T)", {"e": 2, "T": 2, "x": 3, "X": VALUES["X"]}
    assert whole_graph(Formula(text, {name: frozen_array(value) for name, value in values.items()}))[1].loss == 38
    assert on_the_canvas(text, **values) == as_a_node(text, **values) == (38, [])


@pytest.mark.parametrize(
    ("text", "name", "grad"),
    [
        ("x = -1; L = sqrt(x) if x > 0 else x", "x", 1),
        ("x = 0; L = sin(x)/x if abs(x) > 0 else 1", "x", 0),
        ("x = [0, 1]; L = sum(x*log(x) if x > 0 else 0)", "x", [0, 1]),
        ("x = [-1, 0, 4]; L = sum(x if x < 0 else x^0.5 if x > 0 else 3*x)", "x", [1, 3, 0.25]),
    ],
)
def test_the_side_that_is_not_chosen_makes_no_nan(text, name, grad):
    _, trace, _ = whole_graph(Formula(text))
    assert trace.node(name).grad.tolist() == grad


def test_a_power_of_e_is_one_exp_node():
    assert sorted(node.op for node in whole_graph(Formula("L = e^x"))[0].nodes.values()) == ["exp", "weight"]


@everywhere
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("L = sum(X^-1 @ v)", "cannot be inverted"),
        ("L = sum(X⁻¹)", "cannot be inverted"),
        ("L = sum(X^-T)", "cannot be inverted"),
        ("L = sum(X^t @ X)", "write ^T"),
        ("L = sum(X'*X)", "write X^T"),
        ("L = x * eˣ", "write e^x"),
        ("L = x*false", "write 0"),
        ("L = Σv", "write sum(v)"),
        ("L = exp^x", "needs brackets"),
        ("L = log -x", "needs brackets"),
        ("L = w*x -\n- b", "write it once"),
        ("L = x^(0,5)", "with a point"),
        ("L <- w*x", "to assign"),
        ("relu(x) = max(x, 0.1*x); L = relu(w)", "cannot be called"),
        ("L = x if x > 0", "no 'else'"),
        ("L = x else w", "no 'if'"),
        ("L = ones(x)", "size of each axis"),
    ],
)
def test_what_would_run_with_another_meaning_is_refused(build, text, words):
    with pytest.raises(FormulaError) as caught:
        build(text)
    assert words in caught.value.cause


@everywhere
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("h = w*x\nL = w*b", "nothing uses the line 'h = w*x', so it has no effect on L"),
        ("L = w*x + b; + b", "nothing uses the line '+ b'"),
        ("k = 2; k = 3; L = k*x", "nothing uses the line 'k = 2'"),
        ("L = w^2 + wx + x^2", "write w*x"),
        ("L = πr^2", "write π*r"),
        ("L = w*sinx", "write sin(x)"),
        ("L = sum(X·v)", "write @"),
        ("L = sum(v^T * v)", "write @"),
        ("L = v @ v^T", "outer product"),
        ("L = E^x", "write e"),
        ("L = sum(X @ I)", "identity"),
        ("k1 = 2; L = k1 * k₁", "two names"),
        ("L = w^T", "give T a value"),
        ("L = x * ln(e)", "Euler's number"),
    ],
)
def test_what_may_be_a_slip_is_pointed_out(build, text, words):
    (remark,) = build(text)[1]
    assert words in remark


def test_a_line_that_sets_a_node_on_the_canvas_is_of_use():
    assert on_the_canvas("b = 1; L = w*x") == (6, [])


def test_a_second_name_for_a_node_that_was_read_is_a_node():
    assert on_the_canvas("h = w*x; k = w; L = h + k")[0] == 8


def test_the_command_prints_its_remarks_and_goes_on(capsys):
    assert main(["formula", "L = w*x; + b", "--set", "w=2", "x=3", "b=10"]) == 0
    assert capsys.readouterr().err == "wiregrad: nothing uses the line '+ b', so it has no effect on L\n"


def test_a_typed_number_is_one_sum():
    assert [worked_out(text) for text in ("e^0", "1; 2", "a = 2", "2 >= 1")] == [1, None, None, 1]
