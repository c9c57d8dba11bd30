"""From an op to its step."""

import math
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from eggfold.ir.model import Block, Op, walk
from eggfold.verify.interpret.arithmetic import Reordered
from eggfold.verify.interpret.control import bind
from eggfold.verify.interpret.machine import Frame, Machine, Region, Step, defined
from eggfold.verify.interpret.stablehlo import accuracy, elementwise, indexing, layout, reductions
from eggfold.verify.interpret.stablehlo.operation import Kernel, Operation, attributes_of
from eggfold.verify.interpret.tensors import Array, Element, Tensor, tensor_parts
from eggfold.verify.interpret.values import POISON, Datum, Undefined, Unsupported

KERNELS = {
    f"stablehlo.{name}": kernel
    for each in (elementwise, indexing, layout, reductions)
    for name, kernel in each.KERNELS.items()
}
KERNELS["chlo.square"] = KERNELS.pop("stablehlo.square")
MOVES = ("transpose", "reshape", "reverse", "broadcast_in_dim", "concatenate", "slice")
ELEMENTS_PER_STEP = 1 << 14


def step_for(op: Op, compile_region: Callable[[list[Block]], Region]) -> Step | None:
    if op.name in ("stablehlo.if", "stablehlo.case"):
        return choice(op, [compile_region(region) for region in op.regions])
    if op.name == "stablehlo.while":
        return loop(op, *map(compile_region, op.regions))
    if op.name == "stablehlo.optimization_barrier":
        return lambda machine, frame: bind(frame, op.results, [frame[operand] for operand in op.operands])
    if op.name not in KERNELS:
        return None
    for inner in walk(op)[1:]:
        if inner.name.partition(".")[2] not in (*elementwise.KERNELS, "constant", "return"):
            raise Unsupported("a region that is not elementwise")
    return computation(op, KERNELS[op.name], compile_region(op.regions[0] if op.regions else []))


def choice(op: Op, regions: list[Region]) -> Step:
    def step(machine: Machine, frame: Frame) -> None:
        selector = int(defined(frame[op.operands[0]], "a branch condition").array)
        position = 1 - selector if op.name == "stablehlo.if" else selector if 0 <= selector < len(regions) else -1
        bind(frame, op.results, regions[position](machine, frame, ()))

    return step


def loop(op: Op, test: Region, body: Region) -> Step:
    def step(machine: Machine, frame: Frame) -> None:
        carried: Sequence[Datum] = [frame[operand] for operand in op.operands]
        while defined(test(machine, frame, carried)[0], "a loop condition").array:
            carried = body(machine, frame, carried)
        bind(frame, op.results, carried)

    return step


def adds(op: Op) -> bool:
    if not op.regions or len((block := op.regions[0][0]).ops) != 2:
        return False
    add, end = block.ops
    return add.name == "stablehlo.add" and set(add.operands) == set(block.args) and end.operands == add.results


def computation(op: Op, kernel: Kernel, body: Region) -> Step:
    types = []
    for value in (*op.results, *op.operands):
        if not (parts := tensor_parts(value.type.text)):
            raise Unsupported(f"a {value.type.text}")
        types.append(parts)
    name, attributes, is_sum = op.name.partition(".")[2], attributes_of(op), adds(op)
    is_dynamic = any(-1 in shape for shape, _ in types)
    leeway, has_open_order = accuracy.leeway_of(op, name, types[0][1]), accuracy.rounds_in_any_order(op)

    def step(machine: Machine, frame: Frame) -> None:
        operands = [frame[operand] for operand in op.operands]
        if name == "concatenate" and not is_dynamic:
            operands = [
                unset(*parts) if each is POISON else each for each, parts in zip(operands, types[1:], strict=True)
            ]
        if any(each is POISON for each in operands):
            return bind(frame, op.results, [POISON] * len(op.results))
        operation = Operation(
            name, attributes, *types[0], machine.arithmetic, lambda cells: body(machine, frame, cells), is_sum
        )
        try:
            with np.errstate(all="ignore"):
                arrays = kernel(operation, *operands)
        except (ZeroDivisionError, OverflowError):  # of fractions
            raise Undefined("a float that is not finite") from None
        except (ValueError, TypeError) as error:
            if is_dynamic and isinstance(error, ValueError):
                raise Undefined("sizes that do not agree") from None
            raise Unsupported("these operands or attributes", op) from error
        arrays = arrays if isinstance(arrays, list) else [arrays]
        if leeway is not None:
            accuracy.note_leeway(machine, op, operation, leeway, operands)
        if accuracy.is_sum(operation):
            machine.sums[name, np.size(arrays[0]), *sorted(each.array.size for each in operands)] += 1
            if isinstance(machine.arithmetic, Reordered):
                with np.errstate(all="ignore"):
                    arrays = [accuracy.reordered(machine.arithmetic, kernel, operation, operands, arrays[0])]
        elif has_open_order:
            accuracy.note_order(machine, op, operation, operands)
        for result, (shape, element), array in zip(op.results, types, map(np.asarray, arrays), strict=False):
            if is_dynamic and any(size not in (-1, actual) for size, actual in zip(shape, array.shape, strict=True)):
                raise Undefined("a result whose size is not that of its type")
            poison = poison_in(op, kernel, operation, operands)
            is_poison = poison is not None and poison.all() and -1 not in shape
            frame[result] = POISON if is_poison else Tensor(element, array, poison)
            machine.steps -= array.size // ELEMENTS_PER_STEP

    return step


def unset(shape: tuple[int, ...], element: Element) -> Tensor:
    return Tensor(element, element.wide(np.zeros(shape)), np.ones(shape, bool))


def poison_in(op: Op, kernel: Kernel, operation: Operation, operands: list[Tensor]) -> Array | None:
    """Which elements of the result are poison. Definitions bring tensors that are set only in part to these ops."""
    if all(each.poison is None for each in operands):
        return None
    masks = [np.zeros(each.shape, bool) if each.poison is None else each.poison for each in operands]
    if operation.name in MOVES:
        found = kernel(operation, *(Tensor(operation.element, mask) for mask in masks))
    elif operation.name in elementwise.KERNELS and operation.name != "select":
        found = reduce(np.logical_or, masks)
    else:
        raise Unsupported("a tensor of which only some elements are set", op)
    return np.asarray(found) if np.any(found) else None


def work_of(op: Op) -> tuple[int, int]:
    """The elements that an op makes and, at most, the terms of its products. A dynamic size counts as 1."""
    if op.name not in KERNELS or op.name.endswith(("broadcast_in_dim", "transpose", "iota")):  # these copy nothing
        return 0, 0
    made, *taken = (abs(math.prod(value.type.shape)) for value in (op.results[0], *op.operands))
    if op.name == "stablehlo.convolution":
        features = op.results[0].type.shape[attributes_of(op)["dimension_numbers"][2].index("f")]
        return made, made * taken[1] // max(features, 1)
    # Each index of a matrix product is in two of the three tensors, and a batch index in all.
    return made, math.isqrt(made * math.prod(taken)) if op.name.startswith("stablehlo.dot") else 0
