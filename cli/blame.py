"""Checks a result against its input and, on a difference, finds the rule that made it."""

from bisect import bisect_left
from dataclasses import replace

from eggfold.ir.errors import InputError
from eggfold.ir.io.lift import lift
from eggfold.optimizer import Result, optimize_program
from eggfold.setup import Setup
from eggfold.verify.check.equivalence import check
from eggfold.verify.check.verdict import Verdict


def compare(result: Result, setup: Setup) -> Verdict:
    name = result._program.name
    before, after = (lift(module, setup.tables, name) for module in (result._program.module, result.module))
    return check(before, after, fast_math=setup.options.fast_math)


def check_result(result: Result, setup: Setup) -> Verdict:
    verdict = compare(result, setup)
    if verdict.outcome != "different":
        return verdict
    # Users' rules come last, so the first rule whose arrival breaks the program is theirs if it can be.
    rules = [rule for rule in setup.rules if result.report.matches[rule.full_name]]

    def breaks(count: int) -> bool:
        fewer = replace(setup, rules=tuple(rules[:count]))
        try:
            again = optimize_program(lift(result._program.module, setup.tables, result._program.name), fewer)
        except InputError:
            return True
        return any(compare(each, setup).outcome == "different" for each in (again, *again.alternatives))

    count = bisect_left(range(len(rules)), True, key=breaks)
    if count:
        guilty = rules[count - 1]
        blame = f"{guilty.file}:{guilty.line}: error: the rule '{guilty.name}' changes what the program does"
    else:
        blame = "error: it differs with no rule at all, so the fault is in a dialect table or in eggfold"
    return replace(verdict, message=f"{verdict.message}\n{blame}")
