"""Definitions: what an op equals, in terms of the reference ops of `arith`, `math` and StableHLO."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

from eggfold.ir.graphs import reachable
from eggfold.ir.tables import Tables
from eggfold.rules.language.catalogue import dialect_folders
from eggfold.rules.language.compute import Bindings, CallError, Computer
from eggfold.rules.language.functions import infer_as
from eggfold.rules.language.literals import is_ieee, type_spelt, value_of_literal
from eggfold.rules.language.registry import Functions, is_on_tensors
from eggfold.rules.language.rule import ROOT, Rule
from eggfold.rules.language.scalar_types import is_well_typed
from eggfold.rules.language.syntax import Expr, Form, is_literal, is_op, subforms
from eggfold.rules.language.vocabulary import Signature, Vocabulary
from eggfold.tensor.operations import operation
from eggfold.tensor.types import Dense, NoMatch, Tensor

TypeValue = Tensor | str
Source = Literal["ours", "user", "model"]  # a built-in definition counts as a user's unless it is for the algebra
CONSTANTS = ("Int", "Float")
OPERAND, DENSE = "operand", "dense"


class Term(NamedTuple):
    """A reference op on other terms. A leaf has one field: an operand's position, a number, or a dense constant."""

    head: str
    type: TypeValue
    operands: tuple["Term", ...] = ()
    fields: tuple[Any, ...] = ()


class IllTyped(NoMatch):
    """An op was given types that it does not take."""


@dataclass(frozen=True, eq=False)
class Definition:
    rule: Rule  # a rewrite from the op to what it equals, with no shorthand left
    signature: Signature
    source: Source

    @cached_property
    def head(self) -> Form:
        head = self.rule.patterns()[ROOT]
        assert isinstance(head, Form)
        return head

    @property
    def body(self) -> Expr:
        return next(self.rule.equations())[2]

    @property
    def conditions(self) -> tuple[Expr, ...]:
        return self.rule.query[1:]

    @property
    def operands(self) -> tuple[Expr, ...]:
        return self.head[2 : 2 + self.signature.operands]

    @cached_property
    def takes_constants(self) -> bool:
        """Whether an operand is `(Int type n)` or `(Float type x)`, as only ours may be."""
        return any(isinstance(each, Form) for each in self.operands)

    @cached_property
    def literals(self) -> list[tuple[int, Any]]:
        """The attributes that must have one value, by their places. They rule out most definitions at little cost."""
        return [(place, value_of_literal(each)) for place, each in enumerate(self.attributes) if is_literal(each)]

    @property
    def attributes(self) -> tuple[Expr, ...]:
        return self.head[2 + self.signature.operands :]


class ByOp(Mapping[str, list[Definition]]):
    """The definitions of each op. Few programs need a built-in file, so it is read when an op of it is looked up."""

    def __init__(self, unread: dict[str, Callable[[], list[Definition]]]) -> None:
        self.unread, self.read = unread, dict[str, list[Definition]]()
        self.numbers: dict[Definition, int] = {}
        self.all: list[Definition] = []  # of those that are read, by number

    def add(self, definitions: Iterable[Definition]) -> None:
        for each in definitions:
            self.numbers[each] = len(self.all)
            self.all.append(each)
            self.read.setdefault(each.head.head, []).append(each)

    def __getitem__(self, op: str) -> list[Definition]:
        if op not in self.read:
            self.add(self.unread[op]())
        return self.read[op]

    def __contains__(self, op: object) -> bool:
        return op in self.read or op in self.unread

    def __iter__(self) -> Iterator[str]:
        return iter(self.read | self.unread)

    def __len__(self) -> int:
        return len(self.read | self.unread)


