"""Which rules conclude the built-in facts, and which ask for them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from eggfold.ir.tables import Tables
from eggfold.rules.language.own_names import FACTS
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.syntax import Expr, Form, is_op, subforms

CONCLUDING = "facts"  # the ruleset of ours that egglog never runs: engine/facts/transfer.py follows its rules
ASKING = "asks-facts"  # each of its rules runs with the main ones, once the facts let it match


@dataclass(frozen=True, eq=False)
class FactRules:
    concluding: tuple[Rule, ...]
    asking: tuple[Rule, ...]  # the built-in ones
    ops: frozenset[str]  # those that the `asking` rules match at their root, in every dialect
    users_ask: bool
    users_ops: frozenset[str]

    @cached_property
    def named(self) -> frozenset[str]:
        """Every op that these rules name, anywhere."""
        heads = ((rule, each.head) for rule in (*self.concluding, *self.asking) for each in subforms(*rule.query))
        return frozenset(op for rule, head in heads for op in rule.sets.get(head, [head]))

    @cached_property
    def on_constants(self) -> list[Rule]:
        return [rule for rule in self.concluding if (root := root_of(rule)) and root[1].head == "Int"]


@lru_cache(maxsize=1024)
def root_of(rule: Rule) -> tuple[str, Form] | None:
    """The variable and the pattern of the first term that the rule matches."""
    match rule.query[:1]:
        case [("=", str(name), Form() as pattern)] if is_op(pattern) or pattern.head in ("Int", *rule.sets):
            return name, pattern
    return None


def waking(rule: Rule, op: str) -> str:
    """The name that wakes a rule on this op. The agenda treats it as a table that the rule reads."""
    return f"{rule.full_name} on {op}"


def ops_of(rule: Rule, tables: Tables, dialects: Collection[str], *, all_terms: bool = False) -> list[str]:
    """The ops that a built-in rule matches at its root, or with `all_terms` names, and those modelled on them."""
    terms = subforms(*rule.query[:1], *rule.actions) if all_terms else (root_of(rule) or ())[1:]
    ops = [op for each in terms for op in rule.sets.get(each.head, [each.head]) if "." in op]
    models = [tables.models[dialect] for dialect in sorted(tables.models) if dialect in dialects]
    return [*ops, *(each[op] for op in ops for each in models if op in each)]


def is_transfer(rule: Rule) -> bool:
    """Whether a user's rule only concludes facts, from one op on variables."""

    def sets_fact(action: Expr) -> bool:
        return isinstance(action, Form) and action.head == "set" and getattr(action[1], "head", "") in FACTS

    if not (root := root_of(rule)) or not is_op(root[1]):
        return False
    fields = [each for each in root[1][1:] if each != "_"]
    is_flat = all(isinstance(each, str) for each in fields) and len(fields) == len({*fields} - {"..."})
    return is_flat and not rule.has_flags and all(map(sets_fact, rule.actions))


def fact_rules(rules: Sequence[Rule], tables: Tables, dialects: Collection[str]) -> FactRules:
    users = [rule for rule in rules if not rule.built_in]
    concluding = [*(rule for rule in rules if rule.ruleset == CONCLUDING), *filter(is_transfer, users)]
    asking = [rule for rule in rules if rule.ruleset == ASKING]
    ops = frozenset(op for rule in asking for op in ops_of(rule, tables, dialects))
    heads = {(rule, each.head) for rule in users for each in subforms(*rule.query)}
    users_ops = frozenset(op for rule, head in heads for op in rule.sets.get(head, [head]))
    return FactRules(tuple(concluding), tuple(asking), ops, asks_for_facts(users), users_ops)


def asks_for_facts(rules: Sequence[Rule]) -> bool:
    return any(each.head in FACTS for rule in rules for each in rule.forms())
