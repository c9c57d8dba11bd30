"""`measure=True`: the fastest of a few programs, on the caller's own arguments."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax._src.core import Token

from eggfold.jax.cache import Kept
from eggfold.setup import Setup
from eggfold.units import duration
from eggfold.verify.measure.backends import first_line
from eggfold.verify.measure.timing import error, fastest_times

CLEAR_GAIN = 0.95  # of the input's time; less than that may be noise
SECONDS = 2  # for all the timing, unless three calls of each take longer


@dataclass(frozen=True, slots=True)
class Call:
    traced: Any
    args: Sequence[Any]  # here and in `kwargs`, those that are not static
    kwargs: dict[str, Any]

    def lower(self) -> Any:
        """Lowers the call anew. That takes a copy of the jaxpr, since JAX caches a lowering by its identity."""
        traced, jaxpr = copy(self.traced), self.traced.jaxpr
        traced._params, traced._lojax = traced._params | {"jaxpr": jaxpr.replace()}, None
        return traced.lower()


class Dropped(Exception):
    """Why a program may not be kept."""


def can_measure(call: Call) -> bool:
    """Whether the call can be repeated for timing: its arguments are real arrays, none is donated, and it has no
    effects. There must also be only one process, as several could each choose a different program."""
    unusable = jax.core.Tracer | jax.ShapeDtypeStruct | Token  # a compiled program takes no token
    if any(isinstance(leaf, unusable) for leaf in jax.tree.leaves((call.args, call.kwargs))):
        return False
    return not call.traced.jaxpr.effects and not call.traced.donate_argnums and jax.process_count() == 1


def contest(cheapest: Sequence[Kept], lower: Callable[[Kept], Any], call: Call, setup: Setup) -> Kept:
    """Times the input and the candidates, and returns the fastest. A candidate that fails is dropped. If the input
    fails, its error is raised, as under `jax.jit`."""
    given, candidates = replace(cheapest[0], bytecode=b"", rank=0), [kept for kept in cheapest if kept.bytecode]
    if not candidates:
        return given
    compiled = lower(given).compile()
    runs, outcomes = {given: partial(finished, compiled, call)}, dict[Kept, str]()
    expected, peak, memory = runs[given](), peak_of(compiled), setup.cost.file.memory
    for kept in candidates:
        try:
            compiled = lower(kept).compile()
            if peak and peak_of(compiled) > peak + memory.spare(peak):
                raise Dropped("needs too much memory")
            if not agree(expected, finished(compiled, call)):
                raise Dropped("gives other results")
            runs[kept] = partial(finished, compiled, call)
        except Exception as failure:
            outcomes[kept] = str(failure) if isinstance(failure, Dropped) else f"fails ({first_line(failure)})"
    del expected

    def guarded(kept: Kept) -> None:
        try:
            if kept not in outcomes:
                runs[kept]()
        except Exception as failure:  # memory may run out on any run
            if kept is given:
                raise
            outcomes[kept] = f"fails ({first_line(failure)})"

    measured = zip(runs, fastest_times([partial(guarded, kept) for kept in runs], SECONDS), strict=True)
    times = {kept: time for kept, time in measured if kept not in outcomes}
    winner = min(times, key=lambda kept: times[kept] * (CLEAR_GAIN if kept is given else 1))
    outcomes |= {kept: f"takes {duration(time)}{' and is kept' * (kept is winner)}" for kept, time in times.items()}
    labels = {given: "the input"} | {kept: f"program {kept.rank + 1}" for kept in candidates}
    return replace(winner, measured="; ".join(f"{label} {outcomes[kept]}" for kept, label in labels.items()))


def peak_of(compiled: Any) -> int:
    """The peak bytes of a compiled program, or 0 where the back end does not say."""
    if (sizes := compiled.memory_analysis()) is None:
        return 0
    held = sizes.argument_size_in_bytes + sizes.output_size_in_bytes - sizes.alias_size_in_bytes
    return int(held + sizes.temp_size_in_bytes)


def finished(compiled: Any, call: Call) -> Any:
    return jax.block_until_ready(compiled(*call.args, **call.kwargs))


def agree(expected: Any, actual: Any) -> bool:
    """Whether two results agree: floats in half of their digits, and all else exactly."""
    for old, new in zip(jax.tree.leaves(expected), jax.tree.leaves(actual), strict=True):
        if isinstance(old, Token):
            continue
        if jnp.issubdtype(old.dtype, jax.dtypes.prng_key):
            old, new = jax.random.key_data(old), jax.random.key_data(new)
        tolerance = math.sqrt(jnp.finfo(old.dtype).eps) if jnp.issubdtype(old.dtype, jnp.inexact) else 0
        with jax.transfer_guard("allow"):
            if old.dtype != jax.dtypes.float0 and error([old], [new]) > tolerance:
                return False
    return True
