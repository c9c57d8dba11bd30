"""Running a user's command on a module, and naming what goes wrong."""

import os
import random
import re
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from eggfold.ir.errors import InputError
from eggfold.ir.model import Program
from eggfold.verify.check.equivalence import check, quick_check, work_in
from eggfold.verify.check.interface import interface_change
from eggfold.verify.check.verdict import Verdict
from eggfold.verify.interpret.arithmetic import REAL, ROUNDED
from eggfold.verify.interpret.values import Unsupported

Reader = Callable[[bytes, str], Program]  # from a source, and its name for messages

QUICK_SEQUENCES = 60
QUICK_WORK = 1 << 20  # on tensors, in one call
QUICK_SECONDS = 0.5  # the least that a quick test waits for a command
PATIENCE = 5  # times as long as the slowest run that ended
COMPLAINT = re.compile(r"(?:assert|unreachable|error\b).*", re.IGNORECASE)
PARTICULARS = re.compile(r"[%@^][\w$.#-]+|0x\w+|\d+")  # of a complaint: they change as the module does
SHOWN = 1000  # characters of a command's messages


@dataclass(frozen=True, slots=True)
class Fault:
    """Two are equal if they seem to have one cause, so that a reduction does not drift to another."""

    kind: str
    mark: str = ""
    report: str = field(default="", compare=False)


class NoFault(Exception):
    """The message says what happened instead."""


@dataclass
class Command:
    """It reads a module from standard input, and writes one to standard output."""

    words: Sequence[str]
    read: Reader
    timeout: float
    fast_math: bool = False
    seed: int = 0
    slowest: float = 0.0  # seconds
    quick_check_suffices: bool = False

    def fault_on(self, source: bytes, *, like: Fault | None = None) -> Fault:
        """Raises `NoFault`. With `like`, this is a quick test for that fault alone, which may be wrong."""
        patience = max(QUICK_SECONDS, PATIENCE * self.slowest) if like and like.kind == "hangs" else self.timeout
        try:
            done = self.run(source, min(patience, self.timeout))
        except subprocess.TimeoutExpired:
            return Fault("hangs", report=f"no result in {self.timeout:g} s")
        if done.returncode:
            return failure(done.returncode, done.stderr.decode(errors="replace"))
        if like and like.kind != "miscompiles":
            raise NoFault("the command succeeds")
        if not done.stdout.strip():
            raise NoFault("the command succeeds, and writes no module to standard output")
        try:
            before, after = self.read(source, "<input>"), self.read(done.stdout, "<output>")
        except InputError as error:
            raise NoFault(f"the command succeeds, but its output cannot be read:\n{error}") from None
        verdict = self.compare(before, after, quickly=like is not None)
        if verdict.outcome != "different":
            raise NoFault(verdict.message)
        mark = "interface" if interface_change(before, after) else "behaviour"
        return Fault("miscompiles", mark, verdict.message.removeprefix("different\n"))

    def compare(self, before: Program, after: Program, *, quickly: bool) -> Verdict:
        """A few random calls are tried first. Once they have shown the fault, they are all that a module gets."""
        if quickly and max(work_in(each, self.fast_math) for each in (before, after)) < QUICK_WORK:
            with suppress(Unsupported):
                rng, arithmetic = random.Random(self.seed), REAL if self.fast_math else ROUNDED
                verdict = quick_check(before, after, rng, QUICK_SEQUENCES, arithmetic)
                self.quick_check_suffices |= verdict.outcome == "different"
                if self.quick_check_suffices:
                    return verdict
        return check(before, after, seed=self.seed, fast_math=self.fast_math)

    def run(self, source: bytes, seconds: float) -> subprocess.CompletedProcess[bytes]:
        start, pipe = time.monotonic(), subprocess.PIPE
        environment = {"LLVM_DISABLE_SYMBOLIZATION": "1", **os.environ}  # naming a crash's frames takes seconds
        try:
            process = subprocess.Popen(
                self.words, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=True
            )
        except OSError as error:
            raise InputError(f"--pass: error: cannot run '{self.words[0]}': {error.strerror}") from None
        with process:
            try:
                output, messages = process.communicate(source, seconds)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # with all that it started
        self.slowest = max(self.slowest, time.monotonic() - start)
        return subprocess.CompletedProcess(self.words, process.returncode, output, messages)


def failure(status: int, messages: str) -> Fault:
    complaint = found[0] if (found := COMPLAINT.search(messages)) else ""
    how = f"exit status {status}" if status > 0 else f"signal {-status} ({signal.strsignal(-status)})"
    report = f"{how}\n{messages[:SHOWN]}".strip()
    return Fault("fails" if status > 0 else "crashes", f"{status} {PARTICULARS.sub('', complaint)}", report)
