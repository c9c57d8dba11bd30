"""Asks Z3, within a budget that does not depend on the machine."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import z3

from eggfold.rules.model import Term
from eggfold.verify.validate.logic import DEFINITIONS, Condition, formula_of, is_known

WORK_A_SECOND = 300_000  # a tenth of what Z3 does, so that the clock only stops work that Z3 fails to count
AS_BITS = ("simplify", "propagate-values", "solve-eqs", "fpa2bv", "simplify", "bit-blast", "smt")
AS_INTEGERS = 2  # of Z3's `smt.bv.solver`
INTEGER_WORK = 200_000  # where that succeeds at all, it does so at once


class Model(NamedTuple):
    found: z3.ModelRef

    def __getitem__(self, term: Condition) -> Term:
        term = defined(formula_of(term)).translate(self.found.ctx)
        return self.found.eval(term, model_completion=True).translate(z3.main_ctx())

    def holds(self, condition: Condition) -> bool:
        return condition if isinstance(condition, bool) else z3.is_true(self[condition])


class GaveUp(Exception):
    """Z3 found neither a model nor that there is none."""


def defined(formula: Term) -> Term:
    return z3.substitute_funs(formula, *((each.function, each.body) for each in DEFINITIONS.values()))


def costly_in(formula: Term) -> Iterator[Term]:
    """By Z3's C interface, as its Python objects are slow to make."""
    context, pending, seen = formula.ctx_ref(), [formula.ast], {formula.ast.value}
    functions = {each.function.ast.value for each in DEFINITIONS.values()}
    while pending:
        if z3.Z3_get_app_decl(context, term := pending.pop()).value in functions:
            yield z3.z3._to_expr_ref(term, formula.ctx)
        for at in range(z3.Z3_get_app_num_args(context, term)):
            if (operand := z3.Z3_get_app_arg(context, term, at)).value not in seen:
                seen.add(operand.value)
                pending.append(operand)


def attempts(formula: Term) -> Iterator[tuple[Term, bool]]:
    """Formulas that hold wherever this one does, easiest first, and whether to solve each over the integers.

    Costly ops are first any functions, then exact where an operand is constant or repeated, and then all exact.
    """
    swapped, exact, divides = [], [], False
    for term in costly_in(formula):
        definition, operands = DEFINITIONS[term.decl().name()], term.children()
        swapped += [term == definition.function(*operands[::-1])] if definition.commutative else []
        if any(map(is_known, operands)) or len({each.get_id() for each in operands}) < len(operands):
            exact.append(term == z3.substitute_vars(definition.body, *operands))
            divides |= z3.is_bv(operands[-1])
    if not (whole := defined(formula)).eq(formula):
        yield z3.And(formula, *swapped), False
    if divides and is_on_integers(whole := z3.simplify(whole)):  # the circuit of a division is hard on Z3
        yield whole, True
    if exact:
        yield z3.And(formula, *swapped, *exact), False
    yield whole, False


def is_on_integers(formula: Term) -> bool:
    goal = z3.Goal()
    goal.add(formula)
    return bool(z3.Probe("is-qfbv")(goal))


class Solver:
    """`work` is in Z3's own units."""

    def __init__(self, work: int) -> None:
        self.work, self.deadline = work, time.monotonic() + work / WORK_A_SECOND

    def model(self, condition: Condition, share: float = 1) -> Model | None:
        """Values under which it holds, or None if there are none. Raises `GaveUp` after that share of the work left."""
        if condition is False or z3.is_false(formula := z3.simplify(formula_of(condition))):
            return None
        floor, pending = self.work * (1 - share), list(attempts(formula))
        while pending:
            attempt, as_integers = pending.pop(0)
            work = (self.work - floor) * (0.6 if pending else 1)
            answer, model = self.check(attempt, min(work / 4, INTEGER_WORK) if as_integers else work, as_integers)
            if answer == z3.unsat or (model and model.holds(formula)):
                return model
        raise GaveUp("Z3 gave up")

    def check(self, formula: Term, work: float, as_integers: bool) -> tuple[z3.CheckSatResult, Model | None]:
        if work < 1 or (seconds := self.deadline - time.monotonic()) <= 0:
            return z3.unknown, None
        context = z3.Context()  # what Z3 did before would steer its search
        if as_integers:
            solver = z3.SimpleSolver(ctx=context)
            solver.set("smt.bv.solver", AS_INTEGERS)
        else:
            solver = z3.Then(*AS_BITS, ctx=context).solver()
        solver.set(rlimit=int(work), timeout=int(1000 * seconds) + 1, ctrl_c=False)  # Z3 would swallow it
        solver.add(formula.translate(context))
        answer = solver.check()
        self.work -= dict(iter(solver.statistics())).get("rlimit count", 0)
        return answer, Model(solver.model()) if answer == z3.sat else None
