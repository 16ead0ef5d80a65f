"""Update rules, which stack into a chain: each turns the step d that it gets into another."""

import inspect
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from wiregrad.engine.ir.settings import Setting, check_settings, required_defaults
from wiregrad.graph.arrays import Array
from wiregrad.graph.document import Document
from wiregrad.graph.errors import WiregradError, quote, suggestion
from wiregrad.graph.training_settings import FROZEN, OPTIMIZER, inherited

Memory = dict[str, Any]
"""What a rule remembers from step to step. It starts empty. A rule replaces entries, and changes no array in place."""
COUNT = "count"
"""The one entry that is a whole number, and no array."""


@dataclass(frozen=True)
class Rule:
    name: str
    title: str
    help: str
    settings: tuple[Setting, ...]
    apply: Callable[..., Array]
    """Gives the next d. Besides d and its settings, it may ask by name for the weight `w`, for its `memory`, for
    the number of updates made before this `step`, or for the `total` norm of all trained weights' gradients. One
    that asks for either of the last two only scales d. Exports carry its source, for PyTorch and JAX arrays too."""
    formula: Callable[..., str]
    by_element: bool = True
    """Whether each number's result depends on that number alone, so that weights may be updated in any batches."""

    @cached_property
    def asks_for(self) -> tuple[str, ...]:
        parameters = inspect.signature(self.apply).parameters
        return tuple(name for name in parameters if name in ("w", "memory", "step", "total"))


RULES: dict[str, Rule] = {}


def _rule(
    title: str, formula: str | Callable[..., str], *settings: Setting, by_element: bool = True
) -> Callable[[Callable[..., Array]], Callable[..., Array]]:
    """Declare a function as a rule. Its docstring is the help, and `formula` has the settings in braces."""

    def register(function: Callable[..., Array]) -> Callable[..., Array]:
        spell = formula.format if isinstance(formula, str) else formula
        name, help = function.__name__, inspect.getdoc(function) or ""
        RULES[name] = Rule(name, title, help, settings, function, spell, by_element)
        return function

    return register


def _decay(name: str, default: float, what: str) -> Setting:
    return Setting(name, "float", default, f"How much of {what} is kept at each step.", least=0, below=1)


def _eps(default: float) -> Setting:
    return Setting("eps", "float", default, "Keeps the divisor above 0.", least=0)


def _steps(name: str, default: int, help: str) -> Setting:
    return Setting(name, "int", default, help, least=1, required=True)


_STRENGTH = Setting("strength", "float", 0.01, "How hard weights are pulled towards 0.", required=True)
_SPARE = Setting("spare_biases", "bool", False, "Leave out biases and the gains of norms.")


def _penalty(term: str) -> Callable[..., str]:
    return lambda strength, spare_biases: f"d ← d + {strength:g} · {term}" + ", but not for biases" * spare_biases


@_rule("Learning rate", "d ← {rate:g} · d", Setting("rate", "float", 0.1, "The factor on the step.", required=True))
def learning_rate(d: Array, rate: float) -> Array:
    """Scales the step. Too small crawls; too large overshoots."""
    return rate * d


@_rule("L1 penalty", _penalty("sign(w)"), _STRENGTH, _SPARE)
def l1(d: Array, w: Array, strength: float) -> Array:
    """Pulls each weight towards 0 by a fixed amount. An unneeded one then swings about 0, within a step of it."""
    result: Array = d + strength * np.sign(w)
    return result


@_rule("L2 penalty", _penalty("w"), _STRENGTH, _SPARE)
def l2(d: Array, w: Array, strength: float) -> Array:
    """Pulls each weight towards 0 in proportion to its size."""
    result: Array = d + strength * w
    return result


@_rule(
    "Momentum",
    lambda beta, nesterov: f"v ← {beta:g} · v + d\n" + (f"d ← d + {beta:g} · v" if nesterov else "d ← v"),
    Setting("beta", "float", 0.9, "How much of the velocity is kept at each step.", least=0),
    Setting("nesterov", "bool", False, "Look one step ahead."),
)
def momentum(d: Array, memory: Memory, beta: float, nesterov: bool) -> Array:
    """Gathers speed in directions that keep coming up."""
    memory["velocity"] = beta * memory.get("velocity", 0) + d
    result: Array = d + beta * memory["velocity"] if nesterov else memory["velocity"]
    return result


