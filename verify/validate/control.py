"""Blocks, branches, choices and loops. A loop is unrolled, up to a bound on the trips at which it may end."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial, reduce
from typing import NamedTuple

import z3

from eggfold.ir import schema
from eggfold.ir.analysis.cfg import reverse_postorder
from eggfold.ir.graphs import components
from eggfold.ir.model import Block, Op, Value
from eggfold.verify.interpret.control import case_positions
from eggfold.verify.validate.logic import Condition, Unmodelled, all_of, any_of, decided, is_known, negated
from eggfold.verify.validate.run import Path, Run
from eggfold.verify.validate.scalars import is_set
from eggfold.verify.validate.values import Scalar, Symbolic, merged

Frame = dict[Value, Symbolic]
Values = Sequence[Symbolic]
Execute = Callable[[Op, Frame], None]


class Arrival(NamedTuple):
    path: Path
    values: Values
    frame: Frame


def trips_bound(trips: int) -> str:
    return f"loops of at most {trips} trips"


def joined(first: Arrival, second: Arrival) -> Arrival:
    """Values merge on what tells the two paths apart, so that a branch gives the term that a select would."""
    pairs = zip(first.path, second.path, strict=False)
    shared = next((at for at, (one, other) in enumerate(pairs) if one is not other), None)
    shared = min(len(first.path), len(second.path)) if shared is None else shared
    ours, theirs = all_of(*first.path[shared:]), all_of(*second.path[shared:])
    reached = decided(any_of(ours, theirs))
    values = [merged(ours, *pair) for pair in zip(first.values, second.values, strict=True)]
    frame = {
        name: merged(ours, value, second.frame[name]) for name, value in first.frame.items() if name in second.frame
    }
    return Arrival((*first.path[:shared], *([] if reached is True else [reached])), values, frame)


def join(arrivals: list[Arrival]) -> Arrival:
    return reduce(lambda later, earlier: joined(earlier, later), reversed(arrivals))


def ordered(blocks: list[Block]) -> list[list[Block]]:
    """The blocks in groups, each after those that lead to it. A loop is one group, with its header first."""
    rank = {block: at for at, block in enumerate(blocks)}
    groups = components(blocks[::-1], lambda block: [edge.target for edge in block.edges if edge.target in rank])
    return [sorted(group, key=rank.__getitem__) for group in groups][::-1]


class Control:
    def __init__(self, run: Run, execute: Execute) -> None:
        self.run, self.execute = run, execute

    def region(self, blocks: list[Block], frame: Frame, arguments: Values) -> Values | None:
        """What its terminators give. None if no path gets to one."""
        if not blocks:
            return ()
        run, outer = self.run, self.run.path
        pending: dict[Block | None, list[Arrival]] = {blocks[0]: [Arrival(outer, arguments, frame)]}

        def visit(block: Block) -> None:
            if block in pending:
                run.path, values, own = join(pending.pop(block))
                for target, arrival in self.block(block, dict(own), values):
                    pending.setdefault(target, []).append(arrival)

        def exits(loop: list[Block]) -> int:
            return sum(len(arrivals) for target, arrivals in pending.items() if target not in loop)

        def follow(group: list[Block]) -> None:
            header, trips = group[0], 0
            while any(block in pending for block in group):
                if trips > run.trips:
                    for arrival in (each for block in group for each in pending.pop(block, ())):
                        run.path = arrival.path
                        run.bound_if(True, trips_bound(run.trips))
                    return
                before = exits(group)
                visit(header)
                for inner in ordered(group[1:]):
                    follow(inner)
                trips += exits(group) > before

        for group in ordered(reverse_postorder(blocks)) if len(blocks) > 1 else [blocks]:
            follow(group)
        run.path = outer
        return join(pending[None]).values if None in pending else None

    def block(self, block: Block, frame: Frame, arguments: Values) -> list[tuple[Block | None, Arrival]]:
        """Where it goes on: to a block, or out of the region."""
        run, end = self.run, block.ops[-1]
        run.spend(len(block.ops))
        frame.update(zip(block.args, arguments, strict=True))
        try:
            for op in block.ops:
                self.execute(op, frame)
        except DeadEnd:
            return []
        if not isinstance(role := end.traits.role, schema.Branch):
            return [(None, Arrival(run.path, [frame[each] for each in end.operands], {}))]
        conditions = [True] if role.on == "nothing" else self.cases(end, frame, len(end.edges), role.on, role.cases)
        return [
            (edge.target, Arrival(extended(run.path, taken), [frame[each] for each in edge.args or ()], frame))
            for edge, taken in zip(end.edges, conditions, strict=True)
            if taken is not False
        ]

    def cases(self, op: Op, frame: Frame, count: int, kind: str, attribute: str) -> list[Condition]:
        """When each successor or region is taken."""
        selector = self.run.defined(frame[op.operands[0]])
        if kind == "condition":
            return [taken := decided(is_set(selector)), negated(taken)]
        if kind == "index":  # the last region is the default
            listed = [decided(selector == at) for at in range(count - 1)]
            return [*listed, negated(any_of(*listed))]
        values = {position: value for value, position in case_positions(op, attribute).items()}
        if len(values) != count - 1:
            raise Unmodelled(f"no model of a case that '{op.name}' has twice")
        listed = [decided(selector == values[at]) for at in range(1, count)]
        return [negated(any_of(*listed)), *listed]

    def structured(self, op: Op, frame: Frame) -> Values | None:
        """The results of an op with regions, if its role says how they run."""
        match role := op.traits.role:
            case schema.Choice(on="condition" | "cases" | "index"):
                conditions = self.cases(op, frame, len(op.regions), role.on, role.cases)
                arms = zip(conditions, op.regions, strict=True)
                return self.one_of([(taken, partial(self.region, arm, frame, ())) for taken, arm in arms])
            case schema.For(bounds="operands"):
                return self.counted_loop(op, frame, unsigned=role.unsigned in op.attributes)
            case schema.While():
                return self.while_loop(op, frame, forwards=role.forwards)
        if op.name == "scf.execute_region":
            return reached(self.region(op.regions[0], frame, ()))
        return None

    def one_of(self, arms: Sequence[tuple[Condition, Callable[[], Values | None]]]) -> Values:
        """The conditions exclude each other, and one holds."""
        arrivals = []
        for taken, arm in arms:
            outer, self.run.path = self.run.path, extended(self.run.path, taken)
            with suppress(DeadEnd):
                arrivals += [Arrival((taken,), reached(arm()), {})] if taken is not False else []
            self.run.path = outer
        return reached(join(arrivals).values if arrivals else None)

    def loop(
        self, state: Values, test: Callable[[Values], tuple[Condition, Values]], body: Callable[[Values], Values]
    ) -> Values:
        run, outer, exits = self.run, self.run.path, list[Arrival]()
        with suppress(DeadEnd):
            while True:
                more, state = test(state)
                if more is not True:
                    exits.append(Arrival((negated(more),), state, {}))
                if more is False:
                    break
                run.path = extended(run.path, more)
                if len(exits) > run.trips:
                    run.bound_if(True, trips_bound(run.trips))
                    break
                state = body(state)
        run.path = outer
        return reached(join(exits).values if exits else None)

    def counted_loop(self, op: Op, frame: Frame, *, unsigned: bool) -> Values:
        bounds = [self.run.defined(frame[each]) for each in op.operands[:3]]
        width, extend = bounds[0].size(), z3.ZeroExt if unsigned else z3.SignExt
        start, stop, stride = (extend(2, each) for each in bounds)  # so that the counter does not wrap
        self.run.undefined_if(decided(stride <= 0))

        def test(state: Values) -> tuple[Condition, Values]:
            return decided(state[0].value < stop), state

        def body(state: Values) -> Values:
            counter = Scalar(folded(z3.Extract(width - 1, 0, state[0].value)))
            carried = reached(self.region(op.regions[0], frame, [counter, *state[1:]]))
            return [Scalar(folded(state[0].value + stride)), *carried]

        return self.loop([Scalar(start), *(frame[each] for each in op.operands[3:])], test, body)[1:]

    def while_loop(self, op: Op, frame: Frame, *, forwards: bool) -> Values:
        def test(state: Values) -> tuple[Condition, Values]:
            condition, *forwarded = reached(self.region(op.regions[0], frame, state))
            return decided(is_set(self.run.defined(condition))), forwarded if forwards else state

        initial = [frame[each] for each in op.operands]
        return self.loop(initial, test, lambda state: reached(self.region(op.regions[1], frame, state)))


class DeadEnd(Exception):
    """No path goes on from here: each has undefined behaviour, has aborted, or has met a bound."""


def reached(values: Values | None) -> Values:
    if values is None:
        raise DeadEnd
    return values


def extended(path: Path, condition: Condition) -> Path:
    return path if condition is True else (*path, condition)


def folded(term: Symbolic) -> Symbolic:
    return simplified if is_known(simplified := z3.simplify(term)) else term
