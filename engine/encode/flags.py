"""Finds the left sides of rules with flags among the ops as they are written. See rules/language/flags.py."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, product
from typing import NamedTuple

from eggfold.engine.encode.encoding import Encoding, FlagSite
from eggfold.engine.encode.terms import Row
from eggfold.ir.flags import NO_FLAGS, Flag, flags_of
from eggfold.ir.model import Op, Value
from eggfold.rules.language.flags import FlagPattern, Leaf, Shape
from eggfold.rules.language.rule_set import RuleSet
from eggfold.rules.language.syntax import Expr, Form

MIRRORED = (0, 1, 4, 5, 2, 3, 8, 9, 6, 7)  # each predicate of `arith.cmpi`, for its operands swapped


class Field(NamedTuple):
    pattern: Expr
    number: int  # a handle, or an attribute's number
    value: Value | None = None


def depth_of(shape: Shape | Leaf) -> int:
    return 0 if isinstance(shape, Leaf) else 1 + max(map(depth_of, shape.operands), default=0)


class FlagMatcher:
    def __init__(self, encoding: Encoding, rule_set: RuleSet) -> None:
        self.encoding, self.terms = encoding, encoding.terms
        self.patterns: dict[str, list[FlagPattern]] = defaultdict(list)
        for pattern in rule_set.flag_patterns:
            self.patterns[pattern.shape.signature.op].append(pattern)
        self.depth = max((depth_of(each.shape) for each in rule_set.flag_patterns), default=0)
        self.asks_flags = all(each.asks_flags for each in rule_set.flag_patterns)
        self.flags: dict[int, Flag] = {}  # by the identity of an op's attributes, which many ops share
        self.distance: dict[Op | None, int] = {}  # from an op to the nearest flag that it is computed from
        self.leaves: dict[tuple[tuple[str, Row], ...], int] = {}

    def flags_of(self, op: Op) -> Flag:
        if not (op.attributes and op.traits.flags):
            return NO_FLAGS
        if (key := id(op.attributes)) not in self.flags:
            self.flags[key] = flags_of(op)
        return self.flags[key]

    def add(self, op: Op) -> None:
        """Matches an op against the rules with flags, and makes its value a leaf if any matches. Call it once the op is
        encoded, and before its users are."""
        encoding = self.encoding
        if not self.depth or op not in encoding.named:
            return
        nearest = min([self.distance.get(value.op, self.depth) for value in op.operands], default=self.depth)
        if (distance := 0 if self.flags_of(op) else nearest + 1) < self.depth:
            self.distance[op] = distance
        elif self.asks_flags:
            return
        patterns = self.patterns.get(op.name, ())
        found = [(each, fields) for each in patterns for fields in self.matches(each.shape, op.results[0])]
        found = [(each, fields) for each, fields in found if agree(fields)]
        if not found or op in encoding.frozen or not (op.parent and op.parent.traits.open):
            return
        rows = tuple((each.table, tuple(field.number for field in fields)) for each, fields in found)
        if (leaf := self.leaves.get(rows)) is None:
            leaf = self.leaves[rows] = self.terms.leaf()
            type_ = encoding.constants.type(op.results[0].type)
            self.terms.fact("type-of", leaf, type_)
            self.terms.fact("Site", leaf, type_, leaf, encoding.pure[op])
            self.terms.fact("BestOffer", leaf, 0)
            for table, row in rows:
                self.terms.fact(table, leaf, leaf, *row)
        operands = [field.value for _, fields in found for field in fields if field.value]
        encoding.flag_sites[op] = FlagSite(leaf, encoding.pure[op], operands)
        encoding.pure[op] = encoding.handles[op.results[0]] = leaf

    def matches(self, shape: Shape | Leaf, value: Value) -> Iterator[tuple[Field, ...]]:
        encoding, op = self.encoding, value.op
        if isinstance(shape, Leaf):
            handle = encoding.handles[value]
            if self.may_match(shape.pattern, handle):
                yield (Field(shape.pattern, handle, value),)
            return
        if not op or encoding.named.get(op) != shape.signature or shape.flags not in self.flags_of(op):
            return
        key = self.terms.keys[encoding.term_of(op)]
        assert key
        orders = [(op.operands, key[1][1 + len(op.operands) :])]
        if op.traits.meaning == "arith.cmpi":
            orders.append((op.operands[::-1], (MIRRORED[key[1][-1]],)))
        elif op.traits.commutative and len(op.operands) == 2:
            orders.append((op.operands[::-1], orders[0][1]))
        for operands, numbers in orders:
            attributes = list(map(Field, shape.attributes, numbers))
            if all(each.pattern == each.number for each in attributes if isinstance(each.pattern, int)):
                for parts in product(*map(self.matches, shape.operands, operands)):
                    yield Field(shape.type, key[1][0]), *chain(*parts), *attributes

    def may_match(self, pattern: Expr, handle: int) -> bool:
        """False if a constant pattern surely fails on this term, which spares a needless match.
        The e-graph decides the rest."""
        if not isinstance(pattern, Form) or pattern.head not in ("Int", "Float"):
            return True
        key = self.terms.keys[handle]
        if not key or key[0] != pattern.head:
            return False
        return pattern.head == "Float" or not isinstance(pattern[2], int) or pattern[2] == key[1][1]


def agree(fields: tuple[Field, ...]) -> bool:
    """Whether each variable of the pattern is bound to the same thing at all its occurrences."""
    bound: dict[Expr, int] = {}
    return all(
        bound.setdefault(each.pattern, each.number) == each.number for each in fields if type(each.pattern) is str
    )
