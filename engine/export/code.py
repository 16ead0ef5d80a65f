"""Generated source, in which each line remembers the node that it was written for."""

import ast
import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from wiregrad.engine.export.names import Names, identifier

INDENT = "    "
TRAINING = "key[0] > 0"
"""The mode, in a script: its key starts with the number of the training step, or with 0 when evaluating."""
_MARK = "\0"
_WIDTH = 100
_LONGEST_INLINE_LIST = 64


class Module:
    """The definitions of one generated file, and the names that no variable may hide."""

    def __init__(self, own_names: Iterable[str]) -> None:
        self.globals = set(own_names)
        self.definitions: list[str] = []
        self._locals: list[Names] = []

    def local_names(self) -> Names:
        self._locals.append(Names(self.globals))
        return self._locals[-1]

    def global_name(self, stem: str) -> str:
        name, number = stem, 1
        while not Names(self.globals).is_free(name) or any(name in names.given for names in self._locals):
            number += 1
            name = f"{stem}{number}" if stem[0].isupper() else f"{stem}_{number}"
        self.globals.add(name)
        return name


class Lines:
    """The body of one generated function."""

    def __init__(self, module: Module, depth: int = 1) -> None:
        self.module, self.names = module, module.local_names()
        self.lines: list[str] = []
        self.depth = depth
        self.path = ""
        """The node that lines are being written for."""

    def write(self, line: str = "") -> None:
        self.lines.append(marked(INDENT * self.depth + line, self.path) if line else "")

    def under(self, *heads: str) -> str:
        return "\n".join([*heads, *self.lines])


def marked(line: str, path: str) -> str:
    return f"{line}{_MARK}{path}" if path else line


def unmarked(source: str) -> tuple[str, dict[str, list[int]]]:
    """Clean source, and the numbers of each node's lines, counted from 1."""
    lines, numbers = [], dict[str, list[int]]()
    for number, line in enumerate(source.split("\n"), start=1):
        text, _, path = line.partition(_MARK)
        lines.append(text)
        if path:
            numbers.setdefault(path, []).append(number)
    return "\n".join(lines), numbers


def quoted(text: str) -> str:
    """A string literal. Letters of any script stay readable; whatever is invisible or could end it is escaped."""
    escaped = (c if c.isprintable() and c != "\\" else c.encode("unicode_escape").decode() for c in text)
    return '"' + "".join(escaped).replace('"', '\\"') + '"'


def list_text(members: Sequence[str], indent: str = "") -> str:
    """On one line if it is short; else on as many as it needs. A member that is a list starts a line of its own."""
    if len(line := f"[{', '.join(members)}]") <= _LONGEST_INLINE_LIST and "\n" not in line:
        return line
    lines: list[str] = []
    for member in members:
        if lines and not member.startswith("[") and len(f"{lines[-1]} {member},") <= _WIDTH:
            lines[-1] += f" {member},"
        else:
            lines.append(f"{indent}{INDENT}{member},")
    return "\n".join(["[", *lines, f"{indent}]"])


def tuple_text(members: Iterable[str]) -> str:
    texts = list(members)
    return f"({texts[0]},)" if len(texts) == 1 else f"({', '.join(texts)})"


def dict_text(entries: Mapping[str, str], indent: str = "") -> str:
    lines = [f"{indent}{INDENT}{quoted(key)}: {text},\n" for key, text in entries.items()]
    return "{\n" + "".join(lines) + indent + "}" if lines else "{}"


def class_name(text: str) -> str:
    return "".join(word[0].upper() + word[1:] for word in identifier(text).split("_") if word) or "Group"


def source_of(function: Callable[..., Any]) -> str:
    """One of our functions without its decorators, and without annotations, which name our own types."""
    tree = ast.parse(inspect.getsource(function)).body[0]
    assert isinstance(tree, ast.FunctionDef)
    tree.decorator_list, tree.returns = [], None
    for argument in filter(None, [*tree.args.args, tree.args.kwarg]):
        argument.annotation = None
    for position, statement in enumerate(tree.body):
        if isinstance(statement, ast.AnnAssign) and statement.value:
            tree.body[position] = ast.Assign([statement.target], statement.value, lineno=0)
    match tree.body:
        case [*start, ast.Assign(targets=[ast.Name("result")], value=result), ast.Return()]:
            tree.body = [*start, ast.Return(result)]
    return ast.unparse(tree)


def called_helpers(code: str, helpers: Mapping[str, Callable[[], str]]) -> list[str]:
    """The source of the helpers that some code calls, directly or through others."""
    sources: dict[str, str] = {}
    pending = [code]
    while pending:
        for name in set(re.findall(r"(?<![\w.])(\w+)\(", re.sub(r"#.*", "", pending.pop()))) & helpers.keys():
            if name not in sources:
                sources[name] = helpers[name]()
                pending.append(sources[name])
    return [sources[name] for name in helpers if name in sources]