@_rule("Adagrad", "s ← s + d²\nd ← d / (√s + {eps:g})", _eps(1e-10))
def adagrad(d: Array, memory: Memory, eps: float) -> Array:
    """Slows down each number by all the steps that it has had."""
    memory["squares"] = memory.get("squares", 0) + d * d
    result: Array = d / (np.sqrt(memory["squares"]) + eps)
    return result


@_rule(
    "RMSprop",
    lambda beta, eps: f"s ← {beta:g} · s + {1 - beta:g} · d²\nd ← d / (√s + {eps:g})",
    _decay("beta", 0.99, "the mean square"),
    _eps(1e-8),
)
def rmsprop(d: Array, memory: Memory, beta: float, eps: float) -> Array:
    """Divides each number's step by the size of its recent ones."""
    memory["squares"] = beta * memory.get("squares", 0) + (1 - beta) * (d * d)
    result: Array = d / (np.sqrt(memory["squares"]) + eps)
    return result


@_rule(
    "Adam",
    lambda beta1, beta2, eps: (
        f"n ← n + 1\nm ← {beta1:g} · m + {1 - beta1:g} · d\ns ← {beta2:g} · s + {1 - beta2:g} · d²\n"
        f"d ← m/(1 − {beta1:g}ⁿ) / (√(s/(1 − {beta2:g}ⁿ)) + {eps:g})"
    ),
    _decay("beta1", 0.9, "the mean"),
    _decay("beta2", 0.999, "the mean square"),
    _eps(1e-8),
)
def adam(d: Array, memory: Memory, beta1: float, beta2: float, eps: float) -> Array:
    """Momentum and RMSprop together, corrected for starting from 0. A good first choice."""
    t = memory["count"] = memory.get("count", 0) + 1
    memory["mean"] = beta1 * memory.get("mean", 0) + (1 - beta1) * d
    memory["squares"] = beta2 * memory.get("squares", 0) + (1 - beta2) * (d * d)
    spread = (1 - beta2**t) ** 0.5
    result: Array = memory["mean"] / (np.sqrt(memory["squares"]) + eps * spread) * (spread / (1 - beta1**t))
    return result


_NORM = Setting("norm", "float", 1.0, "The largest L2 norm that is let through.", least=0, required=True)


@_rule("Clip", "d ← d · min(1, {norm:g} / ‖d‖)", _NORM, by_element=False)
def clip(d: Array, norm: float) -> Array:
    """Shortens a step that is too long, for each weight on its own."""
    largest = float(abs(d).max()) if math.prod(d.shape) else 0.0
    length = largest and largest * float(((d / largest) ** 2).sum()) ** 0.5
    return d * (norm / length) if length > norm else d


@_rule("Clip globally", "d ← d · min(1, {norm:g} / (‖all gradients‖ + 1e-6))", _NORM)
def clip_global(d: Array, total: float, norm: float) -> Array:
    """Shortens all gradients by one factor if they are too long together, so that the step keeps its direction."""
    return d * (norm / (total + 1e-6)) if total + 1e-6 > norm else d


def total_norm(gradients: Iterable[Array]) -> float:
    """The L2 norm of all the numbers together. Each array is scaled first, so that no square overflows."""
    lengths = []
    for gradient in gradients:
        largest = float(abs(gradient).max()) if math.prod(gradient.shape) else 0.0
        lengths.append(largest and largest * float(((gradient / largest) ** 2).sum()) ** 0.5)
    return math.hypot(*lengths)


@_rule("Warm-up", "d ← d · min(1, (t + 1) / {steps})", _steps("steps", 100, "How many steps it takes."))
def warmup(d: Array, step: int, steps: int) -> Array:
    """A schedule: the rate rises in a straight line at the start."""
    return d * min(1, (step + 1) / steps)


