"""Delta debugging: make long runs of cuts, then shorter ones, and keep each smaller module that shows the fault."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from iree.compiler import ir

from eggfold.ir.analysis.validity import first_fault
from eggfold.ir.errors import InputError
from eggfold.ir.io.lower import lower
from eggfold.ir.io.text import print_module, verified
from eggfold.ir.model import Program, blocks_of, walk
from eggfold.verify.reduce import cuts
from eggfold.verify.reduce.faults import Command, Fault, NoFault
from eggfold.verify.reduce.stand_ins import PREFERENCES, NoStandIn, mend

EMPTY = b'"builtin.module"() ({\n^bb0:\n}) : () -> ()\n'
# A round ends at the first of these groups that gets anywhere, so the later cuts meet a module that is small already.
STAGES: Sequence[Sequence[cuts.Cuts]] = (
    (cuts.symbols, cuts.results, cuts.ops, cuts.branches, cuts.jumps, cuts.bodies, cuts.carried_values, cuts.arguments),
    (cuts.endings, cuts.attributes),
)
# Another version of MLIR may read only generic form, and a fault may lie in the locations.
FORMS = [{"generic": generic, "debuginfo": debuginfo} for debuginfo in (False, True) for generic in (False, True)]

Progress = Callable[[int, int], None]  # is told the lines of the smallest module yet, and how many have been tried


@dataclass(frozen=True, slots=True)
class Reduced:
    source: bytes
    fault: Fault


def reduce(source: bytes, name: str, command: Command, progress: Progress = lambda lines, tried: None) -> Reduced:
    """Raises `InputError` if the module shows no fault."""
    program = command.read(source, name)
    try:
        fault = command.fault_on(source)
    except NoFault as outcome:
        raise InputError(f"{name}: error: it shows no fault: {outcome}") from None
    with suppress(NoFault):  # this run also shows how long the command takes to start
        if command.fault_on(EMPTY) == fault and fault.kind == "fails":
            raise InputError(f"--pass: error: the command fails even on an empty module, with {fault.report}")
    for form in FORMS:
        reduction = Reduction(command, fault, form, progress)
        if reduction.accepts(printed(program, form)):
            reduction.run()
            # The tests on the way were quick ones.
            for smaller in reversed(reduction.accepted):
                with suppress(NoFault):
                    if (shown := command.fault_on(smaller)) == fault:
                        return Reduced(smaller, shown)
    raise InputError(
        f"{name}: error: the fault goes once the module is parsed and printed again, so it cannot be reduced. "
        f"It may come by chance, or lie in the file's spelling:\n{fault.report}"
    )


def printed(program: Program, form: dict[str, bool]) -> bytes:
    return program.spell(print_module(verified(lower(program), program.name), **form)).encode()


def size_of(program: Program, source: bytes) -> tuple[int, ...]:
    """An op without operands counts half, so that a constant in place of an op is progress."""
    ops, blocks = walk(program.root), blocks_of(program.root)
    values = sum(len(op.results) + len(op.uses()) for op in ops) + sum(len(block.args) for block in blocks)
    return len(blocks) + sum(2 if op.uses() else 1 for op in ops), values, len(source)


@dataclass
class Reduction:
    command: Command
    fault: Fault
    form: dict[str, bool]
    progress: Progress
    accepted: list[bytes] = field(default_factory=list)
    size: tuple[int, ...] = ()
    tried: set[int] = field(default_factory=set)  # hashes

    def current(self) -> Program:
        return self.command.read(self.accepted[-1], "<input>")

    def run(self) -> None:
        while any(sum(map(self.sweep, stage)) for stage in STAGES):
            pass

    def sweep(self, kind: cuts.Cuts) -> bool:
        """From the end, so that uses go before their definitions."""
        before, length = len(self.accepted), self.count(kind)
        while length:
            end = self.count(kind)
            while end > 0:
                start = max(end - length, 0)
                made = any(map(self.accepts, self.candidates(kind, start, end)))
                end = min(start, self.count(kind)) if made else start
            length //= 2
        return len(self.accepted) > before

    def count(self, kind: cuts.Cuts) -> int:
        with (program := self.current()).inside():
            return sum(1 for _ in kind(program))

    def candidates(self, kind: cuts.Cuts, start: int, end: int) -> Iterator[bytes]:
        for preference in PREFERENCES if end - start == 1 else PREFERENCES[:2]:
            program, source, had_choice = self.current(), b"", True
            with program.inside(), suppress(NoStandIn, InputError, ir.MLIRError):
                for cut in reversed(list(kind(program))[start:end]):
                    cut()
                had_choice = mend(program, preference)
                source = printed(program, self.form)
            if source:
                yield source
            if not had_choice:
                return

    def accepts(self, source: bytes) -> bool:
        if hash(source) in self.tried:
            return False
        self.tried.add(hash(source))
        self.progress((self.accepted or [source])[-1].count(b"\n"), len(self.tried))
        with suppress(InputError, NoFault):
            with (program := self.command.read(source, "<input>")).inside():
                size = size_of(program, source)
                is_progress = not self.accepted or (size < self.size and not first_fault(program))
            if is_progress and self.command.fault_on(source, like=self.fault) == self.fault:
                self.accepted.append(source)
                self.size = size
                return True
        return False
