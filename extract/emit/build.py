"""New ops, for the constants and nodes that the program did not spell out."""

from functools import cached_property

from iree.compiler import ir

from eggfold.engine.classes import Classes, Node
from eggfold.engine.encode.constants import Literal, attribute_for
from eggfold.ir.edits import copy_access, copy_of
from eggfold.ir.model import SEGMENT_SPELLINGS, Op, Type, Value
from eggfold.ir.schema import Constant
from eggfold.rules.language.literals import INTERNED
from eggfold.rules.language.vocabulary import Signature, Vocabulary

FALLBACK_CONSTANT = "arith.constant"


class Builder:
    def __init__(self, classes: Classes) -> None:
        self.encoding = encoding = classes.encoding
        self.program, self.constants = encoding.program, encoding.constants
        self.symbols = encoding.analysis.symbols
        self.vocabulary = Vocabulary(self.program.tables, self.program.examples)
        self.loads = encoding.loads
        roles = self.program.tables.roles.items()
        self.builders = {n.partition(".")[0]: n for n, role in roles if isinstance(role, Constant) and role.builds}

    @cached_property
    def likes(self) -> dict[tuple[Signature, Type | None], Op]:
        """An op to spell new ones by. One whose region is copied must also have the right element type."""
        likes: dict[tuple[Signature, Type | None], Op] = {}
        for op, signature in self.encoding.named.items():
            likes.setdefault((signature, None), op)
            if op.regions and all(value.type.scalar is op.results[0].type.scalar for value in op.operands):
                likes.setdefault((signature, op.results[0].type.scalar), op)
        return likes

    def constant_name(self, literal: Literal, replaced: Op | None, function: Op | None) -> str:
        """In the dialect of the op that it replaces, or else as the program spells that type."""
        if isinstance(literal.value, Op):
            return literal.value.name
        spelt = self.constants.spellings.get(literal.type, {})
        near, around = (op.dialect if op else "" for op in (replaced, function))
        names = (
            spelt.get(near),
            self.builders.get(near),
            spelt.get(around),
            *spelt.values(),
            self.builders.get(around),
        )
        return next(filter(None, names), FALLBACK_CONSTANT)

    def constant(self, literal: Literal, replaced: Op | None, function: Op | None) -> Op:
        if isinstance(literal.value, Op):
            return copy_of(literal.value, [])
        name = self.constant_name(literal, replaced, function)
        assert isinstance(role := self.program.tables[name].role, Constant)
        return self.program.make(name, [], {role.value: attribute_for(literal)}, literal.type)

    def load(self, symbol: Op) -> list[Op]:
        return copy_access(self.loads[symbol], self.symbols)

    def can_build(self, node: Node) -> bool:
        """A region is copied from a like op."""
        traits = self.program.tables[node.signature.op]
        return not traits.implied_body or (node.signature, node.type.scalar) in self.likes

    def node(self, node: Node, operands: list[Value]) -> Op:
        signature, name = node.signature, node.signature.op
        like = self.likes.get((signature, node.type.scalar)) or self.likes.get((signature, None))
        attributes = dict(self.vocabulary.defaults(name))
        if like:
            attributes |= {key: like.attributes[key] for key in SEGMENT_SPELLINGS if key in like.attributes}
        for key, number in zip(signature.attributes, node.attributes, strict=True):
            attributes[key] = self.attribute(number, like.attributes[key] if like else None)
        op = self.program.make(name, operands, attributes, node.type)
        if like and like.regions:
            op.regions = copy_of(like, []).regions
            for (block,) in op.regions:
                block.parent = op
        return op

    def attribute(self, number: int, like: ir.Attribute | None) -> ir.Attribute:
        if number < INTERNED:
            return ir.IntegerAttr.get(like.type if like else ir.IntegerType.get_signless(64), number)
        if number in self.constants.attributes:
            return self.constants.attributes[number]
        return ir.Attribute.parse(next(text for text, each in self.constants.literals.texts.items() if each == number))
