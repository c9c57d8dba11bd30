"""A small e-graph, or a small part of a large one, laid out in rows with users above what they use."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean

from eggfold.extract.solvers.graph import Graph

MAX_NODES, PART_NODES, CLASS_NODES = 48, 24, 6  # of a graph drawn whole, of a part, and of each class in a part
MAX_LABEL = 26
WIDTH, LETTER, PAD, NODE_HEIGHT, ROW_HEIGHT, SPACING = 1080, 7.3, 6, 36, 88, 22  # in pixels

Members = dict[int, list[int]]  # class -> its nodes


@dataclass(frozen=True, slots=True)
class Box:
    x: float
    y: float
    width: float
    height: float

    def along(self, fraction: float) -> float:
        return self.x + self.width * fraction


@dataclass(frozen=True, slots=True)
class DrawnNode:
    box: Box
    label: str
    cost: float
    chosen: bool
    edges: list[str]  # SVG paths to the classes of its operands
    stubs: list[float]  # where an edge leaves for a class that is not drawn


@dataclass(frozen=True, slots=True)
class Drawing:
    classes: list[Box]
    nodes: list[DrawnNode]
    total_nodes: int
    width: float
    height: float

    @property
    def has_choice(self) -> bool:
        return len(self.nodes) > len(self.classes)


def draw(graph: Graph, choices: Mapping[int, int], start: Mapping[int, int]) -> Drawing:
    members: Members = defaultdict(list)
    for index, node in enumerate(graph.nodes):
        members[node.eclass].append(index)
    shown = dict(members) if len(graph.nodes) <= MAX_NODES else part(graph, members, choices, start)
    labels = {index: shortened(graph.nodes[index].label) for nodes in shown.values() for index in nodes}
    widths = {index: max(len(label), 8) * LETTER + 2 * PAD for index, label in labels.items()}
    below = {
        eclass: [child for index in nodes for child in graph.nodes[index].children if child in shown]
        for eclass, nodes in shown.items()
    }
    boxes = arrange(below, {eclass: PAD + sum(widths[each] + PAD for each in nodes) for eclass, nodes in shown.items()})
    drawn = []
    for eclass, outer in boxes.items():
        left = outer.x + PAD
        for index in shown[eclass]:
            node, box = graph.nodes[index], Box(left, outer.y + PAD, widths[index], NODE_HEIGHT)
            ports = [(box.along(n / (len(node.children) + 1)), child) for n, child in enumerate(node.children, 1)]
            edges = [curve(x, box.y + box.height, boxes[child]) for x, child in ports if child in boxes]
            stubs = [x for x, child in ports if child not in boxes]
            drawn.append(DrawnNode(box, labels[index], node.cost, choices.get(eclass) == index, edges, stubs))
            left += box.width + PAD
    width = max((box.x + box.width for box in boxes.values()), default=0)
    height = max((box.y + box.height for box in boxes.values()), default=0)
    return Drawing(list(boxes.values()), drawn, len(graph.nodes), max(width, WIDTH), height + SPACING)


def part(graph: Graph, members: Members, choices: Mapping[int, int], start: Mapping[int, int]) -> Members:
    """The classes nearest to the most telling one: where extraction changed the program, or at least had a choice."""

    def interest(eclass: int) -> tuple[bool, bool, int]:
        has_choice, operands = len(members[eclass]) > 1, graph.nodes[choices[eclass]].children
        computed = sum(bool(graph.nodes[choices[child]].children) for child in operands)
        return has_choice, has_choice and choices[eclass] != start.get(eclass), computed

    users: dict[int, list[int]] = defaultdict(list)
    for eclass, index in choices.items():
        for child in graph.nodes[index].children:
            users[child].append(eclass)
    shown: Members = {}
    pending, room = [max(choices, key=interest)], PART_NODES
    for eclass in pending:
        nodes = sorted(members[eclass], key=lambda index: index != choices.get(eclass))[:CLASS_NODES]
        if eclass not in shown and 0 < len(nodes) <= room:
            shown[eclass], room = nodes, room - len(nodes)
            children = [child for index in nodes for child in graph.nodes[index].children]
            pending += [*children, *users[eclass][:2]] if children else []  # a constant's users have little in common
    return shown


def levels(below: Mapping[int, list[int]]) -> list[list[int]]:
    """Each class lies under all its users, but for edges that close a cycle."""
    finished: list[int] = []
    seen: set[int] = set()

    def visit(eclass: int) -> None:
        if eclass not in seen:
            seen.add(eclass)
            for child in below[eclass]:
                visit(child)
            finished.append(eclass)

    for eclass in below:
        visit(eclass)
    depths: dict[int, int] = {}
    for eclass in reversed(finished):
        depths[eclass] = max((depth + 1 for user, depth in depths.items() if eclass in below[user]), default=0)
    return [[eclass for eclass in below if depths[eclass] == depth] for depth in sorted(set(depths.values()))]


def arrange(below: Mapping[int, list[int]], widths: Mapping[int, float]) -> dict[int, Box]:
    boxes: dict[int, Box] = {}

    def under_users(eclass: int) -> float:
        return fmean([box.along(0.5) for user, box in boxes.items() if eclass in below[user]] or [WIDTH / 2])

    top = SPACING
    for level in levels(below):
        for row in wrapped(sorted(level, key=under_users), widths):
            spacing = max(WIDTH - sum(widths[eclass] for eclass in row), 0) / (len(row) + 1)
            left = spacing
            for eclass in row:
                boxes[eclass] = Box(round(left), top, widths[eclass], NODE_HEIGHT + 2 * PAD)
                left += widths[eclass] + spacing
            top += ROW_HEIGHT
    return boxes


def wrapped(level: list[int], widths: Mapping[int, float]) -> Iterator[list[int]]:
    row: list[int] = []
    for eclass in level:
        if row and sum(widths[each] + SPACING for each in (*row, eclass)) > WIDTH:
            yield row
            row = []
        row.append(eclass)
    yield row


def curve(x: float, y: float, target: Box) -> str:
    """An edge ends on the side of its class that faces it, leaning towards where it came from."""
    end_x = min(max((x + 3 * target.along(0.5)) / 4, target.along(0.2)), target.along(0.8))
    end_y, bend = (target.y, -SPACING) if target.y > y else (target.y + target.height, SPACING)
    return f"M{x:.0f} {y:.0f}C{x:.0f} {y + SPACING:.0f} {end_x:.0f} {end_y + bend:.0f} {end_x:.0f} {end_y:.0f}"


def shortened(label: str) -> str:
    return label if len(label) <= MAX_LABEL else f"{label[: MAX_LABEL - 1]}…"
