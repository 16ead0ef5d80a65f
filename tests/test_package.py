"""What ships: the wheel, and the layers inside it."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def imports(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(("folder", "allowed"), [("graph", ["graph"]), ("engine", ["graph", "engine", "assets"])])
def test_a_layer_imports_only_those_below_it(folder, allowed):
    ours = {name for file in (ROOT / folder).rglob("*.py") for name in imports(file) if name.startswith("wiregrad")}
    assert ours
    assert {name for name in ours if name.split(".")[1] not in allowed} == set()


def test_only_the_window_layer_knows_the_toolkit():
    files = [file for folder in ("app", "engine", "graph") for file in (ROOT / folder).rglob("*.py")]
    users = [file for file in files if any(name.startswith("dearpygui") for name in imports(file))]
    assert users
    assert [file for file in users if not file.is_relative_to(ROOT / "app/editor/window")] == []
    callers = [file for file in files if any(name.startswith("wiregrad.editor.window") for name in imports(file))]
    assert [file.name for file in callers if not file.is_relative_to(ROOT / "app/editor/window")] == ["launch.py"]


def test_the_wheel_runs_outside_the_checkout_beside_modules_of_the_same_names(tmp_path):
    source, site, home = tmp_path / "source", tmp_path / "site", tmp_path / "home"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "tests", "*.egg-info", "__pycache__"))
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, source], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", site, *tmp_path.glob("*.whl")], check=True)
    home.mkdir()
    for name in ("app", "graph", "engine", "assets"):
        (home / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    code = "import wiregrad.assets as a, wiregrad as w; print(a.FOLDER, w.run(w.load('circuit')).loss)"
    environment = os.environ | {"PYTHONPATH": str(site)}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=home, env=environment, text=True)
    assert printed.split() == [str(site / "wiregrad" / "assets"), "-12.0"]
    shipped = {file.relative_to(site / "wiregrad") for file in site.glob("wiregrad/**/*")}
    assert {file.relative_to(source) for file in source.glob("assets/**/*")} <= shipped
