"""Takes the sites that control never reaches out of their columns, as conditional constant propagation does."""

from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from functools import cached_property

from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.encode.phis import Phi
from eggfold.engine.encode.sites import Site, not_taken
from eggfold.engine.encode.terms import UNION, Row
from eggfold.engine.runner import Runner


class Reachability:
    def __init__(self, encoding: Encoding, runner: Runner) -> None:
        self.encoding, self.runner = encoding, runner
        self.decided: set[Row] = set()  # the rows of `Takes` that have been read
        self.dead: set[Site] = set()
        self.ways_left: dict[Site, int] = {}

    def fork(self) -> "Reachability":
        """A copy, for what is found under assumptions that may be taken back."""
        other = copy(self)
        other.decided, other.dead, other.ways_left = set(self.decided), set(self.dead), dict(self.ways_left)
        return other

    @cached_property
    def supplied_by(self) -> dict[Site, list[Phi]]:
        """The phis that each site supplies. Arguments are left out, and so keep their columns: `passed-through` would
        make what a dead call passes equal to the rest."""
        found = defaultdict(list)
        for phi in (phi for phi in self.encoding.phis if phi.kind != "Argument"):
            for site in filter(None, phi.sites):
                found[site].append(phi)
        return found

    def run(self) -> None:
        """Saturates, again and again while that shortens a column."""
        self.runner.run()
        while self.runner.record.stop == "saturated" and self.shorten_columns():
            self.runner.run()

    def shorten_columns(self) -> bool:
        egraph, ops = self.runner.egraph, self.encoding.ops
        if not (count := egraph.sizes()["Decided"]):
            return False
        rows = sorted(set(egraph.numbers("Decided", count)) - self.decided)
        egraph.run("read")
        self.decided.update(rows)
        died = self.kill([site for op, number in rows for site in not_taken(ops[op], number)])
        phis = dict.fromkeys(phi for site in died for phi in self.supplied_by.get(site, ()))
        for phi in phis:
            self.shorten(phi)
        return bool(self.encoding.terms.rows)

    def kill(self, pending: list[Site]) -> list[Site]:
        """Marks these as dead, and all that only they lead to. Returns those that were not yet."""
        sites, died = self.encoding.control, []
        while pending:
            if (site := pending.pop()) in self.dead:
                continue
            self.dead.add(site)
            died.append(site)
            for each in sites.leads_to(site):
                left = self.ways_left.get(each)
                left = left if left is not None else 1 if isinstance(each, tuple) else sites.ways_in(each)
                self.ways_left[each] = left - 1
                pending += [each] if left == 1 else []
        return died

    def shorten(self, phi: Phi) -> None:
        """Redefines a phi without the values from dead sites. One that is never entered is left alone: with no site
        left, all such phis would be equal, and with only its back edges left, a loop's i would be i + 1."""
        terms = self.encoding.terms
        if all(site in self.dead or self.is_back_edge(site) for site in phi.sites):
            return
        pairs = zip(phi.sites, phi.supplied, strict=True)
        entries = [terms.node("Never") if site in self.dead else terms.node("One", value) for site, value in pairs]
        terms.fact(UNION, phi.definition, terms.node(phi.kind, phi.symbol, phi.point, terms.column(entries)))

    def always_get_their_numbers(self, phis: Iterable[Phi]) -> set[Phi]:
        """Those of these phis that are arguments to which every live call passes the phi's constant, `number`."""
        found = set()
        for phi in phis:
            if phi.kind == "Argument" and phi.number and not self.dead.isdisjoint(phi.sites):
                live = [value for site, value in zip(phi.sites, phi.supplied, strict=True) if site not in self.dead]
                if len(set(self.runner.egraph.classes([phi.symbol, phi.number, *live]).values())) == 1:
                    found.add(phi)
        return found

    def is_back_edge(self, site: Site | None) -> bool:
        if not isinstance(site, tuple):
            return False
        rank = self.encoding.control.cfgs[site[0]].rank
        return rank[site[0]] >= rank[site[1].target]
