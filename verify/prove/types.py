"""The scalar types at which a rule can apply."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from eggfold.rules.language.compute import PRIMITIVES, Computer
from eggfold.rules.language.scalar_types import CASTS, FLOATS, is_number, is_valid, width_of
from eggfold.rules.language.skeleton import EXTENDED, RESULT, is_choice
from eggfold.rules.language.syntax import Expr, Form, Text, is_op, rebuilt, subforms
from eggfold.rules.language.vocabulary import Vocabulary
from eggfold.verify.prove.verdict import Unmodelled
from eggfold.verify.prove.widths import special_widths

INTEGERS = ("i8", "i1", "i5", "i16", "i32", "i64", "i128", "index")
FEWER_INTEGERS = ("i8", "i1", "i32", "i64", "index")  # where three or more types vary
NARROW_INTEGERS = ("i2", "i3", "i4", "i16")  # so that several widths can add up to another
MAX_TYPINGS = 2000
THOROUGH_TYPINGS = 400  # a user's rule is tried at each narrow width too, if that makes no more choices
CHOICE = "choice.select"  # the meaning of each choice: a select that runs only the arm that it takes
READINGS = ("signed", "unsigned")  # of a value as a number, in a meaning


def is_on_floats(name: str) -> bool:
    """Whether the op rounds, or reads a float."""
    return name in ("arith.sitofp", "arith.uitofp") or any(is_valid(name, each, "f32") for each in (*FLOATS, "i32"))


def widths_named(exprs: list[Expr]) -> list[str]:
    """A condition on a width may single out one that is not tried otherwise."""
    conditions = (each for each in exprs if any(part.head in ("width", "least") for part in subforms(each)))
    numbers = {item for each in subforms(*conditions) for item in each if isinstance(item, int) and 1 < item <= 256}
    return [f"i{number + step}" for number in sorted(numbers) for step in (-1, 0, 1)]


def is_on_widths(expr: Expr) -> bool:
    """Whether the widths of types alone decide it."""
    if not isinstance(expr, Form):
        return isinstance(expr, int)
    return expr.head == "width" or (expr.head in PRIMITIVES and all(map(is_on_widths, expr[1:])))


@dataclass(frozen=True, slots=True)
class Typing:
    types: dict[Expr, str]  # of each value, and what each type variable is
    label: str
    invalid: Form | None  # an op on the right that does not take these types


class Typer:
    """Only what is matched narrows the types: the right side must suit all that it lets through."""

    def __init__(self, matched: list[Expr], built: Expr, vocabulary: Vocabulary) -> None:
        exprs = [*matched, built]
        self.vocabulary, self.exprs = vocabulary, exprs
        self.leader: dict[Expr, Expr] = {}
        self.ops = [each for each in subforms(*exprs) if is_op(each)]
        self.matched = set(filter(is_op, subforms(*matched)))
        self.read = [each[1] for each in subforms(*exprs) if each.head in READINGS]
        self.widths = widths_named(matched)
        self.on_widths = [each for each in matched if isinstance(each, Form) and is_on_widths(each)]
        if any(each.head in ("+", "-", "*") for each in subforms(*self.on_widths)):
            self.widths += NARROW_INTEGERS
        self.constants = [each for each in subforms(*exprs) if each.head in ("Int", "Float")]
        for each in self.constants:
            self.same(each, each[1])
        for op in self.ops:
            self.same(op, op[1])
            for group in self.alike(op):
                if op in self.matched:
                    self.same(*group)
                for member in group:
                    self.find(member)
        for term in subforms(*exprs):
            if is_op(term) and term not in self.matched and getattr(term[1], "head", "") == "element":
                raise Unmodelled("it builds an op on the elements of a type, which has no model")
            if term.head in ("type-of", "element"):
                self.same(term, term[1])
            if term.head in READINGS:
                self.find(term[1])
        for term in subforms(*exprs):
            if term.head == "=" and any(side in self.leader for side in term[1:]):
                self.same(*term[1:])

    def find(self, expr: Expr) -> Expr:
        while self.leader.setdefault(expr, expr) != expr:
            expr = self.leader[expr]
        return expr

    def same(self, first: Expr, *others: Expr) -> None:
        for other in (first, *others):
            self.leader[self.find(other)] = self.find(first)

    def operands(self, op: Form) -> tuple[Expr, ...]:
        return op[2 : 2 + self.vocabulary.signature(op.head, len(op) - 1).operands]

    def meaning(self, op: Form) -> str:
        traits = self.vocabulary.tables[op.head]
        return CHOICE if is_choice(traits) else traits.meaning

    def alike(self, op: Form) -> list[tuple[Expr, ...]]:
        """The groups that the op needs to be of one type."""
        name, operands = self.meaning(op).partition(".")[2], self.operands(op)
        if not operands or any(each.head == "tensor" for each in subforms(op)):
            raise Unmodelled(f"there is no model of '{op.head}'")
        if op.head == RESULT and isinstance(whole := op[2], Form):
            if whole.head not in EXTENDED:
                raise Unmodelled(f"there is no model of '{whole.head}'")
            return [(op, whole, Text("i1") if whole.head == "arith.addui_extended" and op[3] else whole[2])]
        if op.head in EXTENDED:
            return [operands]
        if name == "select":
            return [(Text("i1"), operands[0]), (op, *operands[1:])]
        if name in ("cmpi", "cmpf"):
            return [(Text("i1"), op), operands]
        return [operands if name in CASTS else (*operands, op)]

    def typings(self, *, thorough: bool = False) -> Iterator[Typing]:
        groups: dict[Expr, list[Expr]] = {}
        for expr in list(self.leader):
            groups.setdefault(self.find(expr), []).append(expr)
        spelt = [{each.value for each in group if isinstance(each, Text)} for group in groups.values()]
        if not all(is_number(each) for names in spelt for each in names):
            raise Unmodelled("it names a type that is not a scalar")

        def among(integers: Sequence[str]) -> Iterator[dict[Expr, str]]:
            scalars = [*dict.fromkeys(integers), *FLOATS]
            options = [(list(each) if len(each) == 1 else []) if each else scalars for each in spelt]
            return self.extended({}, list(zip(groups.values(), options, strict=True)))

        shifts = [self.operands(op)[-1] for op in self.ops if self.meaning(op).startswith("arith.sh")]
        own = (*self.widths, *(f"i{width}" for width in special_widths(self.exprs, shifts)))
        usual = INTEGERS if spelt.count(set()) < 3 else FEWER_INTEGERS
        more = among((*usual, *own, *(f"i{width}" for width in range(2, 6))))
        found = list(islice(more, THOROUGH_TYPINGS + 1)) if thorough else None
        for count, types in enumerate(found if found and len(found) <= THOROUGH_TYPINGS else among((*usual, *own))):
            if count == MAX_TYPINGS:
                raise Unmodelled(f"it has more than {MAX_TYPINGS:,} choices of types")
            chosen = [types[group[0]] for group in groups.values()]
            varied = [type_ for type_, fixed in zip(chosen, spelt, strict=True) if not fixed]
            invalid = next((op for op in self.ops if not self.takes(op, types)), None)
            yield Typing(types, "/".join(varied or chosen[-1:]), invalid)

    def extended(self, types: dict[Expr, str], groups: list[tuple[list[Expr], list[str]]]) -> Iterator[dict[Expr, str]]:
        """Each way to give the remaining groups one of their types. A choice that fails is given up at once."""
        if not groups:
            yield types
            return
        for type_ in groups[0][1]:
            if self.admits(more := types | dict.fromkeys(groups[0][0], type_)):
                yield from self.extended(more, groups[1:])

    def admits(self, types: dict[Expr, str]) -> bool:
        """Whether a partial choice of types suits each op, constant and condition whose types are all chosen."""

        def with_widths(each: Form) -> Expr:
            return width_of(types[each[1]]) if each.head == "width" and each[1] in types else each

        if any(types[each] in FLOATS or width_of(types[each]) > 64 for each in self.read if each in types):
            return False
        constants = all((types[each] in FLOATS) == (each.head == "Float") for each in self.constants if each in types)
        ops = (op for op in self.matched if all(each in types for each in (op, *self.operands(op), *self.alike(op)[0])))
        facts = (rebuilt(fact, with_widths) for fact in self.on_widths)
        decided = [fact for fact in facts if all(each.head != "width" for each in subforms(fact))]
        return constants and all(self.takes(op, types) for op in ops) and Computer({}).solve(decided, {})

    def takes(self, op: Form, types: dict[Expr, str]) -> bool:
        agree = all(len({types[each] for each in group}) == 1 for group in self.alike(op))
        meaning = self.meaning(op)
        return agree and (meaning == CHOICE or is_valid(meaning, types[op], types[self.operands(op)[-1]]))
