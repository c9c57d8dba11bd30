"""Saturation, with optimism around cycles.

On a cycle each equality waits on the next, so no number of iterations closes it. The merges on cycles have no
definition; we assume the best of them, saturate, and weaken the assumptions that their own columns do not bear out,
until all that are left hold. That is an induction over the program's steps.
"""

from collections import defaultdict
from collections.abc import Hashable

from eggfold.engine.classes import Classes, read_classes
from eggfold.engine.egraph import empty_egraph
from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.encode.phis import Merge
from eggfold.engine.runner import Limits, Record, Runner
from eggfold.engine.terms import UNION, Terms
from eggfold.ir.model import Op
from eggfold.rules.language.rule_set import MAIN, Book

MAX_OPTIMISTIC_ROUNDS = 24


def saturate(encoding: Encoding, book: Book, limits: Limits, record: Record) -> Classes:
    terms = encoding.terms
    with empty_egraph(book, len(terms.keys)) as egraph:
        runner = Runner(egraph, book, encoding.constants, limits, record)
        withheld = {merge.symbol for merge in encoding.guesses}
        bind_parameters(encoding, encoding.passes.keys() - withheld)
        runner.run()
        if withheld:
            settle(encoding, runner)
            for merge in encoding.guesses:
                terms.fact(UNION, merge.symbol, merge.definition)
            bind_parameters(encoding, withheld)
            runner.run()
        return read_classes(egraph, encoding, book, record)


def bind_parameters(encoding: Encoding, parameters: set[int]) -> None:
    """Never for one that is assumed equal to something: its operands would become equal, and prove it."""
    for parameter in sorted(parameters):
        for row in encoding.passes.get(parameter, ()):
            encoding.terms.fact("Passes", *row)


def settle(encoding: Encoding, runner: Runner) -> None:
    """Leaves the e-graph holding the assumptions that proved themselves, or none."""
    terms, egraph = encoding.terms, runner.egraph
    guessed, groups = dict(encoding.guesses), list[list[Merge]]()
    for _ in range(MAX_OPTIMISTIC_ROUNDS):
        assumed = [*guessed, *(merge for group in groups for merge in group)]
        if not assumed or runner.record.stop == "time limit":
            return
        runner.record.optimistic_rounds += 1
        egraph.mark()
        mark = len(terms.keys)
        for merge, guess in guessed.items():
            terms.fact(UNION, merge.symbol, guess)
        for first, *others in groups:
            for other in others:
                terms.fact(UNION, first.symbol, other.symbol)
        bind_parameters(encoding, {merge.symbol for merge in encoding.guesses} - {merge.symbol for merge in assumed})
        runner.run()
        class_of = egraph.classes([merge.definition for merge in assumed] + [merge.symbol for merge in guessed])

        wrong = [merge for merge in guessed if class_of[merge.definition] != class_of[merge.symbol]]
        split: dict[Hashable, list[Merge]] = defaultdict(list)
        for index, group in enumerate([*groups, wrong]):
            for merge in group:
                split[index, merge.point, class_of[merge.definition]].append(merge)
        if not wrong and len(split) == len(groups):
            return
        egraph.undo()
        terms.forget_since(mark)
        for merge in wrong:
            del guessed[merge]
        groups = [group for group in split.values() if len(group) > 1]


def equal_symbols(bodies: dict[Op, int], book: Book, record: Record) -> list[list[Op]]:
    """The groups of two or more symbols that the rules make one."""
    if len(set(bodies.values())) == len(bodies):
        return []
    terms = Terms()
    handles = {symbol: terms.node("Symbol", index, body) for index, (symbol, body) in enumerate(bodies.items())}
    with empty_egraph(book, len(terms.keys)) as egraph:
        egraph.load(terms.rows)
        for number, count in egraph.step(MAIN)[1].items():
            record.matches[book.rules[number]] += count
        class_of = egraph.classes(handles.values())
    groups = defaultdict(list)
    for symbol, handle in handles.items():
        groups[class_of[handle]].append(symbol)
    return [group for group in groups.values() if len(group) > 1]
