"""The rules about facts, as functions: from the facts of an op's operands to those of its result, and back."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from eggfold.engine.facts.lattice import REMEMBERED, Facts, unknown
from eggfold.rules.language.compute import PRIMITIVES, in_order
from eggfold.rules.language.facts import FactRules, root_of
from eggfold.rules.language.own_names import FACTS
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.syntax import Expr, Form, Text, form, variables
from eggfold.tensor.types import NoMatch

Bindings = dict[str, Any]  # a value's facts, a type's width, or a number
Function = Callable[[Bindings], Any]
Transfer = Callable[..., Facts | None]
MERGES = (None, max, min, max, min, operator.or_, operator.or_)  # by the field of `Facts`
PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
MIRRORED = {PREDICATES.index(f"{sign}g{end}"): PREDICATES.index(f"{sign}l{end}") for sign in "su" for end in "te"}
TOTAL = ("&", "|", "^", "min", "max")  # these always have an answer


class Unsupported(Exception):
    """A rule has an expression that only egglog can evaluate."""


class Operator(NamedTuple):
    """All that decides which rules match an op."""

    name: str
    meaning: str
    operands: int
    attributes: tuple[int, ...]
    is_commutative: bool


class Match(NamedTuple):
    """A rule on one op, with its operands in one order. Place 0 is the result, and the operands follow."""

    rule: Rule
    places: dict[str, int]
    fixed: Bindings
    conditions: list[Function]
    conclusions: list[tuple[int, int, Function]]  # a place, a field of its facts, and the number for that

    def bindings(self, values: Sequence[Any]) -> Bindings:
        """The rule's variables, bound to the facts at each place. Raises NoMatch unless its conditions hold."""
        bindings = self.fixed | {name: values[place] for name, place in self.places.items()}
        for condition in self.conditions:
            condition(bindings)
        return bindings


def number(value: Any) -> Any:
    """Returns the value, or raises NoMatch for a false condition, an overflow or a missing answer, as egglog would."""
    if value is None or value is False or not -(1 << 63) <= value < 1 << 63:
        raise NoMatch
    return value


def compiled(expr: Expr, types: dict[Expr, str]) -> Function:
    """An expression as a Python function of its bindings. `types` maps each type variable to a value of that type."""
    match expr:
        case int():
            return lambda _: expr
        case str() if expr not in types:
            return operator.itemgetter(expr)
        case ("width" | "least" as head, type_) if type_ in types or getattr(type_, "head", "") == "type-of":
            value, field = types.get(type_) or variables(type_)[0], int(head == "least")
            return lambda bindings: unknown(bindings[value][0])[field]
        case (str(head), str(value)) if head in FACTS:
            field = Facts._fields.index(head)
            return (lambda it: number(it[value][field])) if head == "umax" else lambda it: it[value][field]
        case (str(head), only) if head in PRIMITIVES:
            function, first = PRIMITIVES[head], compiled(only, types)
            return lambda it: number(function(first(it)))
        case (str(head), left, right) if head in PRIMITIVES:
            function, first, second = PRIMITIVES[head], compiled(left, types), compiled(right, types)
            if head in TOTAL:
                return lambda it: function(first(it), second(it))
            return lambda it: number(function(first(it), second(it)))
    raise Unsupported


def step(pattern: Expr, expr: Expr, bound: set[str], types: dict[Expr, str]) -> Function:
    if pattern == "_":
        return compiled(expr, types)
    if not isinstance(pattern, str) or pattern in bound:
        return compiled(form("=", pattern, expr), types)
    bound.add(pattern)
    function = compiled(expr, types)
    return lambda bindings: bindings.__setitem__(pattern, function(bindings))


def match(rule: Rule, places: dict[str, int], fixed: Bindings, types: dict[Expr, str]) -> Match:
    """Compiles a rule for one op. A rule that asks for facts keeps only the conditions that can be decided here."""
    root, bound, sets = root_of(rule), {*places, *fixed, *map(str, types)}, []
    others = [fact for fact in rule.query if not (root and fact == form("=", *root))]
    steps, waiting = in_order(others, set(bound))
    conditions = [step(pattern, expr, bound, types) for pattern, expr in steps]
    for action in rule.actions:
        match action:
            case ("set", (str(head), str(value)), new) if value in places and not waiting:
                sets.append((places[value], Facts._fields.index(head), compiled(new, types)))
    return Match(rule, places, fixed, conditions, sets)


