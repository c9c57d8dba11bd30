"""The peak memory of a tensor program, on a back end that inlines calls and fuses elementwise ops.

It follows XLA, which starts each op as soon as its operands are ready, and so holds independent temporaries together.
Where XLA may or may not store a value, one that the user wrote is taken to be fused and one that we made to be stored.
So the estimate errs towards too large a growth.
"""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import accumulate

from eggfold.extract.work import work_of_op
from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.analysis.symbols import Symbols
from eggfold.ir.model import Block, Op, Program, Value, walk
from eggfold.ir.schema import Constant, While
from eggfold.ir.tables import Effect
from eggfold.ir.work import Work, bytes_of, elements_of, types_of
from eggfold.rules.language.expansion import read_by

MAX_INLINED = 200_000  # ops, as a tree of calls can be exponentially larger than its text
COMPUTED_BYTES = 4  # a CPU widens narrower floats to this size before it computes with them


@dataclass(eq=False, slots=True)
class Buffer:
    """The results of one op, in one call of its function."""

    size: int
    work: Work
    operands: list["Buffer"]
    is_new: bool
    scratch: int  # the peak inside its regions
    is_in_place: bool  # it may be written over its operands
    users: list["Buffer"] = field(default_factory=list)


Source = tuple[Buffer | None, Hashable]  # a result, by its position; or else a constant or an outer value


def peak_memory(program: Program, new: Container[Op] = ()) -> int:
    """The peak bytes of the public function that needs most: its arguments, results and temporaries, but no
    constants."""
    estimate = Estimate(Analysis(Symbols(program)), new)
    entries = (each for each in estimate.analysis.calls if not estimate.analysis.symbols.is_closed(each))
    blocks = (block for function in entries for block in function.regions[0])
    return max((tensor_bytes(block.args) + estimate.peak(block, is_entry=True) for block in blocks), default=0)


def constant_bytes(program: Program) -> int:
    roles = ((op, op.traits.role) for op in walk(program.root))
    values = {op.attributes.get(role.value): op.results[0] for op, role in roles if isinstance(role, Constant)}
    return tensor_bytes(value for attribute, value in values.items() if not getattr(attribute, "is_splat", False))


def widened_bytes(program: Program) -> int:
    """The most that a CPU copies for one product, which reads no narrow floats in place. Other back ends need none."""
    products = (op for op in walk(program.root) if work_of_op(op).multiplies is not None)
    narrow = ([each.type for each in op.operands if tensor_bytes([each]) < computed_bytes([each])] for op in products)
    return max((COMPUTED_BYTES * sum(map(elements_of, types)) for types in narrow), default=0)


def computed_bytes(values: Iterable[Value]) -> int:
    return sum(COMPUTED_BYTES * elements_of(each.type) for each in values if each.type.is_float)


def tensor_bytes(values: Iterable[Value]) -> int:
    return bytes_of(*(value.type for value in values if value.type.element))


