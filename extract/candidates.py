"""The saturated e-graph as a problem for the extractors. A value is paid for once in each function that needs it."""

import math
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field

from eggfold.engine.classes import Classes, Node
from eggfold.extract.cost import CostModel
from eggfold.extract.fixed import Fixity, fixity_of_constant, fixity_of_op
from eggfold.extract.frequency import Frequencies, Frequency
from eggfold.extract.skeleton import terminator_of
from eggfold.extract.solvers import graph
from eggfold.extract.solvers.graph import Solution
from eggfold.extract.solvers.problem import Option, bottom_up, problem_of
from eggfold.extract.structure import NUDGE, Alternative, Key, Structure, tie_break
from eggfold.ir.model import Op, Type, Value
from eggfold.ir.work import bytes_of
from eggfold.rules.language.skeleton import RESULT, as_term, is_choice

PENALTY = 1e6  # times the cost of a node that a rule refined: it stays only if nothing else can be built


@dataclass(slots=True)
class Candidates:
    graph: graph.Graph
    start: dict[int, int]  # the program as it was written
    keys: list[Key]  # by the graph's class
    nodes: list[Node | None]  # by the graph's node; None for one that is never built
    sent: dict[int, list[int]] = field(default_factory=dict)  # a reserve's class -> those that its back edges need
    types: dict[int, Type] = field(default_factory=dict)  # by the e-graph's class
    runs: dict[int, float] = field(default_factory=dict)  # how often a node is computed, where that is not once

    def amount(self, index: int, cost: CostModel, classes: Classes) -> float:
        """What one run of a node costs under another model, if it is an op."""
        node = self.nodes[index]
        return cost.of_node(node, [self.types[each] for each in node.children], 0, classes) if node else 0

    def is_new(self, index: int) -> bool:
        return self.nodes[index] is not None and index != self.start.get(self.graph.nodes[index].eclass)

    def bar(self, indices: list[int]) -> None:
        """Prices these nodes out of use: each then costs more than the whole program as it was written."""
        whole = graph.solution_of(self.graph, self.start).cost
        for index in indices:
            self.graph.nodes[index].cost = 2 * whole + 1

    def close_rings(self, solution: Solution) -> bool:
        """Adds as roots the values that back edges send to each reserve in the solution, since extraction cannot follow
        back edges. Returns whether the solution lacks any, and so must be found again."""
        needed = [each for reserve in solution.choices if reserve in self.sent for each in self.sent.pop(reserve)]
        self.graph.roots = list(dict.fromkeys([*self.graph.roots, *needed]))
        return any(each not in solution.choices for each in needed)


def undecided(classes: Classes, cost: CostModel, frequencies: Frequencies) -> set[Op | None]:
    """The functions in which some op has an alternative. In the others, only structure is left to choose."""
    if cost.file.path:  # a path runs through ops with no alternative too
        return {each.function for each in frequencies.values()}
    encoding, found = classes.encoding, set()
    for op, own in classes.own.items():
        number = classes.of_handle[encoding.pure[op]]
        nodes = classes.nodes.get(number, [own])
        if nodes != [own] and op.block not in found and not classes.is_fixed(number):
            ties = cost.is_flat and not classes.is_refined(number, own)
            if any(node != own and not (ties and set(node.children) == set(own.children)) for node in nodes):
                found.add(op.block)
    helpers = (op for op in encoding.pure if op.traits.helper and op not in classes.own)
    found.update(op.block for op in helpers if classes.nodes.get(classes.of_handle[encoding.pure[op]]))
    written = set(classes.matched.values())
    for value in classes.matched:
        if not written.issuperset(classes.nodes.get(classes.of_handle[encoding.handles[value]], ())):
            found.add(value.block)
    return {frequencies[block].function for block in found if block}


