"""A pass: a product on each step's output of a scan is made once, after the loop, for all steps.

It changes what the loop carries, so it is no equality of terms.
"""

from collections import Counter
from collections.abc import Callable, Container, Sequence

from iree.compiler import ir

from eggfold.dialects.stablehlo.loops import counter_of
from eggfold.ir.analysis.speculation import is_speculatable
from eggfold.ir.editing.edits import copy_of
from eggfold.ir.integers import integer
from eggfold.ir.model import Op, Program, Type, Value, is_inside, substitute, walk
from eggfold.rules.language.attributes import field_of

ATTRIBUTES = {"dot_dimension_numbers", "precision_config", "broadcast_dimensions", "permutation"}
LAYOUTS = ("stablehlo.reshape", "stablehlo.broadcast_in_dim", "stablehlo.transpose")
PRODUCT = "stablehlo.dot_general"
MAX_DEPTH = 8  # of the ops that compute an index or an invariant operand

Pays = Callable[[int, Sequence[Op], Sequence[Op], Sequence[Op]], bool]  # trips; each step before, after; once after


def batch_outputs(program: Program, frozen: Container[Op], pays: Pays) -> int:
    """Returns how many outputs moved."""
    replaced: dict[Value, Value] = {}
    for loop in walk(program.root) if "stablehlo.while" in program.examples else ():
        counter = counter_of(loop)
        if counter and counter[1] == 0 and counter[2] > 1 and not loop.attributes and loop not in frozen:
            scan = Scan(program, loop, counter[0], counter[2])
            for position in range(len(loop.operands)):
                replaced |= scan.batch(position, pays)
    substitute(program.root, replaced)
    return len(replaced)


def numbers(items: Sequence[int]) -> ir.Attribute:
    return ir.DenseI64ArrayAttr.get(list(items))


