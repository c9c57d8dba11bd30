"""Whether one module may stand in for another: a search for calls that tell them apart."""

import random
from dataclasses import dataclass, field

import hypothesis

from eggfold.ir import schema
from eggfold.ir.hooks import hooks
from eggfold.ir.model import Program
from eggfold.verify.check import runtime
from eggfold.verify.check.inputs import Inputs, Scenario
from eggfold.verify.check.runs import STEPS, Judgement, entries_of, judge
from eggfold.verify.check.verdict import Verdict, different, unknown
from eggfold.verify.choices import Seeded, strategy
from eggfold.verify.interpret.interpreter import Interpreter, is_global, symbols_of
from eggfold.verify.interpret.opaque import is_private
from eggfold.verify.interpret.values import OutOfSteps, Unsupported
from eggfold.verify.searching import smallest

EXAMPLES = 200
QUICK_STEPS = 5_000


def check(before: Program, after: Program, *, examples: int = EXAMPLES, seed: int = 0) -> Verdict:
    if change := interface_change(before, after):
        return different(change)
    for dialect in hooks("check").values():
        if dialect.suits(before):
            verdict: Verdict = dialect.check(before, after, examples=examples, seed=seed)
            return verdict
    try:
        search = Search(Interpreter(before), Interpreter(after), STEPS)
    except Unsupported as error:
        if runtime.suits(before) or runtime.suits(after):
            return runtime.check(before, after, examples=examples, seed=seed)
        return unknown(str(error))
    if not search.inputs.entries and not (search.before.initializers or search.before.public_globals):
        return unknown("BEFORE has no public function to call")
    # Hypothesis does not nest. Inside a user's own property, it is their program that shrinks.
    explore = search.at_random if hypothesis.currently_in_test_context() else search.with_shrinking
    if report := explore(random.Random(seed), examples):
        return different(f"{report}\nrepeat with --seed {seed}")
    return search.verdict()


def find_difference(before: Program, after: Program, rng: random.Random, sequences: int) -> str | None:
    """A quick search for fuzzing: no shrinking, and fewer steps. Raises `Unsupported` if it cannot run a module."""
    change = interface_change(before, after)
    return change or Search(Interpreter(before), Interpreter(after), QUICK_STEPS).at_random(rng, sequences)


def interface(program: Program) -> dict[str, str]:
    """The type of each public symbol that the module defines."""
    types = {}
    with program.inside():
        for name, op in symbols_of(program).items():
            role = op.traits.role
            if isinstance(role, schema.Function) and any(op.regions) and not is_private(op):
                types[name] = f"a function {op.attributes.get(role.type)}"
            elif is_global(op) and not is_private(op):
                role = role if isinstance(role, schema.Global) else schema.Global()
                if op.dialect != "llvm" or role.initial in op.attributes or any(op.regions):
                    types[name] = f"a global {op.attributes.get(role.type)}"
    return types


def interface_change(before: Program, after: Program) -> str | None:
    new = interface(after)
    for name, old in interface(before).items():
        if new.get(name) != old:
            return f"public @{name} is {old} in BEFORE, and {new.get(name, 'private or missing')} in AFTER"
    return None


@dataclass
class Search:
    before: Interpreter
    after: Interpreter
    steps: int
    judgements: list[Judgement] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.inputs = Inputs(entries_of(self.before), self.before.constants + self.after.constants)

    def difference(self, scenario: Scenario) -> str | None:
        self.judgements.append(judge(self.before, self.after, scenario, self.steps))
        return self.judgements[-1].difference

    def at_random(self, rng: random.Random, sequences: int) -> str | None:
        reports = (self.difference(self.inputs.scenario(Seeded(rng))) for _ in range(sequences))
        return next(filter(None, reports), None)

    def with_shrinking(self, rng: random.Random, sequences: int) -> str | None:
        scenario = smallest(
            strategy(self.inputs.scenario), lambda scenario: bool(self.difference(scenario)), rng, sequences
        )
        return self.difference(scenario) if scenario else None

    def verdict(self) -> Verdict:
        if doubt := next((each.doubt for each in self.judgements if each.doubt), None):
            return unknown(doubt)
        compared = sum(each.compared > 0 for each in self.judgements)
        if not compared:
            stop = self.judgements[0].stop
            cause = "ran out of steps" if isinstance(stop, OutOfSteps) else f"had undefined behaviour ({stop})"
            return unknown(f"nothing was compared: BEFORE never finished a call; at first it {cause}", vacuous=True)
        shares = f"{self.before.coverage():.0%} of the ops of BEFORE and {self.after.coverage():.0%} of AFTER"
        return Verdict("same", f"no difference found in {compared} sequences of calls, which reached {shares}")
