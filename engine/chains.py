"""Follows the rules of chains.egg down a long chain before the e-graph sees it.

A link is an op with one constant operand, as in x + 1 + 2 + 3. The rules would join every link with the one before,
log n times over. One pass in program order is enough, and only the links that something else uses need a node.
"""

from collections import Counter
from typing import NamedTuple

from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.encode.terms import UNION, Row
from eggfold.engine.folding import Folder
from eggfold.ir.integers import fits_i64
from eggfold.ir.model import walk
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.rule_set import RuleSet, for_dialects
from eggfold.rules.language.syntax import Expr, Form

LONG = 64  # links; a shorter chain is left to the rules


class LinkKind(NamedTuple):
    """A binary op with one constant operand."""

    constructor: str
    constant_first: bool


class Join(NamedTuple):
    """What a rule makes of two links: one link, whose constant is an op on theirs."""

    rule: Rule
    kind: LinkKind
    fold: str
    inner_first: bool


class Link(NamedTuple):
    kind: LinkKind
    base: int
    number: int


def read_joins(rule_set: RuleSet, encoding: Encoding) -> dict[tuple[LinkKind, LinkKind], Join]:
    """The join that the rules of chains.egg give for each (outer, inner) pair of link kinds. Those rules must call the
    base x, the inner constant a and the outer one b."""
    tables, joins = encoding.program.tables, dict[tuple[LinkKind, LinkKind], Join]()
    constructors = {each.op: each.constructor for each in rule_set.signatures if each.operands == 2}
    dialects = {name.partition(".")[0] for name in constructors}

    def kinds(op: Form, constant: Expr) -> list[LinkKind]:
        sides = (False, True) if tables[op.head].commutative else (op[2] == constant,)
        return [LinkKind(constructors[op.head], side) for side in sides]

    for rule in (rule for rule in rule_set.rules if rule.built_in and rule.topic == "chains"):
        for _, outer, after in (each for one in for_dialects(rule, tables, dialects) for each in one.equations()):
            assert isinstance(after, Form)
            inner, fold = (next(each for each in op[2:] if isinstance(each, Form)) for op in (outer, after))
            if constructors.get(fold.head) in rule_set.evaluated:
                join = Join(rule, kinds(after, fold)[0], constructors[fold.head], fold[2] == "a")
                joins |= {(one, other): join for one in kinds(outer, "b") for other in kinds(inner, "a")}
    return joins


def find_links(rows: dict[str, list[Row]], encoding: Encoding) -> dict[int, Link]:
    """The binary ops that have a constant operand, by handle, in program order."""
    numbers = {handle: number for handle, _, number in rows.get("Int", ())}
    binary = {each.constructor for each in set(encoding.named.values()) if each.operands == 2 and not each.attributes}
    links = {}
    for constructor in binary:
        kinds = LinkKind(constructor, False), LinkKind(constructor, True)
        for handle, _, left, right in rows.get(constructor, ()):
            if right in numbers:
                links[handle] = Link(kinds[0], left, numbers[right])
            elif left in numbers:
                links[handle] = Link(kinds[1], right, numbers[left])
    return dict(sorted(links.items()))


def shorten_chains(encoding: Encoding, rule_set: RuleSet, folder: Folder) -> Counter[Rule]:
    """Joins the links of long chains in the encoding, and returns how often each rule was followed."""
    terms, constants, matches = encoding.terms, encoding.constants, Counter[Rule]()
    links, depths = find_links(terms.rows, encoding), dict[int, int]()
    for handle, link in links.items():
        depths[handle] = depths.get(link.base, 0) + 1
    if max(depths.values(), default=0) <= LONG:
        return matches

    joins, signatures = read_joins(rule_set, encoding), {each.constructor: each for each in rule_set.signatures}
    joined: dict[int, int] = {}  # a link that was joined -> its type
    passed_over: Counter[int] = Counter()
    for handle, outer in links.items():
        inner, key = links.get(outer.base), terms.keys[handle]
        join = joins.get((outer.kind, inner.kind)) if inner else None
        depths[handle] = depths[outer.base] + 1 if join else 1
        if key and inner and join and depths[handle] > LONG:
            type_ = constants.types[key[1][0]]
            operands = [(type_, each.number) for each in ((inner, outer) if join.inner_first else (outer, inner))]
            number = folder.evaluate(signatures[join.fold], type_, operands, ())
            if number is not None and fits_i64(number):
                links[handle], joined[handle] = Link(join.kind, inner.base, number), key[1][0]
                passed_over[outer.base] += 1
                matches[join.rule] += 1

    terms.withdraw(joined.keys())
    uses = Counter(encoding.handles.get(value) for op in walk(encoding.program.root) for value in op.uses())
    for handle, type_handle in joined.items():
        if uses[handle] > passed_over[handle]:
            kind, base, number = links[handle]
            constant = constants.number(constants.types[type_handle], number)
            left, right = (constant, base) if kind.constant_first else (base, constant)
            terms.fact(UNION, handle, terms.node(kind.constructor, type_handle, left, right))
    return matches
