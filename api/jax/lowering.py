"""Where eggfold meets JAX: the lowering of a nested `jax.jit` that bears a marked name.

JAX's transformations rewrite a nested jit's body, but keep its name. So `grad` and `vmap` need no rule of ours, and
what they make of the function is what gets optimized. Every other jit is lowered as before.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any, Self
from weakref import WeakSet

from jax._src import pjit
from jax._src.interpreters import mlir
from jax._src.sharding_impls import SPMDAxisContext
from jax.interpreters.mlir import ir

PARTITIONS = "mhlo.num_partitions"
DECORATED = WeakSet[Any]()  # the modules that a decorator has rewritten whole


@dataclass(frozen=True, slots=True)
class Lowering:
    module: Any  # of JAX's bindings
    platforms: tuple[str, ...]
    is_whole: bool  # whether it is all that will be compiled


Rewrite = Callable[[Lowering], Any]  # gives a module with the same `@main`


class Marked(str):
    rewrite: Rewrite

    def __new__(cls, name: str, rewrite: Rewrite) -> Self:
        marked = super().__new__(cls, name)
        marked.rewrite = rewrite
        return marked


def lower_jit(context: Any, *operands: Any, **parameters: Any) -> Any:
    if not isinstance(parameters.get("name"), Marked):
        return pjit._pjit_lowering(context, *operands, **parameters)
    name = parameters.pop("name")
    outer, block = context.module_context, ir.InsertionPoint.current.block
    key = (Marked, name.rewrite, parameters["jaxpr"], outer.axis_context)
    apart, callee = outer.cached_primitive_lowerings.get(key) or (in_new_module(outer), None)
    # JAX puts the call in the current block, and the functions that it calls in the module `apart`.
    inner = context.replace(module_context=apart)
    results = pjit._pjit_lowering(inner, *operands, name="main", **parameters)
    if inner.tokens_out is not None:
        context.set_tokens_out(inner.tokens_out)
    if callee is None:
        ir.SymbolTable.set_visibility(apart.symbol_table["main"], "public")
        is_whole = is_whole_program(context, block.owner, name)
        DECORATED.update([outer.module] if is_whole else [])
        describe_devices(apart, block.owner if is_whole else None)
        module = name.rewrite(Lowering(apart.module, tuple(outer.platforms), is_whole))
        callee = mlir.merge_mlir_modules(outer.module, str(name), module, outer.symbol_table)
        outer.cached_primitive_lowerings[key] = apart, callee
    call = last_call_of_main(block)
    call.attributes["callee"] = ir.FlatSymbolRefAttr.get(callee)
    # Profiles name an op by the calls that lead to it, and this call is not the user's.
    with mlir.source_info_to_location(outer, None, context.name_stack, context.traceback):
        call.location = ir.Location.current
    return results


def in_new_module(context: Any) -> Any:
    """A lowering context with an empty module. It shares callbacks, channels and live objects with this one."""
    return context.replace(
        module=None, ip=None, symbol_table=None, lowering_cache=None, cached_primitive_lowerings=None
    )


def last_call_of_main(block: Any) -> Any:
    """The call that was just lowered. Other ops may follow it, such as constraints on its results' shardings."""
    calls = (op.operation for op in reversed(block.operations) if op.operation.name == "func.call")
    return next(call for call in calls if call.attributes["callee"].value == "main")


def is_whole_program(context: Any, caller: Any, name: str) -> bool:
    """Whether the caller is the decorator's own jit, with no other around it."""
    is_entry = caller.operation.name == "func.func" and ir.SymbolTable.get_visibility(caller).value == "public"
    return is_entry and str(context.name_stack) == f"jit({name})"


def describe_devices(context: Any, entry: Any) -> None:
    """Says on the module whether XLA may split its tensors among devices, which its own ops need not show.

    A whole program has the shardings of its `entry`. A part may get any, even from code that is not lowered yet.
    """
    axes, attributes = context.axis_context, context.module.operation.attributes
    if isinstance(axes, SPMDAxisContext):
        partitions = prod(size for axis, size in axes.mesh.shape.items() if axis not in axes.manual_axes)
    else:
        partitions = axes.num_devices
    if partitions > 1 and entry is None:
        attributes[PARTITIONS] = mlir.i32_attr(partitions)
    elif partitions > 1:
        signature = [entry.attributes[name] for name in ("arg_attrs", "res_attrs") if name in entry.attributes]
        attributes["jax.entry_shardings"] = ir.ArrayAttr.get(signature)


mlir.register_lowering(pjit.jit_p, lower_jit, cacheable=False)
