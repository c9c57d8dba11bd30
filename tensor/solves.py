"""The terms of linear algebra: solves, factorizations and matrices of a known form.

While the tensor algebra runs, they stand in the program for what JAX writes: dialects/lapack reads and writes them.
The last two axes of a matrix are its rows and columns, and any others are a batch.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from eggfold.ir.fields import Syntax
from eggfold.tensor import lazy_numpy as np
from eggfold.tensor import solve_work as work
from eggfold.tensor.arithmetic import Arithmetic
from eggfold.tensor.operation import SPECULATABLE, Operation, fields
from eggfold.tensor.types import Array, Dense, Tensor, dense

ELEMENTS = ("f32", "f64")
ON_PIVOT = "pivot"  # marks a division or a root that proofs assume is defined, as they cover only solves that succeed
# The triangle of its matrix that a solve reads. A unit one has ones on the diagonal, whatever is stored there.
PART = Syntax(text='"{}"', words=["lower", "upper", "unit_lower", "unit_upper"])
OTHER_PART = {"lower": "upper", "upper": "lower", "unit_lower": "unit_upper", "unit_upper": "unit_lower"}


def is_matrix(x: Tensor) -> bool:
    return x.rank >= 2 and x.size > 0 and x.element in ELEMENTS


def square(stated: Tensor | None, a: Tensor, *_: Any) -> Tensor | None:
    return a if is_matrix(a) and a.shape[-1] == a.shape[-2] else None


def flipped(x: Tensor) -> Tensor:
    return Tensor((*x.shape[:-2], *x.shape[:-3:-1]), x.element)


def diagonal_type(stated: Tensor | None, a: Tensor) -> Tensor | None:
    return square(None, a) and Tensor(a.shape[:-1], a.element)


def diag_type(stated: Tensor | None, v: Tensor) -> Tensor | None:
    return square(None, Tensor(v.shape + v.shape[-1:], v.element))


def solve_type(stated: Tensor | None, a: Tensor, b: Tensor, *_: Any) -> Tensor | None:
    return b if is_matrix(b) and diag_type(None, Tensor(b.shape[:-1], b.element)) == a else None


def sided_type(stated: Tensor | None, a: Tensor, b: Tensor, part: str, transposed: int, right: int) -> Tensor | None:
    return solve_type(None, a, flipped(b) if right else b) and b


def permute_type(stated: Tensor | None, p: Tensor, b: Tensor, *_: Any) -> Tensor | None:
    return b if is_matrix(b) and p == Tensor(b.shape[:-1], "i32") else None


def product_type(stated: Tensor | None, a: Tensor, b: Tensor, transposed: int) -> Tensor | None:
    a = flipped(a) if transposed else a
    fits = is_matrix(a) and is_matrix(b) and (flipped(a).shape[:-1], a.element) == (b.shape[:-1], b.element)
    return Tensor(a.shape[:-1] + b.shape[-1:], a.element) if fits else None


class Matrices:
    """Computes on arrays of elements of one type."""

    def __init__(self, arithmetic: Arithmetic, element: str) -> None:
        self.arithmetic, self.element = arithmetic, element

    def map(self, op: str, *operands: Array) -> Array:
        arrays = np.broadcast_arrays(*operands)
        marks = [ON_PIVOT] * (op in ("divide", "sqrt"))
        return self.arithmetic.map(op, self.element, [dense(self.element, each) for each in arrays], *marks)

    def number(self, number: float) -> Array:
        return self.arithmetic.numbers(self.element, np.array(number))

    def indices(self, p: Array) -> Array:
        return np.asarray(self.arithmetic.indices(dense("i32", p)), int)

    def product(self, a: Array, b: Array, transposed: int = 0) -> Array:
        terms = self.map("multiply", (a if transposed else a.mT)[..., None], b[..., None, :])
        return self.arithmetic.pairwise("add", self.element, np.moveaxis(terms, -3, 0))

    def tril(self, a: Array) -> Array:
        return np.where(np.tri(a.shape[-1], dtype=bool), a, self.number(0))

    def diag(self, v: Array) -> Array:
        return np.where(np.eye(v.shape[-1], dtype=bool), v[..., None], self.number(0))

    def diagonal(self, a: Array) -> Array:
        return np.diagonal(a, 0, -2, -1)

    def symmetric(self, a: Array) -> Array:
        return self.map("multiply", self.map("add", a, a.mT), self.number(0.5))

    def outer(self, a: Array, b: Array) -> Array:
        return self.product(a, b.mT)

    def congruent(self, u: Array, m: Array) -> Array:
        return self.outer(self.product(u, m), u)

    def updated(self, d: Array, u: Array, m: Array) -> Array:
        return self.map("add", d, self.congruent(u, self.symmetric(m)))

    def solve(self, a: Array, b: Array, part: str, transposed: int, right: int = 0) -> Array:
        """By substitution, a row at a time."""
        if right:
            return self.solve_right(a, b, part, transposed)
        rows, a, x = list(range(a.shape[-1])), a.mT if transposed else a, np.array(b)
        rows = rows if part.endswith("lower") != bool(transposed) else rows[::-1]
        for done, i in enumerate(rows):
            for j in rows[:done]:
                x[..., i, :] = self.map(
                    "subtract", x[..., i, :], self.map("multiply", a[..., i, j, None], x[..., j, :])
                )
            if not part.startswith("unit"):
                x[..., i, :] = self.map("divide", x[..., i, :], a[..., i, i, None])
        return x

    def solve_right(self, a: Array, b: Array, part: str, transposed: int) -> Array:
        return self.solve(a, b.mT, part, not transposed).mT

    def definite_solve(self, a: Array, factor: Array, b: Array) -> Array:
        return self.solve(factor, self.solve(factor, b, "lower", 0), "lower", 1)

    def eliminated(self, a: Array, *, by_roots: bool) -> Array:
        """Gaussian elimination without pivoting, which leaves both factors in one matrix."""
        a = np.array(a)
        for i in range(a.shape[-1]):
            here, rest = slice(i, i + 1), slice(i + 1, None)
            if by_roots:
                a[..., here, here] = self.map("sqrt", a[..., here, here])
            column = a[..., rest, here] = self.map("divide", a[..., rest, here], a[..., here, here])
            row = column.mT if by_roots else a[..., here, rest]
            a[..., rest, rest] = self.map("subtract", a[..., rest, rest], self.map("multiply", column, row))
        return a

    def cholesky(self, a: Array) -> Array:
        return self.tril(self.eliminated(a, by_roots=True))

    def roots(self, v: Array) -> Array:
        return self.map("sqrt", v)

    def inverted(self, a: Array, b: Array) -> Array:
        both = self.eliminated(a, by_roots=False)
        return self.solve(both, self.solve(both, b, "unit_lower", 0), "upper", 0)

    def woodbury(self, d: Array, u: Array, m: Array, b: Array) -> Array:
        return self.definite_solve(d, self.cholesky(self.updated(d, u, m)), b)

    def lu(self, a: Array) -> Array:
        """LAPACK may pivot in any way. This model always swaps with the last row, and `pivots` agrees with it."""
        return self.eliminated(np.roll(a, 1, -2), by_roots=False)

    def pivots(self, a: Array) -> Array:
        return self.arithmetic.numbers("i32", np.full(a.shape[:-1], a.shape[-1] - 1))

    def permutation(self, swaps: Array) -> Array:
        size = swaps.shape[-1]
        orders = np.tile(np.arange(size), (swaps.size // size, 1))
        for order, row in zip(orders, self.indices(swaps).reshape(-1, size), strict=True):
            for i, j in enumerate(row % size):
                order[[i, j]] = order[[j, i]]
        return self.arithmetic.numbers("i32", orders.reshape(swaps.shape))

    def permute(self, p: Array, b: Array, transposed: int) -> Array:
        """`b[p]`, or `b[argsort(p)]`."""
        rows, size = self.indices(p), b.shape[-2]
        rows = np.argsort(rows, stable=True) if transposed else np.clip(rows + size * (rows < 0), 0, size - 1)
        return np.take_along_axis(b, rows[..., None], -2)

    def refactor(self, known: Array, a: Array, v: Array) -> Array:
        old, arithmetic, typed = self.diagonal(a), self.arithmetic, partial(dense, self.element)
        equal = arithmetic.map("compare", "i1", [typed(old), typed(self.map("add", old, v))], "FLOAT", "EQ")
        same = dense("i1", np.broadcast_to(arithmetic.pairwise("and", "i1", equal.reshape(-1)), a.shape))
        fresh = self.cholesky(self.map("add", a, self.diag(v)))
        return arithmetic.map("select", self.element, [same, typed(known), typed(fresh)])

    def first(self, x: Array, *_: Any) -> Array:
        return x


def on_matrices(method: Callable[..., Array], arithmetic: Arithmetic, result: Tensor, *fields: Any) -> Array:
    arrays = (each.array if isinstance(each, Dense) else each for each in fields)
    return method(Matrices(arithmetic, result.element), *arrays)


def term(
    name: str, operands: int, result: Callable[..., Tensor | None], method: Callable[..., Array], **attributes: Any
) -> Operation:
    declared, evaluate = fields(operands, **attributes), partial(on_matrices, method)
    return Operation(f"lapack.{name}", declared, SPECULATABLE, result, evaluate, work.OF_TERMS[name])


def same_as_first(stated: Tensor | None, x: Tensor, *_: Any) -> Tensor:
    return x


def pivots_type(stated: Tensor | None, a: Tensor) -> Tensor | None:
    return square(None, a) and Tensor(a.shape[:-1], "i32")


def permutation_type(stated: Tensor | None, swaps: Tensor) -> Tensor | None:
    return swaps if swaps.rank and swaps.size and swaps.element == "i32" else None


def outer_type(stated: Tensor | None, a: Tensor, b: Tensor) -> Tensor | None:
    return product_type(None, a, flipped(b), 0)


def congruent_type(stated: Tensor | None, u: Tensor, m: Tensor) -> Tensor | None:
    return outer_type(None, u, u) if product_type(None, u, u, 1) == m else None


def updated_type(stated: Tensor | None, d: Tensor, u: Tensor, m: Tensor) -> Tensor | None:
    return d if congruent_type(None, u, m) == d else None


def woodbury_type(stated: Tensor | None, d: Tensor, u: Tensor, m: Tensor, b: Tensor) -> Tensor | None:
    return updated_type(None, d, u, m) and solve_type(None, d, b)


OPERATIONS = [
    # With the triangle `part` of `a`, or its transpose: `inv(a) @ b`, and `b @ inv(a)`. These are given to LAPACK so
    # that no tensor is copied. `trsm` is either, as JAX calls it: on copies that are stored column by column.
    term("solve", 2, solve_type, Matrices.solve, part=PART, transposed="integer"),
    term("solve_right", 2, partial(sided_type, right=1), Matrices.solve_right, part=PART, transposed="integer"),
    term("trsm", 2, sided_type, Matrices.solve, part=PART, transposed="integer", right="integer"),
    # `a @ b` or `a.T @ b` in full precision, which no rule regroups.
    term("product", 2, product_type, Matrices.product, transposed="integer"),
    # The lower factor of the matrix whose lower triangle is that of `a`. It is NaN if that is not positive definite.
    term("cholesky", 1, square, Matrices.cholesky),
    # `a[permutation(pivots(a))] = L @ U`. `lu` holds U, and L but for its unit diagonal.
    term("lu", 1, square, Matrices.lu),
    term("pivots", 1, pivots_type, Matrices.pivots),
    term("permutation", 1, permutation_type, Matrices.permutation),
    term("permute", 2, permute_type, Matrices.permute, transposed="integer"),
    # NumPy's functions of these names, and `(a + a.T) / 2`.
    term("tril", 1, square, Matrices.tril),
    term("diag", 1, diag_type, Matrices.diag),
    term("diagonal", 1, diagonal_type, Matrices.diagonal),
    term("symmetric", 1, square, Matrices.symmetric),
    # The factor of `a` that is given, or NaN if one of its pivots has lost more than `bits` to cancellation.
    term("checked", 2, square, Matrices.first, bits="integer"),
    # `sqrt(v)`, or NaN unless all of `v` is positive.
    term("roots", 1, same_as_first, Matrices.roots),
    # Each of the next four tests at run time whether a quick form is safe, and else runs the form that was written.
    # `inv(a) @ b`: by the Cholesky factor of `a` if that is finite, and else by LU.
    term("definite_solve", 3, lambda stated, a, factor, b: solve_type(None, factor, b), Matrices.definite_solve),
    # `cholesky(a + diag(v))`: the `known` factor of `a`, if adding `diag(v)` changes no element.
    term("refactor", 3, square, Matrices.refactor),
    # `x` if it is finite. Else `inv(Updated(d, u, m)) @ b`, or the sum of the logs of its Cholesky factor's diagonal.
    term("or_solve", 5, same_as_first, Matrices.first, by_lu="integer"),
    term("or_log_diagonal", 4, same_as_first, Matrices.first),
    # Never written: see rules/tensor/matrices.egg and factorizations.egg.
    Operation("Inverted", result=solve_type, evaluate=partial(on_matrices, Matrices.inverted)),
    Operation("Woodbury", result=woodbury_type, evaluate=partial(on_matrices, Matrices.woodbury)),
    Operation("Outer", result=outer_type, evaluate=partial(on_matrices, Matrices.outer)),
    Operation("Congruent", result=congruent_type, evaluate=partial(on_matrices, Matrices.congruent)),
    Operation("Updated", result=updated_type, evaluate=partial(on_matrices, Matrices.updated)),
]
