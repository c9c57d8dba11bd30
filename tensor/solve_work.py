"""The work of LAPACK's routines, and of the terms that stand for them.

Beside its flops, a routine has serial steps for each matrix and each element. Their numbers were fitted to XLA's CPU
back end, on orders from 3 to 600.
"""

from collections.abc import Callable
from math import prod

from eggfold.ir.model import Type
from eggfold.ir.work import Work, bytes_of, elements_of, sizes
from eggfold.tensor.operation import OpView, per_element

CALL = 170  # serial steps for each matrix of a batch
COMPARISON = 28  # serial steps for one comparison of a sort, whose branch cannot be predicted
# For each element of its matrix: a routine's flops, as a multiple of the matrix's order, and its serial steps.
FACTORIZATIONS = {
    "potrf": (1 / 3, 4),
    "getrf": (2 / 3, 10),
    "geqrf": (2, 10),
    "orgqr": (2, 10),
    "syevd": (6, 150),
    "gesdd": (12, 300),
}


def routine(op: OpView, flops: float, steps: float, copied: int = 0) -> Work:
    """The work of one call. `copied` is the bytes that XLA transposes into LAPACK's column-major order."""
    matrices = prod(sizes(op.operands[0])[:-2])
    return Work(int(flops), op.bytes, copied, folds=False, serial_flops=int(steps) + CALL * matrices)


def factorization(name: str) -> Callable[[OpView], Work]:
    def work(op: OpView) -> Work:
        (flops, steps), a = FACTORIZATIONS[name], op.operands[0]
        return routine(op, flops * elements_of(a) * min(sizes(a)[-2:], default=1), steps * elements_of(a))

    return work


def solve(op: OpView, times: int = 1, copied: int = 0) -> Work:
    """A solve takes about twice as long for a flop as a product does."""
    a, b = op.operands[0], op.result
    flops = times * elements_of(b) * (max(sizes(a)[-1:], default=1) + 3)  # a division counts as 4
    return routine(op, flops, flops / 60 + times * (0.75 * elements_of(a) + 3 * elements_of(b)), copied)


def bytes_by_columns(x: Type) -> int:
    """The bytes copied to store `x` in column-major order. A single row or column needs no copy."""
    return bytes_of(x) * (min(sizes(x)[-2:], default=1) > 1)


def trsm(op: OpView) -> Work:
    return solve(op, copied=bytes_by_columns(op.operands[0]) + bytes_by_columns(op.result))


def product(op: OpView) -> Work:
    (a, b), batch = op.operands, prod(sizes(op.result)[:-2])
    multiplies, is_thin = elements_of(a) * sizes(b)[-1], sizes(b)[-1] == 1
    copied = bytes_by_columns(a) * op.field("transposed") * (not is_thin)
    return Work(2 * multiplies, op.bytes, copied, batch, multiplies=multiplies)


def permute(op: OpView) -> Work:
    rows = elements_of(op.operands[0])
    sorting = COMPARISON * rows * sizes(op.operands[0])[-1].bit_length() * op.field("transposed")
    return Work(0, op.bytes, serial_flops=2 * rows + sorting)


def check_and_branch(op: OpView) -> Work:
    """The term tests its first operand and branches. Its fallback is assumed never to run, and so is not priced."""
    return Work(elements_of(op.operands[0]), 2 * bytes_of(op.operands[0]), launches=2, folds=False)


def custom_call(op: OpView) -> Work:
    """Prices a call of a LAPACK routine by its name. Any other target counts only the bytes that it moves."""
    target = str(op.field("call_target_name")).strip('"')
    name = target.removesuffix("_ffi")[len("lapack_s") :] if target.startswith("lapack_") and op.operands else ""
    if name in FACTORIZATIONS:
        return factorization(name)(op)
    if name != "trsm":
        return Work(0, op.bytes, folds=False)
    rank = len(op.result.shape)
    return solve(op) if f"dense<[{rank - 1}, {rank - 2}" in str(op.field("operand_layouts")) else trsm(op)


OF_TERMS: dict[str, Callable[[OpView], Work]] = {
    "solve": solve,
    "solve_right": solve,
    "trsm": trsm,
    "product": product,
    "cholesky": factorization("potrf"),
    "lu": factorization("getrf"),
    "pivots": lambda op: Work(launches=0, folds=False),  # the call that gives `lu` gives these too
    "permutation": lambda op: Work(0, op.bytes, launches=4, folds=False, serial_flops=100 * elements_of(op.result)),
    "permute": permute,
    "tril": per_element(4),
    "diag": lambda op: Work(4 * elements_of(op.result), 3 * op.bytes, fuses=True),
    "diagonal": lambda op: Work(0, 2 * bytes_of(op.result), bytes_of(op.result), fuses=True),
    "symmetric": lambda op: Work(2 * elements_of(op.result), 2 * op.bytes, bytes_of(op.result)),
    "checked": lambda op: Work(elements_of(op.result), 2 * bytes_of(op.result), launches=2),
    "roots": lambda op: Work(4 * elements_of(op.result), op.bytes, launches=2),
    "definite_solve": lambda op: solve(op, times=2)._replace(launches=4),
    **dict.fromkeys(("refactor", "or_solve", "or_log_diagonal"), check_and_branch),
}
