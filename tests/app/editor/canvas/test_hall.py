from itertools import combinations

import pytest

from wiregrad.editor.canvas.hall import chalk
from wiregrad.editor.canvas.hall.stage import screen
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.stepper import Stepper
from wiregrad.editor.draw.colours import ROLE_COLOURS
from wiregrad.editor.draw.geometry import Rect
from wiregrad.editor.draw.shapes import CENTRE, Text
from wiregrad.editor.draw.text import EM, text_width
from wiregrad.editor.features.exporting.png import font
from wiregrad.engine.authoring.formulas.formula import Formula
from wiregrad.engine.authoring.formulas.graphs import whole_graph

SIZE = 1920, 985
"""What the menu and the step bar leave of 1920×1080."""
STAGED = "x=3; y=-4; f = (x + sigmoid(y)) * (1 / (sigmoid(x) + (x+y)^2))"
NEURON = "w0=2; x0=-1; w1=-3; x1=-2; w2=-3; f = 1/(1+exp(-(w0*x0 + w1*x1 + w2)))"
CONVOLUTION = "X=ones(5, 5); K=[[1,0,-1],[2,0,-2],[1,0,-1]]; Y=conv2d(X, K); L=sum(Y)"
LONG = "x=0.5; f=" + "sin(" * 40 + "x" + ")" * 40


def stepping(text):
    (session := Session()).open(whole_graph(Formula(text))[0])
    (stepper := Stepper(session)).go_by_cells(True)
    stepper.go(0)
    return session, stepper


def numbers(session, progress=1):
    shapes = screen(session, SIZE, progress).shapes
    return [shape for shape in shapes if isinstance(shape, Text) and shape.align == CENTRE]


def rect_of(text):
    return Rect.about(text.at, text_width(text.text, text.size), text.size * 0.7)


@pytest.mark.parametrize("text", [STAGED, NEURON, CONVOLUTION, LONG], ids=["staged", "neuron", "convolution", "long"])
def test_at_every_step_the_numbers_are_32_pixels_high_and_those_of_the_step_are_in_view(text):
    session, stepper = stepping(text)
    _, top, _, foot = font(False, 1000).getbbox("7")
    for _ in range(stepper.count):
        stepper.step(1)
        shown = numbers(session)
        assert min(each.size for each in shown) * EM * (foot - top) / 1000 >= 32
        assert all(Rect(0, 0, *SIZE).contains(rect_of(each)) for each in shown if each.colour in ROLE_COLOURS.values())
    assert stepper.is_at_end


def test_a_neuron_is_wrapped_with_its_constants_folded_and_no_number_on_another():
    session, stepper = stepping(NEURON)
    session.look_through(None)
    shown = numbers(session)
    values, gradients = ([each for each in shown if each.colour == colour] for colour in (chalk.VALUE, chalk.GRADIENT))
    assert [each.text for each in values].count("1") == 1, "the two constants are part of their gates"
    assert (len(values), len(gradients)) == (13, 13)
    assert all(
        value.at[0] == grad.at[0] and value.at[1] < grad.at[1] for value, grad in zip(values, gradients, strict=True)
    )
    stepper.go(0)
    assert not any(a.meets(b) for a, b in combinations(map(rect_of, shown), 2))
    assert all(Rect(0, 0, *SIZE).contains(rect_of(each)) for each in numbers(session))


def test_upstream_meets_local_and_the_share_leaves_for_the_wire():
    session, stepper = stepping("x=3; u=x^2; f=5*u")
    stepper.to_end()

    def places(role, progress):
        return {each.text: each.at for each in numbers(session, progress)[::-1] if each.colour == ROLE_COLOURS[role]}

    local = places("local", 0)["× 6"]
    assert places("upstream", 0.5)["5"][1] == local[1] != places("upstream", 0)["5"][1]
    assert (places("share", 0.5), places("share", 0.65)) == ({}, {"30": local})
    assert places("share", 1)["30"][0] < local[0]
