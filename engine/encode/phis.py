"""Values that several sites feed: arguments, results, block arguments, carried values and globals."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from eggfold.engine.encode.terms import UNION, Terms
from eggfold.ir.graphs import components
from eggfold.rules.language.rule_set import RuleSet

Gate = tuple[int, int]  # a value, and the number that it must be
Supply = tuple[int, tuple[Gate, ...]]


@dataclass(slots=True, eq=False)
class Phi:
    kind: str
    symbol: int  # a leaf, until it is joined to its definition or assumed to be something
    point: int
    supplied: list[int]
    definition: int
    loops: bool  # it is known to feed itself


class Phis:
    def __init__(self, terms: Terms, rule_set: RuleSet) -> None:
        self.terms = terms
        self.all: dict[int, Phi] = {}
        self.child_fields = {
            name: [position for position, sort in enumerate(fields) if sort in ("Value", "Column")]
            for name, (_, _, fields, *_) in (
                (name, each) for name, each in rule_set.declarations.items() if len(each) > 2
            )
            if isinstance(fields, tuple)
        }

    def add(self, kind: str, symbol: int, point: Hashable, supplies: Sequence[Supply], *, loops: bool = False) -> None:
        """A gate hides that two sites agree, so the column with gates is a second definition."""
        terms = self.terms
        number, entries = terms.number((kind, point)), [terms.node("One", value) for value, _ in supplies]
        definition = terms.node(kind, symbol, number, terms.column(entries))
        if len(supplies) > 1 and any(gates for _, gates in supplies):
            for position, (_, gates) in enumerate(supplies):
                for gate in gates:
                    entries[position] = terms.node("Gate", *gate, entries[position])
            terms.fact(UNION, definition, terms.node(kind, symbol, number, terms.column(entries)))
        self.all[symbol] = Phi(kind, symbol, number, [value for value, _ in supplies], definition, loops)

    def children(self, handle: int) -> Iterable[int]:
        if key := self.terms.keys[handle]:
            return [key[1][position] for position in self.child_fields[key[0]]]
        return self.all[handle].supplied if handle in self.all else ()

    def withhold_cycles(self) -> dict[Phi, int]:
        """Define every phi but those on a cycle. For each of those, give the term that it would be at best."""
        doubtful = [m.symbol for m in self.all.values() if m.kind != "Phi" and (m.loops or len(m.supplied) > 1)]
        cycle_of = {}
        for index, component in enumerate(components(doubtful, self.children)):
            if len(component) > 1 or component[0] in self.children(component[0]):
                cycle_of.update(dict.fromkeys(component, index))
        on_cycles = cycle_of.keys() & set(doubtful)
        guesses = {}
        for phi in self.all.values():
            if phi.symbol in on_cycles or (phi.kind == "Phi" and phi.loops):
                first = phi.supplied[0] if phi.kind == "Phi" else self._entry(phi, cycle_of)
                guesses[phi] = self.terms.node(phi.kind, phi.symbol, phi.point, self.terms.node("One", first))
            else:
                self.terms.fact(UNION, phi.symbol, phi.definition)
        return guesses

    def _entry(self, phi: Phi, cycle_of: dict[int, int]) -> int:
        """The first value to reach it from outside its cycle, through branches only."""
        seen = dict.fromkeys(phi.supplied)
        pending = list(seen)
        for handle in pending:
            if cycle_of.get(handle) != cycle_of[phi.symbol]:
                return handle
            if (inner := self.all.get(handle)) and inner.kind == "Phi":
                pending += [each for each in inner.supplied if each not in seen]
                seen.update(dict.fromkeys(inner.supplied))
        return phi.supplied[0]
