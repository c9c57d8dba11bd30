"""The check for modules of Neura kernels: the same results and the same final memory, whichever form each is in."""

import random
from collections import Counter
from dataclasses import dataclass

from iree.compiler import ir

from eggfold.dialects.neura.payloads import Cells, embedded
from eggfold.dialects.neura.sweeps import Broken, Kernel, compile_kernel
from eggfold.ir.model import Op, Program, walk
from eggfold.ir.schema import Function
from eggfold.verify.check.inputs import Inputs, show
from eggfold.verify.check.verdict import Verdict, different, unknown
from eggfold.verify.choices import Seeded
from eggfold.verify.interpret.machine import arbitrary, digest
from eggfold.verify.interpret.scalars import is_scalar, literal
from eggfold.verify.interpret.symbols import is_private, symbols_of
from eggfold.verify.interpret.values import Datum, Undefined, Unsupported, mention, modelling, refines

LIMITS = (1_000, 50_000, 1_000_000)  # sweeps in one run; the next is tried if most runs need more
SWEEPS_PER_EXAMPLE = 200  # long runs count as several examples
HEADROOM = 10  # AFTER may take this many times the sweeps of BEFORE
SPACING = 1 << 40  # between buffers that do not overlap
POOL = 61  # distinct values of one type in memory


def suits(program: Program) -> bool:
    return any(name.startswith("neura.") for name in program.examples)


def check(before: Program, after: Program, *, examples: int, seed: int) -> Verdict:
    rng, runs, theirs = random.Random(seed), 0, symbols_of(after)
    doubts = []
    for name, function in symbols_of(before).items():
        if not any(function.regions) or is_private(function):
            continue
        if not isinstance(function.traits.role, Function):
            doubts.append(unknown(f"no model of {mention(function, before.name)} beside Neura kernels"))
            continue
        try:
            endings = Pair(name, (before, function), (after, theirs[name])).search(rng, examples)
        except Difference as difference:
            return different(f"{difference}\nrepeat with --seed {seed}")
        except (Unsupported, Broken) as error:
            doubts.append(unknown(f"BEFORE is not a valid graph: {error}" if isinstance(error, Broken) else str(error)))
            continue
        runs += endings["same"]
        if not endings["same"]:
            cause = f"in BEFORE, every run of @{name} was {' or '.join(endings)}"
            doubts.append(unknown(f"nothing was compared: {cause}", vacuous=True))
    if doubts or not runs:
        return doubts[0] if doubts else unknown("BEFORE has no public function to call")
    return Verdict("same", f"no difference found in {runs} run{'s' * (runs > 1)}")


class Difference(Exception):
    pass


@dataclass(slots=True)
class World:
    """What memory holds before a kernel runs. It has no bounds, as a kernel does not state them."""

    seed: int
    inputs: Inputs
    pools: dict[str, list[Datum]]

    def initial(self, address: int, type_: str) -> Datum:
        if type_ not in self.pools:
            choices = Seeded(random.Random(digest(self.seed, type_)))
            self.pools[type_] = [self.draw(choices, type_) for _ in range(POOL)]
        return self.pools[type_][hash((address, self.seed)) % POOL]

    def draw(self, choices: Seeded, type_: str) -> Datum:
        """Only some worlds have edge values, as one NaN hides every later term of a sum."""
        if not is_scalar(type_):
            return choices.below(8) * SPACING + choices.below(4)
        return self.inputs.value(choices, type_) if self.seed % 2 else arbitrary(type_, choices.below(1 << 80))


class Memory(Cells):
    def __init__(self, world: World) -> None:
        self.world = world

    def __missing__(self, key: tuple[int, str]) -> Datum:
        value = self[key] = self.world.initial(*key)
        return value


class Pair:
    def __init__(self, name: str, before: tuple[Program, Op], after: tuple[Program, Op]) -> None:
        self.name, self.places = name, [(function, program.name) for program, function in (before, after)]
        self.parameters = [argument.type.text for argument in before[1].regions[0][0].args]
        self.constants: list[Datum] = []
        self.before = self.compiled(*before)
        try:
            self.after = self.compiled(*after)
        except Broken as error:
            raise Difference(f"AFTER is not a valid graph: {error}") from None
        self.inputs = Inputs((), self.constants)

    def compiled(self, program: Program, function: Op) -> Kernel:
        with program.inside(), modelling(function, program.name):
            attributes = (attribute for op in walk(function) for attribute in embedded(op).values())
            numbers = (each for each in attributes if isinstance(each, ir.IntegerAttr | ir.FloatAttr))
            self.constants += [literal(str(number), str(number.type)) for number in numbers]
            return compile_kernel(function, program.name)

    def search(self, rng: random.Random, examples: int) -> Counter[str]:
        """Runs both kernels on random inputs, and counts how the runs ended. Raises `Difference`."""
        total = Counter[str]()
        for limit in LIMITS:
            endings, budget = Counter[str](), examples * SWEEPS_PER_EXAMPLE
            while endings.total() < examples and budget > 0:
                ending, sweeps = self.compare(Seeded(rng), World(rng.getrandbits(32), self.inputs, {}), limit)
                endings[ending] += 1
                budget -= sweeps
            total += endings
            if endings["unfinished"] <= endings["same"] or (total["same"] and limit > LIMITS[0]):
                break
        return total

    def arguments(self, choices: Seeded) -> list[Datum]:
        """Draws the arguments of one run. Either no two buffers overlap, or all do."""
        overlap = choices.chance(30)
        return [
            self.inputs.value(choices, type_)
            if is_scalar(type_)
            else (SPACING + choices.below(3) if overlap else SPACING * position)
            for position, type_ in enumerate(self.parameters, 1)
        ]

    def compare(self, choices: Seeded, world: World, limit: int) -> tuple[str, int]:
        arguments, old_cells, new_cells = self.arguments(choices), Memory(world), Memory(world)

        def difference(old: str, new: str) -> Difference:
            call = f"{self.name}({', '.join(map(describe, arguments, self.parameters))})"
            return Difference(f"calls:\n  {call}\nBEFORE {old}\nAFTER  {new}")

        try:
            with modelling(*self.places[0]):
                old, sweeps = self.before(old_cells, arguments, limit)
        except Undefined:
            return "undefined", 1
        if old is None:
            return "unfinished", sweeps
        try:
            with modelling(*self.places[1]):
                new, _ = self.after(new_cells, arguments, HEADROOM * (sweeps + LIMITS[0]))
        except (Undefined, Broken) as error:
            kind = "is not a valid graph" if isinstance(error, Broken) else "has undefined behaviour"
            raise difference(f"returns {old}", f"{kind}: {error}") from None
        if not refines(old, new):
            raise difference(f"returns {old}", "runs out of steps" if new is None else f"returns {new}")
        for key in sorted(old_cells.keys() | new_cells.keys()):
            if not refines(old_cells[key], new_cells[key]):
                where = describe(key[0], "")
                raise difference(
                    *(f"leaves {describe(cells[key], key[1])} at {where}" for cells in (old_cells, new_cells))
                )
        return "same", sweeps


def describe(value: Datum, type_: str) -> str:
    if is_scalar(type_):
        return show(value, type_)
    buffer = (value + SPACING // 2) // SPACING
    return f"<buffer {buffer}>[{value - buffer * SPACING}]"
