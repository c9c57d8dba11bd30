"""The ops whose work is done once, by the compiler or at start-up, and not at each call."""

from collections.abc import Collection
from enum import IntEnum

from eggfold.extract.work import work_of_op
from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.analysis.symbols import Symbols
from eggfold.ir.model import Op, Program, Type, inputs_of, walk
from eggfold.ir.schema import Constant, For, While
from eggfold.ir.work import elements_of
from eggfold.rules.language.expansion import read_by


class Fixity(IntEnum):
    """When a value is computed. A compiler folds an op on stored constants, but leaves a broadcast to its readers."""

    STORED = 0
    BROADCAST = 1  # of a stored value
    VARYING = 2  # at each call, even if it always comes out the same


def fixity_of_constant(type_: Type, is_splat: bool) -> Fixity:
    return Fixity.BROADCAST if is_splat and elements_of(type_) > 1 else Fixity.STORED


def fixity_of_op(op: Op, given: Collection[Fixity]) -> Fixity:
    """When an op's result is computed, if its operands have the `given` fixities, none of which is `VARYING`."""
    work = work_of_op(op)
    if not work.folds:
        return Fixity.VARYING
    is_on_broadcasts = set(given) == {Fixity.BROADCAST}
    if work.flops or not work.fuses:
        return Fixity.VARYING if is_on_broadcasts else Fixity.STORED
    spreads = sum(elements_of(each.type) for each in op.results) > sum(elements_of(each.type) for each in read_by(op))
    return Fixity.BROADCAST if spreads or is_on_broadcasts else Fixity.STORED


def fixities(program: Program) -> dict[Op | None, Fixity]:
    """The fixity of each op that does not vary: constants, loads of final globals, and what is folded from those alone,
    with the ops inside it."""
    analysis, found = Analysis(Symbols(program)), dict[Op | None, Fixity]()
    accessed = analysis.symbols.accessed
    for function, written in analysis.still_written().items():
        for op in analysis.symbols.inside[function]:
            if not op.results or op in analysis.callee or op in found:
                continue
            fixity = Fixity.VARYING
            if op in accessed:
                fixity = fixity if written >> analysis.place[accessed[op]] & 1 else Fixity.STORED
            elif isinstance(role := op.traits.role, Constant):
                is_splat = getattr(op.attributes.get(role.value), "is_splat", False)
                fixity = fixity_of_constant(op.results[0].type, is_splat)
            elif analysis.of(op).is_pure and not isinstance(role, For | While):
                given = {found.get(value.op, Fixity.VARYING) for value in inputs_of(op)}
                if Fixity.VARYING not in given:
                    fixity = fixity_of_op(op, given)
            if fixity != Fixity.VARYING:
                found.update(dict.fromkeys(walk(op), fixity))
    return found
