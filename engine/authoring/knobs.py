"""Every setting of a graph under one name each, such as `rate`, `adam.beta1` or `h.units`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from wiregrad.engine.authoring import catalog, layers, repeating, sources
from wiregrad.engine.authoring.layers import Refit
from wiregrad.engine.authoring.layers.layer import as_written
from wiregrad.engine.authoring.linking import in_turn
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ops.optimizers import PRESETS, RULES
from wiregrad.engine.ops.tokens import SEED
from wiregrad.graph import edits
from wiregrad.graph.document import Document, Edit
from wiregrad.graph.errors import WiregradError, quote, suggestion
from wiregrad.graph.node import TOP
from wiregrad.graph.training_settings import FROZEN, OPTIMIZER

RATE, RATE_RULE = "rate", "learning_rate"
_PRESETS = dict(zip(("sgd", "momentum", "adam", "adamw"), PRESETS.values(), strict=True))
_OPTIMIZER = Setting(OPTIMIZER, "choice", None, "A preset, with its own rate.", tuple(_PRESETS), required=True)
_VALUE = Setting("value", "float", None, "The number that it holds.", required=True)
_FROZEN = Setting(FROZEN, "bool", False, "Whether its weights stay as they are.")


@dataclass(frozen=True)
class Knob:
    setting: Setting
    value: Any
    turn: Callable[[Any, Document], Edit]


def knobs(document: Document) -> dict[str, Knob]:
    rules = [str(rule.get("rule")) for rule in document.header.optimizer]
    preset = next((name for name, chain in _PRESETS.items() if [rule["rule"] for rule in chain] == rules), None)
    found = {OPTIMIZER: Knob(_OPTIMIZER, preset or "+".join(rules), _with_preset)}
    return found | dict(_of_chain(document, None)) | dict(_of_nodes(document, TOP))


def find(known: Mapping[str, Knob], name: str) -> Knob:
    if name in known:
        return known[name]
    owner = name.rpartition(".")[0]
    if own := [each.removeprefix(f"{owner}.") for each in known if owner and each.rpartition(".")[0] == owner]:
        raise WiregradError(f"there is no setting {quote(name)}; {quote(owner)} has {', '.join(own)}")
    hint = suggestion(name, known) or "; a name is 'rate', or an id and a setting, as in 'h.units'"
    raise WiregradError(f"there is no setting {quote(name)}{hint}")


def turned(document: Document, values: Mapping[str, Any]) -> Edit:
    """Layers have yet to be fitted to one another. A preset comes first, since it brings a rate along."""

    def turn(name: str, draft: Document) -> Edit:
        return find(knobs(draft), name).turn(values[name], draft)

    return in_turn(document, (partial(turn, name) for name in sorted(values, key=lambda name: name != OPTIMIZER)))


def without_schedules(document: Document) -> Edit:
    rules = ((spelling, RULES.get(str(spelling.get("rule")))) for spelling in document.header.optimizer)
    steady = tuple(spelling for spelling, rule in rules if not (rule and "step" in rule.asks_for))
    return edits.update_header(document, optimizer=steady)


def declared(document: Document, path: str) -> tuple[Setting, ...]:
    """A node's settings, whether they are a layer's or an op's. Those of a repeat are its block's."""
    node = document.nodes[repeating.block_of(document, path)]
    return layer.settings if (layer := layers.layer_of(node)) else catalog.op_of(node).settings


def value_of(document: Document, path: str, setting: Setting) -> Any:
    node = document.nodes[repeating.block_of(document, path)]
    return (layers.layer_settings(node) if layers.layer_of(node) else node.settings).get(setting.name, setting.default)


def with_value(document: Document, path: str, name: str, value: Any) -> Refit:
    if layers.layer_of(document.nodes[block := repeating.block_of(document, path)]):
        return layers.reconfigure(document, block, **{name: value})
    return Refit(edits.configure(document, block, **as_written({name: value})))


def _with_preset(name: str, document: Document) -> Edit:
    return edits.update_header(document, optimizer=_PRESETS[name])


def _of_chain(document: Document, path: str | None) -> Iterator[tuple[str, Knob]]:
    """With no `path`, of the file's optimizer."""

    def turn(index: int, name: str, value: Any, draft: Document) -> Edit:
        changed = [{**rule, name: value} if place == index else rule for place, rule in enumerate(chain)]
        if path:
            return edits.configure(draft, path, optimizer=changed)
        return edits.update_header(draft, optimizer=tuple(changed))

    given = document.nodes[path].settings.get(OPTIMIZER) if path else document.header.optimizer
    chain = given if isinstance(given, list | tuple) else ()
    for index, spelling in reversed([*enumerate(chain)]):  # Of two rules of a kind, the first has the name.
        rule = RULES.get(str(spelling.get("rule"))) if isinstance(spelling, Mapping) else None
        for setting in rule.settings if rule else ():
            name = RATE if spelling["rule"] == RATE_RULE else f"{spelling['rule']}.{setting.name}"
            knob = Knob(setting, spelling.get(setting.name, setting.default), partial(turn, index, setting.name))
            yield f"{path}.{name}" if path else name, knob


def _of_nodes(document: Document, scope: str) -> Iterator[tuple[str, Knob]]:
    for path, node in sorted(document.children(scope).items()):
        block = repeating.block_of(document, path)
        is_layer = bool(layers.layer_of(document.nodes[block]))
        if node.traits.is_note:
            continue
        for setting in (*declared(document, path), *([SEED] if is_layer and block == path else [])):
            if setting.name != OPTIMIZER:
                turn = partial(_turn_setting, path, setting.name)
                yield f"{path}.{setting.name}", Knob(setting, value_of(document, path, setting), turn)
        if node.traits.holds_value and not node.traits.is_learned and node.value is not None and not node.value.ndim:
            yield f"{path}.value", Knob(_VALUE, float(node.value), partial(_turn_value, path))
        if node.traits.has_body:
            count, is_frozen = len(repeating.copies_of(document, path)) or 1, node.settings.get(FROZEN, False)
            yield f"{path}.repeat", Knob(repeating.REPEAT, count, partial(_turn_repeat, path))
            yield f"{path}.{FROZEN}", Knob(_FROZEN, is_frozen, partial(_turn_frozen, path))
            yield from () if is_layer else _of_nodes(document, block)
        yield from _of_chain(document, path)


def _turn_setting(path: str, name: str, value: Any, document: Document) -> Edit:
    return with_value(document, path, name, value).edit


def _turn_value(path: str, value: float, document: Document) -> Edit:
    return sources.assign(document, path, value)


def _turn_repeat(path: str, count: int, document: Document) -> Edit:
    return repeating.set_count(document, path, count).edit


def _turn_frozen(path: str, is_frozen: bool, document: Document) -> Edit:
    return edits.configure(document, path, frozen=is_frozen or None)