@_rule(
    "Step decay",
    "d ← d · {factor:g}^⌊t / {every}⌋",
    _steps("every", 500, "How many steps lie between two drops; 1 gives exponential decay."),
    Setting("factor", "float", 0.5, "What is left of the rate after each drop.", least=0, below=1, required=True),
)
def step_decay(d: Array, step: int, every: int, factor: float) -> Array:
    """A schedule: the rate drops at regular intervals."""
    return d * factor ** (step // every)


def _cosine_formula(steps: int, start: int, floor: float) -> str:
    progress = f"max(0, t − {start}) / {max(steps - start, 1)}" if start else f"t / {steps}"
    wave = f"(1 + cos(π · min(1, {progress}))) / 2"
    return f"d ← d · ({floor:g} + {1 - floor:g} · {wave})" if floor else f"d ← d · {wave}"


@_rule(
    "Cosine decay",
    _cosine_formula,
    _steps("steps", 2000, "When the rate reaches its floor."),
    Setting("start", "int", 0, "When it begins to fall, such as after a warm-up.", least=0),
    Setting("floor", "float", 0.0, "The share of the rate that is left in the end.", least=0, below=1),
)
def cosine_decay(d: Array, step: int, steps: int, start: int, floor: float) -> Array:
    """A schedule: the rate falls along half a cosine wave, and then stays."""
    progress = min(max(step - start, 0) / max(steps - start, 1), 1)
    return d * (floor + (1 - floor) * (1 + math.cos(math.pi * progress)) / 2)


def _rate(rate: float) -> dict[str, Any]:
    return {"rule": "learning_rate", "rate": rate}


PRESETS: dict[str, tuple[dict[str, Any], ...]] = {
    "SGD": (_rate(0.1),),
    "SGD with momentum": ({"rule": "momentum"}, _rate(0.01)),
    "Adam": ({"rule": "adam"}, _rate(0.01)),
    # The penalty comes after Adam, which is all that tells AdamW from Adam with L2.
    "AdamW": ({"rule": "adam"}, {"rule": "l2", "strength": 0.01}, _rate(0.01)),
}


@dataclass(frozen=True)
class Link:
    """A rule with its checked settings."""

    rule: Rule
    settings: Mapping[str, Any]
    key: str
    """Names its memory in a weight's state, so that this outlives changes to the rest of the chain."""


def new_rule(name: str) -> dict[str, Any]:
    return {"rule": name, **required_defaults(RULES[name].settings)}


def check_chain(chain: object) -> list[Link]:
    if not isinstance(chain, list | tuple) or not all(isinstance(entry, Mapping) for entry in chain):
        raise WiregradError(f"the optimizer must be a list of rules, not {quote(chain)}")
    links, seen = [], Counter[str]()
    for number, entry in enumerate(chain, start=1):
        name = entry.get("rule")
        try:
            if not isinstance(name, str) or name not in RULES:
                raise WiregradError(f"unknown rule {quote(name)}{suggestion(name, RULES)}")
            settings = check_settings(name, RULES[name].settings, entry, also=["rule"])
        except WiregradError as error:
            raise WiregradError(f"optimizer rule {number}: {error}") from None
        seen[name] += 1
        links.append(Link(RULES[name], settings, name if seen[name] == 1 else f"{name}_{seen[name]}"))
    return links


def trained_chains(document: Document, weights: Iterable[str]) -> dict[str, list[Link]]:
    """The chain of each weight that is not frozen: its own or its group's, or else the file's."""
    nodes = document.nodes
    own = {path: inherited(nodes, path, OPTIMIZER) for path in weights if not inherited(nodes, path, FROZEN)}
    chains = {path: check_chain(document.header.optimizer if chain is None else chain) for path, chain in own.items()}
    return {path: _for_weight(chain, document.nodes[path].value) for path, chain in chains.items()}


def _for_weight(chain: list[Link], weight: Array | None) -> list[Link]:
    """A bias or a gain is a vector, which for images has axes of size 1 about it."""
    shape = () if weight is None else weight.shape
    is_bias = len(shape) < 2 or (len(shape) > 2 and math.prod(shape) == max(shape))
    return [
        replace(link, settings={name: value for name, value in link.settings.items() if name != _SPARE.name})
        for link in chain
        if not (is_bias and link.settings.get(_SPARE.name))
    ]


def needs_total(chains: Iterable[list[Link]]) -> bool:
    return any("total" in link.rule.asks_for for chain in chains for link in chain)


def chain_formula(chain: object) -> str:
    """The update that the rules give in this order, a line for each; or what is wrong with them."""
    try:
        lines = [link.rule.formula(**link.settings) for link in check_chain(chain)]
    except WiregradError as error:
        return str(error)
    return "\n".join(["d ← ∂L/∂w", *lines, "w ← w − d"])
