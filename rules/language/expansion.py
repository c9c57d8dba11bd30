"""A defined op as the reference ops that it equals, for those who price or run it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from iree.compiler import ir

from eggfold.ir.editing.snapshot import Snapshot
from eggfold.ir.integers import integer
from eggfold.ir.model import Op, Program, Type, Types, Value, blocks_of, inputs_of, substitute
from eggfold.ir.schema import Constant
from eggfold.ir.tables import Effect, Tables
from eggfold.rules.language.definition_files import definitions_of
from eggfold.rules.language.definitions import DENSE, OPERAND, Term, call_of
from eggfold.rules.language.literals import float_in, float_of, number_attribute
from eggfold.rules.language.making import OpMaker
from eggfold.rules.language.vocabulary import Signature, Vocabulary
from eggfold.tensor.types import type_value

CONSTANT = "arith.constant"
LAYOUTS = ("stablehlo.reshape", "stablehlo.transpose", "stablehlo.broadcast_in_dim")


class Expansion(NamedTuple):
    ops: list[Op]  # each after its operands, and in no block
    result: Value

    @property
    def inputs(self) -> list[Value]:
        """The operands that the definition reads. It may ignore one that only says where the result goes."""
        own, used = set(self.ops), (*(value for op in self.ops for value in op.operands), self.result)
        return [value for value in dict.fromkeys(used) if value.op not in own]


def expansion_of(op: Op, types: Types | None = None) -> Expansion | None:
    """The reference ops that an op's definition gives, or None if none applies. New types are looked up in `types`."""
    tables = op.traits.tables
    if op.name not in definitions_of(tables).by_op or op.effect is not Effect.PURE or op.traits.dataflow:
        return None  # a dataflow op's definition is of its payload alone
    vocabulary = Vocabulary(tables, {})
    signature = vocabulary.signature_of(op)
    values = vocabulary.values(op, signature)
    return None if values is None else expansion(tables, signature, op.results[0].type, op.operands, values, types)


def read_by(op: Op) -> list[Value]:
    """What the op and its regions take from outside, but for the operands that its definition ignores."""
    found = expansion_of(op)
    return found.inputs if found else inputs_of(op)


def expansion(
    tables: Tables,
    signature: Signature,
    result: Type,
    operands: Sequence[Value],
    values: Sequence[Any],
    types: Types | None = None,
) -> Expansion | None:
    definitions, given = definitions_of(tables), [each.type for each in operands]
    if signature.op not in definitions.by_op:
        return None
    call = call_of(signature, type_value(result), [*map(type_value, given), *values])
    if any(each.takes_constants for each in definitions.by_op[signature.op]):
        term = definitions.meaning(call._replace(operands=tuple(map(as_known, call.operands, operands))))
    else:
        term = definitions.remembered(call)
    if not term:
        return None
    if not types:
        types = Types()
        types.known |= {each.handle: each for each in (result, *given)}
    expander = Expander(tables, types, operands)
    return Expansion(expander.ops, expander.value(term))


def as_known(term: Term, value: Value) -> Term:
    """The operand as an `Int` or `Float` term if it is a scalar constant, which a definition on tensors may ask for."""
    role = value.op and value.op.traits.role
    if not (value.op and isinstance(role, Constant)) or value.type.element:
        return term
    if (bits := float_in(value.op.attributes.get(role.value), value.type)) is not None:
        return Term("Float", term.type, (), (float_of(bits),))
    return term if (number := integer(value)) is None else Term("Int", term.type, (), (number,))


def is_idle(term: Term) -> bool:
    """Whether it is a reshape, a transpose or a broadcast that leaves its operand as it is."""
    is_in_order = all(list(each) == sorted(each) for each in term.fields) if term.head in LAYOUTS else False
    return is_in_order and term.type == term.operands[0].type


class Expander:
    def __init__(self, tables: Tables, types: Types, operands: Sequence[Value]) -> None:
        self.tables, self.types, self.operands = tables, types, operands
        self.maker = OpMaker(Vocabulary(tables, {}), self.new_op)
        self.ops: list[Op] = []
        self.values: dict[Term, Value] = {}

    def new_op(self, name: str, operands: list[Value], attributes: dict[str, ir.Attribute], *types: Type) -> Op:
        op = Op(name, self.tables[name], Effect.PURE, operands, attributes)
        op.results = [Value(each, op) for each in types]
        return op

    def value(self, term: Term) -> Value:
        if term.head == OPERAND:
            return self.operands[term.fields[0]]  # type: ignore[no-any-return]
        if is_idle(term):
            return self.value(term.operands[0])
        if not term.operands or term not in self.values:  # constants are not shared, as 0.0 equals -0.0
            self.ops.append(op := self.op(term, self.types.parse(str(term.type))))
            self.values[term] = op.results[0]
        return self.values[term]

    def op(self, term: Term, type_: Type) -> Op:
        if term.head == DENSE:
            from eggfold.tensor.dense import write_dense  # NumPy is slow to import

            return self.new_op(CONSTANT, [], {"value": write_dense(term.fields[0])}, type_)
        if "." not in term.head:
            return self.new_op(CONSTANT, [], {"value": number_attribute(type_, term.fields[0])}, type_)
        signature = self.maker.vocabulary.signature(term.head, 1 + len(term.operands) + len(term.fields))
        attributes = self.maker.attributes(signature, term.fields)
        return self.maker.make(signature, type_, list(map(self.value, term.operands)), attributes, term.fields)


@contextmanager
def expanded(program: Program) -> Iterator[None]:
    """Within this context, each op to which a definition applies is replaced by its expansion."""
    if not any(map(definitions_of(program.tables).by_op.__contains__, program.examples)):
        yield
        return
    snapshot, replaced = Snapshot(program.root), dict[Value, Value]()
    try:
        with program.inside():
            for block in blocks_of(program.root):
                ops = []
                for op in block.ops:
                    found = expansion_of(op, program.types)
                    ops += found.ops if found else [op]
                    for each in found.ops if found else ():
                        each.origins = op.origins
                    replaced |= {op.results[0]: found.result} if found else {}
                block.set_ops(ops)
            substitute(program.root, replaced)
        yield
    finally:
        snapshot.restore()
