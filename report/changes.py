"""What a run changed: each place where an op that stayed now takes another value."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from eggfold.engine.classes import Classes
from eggfold.extract.cost import CostModel, flop_count
from eggfold.extract.fixed import fixities
from eggfold.extract.frequency import frequencies
from eggfold.ir.graphs import component_numbers, reachable
from eggfold.ir.model import Op, Program, Value, walk
from eggfold.ir.schema import Constant, For, While
from eggfold.round import Observer
from eggfold.rules.language.rule import Rule


class Version:
    """A program at one moment. Ops are edited in place, so this keeps what each then was."""

    def __init__(self, program: Program, cost: CostModel) -> None:
        ops = [op for op in walk(program.root) if not (op.parent and op.parent.traits.implied_body)]
        self.operands = {op: tuple(op.uses()) for op in ops}
        blocks = (block for op in ops for region in op.regions for block in region)
        self.arguments = {argument: position for block in blocks for position, argument in enumerate(block.args)}
        self.loops = {program.root: 0}
        for op in ops[1:]:
            assert op.parent
            self.loops[op] = self.loops[op.parent] + isinstance(op.parent.traits.role, For | While)
        self.costs, self.flops = (prices(program, model) for model in (cost, flop_count()))

    def only_here(self, values: Iterable[Value], other: "Version") -> list[Op]:
        """The ops behind these values, back to those that the other version has too."""

        def own(values: Iterable[Value]) -> list[Op]:
            return [value.op for value in values if value.op in self.operands and value.op not in other.operands]

        return list(reachable(own(values), lambda op: own(self.operands[op])))


def prices(program: Program, cost: CostModel) -> dict[Op, float]:
    fixed = fixities(program) if cost.file.fixed_factor != 1 else ()
    return {
        op: (each.if_fixed(cost) if op in fixed else each).price(op, cost)
        for block, each in frequencies(program, cost).items()
        for op in block.ops
    }


@dataclass(frozen=True, slots=True)
class Change:
    """Replacements that share work, and so pay off together."""

    replaced: list[tuple[Value, Value]]  # the same value twice, if it only left a loop
    old: list[Op]
    new: list[Op]


class History(Observer):
    traces = True

    def __init__(self, program: Program, cost: CostModel) -> None:
        self.program, self.cost = program, cost
        self.first: Version | None = None
        self.has_rivals: set[Op] = set()  # its class held another node
        self.rules: dict[Op, list[Rule]] = {}  # those that reached its class, in the last round that saw it

    def saturated(self, classes: Classes) -> None:
        self.first = self.first or Version(self.program, self.cost)
        for op in self.first.operands:
            if op.results and (number := classes.of(op.results[0])) is not None:
                self.rules[op] = classes.fired.get(number, [])
                if len(classes.nodes.get(number, ())) > 1:
                    self.has_rivals.add(op)


def changes(before: Version, after: Version) -> list[Change]:
    stayed = [op for op in after.operands if op in before.operands]
    pairs = dict.fromkeys(pair for op in stayed for pair in replaced(before.operands[op], after.operands[op]))
    found = [Change([(old, new)], before.only_here([old], after), after.only_here([new], before)) for old, new in pairs]
    moved = [op for op in stayed if after.loops[op] < before.loops[op] and op.results]
    found += [Change([(op.results[0], op.results[0])], [op], [op]) for op in moved]
    return list(joined(found, lambda op: bool(before.flops.get(op) or after.flops.get(op))))


def replaced(old: tuple[Value, ...], new: tuple[Value, ...]) -> Iterator[tuple[Value, Value]]:
    """A call or a loop may have lost operands. Then those of one type are taken to correspond, in order."""
    if len(old) != len(new):
        old, new = tuple(each for each in old if each not in new), tuple(each for each in new if each not in old)
    types = SequenceMatcher(None, [each.type for each in old], [each.type for each in new], autojunk=False)
    for first, second, size in types.get_matching_blocks():
        pairs = zip(old[first : first + size], new[second : second + size], strict=True)
        yield from (
            (one, other) for one, other in pairs if one is not other and not all(map(is_constant, (one, other)))
        )


def is_constant(value: Value) -> bool:
    return bool(value.op and isinstance(value.op.traits.role, Constant))


def joined(found: list[Change], is_work: Callable[[Op], bool]) -> Iterator[Change]:
    neighbours: dict[int | Op, list[int | Op]] = {}
    for index, change in enumerate(found):
        neighbours[index] = [op for op in (*change.old, *change.new) if is_work(op)]
        for op in neighbours[index]:
            neighbours.setdefault(op, []).append(index)
    numbers, groups = component_numbers(neighbours, neighbours.__getitem__), dict[int, list[Change]]()
    for index, change in enumerate(found):
        groups.setdefault(numbers[index], []).append(change)
    for group in groups.values():
        old, new = (dict.fromkeys(op for each in group for op in getattr(each, side)) for side in ("old", "new"))
        yield Change([pair for each in group for pair in each.replaced], list(old), list(new))
