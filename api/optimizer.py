"""One program in; a verified module and a report out."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from iree.compiler import ir

from eggfold.engine.classes import Contradiction
from eggfold.extract.cost import flop_count
from eggfold.extract.score import score
from eggfold.ir.analysis.counts import count
from eggfold.ir.analysis.validity import first_fault
from eggfold.ir.errors import InputError, InternalError
from eggfold.ir.files import validated
from eggfold.ir.io.lift import place
from eggfold.ir.io.lower import lower
from eggfold.ir.io.text import print_module
from eggfold.ir.model import Program, walk
from eggfold.ir.snapshot import Snapshot
from eggfold.ir.working import working
from eggfold.options import Options
from eggfold.pipeline import Observer, Run
from eggfold.setup import Setup
from eggfold.statistics import NEVER_MATCHED, Counts, Report

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Result:
    module: ir.Module
    report: Report
    _program: Program = field(repr=False)

    @cached_property
    def text(self) -> str:
        return self.print()

    def print(self, *, generic: bool = False, debuginfo: bool = False) -> str:
        return self._program.spell(print_module(self.module, generic=generic, debuginfo=debuginfo))


def optimize(source: Any, options: Options | None = None, **settings: Any) -> Result:
    """Optimize MLIR: text, bytecode, or a module of any package's bindings, which is left as it is.

    Keywords are fields of `Options`. Raises `InputError` for bad input.
    """
    setup = Setup.of(validated({**dict(options or ()), **settings}, Options, "options"))
    with working():
        return optimize_program(setup.program_of(source), setup)


def counts_of(program: Program, setup: Setup) -> Counts:
    return Counts(**count(program), cost=score(program, setup.cost).cost)


def check_input(program: Program) -> None:
    if fault := first_fault(program):
        raise InputError(f"{place(fault[0], program.name)}: error: {fault[1]}")


def blaming_rules(attempt: Callable[[bool], Outcome]) -> Outcome:
    """Tracing rules is slow, so it is on only for a second attempt, to name those that led to a contradiction."""
    with suppress(Contradiction):
        return attempt(False)
    try:
        return attempt(True)
    except Contradiction as contradiction:
        raise contradiction.as_error() from None


def optimize_program(program: Program, setup: Setup, observer: Observer | None = None, traced: bool = False) -> Result:
    def attempt(retracing: bool) -> Run:
        run = Run(program, setup, observer, traced or retracing)
        try:
            run.optimize(setup.cost, setup.options.extractor)
        except Contradiction:
            run.input.restore()
            raise
        return run

    with program.inside():
        check_input(program)
        setup.check_cost(program)
        before = counts_of(program, setup)
        run = blaming_rules(attempt)
        return Result(verified_module(run), report_of(run, before, counts_of(program, setup)), program)


def verified_module(run: Run) -> ir.Module:
    try:
        with run.phase("build and verify"):
            module = lower(run.program)
            module.operation.verify()
            fault = found[1] if (found := first_fault(run.program)) else None
    except ir.MLIRError as error:
        fault = next((each.message for each in error.error_diagnostics), str(error))
    if fault is None:
        return module
    suspects = [(op, rule) for op in walk(run.program.root) for rule in run.builders.get(op, ()) if not rule.built_in]
    rules = [rule for op, rule in suspects if f"'{op.name}'" in fault] or [rule for _, rule in suspects]
    rules = rules or [rule for rule in run.record.matches if not rule.built_in]
    if rules:
        names = " or ".join(f"'{rule.name}'" for rule in dict.fromkeys(rules))
        raise rules[0].error(f"the rule {names} builds an invalid op: {fault}")
    if run.options.dialects:
        files = " or ".join(map(str, run.options.dialects))
        raise InputError(f"{files}: error: the result is not valid, so the table may not match its dialect: {fault}")
    raise InternalError(f"the optimized program is not valid: {fault}")


def flops_of(run: Run) -> tuple[float, float]:
    result = Snapshot(run.program.root)
    run.input.restore()
    before = score(run.program, flop_count()).cost
    result.restore()
    return before, score(run.program, flop_count()).cost


def report_of(run: Run, before: Counts, after: Counts) -> Report:
    record, rules = run.record, [rule for rule in run.rule_set.rules if rule.file != "core.egg" or not rule.built_in]
    matches = {rule.full_name: 0 for rule in rules}
    for rule in rules:
        matches[rule.full_name] += record.matches[rule]
    idle = [rule for rule in rules if not (rule.built_in or record.matches[rule] or rule in record.barred)]
    warnings = [f"{rule.file}:{rule.line}: warning: the rule '{rule.name}' {NEVER_MATCHED}" for rule in idle]
    warnings += [
        f"{r.file}:{r.line}: warning: the rule '{r.name}' kept growing, and was backed off" for r in record.backed_off
    ]
    if record.reason != "saturated":
        warnings.append(f"warning: stopped at the {record.reason}; the result is correct, but may be less optimized")
    return Report(
        before=before,
        after=after,
        cost_model=run.cost.name,
        cost_unit=run.cost.unit,
        flops=flops_of(run) if run.cost.unit else None,
        matches=matches,
        nodes=record.nodes,
        classes=record.classes,
        growth=record.growth,
        rounds=run.rounds,
        optimistic_rounds=record.optimistic_rounds,
        stop_reason=record.reason,
        backed_off=[rule.full_name for rule in record.backed_off],
        extraction_gap=run.gap,
        seconds=run.seconds,
        warnings=warnings,
    )
