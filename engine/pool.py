"""Compiling rules costs more than most programs do, so an e-graph is used again."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from eggfold.engine.egraph import EGraph
from eggfold.rules.language.rule_set import RuleSet

SMALL = 2000  # terms; to load as many again costs less than a push
LARGE = 50_000  # terms; to erase as many costs more than a new e-graph
MAX_ERASURES = 120  # erased rows leave traces that slow every query
MAX_IDLE = 16
IDLE = threading.local()  # an e-graph serves only the thread that made it


def new_egraph(rule_set: RuleSet) -> EGraph:
    if not rule_set.users_rules:
        return EGraph(rule_set)
    from eggfold.engine.trial_process import TrialProcess  # importing subprocess takes a while

    return EGraph(rule_set, TrialProcess())


@contextmanager
def empty_egraph(rule_set: RuleSet, size: int) -> Iterator[EGraph]:
    """Lends an empty e-graph for about `size` terms, reusing an idle one if there is one."""
    idle: dict[RuleSet, EGraph] = vars(IDLE).setdefault("egraphs", {})
    egraph = idle.pop(rule_set, None) or new_egraph(rule_set)
    can_erase = not rule_set.users_rules  # users' rules may have tables of their own
    keeps = can_erase and size < LARGE and not threading.current_thread().daemon  # another thread cleans up after it
    try:
        egraph.reset(undoes_by_erasing=can_erase and size < SMALL)
        yield egraph
        if keeps and egraph.erasures < MAX_ERASURES:
            idle[rule_set] = egraph
    finally:
        if rule_set not in idle:
            egraph.close()
        if len(idle) > MAX_IDLE:
            idle.pop(next(iter(idle))).close()