class Definitions:
    def __init__(self, tables: Tables, by_op: ByOp) -> None:
        self.tables, self.by_op, self.all = tables, by_op, by_op.all
        self.vocabulary, self.computer = Vocabulary(tables, {}), Computer(Functions())
        self.remembered = lru_cache(maxsize=4096)(self.meaning)  # for ops on their own operands, which recur

    def is_ours(self, op: str) -> bool:
        return op in self.by_op.unread

    def of(self, op: str, operands: int) -> list[Definition]:
        return [each for each in self.by_op.get(op, ()) if each.signature.operands == operands]

    def used_by(self, op: str) -> list[str]:
        return [each.head for one in self.by_op.get(op, ()) for each in subforms(one.body) if is_op(each)]

    def takes_tensors(self, definition: Definition) -> bool:
        ops = (each.head for each in subforms(definition.body) if is_op(each))
        return definition.source == "ours" or any(map(is_on_tensors, reachable(ops, self.used_by)))

    def meaning(self, term: Term) -> Term | None:
        """What a defined op equals, in reference ops alone. None where no definition applies."""
        found = list(self.meanings(term))
        if len(found) > 1:
            (first, _), (second, _) = found[:2]
            other = f"{first.rule.file}:{first.rule.line}"
            raise second.rule.error(
                f"'{term.head}' has two meanings {spelt_types(term)}: this one, and that at {other}"
            )
        return found[0][1] if found else None

    def meanings(self, term: Term) -> Iterator[tuple[Definition, Term]]:
        for definition in self.of(term.head, len(term.operands)):
            if any(term.fields[place] != value for place, value in definition.literals):
                continue
            try:
                yield definition, self.applied(definition, term)
            except NoMatch:
                continue

    def applied(self, definition: Definition, term: Term) -> Term:
        """A definition's body for this term. Raises NoMatch if a condition fails, and IllTyped if the body is no valid
        term of the op's type."""
        bindings: Bindings = {}
        pairs = list(zip((definition.head[1], *definition.attributes), (term.type, *term.fields), strict=True))
        for pattern, operand in zip(definition.operands, term.operands, strict=True):
            if not isinstance(pattern, Form):
                bindings[str(pattern)] = operand
            elif pattern.head == operand.head:
                pairs += zip(pattern[1:], (operand.type, *operand.fields), strict=True)
            else:
                raise NoMatch
        try:
            matches = all(self.computer.match(pattern, value, bindings) for pattern, value in pairs)
            if not (matches and self.computer.solve(definition.conditions, bindings)):
                raise NoMatch
            body = self.term(definition.body, bindings)
        except CallError as error:
            raise definition.rule.error(str(error), error.call) from None
        if body.type != term.type:
            raise IllTyped(f"it gives {body.type}, not {term.type}")
        return body

    def term(self, expr: Expr, bindings: Bindings) -> Term:
        value = self.computer.value
        if isinstance(expr, Form) and expr.head in CONSTANTS:
            return constant(expr.head, value(expr[1], bindings), value(expr[2], bindings))
        if not isinstance(expr, Form) or not is_op(expr):
            found = value(expr, bindings)
            if not isinstance(found, Term | Dense):
                raise IllTyped(f"{found} is no value")
            return found if isinstance(found, Term) else Term(DENSE, found.type, (), (found,))
        end = 2 + self.vocabulary.signature(expr.head, len(expr) - 1).operands
        operands = tuple(self.term(each, bindings) for each in expr[2:end])
        term = Term(expr.head, value(expr[1], bindings), operands, tuple(value(each, bindings) for each in expr[end:]))
        if not (operands or expr.head in self.by_op or is_reference(expr.head, self.tables)):
            return term  # such as `tensor.empty`, which built-in definitions pass as an ignored output
        if valid := self.meaning(term) if expr.head in self.by_op else term if self.is_valid(term) else None:
            return valid
        raise IllTyped(f"'{expr.head}' has no meaning {spelt_types(term)}")

    def is_valid(self, term: Term) -> bool:
        types = [each.type for each in term.operands]
        if operation(term.head):
            return bool(infer_as(term.type, term.head, *types, *term.fields))
        result, *operands = (type_spelt(str(each)) for each in (term.type, *types))
        return bool(result and all(operands) and is_well_typed(term.head, result, list(filter(None, operands))))

    def applies(self, number: int, type_: TypeValue, *fields: Any) -> bool:
        """For rules: whether this definition gives a meaning to an op with these operand types and attributes."""
        definition = self.all[number]
        call = call_of(definition.signature, type_, fields)
        operands = (
            Term(pattern.head, each.type, (), (0,)) if isinstance(pattern, Form) else each  # any number will do
            for pattern, each in zip(definition.operands, call.operands, strict=True)
        )
        return any(each is definition for each, _ in self.meanings(call._replace(operands=tuple(operands))))

    def has_meaning(self, number: int, type_: TypeValue, *fields: Any) -> bool:
        """Like `applies`, but true if any definition of the same op applies."""
        return any(self.meanings(call_of(self.all[number].signature, type_, fields)))


def is_for_algebra(op: str) -> bool:
    """Whether the op's definition serves only the tensor algebra, from which built-in rules lead back to the op."""
    return op.partition(".")[0] in dialect_folders()


def is_reference(op: str, tables: Tables) -> bool:
    return op in tables.fields and (op.startswith(("arith.", "math.")) or bool(operation(op)))


def call_of(signature: Signature, type_: TypeValue, fields: Sequence[Any]) -> Term:
    """A term for an op applied to placeholder operands. `fields` are the operands' types, then the attributes."""
    operands = tuple(Term(OPERAND, each, (), (place,)) for place, each in enumerate(fields[: signature.operands]))
    return Term(signature.op, type_, operands, tuple(fields[signature.operands :]))


def constant(head: str, type_: TypeValue, number: Any) -> Term:
    spelt = type_spelt(str(type_))
    fits = spelt and (is_ieee(spelt) if head == "Float" else spelt.width and not spelt.is_float)
    if not (fits and isinstance(number, int | float if head == "Float" else int)):
        raise IllTyped(f"{type_} has no '{head}' constant {number}")
    return Term(head, type_, (), (number,))


def spelt_types(term: Term) -> str:
    return f"from ({', '.join(str(each.type) for each in term.operands)}) to {term.type}"
