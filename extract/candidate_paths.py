"""Adds to an extraction problem the paths that the cost model prices."""

from collections import defaultdict

from eggfold.extract.candidates import Gatherer
from eggfold.extract.frequency import Frequency
from eggfold.extract.path_cost import PathPrice, Timing
from eggfold.extract.score import timings
from eggfold.extract.solvers import graph
from eggfold.extract.solvers.paths import Paths
from eggfold.ir.analysis.dependences import Vertex
from eggfold.ir.model import Op


def add_paths(gatherer: Gatherer, price: PathPrice) -> None:
    """Gives the nodes their delays, and the graph each function's paths."""
    problem, program = gatherer.result.graph, gatherer.encoding.program
    for node in (node for node in problem.nodes if node.eclass in gatherer.floating):
        node.delay = price.delay(node.label, program.tables[node.label])
    timed, members = timings(program, gatherer.cost), defaultdict[Op | None, list[int]](list)
    spans = {function: link(gatherer, function, timing) for function, timing in timed.items()}
    for index, (function, _) in enumerate(gatherer.result.keys):
        members[function].append(index)
    for function, timing in timed.items():
        problem.paths.append(Paths(members[function], spans[function], price.weight, timing.paths.tiles))


def link(gatherer: Gatherer, function: Op, timing: Timing) -> list[tuple[int | None, int]]:
    """Adds a free class for each op that keeps its place, so that paths lead through it. Returns the spans."""
    result, classes = gatherer.result, gatherer.classes
    problem, places, firsts = result.graph, dict[Vertex, int](), set[Vertex | None]([None])
    for vertex, task in timing.tasks.items():
        children = tuple([places[each] for each in task.children if each in places])
        if isinstance(vertex, Op):
            if vertex in gatherer.skeleton or vertex is function:
                places[vertex] = index = gatherer.number((function, vertex), Frequency())
                result.start[index] = len(problem.nodes)
                problem.nodes.append(graph.Node(vertex.name, index, children, 0, task.delay))
                problem.roots.append(index)
                result.nodes.append(None)
        elif (key := (function, classes.of(vertex))) in gatherer.numbers:
            places[vertex] = index = gatherer.numbers[key]
            if gatherer.first.get(key) is vertex and index not in gatherer.floating and not classes.is_fixed(key[1]):
                firsts.add(vertex)
                problem.nodes[result.start[index]].children += children
    spans = ((source, end) for source, end in timing.paths.spans if source in firsts and end in places)
    return [(None if source is None else places[source], places[end]) for source, end in spans]
