"""The ops that combine many elements into one: reductions, matrix products and convolutions."""

from collections.abc import Sequence
from itertools import count, takewhile
from math import prod

from eggfold.ir.fields import COMBINER, Syntax
from eggfold.ir.model import Type
from eggfold.ir.work import Work, bytes_of, elements_of, sizes
from eggfold.tensor import windows
from eggfold.tensor.arithmetic import Arithmetic
from eggfold.tensor.layout import are_axes, transposition_work
from eggfold.tensor.notation import Phrase, call, infix, suffix
from eggfold.tensor.operation import PURE, SPECULATABLE, Operation, OpView, fields, is_column
from eggfold.tensor.types import Array, Dense, DotAxes, Ints, Tensor, dense

# The ops that the region of a `reduce` may apply, each with the NumPy method that reduces by it.
COMBINERS = {"add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min", "and": "all", "or": "any", "xor": ""}
LONG_RUN = 32  # elements in a row; a reduction over so many takes much longer than starting its loop does
SMALL_MATRIX = 8  # with no side above this, a batch of products is one plain loop
PRECISION = {"precision_config": "[#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]"}


def reduce_type(stated: Tensor | None, x: Tensor, initial: Tensor, axes: Ints, combiner: str) -> Tensor | None:
    is_valid = initial == Tensor((), x.element) and not (x.kind == "float" and combiner in ("and", "or", "xor"))
    return Tensor(x.sizes(x.other_axes(axes)), x.element) if is_valid and are_axes(axes, x.rank) else None


def reduce_notation(op: OpView, x: Phrase, *_: Phrase) -> Phrase | None:
    method, axes = COMBINERS.get(op.field(COMBINER)), op.field("dimensions")
    arguments = [] if len(axes) == len(op.operands[0].shape) else [axes[0] if len(axes) == 1 else axes]
    return suffix(x, call(f".{method}", *arguments)) if method else None


