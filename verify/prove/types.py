"""The scalar types at which a rule can apply."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product

from eggfold.rules.language.syntax import Expr, Form, Text, subforms
from eggfold.rules.language.translate import is_op
from eggfold.rules.language.vocabulary import Vocabulary

INTEGERS = ("i8", "i1", "i5", "i16", "i32", "i64", "i128", "index")
FEWER_INTEGERS = ("i8", "i1", "i32", "i64", "index")  # where three or more types vary
FLOATS = ("f32", "f16", "bf16", "f64")
MAX_TYPINGS = 20_000
TO_FLOAT, FROM_FLOAT = ("sitofp", "uitofp"), ("fptosi", "fptoui", "cmpf")
CASTS = ("extsi", "extui", "trunci", "index_cast", "index_castui", "extf", "truncf", "bitcast", *TO_FLOAT, *FROM_FLOAT)


class Unmodelled(Exception):
    """The rule says something that we cannot give a meaning to."""


def width_of(type_: str) -> int:
    return 64 if type_ == "index" else int(type_.lstrip("bfi"))


def is_valid(name: str, result: str, operand: str) -> bool:
    """Whether the op takes this operand type to this result type."""
    dialect, _, name = name.partition(".")
    floats = (operand in FLOATS, result in FLOATS)
    if dialect == "math":
        return floats[0] != (name in ("absi", "ctlz", "cttz", "ctpop", "ipowi"))
    if dialect != "arith":
        return not floats[0] and (dialect != "index" or operand == "index")
    indexes, grows = (operand == "index") + (result == "index"), width_of(result) - width_of(operand)
    if name == "select":
        return True
    if name == "bitcast":
        return not indexes and not grows
    if name.startswith("index_cast"):
        return indexes == 1 and not any(floats)
    if name in (*TO_FLOAT, *FROM_FLOAT):
        return not indexes and floats == (name in FROM_FLOAT, name in TO_FLOAT)
    if name in CASTS and (indexes or (grows <= 0 if name.startswith("ext") else grows >= 0)):
        return False
    return floats == (name.endswith("f"),) * 2


@dataclass(frozen=True, slots=True)
class Typing:
    types: dict[Expr, str]  # of each value, and what each type variable is
    label: str


class Typer:
    def __init__(self, exprs: list[Expr], vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.leader: dict[Expr, Expr] = {}
        self.ops = [each for each in subforms(*exprs) if is_op(each)]
        self.constants = [each for each in subforms(*exprs) if each.head in ("Int", "Float")]
        for each in self.constants:
            self.same(each, each[1])
        for op in self.ops:
            self.add(op)
        for each in subforms(*exprs):
            if each.head in ("type-of", "element"):
                self.same(each, each[1])
        for each in subforms(*exprs):
            if each.head == "=" and any(side in self.leader for side in each[1:]):
                self.same(*each[1:])

    def find(self, expr: Expr) -> Expr:
        while self.leader.setdefault(expr, expr) != expr:
            expr = self.leader[expr]
        return expr

    def same(self, first: Expr, *others: Expr) -> None:
        for other in (first, *others):
            self.leader[self.find(other)] = self.find(first)

    def operands(self, op: Form) -> tuple[Expr, ...]:
        return op[2 : 2 + self.vocabulary.signature(op.head, len(op) - 1).operands]

    def add(self, op: Form) -> None:
        name, operands = self.vocabulary.tables[op.head].meaning.partition(".")[2], self.operands(op)
        if not operands or any(each.head == "tensor" for each in subforms(op)):
            raise Unmodelled(f"there is no model of '{op.head}'")
        self.same(op, op[1])
        if name == "select":
            self.same(Text("i1"), operands[0])
            self.same(op, *operands[1:])
        elif name in ("cmpi", "cmpf"):
            self.same(Text("i1"), op)
            self.same(*operands)
        else:
            self.same(*operands, *([] if name in CASTS else [op]))

    def typings(self) -> Iterator[Typing]:
        groups: dict[Expr, list[Expr]] = {}
        for expr in list(self.leader):
            groups.setdefault(self.find(expr), []).append(expr)
        spelt = [{each.value for each in group if isinstance(each, Text)} for group in groups.values()]
        if any(
            each not in (*FLOATS, "index") and not (each[:1] == "i" and each[1:].isdigit()) for s in spelt for each in s
        ):
            raise Unmodelled("it names a type that is not a scalar")
        integers = INTEGERS if spelt.count(set()) < 3 else FEWER_INTEGERS
        options = [(list(each) if len(each) == 1 else []) if each else [*integers, *FLOATS] for each in spelt]
        for chosen in islice(product(*options), MAX_TYPINGS):
            types = {expr: type_ for group, type_ in zip(groups.values(), chosen, strict=True) for expr in group}
            if self.admits(types):
                varied = [type_ for type_, fixed in zip(chosen, spelt, strict=True) if not fixed]
                yield Typing(types, "/".join(varied or chosen[-1:]))

    def admits(self, types: dict[Expr, str]) -> bool:
        tables = self.vocabulary.tables
        return all((types[each] in FLOATS) == (each.head == "Float") for each in self.constants) and all(
            is_valid(tables[op.head].meaning, types[op], types[self.operands(op)[-1]]) for op in self.ops
        )
