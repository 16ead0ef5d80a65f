import pytest

from support.graphs import const, document, given, op, trace_of
from wiregrad.engine.authoring.formulas.formula import Formula
from wiregrad.engine.authoring.formulas.graphs import whole_graph
from wiregrad.engine.teaching.answers import check_gradient, read_answer
from wiregrad.engine.teaching.walk import Walk
from wiregrad.graph.errors import WiregradError

# L = 7·(x² + 5x) at x = 3. The shares of x are 42 through u and 35 through v.
BRANCHES = {"x": given(3), "five": const(5), "seven": const(7), "u": op("square", "x"), "v": op("mul", "x", "five")}
BRANCHES |= {"s": op("add", "u", "v"), "L": op("mul", "s", "seven")}
# The gradient of y is [2, 4], and that of W is xᵀ·g.
MATRIX = {"x": const([[1, 3]]), "W": given([[1, 2], [0, 0]]), "y": op("matmul", "x", "W")}
MATRIX |= {"sq": op("square", "y"), "L": op("sum", "sq")}


def verdict(nodes, source, text):
    graph = document(nodes)
    return check_gradient(Walk(graph, trace_of(graph)), source, text)


@pytest.mark.parametrize(
    ("text", "slip", "words"),
    [
        ("42", "branch", "missed the branch through v"),
        ("35", "branch", "missed the branch through u"),
        ("−77", "sign", "sign"),
        ("7", "sign", "share that comes from v"),
        ("11", "local", "only the local derivative"),
        ("14", "upstream", "only the gradient upstream"),
        ("3", "value", "value of x"),
        ("[77, 77]", "shape", "1 number"),
        ("76", "", "upstream × local"),
    ],
)
def test_each_usual_slip_gets_its_own_hint(text, slip, words):
    found = verdict(BRANCHES, "x", text)
    assert (found.is_right, found.slip) == (False, slip)
    assert words in found.hint
    assert "77" not in found.hint


@pytest.mark.parametrize(
    ("text", "expected", "is_right"),
    [
        ("0.105", 0.104994, True),
        ("0.10", 0.104994, True),
        ("0.1", 0.104994, False),
        ("0.11", 0.104994, False),
        ("1 / 3", 1 / 3, True),
        ("0.00", 0.003, False),
        ("3e-3", 0.003, True),
        ("12", 12.4, False),
        ("-0", 0, True),
    ],
)
def test_rounding_is_forgiven_down_to_two_digits(text, expected, is_right):
    assert read_answer(text).matches(expected) == is_right


def test_a_small_tensor_is_typed_row_by_row():
    assert verdict(MATRIX, "W", "[[2, 4], [6, 12]]").is_right
    assert verdict(MATRIX, "W", "2 4; 6 12").is_right
    assert "1 of the 4" in verdict(MATRIX, "W", "2 4 6 13").hint
    assert verdict(MATRIX, "W", "1 1 3 3").slip == "local"


@pytest.mark.parametrize("text", ["", "[]", "two", "1/0", "nan", "1e999", "2*x", "x = 2", "log(-1)"])
def test_what_is_no_number_is_an_error_rather_than_a_wrong_answer(text):
    with pytest.raises(WiregradError, match="number"):
        verdict(BRANCHES, "x", text)


@pytest.mark.parametrize(
    ("text", "numbers"), [("ln(3)", [1.098612]), ("−2 * 0.5", [-1]), ("3 - 2", [1]), ("3 -2", [3, -2])]
)
def test_a_sum_is_worked_out_unless_it_reads_as_a_list(text, numbers):
    assert read_answer(text).numbers == pytest.approx(numbers)


def typed(formula, source, text):
    graph, trace, _ = whole_graph(Formula(formula))
    return check_gradient(Walk(graph, trace), source, text)


# The gradient of y is 1.59223, and its share through x + y is 1.58319.
SMALL_BRANCH = "x = 3; y = -4; f = (x + sigmoid(y)) / (sigmoid(x) + (x + y)^2)"


@pytest.mark.parametrize(
    ("formula", "text", "slip"),
    [
        *((SMALL_BRANCH, text, "branch") for text in ("1.583", "1.58", "1,583", "1.584")),
        *((SMALL_BRANCH, text, "") for text in ("1.592", "1.59", "1,59", "1.6", "1.591")),
        ("y = 2; f = 1000*y + y", "1000", "branch"),
        ("y = 2; f = 1000*y + y", "1001", ""),
        ("y = 2; f = 77.2*y + 0.1*y", "77", ""),
        ("y = 0; f = 0.1*y + 0.2*y - 0.3*y", "0", ""),
        ("y = 9; f = 3*y + tanh(y)", "3", ""),
        ("y = 1; f = 1e-12*y", "-1e-12", "sign"),
        ("y = 1.001; f = y^2/2 + 0.004*y", "1.001", "branch"),
    ],
)
def test_a_slip_is_tried_before_the_tolerance_and_rounding_is_no_slip(formula, text, slip):
    found = typed(formula, "y", text)
    assert (found.is_right, found.slip) == (not slip, slip)


@pytest.mark.parametrize(
    ("text", "count", "numbers"),
    [
        ("1,5", 1, [1.5]),
        ("1,5", 2, [1, 5]),
        ("-,5", 1, [-0.5]),
        ("1,5; -2,25", 2, [1.5, -2.25]),
        ("[1,5, 2]", 2, [1.5, 2]),
        ("[[1,5],[2,3]]", 4, [1, 5, 2, 3]),
        ("1,5,2", 3, [1, 5, 2]),
        ("1.5,2", 2, [1.5, 2]),
        ("1,5e-3", 1, [0.0015]),
        ("1,5/3", 1, [0.5]),
        ("2*sqrt(0,25)", 1, [1]),
        ("max(1,5)", 1, [5]),
        ("(1/2)-1", 1, [-0.5]),
        ("1, 5", 1, [1, 5]),
    ],
)
def test_the_count_that_is_asked_for_tells_a_decimal_comma_from_a_list(text, count, numbers):
    assert read_answer(text, count).numbers == pytest.approx(numbers)


def test_a_comma_that_may_mark_thousands_is_explained():
    assert "decimal mark, so that is 1.2." in typed("y = 2; f = 1200*y", "y", "1,200").hint
