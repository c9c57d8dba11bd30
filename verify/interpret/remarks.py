"""Attributes that the interpreter has no model of. Any of them may be a promise, so AFTER may have no new one.

A run notes each remark that it passes, with the values that it is made of. The check then asks that BEFORE has passed
every one that AFTER has.
"""

from collections.abc import Hashable, Iterable, Sequence

from eggfold.ir import schema
from eggfold.ir.model import Op
from eggfold.verify.interpret.constants import spelt
from eggfold.verify.interpret.machine import Frame, Machine, Step
from eggfold.verify.interpret.values import Buffer, Datum, Pointer

MODELLED = frozenset(
    """
    sym_name sym_visibility constant unnamed_addr type initial_value name global value callee var_callee_type
    operandSegmentSizes operand_segment_sizes case_values case_operand_segments cases unsignedCmp msg
    predicate pred roundingmode overflowFlags fastmath fastmathFlags isExact nonNeg isDisjoint
    is_int_min_poison is_zero_poison elem_type rawConstantIndices inbounds noWrapFlags position
    volatile_ isVolatile ordering arg_attrs res_attrs memory_effects nosideeffects
    """.split()  # noqa: SIM905
)
# These change how fast a program runs, or how it is debugged, and never what it computes.
HINTS = frozenset(
    """
    no_inline always_inline inline_hint optimize_none inlining_policy branch_weights function_entry_count nontemporal
    tied_operands dbg_exprs dbg_expr
    """.split()  # noqa: SIM905
)
DEFAULTS = {
    "CConv": "#llvm.cconv<ccc>",
    "TailCallKind": "#llvm.tailcallkind<none>",
    "linkage": "#llvm.linkage<external>",
    "op_bundle_sizes": "array<i32>",
    "op_bundle_tags": "[]",
    "addr_space": "0 : i32",
    "visibility_": "0 : i64",
    "tls_mode": "0 : i64",
    "indices_are_sorted": "false",
    "unique_indices": "false",
}
# A pass may drop these. Of any other attribute, nobody here knows whether it may.
PROMISES = frozenset(
    """
    alignment tbaa alias_scopes noalias_scopes access_groups invariant invariantGroup dereferenceable loop_annotation
    no_unwind will_return noreturn nocallback norecurse nofree nosync mustprogress speculatable TailCallKind
    llvm.align llvm.nofree llvm.writable llvm.dead_on_unwind llvm.dead_on_return llvm.noalias
    """.split()  # noqa: SIM905
)
OWN_LINKAGE = ("#llvm.linkage<internal>", "#llvm.linkage<private>")


def remarks_on(op: Op, modelled: Iterable[str] = ()) -> dict[str, str]:
    names = op.attributes.keys() - MODELLED - HINTS - op.traits.ignored - op.traits.references - set(modelled)
    if names and (role := op.traits.role):
        names -= {name for _, name in role if isinstance(name, str)}
        names -= role.mutable.keys() if isinstance(role, schema.Global) else set()
    texts = {name: spelt(op.attributes[name]) for name in sorted(names)}
    return {name: text for name, text in texts.items() if text != DEFAULTS.get(name) and text not in OWN_LINKAGE}


def worded(remarks: dict[str, str]) -> list[str]:
    return [name if text == "unit" else f"{name} = {text}" for name, text in remarks.items()]


def likeness(values: Sequence[Datum]) -> Hashable:
    """A key that matches an op with its counterpart in the other module: its addresses if any, and else its numbers."""
    if addresses := [each for each in values if isinstance(each, Pointer | Buffer)]:
        return tuple(
            (each.offset, each.buffer and len(each.buffer.cells)) if isinstance(each, Pointer) else each.shape
            for each in addresses
        )
    return tuple(sorted(repr(each) for each in values if isinstance(each, int | float)))


def note(machine: Machine, op: Op, remarks: Iterable[str], values: Sequence[Datum] = ()) -> None:
    like = likeness(values)
    machine.remarks.update(((remark, like), op) for remark in remarks)


def noting(op: Op, remarks: dict[str, str], step: Step) -> Step:
    if not remarks:
        return step
    may_lose_operands = op.regions or op.edges or isinstance(op.traits.role, schema.Call | schema.Return)
    words, operands = worded(remarks), [] if may_lose_operands else op.operands

    def noted(machine: Machine, frame: Frame) -> None:
        note(machine, op, words, [frame[operand] for operand in operands])
        step(machine, frame)

    return noted
