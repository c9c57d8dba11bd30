"""Whether one module may stand in for another: a search for calls that tell them apart, and then for a proof."""

import copy
import math
import random
from dataclasses import dataclass, field, replace
from itertools import cycle, islice

import hypothesis

from eggfold.ir.hooks import hooks
from eggfold.ir.model import Program, walk
from eggfold.rules.language.expansion import expanded
from eggfold.verify.check import runtime
from eggfold.verify.check.arrays import Style
from eggfold.verify.check.inputs import MAX_CALLS, Entry, Inputs, Scenario
from eggfold.verify.check.interface import interface_change, unexplained_change
from eggfold.verify.check.runs import STEPS, Judgement, entries_of, judge
from eggfold.verify.check.verdict import Verdict, different, only_tested, unknown
from eggfold.verify.choices import Seeded, strategy
from eggfold.verify.interpret.arithmetic import REAL, ROUNDED, Arithmetic
from eggfold.verify.interpret.interpreter import Interpreter
from eggfold.verify.interpret.stablehlo.steps import work_of
from eggfold.verify.interpret.values import OutOfSteps, Unsupported
from eggfold.verify.searching import smallest

EXAMPLES = 200
QUICK_STEPS = 5_000
ATTEMPTS = 20  # more, for a function of which no call has been compared
# Work on tensors is counted in elements made. A term of a product counts twice, or a hundredth under fast math.
MOST_WORK = 1 << 28  # in one call; a larger program goes to the runtime
WORK = 1 << 28  # in all calls, unless that leaves fewer of them than there are styles


def check(
    before: Program,
    after: Program,
    *,
    examples: int = EXAMPLES,
    seed: int = 0,
    fast_math: bool = False,
    prove: bool = False,
) -> Verdict:
    """With `prove`, Z3 works longer, and "same" short of a proof for all inputs becomes "unknown"."""
    verdict = judged(before, after, examples, seed, fast_math, prove)
    if verdict.outcome == "same" and not verdict.reach:
        verdict = only_tested(verdict, "Z3 is asked only of modules that the interpreter runs")
    if prove and verdict.outcome == "same" and verdict.reach != "proved":
        return replace(verdict, outcome="unknown")
    return verdict


def judged(before: Program, after: Program, examples: int, seed: int, fast_math: bool, prove: bool) -> Verdict:
    if change := interface_change(before, after):
        return different(change)
    for dialect in hooks("check").values():
        if dialect.suits(before):
            verdict: Verdict = dialect.check(before, after, examples=examples, seed=seed)
            return verdict
    with expanded(before), expanded(after):
        return by_running(before, after, examples, seed, fast_math, prove)


