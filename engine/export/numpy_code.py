"""Prints a program as NumPy statements. A value with no name that is read once is written where it is read."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from wiregrad.engine.export.names import Names, identifier
from wiregrad.engine.kernels import HELPERS, kernel_source
from wiregrad.engine.program import Apply, Block, Branch, Call, Loop, Origin, Var

INDENT = "    "
_WIDEST_INLINE = 60


class Module:
    """The functions of one generated file, and the names that no variable may hide."""

    def __init__(self, own_names: Iterable[str]) -> None:
        self.globals = {*HELPERS, *own_names}
        self.functions: list[str] = []
        self._locals: list[Names] = []

    def function(self) -> "Function":
        self._locals.append(Names(self.globals))
        return Function(self, self._locals[-1])

    def function_name(self, wish: str) -> str:
        stem, number = identifier(wish), 1
        name = stem
        while name in self.globals or any(name in names.given for names in self._locals):
            number += 1
            name = f"{stem}_{number}"
        self.globals.add(name)
        return name

    def helpers(self, code: str) -> list[str]:
        """The helpers that some code calls, directly or through others."""
        needed = set(re.findall(r"(?<![\w.])(\w+)\(", code)) & HELPERS.keys()
        pending = list(needed)
        while pending:
            called = (_names_in(HELPERS[pending.pop()].__code__) & HELPERS.keys()) - needed
            needed |= called
            pending += called
        return [name for name in HELPERS if name in needed]


def _names_in(code: object) -> set[str]:
    nested = (_names_in(constant) for constant in getattr(code, "co_consts", ()))
    return set(getattr(code, "co_names", ())).union(*nested)


class Function:
    """The body of one generated function."""

    def __init__(self, module: Module, names: Names) -> None:
        self.module, self.names = module, names
        self.lines: list[str] = []
        self._expressions: dict[Var, ast.expr] = {}
        self._depth = 1
        self._origin = Origin("")

    def text(self, var: Var) -> str:
        return ast.unparse(self._expressions[var])

    def name(self, var: Var, wish: str = "") -> str:
        """Give a value a variable of its own."""
        name = self.names.fresh(_wish(var) or wish)
        self._expressions[var] = ast.Name(name)
        return name

    def write(self, line: str) -> None:
        self.lines.append(INDENT * self._depth + line if line else "")

    def steps(self, block: Block, also_read: Iterable[Var] = ()) -> None:
        """Write a block whose parameters have names."""
        reads = Counter([*block.results, *also_read])
        for step in block.steps:
            reads.update(step.inputs)
            # An arm or a loop's body may read an input many times, so that needs a variable.
            if isinstance(step, Branch | Loop):
                reads.update(step.inputs[1 if isinstance(step, Branch) else step.carries :])
        made = {step.output for step in block.steps if isinstance(step, Apply)}
        for step in block.steps:
            self._mark(step.origin)
            match step:
                case Apply():
                    self._apply(step, reads, made)
                case Call():
                    self._call(step)
                case Branch():
                    self._branch(step)
                case Loop():
                    self._loop(step)

    def _mark(self, origin: Origin) -> None:
        if origin.backward and not self._origin.backward and self.lines and self._depth == 1:
            self.write("")
            self.write("# Backward: d_x is the gradient of the loss with respect to x.")
        self._origin = origin

    def _apply(self, step: Apply, reads: Counter[Var], made: set[Var]) -> None:
        expression = kernel_source(step.op, step.settings, [self._expressions[var] for var in step.inputs])
        text, var = ast.unparse(expression), step.output
        plain = isinstance(expression, ast.Name | ast.Constant)
        if not var.name and (plain or (reads[var] == 1 and len(text) <= _WIDEST_INLINE)):
            self._expressions[var] = expression
            return
        so_far = step.inputs[0] if step.op.name in ("add", "add_up") and step.origin.backward else None
        if so_far and so_far in made and reads[so_far] == 1 and so_far.name == var.name != "":
            self._expressions[var] = self._expressions[so_far]  # A running sum keeps its variable.
        else:
            self.name(var)
        self.write(f"{self.text(var)} = {text}")

    def _call(self, call: Call) -> None:
        name = self.module.function_name(f"{identifier(call.name)} {'backward' if call.origin.backward else 'forward'}")
        inner = self.module.function()
        inner._origin = call.origin
        params = [inner.name(param, _wish(var)) for param, var in zip(call.body.params, call.inputs, strict=True)]
        inner.steps(call.body)
        inner.write(f"return {', '.join(map(inner.text, call.body.results))}")
        self.module.functions.append("\n".join([f"def {name}({', '.join(params)}):", *inner.lines]))
        arguments = ", ".join(map(self.text, call.inputs))
        outputs = [self.name(var, _wish(result)) for var, result in zip(call.outputs, call.body.results, strict=True)]
        self.write(f"{', '.join(outputs)} = {name}({arguments})")

    def _branch(self, branch: Branch) -> None:
        condition, *operands = (self._expressions[var] for var in branch.inputs)
        outputs = [self.name(var) for var in branch.outputs]
        for head, arm in ((f"if {ast.unparse(condition)}:", branch.then), ("else:", branch.otherwise)):
            self.write(head)
            self._depth += 1
            self._expressions.update(zip(arm.params, operands, strict=True))
            self.steps(arm)
            for output, result in zip(outputs, arm.results, strict=True):
                self.write(f"{output} = {self.text(result)}")
            self._depth -= 1

    def _loop(self, loop: Loop) -> None:
        body = loop.body
        (firsts, tapes, constants), (carries, frames, params) = loop.split(loop.inputs), loop.split(body.params)
        tape_texts = [self.text(tape) for tape in tapes]
        self._expressions.update({param: self._expressions[var] for param, var in zip(params, constants, strict=True)})
        carried = []
        for carry, first, last in zip(carries, firsts, loop.outputs, strict=False):
            text = self.text(first)
            carried.append(self.name(carry, _wish(last)))
            self._expressions[last] = self._expressions[carry]
            self.write(f"{carried[-1]} = {text}")
        results = body.results[loop.carries :]
        filled = [self.name(tape, "frames") for tape in loop.outputs[loop.carries :]]
        if filled:
            self.write(f"{', '.join(filled)} = {', '.join(['[]'] * len(filled))}")
        time = self.names.fresh("t")
        steps = f"range({f'len({tape_texts[0]})' if tapes else int(loop.count)})"
        self.write(f"for {time} in {f'reversed({steps})' if loop.reverse else steps}:")
        self._depth += 1
        for frame, tape in zip(frames, tape_texts, strict=True):
            self.write(f"{self.name(frame)} = {tape}[{time}]")
        # The carries change before the loop tests whether to stop, so that test needs a variable of its own.
        self.steps(body, [loop.until] * 2 if loop.until else [])
        for tape, result in zip(filled, results, strict=True):
            self.write(f"{tape}.append({self.text(result)})")
        self._assign(carried, body.results[: loop.carries])
        if loop.until:
            self.write(f"if {self.text(loop.until)}:")
            self.write(f"{INDENT}break")
        self._depth -= 1
        for tape in filled if loop.reverse else ():
            self.write(f"{tape}.reverse()")

    def _assign(self, names: Sequence[str], values: Sequence[Var]) -> None:
        if names:
            self.write(f"{', '.join(names)} = {', '.join(map(self.text, values))}")


def _wish(var: Var) -> str:
    return identifier(var.name)
