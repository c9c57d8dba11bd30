"""How values came to be what they are in the result, over all the rounds of a run."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from eggfold.engine.classes import Reader
from eggfold.extract.cost import CostModel
from eggfold.extract.emit.placement import Placer
from eggfold.ir.io.lift import place
from eggfold.ir.model import Op, Value, walk
from eggfold.report.why.members import Members
from eggfold.report.why.rewrites import Rewrites
from eggfold.report.why.steps import Prover
from eggfold.report.why.terms import MAX_DEPTH, Graph, Term
from eggfold.round import Observer

MAX_FOLLOWED = 30  # values, when none is asked for
ALIGNED = 60  # characters of a term, up to which the reasons stand in one column


class Change(NamedTuple):
    """What one round did to a value."""

    steps: list[tuple[str, str]]  # a term, and the reason for it
    successor: Value


class Derivations(Observer):
    traces = True

    def __init__(self, names: dict[Value, str], cost: CostModel, subjects: Collection[Value] | None = None) -> None:
        """With no `subjects`, it follows the first few values that change."""
        self.names, self.cost, self.is_open = names, cost, subjects is None
        self.subjects = dict.fromkeys(subjects or ())
        self.followed = set(self.subjects)
        self.changes: dict[Value, Change] = {}
        self.members: dict[Value, list[str]] = {}
        self.present: set[Value] = set()

    def read(self, reader: Reader) -> None:
        self.graph = Graph(reader, self.names)
        self.prices = Members(self.graph, self.cost) if self.is_open or self.followed else None

    def emitted(self, placer: Placer) -> None:
        graph, prover = self.graph, Prover(Rewrites(self.graph))
        changed = [value for value in placer.replaced if value in self.names and graph.own(value.op)]
        for value in changed if self.is_open else ():
            if len(self.subjects) < MAX_FOLLOWED:
                self.subjects[value] = None
                self.followed.add(value)
        built = set(placer.built)
        for value in [each for each in self.followed if graph.own(each.op)]:
            if self.prices and not self.members.get(value):
                self.members[value] = self.prices.lines(graph.written(value).eclass)
            if (new := placer.replaced.get(value)) is not None:
                steps = prover.chain(value, self.placed(new, placer, built))
                self.changes[value] = Change([(graph.text(term), reason) for reason, term in steps], new)
                self.followed.add(new)

    def placed(self, value: Value, placer: Placer, built: set[Op], depth: int = 0) -> Term:
        """The term of a value after emission. Ops that this round built are spelt out, and others stand as names."""
        op = value.op
        if not op or op in self.graph.operands or op not in placer.placed:
            return self.graph.written(value)
        eclass = placer.placed[op]
        nodes = (node for node in self.graph.nodes[eclass] if node.signature.op == op.name)
        chosen = (node for (_, number), node in placer.choices.items() if number == eclass)
        if op not in built or depth > MAX_DEPTH or not (node := next(chosen, None) or next(nodes, None)):
            return self.graph.any_term(eclass)
        return Term(eclass, node, tuple(self.placed(each, placer, built, depth + 1) for each in op.operands))

    def finished(self, root: Op) -> None:
        self.present = {value for op in walk(root) for value in op.results}

    def steps(self, value: Value) -> list[tuple[str, str]]:
        """The steps of all rounds in turn, up to a value that is still in the result. Repeated terms are dropped."""
        found: list[tuple[str, str]] = []
        seen = set(self.present)
        while value not in seen and (change := self.changes.get(value)):
            seen.add(value)
            for text, reason in change.steps[bool(found) :]:
                found += [(text, reason)] if not found or text != found[-1][0] else []
            value = change.successor
        return found if len(found) > 1 else []

    def told(self) -> Iterator[tuple[str, str]]:
        """Each subject that changed, with its place."""
        for value in filter(self.steps, self.subjects):
            yield self.located(value), "\n".join(self.lines(value))

    def located(self, value: Value) -> str:
        where = place(value.op or value.block.parent, self.graph.encoding.program.name)
        return f"{self.names.get(value, 'a value')} ({where})"

    def lines(self, value: Value) -> Iterator[str]:
        steps = self.steps(value)
        width = max((len(text) for text, _ in steps if len(text) <= ALIGNED), default=0)
        yield from (f"{'= ' if at else '  '}{text:{width}}  {reason}" for at, (text, reason) in enumerate(steps))
        yield from self.members.get(value, ())
