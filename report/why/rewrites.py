"""The rewrites that hold within a class: each rule that reached it, matched again on the saturated e-graph.

egglog keeps no proofs. But where both sides of such a rule are found in the class, it is a step between two members.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from eggfold.engine.classes import REFINEMENT, Node
from eggfold.report.why.terms import Graph, Term
from eggfold.rules.language import expand
from eggfold.rules.language.compute import PATTERNS, Bindings, CallError, Computer
from eggfold.rules.language.literals import float_of
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.rule_set import for_dialects
from eggfold.rules.language.syntax import Expr, Form, is_op, subforms
from eggfold.rules.language.vocabulary import Vocabulary
from eggfold.tensor.types import type_value

MAX_MATCHES = 40  # of one rule in one class


class Rewrite(NamedTuple):
    rule: Rule
    before: Term
    after: Term
    is_backwards: bool = False

    @property
    def leaves(self) -> bool:
        """Whether its right side is a variable or lies in another class, so that any op may be at its top."""
        return bool(self.after.variable) or self.after.eclass != self.before.eclass

    @property
    def reason(self) -> str:
        if self.rule.is_definition:
            return f"by the definition of {self.rule.name.removesuffix('-back')}"
        return f"by the rule {self.rule.name}{', backwards' * self.is_backwards}"


class Rewrites:
    def __init__(self, graph: Graph) -> None:
        self.graph, program = graph, graph.encoding.program
        self.vocabulary, self.computer = Vocabulary(program.tables, program.examples), Computer({})
        self.dialects = {node.signature.op.partition(".")[0] for nodes in graph.nodes.values() for node in nodes}
        self.sides: dict[Rule, list[tuple[Expr, Expr]]] = {}
        self.found: dict[int, list[Rewrite]] = {}

    def of(self, eclass: int) -> list[Rewrite]:
        """The rewrites within a class: all of them forwards, and then backwards."""
        if eclass not in self.found:
            rules = dict.fromkeys(self.graph.classes.fired.get(eclass, ()))
            forwards = [each for rule in rules for each in islice(self.matches(rule, eclass), MAX_MATCHES)]
            backwards = (Rewrite(rule, new, old, True) for rule, old, new, _ in forwards if new.eclass == eclass)
            self.found[eclass] = [*forwards, *backwards]
        return self.found[eclass]

    def matches(self, rule: Rule, eclass: int) -> Iterator[Rewrite]:
        refinements = (node for node in self.graph.classes.nodes.get(eclass, ()) if node.signature == REFINEMENT)
        targets = [eclass, *(node.children[0] for node in refinements)]  # a rule that works one way may make no union
        for left, right in self.sides_of(rule):
            for before, bindings in self.match(left, eclass, {}):
                found = (each for target in targets for each in self.match(right, target, bindings))
                for after, _ in islice(found, 2):
                    if after != before:
                        yield Rewrite(rule, before, after)

    def sides_of(self, rule: Rule) -> list[tuple[Expr, Expr]]:
        if rule not in self.sides:
            tables = self.vocabulary.tables
            variants = for_dialects(rule, tables, self.dialects)
            plain = (
                expand.with_numbers(each, tables) for one in variants for each in expand.instances(one, self.vocabulary)
            )
            self.sides[rule] = [(each.expand(a), each.expand(b)) for each in plain for _, a, b in each.equations()]
        return self.sides[rule]

    def match(self, pattern: Expr, eclass: int, bindings: Bindings) -> Iterator[tuple[Term, Bindings]]:
        constant = self.graph.classes.constants.get(eclass)
        if isinstance(pattern, str):
            if bindings.get(pattern, ("class", eclass)) == ("class", eclass):
                yield Term(eclass, variable=pattern), bindings | {pattern: ("class", eclass)}
        elif isinstance(pattern, Form) and is_op(pattern):
            for node in self.graph.nodes[eclass]:
                yield from self.match_node(pattern, eclass, node, bindings)
        elif isinstance(pattern, Form) and pattern.head in ("Int", "Float"):
            if constant and isinstance(number := constant.value, int):
                values = (type_value(constant.type), float_of(number) if constant.type.is_float else number)
                if (more := self.match_fields(pattern[1:], values, bindings)) is not None:
                    yield Term(eclass), more
        elif constant and isinstance(pattern, Form) and not pattern.head[:1].isupper():  # a function made it
            yield Term(eclass), bindings

    def match_node(self, pattern: Form, eclass: int, node: Node, bindings: Bindings) -> Iterator[tuple[Term, Bindings]]:
        end, values = 2 + len(node.children), (type_value(node.type), *self.graph.fields(node))
        if node.signature.op != pattern.head or len(pattern) != end + len(node.attributes):
            return
        if (more := self.match_fields((pattern[1], *pattern[end:]), values, bindings)) is not None:
            swaps = len(node.children) == 2 and self.vocabulary.tables[pattern.head].commutative
            for step in (1, -1) if swaps else (1,):
                for operands, whole in self.match_all(pattern[2:end][::step], node.children, more):
                    yield Term(eclass, node, operands), whole

    def match_all(
        self, patterns: Sequence[Expr], classes: Sequence[int], bindings: Bindings
    ) -> Iterator[tuple[tuple[Term, ...], Bindings]]:
        if not patterns:
            yield (), bindings
            return
        for first, more in self.match(patterns[0], classes[0], bindings):
            for rest, whole in self.match_all(patterns[1:], classes[1:], more):
                yield (first, *rest), whole

    def match_fields(self, patterns: Sequence[Expr], values: Sequence[Any], bindings: Bindings) -> Bindings | None:
        """A field that a function computes may be anything."""
        bindings = dict(bindings)
        for pattern, value in zip(patterns, values, strict=True):
            with suppress(KeyError, CallError):
                is_computed = any(each.head not in PATTERNS for each in subforms(pattern))
                if not (is_computed or self.computer.match(pattern, value, bindings)):
                    return None
        return bindings
