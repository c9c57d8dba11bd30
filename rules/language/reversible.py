"""Whether a user's rule is known to hold from right to left too.

A proof shows only that the right side is as defined as the left. The converse follows if each way in which the left
side can be poison or undefined is certainly one for the right side too.
"""

from collections.abc import Callable, Hashable, Iterator

from eggfold.ir.tables import Tables
from eggfold.rules.language.definition_files import definitions_of
from eggfold.rules.language.syntax import Expr, Form, form, is_op, subforms

Operands = Callable[[Form], tuple[Expr, ...]]


def is_reversible(before: Expr, after: Expr, tables: Tables, operands: Operands) -> bool:
    """Whether `after` is poison or undefined wherever `before` is. The caller rules out a select in `after`, which is
    not poison whenever an operand is."""
    if all(tables[each.head].poison_free for each in subforms(before, after) if is_op(each)):
        return True

    def hazards(term: Expr) -> Iterator[Hashable]:
        """What may make the term poison or undefined: a variable, a shift's amount, a divisor, or a whole op."""
        if not isinstance(term, Form) or not is_op(term):
            yield from [term] if isinstance(term, str) else []
            return
        traits, inputs = tables[term.head], operands(term)
        # The zero that `maxnumf` picks, and what a conversion or an op without operands gives, may be left open.
        is_open = ".fpto" in traits.meaning or traits.meaning.endswith("numf") or (term == before and not inputs)
        is_open |= term.head in definitions_of(tables).by_op and traits.meaning == term.head and not traits.poison_free
        if is_open or not (traits.hoistable or traits.poison_free or traits.meaning != term.head):
            yield term
            return
        if (traits.shifts or traits.divides) and constant_of(inputs[-1]) is None:
            if traits.shifts != traits.divides and (traits.shifts or is_unsigned(traits.meaning)):
                yield traits.shifts, term[1], inputs[-1]
            else:
                yield term
        for each in inputs:
            yield from hazards(each)

    return set(hazards(before)) <= set(hazards(after))


def harmful_constants(before: Expr, tables: Tables, operands: Operands) -> Iterator[Form]:
    """Conditions, under each of which a constant amount or divisor makes the left side poison or undefined."""
    for op in filter(is_op, subforms(before)):
        traits = tables[op.head]
        if (traits.shifts or traits.divides) and (constant := constant_of(operands(op)[-1])):
            _, type_, number = constant
            if traits.shifts:
                yield from (form("<", number, 0), form(">=", number, form("width", type_)))
            if traits.divides:
                yield from (form("=", number, each) for each in ([0] if is_unsigned(traits.meaning) else [0, -1]))


def constant_of(term: Expr) -> Form | None:
    return term if isinstance(term, Form) and term.head == "Int" else None


def is_unsigned(division: str) -> bool:
    return division.startswith(("arith.", "index.")) and division.endswith(("ui", "u"))
