"""Merges equal ops, none of which dominates the others, into one at their nearest common dominator, if that pays."""

from collections import Counter, defaultdict
from collections.abc import Callable

from eggfold.extract.cost import CostModel
from eggfold.extract.emit.placement import Placer
from eggfold.extract.emit.promises import Promises
from eggfold.ir.analysis.cfg import Cfg
from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.analysis.flows import is_structured
from eggfold.ir.analysis.speculation import is_speculatable
from eggfold.ir.editing.edits import Edits
from eggfold.ir.functions import function_of
from eggfold.ir.model import Block, Op, Value, blocks_of, inputs_of, walk
from eggfold.ir.schema import Branch, Choice
from eggfold.ir.tables import Effect

MAX_BLOCKS = 200  # looked at, to see that every path reaches an op


class Tree:
    """The dominator tree of the blocks of some ops, across regions.
    `wall` gives the highest block that a block's ops may move to."""

    def __init__(self, ops: list[Op]) -> None:
        self.above: dict[Block, Block] = {}
        self.depth: dict[Block | None, int] = {}
        self.wall: dict[Block, Block] = {}
        self.position: dict[Op, float] = {}
        for op in ops:
            for region in filter(None, op.regions):
                cfg = Cfg(region)
                for block in cfg.order:
                    above = cfg.dominator.get(block) or op.block
                    self.depth[block] = self.depth.get(above, 0) + 1
                    crosses = above and op.traits.open and (block is not region[0] or not op.isolated)
                    self.wall[block] = self.wall[above] if above and crosses else block
                    self.above[block] = above or block
                    self.position.update(zip(block.ops, range(len(block.ops)), strict=True))

    def common_anchor(self, ops: list[Op]) -> Op:
        """The last op that comes before, or holds, every one of these."""
        anchor = ops[0]
        for op in ops[1:]:
            while anchor.block is not op.block:
                if self.depth[anchor.block] < self.depth[op.block]:
                    anchor, op = op, anchor
                anchor = self.step_up(anchor)
            anchor = min(anchor, op, key=self.position.__getitem__)
        return anchor

    def step_up(self, op: Op) -> Op:
        assert op.block
        above = self.above[op.block]
        return op.block.parent if above is op.block.parent.block else above.ops[-1]

    def parts_below(self, anchor: Op, ops: list[Op]) -> list[list[Op]]:
        """Splits `ops` by the op or block just below the anchor's block that holds or dominates them.
        Empty if no split."""
        parts = defaultdict(list)
        for op in ops:
            block = op.block
            while block and block is not anchor.block and self.above[block] is not anchor.block:
                block = self.above[block]
            parts[block].append(op)
        holders = defaultdict[Op | None, list[Op]](list)
        for block, part in parts.items():
            holders[block.parent if block and block.parent.block is anchor.block else None] += part
        found = holders if len(holders) > 1 else parts
        return list(found.values()) if len(found) > 1 else []

    def reaches(self, value: Value, anchor: Op) -> bool:
        """Whether the value is defined before the anchor. Both dominate one op, so comparing their depths is enough."""
        if value.block is not anchor.block:
            return self.depth[value.block] < self.depth[anchor.block]
        return not value.op or self.position[value.op] < self.position[anchor]


def hoist(placer: Placer, analysis: Analysis, cost: CostModel, *, constants_only: bool) -> None:
    classes, encoding = placer.classes, placer.encoding
    functions = {block: function_of(block) for root in encoding.analysis.part.roots for block in blocks_of(root)}
    present = {op: function for block, function in functions.items() for op in block.ops}
    by_class = defaultdict(list)
    for op, number in placer.placed.items():
        if op in present and op not in encoding.conditional and (not constants_only or classes.is_fixed(number)):
            by_class[number].append(op)
    repeated = {number: group for number, group in by_class.items() if len(group) > 1}
    counts = Counter((present[op], number) for number, group in repeated.items() for op in group)
    if not (with_repeats := {function for (function, _), count in counts.items() if count > 1}):
        return
    holders = dict.fromkeys(block.parent for block, function in functions.items() if function in with_repeats)
    hoister = Hoister(placer, analysis, cost, Tree(list(holders)))
    for number, everywhere in repeated.items():
        groups = defaultdict(list)
        for op in (op for op in everywhere if present[op] in with_repeats):
            # An op whose regions have just lost an op is left for the next round.
            if op.block and op not in hoister.gone and not (op.regions and hoister.edits.instead.keys() & walk(op)):
                groups[hoister.tree.wall[op.block]].append(op)
        for wall, group in groups.items():
            if len(group) > 1 and number in classes.constants and not group[0].operands:
                hoister.merge_at(wall.ops[0], group)
            elif len(group) > 1:
                hoister.merge(group, is_fixed=classes.is_fixed(number))
    hoister.edits.apply(encoding.program.root)
    hoister.promises.settle()


