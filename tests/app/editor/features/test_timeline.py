import numpy as np
import pytest

from support.graphs import document, given, op
from support.loops import decay, decaying
from wiregrad.editor.core.session import Session
from wiregrad.editor.features.loops import timeline
from wiregrad.graph.curves import MOST_POINTS


def opened(nodes, loss):
    session = Session()
    session.open(document(nodes, loss))
    return session


def test_a_curve_is_the_gradient_at_each_step():
    session = opened(decaying(4), "loop.h")
    (curve,) = timeline.memory_curves(session, timeline.loops_to_plot(session))
    assert (curve.title, curve.gaps()) == ("loop · h", "")
    assert curve.points() == ([0, 1, 2, 3], pytest.approx(np.log10([1 / 16, 1 / 8, 1 / 4, 1 / 2])))


def test_the_plot_follows_the_selection_then_the_scope():
    session = opened({"h0": given(1), "a": decay(2), "b": decay(3), "L": op("add", "a.h", "b.h")}, "L")
    assert (timeline.loops_in_focus(session), list(timeline.loops_to_plot(session))) == ({}, ["a", "b"])
    session.selection = frozenset({"b", "L"})
    assert list(timeline.loops_to_plot(session)) == ["b"]
    session.reveal("a/new")
    assert list(timeline.loops_to_plot(session)) == ["a"]


def test_each_enclosing_loop_has_a_clock():
    body = {"h0": {"op": "memory", "next": "inner.h"}, "inner": decay(5)}
    session = opened({"x": given(1), "outer": {"op": "recurrent", "steps": 3, "in": {"h0": "x"}, "body": body}}, "x")
    session.enter("outer/inner")
    session.set_time("outer", 2)
    session.set_time("outer/inner", 4)
    assert timeline.clocks(session) == [timeline.Clock("outer", (), 2, 3), timeline.Clock("outer/inner", (2,), 4, 5)]


def test_a_long_curve_is_thinned_but_keeps_its_spike_and_counts_its_gaps():
    norms = np.linspace(1, 2, 10_000)
    norms[:3], norms[50], norms[60], norms[7_001] = 0, np.nan, np.inf, 1e300
    curve = timeline.MemoryCurve("loop/h", "h", norms)
    steps, drawn = curve.points()
    assert len(steps) <= MOST_POINTS
    assert (steps[0], steps[-1], steps[np.argmax(drawn)]) == (3, 9_999, 7_001)
    assert (min(drawn), max(drawn)) == pytest.approx((0, 300), abs=1e-3)
    assert curve.gaps() == "0 at 3 steps, inf or NaN at 2 steps"


@pytest.mark.parametrize("exponents", [[0], [-0.5, -0.4], [-323.3, 308.2], [-12.7, 0.8]])
def test_a_few_decades_cover_the_norms(exponents):
    powers = timeline.decades(exponents)
    assert 2 <= len(powers) <= 6
    assert powers[0] <= min(exponents) <= max(exponents) <= powers[-1]
    assert len(set(map(timeline.decade_text, powers))) == len(powers)
