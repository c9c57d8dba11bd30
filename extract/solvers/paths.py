"""The cost of the longest path, which cannot be written as a sum over nodes."""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from eggfold.ir.graphs import component_numbers, reachable

Vertex = TypeVar("Vertex", bound=Hashable)
Vertex_co = TypeVar("Vertex_co", bound=Hashable, covariant=True)
Arrivals = dict[Vertex, dict[Vertex | None, float]]


class Task(Protocol[Vertex_co]):
    """What a vertex waits for, and how long it then takes."""

    @property
    def children(self) -> Sequence[Vertex_co]: ...

    @property
    def delay(self) -> float: ...


def arrivals(tasks: Mapping[Vertex, Task[Vertex]], sources: Collection[Vertex | None]) -> Arrivals[Vertex]:
    """For each vertex of an acyclic graph, the longest path to it from each source that reaches it. A path from None
    starts anywhere."""
    found: Arrivals[Vertex] = {}
    for vertex in component_numbers(tasks, lambda each: tasks[each].children):
        times: dict[Vertex | None, float] = {None: 0} if None in sources else {}
        for child in tasks[vertex].children:
            for source, time in found[child].items():
                if time > times.get(source, -1):
                    times[source] = time
        if delay := tasks[vertex].delay:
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

    def lengths(self, tasks: Mapping[Vertex, Task[Vertex]]) -> dict[tuple[Vertex | None, Vertex], float]:
        """The length of each span's longest path. A span with no path among `tasks` is left out."""
        times = arrivals(tasks, {source for source, _ in self.spans})
        return {(source, end): times[end][source] for source, end in self.spans if source in times.get(end, ())}

    def per_tile(self, tasks: Mapping[Vertex, Task[Vertex]]) -> float:
        return math.ceil(math.fsum(tasks[each].delay for each in self.vertices if each in tasks) / self.tiles)

    def bound(self, tasks: Mapping[Vertex, Task[Vertex]]) -> float:
        return max([self.per_tile(tasks), *self.lengths(tasks).values()])

    def longest(self, tasks: Mapping[Vertex, Task[Vertex]]) -> list[Vertex]:
        """The vertices on a longest path, in order, without the source that it starts from."""
        if not (lengths := self.lengths(tasks)):
            return []
        source, end = max(lengths, key=lengths.__getitem__)
        times, path = arrivals(tasks, {source}), [end]
        while before := [each for each in tasks[path[-1]].children if source in times[each]]:
            path.append(max(before, key=lambda each: times[each][source]))
        return [each for each in reversed(path) if each != source]


def price_of(all_paths: Iterable[Paths[Vertex]], tasks: Mapping[Vertex, Task[Vertex]]) -> float:
    return math.fsum(
        paths.weight * paths.bound(below([each for each in paths.vertices if each in tasks], tasks))
        for paths in all_paths
    )


def below(starts: Iterable[Vertex], tasks: Mapping[Vertex, Task[Vertex]]) -> dict[Vertex, Task[Vertex]]:
    return {each: tasks[each] for each in reachable(starts, lambda each: tasks[each].children)}
