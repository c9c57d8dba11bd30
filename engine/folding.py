"""Answers the `(evaluate)` of fold rules, for what egglog's own integers cannot do."""

from eggfold.engine.constants import Constants
from eggfold.engine.terms import UNION, Row
from eggfold.ir.model import Type
from eggfold.rules.book import Book


class Folder:
    def __init__(self, book: Book, constants: Constants) -> None:
        self.book, self.constants, self.terms = book, constants, constants.terms
        self.answers: dict[Row, int | None] = {}

    def operand(self, type_: int, is_wide: int, payload: int) -> tuple[Type, int]:
        number = self.constants.others[payload].value if is_wide else payload
        assert isinstance(number, int)
        return self.constants.types[type_], number

    def answer(self, question: Row) -> None:
        from eggfold.rules.model import evaluate  # most programs never need Z3

        op, type_, attribute, *numbers = question
        signature, result = self.book.signatures[op], self.constants.types[type_]
        operands = [self.operand(*numbers[:3]), self.operand(*numbers[3:])][: signature.operands]
        attributes = [attribute][: len(signature.attributes)]
        if question not in self.answers:
            fields = self.constants.program.tables[signature.op].fields
            self.answers[question] = evaluate((fields and fields.model) or signature.op, result, operands, attributes)
        if (number := self.answers[question]) is not None:
            handles = [self.constants.number(*operand) for operand in operands]
            asked = self.terms.node(signature.constructor, type_, *handles, *attributes)
            self.terms.fact(UNION, asked, self.constants.number(result, number))
