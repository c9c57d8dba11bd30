"""Computes after a loop what its body computed: a value of the last trip, of every trip, or its sum over the trips."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from iree.compiler import ir

from eggfold.dialects.stablehlo.carried import Loop, is_pure
from eggfold.dialects.stablehlo.products import PRODUCT, Labels, product_of
from eggfold.ir.model import Op, Program, Type, Value, inputs_of, is_inside, substitute
from eggfold.ir.work import bytes_of
from eggfold.rules.language.attributes import ABSENT
from eggfold.rules.stablehlo.builder import Builder

ATTRIBUTES = {"dot_dimension_numbers", "precision_config", "broadcast_dimensions", "permutation"}
LAYOUTS = ("stablehlo.reshape", "stablehlo.broadcast_in_dim", "stablehlo.transpose")
TRIP = "trip"  # the label of the axis that has a row for each trip


class Carry(NamedTuple):
    """A new carried value."""

    initial: Value
    argument: Value
    yielded: Value
    result: Value


class Epilogue:
    """Builds new ops without editing the program, so that they can be priced first."""

    def __init__(self, program: Program, loop: Loop) -> None:
        self.program, self.loop = program, loop
        self.before, self.each_trip, self.after = Builder(program), Builder(program), Builder(program)
        self.carries: list[Carry] = []
        self.stacks = dict(loop.stacks)

    def last(self, values: list[Value], positions: Collection[int], *, recomputes: bool) -> list[Value] | None:
        """The last trip's values, from a loop without these positions. None if the loop would have to carry a
        type that is not simple. With `recomputes`, an op that the loop still needs is repeated after it too, if its
        inputs take no more bytes to carry than its results."""
        loop, live = self.loop, self.loop.live(positions)
        results = enumerate(zip(loop.yielded, loop.op.results, strict=True))
        known = {value: result for at, (value, result) in results if at not in positions and at not in loop.moved}
        carried = {value: {value} for value in loop.body.args if value not in known}  # to compute each value
        for op in loop.body.ops[:-1]:
            needs = {each for value in inputs_of(op) for each in carried.get(value, ())}
            is_smaller = bytes_of(*(each.type for each in needs)) <= bytes_of(*(each.type for each in op.results))
            repeats = op not in live or (recomputes and is_smaller and is_pure(op))
            carried |= {value: needs if repeats else {value} for value in op.results if value not in known}
        needed, repeated = dict.fromkeys(values), []
        for op in reversed(loop.body.ops):
            if any(value in needed and value in carried and value not in carried[value] for value in op.results):
                repeated.append(op)
                needed |= dict.fromkeys(inputs_of(op))
        for value in (value for value in needed if value in carried.get(value, ())):
            if not is_simple(value.type):
                return None
            known[value] = self.carry(self.argument(value.type), value)
        for op in reversed(repeated):
            copy = self.after.copy(op, [*op.operands])
            substitute(copy, {value: known[value] for value in inputs_of(op) if value in known})
            known.update(zip(op.results, copy.results, strict=True))
        return [known.get(value, value) for value in values]

    def stacked(self, value: Value, direction: int, batched: Collection[Op] = ()) -> Value:
        """The value of each trip in a row of its own, the last trip first if `direction` is -1. The `batched` ops, and
        reads of one row a trip, run once for all trips. The loop stores any other value in a new carried tensor."""
        loop, op, source = self.loop, value.op, value.op
        while source and source.name in LAYOUTS and is_plain(source):
            source = source.operands[0].op
        rows = loop.rows_read(source) if source else None
        if op and (op in batched or (rows and rows.step == direction)):
            if rows and op is source:
                return self.reshaped(self.sliced(self.outside(op.operands[0]), rows), self.stack_type(value).shape)
            return self.for_all_trips(op, self.stacked(loop.varying(op)[0], direction, batched))
        if (value, direction) not in self.stacks:
            self.stacks[value, direction] = self.record(value, direction)
        return self.stacks[value, direction]

    def record(self, value: Value, direction: int) -> Value:
        """Makes the loop store each trip's value in a row of a new carried tensor, and returns that result."""
        loop, shape, trip = self.loop, value.type.shape, self.each_trip
        assert loop.counter and loop.trips
        first = self.before.splat(loop.counter.type, loop.start + (loop.trips - 1) * (direction < 0))
        index = trip.op("subtract", first.type, *[loop.counter, first][::direction])
        row = trip.shaped("reshape", (1, *shape), value)
        stack = self.argument(self.stack_type(value))
        starts = [index, *[self.before.splat(index.type, 0)] * len(shape)]
        return self.carry(stack, trip.op("dynamic_update_slice", stack.type, stack, row, *starts))

    def for_all_trips(self, op: Op, stack: Value) -> Value:
        """An op with one operand that varies, with the trip as a first axis of that operand and of the result."""
        name, (result,) = op.name.removeprefix("stablehlo."), op.results
        type_, is_invariant = self.stack_type(result), self.loop.is_invariant
        if op.name == PRODUCT:
            product = product_of(op)
            assert product
            pairs = zip(product.operands, product.labels, strict=True)
            sides = [(self.outside(x), labels) if is_invariant(x) else (stack, [TRIP, *labels]) for x, labels in pairs]
            return self.contract(sides, [TRIP, *product.out], type_, product.precision)
        if op.name in LAYOUTS:
            assert op.traits.fields
            axes = ((0, *(axis + 1 for axis in op.attributes[key])) for key in op.traits.fields.attributes)
            return self.after.op(name, type_, stack, *axes)
        operands = [self.spread(self.outside(x), type_.shape, 1) if is_invariant(x) else stack for x in op.operands]
        return self.after.add(name, operands, dict(op.attributes), type_).results[0]

    def summed(self, value: Value, linear: Collection[Op]) -> Value:
        """The sum of a value over all trips. The `linear` ops are made once, on sums or on stacks."""
        loop, op = self.loop, value.op
        if not op or op not in linear:
            total = self.argument(value.type)
            return self.carry(total, self.each_trip.map("add", total, value))
        if (product := product_of(op)) and len(loop.varying(op)) == 2:
            read = filter(None, map(loop.rows_read, loop.body.ops))
            direction = next((rows.step for rows in read), 1)
            pairs = zip(product.operands, product.labels, strict=True)
            sides = [(self.stacked(x, direction), [TRIP, *labels]) for x, labels in pairs]
            return self.contract(sides, product.out, value.type, product.precision)
        is_factor = loop.is_invariant if op.name != "stablehlo.add" else lambda _: False
        operands = [self.outside(each) if is_factor(each) else self.summed(each, linear) for each in op.operands]
        return self.after.copy(op, operands).results[0]

    def contract(
        self, sides: list[tuple[Value, Labels]], out: Labels, type_: Type, precision: ir.Attribute | None
    ) -> Value:
        """A product of two operands as an einsum, in which axes of size 1 may lack a partner."""
        sizes = {label: size for x, labels in sides for label, size in zip(labels, x.type.shape, strict=True)}
        sides = [(x, [each for each in labels if sizes[each] > 1]) for x, labels in sides]
        out = [each for each in out if sizes.get(each, 1) > 1]
        if next((each in sides[1][1] for each in out if (each in sides[0][1]) != (each in sides[1][1])), False):
            sides, precision = sides[::-1], precision and ir.ArrayAttr.get([*precision][::-1])  # saves a transpose
        (x, left), (y, right) = ((self.reshaped(x, [sizes[each] for each in labels]), labels) for x, labels in sides)
        batch, summed = ([each for each in left if each in right and (each in out) == kept] for kept in (True, False))
        axes = tuple(tuple(map(labels.index, group)) for group in (batch, summed) for labels in (left, right))
        made = batch + [each for each in left + right if each not in batch + summed]
        product_type = self.program.types.tensor([sizes[each] for each in made], type_.scalar)
        whole = self.after.op("dot_general", product_type, x, y, axes, precision or ABSENT)
        if made != out:
            whole = self.after.shaped("transpose", [sizes[each] for each in out], whole, tuple(map(made.index, out)))
        return self.reshaped(whole, type_.shape)

    def outside(self, value: Value) -> Value:
        """An invariant value for use after the loop. If the body computes it, its ops are copied."""
        if not value.op or not is_inside(value, self.loop.op):
            return value
        return self.after.copy(value.op, [self.outside(each) for each in value.op.operands]).results[0]

    def argument(self, type_: Type) -> Value:
        return Value(type_, owner=self.loop.body)

    def carry(self, argument: Value, yielded: Value) -> Value:
        """The result of a new carried value, which starts at zero."""
        result = Value(yielded.type, self.loop.op)
        self.carries.append(Carry(self.before.splat(yielded.type, 0), argument, yielded, result))
        return result

    def stack_type(self, value: Value) -> Type:
        assert self.loop.trips
        return self.program.types.tensor((self.loop.trips, *value.type.shape), value.type.scalar)

    def reshaped(self, value: Value, shape: Sequence[int]) -> Value:
        return value if value.type.shape == tuple(shape) else self.after.shaped("reshape", shape, value)

    def spread(self, value: Value, shape: Sequence[int], first: int) -> Value:
        """Broadcasts along `first` new leading axes."""
        return self.after.shaped("broadcast_in_dim", shape, value, tuple(range(first, len(shape))))

    def sliced(self, whole: Value, rows: range) -> Value:
        (count, *rest), first = whole.type.shape, min(rows[0], rows[-1])
        if len(rows) == count:
            return whole
        limits, starts, strides = (first + len(rows), *rest), (first, *[0] * len(rest)), (1,) * (1 + len(rest))
        return self.after.shaped("slice", (len(rows), *rest), whole, limits, starts, strides)


def is_plain(op: Op) -> bool:
    """Whether it has one result, simple types, and no attribute that `Epilogue` does not know."""
    are_simple = all(each.type.width > 1 and is_simple(each.type) for each in (*op.operands, *op.results))
    return are_simple and len(op.results) == 1 and not op.regions and op.attributes.keys() <= ATTRIBUTES


def is_simple(type_: Type) -> bool:
    """Whether it is a tensor of floats or integers that is not empty, with a static shape and no encoding."""
    return bool(re.fullmatch(r"tensor<([1-9]\d*x)*(u?i\d+|bf16|f16|f32|f64)>", type_.text))
