"""Progress on a terminal, and the first e-graph of a run for those who asked to see it."""

import sys
import time
from typing import TYPE_CHECKING, Self

from eggfold.engine.classes import Classes, Reader
from eggfold.extract.emit.placement import Placer
from eggfold.extract.plan import candidates
from eggfold.extract.solvers.choose import choose
from eggfold.extract.solvers.graph import Graph, Solution
from eggfold.ir.model import Op, Program
from eggfold.round import Observer
from eggfold.setup import Setup

if TYPE_CHECKING:
    from eggfold.report.why.derivations import Derivations

QUIET_SECONDS = 1


class Watcher(Observer):
    def __init__(self, setup: Setup, *, keeps_graph: bool) -> None:
        self.setup, self.keeps_graph = setup, keeps_graph
        self.started, self.shown = time.monotonic(), False
        self.subject = ""
        self.graph, self.start = Graph([], [], 0), dict[int, int]()
        self.follower = Observer()
        self.derivations: Derivations | None = None

    def follow(self, program: Program, source: bytes) -> None:
        """Keeps the first e-graph of the next run, and how its values change."""
        from eggfold.ir.io.names import value_names
        from eggfold.report.why.derivations import Derivations

        self.derivations = self.follower = Derivations(value_names(program, source), self.setup.cost)
        self.keeps_graph = self.traces = True

    def read(self, reader: Reader) -> None:
        self.follower.read(reader)

    def emitted(self, placer: Placer) -> None:
        self.follower.emitted(placer)

    def finished(self, root: Op) -> None:
        self.follower.finished(root)
        self.follower, self.traces = Observer(), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def phase(self, name: str, round_: int) -> None:
        elapsed = time.monotonic() - self.started
        if elapsed > QUIET_SECONDS and sys.stderr.isatty():
            where = f"round {round_}, " if round_ else ""
            print(f"\r\x1b[K{elapsed:.0f} s: {self.subject}{where}{name}", end="", file=sys.stderr, flush=True)
            self.shown = True

    def clear(self) -> None:
        if self.shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        self.shown = False

    def saturated(self, classes: Classes) -> None:
        if self.keeps_graph:
            problem = candidates(classes, self.setup.cost)
            self.graph, self.start, self.keeps_graph = problem.graph, problem.start, False

    def graph_json(self) -> str:
        from eggfold.extract.solvers.exchange import graph_json

        return graph_json(self.graph)

    def solution(self) -> Solution:
        return choose(self.graph, self.setup.options.extractor, self.setup.options.time_limit, self.start)
