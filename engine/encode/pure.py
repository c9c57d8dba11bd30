"""Ops that float, as e-nodes. Those that a rule names get their own constructor."""

from collections.abc import Hashable

from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.terms import UNION
from eggfold.ir.analysis.structure import Shapes, attributes_of
from eggfold.ir.model import SEGMENT_SPELLINGS, Op
from eggfold.ir.schema import Await, Constant, Indexing, Join
from eggfold.rules.language.rule_set import Book
from eggfold.rules.language.vocabulary import Vocabulary


def index_list(op: Op) -> list[int]:
    assert isinstance(role := op.traits.role, Indexing)
    return list(op.attributes[role.indices])


class PureOps:
    def __init__(self, encoding: Encoding, book: Book) -> None:
        self.encoding, self.terms, self.constants = encoding, encoding.terms, encoding.constants
        self.signatures = {(each.op, each.operands): (each, each.constructor) for each in book.signatures}
        self.vocabulary = Vocabulary(encoding.program.tables, encoding.program.examples)
        self.shapes = Shapes()
        self.typed: set[int] = set()

    def add(self, op: Op, scope: int) -> None:
        role = op.traits.role
        if type(role) is Constant and not op.operands and len(op.results) == 1:
            self.define(op, self.constants.of_op(op))
            return
        operands = list(map(self.encoding.handle, op.operands))
        signature, constructor = self.signatures.get((op.name, len(operands)), (None, ""))
        if signature and self.vocabulary.fits(op, signature):
            self.encoding.named[op] = signature
            attributes = [self.constants.attribute(op.attributes[name]) for name in signature.attributes]
            self.define(
                op, self.terms.node(constructor, self.constants.type(op.results[0].type), *operands, *attributes)
            )
            for value, handle in zip(op.operands, operands, strict=True):
                if handle not in self.typed and value.op not in self.encoding.named:
                    self.typed.add(handle)
                    self.terms.fact("type-of", handle, self.constants.type(value.type))
        elif op.regions:
            self.define(op, self.with_regions(op, scope))
        else:
            # With no operand, an op can only be asking about where it is: a lane, a loop index.
            self.define(op, self.terms.generic((self.form(op), None if operands else scope), operands))
        if role:
            self.add_facts(op, operands)

    def form(self, op: Op) -> Hashable:
        return op.name, attributes_of(op, op.traits.flags), *[result.type for result in op.results]

    def with_regions(self, op: Op, scope: int) -> int:
        shape, inputs = self.shapes.of(op)
        return self.terms.generic((shape, scope), [self.encoding.handle(value) for value in inputs])

    def define(self, op: Op, whole: int) -> None:
        encoding = self.encoding
        encoding.pure[op] = whole
        for position, result in enumerate(op.results):
            handle = whole if len(op.results) == 1 else self.terms.generic(("result", position), [whole])
            if result not in encoding.handles:
                encoding.handles[result] = handle
            elif op.traits.role:  # a call or a choice, whose results are already known another way
                self.terms.fact(UNION, encoding.handles[result], handle)
            else:  # used above its definition
                del encoding.pure[op]
                encoding.named.pop(op, None)
                return

    def add_facts(self, op: Op, operands: list[int]) -> None:
        encoding, fact, role = self.encoding, self.terms.fact, op.traits.role
        results = [encoding.handle(result) for result in op.results]
        if isinstance(role, Await):
            for result, resource in zip(results, operands, strict=False):
                fact("Awaited", result, resource, operands[-1])
            self.split_await(op, operands, results)
        elif isinstance(role, Join):
            number = encoding.number(op)
            for position, time in enumerate(operands):
                fact("Joins", number, position, time)
                fact("After", results[0], time)
        elif isinstance(role, Indexing):
            number = encoding.number(op)
            for position, index in enumerate(operands[1:], 1):
                if not op.operands[position].type.element:
                    fact("Indexes", number, position, index, 1 << role.bits - 1)
            if not any(index_list(op)) and op.results[0].type is op.operands[0].type:
                fact("Unmoved", results[0], operands[0])

    def split_await(self, op: Op, operands: list[int], results: list[int]) -> None:
        """Each result is also a wait for its own resource alone, which is the form that rules match."""
        _, constructor = self.signatures.get((op.name, 3), (None, ""))
        if constructor and len(results) > 1 and op.attributes.keys() <= set(SEGMENT_SPELLINGS):
            for position, result in enumerate(op.results):
                fields = operands[position], operands[len(results) + position], operands[-1]
                self.terms.fact(
                    UNION, results[position], self.terms.node(constructor, self.constants.type(result.type), *fields)
                )
