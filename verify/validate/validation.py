"""Proves that one module may stand in for another, or finds calls on which it does not.

First each public function is compared from any state that meets an invariant, which proves it for all sequences of
calls. If that fails, the state may be one that no calls reach, so short sequences from the initial state are searched.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

import z3

from eggfold.ir.model import Program
from eggfold.verify.interpret.values import Unsupported
from eggfold.verify.validate.buffers import Write
from eggfold.verify.validate.comparison import Comparison
from eggfold.verify.validate.control import trips_bound
from eggfold.verify.validate.execution import recursion_bound
from eggfold.verify.validate.globals import starting_globals
from eggfold.verify.validate.invariant import Invariant
from eggfold.verify.validate.logic import Condition, TooLarge, Unmodelled, all_of, any_of
from eggfold.verify.validate.module import Module
from eggfold.verify.validate.run import Outside, Run
from eggfold.verify.validate.solving import GaveUp, Solver
from eggfold.verify.validate.witness import Witness, preferences, witness_in


@dataclass(frozen=True, slots=True)
class Effort:
    work: int  # in Z3's units
    steps: int  # ops followed in one module, over all of its public functions
    trips: tuple[int, ...]  # each is tried if a call can meet the one before it
    calls: int  # in a sequence from the initial state


QUICK = Effort(work=3_000_000, steps=2_500, trips=(4,), calls=3)
THOROUGH = Effort(work=40_000_000, steps=20_000, trips=(4, 16, 64), calls=5)
TOO_LONG = "a function never returns within the bound on loops and recursion"


@dataclass(frozen=True, slots=True)
class Finding:
    """What validation found. If every field is empty, it is a proof for all inputs."""

    bounds: Sequence[str] = ()  # within which the proof holds
    obstacle: str | None = None  # why there is no proof
    witness: Witness | None = None  # which is only a suspicion until it has been run


def validate(before: Program, after: Program, effort: Effort, *, exact: bool = True) -> Finding:
    """The two must have the same public symbols. Unless `exact`, floats that differ are no witness."""
    try:
        modules = Module(before, is_before=True), Module(after, is_before=False)
    except (Unmodelled, Unsupported) as error:
        return Finding(obstacle=str(error))
    modules[0].sealed = modules[1].sealed = modules[0].unexplained_functions() & modules[1].unexplained_functions()
    validation = Validation(modules, effort, effort.trips[0], Solver(effort.work), exact)
    best = validation.finding()
    for trips in effort.trips[1:]:
        if not validation.is_cut(best):
            break
        finding = (validation := replace(validation, trips=trips)).finding()
        best = best if finding.obstacle and not best.obstacle else finding
        best = replace(best, witness=finding.witness or best.witness)
    return best


@dataclass
class Validation:
    modules: Sequence[Module]
    effort: Effort
    trips: int
    solver: Solver
    exact: bool
    steps: list[int] = field(default_factory=list)  # left, for each module

    def finding(self) -> Finding:
        try:
            return self.attempt()
        except TooLarge as error:
            fewer_may_do = error.has_bounds and self.trips == self.effort.trips[0]
            return replace(self, trips=1).finding() if fewer_may_do else Finding(obstacle=str(error))
        except (Unmodelled, Unsupported, GaveUp) as error:
            return Finding(obstacle=str(error))
        except z3.Z3Exception:  # nothing has verified a foreign module
            return Finding(obstacle="no model of these types")

    def attempt(self) -> Finding:
        start = self.start(replayable=False)
        invariant = Invariant([run.globals for run in start.runs])
        calls = [self.call_from_any_state(start, invariant, entry) for entry in self.modules[0].entries]
        finding = self.settle(start, calls, invariant)
        if self.can_show and self.is_cut(finding) and not finding.witness:  # AFTER may never end where BEFORE does
            with suppress(GaveUp, Unmodelled):
                if any(self.solver.model(invariant.given(call, call.overruns)) for call in (start, *calls)):
                    return replace(finding, witness=self.search(1, lambda call: call.overruns).witness)
        return finding

    def settle(self, start: Comparison, calls: Sequence[Comparison], invariant: Invariant) -> Finding:
        obstacle = "no model of the rounding that fast math allows"
        try:
            invariant.find(start, calls, self.solver, share=0.5)
            if not any(self.solver.model(invariant.given(call, call.differs), 0.7) for call in (start, *calls)):
                return self.proof([start, *calls], invariant.given)
        except (GaveUp, TooLarge) as error:
            obstacle = str(error)
        if not self.can_show:
            return Finding(obstacle=obstacle)
        has_state = any(f"@{name}" in run.written for call in calls for run in call.runs for name in run.state)
        return self.search(self.effort.calls if has_state else 1, lambda call: call.differs)

    @property
    def can_show(self) -> bool:
        return self.exact or not any(module.rounds for module in self.modules)

    def is_cut(self, finding: Finding) -> bool:
        """Whether a call can meet the bound on loops and recursion."""
        cuts = {trips_bound(self.trips), recursion_bound(self.trips), TOO_LONG}
        return not cuts.isdisjoint([*finding.bounds, finding.obstacle])

    def compare(self, runs: Sequence[Run], entry: str | None, picked: Condition = True) -> Comparison:
        comparison = Comparison(self.modules, runs, entry, picked)
        self.steps = [run.steps for run in runs]
        return comparison

    def start(self, *, replayable: bool) -> Comparison:
        outside = Outside("start", replayable)
        sides = starting_globals([module.globals for module in self.modules], outside)
        return self.compare([Run(outside, each, self.trips, self.effort.steps) for each in sides], None)

    def call_from_any_state(self, start: Comparison, invariant: Invariant, entry: str) -> Comparison:
        outside, runs = Outside(f"@{entry}", replayable=False), []
        for side, earlier in enumerate(start.runs):
            own, state = {name: replace(each) for name, each in earlier.globals.items()}, invariant.state(side)
            for name, contents in state.items():
                own[name].contents = Write(True, contents(0))
            runs.append(Run(outside, own, self.trips, self.steps[side], state))
        return self.compare(runs, entry)

    def may_hold(self, condition: Condition) -> bool:
        try:
            return self.solver.model(condition, share=0.4) is not None
        except GaveUp:
            return True

    def proof(self, calls: Sequence[Comparison], given: Callable[[Comparison, Condition], Condition]) -> Finding:
        """Once no difference is left, this names the bounds that a call can meet."""
        for gap in (gap for call in calls for run in call.runs for gap in run.gaps):
            return Finding(obstacle=gap)
        bounds = [bound for call in calls for bound in call.assumed]
        for call in calls:
            cuts = [(bound, cut) for run in call.runs for bound, cut in run.bounds.items()]
            met = [bound for bound, cut in cuts if self.may_hold(given(call, all_of(call.defined, cut)))]
            if met and not self.may_hold(given(call, call.followed)):
                return Finding(obstacle=TOO_LONG if self.is_cut(Finding(met)) else f"Z3 follows only {met[0]}")
            bounds += met
        return Finding(list(dict.fromkeys(bounds)))

    def sequences(self) -> Iterator[list[Comparison]]:
        """From the initial state: the initializers, and then for each step a call of whichever function Z3 picks."""
        start, entries = self.start(replayable=True), self.modules[0].entries
        yield [start]
        for step in range(self.effort.calls if entries else 0):
            calls = []
            for at, entry in enumerate(entries):
                outside = Outside(f"call {step} of @{entry}", replayable=True)
                runs = [Run(outside, run.globals, self.trips, self.steps[side]) for side, run in enumerate(start.runs)]
                calls.append(self.compare(runs, entry, len(entries) == 1 or z3.BitVec(f"call {step}", 32) == at))
            yield calls

    def search(self, length: int, wanted: Callable[[Comparison], Condition]) -> Finding:
        steps: list[list[Comparison]] = []
        try:
            for latest in islice(self.sequences(), length + 1):
                earlier = (any_of(*(all_of(call.picked, call.goes_on) for call in step)) for step in steps)
                condition = all_of(*earlier, any_of(*(all_of(call.picked, wanted(call)) for call in latest)))
                if witness := self.witness(condition, [call for step in (*steps, latest) for call in step]):
                    return Finding(obstacle="the interpreter cannot confirm what Z3 found", witness=witness)
                steps.append(latest)
        except (GaveUp, TooLarge) as error:
            if len(steps) < 2:
                return Finding(obstacle=str(error))
        calls, count = [call for step in steps for call in step], len(steps) - 1
        finding = self.proof(calls, lambda call, condition: condition)
        limits = {
            f"sequences of at most {count} call{'s' * (count > 1)}": length > 1,
            "external functions that return, with no callbacks and no writes to memory": any(
                run.events for call in calls for run in call.runs
            ),
            "pointer arguments to the start of 64 bytes": any(
                not each.element for call in calls for each in call.given.values()
            ),
            "weak symbols that are all replaced or all kept": any(module.has_weak for module in self.modules),
            "inputs that are not poison": True,
        }
        bounds = [*(limit for limit, applies in limits.items() if applies), *finding.bounds]
        return finding if finding.obstacle else Finding(bounds)

    def witness(self, condition: Condition, calls: Sequence[Comparison]) -> Witness | None:
        if not (model := self.solver.model(condition)):
            return None
        spare = Solver(QUICK.work // 4)
        for wish in preferences(calls):
            with suppress(GaveUp):
                if better := model if model.holds(wish) else spare.model(all_of(condition, wish), share=0.5):
                    model, condition = better, all_of(condition, wish)
        return witness_in(model, [call for call in calls if model.holds(call.picked)])
