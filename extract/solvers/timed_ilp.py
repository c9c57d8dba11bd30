"""Optimal extraction where the longest path has a price. A span gets its rows once a solution makes it too long."""

from math import inf

from eggfold.extract.solvers.ilp import IntegerProgram
from eggfold.extract.solvers.problem import Choice
from eggfold.extract.solvers.shorten import Timed
from eggfold.ir.graphs import reachable


class TimedProgram(IntegerProgram):
    """Adds a variable for each function's longest path, which is at least its entry in `least`."""

    def __init__(self, part: Timed, least: list[float]) -> None:
        super().__init__(part)
        self.paths, self.least, self.longest = part.paths, least, list[int]()
        self.limited: set[tuple[int | None, int]] = set()
        self.users: dict[int, list[int]] = {eclass: [] for eclass in part.options}
        for eclass in part.options:
            for child in part.children(eclass):
                self.users[child].append(eclass)
        is_whole = all(option.delay % 1 == 0 for option in self.options)
        for paths, lower in zip(part.paths, least, strict=True):
            self.longest.append(self.model.variable(lower, inf, paths.weight / self.unit, is_whole=is_whole))
            if paths.tiles < inf:
                per_tile = self.model.variable(0, inf, is_whole=True)
                options = (option for eclass in paths.vertices for option in part.options.get(eclass, ()))
                work = {self.picked[option]: option.delay for option in options if option.delay}
                self.model.row(work | {per_tile: -paths.tiles})
                self.model.at_most([per_tile], [self.longest[-1]])

    def tighten(self, found: Choice) -> bool:
        live, count = self.part.live(found), len(self.limited)
        for paths, least, longest in zip(self.paths, self.least, self.longest, strict=True):
            lengths = paths.lengths(live)
            seen = max([least, paths.per_tile(live), *(lengths[span] for span in self.limited & lengths.keys())])
            for span in [span for span, length in lengths.items() if length > seen]:
                self.limit(*span, longest)
        return len(self.limited) > count

    def limit(self, source: int | None, end: int, longest: int) -> None:
        """Gives each class of a span a time: that of a picked option's children, plus its delay. A class that the
        source does not lead to can take a time so far below zero that no path from it counts."""
        self.limited.add((source, end))
        part, model = self.part, self.model
        after = part.options if source is None else reachable([source], self.users.__getitem__)
        classes = reachable([end], lambda each: [child for child in part.children(each) if child in after])
        most = sum(max(option.delay for option in part.options[eclass]) for eclass in classes)
        times = {eclass: model.variable(0 if source in (None, eclass) else -most, most) for eclass in classes}
        for option in (option for eclass in classes for option in part.options[eclass]):
            own, picked, slack = times[option.eclass], self.picked[option], 2 * most
            for child in filter(times.__contains__, option.children):
                model.row({times[child]: 1, own: -1, picked: option.delay + slack}, upper=slack)
            if source is None and option.delay and not option.children:
                model.row({own: -1, picked: option.delay})
        model.at_most([times[end]], [longest])
