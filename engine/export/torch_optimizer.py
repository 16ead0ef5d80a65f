"""The optimizer of torch.optim that does what a graph's chains do, if there is one."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from wiregrad.engine.export.model import Model
from wiregrad.engine.export.torch_layers import Place
from wiregrad.engine.export.training_code import trained_names
from wiregrad.engine.ir.kernels import parsed
from wiregrad.engine.ops.optimizers import Link

_STATES = {
    "momentum": {"momentum_buffer": "velocity"},
    "adagrad": {"sum": "squares"},
    "rmsprop": {"square_avg": "squares"},
    "adam": {"exp_avg": "mean", "exp_avg_sq": "squares"},
}
"""For each rule with a memory, the parts by the names that torch.optim has for them."""

_OPTIMIZER_FOR = '''def optimizer_for(trained):
    """An optimizer that goes on from MEMORY, and views of its state that are laid out as MEMORY is."""
{groups}    optimizer, memory = {optimizer}, {{}}
    for theirs, ours in {parts}.items():
        zeros = {{key: optimizer.state[p].setdefault(theirs, torch.zeros_like(p)) for key, p in trained.items()}}
        memory |= {{f"{{name}} {rule}.{{ours}}": view for name, view in by_id(zeros).items()}}
{counts}    for name, view in memory.items():
        view.copy_(torch.tensor(MEMORY.get(name, 0)))
    return optimizer, memory'''

_COUNTS = """    for name in {names}:
        {kept}optimizer.state[trained[LAYOUT[name][0]]]["step"] = torch.tensor(0.0)
"""
_GROUPS = [
    "matrices, vectors = ([p for p in trained.values() if (p.ndim > 1) == wanted] for wanted in (True, False))",
    'groups = [{"params": matrices}, {"params": vectors, "weight_decay": 0}]',
]


@dataclass(frozen=True)
class _Stock:
    kind: str
    options: Mapping[str, Any]
    rule: str
    """The one that has a memory."""
    clip: float | None
    factors: tuple[str, ...]
    """Of the schedules, as expressions in `step`."""


@dataclass(frozen=True)
class OptimizerCode:
    functions: list[str]
    setup: list[str]
    """From the dict `trained`, they make `optimizer` and `memory`."""
    step: list[str]


def stock_optimizer(model: Model, places: Mapping[str, Place]) -> OptimizerCode | None:
    found = {path: _stock(chain) for path, chain in model.chains.items()}
    stock = max(found.values(), key=lambda each: each.options.get("weight_decay", 0) if each else 0, default=None)
    if stock is None:
        return None
    spared = replace(stock, kind=stock.kind.removesuffix("W"), options=_without_decay(stock.options))
    has_groups = any(each != stock for each in found.values())
    if has_groups and any(each != (spared if places[path].is_vector else stock) for path, each in found.items()):
        return None
    options = ", ".join(f"{name}={value!r}" for name, value in stock.options.items())
    optimizer = f"torch.optim.{stock.kind}({'groups' if has_groups else 'trained.values()'}, {options})"
    step = [f"nn.utils.clip_grad_norm_(trained.values(), {stock.clip})"] * (stock.clip is not None)
    if stock.factors:
        first, *others = stock.factors
        step += ["for group in optimizer.param_groups:", f'    group["lr"] = {stock.options["lr"]} * {first}']
        step += [f'    group["lr"] *= {ast.unparse(parsed(factor))}' for factor in others]
    step.append("optimizer.step()")
    if not stock.rule:
        return OptimizerCode([], [*_GROUPS * has_groups, f"optimizer, memory = {optimizer}, {{}}"], step)
    kept = 'memory[f"{name} adam.count"] = ' * (stock.rule == "adam")
    function = _OPTIMIZER_FOR.format(
        groups="".join(f"    {line}\n" for line in _GROUPS * has_groups),
        optimizer=optimizer,
        parts=str(_STATES[stock.rule]).replace("'", '"'),
        rule=stock.rule,
        counts=_COUNTS.format(names=trained_names(model), kept=kept) * (stock.rule != "momentum"),
    )
    return OptimizerCode([function], ["optimizer, memory = optimizer_for(trained)"], step)


def _without_decay(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name != "weight_decay"}


def _stock(chain: list[Link]) -> _Stock | None:
    """A clipping may come first, and the rate and the schedules come last, in any order."""
    links, rate, factors = list(chain), 1.0, list[str]()
    clip = links.pop(0).settings["norm"] if links and links[0].rule.name == "clip_global" else None
    while links and (links[-1].rule.name == "learning_rate" or "step" in links[-1].rule.asks_for):
        if (link := links.pop()).rule.name == "learning_rate":
            rate *= link.settings["rate"]
        else:
            factors.insert(0, _factor(link.rule.name, **link.settings))
    names, settings = [link.rule.name for link in links], {link.rule.name: link.settings for link in links}
    options = {"lr": rate} | ({"weight_decay": settings["l2"]["strength"]} if "l2" in names else {})
    is_decoupled = names == ["adam", "l2"]
    match core := names[:1] if is_decoupled else names[names[:1] == ["l2"] :]:
        case []:
            kind = "SGD"
        case ["momentum"] if (own := settings["momentum"])["beta"] > 0:
            kind, options = "SGD", options | {"momentum": own["beta"]} | ({"nesterov": True} if own["nesterov"] else {})
        case ["adagrad"]:
            kind, options = "Adagrad", options | {"eps": settings["adagrad"]["eps"]}
        case ["rmsprop"]:
            own = settings["rmsprop"]
            kind, options = "RMSprop", options | {"alpha": own["beta"], "eps": own["eps"]}
        case ["adam"]:
            own, kind = settings["adam"], "AdamW" if is_decoupled else "Adam"
            options |= {"betas": (own["beta1"], own["beta2"]), "eps": own["eps"]}
        case _:
            return None
    if not 0 <= rate < 1e308 or options.get("weight_decay", 0) < 0:
        return None
    return _Stock(kind, options, "".join(core), clip, tuple(factors))


def _factor(rule: str, steps: int = 1, start: int = 0, floor: float = 0, every: int = 1, factor: float = 1) -> str:
    progress = f"max(step - {start}, 0) / {max(steps - start, 1)}" if start else f"step / {steps}"
    wave = f"(1 + np.cos(np.pi * min({progress}, 1))) / 2"
    return {
        "warmup": f"min((step + 1) / {steps}, 1)",
        "step_decay": f"{factor} ** (step // {every})",
        "cosine_decay": f"({floor} + {1 - floor} * {wave})" if floor else wave,
    }[rule]
