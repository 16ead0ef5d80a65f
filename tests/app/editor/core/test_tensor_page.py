from itertools import product

import numpy as np
import pytest

from wiregrad.editor.core import tensor_page
from wiregrad.graph.errors import WiregradError


@pytest.mark.parametrize("shape", [(1,), (7,), (75,), (2, 3), (19, 9), (2, 1, 3, 9, 5)])
def test_the_pickers_reach_every_cell_in_pages_of_one_bounded_form(shape):
    starts = [[0] for _ in shape]
    for picker in tensor_page.pickers(shape):
        starts[picker.axis] = [*range(0, picker.last, picker.stride), picker.last]
    pages = [tensor_page.page(shape, start) for start in product(*starts)]
    assert {index for page in pages for row in page.cells for index in row} == set(np.ndindex(shape))
    (form,) = {tuple(map(len, page.cells)) for page in pages}
    assert sum(form) <= tensor_page.ROWS * tensor_page.COLUMNS


def test_summaries_cope_with_nothing_and_nan():
    assert tensor_page.summary(np.array([-3.0, 4])).split() == ["min", "−3", "max", "4", "norm", "5"]
    assert tensor_page.summary(np.zeros((0, 3))) == "no cells"
    assert "NaN" in tensor_page.summary(np.array([np.nan, 1]))
    assert tensor_page.peak(np.array([np.nan, -np.inf, -2, 1])) == 2


@pytest.mark.parametrize(
    ("text", "shape"), [("8×4", (8, 4)), ("8 x 4", (8, 4)), ("(3,)", (3,)), ("Scalar", ()), ("", ())]
)
def test_shapes_are_read_as_people_write_them(text, shape):
    assert tensor_page.parse_shape(text) == shape


@pytest.mark.parametrize("text", ["-1", "2.5", "big", "9" * 5000])
def test_a_bad_shape_says_what_is_wanted(text):
    with pytest.raises(WiregradError, match="whole numbers"):
        tensor_page.parse_shape(text)