def reduce_work(op: OpView) -> Work:
    """XLA vectorizes along a *run*: the last axes, as far as all are reduced or all are kept. Each takes time to start.

    So a sum over a last axis of 3 is ten times as slow as one over 300. `argmax`, with two results, is not vectorized.
    """
    x, axes = op.operands[0], op.field("dimensions")
    elements, last = elements_of(x), [(size, axis in axes) for axis, size in enumerate(sizes(x)) if size > 1][::-1]
    contiguous = prod(size for size, _ in takewhile(lambda each: each[1] == last[0][1], last))
    reduced = prod(size for size, is_reduced in last if is_reduced)
    run = 1 if is_column(x) or len(op.results) > 1 else min(contiguous, reduced)
    return Work(elements, op.bytes, reduces=True, serial_flops=8 * elements // run if run < LONG_RUN else 0)


def is_padded(op: OpView) -> bool:
    return any(map(any, op.field("padding") or ()))


def reduce_window_work(op: OpView) -> Work:
    """Padding is tested for at each element of each window. A long window, as of `cumsum`, is reduced as a tree."""
    visits = elements_of(op.result) * prod(4 if size > 32 else size for size in op.field("window_dimensions") or ())
    return Work(visits, op.bytes, serial_flops=2 * visits if is_padded(op) else visits // 2)


REDUCE = Operation(
    "stablehlo.reduce",
    fields(2, dimensions="list").replace(combiners=list(COMBINERS), terminator="stablehlo.return"),
    (*SPECULATABLE, "self_contained"),
    reduce_type,
    evaluate=lambda arithmetic, result, x, initial, axes, combiner: arithmetic.reduce(combiner, x, initial, axes),
    work=reduce_work,
    notation=reduce_notation,
)

REDUCE_WINDOW = Operation(
    "stablehlo.reduce_window",
    fields(
        2,
        dict.fromkeys(("base_dilations", "padding", "window_dilations", "window_strides"), ""),
        base_dilations="list",
        padding="matrix",
        window_dilations="list",
        window_dimensions="list",
        window_strides="list",
    ).replace(combiners=list(COMBINERS), terminator="stablehlo.return"),
    (*SPECULATABLE, "self_contained"),
    windows.reduce_window_type,
    windows.reduce_window,
    work=reduce_window_work,
)


def select_and_scatter_work(op: OpView) -> Work:
    """Each element of each window is compared with the best so far, which XLA keeps with its indices."""
    comparisons = elements_of(op.operands[1]) * prod(op.field("window_dimensions") or ())
    return Work(10 * comparisons, op.bytes, folds=False, serial_flops=16 * comparisons)


SELECT_AND_SCATTER = Operation(
    "stablehlo.select_and_scatter",
    fields(3, {"window_strides": ""}, window_dimensions="list", window_strides="list", winner="derived"),
    (*PURE, "self_contained"),
    windows.select_and_scatter_type,
    windows.select_and_scatter,
    select_and_scatter_work,
)


def dot_general_type(stated: Tensor | None, x: Tensor, y: Tensor, axes: DotAxes, *_: str) -> Tensor | None:
    """The stated result may have another element type than the operands. The sum is then accumulated in that type."""
    x_batch, y_batch, x_summed, y_summed = axes
    if not (are_axes(x_batch + x_summed, x.rank) and are_axes(y_batch + y_summed, y.rank) and x.element == y.element):
        return None
    if x.sizes(x_batch) != y.sizes(y_batch) or x.sizes(x_summed) != y.sizes(y_summed):
        return None
    shape = x.sizes(x_batch + x.other_axes(x_batch + x_summed)) + y.sizes(y.other_axes(y_batch + y_summed))
    return Tensor(shape, (stated or x).element)


def as_matrices(x: Dense, batch: Ints, summed: Ints) -> Dense:
    """Rearranges an operand of a product to three axes: the batch, the rows, and what is summed over."""
    groups = batch, x.type.other_axes(batch + summed), summed
    shape = [prod(x.type.sizes(axes)) for axes in groups]
    return dense(x.type.element, x.array.transpose(sum(groups, ())).reshape(shape))


def dot_general(arithmetic: Arithmetic, result: Tensor, x: Dense, y: Dense, axes: DotAxes, *_: str) -> Array:
    x_batch, y_batch, x_summed, y_summed = axes
    matrices = as_matrices(x, x_batch, x_summed), as_matrices(y, y_batch, y_summed)
    return arithmetic.matmul(result.element, *matrices).reshape(result.shape)


def matrix_vector_steps(matrix: Type, summed: Ints) -> int:
    """The serial steps for the stored rows. They double if a row is not summed, and again if it ends mid-vector."""
    length, last = sizes(matrix)[-1] or 1, len(matrix.shape) - 1
    return elements_of(matrix) // length * (2 if last in summed else 4) * (2 if length % 8 else 1)


def dot_general_work(op: OpView, axes: DotAxes) -> Work:
    """An operand that is not laid out as a matrix kernel reads it is first copied, and that copy is counted.

    The kernel reads its left operand as batch, rows, sum. It reads its right one, or a vector, either way round.
    Each row takes time to start, and far more in the kernel that XLA has for a sum over 3.
    """
    (x, y), (x_batch, y_batch, x_summed, y_summed) = op.operands[:2], axes
    moved = bytes_of(x, y, op.result)
    if not x.shape or not y.shape:  # a scalar, or unranked
        return Work(elements_of(op.result), moved, multiplies=elements_of(op.result))
    rows = tuple(each for each in range(len(x.shape)) if each not in x_batch + x_summed)
    columns = tuple(each for each in range(len(y.shape)) if each not in y_batch + y_summed)
    batch, height, depth = (prod(sizes(x)[each] for each in group) for group in (x_batch, rows, x_summed))
    width = prod(sizes(y)[each] for each in columns)
    multiplies, has_matrices = batch * height * depth * width, height > 1 and width > 1

    def either_way(type_: Type, first: Ints, one: Ints, other: Ints) -> Work:
        return min(transposition_work(type_, first + one + other), transposition_work(type_, first + other + one))

    copies = [
        transposition_work(x, x_batch + rows + x_summed) if has_matrices else either_way(x, x_batch, rows, x_summed),
        either_way(y, y_batch, y_summed, columns),
    ]
    moved += sum(each.bytes for each in copies)
    strided = sum(each.strided_bytes for each in copies)
    work = Work(2 * multiplies, moved, strided, multiplies=multiplies)
    if not has_matrices:
        return work._replace(serial_flops=matrix_vector_steps(*((x, x_summed) if height > 1 else (y, y_summed))))
    if max(height, depth, width) < SMALL_MATRIX and min(height, depth) > 3:  # a call of a library for each matrix
        return work._replace(serial_flops=1500 * (batch - 1) + multiplies // 4)
    if max(height, depth, width) <= SMALL_MATRIX and not strided:
        return work._replace(serial_flops=multiplies // 4)
    return work._replace(launches=batch, serial_flops=batch * height * (32 if depth == 3 else 4))


def dot_general_notation(op: OpView, x: Phrase, y: Phrase) -> Phrase:
    """`x @ y`, with transposes, where that can express it, and otherwise an einsum."""
    x_batch, y_batch, x_summed, y_summed = op.field("dot_dimension_numbers")
    (x_rank, y_rank), batch = (len(each.shape) for each in op.operands), len(x_batch)
    are_matrices = x_rank == y_rank == batch + 2 if batch else y_rank <= 2
    if are_matrices and x_batch == y_batch == tuple(range(batch)) and len(x_summed) == 1:
        flipped = ".mT" if batch else ".T"
        if x_summed == (x_rank - 1,) or x_rank == batch + 2:
            x = x if x_summed == (x_rank - 1,) else suffix(x, flipped)
            return infix(x, "@", y if y_summed == (batch,) else suffix(y, flipped))
    letters = map(chr, count(ord("a")))
    first = [next(letters) for _ in range(x_rank)]
    shared = {two: first[one] for one, two in zip(x_batch + x_summed, y_batch + y_summed, strict=True)}
    second = [shared.get(each) or next(letters) for each in range(y_rank)]
    result = [first[each] for each in x_batch] + [each for each in first + second if each not in shared.values()]
    return call("einsum", f"'{''.join(first)},{''.join(second)}->{''.join(result)}'", x, y)


DOT_AXES = Syntax(
    text="#stablehlo.dot<{}>",
    parts={f"{side}_{role}_dimensions": [] for role in ("batching", "contracting") for side in ("lhs", "rhs")},
)
DOT_GENERAL = Operation(
    "stablehlo.dot_general",
    fields(2, PRECISION, dot_dimension_numbers=DOT_AXES, precision_config=None),
    SPECULATABLE,
    dot_general_type,
    dot_general,
    work=lambda op: dot_general_work(op, op.field("dot_dimension_numbers")),
    notation=dot_general_notation,
)


def dot_axes(x_shape: Sequence[int]) -> DotAxes:
    """A `dot` is the `dot_general` that sums over the last axis of its left operand and the first of its right."""
    return (), (), (len(x_shape) - 1,), (0,)


def dot_type(stated: Tensor | None, x: Tensor, y: Tensor, *_: str) -> Tensor | None:
    return dot_general_type(stated, x, y, dot_axes(x.shape)) if {x.rank, y.rank} <= {1, 2} else None


DOT = Operation(
    "stablehlo.dot",
    fields(2, PRECISION, precision_config=None),
    SPECULATABLE,
    dot_type,
    evaluate=lambda arithmetic, result, x, y, *_: dot_general(arithmetic, result, x, y, dot_axes(x.type.shape)),
    work=lambda op: dot_general_work(op, dot_axes(op.operands[0].shape)),
    notation=lambda op, x, y: infix(x, "@", y),
)


def kernel_layout(dimension_numbers: str) -> list[str]:
    """The label of each axis of a convolution's kernel: the middle list of `[b, 0, f]x[0, i, o]->[b, 0, f]`."""
    return dimension_numbers.split("[")[2].partition("]")[0].split(", ")


def convolution_work(op: OpView) -> Work:
    """A product of matrices for each group, whose left operand is first gathered, a patch for each position.

    A patch is copied a row at a time. With padding it is copied a tap at a time, or even a feature at a time if the
    input features do not fill a vector. So one-channel and depthwise convolutions take far longer than their flops
    suggest. With groups of the batch, XLA convolves each group with every other.
    """
    kernel = dict(zip(kernel_layout(op.field("dimension_numbers")), sizes(op.operands[1]), strict=False))
    inputs, outputs, taps = kernel.pop("i", 1), kernel.pop("o", 1), prod(kernel.values())
    groups = op.field("feature_group_count")
    crossed = op.field("batch_group_count")
    multiplies, patches = elements_of(op.result) * inputs * taps, elements_of(op.result) * groups // max(outputs, 1)
    steps = 8 * taps * max(inputs % 4, 1) if is_padded(op) else 20 * prod([*kernel.values()][:-1])
    serial = crossed * patches * (steps + 60 * (groups > 1))
    return Work(2 * multiplies * crossed, op.bytes, multiplies=multiplies, serial_flops=serial)


CONVOLUTION = Operation(
    "stablehlo.convolution",
    fields(
        2,
        PRECISION | dict.fromkeys(("lhs_dilation", "padding", "rhs_dilation", "window_reversal", "window_strides"), ""),
        batch_group_count="integer",
        dimension_numbers=None,
        feature_group_count="integer",
        lhs_dilation="list",
        padding="matrix",
        precision_config=None,
        rhs_dilation="list",
        window_reversal=None,
        window_strides="list",
    ),
    SPECULATABLE,
    result=lambda stated, x, k, *fields: windows.convolution_type(stated, x, k, windows.convolution_of(k, *fields)),
    evaluate=lambda arithmetic, result, x, k, *fields: windows.convolution(
        arithmetic, result, x, k, windows.convolution_of(k.type, *fields)
    ),
    work=convolution_work,
)

DYNAMIC_CONV = Operation("stablehlo.dynamic_conv", work=convolution_work)

OPERATIONS = [REDUCE, REDUCE_WINDOW, SELECT_AND_SCATTER, DOT_GENERAL, DOT, CONVOLUTION, DYNAMIC_CONV]
