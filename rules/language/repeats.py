"""`TERM ...` stands for TERM any number of times. A variable that appears only in such terms differs in each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, product

from eggfold.rules.language.rule import Rule
from eggfold.rules.language.syntax import REPEAT, Expr, Form, form, is_op, show, subforms, substitute, variables
from eggfold.rules.language.vocabulary import Vocabulary

Group = frozenset[str]  # variables that are repeated together, and so equally often
Lengths = dict[Group, int]
MOST = (32, 16, 6)  # operands, with one, two or more groups: each multiplies the number of plain rules


def repeated(items: Sequence[Expr]) -> list[Expr]:
    return [item for item, after in pairwise(items) if after == REPEAT]


def single(items: Sequence[Expr]) -> list[Expr]:
    return [item for item, after in pairwise([*items, ""]) if REPEAT not in (item, after)]


def without_repeats(expr: Expr) -> Expr:
    return Form(map(without_repeats, single(expr))) if isinstance(expr, Form) else expr


def unrolled(rule: Rule, vocabulary: Vocabulary) -> Iterator[Rule]:
    whole = form("rule", form("query", *rule.query), form("actions", *rule.actions))
    if any(REPEAT in each for each in subforms(whole)):
        yield from Unroller(rule, whole, vocabulary).rules()
    else:
        yield rule


class Unroller:
    def __init__(self, rule: Rule, whole: Form, vocabulary: Vocabulary) -> None:
        self.rule, self.whole, self.vocabulary = rule, whole, vocabulary
        self.shared = set(variables(without_repeats(whole)))
        self.groups: dict[str, Group] = {}
        for each in subforms(whole):
            if REPEAT in each[:2]:
                raise rule.error(f"'{REPEAT}' must follow the term that it repeats", each)
            for term in repeated(each):
                if not (names := self.varying(term)) or any(REPEAT in inner for inner in subforms(term)):
                    why = "one repeat cannot be inside another" if names else "it has no variable that is only repeated"
                    raise rule.error(f"cannot repeat {show(term)}: {why}", each)
                group = frozenset(names).union(*(self.groups.get(name, ()) for name in names))
                self.groups |= dict.fromkeys(group, group)

    def varying(self, term: Expr) -> list[str]:
        return [name for name in variables(term) if name not in self.shared]

    def group(self, term: Expr) -> Group:
        return self.groups[self.varying(term)[0]]

    def operands(self, op: Form, lengths: Lengths) -> int:
        attributes = (self.vocabulary.declared(op.head) or (None, ()))[1]
        return len(single(op)) - 2 - len(attributes) + sum(lengths.get(self.group(each), 0) for each in repeated(op))

    def lengths(self, ops: Sequence[Form], lengths: Lengths) -> Iterator[Lengths]:
        """Each way to give these ops a number of operands that they may have."""
        if not ops:
            yield lengths
            return
        arities = self.vocabulary.arities(ops[0].head, MOST[min(len({*self.groups.values()}), len(MOST)) - 1])
        free = [group for group in dict.fromkeys(map(self.group, repeated(ops[0]))) if group not in lengths]
        for counts in product(range(max(arities) + 1), repeat=len(free)):
            longer = lengths | dict(zip(free, counts, strict=True))
            if self.operands(ops[0], longer) in arities:
                yield from self.lengths(ops[1:], longer)

    def rules(self) -> Iterator[Rule]:
        matched, built = ([op for op in subforms(part) if is_op(op) and REPEAT in op] for part in self.whole[1:])
        counted = {self.group(term) for op in matched for term in repeated(op)}
        for name, group in self.groups.items():
            if group not in counted:
                raise self.rule.error(f"'{name}' is repeated, but not with the operands of an op on the left")
        for lengths in self.lengths(matched, {}):
            if all(self.can_build(op, self.operands(op, lengths)) for op in built):
                query, actions = (self.unroll(part, lengths) for part in (self.rule.query, self.rule.actions))
                yield replace(self.rule, query=tuple(query), actions=tuple(actions))

    def can_build(self, op: Form, operands: int) -> bool:
        fixed = (self.vocabulary.declared(op.head) or (None,))[0]
        return operands > 0 if fixed is None else operands == fixed

    def unroll(self, items: Sequence[Expr], lengths: Lengths) -> Iterator[Expr]:
        for item, after in pairwise([*items, ""]):
            if after == REPEAT:
                for index in range(lengths[self.group(item)]):
                    yield substitute(item, {name: f"{name}#{index}" for name in self.varying(item)})
            elif item != REPEAT:
                yield Form(self.unroll(item, lengths), item.line) if isinstance(item, Form) else item
