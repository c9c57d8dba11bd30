"""What a branch's condition implies about values, on one of its edges or arms.

It is false elsewhere, so it is never a union. An op that uses such a value keeps its own term, and gets a second one,
with `Known` in the value's place. Only that op, at its own place, may be replaced by what the second term equals.
"""

from collections.abc import Iterator

from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.encode.pure import PureOps
from eggfold.ir.editing.edits import copy_of
from eggfold.ir.integers import case_numbers, integer, predicate_of
from eggfold.ir.model import Op, Value
from eggfold.ir.schema import Branch, Choice

Known = dict[int, int]  # the handle of a value -> that of its `Known` term
MAX_KNOWN = 32  # known values kept, the innermost, as each edge of each branch copies them
MAX_CONJUNCTION = 4  # levels of `and`


def implied(value: Value, number: int, depth: int = 0) -> Iterator[tuple[Value, Value | int]]:
    """The equalities that follow if `value` is `number`. Only of integers: equal pointers may differ in what they may
    reach, and equal floats in sign."""
    if integer(value) is None:
        yield value, number
    if not (op := value.op) or value.type.width != 1:
        return
    if op.traits.meaning == ("arith.andi" if number else "arith.ori") and depth < MAX_CONJUNCTION:
        for operand in op.operands:
            yield from implied(operand, number, depth + 1)
    elif predicate_of(op) == ("eq" if number else "ne") and op.operands[0].type.width:
        first, second = sorted(op.operands, key=lambda each: integer(each) is not None)
        if (constant := integer(second)) is None:
            yield first, second
        elif depth < MAX_CONJUNCTION:
            yield from implied(first, constant, depth + 1)


class Conditions:
    def __init__(self, encoding: Encoding, pure: PureOps) -> None:
        self.encoding, self.terms, self.pure = encoding, encoding.terms, pure
        self.uses = 0

    def along(self, op: Op, way: int, known: Known) -> Known:
        numbers = case_numbers(op) if isinstance(op.traits.role, Branch | Choice) else []
        if not numbers or (number := numbers[way]) is None or not op.operands[0].type.width:
            return known
        handle, known = self.encoding.handle, dict(list(known.items())[-MAX_KNOWN:])
        for value, other in implied(op.operands[0], number):
            equal = self.encoding.constants.number(value.type, other) if isinstance(other, int) else handle(other)
            known[handle(value)] = self.terms.node("Known", equal)
        return known

    def handle(self, value: Value, known: Known) -> int:
        handle = self.encoding.handle(value)
        self.uses += handle in known
        return known.get(handle, handle)

    def add(self, op: Op, known: Known, scope: int) -> None:
        encoding = self.encoding
        if op not in encoding.named or known.keys().isdisjoint(map(encoding.handle, op.operands)):
            return
        twin = copy_of(op, [Value(value.type) for value in op.operands])
        encoding.handles.update(zip(twin.operands, [self.handle(value, known) for value in op.operands], strict=True))
        self.pure.add(twin, scope)
        encoding.below[op] = encoding.pure.pop(twin)
        encoding.named.pop(twin, None)
        for value in (*twin.operands, *twin.results):
            del encoding.handles[value]
