"""Pure ops as e-nodes. Those that a rule names get their own constructor."""

from collections.abc import Hashable

from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.encode.terms import UNION
from eggfold.ir.analysis.hashing import StructuralHash, attributes_of
from eggfold.ir.model import Op, Value
from eggfold.ir.schema import Constant
from eggfold.rules.language.rule_set import RuleSet
from eggfold.rules.language.vocabulary import Vocabulary


class PureOps:
    def __init__(self, encoding: Encoding, rule_set: RuleSet) -> None:
        self.encoding, self.terms, self.constants = encoding, encoding.terms, encoding.constants
        self.signatures = {(each.op, each.operands): (each, each.constructor) for each in rule_set.signatures}
        self.vocabulary = Vocabulary(encoding.program.tables, encoding.program.examples)
        self.hashes = StructuralHash()
        self.typed: set[int] = set()

    def add(self, op: Op, scope: int) -> None:
        role = op.traits.role
        if type(role) is Constant and not op.operands and len(op.results) == 1:
            self.define(op, self.constants.of_op(op))
            return
        operands = list(map(self.encoding.handle, op.operands))
        signature, constructor = self.signatures.get((op.name, len(operands)), (None, ""))
        if signature and (values := self.vocabulary.values(op, signature)) is not None:
            self.encoding.named[op], type_ = signature, self.constants.type(op.results[0].type)
            attributes = map(self.constants.attribute, map(op.attributes.get, signature.attributes), values)
            self.define(op, self.terms.node(constructor, type_, *operands, *attributes))
            self.tell_types(op.operands)
        elif op.regions:
            self.define(op, self.with_regions(op, scope))
        else:
            # An op with no operand, such as a lane's index, may depend on its place. It merges only within its scope.
            self.define(op, self.terms.generic((self.form(op), None if operands else scope), operands))

    def tell_types(self, operands: list[Value]) -> None:
        for value in operands:
            if (handle := self.encoding.handles[value]) not in self.typed and value.op not in self.encoding.named:
                self.typed.add(handle)
                self.terms.fact("type-of", handle, self.constants.type(value.type))

    def form(self, op: Op) -> Hashable:
        return op.name, attributes_of(op, op.traits.flags), *[result.type for result in op.results]

    def with_regions(self, op: Op, scope: int) -> int:
        shape, inputs = self.hashes.of(op)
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
