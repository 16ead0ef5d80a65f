"""Prints a program as NumPy statements. A value with no name that is read once is written where it is read."""

import ast
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from wiregrad.engine.export.code import INDENT, Lines, Module, marked, tuple_text
from wiregrad.engine.export.names import identifier
from wiregrad.engine.ir.program import Apply, Block, Branch, Call, Loop, Origin, Var
from wiregrad.engine.ir.tuples import Tree, leaves

_WIDEST_INLINE = 60


def _identities(block: Block) -> list[Apply]:
    return [step for step in block.steps if isinstance(step, Apply) and step.op.name == "identity"]


@dataclass
class Context:
    """What the functions of one file share."""

    module: Module
    tuples: Mapping[str, tuple[str, Tree[Var]]] = field(default_factory=dict)
    """The name and the members of each pack node."""
    forward_lines: dict[str, str] = field(default_factory=dict)
    """By node, for its backward lines to cite."""
    suffix: str = "forward"


class Function(Lines):
    def __init__(self, context: Context, backward: bool = False) -> None:
        super().__init__(context.module)
        self._context, self._backward = context, backward
        self._expressions: dict[Var, ast.expr] = {}
        self._wishes: dict[Var, str] = {}
        self._reserved: dict[Var, str] = {}
        """Values that go straight into the variable of a branch's output."""

    def text(self, var: Var) -> str:
        expression = self._expressions[var]
        return expression.id if isinstance(expression, ast.Name) else ast.unparse(expression)

    def name(self, var: Var, wish: str = "") -> str:
        """Give a value a variable of its own."""
        name = self._reserved.pop(var, "") or self.names.fresh(self._wish(var) or wish)
        self._expressions[var] = ast.Name(name)
        return name

    def bind(self, var: Var, variable: str) -> None:
        self._expressions[var] = ast.Name(variable)

    def derive(self, var: Var, expression: str) -> None:
        self._expressions[var] = ast.parse(expression, mode="eval").body

    def steps(self, block: Block, also_read: Iterable[Var] = ()) -> None:
        """Write a block whose parameters have names."""
        reads = Counter([*block.results, *also_read])
        for step in block.steps:
            reads.update(step.inputs)
            # An arm or a loop's body may read an input many times, so that needs a variable.
            if isinstance(step, Branch | Loop):
                reads.update(step.inputs[1 if isinstance(step, Branch) else step.carries :])
        made = {step.output for step in block.steps if isinstance(step, Apply)}
        renamings = self._pass_names_back(block, reads)
        packing = {
            step for step in _identities(block) if step.origin.path in self._context.tuples and not step.origin.backward
        }
        closing = set({step.origin: step for step in block.steps if step in packing}.values())
        for step in block.steps:
            self._turn_to(step.origin)
            match step:
                case Apply() if step in renamings or step in packing:
                    self._expressions[step.output] = self._expressions[step.inputs[0]]
                    if step in closing:
                        self._pack(*self._context.tuples[step.origin.path])
                case Apply():
                    self._apply(step, reads, made)
                case Call():
                    self._call(step)
                case Branch():
                    self._branch(step)
                case Loop():
                    self._loop(step)

    def _wish(self, var: Var) -> str:
        return identifier(var.name) or self._wishes.get(var, "")

    def _pass_names_back(self, block: Block, reads: Counter[Var]) -> set[Apply]:
        """A call's result that is only passed on takes the name that it is passed to, which saves a line."""
        received = {var for step in block.steps if isinstance(step, Call) for var in step.outputs}
        passing = _identities(block)
        renamings = {s for s in passing if s.inputs[0] in received and reads[s.inputs[0]] == 1 and not s.inputs[0].name}
        self._wishes |= {step.inputs[0]: identifier(step.output.name) for step in renamings}
        return renamings

    def _turn_to(self, origin: Origin) -> None:
        if origin.backward and not self._backward and self.depth == 1:
            self.path, self._backward = "", True
            self.write()
            self.write("# Backward: d_x is the gradient of the loss with respect to x. Each line cites what it undoes.")
        self.path = origin.path

    def _assign(self, target: str, text: str, cited: bool = True) -> None:
        citation = self._context.forward_lines.get(self.path) if self._backward and cited else None
        if citation and len(citation) > _WIDEST_INLINE:
            citation = textwrap.shorten(citation[: 2 * _WIDEST_INLINE], _WIDEST_INLINE, placeholder=" ...")
        self.write(f"{target} = {text}  # {citation}" if citation else f"{target} = {text}")

    def _pack(self, name: str, members: Tree[Var]) -> None:
        """A member that nothing reads is not computed, and stands as None."""

        def spelled(tree: Tree[Var]) -> str:
            if isinstance(tree, tuple):
                return tuple_text(map(spelled, tree))
            return self.text(tree) if tree in self._expressions else "None"

        def bind(tree: Tree[Var], place: ast.expr) -> None:
            for index, member in enumerate(tree) if isinstance(tree, tuple) else ():
                bind(member, ast.Subscript(place, ast.Constant(index)))
            if isinstance(tree, Var):
                self._expressions[tree] = place

        if any(member in self._expressions for member in leaves(members)):
            variable, text = self.names.fresh(name), spelled(members)
            self._context.forward_lines[self.path] = f"{variable} = {text}"
            self._assign(variable, text)
            bind(members, ast.Name(variable))

    def _apply(self, step: Apply, reads: Counter[Var], made: set[Var]) -> None:
        expression = step.expression([self._expressions[var] for var in step.inputs])
        text, var = ast.unparse(expression), step.output
        plain = isinstance(expression, ast.Name | ast.Constant)
        if not var.name and (plain or (reads[var] == 1 and len(text) <= _WIDEST_INLINE)):
            self._expressions[var] = expression
            return
        so_far = step.inputs[0] if step.op.name in ("add", "add_up") and step.origin.backward else None
        if so_far and so_far in made and reads[so_far] == 1 and so_far.name == var.name != "":
            self._expressions[var] = self._expressions[so_far]  # A running sum keeps its variable.
        else:
            self.name(var, "taken" if step.op.name == "is_true" else "part")
        if var.name and not step.origin.backward:
            self._context.forward_lines.setdefault(self.path, f"{self.text(var)} = {text}")
        self._assign(self.text(var), text)

    def _call(self, call: Call) -> None:
        stem = identifier(call.name) or "group"
        name = self.module.global_name(f"{stem}_{'backward' if call.origin.backward else self._context.suffix}")
        inner = Function(self._context, call.origin.backward)
        wishes = map(self._wish, call.inputs)
        params = [inner.name(param, wish or "x") for param, wish in zip(call.body.params, wishes, strict=True)]
        inner.steps(call.body)
        inner.path = call.origin.path
        inner.write(f"return {', '.join(map(inner.text, call.body.results))}")
        self.module.definitions.append(inner.under(marked(f"def {name}({', '.join(params)}):", call.origin.path)))
        text = f"{name}({', '.join(map(self.text, call.inputs))})"
        returned = list(zip(call.outputs, call.body.results, strict=True))
        # A parameter that is saved for the backward function is known there by the same name.
        self._wishes |= {v: inner.text(r) for v, r in returned if inner.text(r) in params and not self._wish(v)}
        outputs = [self.name(var, inner._wish(result) or "saved") for var, result in returned]
        self._assign(", ".join(outputs), text)
        if not call.origin.backward:
            self._context.forward_lines[self.path] = f"{outputs[0]}{', ...' * (len(outputs) > 1)} = {name}(...)"

    def _branch(self, branch: Branch) -> None:
        condition, *operands = (self._expressions[var] for var in branch.inputs)
        wishes = (
            self._wish(a) or self._wish(b) for a, b in zip(branch.then.results, branch.otherwise.results, strict=True)
        )
        outputs = [self.name(var, wish or "part") for var, wish in zip(branch.outputs, wishes, strict=True)]
        if not branch.origin.backward:
            self._context.forward_lines.setdefault(
                self.path, f"{outputs[0]} = ... if {ast.unparse(condition)} else ..."
            )
        for head, arm in ((f"if {ast.unparse(condition)}:", branch.then), ("else:", branch.otherwise)):
            self.path = branch.origin.path
            self.write(head)
            self.depth += 1
            self._expressions.update(zip(arm.params, operands, strict=True))
            for result, output, var in zip(arm.results, outputs, branch.outputs, strict=True):
                if result.name and var.name in ("", result.name) and result not in self._expressions:
                    self._reserved.setdefault(result, output)
            self.steps(arm)
            self.path = branch.origin.path
            for output, result in zip(outputs, arm.results, strict=True):
                if output != self.text(result):
                    self._assign(output, self.text(result))
            self.depth -= 1

    def _loop(self, loop: Loop) -> None:
        body = loop.body
        (firsts, tapes, constants), (carries, frames, params) = loop.split(loop.inputs), loop.split(body.params)
        self._expressions.update({param: self._expressions[var] for param, var in zip(params, constants, strict=True)})
        carried = []
        for carry, first, last, result in zip(carries, firsts, loop.outputs, body.results, strict=False):
            text = self.text(first)
            carried.append(self.name(carry, f"{self._wish(result) or 'state'}_carried"))
            self._expressions[last] = self._expressions[carry]
            self._assign(carried[-1], text, cited=False)
        results, kept = body.results[loop.carries :], loop.outputs[loop.carries :]
        filled = [self.name(tape, f"all_{self._wish(y) or 'outputs'}") for tape, y in zip(kept, results, strict=True)]
        if filled:
            self._assign(", ".join(filled), ", ".join(["[]"] * len(filled)), cited=False)
        time = self.names.fresh("t") if tapes else "_"
        steps = f"range({f'len({self.text(tapes[0])})' if tapes else int(loop.count)})"
        self.write(f"for {time} in {f'reversed({steps})' if loop.reverse and tapes else steps}:")
        self.depth += 1
        read = {*body.results, loop.until, *(var for step in body.steps for var in step.inputs)}
        for frame, tape in zip(frames, tapes, strict=True):
            self._expressions[frame] = ast.Subscript(self._expressions[tape], ast.Name(time))
            if frame.name and frame in read:
                text = self.text(frame)
                self._assign(self.name(frame), text, cited=False)
        # The carries change before the loop tests whether to stop, so that test needs a variable of its own.
        self.steps(body, [loop.until] * 2 if loop.until else [])
        self.path = loop.origin.path
        for name, result in zip(filled, results, strict=True):
            self.write(f"{name}.append({self.text(result)})")
        self._carry_on(carried, body.results[: loop.carries])
        if loop.until:
            self.write(f"if {self.text(loop.until)}:")
            self.write(f"{INDENT}break")
        if self.lines[-1].lstrip().startswith("for "):
            self.write("pass")
        self.depth -= 1
        for name in filled if loop.reverse else ():
            self.write(f"{name}.reverse()")

    def _carry_on(self, names: Sequence[str], values: Sequence[Var]) -> None:
        changes = {
            name: self.text(value) for name, value in zip(names, values, strict=True) if name != self.text(value)
        }
        if changes:
            self._assign(", ".join(changes), ", ".join(changes.values()), cited=False)
