"""What ships: the wheel. The order of its folders is held by import-linter, in pyproject.toml."""

import subprocess
import sys

from support.wheel import installed


def test_importing_the_package_loads_nothing_of_the_editor():
    code = "import sys, wiregrad; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "wiregrad.api" in loaded
    assert [name for name in loaded if name.startswith(("wiregrad.editor", "dearpygui"))] == []


def test_the_wheel_runs_outside_the_checkout_beside_modules_of_the_same_names(tmp_path):
    (source, site), home = installed(), tmp_path
    for name in ("app", "graph", "engine", "assets"):
        (home / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    code = "import wiregrad.assets as a, wiregrad as w; print(a.FOLDER, w.run(w.load('circuit')).loss)"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=home, env=installed().environment, text=True)
    assert printed.split() == [str(site / "wiregrad" / "assets"), "-12.0"]
    shipped = {file.relative_to(site / "wiregrad") for file in site.glob("wiregrad/**/*")}
    assert {file.relative_to(source) for file in source.glob("assets/**/*")} <= shipped
