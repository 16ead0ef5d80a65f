"""A group's own backward rule, as a custom gradient of PyTorch or JAX."""

import ast

from wiregrad.engine.export.code import INDENT, Lines, tuple_text
from wiregrad.engine.ir.kernels import export_helper
from wiregrad.engine.ir.program import Apply
from wiregrad.engine.lowering.own_rules import OwnRule

export_helper(
    "torch",
    """
def with_rule(rule, y, inputs, kept):
    # y itself. Backward, the inputs get rule(g, *kept).
    class OwnRule(torch.autograd.Function):
        @staticmethod
        def forward(ctx, y, *inputs):
            return y.clone()

        @staticmethod
        def backward(ctx, g):
            return g, *rule(g, *kept)

    return OwnRule.apply(y, *inputs)
""",
)
export_helper(
    "jax",
    """
def with_rule(rule, y, inputs, kept):
    # y itself. Backward, the inputs get rule(g, *kept).
    own_rule = jax.custom_vjp(lambda y, inputs, kept: y)
    own_rule.defvjp(lambda y, inputs, kept: (y, kept), lambda kept, g: (g, rule(g, *kept), None))
    return own_rule(y, inputs, kept)
""",
)


def write_rule(lines: Lines, rule: OwnRule, target: str) -> str:
    """As a function of its own, whose name is returned."""
    name, own = lines.names.fresh("backward_rule"), lines.module.local_names()
    known: dict[object, ast.expr] = {var: ast.Name(own.fresh(var.name)) for var in rule.block.params}
    lines.write(f"def {name}({', '.join(map(ast.unparse, known.values()))}):")
    for step in rule.block.steps:
        assert isinstance(step, Apply)
        known[step.output] = step.expression([known[var] for var in step.inputs], target)
        if sum(later.inputs.count(step.output) for later in rule.block.steps) > 1:
            text, known[step.output] = ast.unparse(known[step.output]), ast.Name(own.fresh("part"))
            lines.write(f"{INDENT}{ast.unparse(known[step.output])} = {text}")
    lines.write(f"{INDENT}return {tuple_text(ast.unparse(known[var]) for var in rule.block.results)}")
    return name
