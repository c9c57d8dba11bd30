"""Answers the `(evaluate)` of fold rules, for what egglog's own integers cannot do."""

import threading
from collections import Counter
from collections.abc import Hashable, Sequence

from eggfold.engine.egraph import EGraph
from eggfold.engine.encode.constants import DENSE, Constants
from eggfold.engine.encode.terms import UNION, Row
from eggfold.ir.model import Type
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.rule_set import RuleSet
from eggfold.rules.language.vocabulary import Signature

Number = tuple[Type, int]
Z3_LOCK = threading.Lock()  # Z3 has one context, and lets other threads run during its calls


def evaluate(op: str, result: Type, operands: Sequence[Number], attributes: Row) -> int | None:
    """Folds one op on constants, or gives None.
    It imports late, as most programs need neither module, and Z3 is slow."""
    if op.startswith("arith."):
        from eggfold.rules import model

        with Z3_LOCK:
            return model.evaluate(op, result, operands, attributes)
    from eggfold.rules import exact

    return exact.evaluate(op, result, operands)


class Folder:
    def __init__(self, rule_set: RuleSet, constants: Constants) -> None:
        self.rule_set, self.constants, self.terms = rule_set, constants, constants.terms
        self.answers: dict[Hashable, int | None] = {}

    def operand(self, type_: int, is_wide: int, payload: int) -> Number:
        number = self.constants.others[payload].value if is_wide else payload
        assert isinstance(number, int)
        return self.constants.types[type_], number

    def evaluate(self, signature: Signature, result: Type, operands: Sequence[Number], attributes: Row) -> int | None:
        key = (signature.op, result, *operands, *attributes)
        if key not in self.answers:
            meaning = self.constants.program.tables[signature.op].meaning
            self.answers[key] = evaluate(meaning, result, operands, attributes)
        return self.answers[key]

    def answer(self, question: Row) -> None:
        op, type_, attribute, *numbers = question
        signature, result = self.rule_set.signatures[op], self.constants.types[type_]
        operands = [self.operand(*numbers[3 * index : 3 * index + 3]) for index in range(signature.operands)]
        attributes = (attribute,)[: len(signature.attributes)]
        if (number := self.evaluate(signature, result, operands, attributes)) is not None:
            handles = [self.constants.number(*operand) for operand in operands]
            asked = self.terms.node(signature.constructor, type_, *handles, *attributes)
            self.terms.fact(UNION, asked, self.constants.number(result, number))

    def answer_ahead(self, egraph: EGraph) -> Counter[Rule]:
        """Folds all constant ops in one pass, as the fold rules would take n iterations over a chain of n. Returns the
        matches to credit to each rule."""
        rows, integer = egraph.freeze(), egraph.egraph.value_to_i64
        numbers = ((row.inputs[0], [*map(integer, row.inputs[1:])]) for row in rows("Number"))
        by_class = {eclass: self.operand(*fields) for eclass, fields in numbers if fields[1] != DENSE}
        known = {integer(row.inputs[0]): by_class[row.output] for row in rows("ValueId") if row.output in by_class}
        signatures = {
            each.constructor: each for each in self.rule_set.signatures if each.constructor in self.rule_set.evaluated
        }
        matches: Counter[Rule] = Counter()
        for handle, key in enumerate(self.terms.keys[:]):
            if not key or handle in known or not (signature := signatures.get(key[0])):
                continue
            result, end = self.constants.types[key[1][0]], 1 + signature.operands
            operands = [known[each] for each in key[1][1:end] if each in known]
            complete = len(operands) == signature.operands
            if complete and (number := self.evaluate(signature, result, operands, key[1][end:])) is not None:
                known[handle] = result, number
                self.terms.fact(UNION, handle, self.constants.number(result, number))
                matches[self.rule_set.evaluated[key[0]]] += 1
        return matches