def matches(rules: Sequence[Rule], op: Operator, *, mirrors: bool) -> Iterator[Match]:
    order, attributes = list(range(1, op.operands + 1)), op.attributes
    is_comparison = op.meaning == "arith.cmpi"
    orders = [order, order[::-1]] if op.is_commutative or (is_comparison and attributes[0] < 2) else [order]
    for rule in rules:
        name, pattern = root_of(rule) or ("", form(""))
        if (op.meaning if rule.built_in else op.name) not in rule.sets.get(pattern.head, [pattern.head]):
            continue
        turns = mirrors and is_comparison and rule.built_in and attributes[0] in MIRRORED
        operands, fields = pattern[2 : 2 + op.operands], pattern[2 + op.operands :]
        fixed = dict(zip(fields, [MIRRORED[attributes[0]]] if turns else attributes, strict=False))
        spelt = [(key, n) for key, n in fixed.items() if not isinstance(key, str)]
        if any(key != (Text(PREDICATES[n]) if is_comparison and isinstance(key, Text) else n) for key, n in spelt):
            continue
        for each in [order[::-1]] if turns else orders:
            places = {name: 0} | {x: place for x, place in zip(operands, each, strict=True) if isinstance(x, str)}
            try:
                yield match(rule, places, {k: n for k, n in fixed.items() if isinstance(k, str)}, {pattern[1]: name})
            except Unsupported:
                continue


def concluded(found: Sequence[Match], values: Sequence[Facts], place: int) -> Facts | None:
    """The facts at that place, with all that these rules add."""
    facts = list(values[place])
    for each in found:
        try:
            bindings = each.bindings(values)
            numbers = [(field, new(bindings)) for target, field, new in each.conclusions if target == place]
        except NoMatch:
            continue
        for field, new in numbers:
            facts[field] = MERGES[field](facts[field], new)  # type: ignore[misc]
    width, smin, smax, umin, umax, zeros, ones = facts
    return None if smin > smax or umin > umax or zeros & ones else Facts(width, smin, smax, umin, umax, zeros, ones)


class Transfers:
    """The transfer functions that the rules about facts define, cached. Each gives None if any input is None."""

    def __init__(self, rules: FactRules) -> None:
        self.rules = rules
        alone = sorted((rule for rule in rules.concluding if not root_of(rule)), key=lambda rule: rule.line)
        self.reductions = [match(rule, {"x": 0}, {}, {}) for rule in alone]
        self.reduced = lru_cache(maxsize=REMEMBERED)(self.reduce)
        self.constant = lru_cache(maxsize=REMEMBERED)(self.of_constant)
        self.to, self.asks = cache(self.transfer), cache(self.asker)

    def reduce(self, facts: Facts | None) -> Facts | None:
        for each in self.reductions:
            facts = facts and concluded([each], [facts], 0)
        return facts

    def of_constant(self, width: int, value: int) -> Facts | None:
        op = Operator("Int", "Int", 0, (value,), False)
        return self.reduced(concluded([*matches(self.rules.on_constants, op, mirrors=False)], [unknown(width)], 0))

    def transfer(self, op: Operator, place: int) -> Transfer | None:
        """A function from the facts of an op's result and operands to better ones at `place`, if any rule gives
        some."""
        found = matches(self.rules.concluding, op, mirrors=True)
        if not (useful := [each for each in found if any(target == place for target, *_ in each.conclusions)]):
            return None

        @lru_cache(maxsize=REMEMBERED // 8)
        def function(*values: Any) -> Facts | None:
            if None in values:
                return None
            better = concluded(useful, values, place)
            return better if better == values[place] else self.reduced(better)

        return function

    def asker(self, op: Operator) -> Callable[..., frozenset[Rule]] | None:
        """A function that gives the built-in rules which may match an op. It takes the facts of the result and of the
        operands, then the meanings of the operands' ops."""
        if not (found := [(each, nested(each)) for each in matches(self.rules.asking, op, mirrors=False)]):
            return None

        @lru_cache(maxsize=REMEMBERED // 8)
        def function(*values: Any) -> frozenset[Rule]:
            meanings = set(values[1 + op.operands :])
            return frozenset(
                each.rule for each, inner in found if (not inner or inner & meanings) and holds(each, values)
            )

        return function


def nested(each: Match) -> set[str]:
    """The ops that the rule's pattern takes as an operand."""
    _, pattern = root_of(each.rule) or ("", form(""))
    heads = (inner.head for inner in pattern if isinstance(inner, Form))
    return {op for head in heads for op in each.rule.sets.get(head, [head]) if "." in op}


def holds(each: Match, values: Sequence[Any]) -> bool:
    try:
        each.bindings(values)
    except NoMatch:
        return False
    return True


transfers = lru_cache(maxsize=16)(Transfers)
