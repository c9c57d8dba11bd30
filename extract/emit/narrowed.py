"""Cheaper replacements for an op, from facts that hold only at its place in the program."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from eggfold.engine.classes import REFINEMENT, Classes, Node
from eggfold.extract.build import Builder
from eggfold.extract.cost import CostModel
from eggfold.ir.analysis.speculation import is_total
from eggfold.ir.model import Op, Type, Value
from eggfold.rules.language.skeleton import RESULT, is_choice

MAX_DEPTH = 3  # new ops, one on another


class Tree(NamedTuple):
    price: float
    type: Type
    number: int  # its class
    node: Node | None = None  # None for a constant or an operand
    children: tuple["Tree", ...] = ()


class Narrowed:
    """Finds the cheapest form of one op's narrowed term: a second copy, with the facts that hold at its place. That
    shares nothing with the rest of the program, so a search of its few nodes is enough."""

    def __init__(self, op: Op, classes: Classes, cost: CostModel, builder: Builder) -> None:
        self.op, self.classes, self.cost, self.builder = op, classes, cost, builder
        term, leaves = classes.encoding.narrowed[op]
        self.number = classes.of_handle[term]
        self.operands = {classes.of_handle[leaf]: value for leaf, value in zip(leaves, op.operands, strict=True)}

    def trees(self, number: int, depth: int) -> Iterator[Tree]:
        if literal := self.classes.constants.get(number):
            is_free = number in self.operands or number == self.number
            price = 0 if is_free else self.cost.of_op(self.builder.constant(literal, self.op, None), 0)
            yield Tree(price, literal.type, number)
        elif value := self.operands.get(number):
            yield Tree(0, value.type, number)
        elif depth:
            for node in self.classes.nodes.get(number, ()):
                children = [tree for each in node.children if (tree := self.cheapest(each, depth - 1))]
                if node.signature == REFINEMENT:
                    yield from children
                elif len(children) == len(node.children) and not self.classes.is_refined(number, node):
                    price = self.cost.of_node(node, [each.type for each in children], 0, self.classes)
                    if self.is_plain(node):
                        yield Tree(price + sum(each.price for each in children), node.type, number, node, (*children,))

    def is_plain(self, node: Node) -> bool:
        op = node.signature.op
        is_special = node.epoch or op == RESULT or is_choice(self.builder.program.tables[op])
        return not is_special and self.builder.can_build(node)

    def cheapest(self, number: int, depth: int) -> Tree | None:
        return min(self.trees(number, depth), key=lambda tree: tree.price, default=None)

    def better(self, constant: Callable[[int], Value | None], made: list[Op]) -> Value | None:
        """Builds a cheaper value to replace the op, or returns None. `constant` gives the constant of a class, and new
        ops are added to `made`."""

        def written(tree: Tree) -> Value | None:
            if not tree.node:
                return constant(tree.number) if tree.number in self.classes.constants else self.operands[tree.number]
            operands = [value for each in tree.children if (value := written(each))]
            if len(operands) < len(tree.children):
                return None
            op = self.builder.node(tree.node, operands)
            if not is_total(op) and is_total(self.op):
                return None
            op.origins = self.op.origins
            made.append(op)
            return op.results[0]

        tree = self.cheapest(self.number, MAX_DEPTH)
        return written(tree) if tree and (not tree.node or tree.price < self.cost.of_op(self.op, 0)) else None
