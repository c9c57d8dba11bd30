"""Other values for the uses of those whose definitions were cut."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from iree.compiler import ir

from eggfold.ir.functions import returns_of, update_signature
from eggfold.ir.model import Op, Program, Value, blocks_of, walk
from eggfold.verify.reduce.cuts import functions_and_calls


class NoStandIn(Exception):
    """No value of the type can be had."""


class Mender:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.defined = {value for block in blocks_of(program.root) for value in block.args}
        self.defined |= {value for op in walk(program.root) for value in op.results}
        self.uncalled = [function for function, calls in functions_and_calls(program).items() if not calls]
        self.made: dict[Value, Value] = {}

    def operand(self, lost: Value, user: Op, end: int) -> Value | None:
        """The first or the last one that has the type, of the op that was cut."""
        seen = set()
        while lost not in self.defined:
            alike = [value for value in (lost.op.operands if lost.op else ()) if value.type is lost.type]
            if not alike or lost in seen:
                return None
            seen.add(lost)
            lost = alike[end]
        return lost

    def nearest(self, lost: Value, user: Op) -> Value | None:
        return next((value for value in values_above(user) if value.type is lost.type), None)

    def argument(self, lost: Value, user: Op) -> Value | None:
        if (function := scope_of(user)) not in self.uncalled:
            return None
        entry = function.regions[0][0]
        count, returned = len(entry.args), len(returns_of(function)[0].operands)
        entry.args.append(Value(lost.type, owner=entry))
        update_signature(function, [], list(range(count)), list(range(returned)), count)
        return self.made.setdefault(lost, entry.args[-1])

    def constant(self, lost: Value, user: Op, number: int) -> Value | None:
        if not lost.type.width:
            return None
        text = str(float(number) if lost.type.is_float else number)
        value = ir.Attribute.parse(f"{f'dense<{text}>' if lost.type.element else text} : {lost.type.text}")
        op = self.program.make("arith.constant", [], {"value": value}, lost.type)
        next(filter(None, scope_of(user).regions))[0].insert(0, [op])
        return self.made.setdefault(lost, op.results[0])


StandIn = Callable[[Mender, Value, Op], Value | None]
FIRST_OPERAND, LAST_OPERAND = partial(Mender.operand, end=0), partial(Mender.operand, end=-1)
ZERO, ONE = partial(Mender.constant, number=0), partial(Mender.constant, number=1)
# Each lists the kinds of stand-in by preference. An argument comes first, as it can take the value that was lost.
PREFERENCES: Sequence[Sequence[StandIn]] = (
    (Mender.argument, FIRST_OPERAND, Mender.nearest, ONE),
    (FIRST_OPERAND, Mender.nearest, ONE),
    (LAST_OPERAND, Mender.nearest, ZERO),
    (ZERO, Mender.nearest),
    (ONE, Mender.nearest),
)


def scope_of(op: Op) -> Op:
    """The innermost op around it that no value can enter."""
    assert (parent := op.parent)
    return parent if parent.isolated or not parent.parent else scope_of(parent)


def values_above(op: Op) -> Iterator[Value]:
    """Values that dominate the op, the nearest first."""
    assert (block := op.block)
    entry = next(region[0] for region in block.parent.regions if block in region)
    for each in dict.fromkeys((block, entry)):
        for earlier in reversed(each.ops[: each.ops.index(op)] if each is block else each.ops):
            yield from earlier.results
        yield from each.args
    if block.parent is not scope_of(op):
        yield from values_above(block.parent)


def mend(program: Program, preference: Sequence[StandIn]) -> bool:
    """Whether any use needed a stand-in. Raises `NoStandIn`."""
    mender, needed = Mender(program), False
    for op in walk(program.root):
        for values in (op.operands, *(edge.args or [] for edge in op.edges)):
            for position, lost in enumerate(values):
                if lost not in mender.defined:
                    offers = (kind(mender, lost, op) for kind in preference)
                    if not (found := mender.made.get(lost) or next(filter(None, offers), None)):
                        raise NoStandIn
                    values[position], needed = found, True
    return needed
