"""Values that several sites feed: arguments, results, block arguments, carried values and globals."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from eggfold.engine.encode.sites import Site, Sites
from eggfold.engine.encode.terms import UNION, Terms
from eggfold.ir.graphs import components
from eggfold.ir.model import Value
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
    sites: Sequence[Site | None]  # of what is supplied; empty if gates stand for them
    number: int | None = None  # its only constant, if all else comes in behind tests that depend on this phi

    @property
    def may_close_cycle(self) -> bool:
        """Whether it may close a cycle across calls. A result of a function that is not recursive does not count, as
        any cycle through it has another such phi."""
        return self.kind != "Phi" and (self.loops or (self.kind != "Result" and len(self.supplied) > 1))


class Phis:
    def __init__(self, terms: Terms, rule_set: RuleSet) -> None:
        self.terms = terms
        self.all: dict[int, Phi] = {}
        self.tests: dict[int, list[int]] = {}  # the values in a phi's gates
        self.child_fields = {
            name: [position for position, sort in enumerate(fields) if sort in ("Value", "Column")]
            for name, each in rule_set.declarations.items()
            if len(each) > 2 and isinstance(fields := each[2], tuple)
        }

    def add(
        self,
        kind: str,
        symbol: int,
        point: Hashable,
        supplies: Sequence[Supply],
        *,
        loops: bool = False,
        sites: Sequence[Site | None] = (),
    ) -> None:
        """Records a phi and builds its definition. A gate is the condition under which a site supplies its value.
        Gates would keep rules from seeing that two sites supply the same, so the phi gets one definition without
        gates and one with."""
        terms = self.terms
        number, entries = terms.number((kind, point)), [terms.node("One", value) for value, _ in supplies]
        definition = terms.node(kind, symbol, number, terms.column(entries))
        if len(supplies) > 1 and any(gates for _, gates in supplies):
            self.tests[symbol] = [value for _, gates in supplies for value, _ in gates]
            for position, (_, gates) in enumerate(supplies):
                for gate in gates:
                    entries[position] = terms.node("Gate", *gate, entries[position])
            terms.fact(UNION, definition, terms.node(kind, symbol, number, terms.column(entries)))
        self.all[symbol] = Phi(kind, symbol, number, [value for value, _ in supplies], definition, loops, sites)

    def children(self, handle: int) -> Iterable[int]:
        if key := self.terms.keys[handle]:
            return [key[1][position] for position in self.child_fields[key[0]]]
        return self.all[handle].supplied if handle in self.all else ()

    def withhold_cycles(self, sites: Sites, handles: Mapping[Value, int]) -> dict[Phi, int]:
        """Defines every phi but those on a cycle. Returns, for each of those, the term that optimism first assumes."""
        doubtful = [phi.symbol for phi in self.all.values() if phi.may_close_cycle]
        cycle_of = {}
        for index, component in enumerate(components(doubtful, self.children)):
            if len(component) > 1 or component[0] in self.children(component[0]):
                cycle_of.update(dict.fromkeys(component, index))
        on_cycles = cycle_of.keys() & set(doubtful)
        guesses = {}
        self._find_numbers(doubtful, sites, handles)
        for phi in self.all.values():
            if phi.symbol in on_cycles or phi.number or (phi.kind == "Phi" and phi.loops):
                first = phi.supplied[0] if phi.kind == "Phi" else phi.number or self._entry(phi, cycle_of)
                guesses[phi] = self.terms.node(phi.kind, phi.symbol, phi.point, self.terms.node("One", first))
            else:
                self.terms.fact(UNION, phi.symbol, phi.definition)
        return guesses

    def _find_numbers(self, symbols: list[int], sites: Sites, handles: Mapping[Value, int]) -> None:
        """Sets `number` on each phi that gets one constant, and other values only behind tests that depend on that
        phi."""
        keys = self.terms.keys

        def is_number(handle: int) -> bool:
            return (key := keys[handle]) is not None and key[0] in ("Int", "Float")

        def causes(node: Site | int) -> Iterable[Site | int]:
            if not isinstance(node, int):
                return [handles.get(each, 0) if isinstance(each, Value) else each for each in sites.guards(node)]
            if phi := self.all.get(node):
                return [*phi.supplied, *filter(None, phi.sites), *self.tests.get(node, ())]
            return () if (key := keys[node]) and key[0] == "Op" else self.children(node)  # no rule folds an `Op`

        phis = [phi for phi in map(self.all.__getitem__, symbols) if phi.sites and any(map(is_number, phi.supplied))]
        roots: list[Site | int] = [phi.symbol for phi in phis if len(set(phi.supplied)) > 1]
        cycle_of = {node: index for index, component in enumerate(components(roots, causes)) for node in component}
        for phi in (phi for phi in phis if phi.symbol in cycle_of and len(set(phi.supplied)) > 1):
            own, pairs = cycle_of[phi.symbol], list(zip(phi.sites, phi.supplied, strict=True))
            unguarded = {value for site, value in pairs if site is None or cycle_of[site] != own}
            numbers = list(filter(is_number, unguarded))
            if len(numbers) == 1 and not unguarded.issuperset(phi.supplied):
                phi.number = numbers[0]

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
