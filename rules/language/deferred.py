"""A built-in rule with `...` stands for many plain rules. None is spelt out before the e-graph has all of its ops."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product

from eggfold.rules.language import expand
from eggfold.rules.language.repeats import MOST, single
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.syntax import REPEAT, Form, is_op, subforms
from eggfold.rules.language.translate import Translator

TOPICS = ("affine", "aggregates", "shapes")  # their repeats hold no set of ops, and no op with optional fields
Instances = Callable[[], list[tuple[int, Rule]]]  # each with its place among all of the rule's


def is_deferred(rule: Rule) -> bool:
    return rule.topic in TOPICS and any(REPEAT in each for each in subforms(*rule.query))


def deferred(rule: Rule, translator: Translator) -> Iterator[tuple[frozenset[str], Instances]]:
    """For each choice of operand counts of a rule's ops:
    the tables that it reads, and a function giving its plain rules."""
    vocabulary = translator.vocabulary

    def tables(op: Form) -> list[str]:
        attributes = len((vocabulary.declared(op.head) or (None, ()))[1])
        counts = vocabulary.arities(op.head, MOST[0]) if REPEAT in op else [len(single(op)) - 2 - attributes]
        return [translator.signature(Form([op.head, *"_" * (1 + count + attributes)])).constructor for count in counts]

    @cache
    def by_tables() -> dict[frozenset[str], list[tuple[int, Rule]]]:
        found = defaultdict(list)
        for place, plain in enumerate(expand.instances(rule, vocabulary)):
            ops = filter(is_op, subforms(*plain.query))
            found[frozenset(translator.signature(op).constructor for op in ops)].append((place, plain))
        return found

    for op in filter(is_op, subforms(*rule.actions)):
        tables(op)
    for reads in map(frozenset, product(*map(tables, filter(is_op, subforms(*rule.query))))):
        yield reads, partial(lambda key: by_tables()[key], reads)
