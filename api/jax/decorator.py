"""The decorator: a `jax.jit` around a marked one."""

from collections.abc import Callable
from functools import partial, wraps
from inspect import signature
from typing import Any

import jax

from eggfold.ir.entries import validated
from eggfold.ir.errors import InputError
from eggfold.jax.rewriter import Rewriter
from eggfold.settings import Settings
from eggfold.setup import Setup

JIT_OPTIONS = signature(jax.jit).parameters.keys() - Settings.hints.keys()
MEASURED = 3  # programs, beside the input


def jit(fun: Callable[..., Any] | None = None, /, *, measure: bool = False, **settings: Any) -> Any:
    """As `jax.jit`, but eggfold optimizes each program before XLA compiles it.

    Keywords are those of `jax.jit` and the fields of `eggfold.Options`, where `cost` defaults to "tensor".
    With `measure`, the first call for each shape times the `best` cheapest programs and the input, and keeps the
    fastest. The result has `explain(*args)`, which says what changed and why.
    """
    if fun is None:
        return partial(jit, measure=measure, **settings)
    jit_options = {name: settings.pop(name) for name in JIT_OPTIONS & settings.keys()}
    jax.jit(fun, **jit_options)  # so that JAX's complaints name the user's function
    if "best" in settings and not measure:
        raise InputError("options: error: best: only measure=True can choose among several programs")
    defaults = {"cost": "tensor", "best": MEASURED if measure else 1}
    setup = Setup.of(validated(defaults | settings, Settings, "options"))
    rewriter = Rewriter(fun, jit_options, setup)
    jitted = rewriter.new_jit()
    jitted.explain = rewriter.explain
    if not measure:
        return jitted  # a call is JAX's own, with no Python in between
    measuring = wraps(jitted)(rewriter.offering_arguments(jitted))
    vars(measuring).update({name: getattr(jitted, name) for name in ("trace", "eval_shape", "clear_cache")})
    vars(measuring).update(lower=rewriter.offering_arguments(jitted.lower))
    return measuring
