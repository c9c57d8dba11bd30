"""The members of a class that extraction could choose, each with its price."""

from math import fsum
from typing import NamedTuple

from eggfold.engine.classes import REFINEMENT, Node
from eggfold.extract.cost import CostModel
from eggfold.extract.plan import candidates
from eggfold.extract.solvers.choose import choose
from eggfold.extract.solvers.problem import problem_of
from eggfold.extract.solvers.tree import tree
from eggfold.ir.graphs import reachable
from eggfold.report.why.terms import MAX_DEPTH, Graph, Term
from eggfold.units import cost_text

MAX_MEMBERS = 8
SECONDS = 2


class Member(NamedTuple):
    price: float
    text: str
    node: Node | None
    is_chosen: bool


class Members:
    """The members of each class of one round. It must be made before that round changes the program."""

    def __init__(self, graph: Graph, cost: CostModel) -> None:
        self.graph, self.cost, self.problem = graph, cost, candidates(graph.classes, cost)
        self.chosen = choose(self.problem.graph, "greedy", SECONDS, self.problem.start).choices
        options = problem_of(self.problem.graph, self.problem.start)
        self.options = options.options
        self.choices = {eclass: option.node for eclass, option in tree(options).items()} | self.chosen
        self.places = {key[1]: place for place, key in reversed(list(enumerate(self.problem.keys)))}

    def children(self, place: int) -> tuple[int, ...]:
        return self.problem.graph.nodes[self.choices[place]].children if place in self.choices else ()

    def of(self, eclass: int) -> list[Member]:
        """Cheapest first. A price is that of the ops which only this member needs."""
        if (place := self.places.get(eclass)) is None:
            return []
        nodes, roots = self.problem.graph.nodes, self.problem.graph.roots
        paid = reachable(roots, lambda each: () if each == place else self.children(each))
        members = {}
        for option in self.options[place]:
            needed = reachable(option.children, self.children)
            if (node := self.problem.nodes[option.node]) and place not in needed and needed <= self.choices.keys():
                if self.graph.classes.is_refined(eclass, node):
                    continue
                price = self.price(option.node) + fsum(self.price(self.choices[each]) for each in needed - paid)
                member = Member(
                    price, self.graph.text(self.term(option.node)), node, self.choices.get(place) == option.node
                )
                key = (nodes[option.node].label, node.attributes, *sorted(option.children))
                if member.is_chosen or key not in members:
                    members[key] = member
        return sorted(members.values(), key=lambda each: (each.price, not each.is_chosen))

    def price(self, index: int) -> float:
        """The cost of a node, without the margin by which a new op must win."""
        margin = 1 + self.cost.file.min_gain * self.problem.is_new(index)
        return self.problem.graph.nodes[index].cost / margin

    def term(self, index: int, depth: int = 0) -> Term:
        """An operand that stays as it is written stands as its name."""
        chosen, node = self.problem.graph.nodes[index], self.problem.nodes[index]
        eclass = self.problem.keys[chosen.eclass][1]
        assert isinstance(eclass, int)
        if not node or depth > MAX_DEPTH // 3 or (depth and not self.problem.is_new(index)):
            return self.graph.any_term(eclass)
        operands = tuple(self.term(self.choices[each], depth + 1) for each in chosen.children)
        return operands[0] if node.signature == REFINEMENT else Term(eclass, node, operands)

    def spelt(self, price: float) -> str:
        return cost_text(round(price, 4), self.cost.unit)

    def lines(self, eclass: int) -> list[str]:
        if len(members := self.of(eclass)) < 2:
            return []
        width = max(len(self.spelt(each.price)) for each in members)
        lines = [f"  {self.spelt(each.price):>{width}}  {each.text}{'  (chosen)' * each.is_chosen}" for each in members]
        more = [f"  and {len(lines) - MAX_MEMBERS} more"] if len(lines) > MAX_MEMBERS else []
        return [f"the members of its class, priced under '{self.cost.name}':", *lines[:MAX_MEMBERS], *more]
