"""Finishes a new op that is a read, a choice or has several results, and checks that it may stand where it is put."""

from eggfold.engine.classes import Node
from eggfold.engine.encode.encoding import Encoding
from eggfold.ir.analysis.speculation import is_safe_alone
from eggfold.ir.model import Op, Value
from eggfold.ir.tables import Effect
from eggfold.rules.language.skeleton import EXTENDED


def terminator_of(choice: Node, encoding: Encoding) -> str:
    fields = encoding.program.tables[choice.signature.op].fields
    assert fields
    return fields.terminator or f"{choice.signature.op.partition('.')[0]}.yield"


def complete(op: Op, node: Node, replaced: Op, encoding: Encoding) -> bool:
    """Gives a new op its effect and its other results. False if it cannot stand where `replaced` does."""
    if op.name in EXTENDED:
        type_ = op.operands[0].type
        other = encoding.program.types.parse("i1") if op.name == "arith.addui_extended" else type_
        op.results = [Value(type_, op), Value(other, op)]
        return other is type_ or not type_.element
    if node.epoch:
        op.effect = Effect.READS
        return op.traits.effect is Effect.READS and node.epoch == (encoding.epochs.get(replaced),)
    return not replaced.regions or replaced in encoding.named or is_safe_alone(op)  # it may come out of an arm
