"""What StableHLO leaves open about floats: the order of a reduction, and how precise a product or a function is."""

from collections.abc import Sequence
from dataclasses import replace

import ml_dtypes
import numpy as np

from eggfold.ir.model import Op, walk
from eggfold.verify.interpret.arithmetic import REAL, Reordered
from eggfold.verify.interpret.machine import Machine
from eggfold.verify.interpret.stablehlo.elementwise import APPROXIMATE, ROUNDING
from eggfold.verify.interpret.stablehlo.operation import Kernel, Operation
from eggfold.verify.interpret.tensors import Array, Element, Tensor

PRODUCTS = frozenset(("dot", "dot_general", "convolution"))
REDUCTIONS = frozenset(("reduce", "reduce_window"))
SINGLE = float(np.finfo(np.float32).eps)  # back ends sum a product's terms at least this precisely


def is_sum(operation: Operation) -> bool:
    return operation.element.is_inexact and (
        operation.name in PRODUCTS or (operation.name in REDUCTIONS and operation.adds)
    )


def leeway_of(op: Op, name: str, element: Element) -> frozenset[str] | None:
    """The ways in which a back end may compute the op less exactly. None for a kind of op that allows none."""
    if not element.is_inexact:
        return None
    if name in APPROXIMATE:
        return frozenset(() if "result_accuracy" in op.attributes else ["no stated accuracy"])
    if name not in PRODUCTS | REDUCTIONS:
        return None
    kinds = {f"a sum in {element.name}"} if element.width < 32 else set()
    if name in PRODUCTS and "algorithm" not in op.attributes:
        stated = str(op.attributes.get("precision_config", "DEFAULT"))
        if "DEFAULT" in stated:
            kinds.add("the default precision")
        if stated.count("HIGHEST") < 2:
            kinds.add("less than the highest precision")
    return frozenset(kinds)


def rounds_in_any_order(op: Op) -> bool:
    return any(
        inner.name.partition(".")[2] in ROUNDING | APPROXIMATE and inner.results[0].type.scalar.is_float
        for inner in walk(op)[1:]
    )


def note_leeway(machine: Machine, op: Op, operation: Operation, kinds: frozenset[str], operands: list[Tensor]) -> None:
    """To match the op in the other module, each operand stands as its size and extremes, which no transpose alters."""
    arrays = [each.array.real for each in operands if each.array.size and each.array.dtype != object]
    marks = sorted(repr((array.size, float(array.min()), float(array.max()))) for array in arrays)
    machine.leeway.note(("product" if operation.name in PRODUCTS else operation.name, *marks), kinds, op)


def note_order(machine: Machine, op: Op, operation: Operation, operands: Sequence[Tensor]) -> None:
    """Notes that a reduction other than a plain sum chose an order. The same op on the same shapes chooses alike."""
    layout = [repr(each) if not each.element.is_inexact else each.shape for each in operands]
    if not machine.arithmetic.is_real and not (operation.adds and all(is_whole(each, 16) for each in operands)):
        machine.choices[op.name, repr(layout), repr(sorted(operation.attributes.items()))] = op


def is_whole(tensor: Tensor, bound: float) -> bool:
    return bool(((tensor.array == np.round(tensor.array)) & (abs(tensor.array) <= bound)).all())


def reordered(
    arithmetic: Reordered, kernel: Kernel, operation: Operation, operands: list[Tensor], sums: Array
) -> Array:
    """The sums, each moved by about as much as adding its terms one by one, in any order, can move it."""

    def of(arrays: Sequence[Array]) -> Array:
        plain = replace(operation, arithmetic=REAL.lenient())
        found = kernel(plain, *(Tensor(each.element, array) for each, array in zip(operands, arrays, strict=True)))
        return np.asarray(found[0] if isinstance(found, list) else found).real

    facts = ml_dtypes.finfo(operation.element.stored)
    magnitude = of([np.where(np.isfinite(each.array), abs(each.array), 0.0) for each in operands])
    count = of([np.ones(each.shape) for each in operands])
    step = min(float(facts.eps), SINGLE) if operation.name in PRODUCTS else float(facts.eps)
    error = count * step * magnitude / 8 + float(facts.eps) * abs(sums) + float(facts.smallest_subnormal)
    if all(is_whole(each, np.inf) for each in operands):
        error = np.where(magnitude <= 2 / float(facts.eps), 0, error)  # every partial sum is exact
    error = np.where(magnitude > float(facts.max), np.nan, np.where(np.isfinite(sums), error, 0))  # one may overflow
    moved = sums + error * arithmetic.generator.choice((-1, 1), np.shape(sums))
    return operation.element.fit(np.where(error == 0, sums, moved))