class Hoister:
    def __init__(self, placer: Placer, analysis: Analysis, cost: CostModel, tree: Tree) -> None:
        self.placer, self.cost, self.tree, self.analysis = placer, cost, tree, analysis
        self.edits, self.promises, self.gone = Edits(), Promises(placer.classes), set[Op]()

    def merge(self, group: list[Op], *, is_fixed: bool) -> None:
        """Merges equal ops at their common dominator. If the whole group cannot become one, parts of it may."""
        movable = [op for op in group if is_fixed or is_speculatable(op)]
        if len(movable) > 1 and not self.cost.counts_runs(movable[0]):
            self.merge_at(self.tree.common_anchor(movable), movable)
            return
        pending = [movable if len(movable) > 1 else [op for op in group if is_explained(op)]]
        for part in (part for part in pending if len(part) > 1):
            anchor = self.tree.common_anchor(part)
            if not (self.is_certain(anchor, part, speculates=len(movable) > 1) and self.merge_at(anchor, part)):
                pending += self.tree.parts_below(anchor, part)

    def is_certain(self, anchor: Op, group: list[Op], *, speculates: bool) -> bool:
        """Whether every path from the anchor computes one of these. If they can trap, the only side effect allowed
        before that is a store."""
        members, reads = set(group), any(op.effect is Effect.READS for op in group)

        def passes(op: Op) -> bool:
            effects = self.analysis.of(op)
            stores = op.traits.effect is Effect.WRITES and not op.regions
            return speculates or effects.is_removable or (stores and not reads)

        assert anchor.block
        return always_reaches(anchor.block.ops[int(self.tree.position[anchor] + 0.5) :], members, passes, {})

    def merge_at(self, anchor: Op, group: list[Op]) -> bool:
        tree, edits, merged = self.tree, self.edits, self.placer.merged

        def can_stand(op: Op) -> bool:
            if op.regions and not {*group}.isdisjoint(walk(op)[1:]):  # a choice may equal an op in its own arms
                return False
            return all(tree.reaches(edits.values.get(value, value), anchor) for value in inputs_of(op))

        if not (kept := next(filter(can_stand, group), None)):
            return False
        for op in group:
            op.operands = [edits.values.get(value, value) for value in op.operands]
            self.gone.update(walk(op)[1:])
        for op in (op for op in group if op is not kept):
            for new, old in zip(kept.results, op.results, strict=True):
                self.promises.inherit(new, old)
            merged[kept] += [op, *merged.pop(op, ())]
            edits.replace(op, [], kept.results)
        if kept is not anchor:
            edits.before[anchor].append(kept)
            edits.instead[kept] = []
            kept.block, tree.position[kept] = anchor.block, tree.position[anchor] - 0.5
        return True


def is_explained(op: Op) -> bool:
    """Whether a known op without regions only computes from its operands, or reads. The result of any other may depend
    on which threads reach it together."""
    is_known = op.traits.plain or op.traits.effect is not None
    return is_known and op.effect in (Effect.PURE, Effect.READS) and bool(op.operands) and not op.regions


def always_reaches(ops: list[Op], members: set[Op], passes: Callable[[Op], bool], seen: dict[Block, bool]) -> bool:
    def from_start(block: Block) -> bool:
        if block not in seen:
            seen[block] = False  # a path that loops back to this block may never reach a member
            seen[block] = len(seen) < MAX_BLOCKS and always_reaches(block.ops, members, passes, seen)
        return seen[block]

    for op in ops:
        is_choice = type(op.traits.role) is Choice and is_structured(op) and all(op.regions)
        if op in members or (is_choice and all(from_start(region[0]) for region in op.regions)):
            return True
        if not passes(op):
            return False
    return type(ops[-1].traits.role) is Branch and all(from_start(edge.target) for edge in ops[-1].edges)
