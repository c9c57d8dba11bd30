"""The decorator: a `jax.jit` around a marked one."""

import weakref
from contextlib import nullcontext
from functools import partial
from inspect import signature
from types import MethodType
from typing import Any

import jax
from jax._src.core import trace_state_clean
from jax._src.util import fun_name

from eggfold.ir.entries import validated
from eggfold.ir.errors import InputError
from eggfold.jax.function import Alias, Function, Optimized, as_key, optimized
from eggfold.jax.measuring import Call
from eggfold.jax.rewriter import Explanation, Rewriter, setting
from eggfold.options import Settings

JIT_OPTIONS = signature(jax.jit).parameters.keys() - Settings.hints.keys() - {"fun"}
STATIC = ("static_argnums", "static_argnames")
MEASURED = 3  # programs, beside the input
NO_FUNCTION: Any = object()


def jit(fun: Function = NO_FUNCTION, /, *, measure: bool = False, **settings: Any) -> Any:
    """As `jax.jit`, but eggfold optimizes each program before XLA compiles it.

    Keywords are those of `jax.jit` and the fields of `eggfold.Options`, where `cost` defaults to the tensor cost of
    the platform. With `measure`, the first call for each shape times the `best` cheapest programs and the input, and
    keeps the fastest. The result has `explain(*args)`, which says what changed and why.
    """
    if fun is NO_FUNCTION:
        return partial(jit, measure=measure, **settings)
    options = {name: settings.pop(name) for name in JIT_OPTIONS & settings.keys()}
    plain = jax.jit(fun, **{name: options[name] for name in STATIC if name in options})  # JAX checks them for us
    static = {name: getattr(plain._jit_info, name) for name in STATIC}
    options |= static
    options.pop("inline", None)  # the marked jit stays a call in any case, and must be alone in its caller
    if "best" in settings and not measure:
        raise InputError("options: error: best: only measure=True can choose among several programs")
    checked = validated({"cost": "tensor", "best": MEASURED if measure else 1} | settings, Settings, "options")
    rewriter = Rewriter(fun_name(fun), checked, "cost" not in settings, measure)
    fun = as_key(fun)
    function = optimized(fun, static, rewriter)
    jitted = jax.jit(function, **options)
    explains = partial(explain, function.original, function, options)
    own = {"_fun": function, "_jit_info": jitted._jit_info, "explain": explains}
    jitted = rebuilt(jitted, vars(plain) | own, options)
    return Measuring(jitted, options) if measure else jitted


class Attributes:
    """Gives a jitted function its attributes, and again when that is unpickled."""

    def __init__(self, jitted: Any, values: dict[str, Any]) -> None:
        self.jitted, self.values = jitted and weakref.ref(jitted), values
        if jitted:
            vars(jitted).update(values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Attributes, (self.jitted and self.jitted(), self.values)


def rebuilt(jitted: Any, attributes: dict[str, Any], options: dict[str, Any]) -> Any:
    """The jit, with these attributes and with `offering` around each cache miss. A copy or a pickle of a jit keeps only
    its state, so the attributes, which keep the function alive, are put in that state too."""
    state, result = jitted.__getstate__(), jitted.__new__(type(jitted))
    function, on_miss = state["fun"], state["cache_miss"]

    def cache_miss(*args: Any, **kwargs: Any) -> Any:
        with offering(function, options, args, kwargs):
            return on_miss(*args, **kwargs)

    result.__setstate__(state | {"cache_miss": cache_miss})
    vars(cache_miss)["attributes"] = Attributes(result, attributes)
    return result


def call_of(function: Optimized, options: dict[str, Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
    numbers, names = (function.static[name] for name in STATIC)
    dynamic = [each for number, each in enumerate(args) if {number, number - len(args)}.isdisjoint(numbers)]
    named = {name: each for name, each in kwargs.items() if name not in names}
    return Call(jax.jit(function, **options).trace(*args, **kwargs), dynamic, named)


def offering(function: Optimized, options: dict[str, Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A context in which a new program may be measured on these arguments."""
    if not (function.rewriter.measures and trace_state_clean()):
        return nullcontext()
    return setting(function.rewriter.offered, call_of(function, options, args, kwargs))


def explain(fun: Function, function: Optimized, options: dict[str, Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """What eggfold changes in the function for these arguments, and why. Nothing is run."""
    # Only the outermost function keeps the names of its arguments.
    module = jax.jit(Alias(fun, function.__name__), **options).lower(*args, **kwargs).compiler_ir()
    return function.rewriter.explain(module, call_of(function, options, args, kwargs))


class Measuring:
    """Wraps a jit so that its `lower` measures too. Setting `lower` as an attribute would not do, as JAX copies a
    function's attributes to any jit around it."""

    __slots__ = ("__dict__", "__weakref__", "_jitted", "_options")

    def __init__(self, jitted: Any, options: dict[str, Any]) -> None:
        self._jitted, self._options = jitted, options
        self.__dict__ = vars(jitted)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._jitted(*args, **kwargs)

    def lower(self, /, *args: Any, **kwargs: Any) -> Any:
        with offering(self._jitted._fun, self._options, args, kwargs):
            return self._jitted.lower(*args, **kwargs)

    def trace(self, /, *args: Any, **kwargs: Any) -> Any:
        """Spelt out, since `isinstance(f, jax.stages.Wrapped)` does not ask `__getattr__`."""
        return self._jitted.trace(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_jitted"), name)

    @property
    def __signature__(self) -> Any:
        return self._jitted.__signature__

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __repr__(self) -> str:
        return repr(self._jitted)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Measuring":
        return self

    def __getstate__(self) -> tuple[Any, ...]:
        return self._jitted, self._options

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Measuring.__init__(self, *state)