class Scan:
    def __init__(self, program: Program, loop: Op, counter: int, trips: int) -> None:
        self.program, self.loop, self.trips = program, loop, trips
        (self.condition,), (self.body,) = loop.regions
        self.counter = self.body.args[counter]
        self.uses = Counter(value for op in walk(loop) for value in op.uses())
        self.made: list[Op] = []

    def batch(self, position: int, pays: Pays) -> dict[Value, Value]:
        """What stands for the loop's result, if this output moved."""
        loop, body = self.loop, self.body
        update = body.ops[-1].operands[position].op
        if not (update and self.fills(update, position) and (chain := self.chain_to(update.operands[1]))):
            return {}
        (step,) = self.varying(chain[0])
        stacked = self.type((self.trips, *step.type.shape), step.type)
        zero = ir.Attribute.parse(f"dense<{0.0 if stacked.is_float else 0}> : {stacked.text}")
        initial = self.program.make("stablehlo.constant", [], {"value": zero}, stacked)
        carried, result, index = Value(stacked, owner=body), Value(stacked, loop), update.operands[2]

        self.made = each_step = list[Op]()
        row = self.make("reshape", [step], (1, *step.type.shape))
        start = self.make("constant", [], (), index.type, value=ir.Attribute.parse(f"dense<0> : {index.type.text}"))
        filled = self.make(
            "dynamic_update_slice", [carried, row, index, *[start] * len(step.type.shape)], stacked.shape
        )
        self.made = once = list[Op]()
        whole = result
        for op in chain:
            whole = self.for_all_steps(op, whole)
        whole = self.make("reshape", [whole], update.results[0].type.shape)
        if not pays(self.trips, [*chain, update], each_step, once):
            return {}

        for op in (initial, *each_step, *once):
            op.origins = chain[0].origins
        body.set_ops([new for op in body.ops if op not in chain for new in (each_step if op is update else [op])])
        body.args[position], body.ops[-1].operands[position] = carried, filled
        self.condition.args[position] = Value(stacked, owner=self.condition)
        old, loop.results[position], loop.operands[position] = loop.results[position], result, initial.results[0]
        assert loop.block
        loop.block.insert(loop.block.ops.index(loop) + 1, once)
        loop.block.insert(loop.block.ops.index(loop), [initial])
        return {old: whole}

    def fills(self, update: Op, position: int) -> bool:
        """Whether each step writes its own row of this carried value, which nothing else reads."""
        if update.name != "stablehlo.dynamic_update_slice" or update.attributes or len(update.operands) < 3:
            return False
        whole, row, index, *_ = update.operands  # the other starts are clamped to 0
        shape, watchers = whole.type.shape, (whole, update.results[0], self.condition.args[position])
        is_private = whole is self.body.args[position] and [self.uses[each] for each in watchers] == [1, 1, 0]
        is_row = shape[0] == self.trips and row.type.shape == (1, *shape[1:]) and min(shape) > 0
        return is_private and is_row and self.affine(index) in ((1, 0), (-1, self.trips - 1))

    def affine(self, value: Value, depth: int = 0) -> tuple[int, int] | None:
        """As a factor of the counter, and an offset."""
        if value is self.counter:
            return 1, 0
        if (number := integer(value)) is not None:
            return 0, number
        op, signs = value.op, {"stablehlo.add": 1, "stablehlo.subtract": -1}
        if not op or op.name not in signs or depth > MAX_DEPTH:
            return None
        a, b = (self.affine(each, depth + 1) for each in op.operands)
        return a and b and (a[0] + signs[op.name] * b[0], a[1] + signs[op.name] * b[1])

    def is_invariant(self, value: Value, depth: int = 0) -> bool:
        if not is_inside(value, self.loop):
            return True
        op = value.op
        if not op or op.regions or len(op.results) > 1 or depth > MAX_DEPTH or not is_speculatable(op):
            return False
        return all(self.is_invariant(each, depth + 1) for each in op.operands)

    def varying(self, op: Op) -> list[Value]:
        return [value for value in op.operands if not self.is_invariant(value)]

    def chain_to(self, value: Value) -> list[Op]:
        """From a product to this value: ops with one operand that varies, and that nothing else needs."""
        chain: list[Op] = []
        while (op := value.op) and op.block is self.body and self.uses[value] == 1 and self.can_batch(op):
            chain.insert(0, op)
            if op.name == PRODUCT:
                return chain
            (value,) = self.varying(op)
        return []

    def can_batch(self, op: Op) -> bool:
        types = [each.type for each in (*op.operands, *op.results)]
        is_plain = all(each.width > 1 and min(each.shape, default=1) > 0 and "," not in each.text for each in types)
        if not is_plain or not op.attributes.keys() <= ATTRIBUTES or len(self.varying(op)) != 1:
            return False
        if op.name == PRODUCT:
            return "batching" not in str(op.attributes["dot_dimension_numbers"])
        is_elementwise = op.name in self.program.tables.sets["elementwise"] and len({t.shape for t in types}) == 1
        return is_elementwise or op.name in LAYOUTS

    def for_all_steps(self, op: Op, steps: Value) -> Value:
        """The op, with the step as a first dimension of its varying operand and of its result."""
        name, (result,) = op.name.removeprefix("stablehlo."), op.results
        shape = (self.trips, *result.type.shape)
        if op.name == PRODUCT:
            return self.product(op, steps)
        if op.name in LAYOUTS:
            axes = {key: numbers([0, *(axis + 1 for axis in each)]) for key, each in op.attributes.items()}
            return self.make(name, [steps], shape, **axes)
        spread = numbers(range(1, len(shape)))
        operands = [
            self.make("broadcast_in_dim", [self.outside(each)], shape, broadcast_dimensions=spread)
            if self.is_invariant(each)
            else steps
            for each in op.operands
        ]
        return self.make(name, operands, shape, result.type, **op.attributes)

    def product(self, op: Op, steps: Value) -> Value:
        side, (result,) = int(self.is_invariant(op.operands[0])), op.results
        summed = [list(axes) for axes in field_of(op, "dot_dimension_numbers")[2:]]
        left = [axis + 1 for axis in summed[side]]
        dimensions = f"lhs_contracting_dimensions = {left}, rhs_contracting_dimensions = {summed[1 - side]}"
        attributes = {**op.attributes, "dot_dimension_numbers": ir.Attribute.parse(f"#stablehlo.dot<{dimensions}>")}
        if side and "precision_config" in attributes:
            attributes["precision_config"] = ir.ArrayAttr.get([*attributes["precision_config"]][::-1])
        shape, kept = result.type.shape, side * (len(op.operands[0].type.shape) - len(summed[0]))
        operands = [steps, self.outside(op.operands[1 - side])]
        whole = self.make(
            "dot_general", operands, (self.trips, *shape[kept:], *shape[:kept]), result.type, **attributes
        )
        cut = 1 + len(shape) - kept
        order = numbers([0, *range(cut, 1 + len(shape)), *range(1, cut)])
        return self.make("transpose", [whole], (self.trips, *shape), permutation=order) if kept else whole

    def outside(self, value: Value) -> Value:
        """An invariant, where it can be used after the loop."""
        if not value.op or not is_inside(value, self.loop):
            return value
        copy = copy_of(value.op, [self.outside(each) for each in value.op.operands])
        self.made.append(copy)
        return copy.results[0]

    def type(self, shape: Sequence[int], like: Type) -> Type:
        return self.program.types[ir.RankedTensorType.get(list(shape), like.scalar.handle)]

    def make(
        self,
        name: str,
        operands: list[Value],
        shape: Sequence[int],
        like: Type | None = None,
        **attributes: ir.Attribute,
    ) -> Value:
        op = self.program.make(f"stablehlo.{name}", operands, attributes, self.type(shape, like or operands[0].type))
        self.made.append(op)
        return op.results[0]
