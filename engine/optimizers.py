"""Update rules, which stack into a chain: each turns the step d that it gets into another."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from wiregrad.engine.settings import Setting, check_settings, required_defaults
from wiregrad.graph.errors import WiregradError, quote, suggestion
from wiregrad.graph.node import Array


@dataclass(frozen=True)
class Rule:
    name: str
    title: str
    help: str
    settings: tuple[Setting, ...]
    apply: Callable[..., Array]
    """`apply(d, w, **settings)` gives the next d."""
    formula: str
    """The same in symbols, with the settings in braces."""


_STRENGTH = Setting("strength", "float", 0.01, "How hard weights are pulled towards 0.", required=True)
RULES = {
    rule.name: rule
    for rule in (
        Rule(
            "learning_rate",
            "Learning rate",
            "Scales the step. Too small crawls; too large overshoots.",
            (Setting("rate", "float", 0.1, "The factor on the step.", required=True),),
            lambda d, w, rate: rate * d,
            "d ← {rate:g} · d",
        ),
        Rule(
            "l1",
            "L1 penalty",
            "Pulls each weight towards 0 by a fixed amount, so that unneeded ones end there.",
            (_STRENGTH,),
            lambda d, w, strength: d + strength * np.sign(w),
            "d ← d + {strength:g} · sign(w)",
        ),
        Rule(
            "l2",
            "L2 penalty",
            "Pulls each weight towards 0 in proportion to its size.",
            (_STRENGTH,),
            lambda d, w, strength: d + strength * w,
            "d ← d + {strength:g} · w",
        ),
    )
}


@dataclass(frozen=True)
class Link:
    """A rule with its checked settings."""

    rule: Rule
    settings: Mapping[str, Any]


def new_rule(name: str) -> dict[str, Any]:
    return {"rule": name, **required_defaults(RULES[name].settings)}


def check_chain(chain: object) -> list[Link]:
    if not isinstance(chain, list | tuple) or not all(isinstance(entry, Mapping) for entry in chain):
        raise WiregradError(f"the optimizer must be a list of rules, not {quote(chain)}")
    links = []
    for number, entry in enumerate(chain, start=1):
        name = entry.get("rule")
        try:
            if not isinstance(name, str) or name not in RULES:
                raise WiregradError(f"unknown rule {quote(name)}{suggestion(name, RULES)}")
            links.append(Link(RULES[name], check_settings(name, RULES[name].settings, entry, also=["rule"])))
        except WiregradError as error:
            raise WiregradError(f"optimizer rule {number}: {error}") from None
    return links


def delta(chain: list[Link], gradient: Array, weight: Array) -> Array:
    """What to subtract from a weight."""
    for link in chain:
        gradient = link.rule.apply(gradient, weight, **link.settings)
    return gradient


def chain_formula(chain: object) -> str:
    """The update that the rules give in this order, a line for each; or what is wrong with them."""
    try:
        lines = [link.rule.formula.format(**link.settings) for link in check_chain(chain)]
    except WiregradError as error:
        return str(error)
    return "\n".join(["d ← ∂L/∂w", *lines, "w ← w − d"])
