"""The ops with no declared result type or evaluation.

Rules can match one that has fields, and the cost model prices each. None is folded, and no rule about one is proved.
"""

from eggfold.ir.fields import Syntax
from eggfold.ir.work import Work, elements_of, sizes
from eggfold.tensor.indexing import GATHER_AXES, UNSORTED
from eggfold.tensor.operation import PURE, SPECULATABLE, Operation, OpView, fields, per_element
from eggfold.tensor.solve_work import COMPARISON, custom_call, factorization, solve

SELF_CONTAINED = (*PURE, "self_contained")
SPECIAL = {  # the flops and the serial flops for one element
    **dict.fromkeys(("acos", "asin", "atan"), (40, 50)),
    **dict.fromkeys(("acosh", "asinh", "atanh", "cosh", "sinh", "erf_inv", "erfc"), (200, 0)),
    **dict.fromkeys(("digamma", "lgamma"), (200, 24)),
    "erf": (40, 0),
}


def no_work(op: OpView) -> Work:
    """The op only holds values or hands them on. The ops in its regions are priced on their own."""
    return Work(launches=0)


def sort_work(op: OpView) -> Work:
    """Sorting along an axis of length n takes about log n comparisons for each element."""
    length = sizes(op.result)[-1 if (axis := op.field("dimension")) is None else axis] if op.result.shape else 1
    return Work(0, op.bytes, serial_flops=COMPARISON * elements_of(op.result) * (length - 1).bit_length())


def library_work(op: OpView) -> Work:
    """Reads every operand and writes every result, in a call that is left to run time even on constants."""
    return Work(0, op.bytes, folds=False)


OPERATIONS = [
    Operation("chlo.constant", work=no_work),
    *(Operation(f"chlo.{name}", work=per_element(flops, serial)) for name, (flops, serial) in SPECIAL.items()),
    Operation("chlo.top_k", work=lambda op: Work(0, op.bytes, serial_flops=8 * elements_of(op.operands[0]))),
    Operation("stablehlo.bitcast_convert", fields(1), SPECULATABLE),
    Operation("stablehlo.broadcast", fields(1, broadcast_sizes="list"), SPECULATABLE),
    Operation("stablehlo.case", work=no_work),
    Operation("stablehlo.cholesky", fields(1, {"lower": "false"}, lower=None), PURE, work=factorization("potrf")),
    Operation("stablehlo.complex", fields(2), SPECULATABLE),
    Operation("stablehlo.constant", work=no_work),
    Operation("stablehlo.custom_call", work=custom_call),
    Operation(
        "stablehlo.dynamic_broadcast_in_dim",
        fields(
            2,
            {"known_expanding_dimensions": "", "known_nonexpanding_dimensions": ""},
            broadcast_dimensions="list",
            known_expanding_dimensions="list",
            known_nonexpanding_dimensions="list",
        ),
    ),
    Operation("stablehlo.dynamic_gather", fields(3, UNSORTED, dimension_numbers=GATHER_AXES, indices_are_sorted=None)),
    Operation("stablehlo.dynamic_iota", fields(1, iota_dimension="integer")),
    Operation("stablehlo.dynamic_pad", fields(5)),
    Operation("stablehlo.dynamic_reshape", fields(2)),
    Operation(
        "stablehlo.fft",
        fields(
            1,
            fft_length="list",
            fft_type=Syntax(text="#stablehlo<fft_type {}>", words=["FFT", "IFFT", "RFFT", "IRFFT"]),
        ),
        SPECULATABLE,
        work=library_work,
    ),
    Operation("stablehlo.get_dimension_size", fields(1, dimension="integer")),
    Operation("stablehlo.get_tuple_element", fields(1, index="integer"), SPECULATABLE, work=no_work),
    Operation("stablehlo.if", work=no_work),
    Operation("stablehlo.imag", fields(1), SPECULATABLE),
    Operation("stablehlo.optimization_barrier", work=lambda op: Work(launches=0, folds=False)),
    Operation("stablehlo.real", fields(1), SPECULATABLE),
    Operation("stablehlo.real_dynamic_slice", fields(4)),
    Operation("stablehlo.reduce_precision", fields(1, exponent_bits="integer", mantissa_bits="integer"), SPECULATABLE),
    Operation("stablehlo.return", traits=SPECULATABLE, work=no_work),
    Operation("stablehlo.sort", traits=SELF_CONTAINED, work=sort_work),
    Operation(
        "stablehlo.triangular_solve",
        fields(
            2,
            left_side=None,
            lower=None,
            transpose_a=Syntax(text="#stablehlo<transpose {}>", words=["NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"]),
            unit_diagonal=None,
        ),
        PURE,
        work=solve,
    ),
    Operation("stablehlo.tuple", fields(None), SPECULATABLE, work=no_work),
    Operation("stablehlo.while", work=no_work),
]
