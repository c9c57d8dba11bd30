"""Ops that are more than a function of their operands, as terms: reads, allocations, choices, and several results."""

from collections.abc import Iterator
from dataclasses import replace

from eggfold.ir.meanings import Meaning
from eggfold.ir.model import Op, Value
from eggfold.ir.schema import Choice
from eggfold.ir.tables import HELPER_PREFIX, Effect, Tables, Traits
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.syntax import Expr, Form, is_op, rebuilt, show, subforms
from eggfold.rules.language.vocabulary import Signature

# `(result k op)` is `(eggfold.result type op k types)`, where the last field stands for the types of all its results.
RESULT = f"{HELPER_PREFIX}result"
# The operands of these tell the types of all their results, so their last field is 0, and a rule can build them.
EXTENDED = ("arith.mului_extended", "arith.mulsi_extended", "arith.addui_extended")


def has_epoch(traits: Traits) -> bool:
    """Whether the op's node has a hidden last operand: a read's state of memory, or an allocation's identity."""
    return traits.effect in (Effect.READS, Effect.UNIQUE)


def as_stored(signature: Signature, tables: Tables) -> Signature:
    """The signature of the op's nodes in the e-graph, which counts the hidden operand of `has_epoch`."""
    return signature._replace(operands=signature.operands + 1) if has_epoch(tables[signature.op]) else signature


def as_written(signature: Signature, tables: Tables) -> Signature:
    return signature._replace(operands=signature.operands - 1) if has_epoch(tables[signature.op]) else signature


def is_choice(traits: Traits) -> bool:
    """Whether the op is an if-else that rules can match, as a term of its condition and the value of each arm."""
    on_condition = isinstance(traits.role, Choice) and traits.role.on == "condition"
    return on_condition and traits.fields is not None and traits.fields.operands == 3


def arm_values(result: Value) -> list[Value]:
    """What each region of a choice gives for one of its results."""
    assert result.op
    position = result.op.results.index(result)
    return [region[0].ops[-1].operands[position] for region in result.op.regions]


def as_term(result: Value) -> Op:
    """A copy of the result's op as its term sees it: one result, no regions, and the arms' values as more operands."""
    op = result.op
    assert op
    attributes, meanings = op.attributes, op.traits.attributes
    if op.effect is Effect.UNIQUE:  # it is never built, so its term may leave these out
        attributes = {name: value for name, value in attributes.items() if meanings[name] is not Meaning.HARMLESS}
    operands = op.operands + (arm_values(result) if op.regions else [])
    return replace(op, operands=operands, attributes=attributes, results=[result], regions=())


def has_terms(op: Op) -> bool:
    """Whether the op is a read, an allocation, a choice or a pure op of several results, in a form that can be a term.
    The caller must check that a choice's arms have no effects."""
    if op.regions:
        return is_choice(op.traits) and len(op.regions) == 2 and all(len(region) == 1 for region in op.regions)
    if op.edges or op.effect is Effect.PURE:
        return not op.edges and len(op.results) > 1
    return op.effect is op.traits.effect and op.effect in (Effect.READS, Effect.UNIQUE) and len(op.results) == 1


def with_results(rule: Rule) -> Rule:
    """Spells out each `(result k op)`. Results with the same fields after their types are those of one op."""
    ops: dict[tuple[Expr, ...], str] = {}

    def spelt(each: Form) -> Form:
        if each.head != "result" or "result" in rule.sets or not any(map(is_op, each)):  # a user's own name
            return each
        match each:
            case (_, int(position), Form() as op) if position >= 0 and is_op(op) and len(op) > 1:
                types = 0 if op.head in EXTENDED else ops.setdefault((op.head, *op[2:]), f"results#{len(ops)}")
                return Form((RESULT, op[1], op, position, types), each.line)
        raise rule.error("'result' takes a position and an op, as in (result 1 (arith.mului_extended t x y))", each)

    if rule.built_in and not any(each.head == "result" for each in rule.forms()):
        return rule
    query, actions = (tuple(rebuilt(each, spelt) for each in part) for part in (rule.query, rule.actions))
    return replace(rule, query=query, actions=actions)


def mistakes(rule: Rule, tables: Tables) -> Iterator[tuple[str, Form]]:
    """What the rule may not replace or build, and where."""
    matched, built = (list(filter(is_op, subforms(*part))) for part in (rule.query, rule.actions))
    for _, before, _ in rule.equations():
        if is_op(before) and tables[before.head].effect is Effect.UNIQUE:
            yield f"each '{before.head}' gives a new value, which equals no other; rewrite an op that uses it", before
    for op in built:
        effect = tables[op.head].effect
        if effect is Effect.UNIQUE:
            yield f"a rule cannot build '{op.head}'; to use the matched one, name it with (= name term) in :when", op
        if effect is Effect.READS and all(tables[each.head].effect is not Effect.READS for each in matched):
            yield f"'{op.head}' reads memory, so a rule can build it only if its left side has a read too", op
        if op.head == RESULT and op[4] != 0 and all(each[4:] != op[4:] for each in matched if each.head == RESULT):
            cause = f"a rule cannot build {show(op[2])} with several results, as nothing tells all their types"
            yield f"{cause}; it can use any result of an op that it matched", op
