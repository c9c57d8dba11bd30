"""For each term of linear algebra, the operands and attributes that can give a result."""

from collections.abc import Callable

from eggfold.tensor.solves import PART
from eggfold.tensor.types import Tensor
from eggfold.verify.prove.tensor.space import Fields, Space
from eggfold.verify.prove.tensor.stablehlo import alike

Source = Callable[[Tensor, int, Space], Fields]
MAX_ORDER = 2  # of a matrix that is factorized or solved with: Z3 gives up on the quotients of a larger one


def matrix(t: Tensor, rows: int, columns: int) -> Tensor:
    return Tensor((*t.shape[:-2], rows, columns), t.element)


def of_rows(t: Tensor, axis: int = -2) -> Tensor:
    return matrix(t, t.shape[axis], t.shape[axis])


def small(source: Source, axis: int = -2) -> Source:
    return lambda t, count, space: (
        source(t, count, space) if t.rank >= -axis and t.shape[axis] <= MAX_ORDER else iter(())
    )


def trsm(t: Tensor, count: int, space: Space) -> Fields:
    for part, transposed, right in space.each([PART.words, (0, 1), (0, 1)]) if t.rank >= 2 else ():
        yield of_rows(t, -1 if right else -2), t, part, transposed, right


def solve(t: Tensor, count: int, space: Space) -> Fields:
    return ((of_rows(t), t, *rest) for rest in space.each([PART.words, (0, 1)]))


def solve_right(t: Tensor, count: int, space: Space) -> Fields:
    return ((of_rows(t, -1), t, *rest) for rest in space.each([PART.words, (0, 1)]) if t.rank >= 2)


def permute(t: Tensor, count: int, space: Space) -> Fields:
    return ((Tensor(t.shape[:-1], "i32"), t, transposed) for transposed in space.pick((0, 1)))


def matrix_of_diagonal(t: Tensor, count: int, space: Space) -> Fields:
    for element in space.pick([each for each in space.elements if each == t.element or t.element == "i32"]):
        yield (Tensor(t.shape + t.shape[-1:], element),)


def outer(t: Tensor, count: int, space: Space) -> Fields:
    return ((matrix(t, t.shape[-2], depth), matrix(t, t.shape[-1], depth)) for (depth,) in space.sizes(1))


def congruent(t: Tensor, count: int, space: Space) -> Fields:
    return ((matrix(t, t.shape[-2], rank), matrix(t, rank, rank)) for (rank,) in space.sizes(1) if rank <= MAX_ORDER)


def updated(t: Tensor, count: int, space: Space) -> Fields:
    return ((of_rows(t), *rest) for rest in congruent(t, count, space))


SOURCES: dict[str, Source] = {
    "lapack.trsm": trsm,
    "lapack.solve": small(solve),
    "lapack.solve_right": small(solve_right, -1),
    "lapack.permute": small(permute),
    **dict.fromkeys(("lapack.cholesky", "lapack.lu"), small(alike)),
    **dict.fromkeys(("lapack.tril", "lapack.symmetric", "lapack.permutation"), alike),
    **dict.fromkeys(("lapack.pivots", "lapack.diagonal"), matrix_of_diagonal),
    "lapack.diag": lambda t, count, space: iter([(Tensor(t.shape[:-1], t.element),)]),
    "Inverted": small(lambda t, count, space: iter([(of_rows(t), t)])),
    "Outer": small(outer),
    "Congruent": small(congruent),
    "Updated": small(updated),
    "Woodbury": small(lambda t, count, space: ((*rest, t) for rest in updated(t, count, space))),
}