class Estimate:
    def __init__(self, analysis: Analysis, new: Container[Op]) -> None:
        self.analysis, self.new, self.inlined = analysis, new, 0

    def peak(self, block: Block, *, is_entry: bool = False) -> int:
        """The peak bytes of a block's buffers.
        What an inner block yields is left out: it counts as its op's results."""
        found: dict[Hashable, Buffer] = {}
        results = {each for each, _ in self.trace(block, {}, found) if each}
        buffers = list(found.values())
        for buffer in () if is_entry else results:
            buffer.size = 0
        return highest_sum(buffers, stored(buffers, results), results)

    def trace(self, block: Block, known: dict[Value, Source], buffers: dict[Hashable, Buffer]) -> list[Source]:
        """Adds the block's buffers, in order, and returns what it yields. Equal ops share one, as after CSE."""

        def sources(values: list[Value]) -> list[Source]:
            return [known.get(value, (None, value)) for value in values]

        for op in block.ops[:-1]:
            operands, form = sources(read_by(op)), (op.name, *op.attributes.items(), *types_of(op)[1])
            is_source = len(op.results) == 1 and not operands
            if body := self.body_of(op):
                arguments = dict(zip(body.args, operands, strict=False))
                known.update(zip(op.results, self.trace(body, arguments, buffers), strict=False))
            elif isinstance(op.traits.role, Constant):
                known[op.results[0]] = None, form
            elif is_source and (op.traits.only_gives_shape(operands) or not work_of_op(op).launches):
                known[op.results[0]] = None, op  # an empty tensor or a splat, in whose place its user writes
            else:
                key = (form if op.effect is Effect.PURE and not op.regions else (op, len(buffers)), *operands)
                if key not in buffers:
                    buffers[key] = self.buffer_of(op, [each for each in dict(operands) if each])
                known.update({value: (buffers[key], position) for position, value in enumerate(op.results)})
        return sources(block.ops[-1].uses()) if block.ops else []

    def body_of(self, call: Op) -> Block | None:
        callee = self.analysis.callee.get(call)
        if not callee or callee in self.analysis.recursive or len(callee.regions[0]) != 1 or self.inlined > MAX_INLINED:
            return None
        self.inlined += len(callee.regions[0][0].ops)
        return callee.regions[0][0]

    def buffer_of(self, op: Op, operands: list[Buffer]) -> Buffer:
        size, is_new = tensor_bytes(op.results) - tensor_bytes(passed_through(op)), op in self.new
        if is_new:
            size = max(size, computed_bytes(op.results))
        blocks = () if op.traits.self_contained else (block for region in op.regions for block in region)
        scratch = max(map(self.peak, blocks), default=0)
        work, hoisted = work_of_op(op), [each for each in operands if each.is_new and op.regions]
        scratch += sum(each.size for each in hoisted if not each.work.flops)  # a loop may copy it to another layout
        if is_new and work.multiplies is not None:  # a product first copies an operand that it cannot read in place
            scratch += work.strided_bytes
        is_in_place = not (work.launches or hoisted) or (work.fuses and not is_new)
        buffer = Buffer(size, work, operands, is_new, scratch, is_in_place)
        for operand in operands:
            operand.users.append(buffer)
        return buffer


def passed_through(op: Op) -> list[Value]:
    """What a loop carries and never changes. It needs no copy."""
    if not isinstance(op.traits.role, While) or len(op.regions[-1]) != 1:
        return []
    (body,) = op.regions[-1]
    return [value for value, given in zip(body.ops[-1].operands, body.args, strict=False) if value is given]


def stored(buffers: list[Buffer], results: set[Buffer]) -> set[Buffer]:
    """The buffers that are written to memory. The others are computed inside the kernels that read them."""
    kernels: dict[Buffer, set[Buffer]] = {}
    for buffer in reversed(buffers):
        work, readers = buffer.work, {kernel for user in buffer.users for kernel in kernels[user]}
        can_fuse = buffer not in results and all(user.work.fuses or user.work.reduces for user in buffer.users)
        if work.fuses:
            fuses = can_fuse and (len(readers) < 2 or not (work.flops and buffer.is_new))
        else:  # a product may join the one reduction that it leads to, and a transpose any reader
            is_joined = can_fuse and len(readers) == 1 and all(kernel.work.reduces for kernel in readers)
            is_layout = not work.flops and bool(work.strided_bytes) and buffer not in results
            fuses = not buffer.is_new and (is_layout or (is_joined and work.multiplies is not None))
        kernels[buffer] = readers if fuses else {buffer}
    return {buffer for buffer in buffers if buffer in kernels[buffer]}


def highest_sum(buffers: list[Buffer], kept: set[Buffer], results: set[Buffer]) -> int:
    """The most bytes that are live together, when each kernel runs one step after the last of its operands."""
    born: dict[Buffer, int] = {}
    for buffer in buffers:
        born[buffer] = max(map(born.__getitem__, buffer.operands), default=0) + (buffer in kept)
    read: dict[Buffer, int] = {}  # the step before which its operands must not be freed
    changes: dict[int, int] = defaultdict(int)
    for buffer in reversed(buffers):
        dies = max(map(read.__getitem__, buffer.users), default=born[buffer] + 1)
        if buffer not in kept:
            read[buffer] = dies
            continue
        read[buffer] = born[buffer] + (not buffer.is_in_place)
        changes[born[buffer]] += buffer.size + buffer.scratch
        changes[born[buffer] + 1] -= buffer.scratch
        changes[dies] -= 0 if buffer in results else buffer.size
    return max(accumulate(changes[step] for step in sorted(changes)), default=0)
