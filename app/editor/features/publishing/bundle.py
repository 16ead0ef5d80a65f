"""The Python that a page runs, as one archive: what the player imports of Wiregrad and of its libraries."""

import ast
import importlib.metadata
import importlib.util
import io
import zipfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import networkx

import wiregrad
from wiregrad import assets

_START = "wiregrad.web.browser"
# Pure Python, by distribution. Pillow has no build for the browser, and only a user's own pictures need it.
_LIBRARIES = {"platformdirs": "platformdirs", "threadpoolctl": "threadpoolctl"}
_FOR_TABLES = {"charset-normalizer": "charset_normalizer"}
_FOR_LESSONS = {"markdown-it-py": "markdown_it", "mdurl": "mdurl"}
_OF_NETWORKX = """
    classes utils exception convert relabel algorithms.dag algorithms.cycles algorithms.components algorithms.traversal
    algorithms.shortest_paths generators.classic
"""
_LAZY_PACKAGE = """
from importlib import import_module
HOMES = {homes!r}
def __getattr__(name):
    if name not in HOMES:
        raise AttributeError(name)
    module = import_module(HOMES[name])
    found = getattr(module, name, module)
    return globals().setdefault(name, found)
"""
_WITHOUT_BACKENDS = """
def _dispatchable(function=None, **options):
    return function or _dispatchable
def _clear_cache(graph):
    pass
"""


@cache
def bundle(has_lessons: bool, has_tables: bool) -> bytes:
    libraries = _LIBRARIES | (_FOR_LESSONS if has_lessons else {}) | (_FOR_TABLES if has_tables else {})
    files = dict(_own_files()) | dict(_networkx())
    for name in libraries.values():
        files |= dict(_files_of(name))
    for distribution in (*libraries, "networkx"):
        licences = (file for file in importlib.metadata.files(distribution) or () if "LICENSE" in file.name.upper())
        files |= {f"licences/{distribution}/{file.name}": file.read_binary() for file in licences}
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED, 9)
    return content.getvalue()


def _source_of(module: str) -> Path | None:
    """Found by its package's folder, since asking the import system would run the package."""
    _, stage, *rest = (*module.split("."), "") if "." not in module else module.split(".")
    mapped = importlib.util.find_spec(f"wiregrad.{stage}") if stage in ("graph", "engine", "assets") else None
    place = (
        Path(str(mapped.origin)).parent.joinpath(*rest)
        if mapped
        else Path(wiregrad.__file__).parent.joinpath(stage, *rest)
    )
    return next((file for file in (place / "__init__.py", place.with_suffix(".py")) if file.is_file()), None)


def _own_files() -> Iterator[tuple[str, bytes]]:
    """Annotations stay text, which a browser compiles sooner."""
    yield "wiregrad/__init__.py", b""
    yield "wiregrad/assets/fonts/widths.npz", (assets.FOLDER / "fonts" / "widths.npz").read_bytes()
    pending, seen = [_START], {"wiregrad"}
    while pending:
        if (module := pending.pop()) in seen or not module.startswith("wiregrad.") or not (file := _source_of(module)):
            continue
        seen.add(module)
        source = file.read_text("utf-8")
        imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom)]
        pending += [
            module.rpartition(".")[0],
            *(f"{node.module}.{each.name}" for node in imports for each in node.names),
        ]
        pending += (str(node.module) for node in imports)
        if "pkgutil.iter_modules" in source:
            pending += (f"{module}.{each.stem}" for each in file.parent.glob("*.py") if each != file)
        future = "from __future__ import annotations"
        name = module.replace(".", "/") + ("/__init__.py" if file.name == "__init__.py" else ".py")
        yield name, (source if future in source else f"{future}; {source}").encode()


def _files_of(library: str) -> Iterator[tuple[str, bytes]]:
    spec = importlib.util.find_spec(library)
    assert spec
    start = Path(str(spec.origin))
    root, files = (
        (start.parents[1], start.parent.rglob("*.py")) if spec.submodule_search_locations else (start.parent, [start])
    )
    yield from ((file.relative_to(root).as_posix(), file.read_bytes()) for file in files)


def _networkx() -> Iterator[tuple[str, bytes]]:
    """All of it would double the download and the wait. So its packages are emptied, and load each name when asked."""
    kept = tuple(f"networkx.{part}" for part in _OF_NETWORKX.split())
    for name, text in _files_of("networkx"):
        module = name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        if "tests" in module or not (module.startswith(kept) or any(each.startswith(f"{module}.") for each in kept)):
            continue
        if not name.endswith("__init__.py"):
            yield name, _without_docstrings(text)
            continue
        homes = {
            each: _home_of(thing) for each, thing in vars(importlib.import_module(module)).items() if each[0] != "_"
        }
        homes = {each: home for each, home in homes.items() if home.startswith(kept)}
        yield name, (_LAZY_PACKAGE.format(homes=homes) + _WITHOUT_BACKENDS * (module == "networkx")).encode()


def _home_of(thing: object) -> str:
    return str(thing.__name__ if isinstance(thing, type(networkx)) else getattr(thing, "__module__", ""))


def _without_docstrings(source: bytes) -> bytes:
    lines = source.splitlines()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
            first, last = node.body[0].lineno - 1, node.body[0].end_lineno or 0
            lines[first:last] = [b" " * node.body[0].col_offset + b'""', *[b""] * (last - first - 1)]
    return b"\n".join(lines)
