"""Turns LLVM text into machine code. Only this file knows llvmlite, and it loads that when it is first needed."""

import hashlib
import importlib.util
import threading
from functools import cache
from typing import Any

from wiregrad.engine.backends.native.target import Target

_lock = threading.Lock()
_addresses: dict[str, int] = {}
"""By a digest of the text. Code is kept for good, so after an edit only the kernels that changed are compiled."""


@cache
def is_installed() -> bool:
    return importlib.util.find_spec("llvmlite") is not None


@cache
def _llvm() -> Any:
    import llvmlite.binding

    llvmlite.binding.initialize_native_target()
    llvmlite.binding.initialize_native_asmprinter()
    return llvmlite.binding


@cache
def host() -> Target:
    triple, features = _llvm().get_process_triple(), _llvm().get_host_cpu_features()
    if features.get("avx512f"):
        vectors = 64, 32
    elif features.get("avx"):
        vectors = 32, 16
    else:
        vectors = 16, 16 if triple.startswith("x86") else 32
    return Target(*vectors, triple, _llvm().get_host_cpu_name(), features.flatten())


def _new_machine(target: Target) -> Any:
    return _llvm().Target.from_triple(target.triple).create_target_machine(target.cpu, target.features, 2, jit=True)


_machine = cache(_new_machine)


@cache
def _engine() -> Any:
    # ARM needs llvmlite's own memory manager. Left to find that out, llvmlite asks WMI, which ends Python under Wine.
    is_arm = host().triple.startswith(("arm64", "aarch64"))
    return _llvm().create_mcjit_compiler(_llvm().parse_assembly(""), _new_machine(host()), use_lmm=is_arm)


def object_code(text: str, target: Target) -> bytes:
    """The text is already as it should run, so the only pass is the one that puts variables in registers."""
    llvm, machine = _llvm(), _machine(target)
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.triple, module.data_layout = target.triple, str(machine.target_data)
        module.verify()
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
        code: bytes = machine.emit_object(module)
    return code


def address_of(text: str, target: Target) -> int:
    """Of the function that the text calls @NAME."""
    name = f"k{hashlib.sha256(f'{target}{text}'.encode()).hexdigest()[:32]}"
    with _lock:
        if name not in _addresses:
            code = object_code(text.replace("@NAME", f"@{name}"), target)
            _engine().add_object_file(_llvm().ObjectFileRef.from_data(code))
            _engine().finalize_object()
            _addresses[name] = _engine().get_function_address(name)
        return _addresses[name]
