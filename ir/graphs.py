"""Reachability and cycles in any graph. Nothing here recurses, so a graph may be of any depth."""

from collections.abc import Callable, Hashable, Iterable, Iterator, KeysView
from typing import TypeVar

Vertex = TypeVar("Vertex", bound=Hashable)


def reachable(starts: Iterable[Vertex], successors: Callable[[Vertex], Iterable[Vertex]]) -> KeysView[Vertex]:
    """The vertices that `starts` reach, themselves included, as a set in depth-first order of discovery."""
    seen: dict[Vertex, None] = {}
    pending = list(starts)
    while pending:
        if (vertex := pending.pop()) not in seen:
            seen[vertex] = None
            pending += successors(vertex)
    return seen.keys()


def components(starts: Iterable[Vertex], successors: Callable[[Vertex], Iterable[Vertex]]) -> Iterator[list[Vertex]]:
    """Strongly connected components, each after all that it reaches (Tarjan)."""
    low: dict[Vertex, float] = {}
    stack: list[Vertex] = []
    for start in starts:
        if start in low:
            continue
        path = [(start, len(low), 0, iter(successors(start)))]
        low[start] = len(low)
        stack.append(start)
        while path:
            vertex, number, height, rest = path[-1]
            for successor in rest:
                if successor not in low:
                    path.append((successor, len(low), len(stack), iter(successors(successor))))
                    low[successor] = len(low)
                    stack.append(successor)
                    break
                low[vertex] = min(low[vertex], low[successor])
            else:
                path.pop()
                if low[vertex] == number:
                    component = stack[height:]
                    del stack[height:]
                    low.update(dict.fromkeys(component, float("inf")))
                    yield component
                else:
                    low[path[-1][0]] = min(low[path[-1][0]], low[vertex])


def component_numbers(starts: Iterable[Vertex], successors: Callable[[Vertex], Iterable[Vertex]]) -> dict[Vertex, int]:
    """The number of each reached vertex's strongly connected component. A component comes after all that it reaches."""
    return {vertex: number for number, each in enumerate(components(starts, successors)) for vertex in reversed(each)}
