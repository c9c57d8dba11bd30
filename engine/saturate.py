"""Saturation, with optimism around cycles.

On a cycle each equality waits on the next, so no number of iterations closes it. The phis on cycles have no
definition; we assume the best of them, saturate, and weaken the assumptions that their own columns do not bear out,
until all that are left hold. That is an induction over the program's steps.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable
from typing import NamedTuple

from eggfold.engine.algebra import run_algebra
from eggfold.engine.budget import Limits
from eggfold.engine.chains import shorten_chains
from eggfold.engine.classes import Classes, Reader, read_classes
from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.encode.phis import Phi
from eggfold.engine.encode.terms import UNION
from eggfold.engine.facts.rows import FactRows
from eggfold.engine.hiding import hide
from eggfold.engine.pool import empty_egraph
from eggfold.engine.reachability import Reachability
from eggfold.engine.runner import Record, Runner
from eggfold.ir.model import Op
from eggfold.rules.language.rule_set import RuleSet

MAX_OPTIMISTIC_ROUNDS = 24
OnRead = Callable[[Reader], None]  # called while the e-graph still exists


class Scope(NamedTuple):
    """What one round leaves out."""

    general: Collection[Op] = ()  # these functions learn nothing from their callers
    hidden: Collection[Op] = ()  # no rule sees these ops
    skips_algebra: bool = False


def saturate(
    encoding: Encoding, rule_set: RuleSet, scope: Scope, limits: Limits, record: Record, on_read: OnRead
) -> Classes:
    terms = encoding.terms
    with empty_egraph(rule_set, len(terms.keys)) as egraph:
        runner = Runner(egraph, rule_set, encoding.constants, limits, record)
        facts = FactRows(encoding, rule_set.facts)
        record.matches += shorten_chains(encoding, rule_set, runner.folder)
        hide(encoding, scope.hidden)
        withheld = {phi.symbol for phi in encoding.guesses}
        bind_parameters(encoding, encoding.operands_passed.keys() - withheld)
        reachability = Reachability(encoding, runner)
        if withheld:
            reachability.run()
            reachability, constant = settle(encoding, reachability)
            for phi in (others := [phi for phi in encoding.guesses if phi not in constant]):
                terms.fact(UNION, phi.symbol, phi.definition)
            bind_parameters(encoding, {phi.symbol for phi in others})
        egraph.agenda.note(facts.state())  # only now, so that no optimistic round has to use them again
        reachability.run()
        is_searched = scope.skips_algebra or run_algebra(runner)
        on_read(reader := read_classes(egraph, encoding, rule_set, record))
        reader.classes.is_searched = is_searched
        return reader.classes


def bind_parameters(encoding: Encoding, parameters: set[int]) -> None:
    """Tells the e-graph which operand each call passes to these parameters. Never call it for one that is assumed equal
    to something: its operands would become equal, and so prove the assumption."""
    for parameter in sorted(parameters):
        for row in encoding.operands_passed.get(parameter, ()):
            encoding.terms.fact("Passes", *row)


def settle(encoding: Encoding, known: Reachability) -> tuple[Reachability, set[Phi]]:
    """Runs the optimistic rounds, and leaves the e-graph holding the assumptions that proved themselves, or none.

    Returns what is reached then, and the arguments that are constants only because some calls are dead. These must stay
    without their definitions, which speak of those calls too.
    """
    terms, runner, egraph = encoding.terms, known.runner, known.runner.egraph
    guessed, groups = dict(encoding.guesses), list[list[Phi]]()
    for _ in range(MAX_OPTIMISTIC_ROUNDS):
        assumed = [*guessed, *(phi for group in groups for phi in group)]
        if not assumed or runner.record.stop == "time limit":
            break
        runner.record.optimistic_rounds += 1
        egraph.mark()
        mark = len(terms.keys)
        for phi, guess in guessed.items():
            terms.fact(UNION, phi.symbol, guess)
        for first, *others in groups:
            for other in others:
                terms.fact(UNION, first.symbol, other.symbol)
        bind_parameters(encoding, {phi.symbol for phi in encoding.guesses} - {phi.symbol for phi in assumed})
        (reachability := known.fork()).run()
        class_of = egraph.classes([phi.definition for phi in assumed] + [phi.symbol for phi in guessed])

        wrong = [phi for phi in guessed if class_of[phi.definition] != class_of[phi.symbol]]
        constant = reachability.always_get_their_numbers(wrong)
        wrong = [phi for phi in wrong if phi not in constant]
        # A result may have failed only because these arguments were not yet bound to their operands.
        if any(phi.symbol in encoding.operands_passed for phi in wrong):
            wrong = [phi for phi in wrong if phi.kind != "Result"]
        split: dict[Hashable, list[Phi]] = defaultdict(list)
        for index, group in enumerate([*groups, wrong]):
            for phi in group:
                split[index, phi.point, class_of[phi.definition]].append(phi)
        if not wrong and len(split) == len(groups):
            return reachability, constant
        egraph.undo()
        terms.forget_since(mark)
        for phi in wrong:
            del guessed[phi]
        groups = [group for group in split.values() if len(group) > 1]
    return known, set()
