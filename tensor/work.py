"""What running a StableHLO op takes, on a back end that fuses elementwise ops and keeps tensors row by row."""

import re
from collections.abc import Mapping, Sequence
from math import prod

from iree.compiler import ir

from eggfold.ir.model import Type
from eggfold.ir.work import Work, bytes_of, elements_of, sizes

FREE = {"constant", "return", "while", "if", "case", "tuple", "get_tuple_element", "optimization_barrier"}
VIEWS = {"reshape", "broadcast_in_dim", "iota"}  # their reader works out where each element is
WINDOWS = {"slice", "dynamic_slice", "pad", "reverse"}
WHOLE = {"concatenate", "scatter", "sort", "custom_call", "fft", "cholesky", "triangular_solve", "select_and_scatter"}
NATIVE_FLOATS = ("f16", "f32", "f64")
SLOW = {"divide": 4, "sqrt": 4, "rsqrt": 4, "remainder": 8, "power": 40} | dict.fromkeys(
    ["exponential", "exponential_minus_one", "log", "log_plus_one", "logistic", "tanh", "sine", "cosine", "erf"], 20
)


def work(
    name: str, operands: Sequence[Type], results: Sequence[Type], attributes: Mapping[str, ir.Attribute]
) -> Work | None:
    dialect, _, op = name.partition(".")
    if dialect not in ("stablehlo", "chlo"):
        return None
    if op in FREE or not results:
        return Work(launches=0, folds=op != "optimization_barrier")
    result, moved = results[0], bytes_of(*operands, *results)
    match op:
        case "dot_general":
            numbers = str(attributes["dot_dimension_numbers"])
            return product(operands, result, *(listed(numbers, f"{role}_dimensions") for role in ROLES))
        case "dot":
            return product(operands, result, [], [len(operands[0].shape) - 1], [], [0])
        case "convolution" | "dynamic_conv":
            multiplies = elements_of(result) * kernel_volume(operands[1], str(attributes["dimension_numbers"]))
            return Work(2 * multiplies, moved, multiplies=multiplies)
        case "transpose":
            return rearranged(operands[0], list(attributes["permutation"]))
        case "reduce" | "reduce_window":
            return Work(elements_of(operands[0]), moved, reduces=op == "reduce")
        case "gather":
            rows = list(attributes["slice_sizes"])[-1:] != [1]
            return Work(0, bytes_of(result, result, operands[1]), 0 if rows else bytes_of(result) // 4)
        case "dynamic_update_slice" if result.is_float and result.scalar.text not in NATIVE_FLOATS:
            return Work(2 * elements_of(result), 4 * bytes_of(result))  # XLA widens all of it, and narrows it again
        case "dynamic_update_slice":
            return Work(0, 2 * bytes_of(operands[1]), fuses=True)
        case _ if op in VIEWS:
            return Work(fuses=True, folds=op != "iota")
        case _ if op in WINDOWS:
            return Work(0, 2 * bytes_of(result), fuses=True)
        case _ if op in WHOLE:
            return Work(0, moved, folds=op in ("concatenate", "scatter", "sort"))
    return Work(SLOW.get(op, 1) * elements_of(result), moved, fuses=True)


ROLES = ("lhs_batching", "lhs_contracting", "rhs_batching", "rhs_contracting")


def listed(text: str, key: str) -> list[int]:
    found = re.search(rf"{key} = \[(.*?)\]", text)
    return [int(each) for each in re.findall(r"\d+", found[1])] if found else []


def kernel_volume(kernel: Type, numbers: str) -> int:
    """What one element of the result is summed over: the whole kernel, but for its output features."""
    layout = re.findall(r"\[(.*?)\]", numbers)[1].split(", ")
    return prod(size for size, role in zip(sizes(kernel), layout, strict=False) if role != "o")


def rearranged(type_: Type, order: Sequence[int]) -> Work:
    """Whole rows are copied quickly. Dimensions of size 1 are in no order."""
    shape = sizes(type_)
    moved = [each for each in order if each < len(shape) and shape[each] != 1]
    if moved == sorted(moved):
        return Work(fuses=True)
    return Work(0, 2 * bytes_of(type_), 0 if moved[-1] == max(moved) else bytes_of(type_))


def product(operands: Sequence[Type], result: Type, *roles: list[int]) -> Work:
    """A matrix kernel wants batch, rows and then the sum on its left. It reads its right either way round."""
    (left, right), (left_batch, left_sum, right_batch, right_sum) = operands[:2], roles
    if not left.shape or not right.shape:  # a scalar, or unranked
        return Work(elements_of(result), bytes_of(left, right, result), multiplies=elements_of(result))
    rows = [each for each in range(len(left.shape)) if each not in left_batch + left_sum]
    columns = [each for each in range(len(right.shape)) if each not in right_batch + right_sum]
    batch, height, depth = (prod(sizes(left)[each] for each in group) for group in (left_batch, rows, left_sum))
    width = prod(sizes(right)[each] for each in columns)
    multiplies, has_matrices = batch * height * depth * width, height > 1 and width > 1

    def either_way(type_: Type, first: list[int], one: list[int], other: list[int]) -> Work:
        return min(rearranged(type_, first + one + other), rearranged(type_, first + other + one))

    if has_matrices:
        copies = [rearranged(left, left_batch + rows + left_sum)]
    else:
        copies = [either_way(left, left_batch, rows, left_sum)]
    copies.append(either_way(right, right_batch, right_sum, columns))
    moved = bytes_of(left, right, result) + sum(each.bytes for each in copies)
    strided = sum(each.strided_bytes for each in copies)
    return Work(2 * multiplies, moved, strided, batch if has_matrices else 1, multiplies=multiplies)
