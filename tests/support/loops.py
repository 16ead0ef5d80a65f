"""A loop whose every value and gradient is known in closed form, for tests of the panels."""

from support.graphs import given, op, weight


def decay(steps, rate=0.5, **fields):
    """h ← w·h from h = h0. With the last h as the loss, the memory's gradient at step t is rate ** (steps - t)."""
    body = {"h": {"op": "memory", "next": "new"}, "w": weight(rate), "new": op("mul", "w", "h")}
    return {"op": "recurrent", "steps": steps, "in": {"h": "h0"}, "body": body, "out": {"states": "new"}, **fields}


def decaying(steps, rate=0.5):
    """The nodes of a whole graph, whose loss is `loop.h`."""
    return {"h0": given(3), "loop": decay(steps, rate)}
