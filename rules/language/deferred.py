"""A built-in rule with a set of ops, or with `...`, stands for many plain rules. None is spelt out before the e-graph
has all of its ops."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import product

from eggfold.rules.language import expand
from eggfold.rules.language.repeats import MOST
from eggfold.rules.language.rule import Rule
from eggfold.rules.language.syntax import REPEAT, Form, is_op, subforms
from eggfold.rules.language.translate import Translator
from eggfold.rules.language.vocabulary import Vocabulary

Instances = Callable[[], list[tuple[int, Rule]]]  # each with its place among all of the rule's


def is_deferred(rule: Rule, vocabulary: Vocabulary) -> bool:
    """Not if the encoder must know each instance: to match its flags, to number an op's name that stands as a field, or
    to have a table for each number of operands with which it builds an op."""
    sets, items = expand.sets_in(rule, vocabulary), [item for each in rule.forms() for item in each[1:]]
    if not (sets or REPEAT in items) or rule.has_flags or not sets.keys().isdisjoint(items):
        return False
    built = (op for each in subforms(*rule.actions) if REPEAT in each for op in sets.get(each.head, [each.head]))
    return all((vocabulary.declared(op) or (None,))[0] is not None for op in built if "." in op)


def deferred(rule: Rule, translator: Translator) -> Iterator[tuple[frozenset[str], Instances]]:
    """For each choice of a rule's ops, and of their numbers of operands: the tables of those that it matches, and a
    function that gives its plain rules."""
    vocabulary, sets = translator.vocabulary, expand.sets_in(rule, translator.vocabulary)
    matched, built = (
        [each for each in subforms(*part) if is_op(each) or each.head in sets] for part in (rule.query, rule.actions)
    )

    def tables(term: Form, members: dict[str, str]) -> list[str]:
        name = members.get(term.head, term.head)
        operands, attributes = vocabulary.declared(name) or (None, ())
        if REPEAT in term or (operands is not None and is_op(term)):
            counts = vocabulary.arities(name, MOST[0])
        else:
            written = len(term) - 2 - (len(attributes) if is_op(term) else 0)
            counts = [written] if operands in (None, written) else []
        return [translator.stored(Form([name, *"_" * (1 + each + len(attributes))])).constructor for each in counts]

    @cache
    def by_tables(number: int) -> dict[frozenset[str], list[tuple[int, Rule]]]:
        found, one = defaultdict(list), {name: (op,) for name, op in choices[number].items()}
        plain_rules = expand.instances(replace(rule, sets=one), vocabulary)
        for place, plain in enumerate(plain_rules, number * expand.MAX_INSTANCES):
            ops = filter(is_op, subforms(*plain.query))
            found[frozenset(translator.stored(op).constructor for op in ops)].append((place, plain))
        return found

    def instances(number: int, reads: frozenset[str]) -> list[tuple[int, Rule]]:
        return by_tables(number)[reads]

    choices = [dict(zip(sets, ops, strict=True)) for ops in product(*sets.values())]
    for number, members in enumerate(choices):
        for reads in dict.fromkeys(map(frozenset, product(*(tables(term, members) for term in matched)))):
            yield reads, partial(instances, number, reads)
        for term in built:
            tables(term, members)
