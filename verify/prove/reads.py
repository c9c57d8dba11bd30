"""A rule on reads and allocations as one on scalars.

All its reads see one state of memory, in which each address of each buffer holds any value. A cast is the same buffer,
and an allocation has the sizes that it was given. A read is known to be in bounds only if the left side makes it too.
"""

import re
from collections.abc import Sequence

from eggfold.ir.tables import Effect
from eggfold.rules.language.skeleton import has_epoch
from eggfold.rules.language.syntax import Expr, Form, Text, form, is_op, rebuilt, show, subforms
from eggfold.rules.language.vocabulary import Vocabulary
from eggfold.verify.prove.verdict import Unmodelled

BIT, INDEX = Text("i1"), Text("index")
TRUE = form("Int", BIT, -1)
ALLOCATIONS = ("memref.alloc", "memref.alloca")
INDEXED = ("memref.load", "vector.load")  # their operands after the first are indices


def without_reads(before: Expr, after: Expr, facts: Sequence[Expr], vocabulary: Vocabulary) -> list[Expr]:
    """`[before, after, *facts]`, with each op that reads memory replaced by a variable for what it gives."""
    tables = vocabulary.tables
    if not any(has_epoch(tables[each.head]) for each in subforms(before) if is_op(each)):
        return [before, after, *facts]
    added: list[Expr] = []

    def is_read(each: Form) -> bool:
        return is_op(each) and tables[each.head].effect is Effect.READS

    def uncast(each: Form) -> Form:
        while (is_read(each) or each.head == "memref.dim") and getattr(each[2], "head", "") == "memref.cast":
            each = form(*each[:2], each[2][2], *each[3:])  # type: ignore[index]
        return each

    def place(read: Form) -> tuple[tuple[Expr, ...], tuple[Expr, ...]]:
        """What must be spelt alike in two reads of one value, and what must only be equal."""
        count = vocabulary.signature(read.head, len(read) - 1).operands - 1 if read.head in INDEXED else 0
        return (*read[:3], count, *read[3 + count :]), read[3 : 3 + count]

    def scalar(each: Expr) -> Expr:
        if not isinstance(each, Form):
            return each
        if each.head == "memref.dim":
            added.append(form("=", each[1], INDEX))
            sizes = each[2][2:] if isinstance(each[2], Form) and each[2].head in ALLOCATIONS else ()
            added.extend(form("=", form("type-of", scalar(size)), INDEX) for size in sizes)
            size = scalar(size_given(each, facts) or show(each))
            return form("arith.select", each[1], TRUE, size, size)
        if not is_read(each):
            return Form(map(scalar, each), each.line)
        alike = [read for read in known if place(read)[0] == place(each)[0]]
        if not alike:
            raise Unmodelled(f"nothing on its left side tells what {show(each)} gives, or that it is in bounds")
        read = each if each in alike else alike[0]
        same: Expr = TRUE
        for mine, theirs in zip(*(map(scalar, place(one)[1]) for one in (each, read)), strict=True):
            added.append(form("=", form("type-of", theirs), INDEX))
            same = form("arith.andi", BIT, same, form("arith.cmpi", BIT, mine, theirs, 0))
        in_bounds = form("arith.divui", BIT, TRUE, same)  # undefined unless the indices are the same
        return form("arith.select", each[1], in_bounds, show(read), show(read))

    before, after = rebuilt(before, uncast), rebuilt(after, uncast)
    known = list(filter(is_read, subforms(before)))
    sides = [scalar(before), scalar(after)]
    on_buffers = ("Ranked", "dynamic-dim")
    return [*sides, *added, *(fact for fact in facts if all(each.head not in on_buffers for each in subforms(fact)))]


def size_given(dim: Form, facts: Sequence[Expr]) -> Expr | None:
    """The operand of an allocation that is the size which `dim` asks of it."""
    match dim:
        case (_, _, Form() as allocation, ("Int", _, axis)) if allocation.head in ALLOCATIONS:
            _, type_, *sizes = allocation
            spelt = re.findall(r"(\?|\d+)x", type_.value.partition(",")[0]) if isinstance(type_, Text) else []
            axes = [position for position, size in enumerate(spelt) if size == "?"]
            for count, size in enumerate(sizes):
                asked = form("dynamic-dim", type_, count)
                if [axis] == axes[count : count + 1] or {("=", axis, asked), ("=", asked, axis)} & {*facts}:
                    return size
    return None
