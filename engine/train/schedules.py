"""Notices a schedule that has brought the rate to 0, so that further steps learn nothing."""

import sys
from bisect import bisect_left
from contextlib import suppress
from functools import partial

from wiregrad.engine.ops.optimizers import Link, trained_chains
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError

# A step decay never quite reaches 0, but below this its updates are lost in rounding.
_NEGLIGIBLE = 1e-16


def spent_note(document: Document, step: int) -> str:
    """What to say of the update that follows `step` others; nothing, unless a schedule scales it to 0."""
    weights = [path for path, node in document.nodes.items() if node.traits.trains and not node.settings.get("frozen")]
    own = [path for path in weights if document.nodes[path].settings.get("optimizer") is not None]
    # One weight stands for all that share the file's chain.
    shared = sorted({*weights} - {*own})[:1]
    with suppress(WiregradError):  # A faulty chain has a message of its own.
        chains = trained_chains(document, shared + own)
        spent = {path: link for path, chain in chains.items() for link in chain if _is_spent(link, step)}
        if spent:
            path, link = next(iter(spent.items()))
            end = bisect_left(range(min(step, sys.maxsize)), True, key=partial(_is_spent, link))
            who = "the weights" if len(spent) == len(chains) else f"weights such as '{path}'"
            return f"the schedule has reached 0 at step {end:,}. Lengthen it, or {who} learn no more"
    return ""


def _is_spent(link: Link, step: int) -> bool:
    return "step" in link.rule.asks_for and bool(link.rule.apply(1.0, step, **link.settings) < _NEGLIGIBLE)
