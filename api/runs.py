"""A run of the optimizer, with its input and its output checked."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from iree.compiler import ir

from eggfold.engine.classes import Contradiction
from eggfold.ir.analysis.validity import first_fault
from eggfold.ir.errors import InputError, InternalError
from eggfold.ir.io.lift import place
from eggfold.ir.io.lower import lower
from eggfold.ir.model import Program, walk
from eggfold.pipeline import Run, run_rounds
from eggfold.ranking import cheapest_programs
from eggfold.round import Observer
from eggfold.rules.language.idle_entries import idle_entries
from eggfold.rules.language.rule import Rule
from eggfold.setup import Setup

Outcome = TypeVar("Outcome")


def check_input(program: Program) -> None:
    if fault := first_fault(program):
        raise InputError(f"{place(fault[0], program.name)}: error: {fault[1]}")


def blaming_rules(attempt: Callable[[bool], Outcome]) -> Outcome:
    """Runs `attempt`. On a contradiction, runs it again with rules traced, which is slow, to name those at fault."""
    with suppress(Contradiction):
        return attempt(False)
    try:
        return attempt(True)
    except Contradiction as contradiction:
        raise contradiction.as_error() from None


def run_on(program: Program, setup: Setup, observer: Observer | None = None) -> Run:
    with program.inside():
        check_input(program)
        setup.check_cost(program)
        setup.check_definitions(program)
        return blaming_rules(partial(run_rounds, program, setup, observer or Observer()))


def best_modules(run: Run) -> Iterator[ir.Module]:
    """Yields the `best` modules, cheapest first, and leaves the run's program in the state of each as it is yielded."""
    if run.setup.options.best == 1:
        yield verified_module(run)
        return
    with run.program.inside():
        states = cheapest_programs(run, run.setup.options.best)
    for state in states:
        state.snapshot.restore()
        yield verified_module(run)


def verified_module(run: Run) -> ir.Module:
    try:
        with run.program.inside(), run.tally.phase("build and verify"):
            module = lower(run.program)
            module.operation.verify()
            fault = found[1] if (found := first_fault(run.program)) else None
    except ir.MLIRError as error:
        fault = next((each.message for each in error.error_diagnostics), str(error))
    if fault is None:
        return module
    builders = run.tally.builders
    suspects = [(op, rule) for op in walk(run.program.root) for rule in builders.get(op, ()) if not rule.built_in]
    rules = [rule for op, rule in suspects if f"'{op.name}'" in fault] or [rule for _, rule in suspects]
    rules = rules or [rule for rule in run.tally.record.matches if not rule.built_in]
    if rules:
        names = " or ".join(f"'{rule.name}'" for rule in dict.fromkeys(rules))
        raise rules[0].error(f"the rule {names} builds an invalid op: {fault}")
    if run.setup.options.dialects:
        files = " or ".join(map(str, run.setup.options.dialects))
        raise InputError(f"{files}: error: the result is not valid, so the table may not match its dialect: {fault}")
    raise InternalError(f"the optimized program is not valid: {fault}")


def idle_in_all(runs: Sequence[Run]) -> list[str]:
    found = []
    for run in runs:
        with run.program.inside():
            found.append(idle_entries(run.setup.tables, run.input.ops, foreign=run.setup.options.foreign))
    return [each for each in found[0] if all(each in others for others in found)]


def warnings_of(runs: Sequence[Run]) -> list[str]:
    """Warnings about the user's tables and rules, and the limits reached. `--split-input-file` gives several runs."""

    def is_idle(rule: Rule) -> bool:
        return not (rule.built_in or any(record.matches[rule] or rule in record.barred for record in records))

    records = [run.tally.record for run in runs]
    notes = [
        (rule, f"never matched; `eggfold explain --rule {rule.name}` says why")
        for rule in runs[0].round.rule_set.rules
        if is_idle(rule)
    ]
    notes += [(rule, "kept growing, and was backed off") for record in records for rule in record.backed_off]
    setup = runs[0].setup
    given = (rule for file in setup.files for rule in file.rules if not rule.built_in)
    notes += [(rule, "runs only under --fast-math") for rule in given if rule.fast_math > setup.options.fast_math]
    warnings = idle_in_all(runs) if setup.tables.of_users else []
    warnings += [f"{rule.file}:{rule.line}: warning: the rule '{rule.name}' {note}" for rule, note in notes]
    stops = [record.reason for record in records if record.reason != "saturated"]
    warnings += [f"warning: stopped at the {stop}; the result is correct, but may be less optimized" for stop in stops]
    return list(dict.fromkeys(warnings))
