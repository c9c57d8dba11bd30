"""What a `stablehlo.while` carries, and how each trip reads and writes it."""

from collections.abc import Collection, Iterable

from eggfold.dialects.stablehlo.loops import counter_of, trip_count
from eggfold.ir.analysis.speculation import is_speculatable
from eggfold.ir.integers import integer
from eggfold.ir.model import Op, Value, inputs_of, is_inside, use_counts, walk
from eggfold.ir.tables import Effect
from eggfold.rules.language.attributes import field_of

MAX_DEPTH = 8  # of the ops that compute an index or an invariant operand


class Loop:
    def __init__(self, op: Op) -> None:
        self.op, self.trips = op, trip_count(op)
        (self.condition,), (self.body,) = op.regions
        self.uses = use_counts(op)
        self.counter, self.start = None, 0
        if (counter := counter_of(op)) and counter[1] >= 0:
            self.counter, self.start = self.body.args[counter[0]], counter[1]
        self.moved: set[int] = set()  # the positions that nothing needs any more
        self.stacks: dict[tuple[Value, int], Value] = {}  # by value and direction: the result with a row for each trip

    @property
    def yielded(self) -> list[Value]:
        return self.body.ops[-1].operands

    def reads(self, position: int) -> int:
        """How often a trip uses the value that it is given at this position. A use in the condition counts twice,
        so that it is never taken for the only use in the body."""
        return self.uses[self.body.args[position]] + 2 * self.uses[self.condition.args[position]]

    def live(self, without: Collection[int], recorded: Iterable[Value] = ()) -> set[Op]:
        """The ops of the body that are needed if these positions are not, and the `recorded` values are."""
        needed = {value for at, value in enumerate(self.yielded) if at not in without and at not in self.moved}
        needed.update(recorded)
        found = set()
        for op in reversed(self.body.ops[:-1]):
            if not (needed.isdisjoint(op.results) and is_pure(op)):
                found.add(op)
                needed.update(inputs_of(op))
        return found

    def is_invariant(self, value: Value, depth: int = 0) -> bool:
        if not is_inside(value, self.op):
            return True
        op = value.op
        if not op or op.regions or len(op.results) > 1 or depth > MAX_DEPTH or not is_speculatable(op):
            return False
        return all(self.is_invariant(each, depth + 1) for each in op.operands)

    def varying(self, op: Op) -> list[Value]:
        return [value for value in op.operands if not self.is_invariant(value)]

    def sole_source(self, value: Value) -> Op | None:
        """The op of the body that computes this value, if it has just one use."""
        return value.op if value.op and value.op.block is self.body and self.uses[value] == 1 else None

    def affine(self, value: Value, depth: int = 0) -> tuple[int, int] | None:
        """`(a, b)` if the value is `a * i + b` in trip `i`, counted from 0."""
        if value is self.counter:
            return 1, self.start
        if (number := integer(value)) is not None:
            return 0, number
        op, signs = value.op, {"stablehlo.add": 1, "stablehlo.subtract": -1}
        if op and op.name == "stablehlo.select" and depth <= MAX_DEPTH and self.tests_negative_counter(op.operands[0]):
            return self.affine(op.operands[2], depth + 1)  # JAX wraps a negative index round
        if not op or op.name not in signs or depth > MAX_DEPTH:
            return None
        a, b = (self.affine(each, depth + 1) for each in op.operands)
        return a and b and (a[0] + signs[op.name] * b[0], a[1] + signs[op.name] * b[1])

    def tests_negative_counter(self, test: Value) -> bool:
        """Whether it is `counter < 0`, which is never true."""
        op = test.op
        if not op or op.name != "stablehlo.compare" or field_of(op, "comparison_direction") != "LT":
            return False
        return op.operands[0] is self.counter and integer(op.operands[1]) == 0

    def rows(self, whole: Value, row: Value, index: Value) -> range | None:
        """The rows of `whole` that the trips visit, in order, if each trip has a whole row of its own at `index`."""
        shape, affine = whole.type.shape, self.affine(index)
        if not (self.trips and affine and abs(affine[0]) == 1 and row.type.shape == (1, *shape[1:]) and min(shape) > 0):
            return None
        rows = range(affine[1], affine[1] + affine[0] * self.trips, affine[0])
        end = min(shape[0], 1 << index.type.width - 1)
        return rows if 0 <= rows[0] < end and 0 <= rows[-1] < end else None

    def rows_read(self, op: Op) -> range | None:
        """The rows that this op reads, if it takes one at each trip from an invariant."""
        if op.name != "stablehlo.dynamic_slice" or len(op.operands) < 2 or not self.is_invariant(op.operands[0]):
            return None
        return self.rows(op.operands[0], op.results[0], op.operands[1])  # the other starts are clamped to 0

    def rows_filled(self, position: int) -> tuple[Value, range] | None:
        """The row that a trip writes, and where the trips write, if they fill a carried value that nothing reads."""
        update = self.sole_source(self.yielded[position])
        if not update or update.name != "stablehlo.dynamic_update_slice" or update.attributes:
            return None
        whole, row, *starts = update.operands
        if not starts or whole is not self.body.args[position] or self.reads(position) != 1:
            return None
        rows = self.rows(whole, row, starts[0])
        return (row, rows) if rows and len(rows) == whole.type.shape[0] else None


def is_pure(op: Op) -> bool:
    return all(each.effect is Effect.PURE for each in walk(op))
