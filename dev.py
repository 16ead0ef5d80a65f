"""Sets up a checkout, with nothing but Python to begin with.

python3 dev.py run [ARGUMENTS]    install into .venv, then start `wiregrad`
python3 dev.py test [ARGUMENTS]   install the tools too, then linters, type checkers and pytest (with the arguments)
python3 dev.py oldest             try the oldest versions that pyproject.toml allows, with the tests that lean on them
python3 dev.py windows            use the Windows build under Wine; this needs Debian and micromamba

The tests run in a process for each core; the argument -n0 runs them one after another.
"""

from __future__ import annotations  # So that an older Python gets as far as the message below.

import ctypes.util
import hashlib
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
GL_PACKAGES = ["libgl1", "libgl1-mesa-dri"]
WINDOW_TEST_PACKAGES = ["xvfb", "xdotool", "xclip", *GL_PACKAGES]
WEB = VENV / "web"
"""What the browser tests and the checks of the JavaScript need. No user does."""
WEB_TOOLS = ["pyodide@314.0.8", "typescript@7.1.2", "@biomejs/biome@2.6.12"]
WEB_NUMPY = ["numpy==2.6.0", "--platform=pyemscripten_2026_0_wasm32", "--python-version=3.14", "--only-binary=:all:"]
TOOLS_FOR_OLDEST = ["hypothesis", "openpyxl", "pytest", "pytest-xdist", "safetensors"]
TESTS_FOR_OLDEST = ["tests/app", "tests/engine/data", "tests/formats", "tests/graph", "tests/gui"]
TESTS_FOR_OLDEST += ["-k", "not torch and not jax and not test_code and not test_exports"]
TESTS_FOR_OLDEST += ["--ignore", "tests/gui/test_own_model.py"]
FEATURE_CONTRACT = """
[[tool.importlinter.contracts]]
name = "The order of the features"
type = "layers"
containers = ["wiregrad.editor.features"]
layers = {}
exhaustive = true
"""


def call(*command: str | Path, cwd: Path = ROOT) -> None:
    if status := subprocess.call(command, cwd=cwd):
        sys.exit(status)


def install_debian_packages(packages: list[str]) -> None:
    if not shutil.which("apt-get"):
        print(f"Without apt-get, these or their like must already be there: {' '.join(packages)}", file=sys.stderr)
        return
    query = subprocess.run(["dpkg-query", "-W", "-f=${db:Status-Status}\n", *packages], capture_output=True, text=True)
    if query.returncode or set(query.stdout.split()) != {"installed"}:
        print(f"Installing {' '.join(packages)}", flush=True)
        apt = [*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        call(*apt, "update")
        call(*apt, "install", "-y", "--no-install-recommends", *packages)


def install_project(extras: str) -> None:
    """Does nothing once pyproject.toml, as it stands, is installed from this folder."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()[:16]
    stamp = VENV / f"installed-{digest}{extras}"
    if not stamp.exists():
        print("Installing Wiregrad into .venv", flush=True)
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
        call(PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".{extras}")
        stamp.touch()


def run(arguments: list[str]) -> None:
    if sys.platform == "linux" and not ctypes.util.find_library("GL"):
        install_debian_packages(GL_PACKAGES)
    install_project("")
    call(PYTHON, "-m", "wiregrad", *arguments, cwd=Path.cwd())


@contextmanager
def installed_copy() -> Iterator[Path]:
    """Neither mypy nor import-linter can follow the mapping of folders to packages."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "app", Path(folder, "wiregrad"))
        for name in ("graph", "engine", "assets"):
            shutil.copytree(ROOT / name, Path(folder, "wiregrad", name))
        yield Path(folder)


def check_types() -> None:
    with installed_copy() as folder:
        options = ["--config-file", str(ROOT / "pyproject.toml"), "--cache-dir", str(ROOT / ".mypy_cache")]
        call(PYTHON, "-m", "mypy", *options, "wiregrad", ROOT / "dev.py", cwd=folder)


def check_imports() -> None:
    features = runpy.run_path(str(ROOT / "app/editor/shell/features.py"))["FEATURES"]
    contracts = (ROOT / "pyproject.toml").read_text("utf-8") + FEATURE_CONTRACT.format([*reversed(features)])
    with installed_copy() as folder:
        (folder / "pyproject.toml").write_text(contracts, "utf-8")
        lint = "from importlinter.cli import lint_imports_command; lint_imports_command()"
        call(PYTHON, "-c", lint, "--no-cache", "--no-logo", cwd=folder)


def install_web_tools() -> None:
    missing = {"chromium": ["chromium"], "npm": ["nodejs", "npm"]}
    if packages := [package for command, each in missing.items() if not shutil.which(command) for package in each]:
        install_debian_packages(packages)
    stamp = WEB / f"installed-{hashlib.sha256(str([WEB_TOOLS, WEB_NUMPY]).encode()).hexdigest()[:16]}"
    if not stamp.exists():
        print("Installing Pyodide and the tools for JavaScript into .venv", flush=True)
        WEB.mkdir(exist_ok=True)
        call(shutil.which("npm") or "npm", "install", "--silent", "--no-package-lock", "--prefix", WEB, *WEB_TOOLS)
        call(PYTHON, "-m", "pip", "download", "--quiet", "--no-deps", "-d", WEB / "node_modules/pyodide", *WEB_NUMPY)
        stamp.touch()


def check_scripts() -> None:
    tools, scripts = WEB / "node_modules/.bin", sorted((ROOT / "assets/web").glob("*.js"))
    options = ["--allowJs", "--checkJs", "--strict", "--noEmit", "--target", "es2023", "--module", "es2022"]
    call(tools / "tsc", *options, *scripts)
    call(tools / "biome", "lint", "--error-on-warnings", *scripts)


def test(arguments: list[str]) -> None:
    install_debian_packages(WINDOW_TEST_PACKAGES)
    install_project("[dev]")
    install_web_tools()
    check_scripts()
    call(PYTHON, "-m", "ruff", "check")
    call(PYTHON, "-m", "ruff", "format", "--check")
    check_imports()
    check_types()
    call(PYTHON, "-m", "pytest", "--numprocesses=auto", "--maxprocesses=8", "--dist=worksteal", *arguments)


def oldest(arguments: list[str]) -> None:
    import tomllib

    install_debian_packages(WINDOW_TEST_PACKAGES)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = [*project["dependencies"], *project["optional-dependencies"]["parquet"]]
    pins = [requirement.replace(">=", "==", 1) for requirement in wanted]
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True, symlinks=os.name != "nt")
        python = folder / PYTHON.relative_to(VENV)
        call(python, "-m", "pip", "install", "--quiet", "--editable", ".", *pins, *TOOLS_FOR_OLDEST)
        call(python, "-m", "pytest", "--numprocesses=auto", "--maxprocesses=8", *(arguments or TESTS_FOR_OLDEST))


def windows(arguments: list[str]) -> None:
    install_debian_packages([*WINDOW_TEST_PACKAGES, "wine", "wine64"])
    install_project("[dev]")
    call(PYTHON, "-m", "pytest", "tests/windows/under_wine.py", *arguments)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Wiregrad needs Python 3.11 or newer.")
    commands = {"run": run, "test": test, "oldest": oldest, "windows": windows}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](sys.argv[2:])
