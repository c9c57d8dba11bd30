"""Definitions as rules: from each defined op to what it equals, and back wherever that term appears."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from eggfold.ir.graphs import reachable
from eggfold.ir.model import Program
from eggfold.ir.schema import Constant
from eggfold.ir.tables import Tables
from eggfold.rules.language.compute import binds, in_order
from eggfold.rules.language.definitions import CONSTANTS, Definition, Definitions, is_for_algebra, is_reference
from eggfold.rules.language.rule import ROOT, Rule
from eggfold.rules.language.syntax import Expr, Form, form, is_op, subforms, variables
from eggfold.rules.language.vocabulary import Signature

APPLIES, HAS_MEANING = "definition-applies#", "has-meaning#"  # the methods of `Definitions`, as rules call them


class Writable(NamedTuple):
    """Which ops of the e-graph may stand in a result."""

    referenced: frozenset[str]  # the dialects that definitions bring in
    named: frozenset[str]  # the ops that users' rules build

    def among(self, signatures: Iterable[Signature], program: Program) -> Iterator[Signature]:
        """A definition brings in no dialect that the program lacks, and no attribute whose type is not known.
        A dataflow op is written with one list of operands: with more, the term is only its payload."""
        present = {op.dialect for op in program.examples.values() if not isinstance(op.traits.role, Constant)}
        for each in signatures:
            dialect, fields = each.op.partition(".")[0], program.tables[each.op].fields
            if program.tables[each.op].dataflow and each.operands > 1 and each.op not in self.named:
                continue
            if dialect in self.referenced and each.op not in self.named and each.op not in program.examples:
                is_users = any(each.op in table.fields for table in program.tables.of_users.values())
                if dialect not in present or (is_users and fields and fields.untyped):
                    continue
            yield each


def rules_for(definitions: Definitions, dialects: Collection[str], *, with_ours: bool) -> list[Rule]:
    """The rules that define the ops of these dialects, and the ops that those definitions use."""
    by_op = definitions.by_op
    present = (op for op in by_op if op.partition(".")[0] in dialects)
    wanted = (op for op in present if with_ours or not (definitions.is_ours(op) and is_for_algebra(op)))
    used = [each for op in reachable(wanted, definitions.used_by) for each in by_op.get(op, ())]
    numbers = sorted(map(by_op.numbers.__getitem__, used))
    return [rule for number in numbers for rule in both_ways(by_op.all[number], number, definitions.tables)]


def brought_in(definitions: Definitions, defining: Iterable[Rule]) -> set[str]:
    """The dialects that definitions expand into, which a result may hold only if the input does.

    A built-in definition may also use the other dialects of its table, as `linalg` uses `tensor`. Those do not count.
    """
    ops = ((rule, op.head) for rule in defining for op in subforms(*rule.actions) if is_op(op))
    return {
        op.partition(".")[0]
        for rule, op in ops
        if is_reference(op, definitions.tables) or not definitions.is_ours(rule.name)
    }


def both_ways(definition: Definition, number: int, tables: Tables) -> Iterator[Rule]:
    """The rule that expands a defined op, and the one back to it.

    The tensor algebra's definitions get none back, since not every equal form is good to write: see rules/linalg.
    """
    head, body = definition.head, definition.body
    conditions = (*definition.conditions, meaning_test(APPLIES, number, head, definition.signature))
    rule = replace(definition.rule, built_in=True, any_type=True, is_definition=True)
    yield replace(rule, query=(form("=", ROOT, head), *conditions))
    is_like_written = tables[head.head].dataflow and len(definition.operands) == 1  # see `Writable.among`
    if definition.source != "ours" and not is_like_written and is_op(body) and tells_fields(definition):
        query = (form("=", ROOT, body), form("=", head[1], type_of(body)), *conditions)
        yield replace(rule, name=f"{rule.name}-back", query=query, actions=(form("union", ROOT, head),))


def tells_fields(definition: Definition) -> bool:
    """Whether a match of the body binds every field of the op. One that ignores an operand does not."""
    body = definition.body
    assert isinstance(body, Form)
    terms = [each for each in subforms(body) if is_op(each) or each.head in CONSTANTS]
    bound = {name for term in terms for field in term[1:] for name in binds(field)}
    _, waiting = in_order([form("=", definition.head[1], body[1]), *definition.conditions], bound)
    return not waiting and bound.issuperset(variables(definition.head, body))


def meaning_test(function: str, number: int, op: Form, signature: Signature) -> Form:
    end = 2 + signature.operands
    return form(function, number, op[1], *map(type_of, op[2:end]), *op[end:])


def type_of(term: Expr) -> Expr:
    """An expression for the term's type: its first field if it is an op or a constant, and else a lookup."""
    if isinstance(term, Form) and term[1:] and (is_op(term) or term.head in CONSTANTS):
        return term[1]
    return form("type-of", term)


def guarded(rule: Rule, definitions: Definitions) -> Rule:
    """Adds conditions so that a user's rule matches or builds an op of theirs only where a definition of it applies."""
    for op in subforms(*rule.actions):
        if (fields := definitions.tables.fields.get(op.head)) and fields.is_derived:
            raise rule.error(f"a rule cannot build '{op.head}', whose fields stand for its region", op)
    tests = []
    for op in rule.forms():
        written = (each for each in definitions.by_op.get(op.head, ()) if each.source == "user")
        if definition := next((each for each in written if len(each.head) == len(op)), None):
            tests.append(meaning_test(HAS_MEANING, definitions.by_op.numbers[definition], op, definition.signature))
    return replace(rule, query=(*rule.query, *dict.fromkeys(tests)))
