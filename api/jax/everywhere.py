"""`enable`: eggfold on every module that JAX hands to XLA, whoever called `jit`."""

from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from functools import cache, partial
from math import prod
from typing import Any

import jax
from jax._src import compiler

from eggfold.ir.entries import validated
from eggfold.ir.errors import InputError
from eggfold.jax.lowering import DECORATED, Lowering
from eggfold.jax.rewriter import Rewriter
from eggfold.options import Settings

# A program with less than this to do takes some microseconds, and optimizing it some tenths of a second.
LEAST_ELEMENTS, LEAST_STEPS = 1 << 15, 2
PLUMBING = ("constant", "broadcast_in_dim", "convert", "reshape", "return", "func", "call")


@dataclass(frozen=True)
class Enabled:
    """The options that are in force. It is part of JAX's cache key, so other options compile a function again."""

    identity: Hashable
    rewriter: Rewriter = field(compare=False)


CURRENT = jax.make_user_context(None)


def enable(**settings: Any) -> AbstractContextManager[Any]:
    """Optimizes whatever JAX compiles from now on, in any thread, until `disable()`.

    Keywords are the fields of `eggfold.Options`. In a `with` statement, it lasts until the end of the block.
    """
    if "best" in settings:
        raise InputError("options: error: best: only eggfold.jax.jit(measure=True) can choose among several programs")
    checked = validated({"cost": "tensor"} | settings, Settings, "options")
    rewriter, undo = Rewriter("jit", checked, "cost" not in settings, measures=False), ExitStack()
    intercept_compilation()
    undo.callback(CURRENT.set_global, CURRENT.get_global())
    CURRENT.set_global(Enabled(rewriter.identity(), rewriter))
    return undo


def disable() -> None:
    CURRENT.set_global(None)


@cache
def intercept_compilation() -> None:
    compiler.compile_or_get_cached = partial(compile_optimized, compiler.compile_or_get_cached)


def compile_optimized(compile_: Any, backend: Any, module: Any, *args: Any, **kwargs: Any) -> Any:
    if (enabled := CURRENT.value) and module not in DECORATED and could_gain(module):
        rewriter = enabled.rewriter.named(module.operation.attributes["sym_name"].value.removeprefix("jit_"))
        with module.context:
            module = rewriter.rewrite({}, Lowering(module, (backend.platform,), is_whole=True))
    return compile_(backend, module, *args, **kwargs)


def could_gain(module: Any) -> bool:
    """Whether a module does enough work to be worth optimizing. Outside `jit`, JAX compiles each operation of
    `jax.numpy` as a module of its own, and those should be skipped."""
    elements = steps = 0
    for op in ops_in(module.operation):
        name = op.name.rpartition(".")[2]
        if name == "while":
            return True
        if name not in PLUMBING:
            steps += 1
            elements += sum(prod(getattr(value.type, "shape", ())) for value in (*op.operands, *op.results))
        if steps >= LEAST_STEPS and elements >= LEAST_ELEMENTS:
            return True
    return False


def ops_in(op: Any) -> Iterator[Any]:
    """Every op inside this one, except those in the body of a reduction."""
    for inner in (each.operation for region in op.regions for block in region for each in block.operations):
        yield inner
        if inner.name != "stablehlo.reduce":
            yield from ops_in(inner)
