"""StableHLO's ops as a JAX user would write them. Broadcasts that NumPy would make itself are left out."""

import re
from collections.abc import Sequence
from itertools import count

from iree.compiler import ir

from eggfold.ir.integers import unsplat
from eggfold.ir.model import Op
from eggfold.ir.notation import ARITH, SIGN, Phrase, call, infix, suffix
from eggfold.ir.schema import Call, Constant
from eggfold.tensor.work import ROLES, listed

SYMBOLS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
COMPARISONS = {"EQ": "==", "NE": "!=", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}
FUNCTIONS = {"exponential": "exp", "sine": "sin", "cosine": "cos", "logistic": "sigmoid", "select": "where"}
REDUCTIONS = {"add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min", "and": "all", "or": "any"}


def phrase(op: Op, operands: Sequence[Phrase]) -> Phrase | None:
    name, attributes = op.name.partition(".")[2], op.attributes
    shape = op.results[0].type.shape if op.results else ()
    match name:
        case _ if name in SYMBOLS:
            return infix(operands[0], SYMBOLS[name], operands[1])
        case _ if name in FUNCTIONS:
            return call(FUNCTIONS[name], *operands)
        case "compare":
            direction = re.findall(r"[A-Z]{2}", str(attributes["comparison_direction"]))[0]
            return infix(operands[0], COMPARISONS[direction], operands[1])
        case "negate":
            return Phrase(f"-{operands[0].within(SIGN + 1)}", SIGN)
        case "dot":
            return infix(operands[0], "@", operands[1])
        case "dot_general":
            return product(op, *operands)
        case "transpose":
            order = list(attributes["permutation"])
            return suffix(operands[0], ".T" if order == [1, 0] else call(".transpose", *order))
        case "reshape":
            return suffix(operands[0], call(".reshape", *shape or [()]))
        case "convert":
            return suffix(operands[0], call(".astype", op.results[0].type.scalar.text))
        case "broadcast_in_dim":
            return broadcast(operands[0], list(attributes["broadcast_dimensions"]), len(shape))
        case "iota":
            dimension = attributes["iota_dimension"].value
            return broadcast(call("arange", shape[dimension]), [dimension], len(shape))
        case "slice":
            return sliced(op, operands[0])
        case "concatenate":
            return call("concatenate", f"[{', '.join(map(str, operands))}]", attributes["dimension"].value)
        case "reduce":
            return reduced(op, operands)
    return None


def product(op: Op, left: Phrase, right: Phrase) -> Phrase:
    numbers = str(op.attributes["dot_dimension_numbers"])
    left_batch, left_sum, right_batch, right_sum = (listed(numbers, f"{role}_dimensions") for role in ROLES)
    (left_rank, right_rank), batch = (len(each.type.shape) for each in op.operands), len(left_batch)
    are_matrices = left_rank == right_rank == batch + 2 if batch else right_rank <= 2
    if are_matrices and left_batch == right_batch == list(range(batch)) and len(left_sum) == 1:
        flipped = ".mT" if batch else ".T"
        if left_sum == [left_rank - 1] or left_rank == batch + 2:
            left = left if left_sum == [left_rank - 1] else suffix(left, flipped)
            return infix(left, "@", right if right_sum == [batch] else suffix(right, flipped))
    letters = map(chr, count(ord("a")))
    first = [next(letters) for _ in range(left_rank)]
    shared = {two: first[one] for one, two in zip(left_batch + left_sum, right_batch + right_sum, strict=True)}
    second = [shared.get(each) or next(letters) for each in range(right_rank)]
    result = [first[each] for each in left_batch] + [each for each in first + second if each not in shared.values()]
    return call("einsum", f"'{''.join(first)},{''.join(second)}->{''.join(result)}'", left, right)


def broadcast(operand: Phrase, dimensions: list[int], rank: int) -> Phrase:
    if dimensions != sorted(dimensions):
        return call("broadcast_in_dim", operand, tuple(dimensions))
    indices = [":" if each in dimensions else "None" for each in range(min(dimensions, default=rank), rank)]
    return suffix(operand, f"[{', '.join(indices)}]") if "None" in indices else operand


def sliced(op: Op, operand: Phrase) -> Phrase:
    bounds = (list(op.attributes[name]) for name in ("start_indices", "limit_indices", "strides"))
    indices = [
        f"{start or ''}:{'' if limit == size else limit}{f':{step}' * (step != 1)}"
        for start, limit, step, size in zip(*bounds, op.operands[0].type.shape, strict=True)
    ]
    return suffix(operand, f"[{', '.join(indices)}]")


def reduced(op: Op, operands: Sequence[Phrase]) -> Phrase | None:
    body, axes = op.regions[0][0].ops, tuple(op.attributes["dimensions"])
    if len(body) != 2 or not (method := REDUCTIONS.get(body[0].name.partition(".")[2])):
        return None
    is_whole = len(axes) == len(op.operands[0].type.shape)
    return suffix(operands[0], call(f".{method}", *[] if is_whole else [axes[0] if len(axes) == 1 else axes]))


def phrase_of(op: Op, operands: Sequence[Phrase]) -> Phrase:
    role = op.traits.role
    if isinstance(role, Constant):
        return constant(op.attributes.get(role.value))
    if isinstance(role, Call):
        return call(str(op.attributes.get(role.callee, "call")).removeprefix("@"), *operands)
    if op.name in ARITH:
        return infix(operands[0], ARITH[op.name], operands[1])
    return (op.dialect == "stablehlo" and phrase(op, operands)) or call(op.name.rpartition(".")[2], *operands)


def constant(value: ir.Attribute | None) -> Phrase:
    value = unsplat(value)
    if isinstance(value, ir.FloatAttr):
        return Phrase(f"{value.value:.6g}", SIGN)
    return (
        Phrase(str(value).partition(" :")[0], SIGN)
        if isinstance(value, ir.IntegerAttr | ir.BoolAttr)
        else Phrase("constant")
    )
