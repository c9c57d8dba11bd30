"""Structural equality. Two ops get the same number only if their whole structures compare equal."""

from collections.abc import Callable, Collection, Hashable

from iree.compiler import ir

from eggfold.ir.graphs import reverse_postorder
from eggfold.ir.loops import integer
from eggfold.ir.model import SEGMENT_SPELLINGS, Block, Op, Value, walk
from eggfold.ir.schema import Choice, For, Function
from eggfold.ir.tables import Effect

BRANCH_COUNTS = (*SEGMENT_SPELLINGS, "case_operand_segments")
Describe = Callable[[Op], Hashable]


def attributes_of(op: Op, without: Collection[str] = ()) -> tuple[tuple[str, ir.Attribute], ...]:
    """Less those that say nothing: the ignored, flags that promise nothing, and a branch's count of its operands."""
    aside = op.traits.ignored.union(BRANCH_COUNTS) if op.edges and op.traits.role else op.traits.ignored
    items = (item for item in op.attributes.items() if item[0] not in aside and item[0] not in without)
    return tuple(sorted(item for item in items if item[0] not in op.traits.flags or is_promise(item[1])))


def is_promise(flag: ir.Attribute) -> bool:
    return not str(flag).endswith("<none>") and getattr(flag, "value", None) != 0


def is_total(op: Op) -> bool:
    """It can neither trap nor turn sound operands into poison, its flags aside."""
    if not (op.traits.divides or op.traits.shifts):
        return True
    amount = integer(op.operands[-1])
    if amount is None:
        return False
    return 0 <= amount < op.operands[-1].type.width if op.traits.shifts else amount not in (0, -1)


def is_speculatable(op: Op) -> bool:
    """It is safe to run where the program did not run it."""
    if not op.regions:
        return _is_safe_alone(op)
    ops = [each for each in walk(op) if each.results or each.regions or each.effect is not Effect.PURE]
    return all(_is_safe_alone(each) and _steers_safely(each) for each in ops)


def _steers_safely(op: Op) -> bool:
    """To branch on poison is undefined, as is a step below one, or operands whose sizes differ."""
    if isinstance(op.traits.role, Choice):
        return all(map(_is_never_poison, op.operands))
    if isinstance(op.traits.role, For):
        return all(map(_is_never_poison, op.operands[:2])) and (integer(op.operands[2]) or 0) > 0
    return all(len(region) == 1 for region in op.regions) and all(-1 not in each.type.shape for each in op.operands)


def _is_never_poison(value: Value, depth: int = 4) -> bool:
    if not (op := value.op):
        function = value.block.parent
        role = function.traits.role
        return isinstance(role, Function) and value.block is function.regions[0][0] and not function.meets(role.private)
    if integer(value) is not None:
        return True
    promises = any(is_promise(op.attributes[flag]) for flag in op.traits.flags & op.attributes.keys())
    plain = op.dialect == "arith" and is_total(op) and not promises and not op.name.startswith("arith.fpto")
    return plain and depth > 0 and all(_is_never_poison(operand, depth - 1) for operand in op.operands)


def _is_safe_alone(op: Op) -> bool:
    traits = op.traits
    if not traits.hoistable or op.effect is not Effect.PURE or any(-1 in result.type.shape for result in op.results):
        return False
    return not traits.divides or is_total(op)


class Shapes:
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
    """Ops that can run anywhere are terms, so that neither their order nor their place counts. The rest are steps."""

    def __init__(self, shapes: Shapes, describe: Describe) -> None:
        self.number, self.describe = shapes.number, describe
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
        if floats and op.traits.hoistable and len(op.results) == 1 and not op.regions and _is_safe_alone(op):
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
