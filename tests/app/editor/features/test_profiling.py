from support.graphs import document
from support.loops import decaying
from wiregrad.editor.features.profile.profiling import duration_text, measure, slowest_first
from wiregrad.engine.run.profile import Timing


def test_contents_follow_their_group_slowest_first():
    seconds = {"g/a": (1, 0), "x": (5, 0), "g": (2, 4), "g/b": (1, 4), "y": (9, 0)}
    timings = [Timing(path, forward, backward, 1) for path, (forward, backward) in seconds.items()]
    assert [timing.path for timing in slowest_first(timings)] == ["y", "g", "g/b", "g/a", "x"]


def test_a_measurement_reaches_inside_loops():
    measurement = measure(document(decaying(7), "loop.h"))
    paths = [timing.path for timing in measurement.timings]
    assert not measurement.fault
    assert paths.index("loop") < paths.index("loop/new")


def test_durations():
    assert list(map(duration_text, [0, 4.2e-5, 0.0123, 3])) == ["–", "42 µs", "12.30 ms", "3.00 s"]