class Gatherer:
    """Gathers every choice of structure, and the choices of nodes in `functions` that have at most `cap` bytes."""

    def __init__(self, structure: Structure, functions: Collection[Op | None], cap: float) -> None:
        self.structure, self.functions, self.classes = structure, functions, structure.classes
        self.encoding, self.cost, self.cap = structure.encoding, structure.cost, cap
        needed = (key for written, *_ in structure.alternatives.values() for key in written.needs)
        self.at_stake = {*structure.alternatives, *needed}  # the keys that a choice of structure may add or remove
        involved = {*functions, *(function for function, _ in self.at_stake)}
        self.blocks = {block: each for block, each in structure.frequencies.items() if each.function in involved}
        self.first: dict[Key, Value] = {}
        classes = self.classes
        self.types: dict[int, Type] = {number: nodes[0].type for number, nodes in classes.nodes.items() if nodes}
        self.types.update({number: literal.type for number, literal in classes.constants.items()})
        for value, handle in self.encoding.handles.items() if self.blocks else ():
            if frequency := self.blocks.get(value.block):
                number = classes.of_handle[handle]
                self.first.setdefault((frequency.function, number), value)
                self.types[number] = value.type
        self.result = Candidates(graph.Graph([], [], 0), {}, [], [], types=self.types)
        self.written = set(classes.matched.values())  # such a node is not copied to another place
        ops = (op for block in self.blocks for op in block.ops) if self.written else ()
        self.used = {value for op in ops for value in op.uses()}
        self.numbers: dict[Key, int] = {}
        self.prices: dict[Hashable, float] = {}
        self.frequencies: list[Frequency] = []  # by the graph's class
        self.floating: set[int] = set()  # the graph's classes whose nodes are ops
        self.skeleton: set[Op] = set()  # the ops that keep their places

    def number(self, key: Key, user: Frequency) -> int:
        if key not in self.numbers:
            self.numbers[key] = len(self.numbers)
            self.result.keys.append(key)
            self.result.graph.classes += 1
            self.frequencies.append(self.blocks[self.first[key].block] if key in self.first else user)
        return self.numbers[key]

    def gather(self) -> None:
        classes, pure, back_edges = self.classes, self.encoding.pure, self.encoding.rings.back_edges()
        roots = [self.number(key, Frequency()) for key in self.structure.stores]
        for block, frequency in self.blocks.items():
            whole = frequency.function in self.functions
            for op in block.ops:
                floats = op in pure and not op.traits.role and (whole or classes.is_fixed(classes.of(op.results[0])))
                if whole and self.written:  # a matched choice needs what its arms give only if it stays
                    floats |= self.is_matched(block.parent if op is block.ops[-1] and not op.results else op)
                if floats or op in back_edges:
                    continue
                self.skeleton.add(op)
                for value in self.structure.needed_by(op):
                    key: Key = (frequency.function, classes.of(value))
                    if key[1] is not None and (whole or key in self.at_stake):
                        roots.append(self.number(key, frequency))
        for index, key in enumerate(self.result.keys):
            self.expand(index, key)
        self.result.graph.roots = list(dict.fromkeys(roots))

    def add(self, index: int, alternative: Alternative, node: Node | None = None) -> None:
        children = tuple([self.number(key, self.frequencies[index]) for key in alternative.needs])
        self.result.graph.nodes.append(graph.Node(alternative.label, index, children, alternative.price))
        self.result.nodes.append(node)

    def expand(self, index: int, key: Key) -> None:
        (function, number), frequency, value = key, self.frequencies[index], self.first.get(key)
        op, structure = value.op if value else None, self.structure
        if value or key in structure.alternatives:
            self.result.start[index] = len(self.result.nodes)
        if key in structure.alternatives:
            for alternative in structure.alternatives[key]:
                self.add(index, alternative)
            return
        assert isinstance(number, int)
        if self.classes.is_fixed(number):
            self.add(index, structure.rebuilt(number, op, frequency))
        elif op and value and (edges := self.encoding.rings.edges.get(value)):
            sources = (self.classes.of(edge.operands[0]) for edge in edges)
            self.result.sent[index] = [self.number((function, source), frequency) for source in sources]
            self.add(index, Alternative(op.name, sum(map(structure.price, (op, *edges)))))
        elif op and op in self.encoding.analysis.symbols.accessed:
            self.add(index, Alternative(op.name, structure.price(op)))
        elif function not in self.functions or (value and not self.floats(op)):
            self.add(index, Alternative(op.name if op else "argument", 0))
        else:
            self.floating.add(index)
            self.expand_nodes(index, number, value)

    def floats(self, op: Op | None) -> bool:
        if op is None or op not in self.encoding.pure:
            return False
        return not op.traits.role or op in self.classes.own or self.is_matched(op)

    def is_matched(self, op: Op) -> bool:
        return op in self.encoding.pure and op.results[0] in self.classes.matched

    def expand_nodes(self, index: int, number: int, value: Value | None) -> None:
        classes, cost, op = self.classes, self.cost, value.op if value else None
        function, depth = self.result.keys[index][0], self.frequencies[index].depth
        tables = self.encoding.program.tables

        def keys(children: Sequence[int | None]) -> list[Key]:
            return [(function, child) for child in children if child is not None]

        own = classes.own.get(op) if op else None
        if op and value and self.is_matched(op):
            ends = [region[0].ops[-1] for region in op.regions]
            price = sum(cost.of_op(each, depth) for each in (op, *ends))
            used = sum(result in self.used for result in op.results) or 1
            price = price / used + NUDGE * (used < len(op.results))  # an op of just the results in use wins a tie
            self.add(index, Alternative(op.name, price, keys([*map(classes.of, as_term(value).operands)])))
        elif op and not own:  # a list of operands costs a NUDGE, so that embedding one of them wins a tie
            price = NUDGE if op.traits.helper and len(op.operands) > 1 else cost.of_op(op, depth) / len(op.results)
            self.add(index, Alternative(op.name, price, keys([*map(classes.of, op.operands)])))
        new = (node for node in classes.nodes.get(number, ()) if node != own and not classes.is_refined(number, node))
        others = [node for node in new if self.can_build(node) and self.fits(node)]
        for node in (*filter(None, [own]), *others):
            if all(map(self.types.__contains__, node.children)):
                price = self.price(node, depth)
                price = (price + 1) * PENALTY if classes.is_refined(number, node) else price
                if node != own:
                    price = price * (1 + cost.file.min_gain) + tie_break(node.signature.op, tables)
                self.add(index, Alternative(node.signature.op, price, keys(node.children)), node)

    def can_build(self, node: Node) -> bool:
        if node in self.written or (node.signature.op == RESULT and node.attributes[-1]):
            return False
        return self.structure.builder.can_build(node)

    def fits(self, node: Node) -> bool:
        return not node.type.element or self.cap == math.inf or bytes_of(node.type) <= self.cap

    def price(self, node: Node, depth: int) -> float:
        operands = [self.types[each] for each in node.children]
        if (key := (node.signature, node.type, node.attributes, depth, *operands)) not in self.prices:
            self.prices[key] = self.cost.of_node(node, operands, depth, self.classes)
            if is_choice(self.encoding.program.tables[node.signature.op]):
                self.prices[key] += 2 * self.cost.of(terminator_of(node, self.encoding), [node.type], [], depth)
        return self.prices[key]

    def weigh(self) -> None:
        """Scales each node's cost by how often it runs, which is as often as its operands change: outside a loop if it
        can, and only once if it is fixed."""
        problem, rates = problem_of(self.result.graph, {}), dict[int, tuple[float, Fixity]]()
        computed = {index for index, node in enumerate(self.result.nodes) if node}
        computed.update(node for index, node in self.result.start.items() if self.is_computed(index))

        def rate(option: Option) -> tuple[float, Fixity]:
            frequency, number = self.frequencies[option.eclass], self.result.keys[option.eclass][1]
            if isinstance(number, int) and self.classes.is_fixed(number):
                literal = self.classes.constants.get(number)
                return 0, fixity_of_constant(literal.type, literal.is_splat) if literal else Fixity.STORED
            if option.node not in computed:
                return frequency.times, Fixity.VARYING
            operands = [rates[each] for each in option.children]
            if (fixity := self.fixity(option, {fixity for _, fixity in operands})) != Fixity.VARYING:
                return 0, fixity
            return min(max([frequency.outside, *(times for times, _ in operands)]), frequency.times), fixity

        for option, found in bottom_up(problem.options, rate):
            rates[option.eclass] = found
        for option in (each for options in problem.options.values() for each in options if each.node in computed):
            if all(map(rates.__contains__, option.children)):
                frequency, factor = self.frequencies[option.eclass], self.cost.file.fixed_factor
                self.result.runs[option.node] = times = rate(option)[0]
                self.result.graph.nodes[option.node].cost *= times or (frequency.outside if factor == 1 else factor)

    def fixity(self, option: Option, fixities: set[Fixity]) -> Fixity:
        if Fixity.VARYING in fixities:
            return Fixity.VARYING
        if node := self.result.nodes[option.node]:
            op: Op | None = self.structure.builder.node(node, [Value(self.types[each]) for each in node.children])
        else:
            op = self.first[self.result.keys[option.eclass]].op
        assert op
        return fixity_of_op(op, fixities)

    def is_computed(self, index: int) -> bool:
        """Whether the input computes this class by a pure op that extraction may replace, and it is not fixed."""
        function, number = key = self.result.keys[index]
        if key in self.structure.alternatives or function not in self.functions or key not in self.first:
            return False
        return self.floats(self.first[key].op) and not (isinstance(number, int) and self.classes.is_fixed(number))
