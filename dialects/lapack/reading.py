"""Puts a term in the place of each solve and factorization that JAX wrote. Anything else stays as it is."""

from functools import cached_property
from itertools import product
from typing import Any

from eggfold.dialects.lapack import idioms
from eggfold.dialects.lapack.calls import SHARDING_RULE, is_call, trsm_options
from eggfold.dialects.lapack.idioms import source
from eggfold.dialects.lapack.pivot_loop import PivotLoop, pivot_loop
from eggfold.dialects.lapack.rows import keeps_rows, rearranged, rows_of, taken_along
from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.analysis.symbols import Symbols
from eggfold.ir.editing.edits import Edits, copy_of
from eggfold.ir.model import Op, Program, Type, Value, blocks_of, use_counts, walk
from eggfold.ir.tables import Effect
from eggfold.rules.language.attributes import field_of, write
from eggfold.tensor.operations import result_type
from eggfold.tensor.solves import PART
from eggfold.tensor.types import type_value


class Reader:
    def __init__(self, program: Program) -> None:
        self.program, self.edits = program, Edits()
        self.ops = [op for op in walk(program.root) if op.effect is Effect.PURE and op.dialect == "stablehlo"]
        self.calls = [op for op in self.ops if target(op).startswith('"lapack_')]
        self.states_sharding = any(SHARDING_RULE in op.attributes for op in self.calls)
        self.uses = use_counts(program.root)
        self.loops: dict[Type, PivotLoop] = {}
        self.replaced: set[Op] = set()  # the loops, and the calls of `getrf`, that terms stand for
        self.terms: list[Op] = []

    @cached_property
    def analysis(self) -> Analysis:
        return Analysis(Symbols(self.program))

    def read(self) -> bool:
        """Returns whether there was any term. A program that calls LAPACK keeps StableHLO's own solves as they are."""
        readers = {"select": self.factorization, "triangular_solve": self.triangular_solve}
        if self.calls:
            readers = {"select": self.factorization, "custom_call": self.trsm, "while": self.loop}
        for op in self.ops:
            if reader := readers.get(op.name.removeprefix("stablehlo.")):
                reader(op)
        for op in self.ops if self.calls else ():
            if op.name == "stablehlo.subtract":
                self.pivots(op)
        for op in self.ops if self.terms else ():
            if op.name in ("stablehlo.gather", "stablehlo.scatter") and self.is_on_diagonal(op):
                self.diagonal(op)
        self.edits.apply(self.program.root)
        self.edits = Edits()
        for op in self.ops if self.terms else ():
            if op.name == "stablehlo.case" and len(op.regions) == 1:
                self.only_branch(op)
        for op in walk(self.program.root) if self.calls else ():
            if op.name == "lapack.trsm":
                self.permuted_before(op)
            elif op.name == "stablehlo.gather":
                self.permuted_after(op)
        self.edits.apply(self.program.root)
        self.sweep()
        return bool(self.terms)

    def term(self, name: str, place: Op, type_: Type, *operands: Value, **fields: Any) -> Value | None:
        """A new term, before `place`. None if it is not defined on these types."""
        name = f"lapack.{name}"
        if not result_type(name, type_value(type_), *(type_value(each.type) for each in operands), *fields.values()):
            return None
        attributes = {key: write(value, PART if key == "part" else None, None) for key, value in fields.items()}
        op = self.program.make(name, list(operands), attributes, type_)
        op.origins = place.origins
        self.edits.before[place].append(op)
        self.terms.append(op)
        return op.results[0]

    def replace(self, old: Value, name: str, *operands: Value, **fields: Any) -> bool:
        assert old.op
        if new := self.term(name, old.op, old.type, *operands, **fields):
            self.edits.values[old] = new
        return new is not None

    def is_call(self, op: Op | None, routine: str, **options: str) -> bool:
        return bool(op and op in self.calls and is_call(op, routine, options))

    def trsm(self, op: Op) -> None:
        for part, transposed, right in product(PART.words, (0, 1), (0, 1)) if "trsm" in target(op) else ():
            if self.is_call(op, "trsm", **trsm_options(part, transposed, right)):
                self.replace(op.results[0], "trsm", *op.operands, part=part, transposed=transposed, right=right)
                return

    def triangular_solve(self, op: Op) -> None:
        left, lower, unit = (field_of(op, name) == "true" for name in ("left_side", "lower", "unit_diagonal"))
        part, transposed = "unit_" * unit + ("lower" if lower else "upper"), field_of(op, "transpose_a")
        if len(op.attributes) == 4:
            name = "solve" if left else "solve_right"
            self.replace(op.results[0], name, *op.operands, part=part, transposed=int(transposed != "NO_TRANSPOSE"))

    def factorization(self, select: Op) -> None:
        (result,) = select.results
        factor = idioms.masked_below(result)
        call = idioms.unless_failed(factor, "EQ") if self.calls else source(factor, "cholesky")
        if call and (self.is_call(call, "potrf", uplo="L") or is_plain_lower(call)):
            self.replace(result, "cholesky", *call.operands)
        elif (call := idioms.unless_failed(result, "GE")) and self.is_call(call, "getrf"):
            self.lu(result, call)

    def lu(self, result: Value, call: Op) -> None:
        if self.replace(result, "lu", *call.operands):
            self.replaced.add(call)

    def pivots(self, subtraction: Op) -> None:
        """Reads `rows - 1`, by which JAX turns the row numbers of `getrf`, which start at 1, into pivots."""
        rows, one = subtraction.operands
        call = source(rows, "custom_call")
        if call and call in self.replaced and rows is call.results[1] and idioms.number(one) == 1:
            self.replace(subtraction.results[0], "pivots", *call.operands)

    def loop(self, op: Op) -> None:
        if sum(bool(self.uses[each]) for each in op.results) <= 1 and (found := pivot_loop(op, self.analysis.callee)):
            result = op.results[found.position]
            if self.uses[result] and self.replace(result, "permutation", found.pivots):
                self.loops[result.type] = found
                self.replaced.add(op)

    def only_branch(self, case: Op) -> None:
        """Inlines a `case` of one branch. JAX takes a diagonal inside one, where no rule could match it."""
        *ops, end = case.regions[0][0].ops
        self.edits.replace(case, ops, end.operands)

    def is_on_diagonal(self, op: Op) -> bool:
        """Whether a gather or a scatter is at `[..., i, i]`, for each `i`."""
        axes = tuple(range(len(op.operands[0].type.shape)))
        is_by_pairs = idioms.dimension_numbers(op) == (axes[:-2], axes[-2:], (), (), axes[-2:], 1)
        return is_by_pairs and all(map(idioms.is_diagonal_indices, self.sources(op.operands[1])))

    def sources(self, value: Value, depth: int = 16) -> list[Value]:
        """The values that flow into this one through calls and cases. A gradient passes indices so."""
        op, function, found = value.op, value.block.parent, []
        if op and (body := self.analysis.callee.get(op, op if source(value, "case") else None)):
            ends = [block.ops[-1].operands for region in body.regions for block in region]
            found = [end[op.results.index(value)] for end in ends] if len(ends) == 1 else []
        elif not op and function in self.analysis.calls and self.analysis.symbols.is_closed(function):
            is_entry = value.block is function.regions[0][0]
            found = [call.operands[value.block.args.index(value)] for call in self.analysis.calls[function] if is_entry]
        return [last for each in found for last in self.sources(each, depth - 1)] if found and depth else [value]

    def diagonal(self, op: Op) -> None:
        x, (result, *_) = op.operands[0], op.results
        if op.name == "stablehlo.gather":
            self.replace(result, "diagonal", x)
            return
        is_sum = len(op.operands) == 3 and str(idioms.number(x)) == "0.0" and idioms.adds(op)
        if is_sum and (spread := self.term("diag", op, x.type, op.operands[2])):
            total = self.program.make("stablehlo.add", [x, spread], {}, x.type)  # 0.0 + -0.0 is 0.0
            total.origins = op.origins
            self.edits.replace(op, [total], total.results)

    def permuted_before(self, solve: Op) -> None:
        """Reads `solve(a, rearrange(x[p]))` as `solve(a, permute(p, rearrange(x)))`."""
        b = solve.operands[1]
        top, steps = rearranged(b)
        if not (gather := source(top, "gather")) or not (found := taken_along(gather)):
            return
        if keeps_rows(steps, found[1], rows_of(b), found[0], b):
            x = self.replay(steps, gather.operands[0], solve)
            solve.operands[1] = self.term("permute", solve, b.type, found[0], x, transposed=0) or b

    def permuted_after(self, gather: Op) -> None:
        """Reads `rearrange(solve(a, b))[argsort(p)]` as `rearrange` of a transposed `permute(p, solve(a, b))`."""
        x, steps = rearranged(gather.operands[0])
        found = taken_along(gather) if x.op and x.op.name == "lapack.trsm" else None
        p = idioms.argsorted(found[0]) if found and keeps_rows(steps, rows_of(x), found[1], found[0], x) else None
        if p and (permuted := self.term("permute", gather, x.type, p, x, transposed=1)):
            self.edits.values[gather.results[0]] = self.replay(steps, permuted, gather)

    def replay(self, steps: list[Op], value: Value, place: Op) -> Value:
        """Applies copies of these one-operand ops to another value, before `place`."""
        for step in steps:
            self.edits.before[place].append(copy := copy_of(step, [value]))
            (value,) = copy.results
        return value

    def sweep(self) -> None:
        """Removes the ops that only the replaced ones needed."""
        ops, pure = walk(self.program.root), set(self.ops)
        uses, gone = use_counts(self.program.root), set()
        for op in filter(pure.__contains__, reversed(ops)):
            was_needed = any(map(self.uses.get, op.results)) and not any(map(uses.get, op.results))
            if was_needed and (not op.traits.role or not op.regions or op in self.replaced):
                gone.add(op)
                uses.subtract(use_counts(op))
        for block in blocks_of(self.program.root) if gone else ():
            block.ops = [op for op in block.ops if op not in gone]


def is_plain_lower(cholesky: Op) -> bool:
    return list(cholesky.attributes) == ["lower"] and field_of(cholesky, "lower") == "true"


def target(op: Op) -> str:
    return str(op.attributes.get("call_target_name"))
