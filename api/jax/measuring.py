"""`measure=True`: the fastest of a few programs, on the caller's own arguments."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax._src.core import trace_state_clean

from eggfold.jax.cache import Kept
from eggfold.units import duration
from eggfold.verify.measure.timing import error, fastest_times

Arguments = tuple[tuple[Any, ...], dict[str, Any]]

CLEAR_GAIN = 0.95  # of the input's time; less than that may be noise
SECONDS = 2  # for all the timing, unless three calls of each take longer


def can_measure(jitted: Any, arguments: Arguments) -> bool:
    """The arguments must be real and outlast a call, which must leave no trace. Processes must not choose apart."""
    abstract = jax.core.Tracer | jax.ShapeDtypeStruct
    if not trace_state_clean() or any(isinstance(leaf, abstract) for leaf in jax.tree.leaves(arguments)):
        return False
    traced = jitted.trace(*arguments[0], **arguments[1])
    return not traced.jaxpr.effects and not traced.donate_argnums and jax.process_count() == 1


def contest(cheapest: Sequence[Kept], jit_of: Callable[[Kept], Any], arguments: Arguments) -> Kept:
    given, candidates = replace(cheapest[0], bytecode=b"", rank=0), [kept for kept in cheapest if kept.bytecode]
    if not candidates:
        return given
    calls = {kept: partial(finished, jit_of(kept), arguments) for kept in (given, *candidates)}
    expected = calls[given]()
    calls = {kept: call for kept, call in calls.items() if kept is given or agree(expected, call())}
    times = dict(zip(calls, fastest_times(list(calls.values()), SECONDS), strict=True))
    winner = min(times, key=lambda kept: times[kept] * (CLEAR_GAIN if kept is given else 1))

    def outcome(kept: Kept) -> str:
        label = "the input" if kept is given else f"program {kept.rank + 1}"
        figure = f"takes {duration(times[kept])}" if kept in times else "gives other results"
        return f"{label} {figure}{' and is kept' * (kept is winner)}"

    return replace(winner, measured="; ".join(map(outcome, (given, *candidates))))


def finished(jitted: Any, arguments: Arguments) -> Any:
    return jax.block_until_ready(jitted(*arguments[0], **arguments[1]))


def agree(expected: Any, actual: Any) -> bool:
    """Floats in half of their digits, and all else exactly."""
    for old, new in zip(jax.tree.leaves(expected), jax.tree.leaves(actual), strict=True):
        if jnp.issubdtype(old.dtype, jax.dtypes.prng_key):
            old, new = jax.random.key_data(old), jax.random.key_data(new)
        tolerance = math.sqrt(jnp.finfo(old.dtype).eps) if jnp.issubdtype(old.dtype, jnp.inexact) else 0
        if old.dtype != jax.dtypes.float0 and error([old], [new]) > tolerance:
            return False
    return True
