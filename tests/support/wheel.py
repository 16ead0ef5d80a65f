"""Wiregrad as users get it: built as a wheel, and installed outside the checkout."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
_kept = tempfile.TemporaryDirectory()


class Installed(NamedTuple):
    source: Path
    site: Path

    @property
    def environment(self):
        return os.environ | {"PYTHONPATH": str(self.site)}

    def run(self, *arguments, cwd):
        command = [sys.executable, "-m", "wiregrad", *map(str, arguments)]
        return subprocess.check_output(command, cwd=cwd, env=self.environment, text=True)


@cache
def installed():
    folder = Path(_kept.name)
    source, site = folder / "source", folder / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "tests", "*.egg-info", "__pycache__"))
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", folder, source], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", site, *folder.glob("*.whl")], check=True)
    return Installed(source, site)
