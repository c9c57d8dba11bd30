"""One program in; a verified module and a report out."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from iree.compiler import ir
from pydantic import BaseModel, ConfigDict

from eggfold.extract.cost import CostModel, flop_count
from eggfold.extract.memory import peak_memory
from eggfold.extract.score import score, timings
from eggfold.ir.analysis.counts import count
from eggfold.ir.analysis.symbols import is_symbol, name_of
from eggfold.ir.editing.snapshot import Snapshot
from eggfold.ir.entries import validated
from eggfold.ir.io.text import print_module
from eggfold.ir.model import Program
from eggfold.ir.process import working
from eggfold.options import OptionFields, Settings
from eggfold.passes.schedule import TOPICS
from eggfold.pipeline import Run
from eggfold.round import Observer
from eggfold.runs import Outcome, best_modules, run_on, warnings_of
from eggfold.setup import Setup
from eggfold.statistics import Counts, LongestPath, Report


class Options(OptionFields, BaseModel):
    """Each field is the option of `eggfold opt` with the same name."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


@dataclass(frozen=True)
class Result:
    module: ir.Module
    report: Report
    _program: Program = field(repr=False)
    alternatives: tuple["Result", ...] = ()
    """With `best`, the next cheapest programs."""

    @cached_property
    def text(self) -> str:
        return self.print()

    def print(self, *, generic: bool = False, debuginfo: bool = False) -> str:
        return self._program.spell(print_module(self.module, generic=generic, debuginfo=debuginfo))


def optimize(source: Any, options: Options | None = None, **settings: Any) -> Result:
    """Optimize MLIR: text, bytecode, or a module of any package's bindings, which is left as it is.

    Keywords are fields of `Options`. Raises `InputError` for bad input.
    """
    setup = Setup.of(validated({**dict(options or ()), **settings}, Settings, "options"))
    with working():
        return optimize_program(setup.program_of(source), setup)


def counts_of(program: Program, cost: CostModel) -> Counts:
    return Counts(**count(program), cost=score(program, cost).cost)


def optimize_program(program: Program, setup: Setup, observer: Observer | None = None) -> Result:
    run = run_on(program, setup, observer)
    first, *others = (result_of(run, module) for module in best_modules(run))
    return replace(first, alternatives=tuple(others))


def result_of(run: Run, module: ir.Module) -> Result:
    with run.program.inside():
        counts = before_and_after(run, lambda program: counts_of(program, run.round.cost))
        return Result(module, report_of(run, *counts), run.program)


def before_and_after(run: Run, measure: Callable[[Program], Outcome]) -> tuple[Outcome, Outcome]:
    result = Snapshot(run.program.root)
    run.input.restore()
    before = measure(run.program)
    result.restore()
    return before, measure(run.program)


def flops_of(program: Program) -> float:
    return score(program, flop_count().for_one_run()).cost


def peaks_of(run: Run) -> tuple[int, int]:
    return before_and_after(run, lambda program: peak_memory(program, run.round.room.new))


def longest_path(program: Program, cost: CostModel) -> LongestPath | None:
    if not (found := timings(program, cost)):
        return None
    function, timing = max(found.items(), key=lambda each: each[1].bound())
    ops, paths = timing.longest(), timing.paths
    return LongestPath(
        function=name_of(function) if is_symbol(function) else function.name,
        length=sum(timing.tasks[op].delay for op in ops),
        per_tile=paths.per_tile(timing.tasks) if paths.tiles < math.inf else None,
        ops=[op.name for op in ops],
    )


def report_of(run: Run, before: Counts, after: Counts) -> Report:
    tally, record, passes, cost = run.tally, run.tally.record, run.round.passes.enabled, run.round.cost
    rules = [rule for rule in run.round.rule_set.rules if rule.file != "core.egg" or not rule.built_in]
    matches = {rule.full_name: 0 for rule in rules}
    for rule in rules:
        matches[rule.full_name] += record.matches[rule]
    matches |= {f"{topic}/{name}": tally.applied[name] for name, topic in TOPICS.items() if name in passes}
    old, new = before_and_after(run, partial(longest_path, cost=cost)) if cost.file.path else (None, None)
    return Report(
        before=before,
        after=after,
        cost_model=cost.name,
        cost_unit=cost.unit,
        flops=before_and_after(run, flops_of) if cost.unit else None,
        peak_memory=peaks_of(run) if run.round.room.is_bounded else None,
        longest_path=(old, new) if old and new else None,
        matches=matches,
        nodes=record.nodes,
        classes=record.classes,
        growth=record.growth,
        rounds=tally.rounds,
        optimistic_rounds=record.optimistic_rounds,
        stop_reason=record.reason,
        backed_off=[rule.full_name for rule in record.backed_off],
        extraction_gap=tally.gap,
        seconds=tally.seconds,
        warnings=warnings_of([run]),
    )
