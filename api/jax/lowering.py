"""Where eggfold meets JAX: the lowering of a nested `jax.jit` that bears a marked name.

JAX's transformations rewrite a nested jit's body, but keep its name. So `grad` and `vmap` need no rule of ours, and
what they make of the function is what gets optimized. Every other jit is lowered as before.
"""

from collections.abc import Callable
from typing import Any, Self

from jax._src import pjit
from jax._src.interpreters import mlir
from jax.interpreters.mlir import ir

Rewrite = Callable[[Any], Any]  # from a module of JAX's bindings to one with the same `@main`


class Marked(str):
    rewrite: Rewrite

    def __new__(cls, name: str, rewrite: Rewrite) -> Self:
        marked = super().__new__(cls, name)
        marked.rewrite = rewrite
        return marked


def lower_jit(context: Any, *operands: Any, name: str, **parameters: Any) -> Any:
    if not isinstance(name, Marked):
        return pjit._pjit_lowering(context, *operands, name=name, **parameters)
    outer = context.module_context
    key = (Marked, name.rewrite, parameters["jaxpr"], outer.axis_context)
    apart, callee = outer.cached_primitive_lowerings.get(key) or (in_new_module(outer), None)
    # The call lands where we are, and the functions in the module apart.
    inner = context.replace(module_context=apart)
    results = pjit._pjit_lowering(inner, *operands, name="main", **parameters)
    if inner.tokens_out is not None:
        context.set_tokens_out(inner.tokens_out)
    call = ir.InsertionPoint.current.block.operations[-1]
    if callee is None:
        ir.SymbolTable.set_visibility(apart.symbol_table["main"], "public")
        callee = mlir.merge_mlir_modules(outer.module, str(name), name.rewrite(apart.module), outer.symbol_table)
        outer.cached_primitive_lowerings[key] = apart, callee
    call.attributes["callee"] = ir.FlatSymbolRefAttr.get(callee)
    return results


def in_new_module(context: Any) -> Any:
    """Callbacks, channels and what must be kept alive stay shared."""
    return context.replace(
        module=None, ip=None, symbol_table=None, lowering_cache=None, cached_primitive_lowerings=None
    )


mlir.register_lowering(pjit.jit_p, lower_jit, cacheable=False)
