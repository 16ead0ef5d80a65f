import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.graphs import trace_of
from support.op_samples import PALETTE_SAMPLES, sample_graph
from wiregrad.editor.draw.colours import ROLE_COLOURS
from wiregrad.editor.draw.equations import sheet
from wiregrad.editor.draw.shapes import Line, Text
from wiregrad.editor.draw.text import text_width
from wiregrad.editor.draw.theme import THEME
from wiregrad.editor.draw.typeset.formulas import Style, formula
from wiregrad.editor.draw.typeset.lines import Column
from wiregrad.editor.draw.typeset.prose import add_markdown, add_plain
from wiregrad.engine.teaching.explain import explain
from wiregrad.engine.teaching.notation import words
from wiregrad.engine.teaching.walk import Walk
from wiregrad.graph.errors import WiregradError

STYLE = Style(20, THEME.text)


def texts(drawn):
    return [shape for shape in drawn.shapes if isinstance(shape, Text)]


def by_text(source):
    return {shape.text: shape for shape in texts(formula(source, STYLE))}


def test_letters_are_italic_and_scripts_are_smaller_and_off_the_line():
    found = by_text(r"\sin x_i^2")
    assert [found[text].face for text in ("sin", "x", "i", "2")] == ["sans", "italic", "italic", "sans"]
    assert found["2"].at[1] < found["x"].at[1] < found["i"].at[1]
    assert found["2"].size == found["i"].size == 14


def test_a_fraction_has_its_bar_between_its_parts_and_a_sum_its_limits_around_it():
    found, (bar,) = by_text(r"\frac{a}{b}"), (s for s in formula(r"\frac{a}{b}", STYLE).shapes if isinstance(s, Line))
    assert found["a"].at[1] < bar.points[0][1] < found["b"].at[1]
    found = by_text(r"\sum_{i}^{n} x")
    assert found["n"].at[1] < found["∑"].at[1] < found["i"].at[1]
    assert found["i"].at[0] < found["∑"].at[0] + 20


def test_the_cells_of_a_matrix_and_the_equals_signs_of_several_lines_are_aligned():
    found = by_text(r"\begin{bmatrix} 1 & 2 \\ 3 & 4 \end{bmatrix}")
    assert (found["1"].at[0], found["1"].at[1]) == (found["3"].at[0], found["2"].at[1])
    signs = [shape.at for shape in texts(formula(r"a + b &= c \\ d &= e", STYLE)) if shape.text == "="]
    assert signs[0][0] == pytest.approx(signs[1][0])
    (column := Column(150)).equation("y = a + b + c = 1 + 2 + 3 = 6", STYLE)
    first, second, *_ = (shape.at for shape in texts(column) if shape.text == "=")
    assert first[0] == pytest.approx(second[0])
    assert first[1] < second[1]


def test_the_parts_of_the_chain_rule_have_their_colours():
    found = by_text(r"\share{s} = \upstream{u} \local{l}")
    assert [found[role[0]].colour for role in ROLE_COLOURS] == [*ROLE_COLOURS.values()]


@pytest.mark.parametrize(("declared", "sample"), PALETTE_SAMPLES[::3])
def test_every_explanation_is_set_within_its_width(declared, sample):
    walk = Walk(graph := sample_graph(declared, sample), trace_of(graph))
    for text in texts(sheet([explain(walk, moment) for moment in walk.moments], 280, 20)):
        assert 0 <= text.at[0] <= 280.01 - (1 - text.align) * text_width(text.text, text.size, text.bold, text.face)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text(r"\{}$^_&#%~ab<×|", max_size=12))
def test_a_name_is_set_as_it_was_typed(name):
    assert "".join(shape.text for shape in texts(formula(words(name).latex, STYLE))) == name


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [
                r"\frac",
                r"\left",
                r"\right",
                r"\begin{cases}",
                r"\end{cases}",
                r"\text",
                r"\sqrt",
                r"{",
                r"}",
                r"^",
                r"_",
                r"&",
                r"\\",
                r"x",
                r"12",
                r"(",
                r"$",
            ]
        )
    )
)
def test_any_source_is_set_or_refused_in_words(tokens):
    try:
        assert formula(" ".join(tokens), STYLE).width >= 0
    except WiregradError as error:
        message = str(error)
    else:
        message = "formula"
    assert "formula" in message


def test_a_formula_that_nests_too_deep_is_refused():
    with pytest.raises(WiregradError, match="limit of 60"):
        formula("{" * 3000, STYLE)


def test_in_a_note_prices_and_broken_formulas_stay_text():
    add_plain(column := Column(900), "From $5 to $10, *a* $\\oops$\n$x^2$", STYLE)
    assert [shape.text for shape in texts(column)] == ["From $5 to $10, *a* $\\oops$", "x", "2"]


def test_markdown_has_emphasis_and_lists_and_no_markup():
    add_markdown(column := Column(900), "# Head\n\n- **bold** *slanted* `code`\n\n<b>[a](b)</b> $a*b*c$", STYLE)
    found = {shape.text: (shape.bold, shape.face) for shape in texts(column)}
    assert found["Head"] == found["bold"] == (True, "sans")
    assert (found["slanted"][1], found["code"][1], found["b"][1]) == ("italic", "mono", "italic")
    assert {"•", "<b>[a](b)</b>", "∗"} <= found.keys()
