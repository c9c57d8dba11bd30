"""Rules with flags, such as `(arith.addi t x y :nsw)`.

An op with a flag and an equal one without are one node of the e-graph, so such a rule cannot match nodes. Its left side
is a `Shape`, which the encoder looks for among the ops as they are written. Each match is a row of a table, and what is
left of the rule reads that table and makes an offer for that one op. core.egg decides what comes of it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from eggfold.ir.flags import NO_FLAGS, Flag, flags_taken, spelt
from eggfold.ir.tables import Effect
from eggfold.rules.language.expand import with_numbers
from eggfold.rules.language.rule import Place, Rule
from eggfold.rules.language.skeleton import RESULT, is_choice
from eggfold.rules.language.syntax import Expr, Form, form, is_op, subforms
from eggfold.rules.language.vocabulary import Signature, Vocabulary

SITE, VALUE = "site#", "value#"  # the op that a shape matched, as a number and as a value


class Shape(NamedTuple):
    signature: Signature
    flags: Flag
    type: Expr
    operands: tuple["Shape | Leaf", ...]
    attributes: tuple[Expr, ...]


class Leaf(NamedTuple):
    pattern: Expr


@dataclass(frozen=True, slots=True, eq=False)
class FlagPattern:
    table: str  # its rows have the site twice, then each field of the shape that is no op, from left to right
    shape: Shape
    asks_flags: bool  # False if the rule only sets flags, on its right side
    marks: dict[int, tuple[str, int, Flag]]  # by number: an op on the right, how many operands it has, and its flags


def at(term: Expr, place: Place) -> Expr:
    for position in place:
        assert isinstance(term, Form)
        term = term[2 + position]
    return term


def sides_of(rule: Rule) -> tuple[Expr, Expr]:
    ((_, before, after),) = rule.equations()
    return rule.expand(before), rule.expand(after)


def flag_mistakes(rule: Rule, vocabulary: Vocabulary) -> Iterator[tuple[str, Expr]]:
    if not rule.has_flags:
        return
    before, after = sides_of(rule)
    for side, placed in ((before, rule.matched_flags), (after, rule.built_flags)):
        for place, flags in placed.items():
            op = at(side, place)
            assert isinstance(op, Form)
            taken = flags_taken(vocabulary.tables[op.head]) if is_op(op) else NO_FLAGS
            if flags & ~taken:
                offered = ", ".join(f":{name}" for name in spelt(taken)) or "none"
                yield f"'{op.head}' has no flag :{spelt(flags & ~taken)[0]}; it takes {offered}", op
    for op in filter(is_op, subforms(before)):
        traits = vocabulary.tables[op.head]
        if op.head == RESULT or is_choice(traits) or traits.effect not in (None, Effect.PURE):
            name = op.head.rpartition("eggfold.")[2]
            cause = f"a rule with a flag matches only pure ops of one result, and not '{name}'"
            yield f"{cause}; put a variable there, and match that in :when", op


def on_written_ops(rule: Rule, serial: int, number: int, vocabulary: Vocabulary) -> tuple[Rule, FlagPattern, Form]:
    """Splits a rule with flags into one that reads a table of matches, the table's pattern, and its declaration."""
    rule = with_numbers(rule, vocabulary.tables)
    (before, after), columns = sides_of(rule), list[tuple[Expr, str]]()

    def shape(term: Expr, place: Place) -> Shape | Leaf:
        if not isinstance(term, Form) or not is_op(term):
            columns.append((term, "Value"))
            return Leaf(term)
        signature = vocabulary.signature(term.head, len(term) - 1)
        columns.append((term[1], "Type"))
        operands = tuple(shape(term[2 + each], (*place, each)) for each in range(signature.operands))
        attributes = term[2 + signature.operands :]
        columns.extend((each, "i64") for each in attributes)
        return Shape(signature, rule.matched_flags.get(place, NO_FLAGS), term[1], operands, attributes)

    whole, table = shape(before, ()), f"Written#{serial}"
    assert isinstance(whole, Shape)
    # The bindings that were written into the left side are matched with it.
    inside = {name: term for name, term in rule.patterns().items() if rule.expand(name) in subforms(before)}
    bindings = [form("=", *pair) for name, term in inside.items() for pair in ((name, term), (term, name))]
    conditions = [rule.expand(fact) for fact in rule.query if fact not in bindings]
    is_operand = isinstance(after, str) and (after, "Value") in columns
    actions: list[Expr] = [form("Fired", number, VALUE)]
    if after != before:
        actions.append(form("Settles" if is_operand else "Offers", SITE, after))
        actions += [form("Fired", number, after)] if is_op(after) else []
    marks: dict[int, tuple[str, int, Flag]] = {}
    for place, flags in rule.built_flags.items():
        # Below a select, a flag need hold only while that arm is taken, but the op may get other users.
        if all(is_strict(at(after, place[:depth]), vocabulary) for depth in range(len(place))):
            op = at(after, place)
            assert isinstance(op, Form)
            operands = op[2 : 2 + vocabulary.signature(op.head, len(op) - 1).operands]
            marks[mark := serial << 16 | len(marks)] = op.head, len(operands), flags
            actions += [form("Marks", SITE, mark, op, *(operands * 3)[:3])] if 0 < len(operands) <= 3 else []
    query = (form(table, SITE, VALUE, *(expr for expr, _ in columns)), *conditions)
    declaration = form("relation", table, form("i64", "Value", *(sort for _, sort in columns)))
    pattern = FlagPattern(table, whole, bool(rule.matched_flags), marks)
    return replace(rule, query=query, actions=tuple(actions), matched_flags={}, built_flags={}), pattern, declaration


def is_strict(term: Expr, vocabulary: Vocabulary) -> bool:
    """Whether poison in any operand makes it poison."""
    assert isinstance(term, Form)
    meaning = vocabulary.tables[term.head].meaning
    return meaning.startswith(("arith.", "math.")) and meaning != "arith.select"
