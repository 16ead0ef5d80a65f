"""What the Explain page is about: the clicked wire, the current step, the last answer or the selected node."""

from wiregrad.editor.core.inspection import selected_node
from wiregrad.editor.core.session import Session
from wiregrad.editor.core.stepper import Stepper, walk_of
from wiregrad.editor.features.stepping.practice import Practice
from wiregrad.engine.run.interpret import Times
from wiregrad.engine.run.trace import Flow
from wiregrad.engine.teaching.explain import explain
from wiregrad.engine.teaching.explanation import Explanation
from wiregrad.engine.teaching.notation import with_digits, words
from wiregrad.engine.teaching.walk import Moment, Walk

_MOST_SHARES, _DIGITS = 6, 4


def _prose(heading: str, *lines: str) -> list[Explanation]:
    return [Explanation(words(heading), tuple(map(words, lines)))]


_INVITATION = _prose(
    "The chain rule",
    "Click a wire to see where its gradient comes from: upstream × local, in symbols and in numbers.",
    "Select a node to see every path by which its gradient arrives.",
    "Or step through the whole pass, with the bar under the canvas.",
)
_START = _prose(
    "Before the first step",
    "Only the inputs and the weights have values. The forward pass computes the rest, one node at a time.",
    "Then the backward pass hands the gradient from the loss back along each wire.",
)
_RULE = _prose(
    "How to find a gradient",
    "Each wire that leaves a node brings back a share: upstream × local.",
    "Upstream is the gradient of the node that the wire goes to. Local is that node's derivative by this one.",
    "The gradient is the sum of the shares.",
)
_HIDDEN = _prose("Hidden while you practise", "This wire is explained once you have found its gradient.")
_COMPUTING = _prose("Computing…", "The explanation follows as soon as the graph has run.")
_NO_LOSS = _prose("No backward pass", "It needs a loss that computes. Select a node and press L.")


def explanations(session: Session, stepper: Stepper, practice: Practice) -> list[Explanation]:
    if session.veil:
        return _prose("The gradients are hidden", session.veil)
    with with_digits(session.digits or _DIGITS):
        return _about_the_focus(session, stepper, practice)


def _about_the_focus(session: Session, stepper: Stepper, practice: Practice) -> list[Explanation]:
    if session.is_provisional and not (stepper.is_on or practice.is_on):
        return _COMPUTING
    if wire := session.chosen_wire:
        if session.shown.wire(*wire, session.times).flow is Flow.HIDDEN:
            return _HIDDEN
        return [explain(walk_of(session), Moment("share", wire[0], session.times, wire[1]))]
    if stepper.is_on:
        walk, told = stepper.walk, stepper.explanation
        is_stuck = stepper.position == len(walk.moments) == walk.turn
        return ([told] if told else _START) + _NO_LOSS * is_stuck
    if practice.is_on:
        walk, question = walk_of(session), practice.question
        clues = _readers(walk, *question) if question else []
        return clues + (_shares(walk, *done) if (done := practice.last_done) else _RULE)
    if (path := selected_node(session)) and (outputs := session.trace.outputs(path)):
        walk = walk_of(session)
        return [explain(walk, Moment("value", path, session.times)), *_shares(walk, outputs[0], session.times)]
    return _INVITATION


def _readers(walk: Walk, source: str, times: Times) -> list[Explanation]:
    """How the nodes that read a source are computed, which is what its local derivatives come from."""
    readers = dict.fromkeys(moment.path for moment in walk.arrivals(source, times) if moment.port is not None)
    lines = [
        line for path in [*readers][:_MOST_SHARES] for line in explain(walk, Moment("value", path, times)).lines[:1]
    ]
    return [Explanation(words("For this question"), tuple(lines))] if lines else []


def _shares(walk: Walk, source: str, times: Times) -> list[Explanation]:
    arrivals = walk.arrivals(source, times)
    left_out = len(arrivals) - _MOST_SHARES
    earlier = _prose(f"The last {_MOST_SHARES} of {len(arrivals):,} shares") if left_out > 0 else []
    return earlier + [explain(walk, moment) for moment in arrivals[-_MOST_SHARES:]]
