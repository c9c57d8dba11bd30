"""Compiling a module for XLA or for IREE's `llvm-cpu`, and calling it in this process."""

import importlib.util
import os
import platform
import re
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from eggfold.ir.errors import InputError

Backend = Literal["xla", "iree"]
Call = Callable[[], Sequence[Any]]  # returns once its results are ready
Compiled = Callable[[Sequence[Any]], Call]  # takes NumPy arrays to the device, which is no part of the call

NEEDS = {"xla": ("jax", "jax"), "iree": ("iree.runtime", "runtime")}  # a module, and the extra that brings it
IREE_FLAGS = ["--iree-llvmcpu-target-cpu=host", "--iree-input-demote-f64-to-f32=false"]


class CannotRun(Exception):
    """The back end refused a program, or no input can be made for it."""


def pick_backend(name: Backend | None) -> Backend:
    """The one that is named, or else the first that is installed."""
    wanted: list[Backend] = [name] if name else ["xla", "iree"]
    for backend in wanted:
        if importlib.util.find_spec(NEEDS[backend][0]):
            return backend
    advice = ", or ".join(f"'eggfold[{NEEDS[backend][1]}]' for {backend}" for backend in wanted)
    raise InputError(f"error: running programs needs a back end; install {advice}")


def compile_for(backend: Backend, text: str, entry: str) -> Compiled:
    return (on_xla if backend == "xla" else on_iree)(text, entry)


def describe(backend: Backend) -> str:
    """What a time was measured on."""
    info = Path("/proc/cpuinfo")
    model = re.search(r"^model name\s*: (.*)", info.read_text(), re.MULTILINE) if info.exists() else None
    processor = model[1] if model else platform.processor() or platform.machine()
    if backend == "iree":
        return f"IREE {version('iree-base-compiler')} (llvm-cpu), on one core of {processor}"
    import jax

    device = jax.devices()[0]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    where = f"{cores} core{'s' * (cores != 1)} of {processor}" if device.platform == "cpu" else device.device_kind
    return f"XLA (JAX {jax.__version__}), on {where}"


def first_line(error: Exception) -> str:
    lines = str(error).strip().splitlines()
    return next((line for line in lines if "error:" in line), lines[0] if lines else type(error).__name__)[:300]


def on_xla(text: str, entry: str) -> Compiled:
    import jax
    from jax._src.lax.linalg import initialize_lapack
    from jax.extend.backend import get_backend, get_compile_options
    from jax.interpreters.mlir import ir, make_ir_context

    if "lapack_" in text:
        initialize_lapack()
    jax.config.update("jax_cpu_enable_async_dispatch", False)  # waking another thread is no part of the program
    client = get_backend()
    try:
        with make_ir_context():
            module = ir.Module.parse(text)
            function = ir.SymbolTable(module.operation)[entry]
            ir.SymbolTable.set_symbol_name(function, "main")
            if "arg_attrs" in function.attributes:  # a donated argument would not last for a second call
                del function.attributes["arg_attrs"]
            executable = client.compile_and_load(str(module), client.devices()[:1], get_compile_options(1, 1))
    except (ir.MLIRError, RuntimeError) as error:
        raise CannotRun(f"XLA cannot compile it: {first_line(error)}") from None

    def bind(inputs: Sequence[Any]) -> Call:
        with jax.enable_x64():
            arguments = jax.device_put(list(inputs))

        def call() -> Sequence[Any]:
            try:
                return [result.block_until_ready() for result in executable.execute(arguments)]
            except RuntimeError as error:
                raise CannotRun(f"XLA cannot run it: {first_line(error)}") from None

        return call

    return bind


def on_iree(text: str, entry: str) -> Compiled:
    from iree import runtime
    from iree.compiler.tools import CompilerToolError, compile_str

    try:
        binary = compile_str(text, target_backends=["llvm-cpu"], extra_args=IREE_FLAGS)
    except CompilerToolError as error:
        raise CannotRun(f"IREE cannot compile it: {first_line(error)}") from None
    config = runtime.Config("local-sync")
    function = runtime.load_vm_module(runtime.VmModule.copy_buffer(config.vm_instance, binary), config)[entry]

    def bind(inputs: Sequence[Any]) -> Call:
        arguments = [runtime.asdevicearray(config.device, each) for each in inputs]

        def call() -> Sequence[Any]:
            try:
                returned = function(*arguments)
            except (RuntimeError, ValueError, IndexError) as error:
                raise CannotRun(f"IREE cannot run it: {first_line(error)}") from None
            return () if returned is None else returned if isinstance(returned, tuple | list) else (returned,)

        return call

    return bind
