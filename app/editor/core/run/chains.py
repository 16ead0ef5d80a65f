"""Changes to a chain of optimizer rules. A `path` of None means the file's chain, any other a weight's own."""

from collections.abc import Mapping
from typing import Any

from wiregrad.engine.authoring.knobs import RATE_RULE
from wiregrad.engine.ops.optimizers import PRESETS, RULES, Rule, new_rule
from wiregrad.graph import edits
from wiregrad.graph.document import Chain, Document, Edit

_FIRST = ("l1", "l2", "clip", "clip_global")


def chain_of(document: Document, path: str | None) -> Chain | None:
    """None for a weight with no chain of its own, or with something that is not a list of rules."""
    if path is None:
        return document.header.optimizer
    own = document.nodes[path].settings.get("optimizer")
    return tuple(own) if isinstance(own, list | tuple) and all(isinstance(rule, Mapping) for rule in own) else None


def replace_chain(document: Document, path: str | None, chain: Chain) -> Edit:
    if path is None:
        return edits.update_header(document, optimizer=chain)
    return edits.configure(document, path, optimizer=list(chain))


def rule_of(spelling: Mapping[str, Any]) -> Rule | None:
    return RULES.get(str(spelling.get("rule")))


def preset_of(chain: Chain) -> str | None:
    """The preset with these rules in this order, whatever their settings."""
    names = [rule.get("rule") for rule in chain]
    return next((title for title, preset in PRESETS.items() if [rule["rule"] for rule in preset] == names), None)


def summary(chain: Chain) -> str:
    """A short name, such as "Adam 0.01" or "L2 penalty 0.5, rate 0.1"."""

    def size(spelling: Mapping[str, Any]) -> str:
        rule = rule_of(spelling)
        number = spelling.get(rule.settings[0].name) if rule and len(rule.settings) == 1 else None
        return f" {number:g}" if isinstance(number, int | float) else ""

    if preset := preset_of(chain):
        return preset + "".join(size(spelling) for spelling in chain if spelling.get("rule") == RATE_RULE)
    rules = ((rule, size(spelling)) for spelling in chain if (rule := rule_of(spelling)))
    return ", ".join(("rate" if rule.name == RATE_RULE else rule.title) + number for rule, number in rules)


def with_rule(chain: Chain, name: str) -> Chain:
    """Add a rule where textbooks have it: a penalty or clipping first, a schedule last, the rest before the rate."""
    names = [rule.get("rule") for rule in chain]
    is_last = name == RATE_RULE or RATE_RULE not in names or "step" in RULES[name].asks_for
    place = 0 if name in _FIRST else len(chain) if is_last else names.index(RATE_RULE)
    return (*chain[:place], new_rule(name), *chain[place:])


def moved(chain: Chain, index: int, target: int | None) -> Chain:
    """With one rule at another place, or removed if `target` is None."""
    rest = (*chain[:index], *chain[index + 1 :])
    return rest if target is None else (*rest[:target], chain[index], *rest[target:])


def configured(chain: Chain, index: int, name: str, value: Any) -> Chain:
    """With one setting changed, or removed if `value` is None."""
    rule = {key: entry for key, entry in {**chain[index], name: value}.items() if key != name or value is not None}
    return (*chain[:index], rule, *chain[index + 1 :])
