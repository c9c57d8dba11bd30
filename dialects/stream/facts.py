"""Which timepoints each op waits for."""

from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.encode.phis import Phis
from eggfold.engine.encode.pure import PureOps
from eggfold.engine.encode.terms import UNION
from eggfold.ir.model import SEGMENT_SPELLINGS, Op
from eggfold.ir.schema import Await, Constant, Join
from eggfold.ir.tables import Effect


def describe(encoding: Encoding, phis: Phis, pure: PureOps) -> None:
    for literal in list(encoding.constants.others.values()):
        if isinstance(op := literal.value, Op) and isinstance(role := op.traits.role, Constant) and role.stands_for:
            encoding.terms.fact("Immediate", encoding.constants.of_op(op))
    for op in (op for op in encoding.ops_in_functions() if op.results):
        if op.traits.waits and (op.regions or op.effect is not Effect.PURE):
            describe_wait(op, encoding)
        elif type(op.traits.role) is Join:
            describe_join(op, encoding)
        elif type(op.traits.role) is Await:
            describe_await(op, encoding, pure)


def describe_wait(op: Op, encoding: Encoding) -> None:
    for position, operand in enumerate(op.operands):
        if operand.type is op.results[-1].type:
            encoding.terms.fact("Waits", encoding.number(op), position, encoding.handle(operand))
            encoding.terms.fact("After", encoding.handle(op.results[-1]), encoding.handle(operand))


def describe_join(op: Op, encoding: Encoding) -> None:
    if not op.operands:
        return
    number = encoding.number(op)
    encoding.terms.fact("JoinOf", encoding.handle(op.results[0]), encoding.handle(op.operands[0]), len(op.operands))
    for position, time in enumerate(map(encoding.handle, op.operands)):
        encoding.terms.fact("Joins", number, position, time)
        encoding.terms.fact("After", encoding.handle(op.results[0]), time)


def describe_await(op: Op, encoding: Encoding, pure: PureOps) -> None:
    """Each result is also a wait for its own resource alone, which is the form that rules match."""
    terms, operands = encoding.terms, list(map(encoding.handle, op.operands))
    _, constructor = pure.signatures.get((op.name, 3), (None, ""))
    splits = constructor and len(op.results) > 1 and op.attributes.keys() <= set(SEGMENT_SPELLINGS)
    for position, (result, resource) in enumerate(zip(op.results, operands, strict=False)):
        terms.fact("Awaited", encoding.handle(result), resource, operands[-1])
        if splits:
            fields = encoding.constants.type(result.type), resource, operands[len(op.results) + position], operands[-1]
            terms.fact(UNION, encoding.handle(result), terms.node(constructor, *fields))