def by_running(before: Program, after: Program, examples: int, seed: int, fast_math: bool, prove: bool) -> Verdict:
    try:
        if (work := max(work_in(before, fast_math), work_in(after, fast_math))) > MOST_WORK:
            raise Unsupported("this much work on tensors")
        search = Search(Interpreter(before), Interpreter(after), STEPS, REAL if fast_math else ROUNDED)
    except Unsupported as error:
        if runtime.suits(before) or runtime.suits(after):
            return runtime.check(before, after, examples=examples, seed=seed, fast_math=fast_math)
        return unknown(str(error))
    if not search.inputs.entries and not (search.before.initializers or search.before.public_globals):
        return unknown("BEFORE has no public function to call")
    # Hypothesis does not nest. Inside a user's own property, it is their program that shrinks.
    explore = search.at_random if hypothesis.currently_in_test_context() else search.with_shrinking
    if work * examples * search.inputs.most > WORK:
        explore, examples = search.in_each_style, min(examples, max(WORK // work // search.inputs.most, len(Style)))
    if report := explore(random.Random(seed), examples) or search.left_out(random.Random(seed)):
        return different(f"{report}\nrepeat with --seed {seed}")
    from eggfold.verify.check.proof import with_solver  # Z3 takes a while to import

    return with_solver(search.verdict(), before, after, search.inputs, search.arithmetic, thorough=prove)


def work_in(program: Program, fast_math: bool) -> int:
    with program.inside():
        return sum(
            made + math.ceil(terms * (0.01 if fast_math else 2)) for made, terms in map(work_of, walk(program.root))
        )


def quick_check(
    before: Program, after: Program, rng: random.Random, sequences: int, arithmetic: Arithmetic = ROUNDED
) -> Verdict:
    """For fuzzing: no shrinking, and fewer steps. Raises `Unsupported` if it cannot run a module."""
    if change := interface_change(before, after):
        return different(change)
    with expanded(before), expanded(after):
        search = Search(Interpreter(before), Interpreter(after), QUICK_STEPS, arithmetic)
        report = search.at_random(rng, sequences)
        return different(report) if report else search.verdict()


@dataclass
class Search:
    before: Interpreter
    after: Interpreter
    steps: int
    arithmetic: Arithmetic
    judgements: list[Judgement] = field(default_factory=list)

    def __post_init__(self) -> None:
        sides = self.before, self.after
        self.before.share_outside(self.after)
        self.after.share_outside(self.before)
        # Without state, a call of a program on tensors says all that a sequence would.
        most = 1 if any(side.has_tensors for side in sides) and not any(side.globals for side in sides) else MAX_CALLS
        constants = self.before.constants + self.after.constants
        self.inputs = Inputs(entries_of(self.before), constants, finite=self.arithmetic.is_real, most=most)

    def difference(self, scenario: Scenario) -> str | None:
        self.judgements.append(judge(self.before, self.after, scenario, self.inputs, self.steps, self.arithmetic))
        return self.judgements[-1].difference

    def at_random(self, rng: random.Random, sequences: int) -> str | None:
        reports = (self.difference(self.inputs.scenario(Seeded(rng))) for _ in range(sequences))
        return next(filter(None, reports), None)

    def in_each_style(self, rng: random.Random, sequences: int) -> str | None:
        """Takes the styles of tensors in turn. With few sequences, drawing them at random would miss some."""
        for style in islice(cycle(Style), sequences):
            entries = rng.sample(self.inputs.entries, len(self.inputs.entries)) * min(self.inputs.most, 2)
            if report := self.difference(Scenario([self.inputs.call(Seeded(rng), each, style) for each in entries])):
                return report
        return None

    def with_shrinking(self, rng: random.Random, sequences: int) -> str | None:
        """Hypothesis draws more slowly than most programs run, so it starts only once there is something to find."""
        again, drawn = copy.copy(rng), (self.inputs.scenario(Seeded(rng)) for _ in range(sequences))
        if not (found := next(filter(self.difference, drawn), None)):
            return None
        found = smallest(strategy(self.inputs.scenario), lambda x: bool(self.difference(x)), again, sequences) or found
        for call in found.calls:  # Hypothesis may not have come upon the difference
            fewer = replace(found, calls=[each for each in found.calls if each is not call])
            found = fewer if fewer.calls and self.difference(fewer) else found
        return self.difference(found)

    def seen(self) -> set[str]:
        return {name for each in self.judgements for name in each.compared}

    def unseen(self) -> list[Entry]:
        seen = self.seen()
        return [entry for entry in self.inputs.entries if entry.name not in seen]

    def left_out(self, rng: random.Random) -> str | None:
        """Call each function that chance, or the faults of other calls, have kept from being compared."""
        for entry in self.unseen():
            for world in range(ATTEMPTS):
                if report := self.difference(Scenario([self.inputs.call(Seeded(rng), entry)], world)):
                    return report
                if self.judgements[-1].compared:
                    break
        return None

    def verdict(self) -> Verdict:
        doubts = (each.doubt for each in self.judgements if each.doubt)
        if doubt := next(doubts, None) or unexplained_change(self.before.program, self.after.program):
            return unknown(doubt)
        compared = sum(bool(each.compared) for each in self.judgements)
        if not compared:
            stop = self.judgements[0].stop
            cause = "ran out of steps" if isinstance(stop, OutOfSteps) else f"had undefined behaviour ({stop})"
            return unknown(f"nothing was compared: BEFORE never finished a call; at first it {cause}", vacuous=True)
        cut_short = {name for each in self.judgements for name in each.cut_short} - self.seen()
        for name in (*(f"@{entry.name}" for entry in self.unseen()), *sorted(cut_short)):
            return unknown(f"{name} was not compared: BEFORE never finished a call of it", vacuous=True)
        shares = f"{self.before.coverage():.0%} of the ops of BEFORE and {self.after.coverage():.0%} of AFTER"
        return Verdict("same", f"no difference found in {compared} sequences of calls, which reached {shares}")
