"""Runs Wiregrad and its peers in turns, checks that their results agree, and prints tables of ratios. Linux only.

.venv/bin/python tests/benchmarks/run.py [SECTION ...]
"""

import os
import subprocess
import sys
from pathlib import Path

SECTIONS = dict.fromkeys(["steps", "two_cores", "memory", "compiling"], "speed")
SECTIONS |= dict.fromkeys(["branches", "live", "growth"], "sections")
SECTIONS |= dict.fromkeys(["large_model", "fitting"], "large")
SECTIONS |= dict.fromkeys(["canvas", "with_pictures", "waiting"], "window")
SECTIONS |= dict.fromkeys(["checkpoints", "sweeping", "threads"], "runs")
SECTIONS |= {"resnet": "imported", "page": "web"}
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

if __name__ == "__main__":
    chosen = sys.argv[1:] or list(SECTIONS)
    if unknown := [name for name in chosen if name not in SECTIONS]:
        sys.exit(f"no section {unknown[0]}; there are {', '.join(SECTIONS)}")
    # Each section gets a fresh process, since thread counts are read when a library loads.
    for name in chosen:
        code = f"from benchmarks.{SECTIONS[name]} import {name}; {name}()"
        subprocess.run(
            [sys.executable, "-c", code], cwd=Path(__file__).parents[1], env=os.environ | ONE_THREAD, check=True
        )
