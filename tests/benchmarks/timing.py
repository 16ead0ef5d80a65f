"""Timing contenders in turns, so that whatever else the machine does falls on all of them alike."""

import statistics
import time

ROUNDS = 9
SECONDS_A_TURN = 0.15


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def in_turns(**actions):
    """The seconds that one call of each action takes, in each round."""
    repeats = {}
    for name, action in actions.items():
        action()
        repeats[name] = max(1, int(SECONDS_A_TURN / min(seconds(action) for _ in range(3))))
    times = {name: [] for name in actions}
    for _ in range(ROUNDS):
        for name, action in actions.items():
            start = time.perf_counter()
            for _ in range(repeats[name]):
                action()
            times[name].append((time.perf_counter() - start) / repeats[name])
    return times


def ratio(above, below):
    """The median of the rounds' ratios, with the lowest and the highest."""
    ratios = [a / b for a, b in zip(above, below, strict=True)]
    return "{}× ({}–{})".format(*(_figure(pick(ratios)) for pick in (statistics.median, min, max)))


def _figure(number):
    return f"{float(f'{number:.3g}'):,g}"


def duration(times):
    median = statistics.median(times)
    return f"{median * 1e6:.3g} µs" if median < 1e-3 else f"{median * 1e3:.3g} ms" if median < 1 else f"{median:.3g} s"


def table(*rows):
    head, *body = rows
    print("", *(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body)), "", sep="\n", flush=True)
