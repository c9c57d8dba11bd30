"""Builds an op from its fields, as rules see them."""

from collections.abc import Callable, Sequence
from typing import Any

from iree.compiler import ir

from eggfold.ir.editing.edits import copy_of
from eggfold.ir.fields import COMBINER, SET, Fields
from eggfold.ir.hooks import hooks
from eggfold.ir.model import SEGMENT_SPELLINGS, Block, Op, Type, Types, Value
from eggfold.ir.tables import Traits
from eggfold.rules.language.attributes import ABSENT, combined_type, default_of, write
from eggfold.rules.language.vocabulary import Signature, Vocabulary


def region_hook(name: str, traits: Traits) -> Any:
    """The hook that may build this op's region."""
    has_region = traits.implied_body or (traits.fields and traits.fields.is_derived)
    return hooks("regions").get(name.partition(".")[0]) if has_region else None


class OpMaker:
    """In each method, `like` is an op of the program with the same signature, whose spelling the new op follows."""

    def __init__(self, vocabulary: Vocabulary, new_op: Callable[..., Op], types: Types | None = None) -> None:
        self.vocabulary, self.new_op, self.types = vocabulary, new_op, types or Types()

    def make(
        self,
        signature: Signature,
        type_: Type,
        operands: list[Value],
        attributes: dict[str, ir.Attribute],
        values: Sequence[Any],
        like: Op | None = None,
    ) -> Op:
        segments = {key: like.attributes[key] for key in SEGMENT_SPELLINGS if key in like.attributes} if like else {}
        op = self.new_op(signature.op, operands, self.vocabulary.defaults(signature.op) | segments | attributes, type_)
        fields, hook = op.traits.fields, region_hook(op.name, op.traits)
        if hook and (whole := hook.build(op, values, self.new_op)):
            op = whole
        elif fields and fields.combiners:
            op.regions = ([self.combining(op, values[-1], fields)],)
        elif like and like.regions:
            op.regions = copy_of(like, []).regions
            for (block,) in op.regions:
                block.parent = op
        return op

    def combining(self, op: Op, combiner: str, fields: Fields) -> Block:
        assert fields.terminator
        block, type_ = Block(op), op.operands[-1].type
        type_ = self.types.parse(combined_type(op)) if type_.shape else type_
        block.args = [Value(type_, None, block) for _ in range(2)]
        ops = [] if combiner == SET else [self.new_op(f"{op.dialect}.{combiner}", list(block.args), {}, type_)]
        block.set_ops([*ops, self.new_op(fields.terminator, list(ops[0].results if ops else block.args[1:]), {})])
        return block

    def attributes(
        self, signature: Signature, values: Sequence[Any], like: Op | None = None
    ) -> dict[str, ir.Attribute]:
        """The MLIR attributes for these field values. One that has its default is left out, unless `like` spells it."""
        fields, found = self.vocabulary.tables[signature.op].fields or Fields(), {}
        example = like or self.vocabulary.examples.get(signature.op)
        for name, value in zip(signature.attributes, values, strict=True):
            if fields.kinds.get(name) == "derived":
                continue
            if isinstance(value, ir.Attribute):
                found[name] = value
                continue
            is_default = name in fields.defaults and value == default_of(fields, name)
            is_spelt = not is_default or (like and name in like.attributes)
            if value != ABSENT and is_spelt and not (name == COMBINER and fields.combiners):
                spelt = example.attributes.get(name) if example else None
                found[name] = write(value, fields.kinds.get(name), spelt, fields.types.get(name, "i64"))
        return found
