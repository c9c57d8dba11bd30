"""Extraction by tree cost, as egg and egglog do it: a shared node is paid for at each use."""

from decimal import MAX_EMAX, Context, Decimal, localcontext

from eggfold.extract.solvers.problem import Choice, Option, Problem, bottom_up
from eggfold.ir.graphs import component_numbers


def tree(problem: Problem) -> Choice:
    """An option for each reachable class that has a finite term."""
    component = component_numbers(problem.roots, problem.children)
    costs: dict[int, Decimal] = {}
    choice: Choice = {}

    def price(option: Option) -> tuple[int, Decimal]:
        # Going by component keeps the answer exact under negative costs, except on cycles.
        return component[option.eclass], sum((costs[child] for child in option.children), Decimal(option.cost))

    # Tree cost can double at each level: a float overflows, and an exact integer takes quadratic memory.
    with localcontext(Context(prec=38, Emax=MAX_EMAX)):
        for option, (_, cost) in bottom_up({eclass: problem.options[eclass] for eclass in component}, price):
            choice[option.eclass] = option
            costs[option.eclass] = cost
    return choice
