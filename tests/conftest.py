"""Settings that must stand before NumPy or JAX loads, and which tests the quick run leaves out."""

import os
from pathlib import Path

import pytest

# The suite has a process for each core already. And XLA's optimiser takes far longer than these small graphs run.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(name, "1")
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true")

SLOW_FILES = ("gui/*", "web/*", "test_package.py", "test_export*", "test_state_machine.py", "test_mutated_files.py")
SLOW_FILES += ("test_round_trips.py", "test_wide_nodes.py", "test_one_gradient.py", "test_writing.py")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "slow: opens a window, runs an export, builds a huge graph, or searches at random"
    )


def pytest_collection_modifyitems(items):
    for item in items:
        exports = getattr(item, "callspec", None) and item.callspec.params.get("target") in ("torch", "jax")
        if exports or any(map(Path(item.path).match, SLOW_FILES)):
            item.add_marker(pytest.mark.slow)
