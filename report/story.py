"""What changed and why, in the user's terms: their lines, their names, the rules, and the flops."""

from collections.abc import Iterator
from math import fsum, inf

from eggfold.extract.cost import flop_count
from eggfold.extract.score import score
from eggfold.ir.model import Op, Program, Value
from eggfold.optimizer import result_of
from eggfold.ranking import cheapest_programs
from eggfold.report.changes import Change, History, Version, changes
from eggfold.report.expressions import ExpressionWriter
from eggfold.report.hotspots import costliest_lines
from eggfold.report.sources import span_of
from eggfold.report.why.steps import by
from eggfold.runs import run_on, verified_module
from eggfold.setup import Setup
from eggfold.units import size, work

MOST_CHANGES = 12
MOST_LINES = 4  # of each kind, for one change
MOST_STEPS = 40
SMALLEST_SHARE = 0.01  # of the largest saving


def story(program: Program, names: dict[Value, str], setup: Setup, rank: int | None = None) -> list[str]:
    """The lines that explain the result, or the program with this `rank` among the `best` cheapest."""
    with program.inside():
        history, flops = History(program, setup.cost), score(program, flop_count()).cost
        run = run_on(program, setup, history)
        if rank is not None:
            cheapest_programs(run, setup.options.best)[: rank + 1][-1].snapshot.restore()
        report = result_of(run, verified_module(run)).report
        history.rules |= run.tally.builders
        assert history.first  # a run has at least one round
        before, after, final = report.before.cost, report.after.cost, Version(program, setup.cost)
        lines = list(costliest_lines(history, history.first, final))
        lines += [""] if lines else []
        if after == before:
            advice = "" if setup.options.fast_math else " Fast math is off, so floats were not regrouped."
            if report.peak_memory and run.round.room.cap < inf:
                advice += f" Some form needs too much memory beside the input's {size(report.peak_memory[0])}."
            return [*lines, f"{program.name}: nothing changed: no form is clearly cheaper than {work(flops)}.{advice}"]
        label, spell = "estimated time" if report.cost_unit else "cost", report.spell_cost
        left = score(program, flop_count()).cost
        lines.append(f"{program.name}: {work(flops)} → {work(left)}, {label} {spell(before)} → {spell(after)}")
        if report.peak_memory and any(report.peak_memory):
            lines.append(f"estimated peak memory {' → '.join(map(size, report.peak_memory))}")
        return [*lines, *report.warnings, *ChangeWriter(history, history.first, final, names).tell()]


class ChangeWriter:
    def __init__(self, history: History, before: Version, after: Version, names: dict[Value, str]) -> None:
        self.history, self.before, self.after = history, before, after
        self.file, self.spans = history.program.name, {op: span_of(op) for op in before.operands}
        self.expressions = ExpressionWriter(before, after, self.spans, names)

    def totals(self, change: Change, old: dict[Op, float], new: dict[Op, float]) -> tuple[float, float]:
        return fsum(old[op] for op in change.old), fsum(new[op] for op in change.new)

    def saving(self, change: Change) -> float:
        old, new = self.totals(change, self.before.costs, self.after.costs)
        return old - new

    def tell(self) -> Iterator[str]:
        found = sorted(changes(self.before, self.after), key=self.saving, reverse=True)
        least = SMALLEST_SHARE * max(map(self.saving, found), default=0)
        told = [change for change in found if abs(self.saving(change)) >= least][:MOST_CHANGES]
        for change in told:
            yield from ("", *self.paragraph(change))
        if rest := len(found) - len(told):
            yield from ("", f"{rest} smaller change{' is' if rest == 1 else 's are'} not shown.")
        if not found:
            yield "No value is computed in another way: what went was unused, or was passed on needlessly."

    def paragraph(self, change: Change) -> Iterator[str]:
        ops = [*(old.op for old, _ in change.replaced if old.op), *change.old]
        spans = list({span[:2]: span for span in map(self.spans.get, ops) if span}.values())
        flops = " → ".join(map(work, self.totals(change, self.before.flops, self.after.flops)))
        yield f"{spans[0].place(self.file) if spans else self.file}: {flops}"
        for span in sorted(spans[:MOST_LINES]):
            if source := span.source():
                label = f"line {span.line}" if span.file == spans[0].file else span.place(self.file)
                yield f"  {label}: {source}"
        self.expressions.forget()
        yield from (f"  {self.sentence(old, new)}" for old, new in change.replaced[:MOST_LINES])
        if rest := change.replaced[MOST_LINES:]:
            yield f"  and {len(rest)} more, which share work with these"
        steps = [f"{name} = {text}" for name, text in self.expressions.steps.values()]
        steps += [f"{name} is {self.meaning(value)}" for value, name in self.expressions.made_up.items()]
        yield from (f"  where {step}" for step in steps[:MOST_STEPS])
        if len(steps) > MOST_STEPS:
            yield f"  and {len(steps) - MOST_STEPS} more steps"
        if change.old != change.new:
            rules = [rule for op in (*change.old, *change.new) for rule in self.history.rules.get(op, ())]
            yield f"  {by(rules)}"

    def meaning(self, value: Value) -> str:
        span = self.spans.get(value.op or value.block.parent)
        source = value.op.name.rpartition(".")[2] if value.op else "argument"
        return f"the {source}{f' at {span.place(self.file)}' if span else ''}, a {value.type.text}"

    def sentence(self, old: Value, new: Value) -> str:
        before, after, expressions = self.before, self.after, self.expressions
        if old is new:
            return f"`{expressions.say(old, before, opened=True)}` left its loop"
        was = expressions.say(old, before, opened=True)
        if old.op and new.op in before.operands and new.op and new.op.name == old.op.name:
            return f"`{was}` was computed twice, and now only once"
        now = expressions.say(new, after)
        sentence = f"`{was}` became `{now}`" if now != was else f"`{was}` is computed by other ops"
        loops = before.loops.get(old.op or old.block.parent, 0)
        outside = [op for op in after.only_here([new], before) if after.loops[op] < loops and after.flops[op]]
        return (
            f"{sentence}, with `{expressions.say(outside[0].results[0], after)}` outside the loop"
            if outside
            else sentence
        )
