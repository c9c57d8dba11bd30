"""Writes each term as ops of StableHLO: with calls of LAPACK if the program had those, and else with its own solves.

LAPACK stores a matrix column by column, and XLA row by row. JAX has XLA copy each matrix into LAPACK's order. Here a
routine is given the matrix as it is stored, which it takes for the transpose, and is told to do the transposed job.
"""

import math
from collections import ChainMap
from collections.abc import Callable

from iree.compiler import ir

from eggfold.dialects.lapack.calls import (
    FALLBACK,
    FRONTEND,
    SHARDING_RULE,
    attributes_of,
    frontend_attributes,
    sharding_rule,
    trsm_options,
)
from eggfold.dialects.lapack.pivot_loop import PivotLoop
from eggfold.ir.model import Op, Program, Type, Value, substitute, walk
from eggfold.rules.language.attributes import field_of
from eggfold.rules.stablehlo.builder import Builder
from eggfold.rules.tensor.lifting import HIGHEST
from eggfold.tensor.solves import OTHER_PART


class Writer(Builder):
    """Has a method for each term, which takes its operands and then its attributes."""

    def __init__(self, program: Program, loops: dict[Type, PivotLoop], *, calls: bool, states_sharding: bool) -> None:
        super().__init__(program)
        self.loops, self.calls, self.states_sharding, self.in_fallback = loops, calls, states_sharding, False
        self.written: dict[Value, Value] = {}
        self.factorized = ChainMap[Value, Op]()  # the calls of `getrf` that are in scope, by their operands
        self.by_columns: set[Value] = set()  # their results, which LAPACK is given as they are

    def write(self) -> None:
        self.regions(self.program.root)
        substitute(self.program.root, self.written)

    def regions(self, parent: Op) -> None:
        for block in (block for region in parent.regions for block in region):
            self.factorized, ops = self.factorized.new_child(), []
            for op in block.ops:
                self.regions(op)
                ops += self.term(op) if op.dialect == "lapack" else [op]
            block.set_ops(ops)
            self.factorized = self.factorized.parents

    def term(self, op: Op) -> list[Op]:
        assert op.traits.fields
        self.made, operands = [], (self.written.get(each, each) for each in op.operands)
        method = getattr(self, op.name.removeprefix("lapack."))
        self.written[op.results[0]] = method(*operands, *(field_of(op, name) for name in op.traits.fields.attributes))
        for each in (each for made in self.made for each in walk(made)):
            each.origins = op.origins
        return self.made

    def call(self, routine: str, operands: list[Value], results: list[Type], *as_stored: int, **options: str) -> Op:
        types = [each.type for each in operands]
        attributes = attributes_of(routine, types, results, options, as_stored)
        attributes |= {SHARDING_RULE: sharding_rule(types, results)} if self.states_sharding else {}
        attributes |= {FRONTEND: frontend_attributes(types[0], FALLBACK)} if self.in_fallback else {}
        return self.add("custom_call", operands, attributes, *results)

    def choose(self, works: Value, type_: Type, quick: Callable[[], Value], written: Callable[[], Value]) -> Value:
        """An `if` that runs `quick` if all elements of `works` are true, and else `written`."""
        choice = self.add("if", [self.reduce(works, "and", 1)], {}, type_)
        first, self.in_fallback, self.factorized = self.block(choice, quick), True, self.factorized.new_child()
        choice.regions = (first, self.block(choice, written))
        self.in_fallback, self.factorized = False, self.factorized.parents
        return choice.results[0]

    def is_finite(self, x: Value) -> Value:
        return self.op("is_finite", self.type(x.type.shape, "i1"), x)

    def trsm(self, a: Value, b: Value, part: str, transposed: int, right: int, *as_stored: int) -> Value:
        if self.calls:
            return self.call("trsm", [a, b], [b.type], *as_stored, **trsm_options(part, transposed, right)).results[0]
        left, lower, unit = (str(each).lower() for each in (not right, "lower" in part, "unit" in part))
        return self.op("triangular_solve", b.type, a, b, left, lower, ("NO_TRANSPOSE", "TRANSPOSE")[transposed], unit)

    def solve(self, a: Value, b: Value, part: str, transposed: int, right: int = 0) -> Value:
        as_stored, (*batch, rows, columns) = [], b.type.shape
        if self.calls and a not in self.by_columns:
            as_stored, part, transposed = [0], OTHER_PART[part], 1 - transposed
        if not self.calls or (columns == 1 and not right):
            return self.trsm(a, b, part, transposed, right, *as_stored)
        stored = self.shaped("reshape", (*batch, columns, rows), b)
        return self.op("reshape", b.type, self.trsm(a, stored, part, 1 - transposed, 1 - right, *as_stored, 1))

    def solve_right(self, a: Value, b: Value, part: str, transposed: int) -> Value:
        return self.solve(a, b, part, transposed, 1)

    def product(self, a: Value, b: Value, transposed: int) -> Value:
        *batch, rows, columns = range(len(a.type.shape))
        axes = (tuple(batch), tuple(batch), (rows if transposed else columns,), (rows,))
        shape = (*a.type.shape[:-2], a.type.shape[columns if transposed else rows], b.type.shape[-1])
        return self.shaped("dot_general", shape, a, b, axes, HIGHEST)

    def cholesky(self, a: Value) -> Value:
        if not self.calls:
            return self.tril(self.op("cholesky", a.type, a, "true"))
        results = [a.type, self.type(a.type.shape[:-2], "i32")]
        factor, info = self.call("potrf", [a], results, 0, uplo="U").results
        return self.tril(self.where(self.compare(info, "EQ", 0), factor, math.nan))

    def getrf(self, a: Value) -> list[Value]:
        if a not in self.factorized:
            counts = (self.type(a.type.shape[:end], "i32") for end in (-1, -2))
            self.factorized[a] = self.call("getrf", [a], [a.type, *counts])
        return self.factorized[a].results

    def lu(self, a: Value) -> Value:
        both, _, info = self.getrf(a)
        self.by_columns.add(result := self.where(self.compare(info, "GE", 0), both, math.nan))
        return result

    def pivots(self, a: Value) -> Value:
        return self.map("subtract", self.getrf(a)[1], 1)

    def permutation(self, pivots: Value) -> Value:
        ops, result = self.loops[pivots.type].instance(pivots)
        self.made += ops
        return result

    def permute(self, p: Value, b: Value, transposed: int) -> Value:
        shape, rows = p.type.shape, len(p.type.shape) - 1
        if transposed:
            attributes = {"dimension": ir.Attribute.parse(str(rows)), "is_stable": ir.BoolAttr.get(True)}
            sort = self.add("sort", [p, self.iota(shape, -1)], attributes, p.type, p.type)
            sort.regions = (self.block(sort, lambda x, y, *_: self.compare(x, "LT", y), *[self.type((), "i32")] * 4),)
            p = sort.results[1]
        starts = self.op("select", p.type, self.compare(p, "LT", 0), self.map("add", p, shape[-1]), p)
        batch, sizes = tuple(range(rows)), (*[1] * len(shape), b.type.shape[-1])
        axes = ((rows + 1,), (rows,), batch, batch, (rows,), rows + 1)
        return self.op("gather", b.type, b, self.spread(starts, (*shape, 1)), axes, "false", sizes)

    def masked(self, a: Value, direction: str) -> Value:
        mask = self.compare(self.iota(a.type.shape, -2), direction, self.iota(a.type.shape, -1))
        return self.op("select", a.type, mask, a, self.splat(a.type, 0))

    def tril(self, a: Value) -> Value:
        return self.masked(a, "GE")

    def diag(self, v: Value) -> Value:
        return self.masked(self.spread(v, (*v.type.shape, v.type.shape[-1])), "EQ")

    def diagonal(self, a: Value) -> Value:
        *batch, size, _ = a.type.shape
        flat = self.shaped("reshape", (*batch, size * size), a)
        starts, strides = (0,) * (len(batch) + 1), (*[1] * len(batch), size + 1)
        return self.shaped("slice", (*batch, size), flat, flat.type.shape, starts, strides)

    def symmetric(self, a: Value) -> Value:
        return self.map("multiply", self.map("add", a, self.transpose(a)), 0.5)

    def roots(self, v: Value) -> Value:
        works = self.reduce(self.compare(v, "GT", 0), "and", 1, len(v.type.shape) - 1)
        return self.where(works, self.map("sqrt", v), math.nan)

    def checked(self, factor: Value, a: Value, bits: int) -> Value:
        roots = self.diagonal(factor)
        pivots, least = self.map("multiply", roots, roots), self.map("multiply", self.diagonal(a), 0.5**bits)
        holds = self.compare(pivots, "GT", least)
        return self.where(self.reduce(holds, "and", 1, len(a.type.shape) - 2), factor, math.nan)

    def cho_solve(self, factor: Value, b: Value) -> Value:
        return self.solve(factor, self.solve(factor, b, "lower", 0), "lower", 1)

    def lu_solve(self, a: Value, b: Value) -> Value:
        both, rows = self.lu(a), self.permute(self.permutation(self.pivots(a)), b, 0)
        return self.solve(both, self.solve(both, rows, "unit_lower", 0), "upper", 0)

    def definite_solve(self, a: Value, factor: Value, b: Value) -> Value:
        works = self.is_finite(self.diagonal(factor))
        return self.choose(works, b.type, lambda: self.cho_solve(factor, b), lambda: self.lu_solve(a, b))

    def refactor(self, known: Value, a: Value, v: Value) -> Value:
        same = self.compare(old := self.diagonal(a), "EQ", self.map("add", old, v))
        return self.choose(same, a.type, lambda: known, lambda: self.cholesky(self.map("add", a, self.diag(v))))

    def updated(self, d: Value, u: Value, m: Value) -> Value:
        return self.map("add", d, self.product(self.product(u, self.symmetric(m), 0), self.transpose(u), 0))

    def or_solve(self, x: Value, d: Value, u: Value, m: Value, b: Value, by_lu: int) -> Value:
        def written() -> Value:
            a = self.updated(d, u, m)
            return self.lu_solve(a, b) if by_lu else self.cho_solve(self.cholesky(a), b)

        return self.choose(self.is_finite(x), x.type, lambda: x, written)

    def or_log_diagonal(self, x: Value, d: Value, u: Value, m: Value) -> Value:
        def written() -> Value:
            roots = self.diagonal(self.cholesky(self.updated(d, u, m)))
            return self.reduce(self.map("log", roots), "add", 0, len(x.type.shape))

        return self.choose(self.is_finite(x), x.type, lambda: x, written)
