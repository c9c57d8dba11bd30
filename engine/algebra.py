"""The schedule of the tensor algebra, which runs beside all other rules.

Its search may never end. So it goes step by step, each from a graph in normal form, and stops while there is still
room and time to turn what it has found into ops.
"""

import time

from eggfold.engine.runner import Runner
from eggfold.rules.language.questions import PROPERTIES
from eggfold.rules.language.rule_set import LOWER, NARROW, NORMALIZE, SEARCH

MAX_STEPS = 32  # in one round; the next goes on from the best program
# Sums of products have exponentially many forms. So a round's search also ends where a step grows `STEEP` times as much
# as the one before, and the next would take the e-graph beyond twice its first size and `SPARE` e-nodes.
STEEP, SPARE = 1.5, 5000
# A new type or term has its rows in these before any rule sees it, so they alone give no rule a new match.
ABOUT_TYPES = ("Modelled", "Empty", *PROPERTIES)


def run_algebra(runner: Runner) -> bool:
    """Returns whether the search came to its end, so that another round has no need of it."""
    budget, limits = runner.budget, runner.limits
    if runner.record.stop != "saturated" or not any(rule.ruleset == NORMALIZE for rule in runner.rule_set.rules):
        return False
    runner.egraph.agenda.ignored = ABOUT_TYPES
    room = min(budget.nodes + (budget.full - budget.nodes) / 2, limits.nodes / 2)
    deadline = (2 * time.monotonic() + limits.deadline) / 3
    has_ended = search(runner, (NORMALIZE,), room, deadline, MAX_STEPS)
    # Slices go far back, and many could leave no room for the rest, so they come last.
    steps = MAX_STEPS if has_ended else 0
    has_ended = not budget.is_spent and search(runner, (NORMALIZE, NARROW), room, deadline, steps)
    budget.renew()
    runner.run(LOWER)
    runner.egraph.agenda.ignored = ()
    return has_ended


def search(runner: Runner, stages: tuple[str, ...], room: float, deadline: float, steps: int) -> bool:
    """Alternates a search step with `stages`, within `room` nodes and the deadline. Returns whether it saturated."""
    record, budget = runner.record, runner.budget
    runner.run(*stages)
    sizes = [budget.nodes] * 3
    for _ in range(steps):
        growth, earlier = sizes[-1] - sizes[-2], sizes[-2] - sizes[-3]
        next_size = budget.nodes + 2 * max(growth, 0)
        if growth > STEEP * earlier > 0 and next_size > 2 * sizes[0] + SPARE:
            return False
        if next_size > room or budget.is_spent or time.monotonic() > deadline:
            record.curbed = "time limit" if time.monotonic() > deadline else "node limit"
            return False
        runner.ask(SEARCH)
        if record.stop != "saturated" or not (runner.is_safe(SEARCH) and runner.step(SEARCH)):
            return record.stop == "saturated"
        runner.run(*stages)
        sizes.append(budget.nodes)
    return False
