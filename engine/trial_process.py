"""A child process that holds a copy of an e-graph, and takes each step first.

egglog cannot be stopped inside a step, and aborts when memory runs out. One step of a user's rule may need any amount
of either, so the real e-graph takes only the steps that the copy has survived.
"""

import os
import pickle
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

from eggfold.engine.native import bindings, fill, table_sizes

Change = str | dict[str, str]  # a command, or what to fill relations with
LONGEST_ALARM = 1e8  # seconds; the timer takes no infinity
SHARE = 1 / 4  # of the time that is left, for one step: it is taken twice, and other rules come after it


class Trial(NamedTuple):
    """One request to the child: the changes that it has not yet seen, the step to try, and its limits."""

    backlog: list[Change]
    command: str
    seconds: float
    memory: int


class TrialProcess:
    """The parent's handle on the child, which is started when it is first needed."""

    def __init__(self) -> None:
        self.journal: list[Change] = []  # all that the real e-graph was told
        self.process: subprocess.Popen[bytes] | None = None
        self.told = 0

    def attempt(self, command: str, deadline: float, memory: int) -> dict[str, int]:
        """Runs the command on the copy, and gives the size of each table after it. Raises TimeoutError or MemoryError.

        The caller must then either run it on the real e-graph too, or call `stop`.
        """
        self.process = self.process or subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        assert self.process.stdin and self.process.stdout
        trial = Trial(self.journal[self.told :], command, deadline - time.monotonic(), memory)
        self.told = len(self.journal) + 1
        try:
            pickle.dump(tuple(trial), self.process.stdin)
            self.process.stdin.flush()
            return dict(pickle.load(self.process.stdout))
        except (EOFError, OSError):
            status = self.process.wait()
            self.stop()
            if status == -signal.SIGALRM:
                raise TimeoutError from None
            if status in (-signal.SIGABRT, -signal.SIGKILL, -signal.SIGSEGV):
                raise MemoryError from None
            raise ChildProcessError(f"the process that tries rules ended with status {status}") from None

    def stop(self) -> None:
        """Kills the child. The next attempt starts a new copy from the journal."""
        if self.process:
            with suppress(OSError), self.process:
                self.process.kill()
        self.process, self.told = None, 0


def alarm(seconds: float) -> None:
    """Ends this process after so long, even in the middle of a step, and even if the parent is gone."""
    signal.setitimer(signal.ITIMER_REAL, min(max(seconds, 1e-3), LONGEST_ALARM))


def serve() -> None:
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    inherited, hard = resource.getrlimit(resource.RLIMIT_DATA)
    egraph = bindings.EGraph()
    while True:
        trial = Trial(*pickle.load(sys.stdin.buffer))
        deadline = time.monotonic() + trial.seconds
        memory = trial.memory if inherited == resource.RLIM_INFINITY else min(trial.memory, inherited)
        resource.setrlimit(resource.RLIMIT_DATA, (memory, hard))
        alarm(trial.seconds)
        try:
            for change in trial.backlog:
                if isinstance(change, str):
                    egraph.run_program(*egraph.parse_program(change))
                else:
                    fill(egraph, change)
            alarm((deadline - time.monotonic()) * SHARE)
            egraph.run_program(*egraph.parse_program(trial.command))
        except MemoryError:
            os.abort()
        except BaseException:  # a mistake in a rule, or a panic: the real e-graph will meet it too, and report it
            pass
        signal.setitimer(signal.ITIMER_REAL, 0)
        pickle.dump(table_sizes(egraph), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()
