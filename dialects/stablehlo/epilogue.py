"""Computes after a loop what its body computed: a value of the last trip, of every trip, or its sum over the trips."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from iree.compiler import ir

from eggfold.dialects.stablehlo.carried import Loop, is_pure
from eggfold.dialects.stablehlo.products import PRODUCT, Labels, product_of
from eggfold.ir.editing.edits import copy_of
from eggfold.ir.model import Op, Program, Type, Value, inputs_of, is_inside, substitute
from eggfold.ir.work import bytes_of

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
        self.before, self.each_trip, self.after = list[Op](), list[Op](), list[Op]()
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
            self.after.append(copy := copy_of(op, [*op.operands]))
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
                return self.reshaped(self.sliced(self.outside(op.operands[0]), rows), self.stack_shape(value))
            return self.for_all_trips(op, self.stacked(loop.varying(op)[0], direction, batched))
        if (value, direction) not in self.stacks:
            self.stacks[value, direction] = self.record(value, direction)
        return self.stacks[value, direction]

    def record(self, value: Value, direction: int) -> Value:
        loop, shape, ops = self.loop, value.type.shape, self.each_trip
        assert loop.counter and loop.trips
        first = self.constant(loop.start + (loop.trips - 1) * (direction < 0), loop.counter.type)
        index = self.make("subtract", [loop.counter, first][::direction], (), into=ops)
        row = self.make("reshape", [value], (1, *shape), into=ops)
        stack = self.argument(self.type(self.stack_shape(value), value.type))
        starts = [index, *[self.constant(0, index.type)] * len(shape)]
        return self.carry(stack, self.make("dynamic_update_slice", [stack, row, *starts], stack.type.shape, into=ops))

    def for_all_trips(self, op: Op, stack: Value) -> Value:
        """An op with one operand that varies, with the trip as a first axis of that operand and of the result."""
        name, (result,) = op.name.removeprefix("stablehlo."), op.results
        shape, is_invariant = self.stack_shape(result), self.loop.is_invariant
        if op.name == PRODUCT:
            product = product_of(op)
            assert product
            pairs = zip(product.operands, product.labels, strict=True)
            sides = [(self.outside(x), labels) if is_invariant(x) else (stack, [TRIP, *labels]) for x, labels in pairs]
            return self.contract(sides, [TRIP, *product.out], self.type(shape, result.type), product.precision)
        if op.name in LAYOUTS:
            axes = {key: numbers([0, *(axis + 1 for axis in each)]) for key, each in op.attributes.items()}
            return self.make(name, [stack], shape, **axes)
        operands = [self.spread(self.outside(each), shape, 1) if is_invariant(each) else stack for each in op.operands]
        return self.make(name, operands, shape, result.type, **op.attributes)

    def summed(self, value: Value, linear: Collection[Op]) -> Value:
        """The sum of a value over all trips. The `linear` ops are made once, on sums or on stacks."""
        loop, op = self.loop, value.op
        if not op or op not in linear:
            total = self.argument(value.type)
            return self.carry(total, self.make("add", [total, value], value.type.shape, into=self.each_trip))
        if (product := product_of(op)) and len(loop.varying(op)) == 2:
            read = filter(None, map(loop.rows_read, loop.body.ops))
            direction = next((rows.step for rows in read), 1)
            pairs = zip(product.operands, product.labels, strict=True)
            sides = [(self.stacked(x, direction), [TRIP, *labels]) for x, labels in pairs]
            return self.contract(sides, product.out, value.type, product.precision)
        is_factor = loop.is_invariant if op.name != "stablehlo.add" else lambda _: False
        operands = [self.outside(each) if is_factor(each) else self.summed(each, linear) for each in op.operands]
        self.after.append(copy := copy_of(op, operands))
        return copy.results[0]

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
        parts = [
            f"{side}_{kind}_dimensions = {[*map(labels.index, group)]}"
            for kind, group in (("batching", batch), ("contracting", summed))
            for side, labels in (("lhs", left), ("rhs", right))
            if group
        ]
        attributes = {"dot_dimension_numbers": ir.Attribute.parse(f"#stablehlo.dot<{', '.join(parts)}>")}
        attributes |= {"precision_config": precision} if precision else {}
        made = batch + [each for each in left + right if each not in batch + summed]
        whole = self.make("dot_general", [x, y], [sizes[each] for each in made], type_, **attributes)
        if made != out:
            order = numbers([*map(made.index, out)])
            whole = self.make("transpose", [whole], [sizes[each] for each in out], permutation=order)
        return self.reshaped(whole, type_.shape)

    def outside(self, value: Value) -> Value:
        """An invariant, where it can be used after the loop."""
        if not value.op or not is_inside(value, self.loop.op):
            return value
        self.after.append(copy := copy_of(value.op, [self.outside(each) for each in value.op.operands]))
        return copy.results[0]

    def argument(self, type_: Type) -> Value:
        return Value(type_, owner=self.loop.body)

    def carry(self, argument: Value, yielded: Value) -> Value:
        """The result of a new carried value, which starts at zero."""
        self.carries.append(Carry(self.constant(0, yielded.type), argument, yielded, Value(yielded.type, self.loop.op)))
        return self.carries[-1].result

    def constant(self, number: int, type_: Type) -> Value:
        value = ir.Attribute.parse(f"dense<{float(number) if type_.scalar.is_float else number}> : {type_.text}")
        return self.make("constant", [], type_.shape, type_, into=self.before, value=value)

    def stack_shape(self, value: Value) -> tuple[int, ...]:
        assert self.loop.trips
        return self.loop.trips, *value.type.shape

    def reshaped(self, value: Value, shape: Sequence[int]) -> Value:
        return value if value.type.shape == tuple(shape) else self.make("reshape", [value], shape)

    def spread(self, value: Value, shape: Sequence[int], first: int) -> Value:
        return self.make("broadcast_in_dim", [value], shape, broadcast_dimensions=numbers(range(first, len(shape))))

    def sliced(self, whole: Value, rows: range) -> Value:
        (count, *rest), first = whole.type.shape, min(rows[0], rows[-1])
        if len(rows) == count:
            return whole
        starts, limits = numbers([first] + [0] * len(rest)), numbers([first + len(rows), *rest])
        bounds = {"start_indices": starts, "limit_indices": limits, "strides": numbers([1] * len(whole.type.shape))}
        return self.make("slice", [whole], (len(rows), *rest), **bounds)

    def type(self, shape: Sequence[int], like: Type) -> Type:
        return self.program.types.tensor(shape, like.scalar)

    def make(
        self,
        name: str,
        operands: list[Value],
        shape: Sequence[int],
        like: Type | None = None,
        into: list[Op] | None = None,
        **attributes: ir.Attribute,
    ) -> Value:
        op = self.program.make(f"stablehlo.{name}", operands, attributes, self.type(shape, like or operands[0].type))
        (self.after if into is None else into).append(op)
        return op.results[0]


def numbers(items: Sequence[int]) -> ir.Attribute:
    return ir.DenseI64ArrayAttr.get(list(items))


def is_plain(op: Op) -> bool:
    """Whether it has one result, simple types, and no attribute that `Epilogue` does not know."""
    are_simple = all(each.type.width > 1 and is_simple(each.type) for each in (*op.operands, *op.results))
    return are_simple and len(op.results) == 1 and not op.regions and op.attributes.keys() <= ATTRIBUTES


def is_simple(type_: Type) -> bool:
    """Whether it is a tensor of floats or integers that is not empty, with a static shape and no encoding."""
    return bool(re.fullmatch(r"tensor<([1-9]\d*x)*(u?i\d+|bf16|f16|f32|f64)>", type_.text))
