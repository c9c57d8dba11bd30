"""The saturated e-graph as a problem for the extractors. A value is paid for once in each function that needs it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from eggfold.engine.classes import Classes, Node, describe
from eggfold.engine.encode.encoding import Encoding
from eggfold.extract.cost import CostModel
from eggfold.extract.emit.build import Builder
from eggfold.extract.score import loop_depths
from eggfold.extract.solvers import graph
from eggfold.extract.solvers.graph import Solution
from eggfold.ir.model import Block, Op, Type, Value

Key = tuple[Op | None, int]  # a function, and a class
PENALTY = 1e6  # times the cost of a node that a rule refined: it stays only if nothing else can be built
NUDGE = 1e-6  # the cost of an operand list as written, so that an op embeds where that costs the same


@dataclass(slots=True)
class Candidates:
    graph: graph.Graph
    start: dict[int, int]  # the program as it was written
    keys: list[Key]  # by the graph's class
    nodes: list[Node | None]  # by the graph's node; None for one that is never built
    sent: dict[int, list[int]] = field(default_factory=dict)  # a reserve's class -> those that its back edges need

    def close_rings(self, solution: Solution) -> bool:
        """No choice has a cycle, so what a reserve is sent becomes a root once it is used. False if none is new."""
        needed = [each for reserve in solution.choices if reserve in self.sent for each in self.sent.pop(reserve)]
        self.graph.roots = list(dict.fromkeys([*self.graph.roots, *needed]))
        return any(each not in solution.choices for each in needed)


def undecided(classes: Classes, cost: CostModel) -> set[Op | None]:
    """The functions in which some op has a rival. Most have none, and need no extraction."""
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
    if not found:
        return set()
    functions = functions_of(loop_depths(encoding.program.root, cost), encoding)
    return {functions[block] for block in found}


def functions_of(blocks: Iterable[Block], encoding: Encoding) -> dict[Block | None, Op | None]:
    """Outer blocks must come first."""
    functions: dict[Block | None, Op | None] = {None: None}
    for block in blocks:
        functions[block] = block.parent if block.parent in encoding.analysis.calls else functions[block.parent.block]
    return functions


def candidates(classes: Classes, cost: CostModel, only: Collection[Op | None] | None = None) -> Candidates:
    return Gatherer(classes, cost, only).gather()


class Gatherer:
    def __init__(self, classes: Classes, cost: CostModel, only: Collection[Op | None] | None) -> None:
        self.classes, self.encoding, self.cost, self.builder = classes, classes.encoding, cost, Builder(classes)
        depths = loop_depths(self.encoding.program.root, cost)
        self.functions = functions_of(depths, self.encoding)
        self.depths = {block: depth for block, depth in depths.items() if only is None or self.functions[block] in only}
        self.first: dict[Key, Value] = {}
        self.types: dict[int, Type] = {number: nodes[0].type for number, nodes in classes.nodes.items() if nodes}
        self.types.update({number: literal.type for number, literal in classes.constants.items()})
        for value, handle in self.encoding.handles.items():
            if (block := value.block) in self.depths:
                number = classes.of_handle[handle]
                self.first.setdefault((self.functions[block], number), value)
                self.types[number] = value.type
        self.result = Candidates(graph.Graph([], [], 0), {}, [], [])
        self.numbers: dict[Key, int] = {}
        self.depth_of: list[int] = []

    def number(self, key: Key, depth: int) -> int:
        if key not in self.numbers:
            self.numbers[key] = len(self.numbers)
            self.result.keys.append(key)
            self.depth_of.append(self.depths[self.first[key].block] if key in self.first else depth)
        return self.numbers[key]

    def gather(self) -> Candidates:
        pure, roots, back_edges = self.encoding.pure, dict[int, None](), self.encoding.rings.back_edges()
        for block, depth in self.depths.items():
            skeleton = (op for op in block.ops if (op not in pure or op.traits.role) and op not in back_edges)
            for value in dict.fromkeys([value for op in skeleton for value in op.uses()]):
                if (number := self.classes.of(value)) is not None:
                    roots[self.number((self.functions[block], number), depth)] = None
        for index, key in enumerate(self.result.keys):
            self.expand(index, key)
        self.result.graph.roots, self.result.graph.classes = list(roots), len(self.numbers)
        return self.result

    def add(self, index: int, label: str, children: list[int], cost: float, node: Node | None = None) -> None:
        function, depth = self.result.keys[index][0], self.depth_of[index]
        numbers = tuple([self.number((function, child), depth) for child in children])
        self.result.graph.nodes.append(graph.Node(label, index, numbers, cost))
        self.result.nodes.append(node)

    def expand(self, index: int, key: Key) -> None:
        classes, cost, (function, number), depth = self.classes, self.cost, key, self.depth_of[index]
        value = self.first.get(key)
        op = value.op if value else None
        own = classes.own.get(op) if op else None
        if value:
            self.result.start[index] = len(self.result.nodes)
        if literal := classes.constants.get(number):
            name = self.builder.constant_name(literal, op, function)
            self.add(index, describe(literal), [], cost.of(name, (), [literal.type], depth))
            return
        if symbol := classes.finals.get(number):
            self.add(index, self.builder.loads[symbol].name, [], cost.of_op(self.builder.loads[symbol], depth))
            return
        if op and value and (edges := self.encoding.rings.edges.get(value)):
            sources = (classes.of_handle[self.encoding.handles[edge.operands[0]]] for edge in edges)
            self.result.sent[index] = [self.number((function, source), depth) for source in sources]
            self.add(index, op.name, [], sum(cost.of_op(each, depth) for each in (op, *edges)))
            return
        if value and (op not in self.encoding.pure or (op and op.traits.role and not own)):
            self.add(index, op.name if op else "argument", [], 0)
            return
        if op and not own:
            children = [each for each in map(classes.of, op.operands) if each is not None]
            price = NUDGE if op.traits.helper and len(op.operands) > 1 else cost.of_op(op, depth) / len(op.results)
            self.add(index, op.name, children, price)
        others = [
            node for node in classes.nodes.get(number, ()) if node != own and not classes.is_refined(number, node)
        ]
        for node in (*filter(None, [own]), *filter(self.builder.can_build, others)):
            if all(map(self.types.__contains__, node.children)):
                price = cost.of_node(node, [self.types[each] for each in node.children], depth, classes)
                price = (price + 1) * PENALTY if classes.is_refined(number, node) else price
                self.add(index, node.signature.op, list(node.children), price, node)
