"""What `jax.jit` is given in place of the user's function."""

import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
from jax._src.api_util import fun_signature
from jax._src.core import trace_state_clean
from jax._src.interpreters.pxla import get_out_layouts_via_propagation
from jax._src.util import fun_name
from jax.experimental.layout import with_layout_constraint

from eggfold.jax.lowering import Marked
from eggfold.jax.rewriter import Rewriter

Function = Callable[..., Any]

MOST_VARIANTS = 16  # of options, remembered for one function


class Alias:
    """Wraps `fun`, with its signature and source, so that JAX caches it separately. It does not keep `fun` alive."""

    def __init__(self, fun: Function, name: str) -> None:
        self.fun, self.__name__ = weakref.ref(fun), name

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.original(*args, **kwargs)

    def __repr__(self) -> str:
        return repr(self.original)

    @property
    def original(self) -> Function:
        fun = self.fun()
        assert fun is not None
        return fun

    @property
    def __signature__(self) -> Any:
        return fun_signature(self.original)

    @property
    def __wrapped__(self) -> Function:
        """The function whose source line JAX names in its messages."""
        fun = self.original
        while isinstance(fun, partial):
            fun = fun.func
        return fun

    def __getattr__(self, name: str) -> Any:
        if name != "__qualname__":  # which no class can define for its instances
            raise AttributeError(name)
        return getattr(self.original, name)


class Optimized(Alias):
    """Calls the function through a marked jit.

    That jit is made anew for each trace. So the only trace that JAX caches is this object's, and whatever clears it
    also frees the programs that eggfold made from it.
    """

    def __init__(self, fun: Function, name: str, static: dict[str, Any], rewriter: Rewriter) -> None:
        super().__init__(fun, name)
        self.static, self.rewriter = static, rewriter

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if trace_state_clean():  # under `disable_jit`, or in search of a NaN
            return self.original(*args, **kwargs)
        marked = Alias(self.original, Marked(self.__name__, self.rewriter.for_one_trace()))
        jitted = jax.jit(marked, **self.static)
        # JAX gives a result the layout that it is constrained to only if the constraint is in the outermost jit.
        layouts = get_out_layouts_via_propagation(jitted.trace(*args, **kwargs).jaxpr)
        results = jitted(*args, **kwargs)
        if not any(layouts):
            return results
        leaves, tree = jax.tree.flatten(results)
        pairs = zip(leaves, layouts, strict=True)
        return tree.unflatten([with_layout_constraint(leaf, layout) if layout else leaf for leaf, layout in pairs])

    def __reduce__(self) -> tuple[Any, ...]:
        return Optimized, (self.original, self.__name__, self.static, self.rewriter)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Optimized":
        """A deep copy of a function is the function itself."""
        return self


KNOWN = weakref.WeakKeyDictionary[Function, dict[Any, Optimized]]()


def optimized(fun: Function, static: dict[str, Any], rewriter: Rewriter) -> Optimized:
    """The same object for the same function and options, since JAX caches traces and executables by it."""
    variants, key = KNOWN.setdefault(fun, {}), (repr(static), rewriter.identity())
    if key not in variants:
        first = next(iter(variants.values())).original if variants else fun  # of equal functions, the key of `KNOWN`
        variants[key] = Optimized(first, fun_name(fun), static, rewriter)
    found = variants[key]
    for oldest in list(variants)[:-MOST_VARIANTS]:
        variants.pop(oldest, None)
    return found


def as_key(fun: Function) -> Function:
    """The function, in a form that can be hashed and referred to weakly."""
    try:
        hash(weakref.ref(fun))
    except TypeError:
        return partial(fun)
    return fun
