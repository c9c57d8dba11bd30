"""The part of a cost that is no sum: the longest path."""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from eggfold.ir.graphs import component_numbers, reachable

Vertex = TypeVar("Vertex", bound=Hashable)
Vertex_co = TypeVar("Vertex_co", bound=Hashable, covariant=True)
Arrivals = dict[Vertex, dict[Vertex | None, float]]


class Step(Protocol[Vertex_co]):
    """What a vertex waits for, and how long it then takes."""

    @property
    def children(self) -> Sequence[Vertex_co]: ...

    @property
    def delay(self) -> float: ...


def arrivals(steps: Mapping[Vertex, Step[Vertex]], sources: Collection[Vertex | None]) -> Arrivals[Vertex]:
    """For each vertex of an acyclic graph, the longest path to it from each source that reaches it. A path from None
    starts anywhere."""
    found: Arrivals[Vertex] = {}
    for vertex in component_numbers(steps, lambda each: steps[each].children):
        times: dict[Vertex | None, float] = {None: 0} if None in sources else {}
        for child in steps[vertex].children:
            for source, time in found[child].items():
                if time > times.get(source, -1):
                    times[source] = time
        if delay := steps[vertex].delay:
            times = {source: time + delay for source, time in times.items()}
        if vertex in sources:
            times[vertex] = 0
        found[vertex] = times
    return found


@dataclass(frozen=True, slots=True)
class Paths(Generic[Vertex]):
    """The paths of one function. They cost `weight` times the longest, or times the work for each tile if that is
    more."""

    vertices: Sequence[Vertex]
    spans: Sequence[tuple[Vertex | None, Vertex]]  # where each path starts and ends
    weight: float
    tiles: float = math.inf

    def lengths(self, steps: Mapping[Vertex, Step[Vertex]]) -> dict[tuple[Vertex | None, Vertex], float]:
        """The length of each span's longest path. A span with no path among `steps` is left out."""
        times = arrivals(steps, {source for source, _ in self.spans})
        return {(source, end): times[end][source] for source, end in self.spans if source in times.get(end, ())}

    def per_tile(self, steps: Mapping[Vertex, Step[Vertex]]) -> float:
        return math.ceil(math.fsum(steps[each].delay for each in self.vertices if each in steps) / self.tiles)

    def bound(self, steps: Mapping[Vertex, Step[Vertex]]) -> float:
        return max([self.per_tile(steps), *self.lengths(steps).values()])

    def longest(self, steps: Mapping[Vertex, Step[Vertex]]) -> list[Vertex]:
        """The vertices on a longest path, in order, without the source that it starts from."""
        if not (lengths := self.lengths(steps)):
            return []
        source, end = max(lengths, key=lengths.__getitem__)
        times, path = arrivals(steps, {source}), [end]
        while before := [each for each in steps[path[-1]].children if source in times[each]]:
            path.append(max(before, key=lambda each: times[each][source]))
        return [each for each in reversed(path) if each != source]


def price_of(all_paths: Iterable[Paths[Vertex]], steps: Mapping[Vertex, Step[Vertex]]) -> float:
    return math.fsum(
        paths.weight * paths.bound(below([each for each in paths.vertices if each in steps], steps))
        for paths in all_paths
    )


def below(starts: Iterable[Vertex], steps: Mapping[Vertex, Step[Vertex]]) -> dict[Vertex, Step[Vertex]]:
    return {each: steps[each] for each in reachable(starts, lambda each: steps[each].children)}
