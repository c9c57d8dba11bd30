"""New ops, for the constants and nodes that the program did not spell out."""

from functools import cached_property
from typing import Any

from iree.compiler import ir

from eggfold.engine.classes import Classes, Node
from eggfold.engine.encode.constants import Literal, attribute_for
from eggfold.ir.editing.edits import copy_access, copy_of
from eggfold.ir.model import Op, Type, Value
from eggfold.ir.schema import Constant
from eggfold.rules.language.functions import static
from eggfold.rules.language.making import OpMaker, region_hook
from eggfold.rules.language.registry import is_on_tensors
from eggfold.rules.language.vocabulary import Signature, Vocabulary
from eggfold.tensor.types import type_value

FALLBACK_CONSTANT = "arith.constant"


class Builder:
    def __init__(self, classes: Classes) -> None:
        self.encoding = encoding = classes.encoding
        self.program, self.constants = encoding.program, encoding.constants
        self.symbols = encoding.analysis.symbols
        self.maker = OpMaker(
            Vocabulary(self.program.tables, self.program.examples), self.program.make, self.program.types
        )
        self.loads = encoding.loads
        roles = self.program.tables.roles.items()
        self.builders = {n.partition(".")[0]: n for n, role in roles if isinstance(role, Constant) and role.builds}

    @cached_property
    def likes(self) -> dict[tuple[Signature, Type | None], Op]:
        """An existing op to model new ones on, by signature and element type. The type is None unless a region is to be
        copied, which must have the right one."""
        likes: dict[tuple[Signature, Type | None], Op] = {}
        for op, signature in self.encoding.named.items():
            likes.setdefault((signature, None), op)
            if op.regions and all(value.type.scalar is op.results[0].type.scalar for value in op.operands):
                likes.setdefault((signature, op.results[0].type.scalar), op)
        return likes

    @cached_property
    def tensor_builder(self) -> str | None:
        """The constant op of the program's tensor dialect, if any: its compiler may know no other dialect's
        constants."""
        dialects = (op.dialect for op in self.program.examples.values() if is_on_tensors(op.name))
        return next(filter(None, map(self.builders.get, dialects)), None)

    def constant_name(self, literal: Literal, replaced: Op | None, function: Op | None) -> str:
        """The op to write a constant with: one in the dialect of `replaced`, or else as the program spells that
        type."""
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
            self.tensor_builder if static(type_value(literal.type)) else None,
        )
        return next(filter(None, names), FALLBACK_CONSTANT)

    def constant(self, literal: Literal, replaced: Op | None, function: Op | None) -> Op:
        if isinstance(literal.value, Op):
            return copy_of(literal.value, [])
        name = self.constant_name(literal, replaced, function)
        assert isinstance(role := self.program.tables[name].role, Constant)
        return self.program.make(name, [], {role.value: attribute_for(literal)}, literal.type)

    def load(self, symbol: Op, place: Op) -> list[Op]:
        return copy_access(self.loads[symbol], self.symbols, place)

    def can_build(self, node: Node) -> bool:
        """Whether an op can be made for this node.
        A region needs its dialect's hook, or an existing op to copy it from."""
        traits = self.program.tables[name := node.signature.op]
        if (hook := region_hook(name, traits)) and hook.can_build(name, node.type, self.values(node)):
            return True
        return (node.signature, node.type.scalar) in self.likes if traits.implied_body else not hook

    def node(self, node: Node, operands: list[Value]) -> Op:
        like = self.likes.get((node.signature, node.type.scalar)) or self.likes.get((node.signature, None))
        return self.maker.make(
            node.signature, node.type, operands, self.attributes(node, like), self.values(node), like
        )

    def values(self, node: Node) -> list[Any]:
        return list(map(self.constants.datum, node.attributes))

    def attributes(self, node: Node, like: Op | None = None) -> dict[str, ir.Attribute]:
        """The node's fields as MLIR attributes.
        A text field with no declared kind keeps the attribute that it came from."""
        written, kinds = self.constants.attributes, getattr(self.program.tables[node.signature.op].fields, "kinds", ())
        values = [
            written.get(number, value) if isinstance(value, str) and name not in kinds else value
            for name, number, value in zip(node.signature.attributes, node.attributes, self.values(node), strict=True)
        ]
        return self.maker.attributes(node.signature, values, like)
