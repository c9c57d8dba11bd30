"""Structural equality. Two ops get the same number only if their whole structures compare equal."""

from collections.abc import Callable, Collection, Hashable

from iree.compiler import ir

from eggfold.ir.analysis.cfg import reverse_postorder
from eggfold.ir.analysis.speculation import is_promise, is_safe_alone
from eggfold.ir.model import SEGMENT_SPELLINGS, Block, Op, Value
from eggfold.ir.schema import Branch

Describe = Callable[[Op], Hashable]


def attributes_of(op: Op, without: Collection[str] = ()) -> tuple[tuple[str, ir.Attribute], ...]:
    """The attributes to compare, sorted by name. Leaves out `without`, those that a table ignores, flags that promise
    nothing, and a branch's operand counts."""
    role, ignored = op.traits.role, op.traits.ignored
    aside = ignored.union(SEGMENT_SPELLINGS, [role.segments]) if type(role) is Branch else ignored
    items, flags = [], op.traits.flags
    for name, value in op.attributes.items():
        if name not in without and name not in aside and (name not in flags or is_promise(value)):
            items.append((name, value))
    return tuple(sorted(items))


class StructuralHash:
    def __init__(self) -> None:
        self.numbers: dict[Hashable, int] = {}

    def number(self, key: Hashable) -> int:
        return self.numbers.setdefault(key, len(self.numbers))

    def of(self, op: Op, describe: Describe = attributes_of) -> tuple[int, list[Value]]:
        """The number of an op's structure, and the values that it takes from outside."""
        outline = _Outline(self, describe)
        outline.add(op, floats=False)
        unique = outline.inputs.keys() & outline.defined  # a graph region, where a use may precede its definition
        return self.number(op if unique else tuple(outline.steps)), list(outline.inputs)


class _Outline:
    """An op's structure as a list of steps, for hashing. An op that is safe to run anywhere gets no step: it is hashed
    into the ops that use it, so that its position does not count."""

    def __init__(self, hashes: StructuralHash, describe: Describe) -> None:
        self.number, self.describe = hashes.number, describe
        self.steps: list[Hashable] = []
        self.terms: dict[Value, int] = {}
        self.inputs: dict[Value, int] = {}
        self.defined: set[Value] = set()
        self.ranks: dict[Block, int] = {}

    def use(self, value: Value) -> int:
        if value not in self.terms:
            self.terms[value] = self.inputs[value] = self.number(("input", len(self.inputs), value.type))
        return self.terms[value]

    def define(self, values: list[Value]) -> None:
        for value in values:
            self.defined.add(value)
            self.terms[value] = -len(self.defined)

    def add(self, op: Op, floats: bool = True) -> None:
        operands = [self.use(value) for value in op.uses()]
        if op.traits.commutative:
            operands.sort()
        key = (op.name, self.describe(op), *operands, *[result.type for result in op.results])
        if floats and op.traits.hoistable and len(op.results) == 1 and not op.regions and is_safe_alone(op):
            if op.results[0] in self.inputs:
                self.defined.add(op.results[0])
            self.terms[op.results[0]] = self.number(key)
            return
        self.steps.append((key, len(op.regions), *[self.ranks[edge.target] for edge in op.edges]))
        for region in op.regions:
            order = reverse_postorder(region)
            self.ranks.update({block: rank for rank, block in enumerate(order)})
            for block in order:
                self.steps.append(("block", *[argument.type for argument in block.args]))
                self.define(block.args)
                for inner in block.ops:
                    self.add(inner)
            self.steps.append("end")
        self.define(op.results)
