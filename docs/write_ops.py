"""Writes docs/ops.md from the declarations of the ops, the layers and the optimizer rules."""

from collections.abc import Iterable
from pathlib import Path

from wiregrad.engine.authoring.layers import LAYERS
from wiregrad.engine.ir.settings import Setting
from wiregrad.engine.ops import CATEGORIES, OPS
from wiregrad.engine.ops.optimizers import RULES

PAGE = Path(__file__).with_name("ops.md")
HEAD = """# Ops

<!-- Written by write_ops.py from the declarations; change those. -->

To add an op or a layer, press Tab on the canvas and type a part of its name. Files and formulas use the names below.

![Searching for a norm](search.png)

Ops broadcast as NumPy does, and NumPy's inf and NaN are results. A setting's default follows its name.
"""
LAYERS_HEAD = """## Layers

A layer is a group that is built from its settings. Each also has `inputs`, which follows its wire, and a `seed`.

| Layer | Gives | Notes | Settings |
|---|---|---|---|"""
RULES_HEAD = """## Optimizer rules

A chain applies its rules first to last, to a step d that starts as the weight's total gradient. What the last rule
gives is subtracted from the weight w, once a step however often w is used. An empty chain subtracts the gradient.

| Rule | Does | Settings |
|---|---|---|"""


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def settings_text(settings: Iterable[Setting]) -> str:
    def default(setting: Setting) -> str:
        return (
            " (required)"
            if setting.required
            else ""
            if setting.default is None
            else f" ({setting.show(setting.default)})"
        )

    return "<br>".join(f"`{setting.name}`{default(setting)}: {setting.help}" for setting in settings)


def page() -> str:
    lines = [HEAD]
    for category in CATEGORIES:
        rows = [
            row(
                f"`{op.name}`",
                ", ".join(op.wired_ports) + "…" * op.variadic,
                op.formula,
                op.help,
                settings_text(op.settings),
            )
            for op in OPS.values()
            if op.category == category
        ]
        if rows:
            lines += [
                f"## {category}\n",
                "| Op | Inputs | Gives | Notes | Settings |",
                "|---|---|---|---|---|",
                *rows,
                "",
            ]
    layers = [
        row(f"`{kind.name}`", kind.formula_for(), kind.help, settings_text(kind.settings)) for kind in LAYERS.values()
    ]
    rules = [row(f"`{rule.name}`", rule.help, settings_text(rule.settings)) for rule in RULES.values()]
    return "\n".join([*lines, LAYERS_HEAD, *layers, "", RULES_HEAD, *rules, ""])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
