"""Answers what rules ask of Python, in bulk between iterations."""

from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from iree.compiler import ir

from eggfold.engine.egraph import EGraph
from eggfold.engine.encode.constants import Constants
from eggfold.engine.encode.terms import Row
from eggfold.ir.integers import fits_i64
from eggfold.ir.model import Type
from eggfold.rules.language.attributes import misfit
from eggfold.rules.language.compute import CallError
from eggfold.rules.language.literals import float_bits, float_of, is_ieee, rounded
from eggfold.rules.language.questions import Question, table_for
from eggfold.rules.language.rule_set import QUESTIONS, RuleSet
from eggfold.rules.language.sorts import Slot, Sort, spoken
from eggfold.tensor.types import Dense, NoMatch, Tensor, type_value


@lru_cache(maxsize=1 << 15, typed=True)
def solve(question: Question, floats: str, *inputs: Any) -> tuple[Any, ...] | None:
    """Runs a rule's Python calls on these inputs, and gives their outputs, or None if the rule does not apply. `floats`
    only keeps 0.0 and -0.0 apart in the cache."""
    bindings, computer = dict(zip(question.inputs, inputs, strict=True)), question.computer
    try:
        if None in inputs or not computer.run(question.steps, bindings):
            return None
        return tuple(computer.value(expr, bindings) for expr, _ in question.outputs.values())
    except NoMatch:
        return None
    except CallError as error:
        if question.rule.built_in:
            raise
        raise question.rule.error(str(error), error.call) from error.__cause__


class Answers:
    def __init__(self, rule_set: RuleSet, constants: Constants) -> None:
        self.questions, self.constants, self.terms = rule_set.questions, constants, constants.terms
        self.types: dict[Tensor | str, Type] = {}

    def give(self, egraph: EGraph, affords: Callable[[], bool], most: int) -> bool:
        """Answers the pending questions while `affords` allows, and returns whether any had an answer. It reads about
        `most` from each table, as no more could be afforded."""
        tables = [table for table in QUESTIONS if egraph.agenda.is_fresh(table, "answered")]
        asked = sorted(row for table in tables for row in egraph.numbers(table, most + 1))
        known = egraph.asked
        known.update((row, self.answer(row)) for row in asked if row not in known and affords())
        egraph.agenda.note(answered := {row[0] for row in asked if known.get(row)})
        if asked:
            egraph.load(self.terms.rows, "answered")
        return bool(answered)

    def answer(self, row: Row) -> bool:
        question, columns = self.questions[row[0]], iter(row[1:])
        inputs = [self.read(sort, columns) for sort in question.inputs.values()]
        used = len(row) - len([*columns])
        outputs = solve(question, repr([each for each in inputs if type(each) is float]), *inputs)
        if outputs is None:
            return False
        numbers = list(row[:used])
        for value, (expr, slot) in zip(outputs, question.outputs.values(), strict=True):
            try:
                numbers += self.write(value, slot)
            except NoMatch:
                return False
            except TypeError as error:
                cause = f"{spoken(expr)} gave {str(value)[:60]}, where the rule needs {error}"
                raise question.rule.error(cause, expr) from None
        table, padding = table_for("Answer", len(numbers))
        self.terms.fact(table, *numbers, *padding)
        return True

    def read(self, sort: Sort, columns: Iterator[int]) -> Any:
        if sort is Sort.VALUE:
            return self.constants.read(*islice(columns, 3))
        number = next(columns)
        if sort is Sort.TYPE:
            return type_value(self.constants.types[number])
        if sort is Sort.FLOAT:
            return float_of(number)
        return number if sort is Sort.INTEGER else self.constants.datum(number)

    def write(self, value: Any, slot: Slot) -> Row:
        """Encodes a Python value as the integers of a row.
        Raises TypeError, naming what the slot takes, on a misfit."""
        if slot.fields and (wanted := misfit(value, slot.fields, slot.name)):
            raise TypeError(wanted)
        if slot.sort is Sort.TYPE:
            return (self.constants.type(self.type(value)),)
        if slot.sort is Sort.VALUE:
            if not isinstance(value, Dense):
                raise TypeError("a constant tensor")
            return self.constants.write(value)
        if slot.sort is Sort.FLOAT:
            return (self.rounded(self.type(value[0]), value[1]),)
        if slot.sort is Sort.INTEGER:
            if not isinstance(value, int):
                raise TypeError("an integer")
            if not fits_i64(value):
                raise NoMatch
            return (int(value),)
        if not isinstance(value, Hashable):
            raise TypeError("a value that can be hashed")
        return (self.constants.datum_number(value),)

    def type(self, value: Any) -> Type:
        if not isinstance(value, Tensor | str):
            raise TypeError("a type")
        if value not in self.types:
            try:
                self.types[value] = self.constants.program.types.parse(str(value))
            except ir.MLIRError:
                raise TypeError("a type") from None
        is_dynamic = isinstance(value, Tensor) and not value.is_static
        if is_dynamic and self.types[value] not in self.constants.type_handles:  # nothing would give its sizes
            raise NoMatch
        return self.types[value]

    def rounded(self, type_: Type, number: Any) -> int:
        if not isinstance(number, int | float):
            raise TypeError("a number")
        if not is_ieee(type_):
            raise NoMatch
        bits = float_bits(rounded(type_, number))
        self.constants.number(type_, bits)
        return bits
