import math

import numpy as np
import pytest

from wiregrad.editor.core.numbers import editable_number, format_number, parse_number
from wiregrad.editor.draw import colours
from wiregrad.graph.errors import WiregradError


@pytest.mark.parametrize(
    ("number", "text"),
    [(-0.0, "0"), (-4, "−4"), (1 / 3, "0.3333"), (12345.6, "12346"), (2.5e-7, "2.5e−7"), (-math.inf, "−∞")],
)
def test_numbers_are_short_and_read_back(number, text):
    assert format_number(number) == text
    assert parse_number(text) == pytest.approx(number, rel=1e-3)
    assert parse_number(editable_number(number)) == number


def test_a_sum_is_worked_out():
    assert [*map(parse_number, ("1/4", "2^10", "−pi"))] == [0.25, 1024, -math.pi]


def test_text_that_is_no_number_is_quoted():
    with pytest.raises(WiregradError, match="'1,5' is not a number"):
        parse_number("1,5")


def test_heat_colours_tell_sign_and_survive_nan():
    pixels = colours.heat_colours(np.array([[-1e308, 0, 1e308, math.nan]]))
    assert [*map(tuple, pixels[0])] == [colours.NEGATIVE, colours.ZERO, colours.POSITIVE, colours.NON_FINITE]


def test_the_gradient_scale_can_be_read_by_lightness_alone():
    scale = [colours.gradient_colour(colours.gradient_level(size)) for size in np.logspace(-3, 1, 12)]
    assert (np.diff(np.array(scale)[:, :3] @ [0.2126, 0.7152, 0.0722]) > 0).all()
