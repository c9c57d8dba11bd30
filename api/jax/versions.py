"""eggfold reaches into JAX's internals, which any release may change. Where they have, JAX runs as it does alone."""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import jax

from eggfold.options import Settings

NEWEST_TESTED = (0, 12, 2)

EntryPoints = tuple[Callable[..., Any], Callable[..., AbstractContextManager[Any]], Callable[[], None]]


def entry_points() -> EntryPoints:
    """`jit`, `enable` and `disable`. On a JAX that is newer than any tested, they are tried out first."""
    try:
        from eggfold.jax.decorator import jit
        from eggfold.jax.everywhere import disable, enable

        if jax.__version_info__ > NEWEST_TESTED:
            try_out(jit, enable)
    except Exception as error:
        cause = f"the internals of JAX {jax.__version__} have changed ({type(error).__name__}: {str(error)[:200]})"
        warnings.warn(f"eggfold: every function runs as under jax.jit, because {cause}", stacklevel=3)
        return plain_jit, lambda **_: nullcontext(), lambda: None
    return jit, enable, disable


def try_out(jit: Callable[..., Any], enable: Callable[..., AbstractContextManager[Any]]) -> None:
    """Raises unless the decorator rewrites a program. Nothing is compiled or run."""

    def twice(x: Any) -> Any:
        return jax.numpy.sin(x) + jax.numpy.sin(x)

    with enable(), warnings.catch_warnings(action="error", category=UserWarning):
        exported = jax.export.export(jit(twice, cost="size"), platforms=["cpu"])(jax.ShapeDtypeStruct((4,), "float32"))
        if exported.mlir_module().count("stablehlo.sine") != 1:
            raise RuntimeError("a function was not rewritten")


def plain_jit(*fun: Any, measure: bool = False, **settings: Any) -> Any:
    options = {name: value for name, value in settings.items() if name not in Settings.hints}
    return jax.jit(*fun, **options) if fun else partial(jax.jit, **options)
