"""Asks Z3 so that the answer depends on the question alone, and not on the machine or on earlier questions."""

from collections.abc import Callable

import z3

from eggfold.rules.model import Term

EFFORT = 60_000_000  # the most for one question, in Z3's own count of work


class Solver:
    """A Z3 solver in a context of its own.

    Z3 orders terms by ids that depend on all that their context has held, and that order steers its search. In a shared
    context, the work of one proof can thus vary tenfold. `new` makes the solver, from its context.
    """

    def __init__(self, effort: int, *formulas: Term, new: Callable[..., z3.Solver] = z3.Solver) -> None:
        self.context = z3.Context()
        self.z3 = new(ctx=self.context)
        self.z3.set(rlimit=effort)
        self.add(*formulas)

    def own(self, formula: Term) -> Term:
        return z3.BoolSort().cast(formula).translate(self.context)

    def add(self, *formulas: Term) -> None:
        self.z3.add(*map(self.own, formulas))

    def check(self, *assumptions: Term) -> z3.CheckSatResult:
        return self.z3.check(*map(self.own, assumptions))

    def model(self) -> z3.ModelRef:
        return self.z3.model().translate(z3.main_ctx())


def for_polynomials(ctx: z3.Context) -> z3.Solver:
    """Settles at once some equations in real numbers on which the default solver searches without end."""
    return z3.Tactic("qfnra-nlsat", ctx).solver()


def is_unsatisfiable(effort: int, *formulas: Term) -> bool:
    """False also if Z3 gives up."""
    return bool(Solver(effort, *formulas, new=z3.SimpleSolver).check() == z3.unsat)
