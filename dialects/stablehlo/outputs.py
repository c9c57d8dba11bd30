"""Passes that move work from a loop's body to after the loop, if the next trip does not need it.

They change what the loop carries, so they are no equalities of terms. Each only adds to the loop: what it has made
needless goes as dead code.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from itertools import chain

from eggfold.dialects.stablehlo.accuracy import may_be_stencil, suits_stacks, tensor_of
from eggfold.dialects.stablehlo.carried import Loop
from eggfold.dialects.stablehlo.epilogue import LAYOUTS, Epilogue, is_plain
from eggfold.dialects.stablehlo.loops import trip_count
from eggfold.dialects.stablehlo.products import PRODUCT, product_of
from eggfold.ir.model import Block, Op, Program, Value, substitute, walk
from eggfold.rules.language.attributes import field_of
from eggfold.rules.tensor.accuracy import accurate_range, accurate_width

MAX_DEPTH = 64  # how many ops deep to search the expression that a trip adds to a sum

# Takes the trip count if it is known, the ops that leave the body, those that join it, and those that run once.
Pays = Callable[[int | None, Sequence[Op], Sequence[Op], Sequence[Op]], bool]


def move_outputs(program: Program, frozen: Container[Op], enabled: Container[str], pays: Pays) -> Counter[str]:
    """Runs the `enabled` passes on every loop. Returns how often each applied."""
    ops = walk(program.root) if "stablehlo.while" in program.examples else []
    users, replaced, applied = defaultdict[Value, list[Op]](list), dict[Value, Value](), Counter[str]()
    for op in ops:
        for value in op.uses():
            users[value].append(op)
    for op in ops:
        if op not in frozen and is_plain_loop(op):
            mover, positions = Mover(program, Loop(op), pays, replaced), range(len(op.results))
            if "last-trip" in enabled:
                applied["last-trip"] += mover.last_trip() + sum(mover.last_row(at, users) for at in positions)
            for name, move in (("batch-outputs", mover.batch_output), ("batch-sums", mover.batch_sum)):
                applied[name] += sum(map(move, positions)) if name in enabled else 0
    substitute(program.root, replaced)
    return applied


def is_plain_loop(op: Op) -> bool:
    """Whether it may make several trips, and each carried value has one type throughout."""
    if op.name != "stablehlo.while" or op.attributes or not op.traits.role or trip_count(op) in (0, 1):
        return False
    (body,) = op.regions[1]
    columns = zip(op.operands, body.args, body.ops[-1].operands, op.results, strict=True)
    return all(len({each.type for each in column}) == 1 for column in columns)


class Mover:
    def __init__(self, program: Program, loop: Loop, pays: Pays, replaced: dict[Value, Value]) -> None:
        self.program, self.loop, self.pays, self.replaced = program, loop, pays, replaced

    def last_trip(self) -> bool:
        """Computes once the carried values that each trip overwrites and none reads."""
        loop = self.loop
        unread = [at for at in range(len(loop.yielded)) if not loop.reads(at)]
        private = set(loop.body.ops) - loop.live(unread) if unread else set()
        positions = [at for at in unread if loop.yielded[at].op in private]
        for recomputes in (True, False) if positions else ():
            epilogue = Epilogue(self.program, loop)
            values = epilogue.last([loop.yielded[at] for at in positions], positions, recomputes=recomputes)
            if values and self.move(positions, values, epilogue):
                return True
        return False

    def last_row(self, position: int, users: Mapping[Value, list[Op]]) -> bool:
        """Keeps only the last trip's row of a scan's output, if no other is read."""
        loop, result = self.loop, self.loop.op.results[position]
        if not (filled := loop.rows_filled(position)) or not reads_one_row(result, 0, filled[1][-1], users):
            return False
        epilogue = Epilogue(self.program, loop)
        rows = epilogue.last([filled[0]], [position], recomputes=False)
        return bool(rows and self.move([position], [epilogue.spread(rows[0], result.type.shape, 0)], epilogue))

    def batch_output(self, position: int) -> bool:
        """Replaces a product that gives each trip's row of an output by one product for all rows, after the loop."""
        loop = self.loop
        if position in loop.moved or not (filled := loop.rows_filled(position)):
            return False
        (row, rows), epilogue = filled, Epilogue(self.program, loop)
        if not (batched := self.chain_to(row)):
            return False
        whole = epilogue.reshaped(epilogue.stacked(row, rows.step, batched), loop.op.results[position].type.shape)
        return self.move([position], [whole], epilogue)

    def chain_to(self, value: Value) -> list[Op]:
        """The ops from this value back to a product, if each has one use and only one operand that varies."""
        found: list[Op] = []
        while (op := self.loop.sole_source(value)) and is_plain(op) and len(varying := self.loop.varying(op)) == 1:
            found.append(op)
            if op.name == PRODUCT:
                return found
            shapes = {each.type.shape for each in (*op.operands, *op.results)}
            if op.name not in LAYOUTS and not (op.name in self.program.tables.sets["elementwise"] and len(shapes) == 1):
                break
            (value,) = varying
        return []

    def batch_sum(self, position: int) -> bool:
        """Replaces the products that each trip adds to a carried value by one product for all trips, after the loop."""
        loop, argument = self.loop, self.loop.body.args[position]
        if not argument.type.is_float or loop.reads(position) != 1:
            return False
        additions = self.additions(loop.yielded[position], argument)
        if not additions or len({op.name for op, _ in additions}) > 1:  # two sums of opposite signs may cancel
            return False
        if not (linear := [op for _, term in additions for op in self.linear_ops(term)]):
            return False
        epilogue, total = Epilogue(self.program, loop), loop.op.operands[position]
        for op, term in additions:
            total = epilogue.after.map(op.name.removeprefix("stablehlo."), total, epilogue.summed(term, linear))
        return self.move([position], [total], epilogue)

    def additions(self, value: Value, total: Value, depth: int = 0) -> list[tuple[Op, Value]] | None:
        """The ops that make `value` by adding a term to `total` or subtracting one, each with its term."""
        if value is total:
            return []
        op = self.loop.sole_source(value)
        if not op or op.name not in ("stablehlo.add", "stablehlo.subtract") or not is_plain(op) or depth > MAX_DEPTH:
            return None
        orders = [op.operands, op.operands[::-1]] if op.name == "stablehlo.add" else [op.operands]
        for first, term in orders:
            if (earlier := self.additions(first, total, depth + 1)) is not None:
                return [*earlier, (op, term)]
        return None

    def linear_ops(self, value: Value, depth: int = 0) -> list[Op]:
        """The ops between products and this value, if each has one use and may run once on a sum over the trips."""
        loop, op = self.loop, self.loop.sole_source(value)
        if not op or not is_plain(op) or depth > MAX_DEPTH or not (varying := loop.varying(op)):
            return []
        types = [tensor_of(each) for each in (*op.operands, value)]
        is_wide, product = all(map(accurate_width, types)), product_of(op)
        if product and (any(map(may_be_stencil, product.operands)) or not all(map(accurate_range, types))):
            return []
        if product and len(varying) == 2:
            return [op] if loop.counter and suits_stacks(product, value) else []
        is_scaling = op.name == "stablehlo.multiply" or (op.name == "stablehlo.divide" and varying == op.operands[:1])
        is_linear = is_scaling or op.name in (*LAYOUTS, PRODUCT, "stablehlo.negate")
        if not is_wide or not (op.name == "stablehlo.add" or (is_linear and len(varying) == 1)):
            return []
        if any(each.type.scalar is not value.type.scalar for each in varying):  # their sum might not fit their type
            return []
        inner = [each for operand in varying for each in self.linear_ops(operand, depth + 1)]
        return [*inner, op] if inner or op.name == PRODUCT else []

    def move(self, positions: Collection[int], values: list[Value], epilogue: Epilogue) -> bool:
        """Puts these values in place of the loop's results, if that pays."""
        loop, block = self.loop, self.loop.op.block
        if loop.trips is None:
            values = self.if_any_trip(positions, values, epilogue)
        before, each_trip, after = epilogue.before.made, epilogue.each_trip.made, epilogue.after.made
        yielded = [carry.yielded for carry in epilogue.carries]
        used = [*(value for op in each_trip for value in op.operands), *yielded]
        live = loop.live(positions, used)
        freed = [*filter((loop.live(()) - live).__contains__, loop.body.ops)]
        kept = [value for value in yielded if value.op not in each_trip]
        copies = [self.program.make("stablehlo.convert", [each], {}, each.type) for each in kept]  # only to be priced
        if not self.pays(loop.trips, freed, [*each_trip, *copies], after):
            return False

        origins = next((op for op in freed if op.name == PRODUCT), loop.op).origins
        for op in chain(*map(walk, (*before, *each_trip, *after))):
            op.origins = op.origins or origins
        for carry in epilogue.carries:
            loop.op.operands.append(carry.initial)
            loop.op.results.append(carry.result)
            loop.condition.args.append(Value(carry.result.type, owner=loop.condition))
            loop.body.args.append(carry.argument)
            loop.yielded.append(carry.yielded)
        loop.uses.update(used)
        loop.body.insert(len(loop.body.ops) - 1, each_trip)
        assert block
        block.insert(block.ops.index(loop.op) + 1, after)
        block.insert(block.ops.index(loop.op), before)
        loop.moved.update(positions)
        loop.stacks = epilogue.stacks
        self.replaced.update(zip([loop.op.results[at] for at in positions], values, strict=True))
        return True

    def if_any_trip(self, positions: Collection[int], values: list[Value], epilogue: Epilogue) -> list[Value]:
        """Puts the epilogue under an `if`, since a loop that makes no trip gives the values that it started with."""
        flag = self.program.types.parse("tensor<i1>")
        ran = epilogue.carry(epilogue.argument(flag), epilogue.before.splat(flag, 1))
        choice = self.program.make("stablehlo.if", [ran], {}, *(each.type for each in values))
        choice.regions = [Block(choice)], [Block(choice)]
        arms = (epilogue.after.made, values), (list[Op](), [self.loop.op.operands[at] for at in positions])
        for (block,), (ops, given) in zip(choice.regions, arms, strict=True):
            block.set_ops([*ops, self.program.make("stablehlo.return", given, {})])
        epilogue.after.made = [choice]
        return choice.results


def reads_one_row(value: Value, axis: int, row: int, users: Mapping[Value, list[Op]]) -> bool:
    """Whether all that is read of this value is at `row` along `axis`."""

    def reads_it(op: Op) -> bool:
        if op.name == "stablehlo.transpose":
            return reads_one_row(op.results[0], field_of(op, "permutation").index(axis), row, users)
        if op.name == "stablehlo.reshape" and op.results[0].type.shape[: axis + 1] == value.type.shape[: axis + 1]:
            return reads_one_row(op.results[0], axis, row, users)
        is_slice = op.name == "stablehlo.slice" and op.results[0].type.shape[axis] == 1
        return is_slice and field_of(op, "start_indices")[axis] == row

    return all(map(reads_it, users[value]))
