"""Greedy extraction where the longest path has a price.

It works as a technology mapper does. From a choice with a low sum, it takes faster options along the paths that miss a
target, and then wins back what it can of the sum without missing the target again.
"""

from dataclasses import dataclass
from heapq import heappop, heappush
from math import ceil, inf
from time import monotonic

from eggfold.extract.solvers.cycles import cycles_in
from eggfold.extract.solvers.greedy import build
from eggfold.extract.solvers.improve import improve
from eggfold.extract.solvers.paths import Paths, arrivals, price_of
from eggfold.extract.solvers.problem import Choice, Option, Problem, bottom_up
from eggfold.ir.graphs import reachable

MOST_TARGETS = 8
MOST_SWEEPS = 4  # over the spans that miss a target: speeding one up may slow another down
ROUNDING = 1e-9  # of a path's length, which is added up in more than one order


@dataclass(slots=True)
class Timed(Problem):
    """A problem whose cost includes its paths."""

    paths: list[Paths[int]]

    def cost(self, choice: Choice) -> float:
        return Problem.cost(self, choice) + price_of(self.paths, self.live(choice))


class Shortener:
    """Lowers the cost of a problem by shortening the paths of one function."""

    def __init__(self, part: Timed, paths: Paths[int], deadline: float) -> None:
        self.part, self.paths, self.deadline = part, paths, deadline
        self.known: dict[int | None, dict[int, tuple[float, int]]] = {}

    def earliest(self, source: int | None) -> dict[int, tuple[float, int]]:
        """For each class, the least that its longest path from `source` can be, and its rank in a bottom-up order."""
        if source not in self.known:
            found = self.known[source] = {}

            def time(option: Option) -> float:
                start = 0 if source in (None, option.eclass) else -inf
                return option.delay + max([start, *(found[child][0] for child in option.children)])

            for option, when in bottom_up(self.part.options, time):
                found[option.eclass] = when, len(found)
        return self.known[source]

    def least(self, choice: Choice) -> float:
        """A length that the longest path of every choice reaches. `choice` only tells which spans to look at."""
        lengths, roots, least = self.paths.lengths(self.part.live(choice)), set(self.part.roots), 0.0
        for source, end in sorted(lengths, key=lengths.__getitem__, reverse=True):
            if end in roots and lengths[source, end] > least and monotonic() < self.deadline:
                least = max(least, self.earliest(source)[end][0])
        return least

    def shortened(self, start: Choice) -> Choice:
        """The cheapest of `start` and what comes of it under a few targets, from the least possible up."""
        part, paths, live = self.part, self.paths, self.part.live(start)
        now, least = paths.bound(live), max(self.least(start), paths.per_tile(live))
        if least >= now:
            return start
        step = min(option.delay for options in part.options.values() for option in options if option.delay)
        count, cost = min(MOST_TARGETS, ceil((now - least) / step)), part.cost(start)
        best, best_cost = start, cost
        for target in (least + (now - least) * number / count for number in range(count)):
            if monotonic() > self.deadline or cost - paths.weight * (now - target) >= best_cost:
                break
            if (found := self.meeting(target, dict(start))) and (price := part.cost(found)) < best_cost:
                best, best_cost = found, price
        return best

    def meeting(self, target: float, choice: Choice) -> Choice | None:
        """A choice in which no path is longer than `target`, or None if none was found."""
        target *= 1 + ROUNDING
        for _ in range(MOST_SWEEPS):
            lengths = self.paths.lengths(self.part.live(choice))
            if not (late := [span for span, length in lengths.items() if length > target]):
                return recovered(self.part, choice, self.deadline)
            for source, end in late:
                if monotonic() > self.deadline or not self.speed_up(source, end, target, choice):
                    return None
        return None

    def speed_up(self, source: int | None, end: int, target: float, choice: Choice) -> bool:
        """Changes `choice`, from the end of a span down, wherever a class arrives later than it is required."""
        earliest, times, live = self.earliest(source), arrivals(choice, {source}), self.part.live(choice)

        def is_in_time(option: Option, required: float) -> bool:
            # With no delay, only a lower rank keeps a new option from leading back to its class.
            rank = inf if option.delay or option is choice[option.eclass] else earliest[option.eclass][1]
            before = [earliest[child] for child in option.children]
            start = 0 if source is None else -inf
            return start + option.delay <= required and all(
                time + option.delay <= required and place < rank for time, place in before
            )

        def price(option: Option, required: float) -> tuple[float, int, bool]:
            new = reachable(option.children, lambda each: () if each in live else choice[each].children)
            late = sum(times[child].get(source, -inf) + option.delay > required for child in option.children)
            cost = option.cost + sum(choice[each].cost for each in new if each not in live)
            return cost, late, option is not choice[option.eclass]

        pending, met = [(-target, end)], dict[int, float]()
        while pending:
            negated, eclass = heappop(pending)
            required = -negated
            if min(met.get(eclass, inf), times[eclass].get(source, -inf)) <= required:
                continue
            if not (options := [each for each in self.part.options[eclass] if is_in_time(each, required)]):
                return False
            met[eclass], choice[eclass] = required, min(options, key=lambda each: price(each, required))
            for child in choice[eclass].children:
                heappush(pending, (choice[eclass].delay - required, child))
        return not cycles_in(choice)


def recovered(part: Timed, choice: Choice, deadline: float) -> Choice:
    """A choice for every class, with the sum lowered wherever that does not raise the price of the paths."""
    choice = build(part, set(part.live(choice).values()), deadline)
    limit = price_of(part.paths, part.live(choice))
    return improve(part, choice, deadline, lambda changed: price_of(part.paths, part.live(changed)) <= limit)
