"""Notices a schedule that has brought the rate to 0, so that further steps learn nothing."""

import sys
from bisect import bisect_left
from contextlib import suppress
from functools import partial

from wiregrad.engine.ops.optimizers import Link, trained_chains
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError
from wiregrad.graph.training_settings import FROZEN, OPTIMIZER, giver, inherited

# A step decay never quite reaches 0, but below this its updates are lost in rounding.
_NEGLIGIBLE = 1e-16


def spent_note(document: Document, step: int) -> str:
    """What to say of the update that follows `step` others; nothing, unless a schedule scales it to 0."""
    nodes = document.nodes
    weights = [path for path, node in nodes.items() if node.traits.trains and not inherited(nodes, path, FROZEN)]
    # One weight stands for all that share a chain.
    by_giver = {giver(nodes, path, OPTIMIZER): path for path in sorted(weights, reverse=True)}
    with suppress(WiregradError):  # A faulty chain has a message of its own.
        chains = trained_chains(document, sorted(by_giver.values()))
        spent = {path: link for path, chain in chains.items() for link in chain if _is_spent(link, step)}
        if spent:
            path, link = next(iter(spent.items()))
            end = bisect_left(range(min(step, sys.maxsize)), True, key=partial(_is_spent, link))
            who = "the weights" if len(spent) == len(chains) else f"weights such as '{path}'"
            return f"the schedule has reached 0 at step {end:,}. Lengthen it, or {who} learn no more"
    return ""


def _is_spent(link: Link, step: int) -> bool:
    return "step" in link.rule.asks_for and bool(link.rule.apply(1.0, step, **link.settings) < _NEGLIGIBLE)
