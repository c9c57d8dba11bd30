"""Puts the body of a private function in place of its calls, where the cost model finds that no dearer."""

from collections import defaultdict

from eggfold.extract.cost import CostModel
from eggfold.extract.frequency import Frequency, frequencies, within
from eggfold.extract.score import signature_price
from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.analysis.inlining import can_inline_body, can_inline_call, is_in_promising_loop
from eggfold.ir.attributes import drop_named, scoped_promises
from eggfold.ir.editing.edits import copy_of
from eggfold.ir.functions import is_return, returns_of
from eggfold.ir.hooks import hooks
from eggfold.ir.model import Block, Edge, Inlined, Op, Value, blocks_of, substitute, walk
from eggfold.ir.schema import Branch


class Inliner:
    def __init__(self, analysis: Analysis, cost: CostModel, room: int) -> None:
        """It adds at most `room` ops, as a tree of calls can be exponentially larger than its text."""
        self.analysis, self.symbols, self.cost, self.room = analysis, analysis.symbols, cost, room
        self.frequencies = frequencies(self.symbols.program, cost)

    def run(self) -> int:
        """Inlines, and returns how many calls went. Callees go first, so each is priced with its own calls inlined."""
        chosen: dict[Op | None, set[Op]] = defaultdict(set)
        for group in self.analysis.bottom_up:
            for function in group:
                self.expand(function, chosen[function])
                for call in self.choose(function):
                    chosen[self.frequency(call).function].add(call)
        return sum(map(len, chosen.values()))

    def frequency(self, call: Op) -> Frequency:
        assert call.block
        return self.frequencies[call.block]

    def choose(self, function: Op) -> list[Op]:
        """The calls to inline: all, if the function can then be removed and that pays, or else each that pays alone."""
        everywhere, cost = self.analysis.calls[function], self.cost
        if not everywhere or not self.is_movable(function):
            return []
        calls = [call for call in everywhere if self.fits(call, function)]
        signature = signature_price(function, cost)
        bodies = {at: self.body_price(function, at) for at in {Frequency(), *map(self.frequency, calls)}}
        prices = {call: bodies[self.frequency(call)] * (not cost.file.trip_counts) for call in calls}
        gains = {call: self.frequency(call).price(call, cost) + signature - prices[call] for call in calls}
        frame = signature + sum(cost.of_op(op, 0) for op in (function, *returns_of(function)))
        whole = frame + bodies[Frequency()] - self.joining_price(function, Frequency())
        goes = len(calls) == len(everywhere) and self.symbols.is_closed(function) and whole + sum(gains.values()) >= 0
        calls = calls if goes else [call for call in calls if gains[call] >= 0]
        added = len(walk(function)) * (len(calls) - goes)
        if added > max(self.room, 0):
            return []
        self.room -= added
        return calls

    def body_price(self, function: Op, at: Frequency) -> float:
        blocks = within(function, at, self.cost).items()
        body = sum(each.price(op, self.cost) for block, each in blocks for op in block.ops if not is_return(op))
        return body + self.joining_price(function, at)

    def joining_price(self, function: Op, at: Frequency) -> float:
        """The price of the jumps that replace an inlined function's returns, if it has more than one."""
        returns = returns_of(function)
        return sum(at.price(op, self.cost) for op in returns) if len(returns) > 1 else 0

    def is_movable(self, function: Op) -> bool:
        """Whether the function may be inlined at all. Not if it has an affine op, which may need function arguments."""
        if function in self.analysis.recursive or function not in self.symbols.private or not returns_of(function):
            return False
        needs_frame = any(op.traits.affine or "sym_name" in op.attributes for op in walk(function)[1:])
        return not needs_frame and can_inline_body(function, self.symbols)

    def fits(self, call: Op, function: Op) -> bool:
        caller = self.frequency(call).function
        takes_blocks = len(function.regions[0]) == 1 or (call.parent is caller and jump_name(function))
        if not (caller and takes_blocks and can_inline_call(call, caller, self.symbols)):
            return False
        return not (self.analysis.summary[function].may_hang and is_in_promising_loop(call))

    def expand(self, caller: Op, calls: set[Op]) -> None:
        replaced: dict[Value, Value] = {}
        for block in blocks_of(caller) if calls else ():
            current, ops = block, list[Op]()
            for op in block.ops:
                if op not in calls:
                    ops.append(op)
                    continue
                drop_named(caller, scoped_promises(caller) - scoped_promises(self.analysis.callee[op]))
                entry, *others = body = self.body_at(op)
                replaced.update(zip(entry.args, op.operands, strict=True))
                entry.ops[:0], entry.args = ops, []
                last, results = self.join(body, op)
                replaced.update(zip(op.results, results, strict=True))
                if last is not entry:
                    current.set_ops(entry.ops)
                    region = caller.regions[0]
                    region[region.index(current) + 1 : 0] = [*(each for each in others if each is not last), last]
                    current = last
                ops = last.ops
            current.set_ops(ops)
        substitute(caller, replaced)

    def body_at(self, call: Op) -> list[Block]:
        copy = copy_of(self.analysis.callee[call], [])
        for op in walk(copy)[1:]:
            op.origins = tuple(Inlined(origin, site) for origin in op.origins for site in call.origins[:1])
            for dialect in hooks("inlining").values():
                dialect.move_locations(op, call)
        for block in copy.regions[0]:
            assert call.parent
            block.parent = call.parent
        return copy.regions[0]

    def join(self, body: list[Block], call: Op) -> tuple[Block, list[Value]]:
        """Removes the returns of an inlined body.
        Gives the block in which the caller goes on, and the call's results."""
        ends = [block for block in body if is_return(block.ops[-1])]
        if len(ends) == 1:
            return ends[0], ends[0].ops.pop().operands
        rest, name = Block(body[0].parent), jump_name(self.analysis.callee[call])
        rest.args = [Value(result.type, owner=rest) for result in call.results]
        assert name
        for block in ends:
            jump, end = self.symbols.program.make(name, [], {}), block.ops.pop()
            jump.edges, jump.origins = (Edge(rest, end.operands),), end.origins
            block.insert(len(block.ops), [jump])
        return rest, rest.args


def jump_name(function: Op) -> str | None:
    """The name of the unconditional branch op that goes with the function's own branches, if it has any."""
    end = function.regions[0][0].ops[-1]
    role = end.traits.role
    return (end.name if role.on == "nothing" else role.jump) if isinstance(role, Branch) else None
