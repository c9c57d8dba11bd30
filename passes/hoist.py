"""Equal ops of which none dominates the others become one, at their nearest common dominator."""

from collections import defaultdict

from eggfold.extract.emit.placement import Placer
from eggfold.ir.analysis.cfg import Cfg
from eggfold.ir.analysis.speculation import is_speculatable
from eggfold.ir.edits import Edits
from eggfold.ir.model import Block, Op, Value, is_inside, walk


class Tree:
    """Dominance among all blocks. A wall is the top of what may be hoisted through."""

    def __init__(self, ops: list[Op]) -> None:
        self.above: dict[Block, Block] = {}
        self.depth: dict[Block | None, int] = {None: 0}
        self.wall: dict[Block, Block] = {}
        self.position: dict[Op, float] = {}
        for op in (op for op in ops if op.regions):
            for region in filter(None, op.regions):
                cfg = Cfg(region)
                for block in cfg.order:
                    above = cfg.dominator.get(block) or op.block
                    self.depth[block] = self.depth[above] + 1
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

    def reaches(self, value: Value, anchor: Op) -> bool:
        """Both are known to dominate one op, so the shallower dominates the deeper."""
        if value.block is not anchor.block:
            return self.depth[value.block] < self.depth[anchor.block]
        return not value.op or self.position[value.op] < self.position[anchor]


def hoist(placer: Placer, *, constants_only: bool) -> None:
    classes, root = placer.classes, placer.encoding.program.root
    ops = walk(root)
    present = set(ops)
    by_class = defaultdict(list)
    for op, number in placer.placed.items():
        if op in present and (classes.is_fixed(number) or not constants_only):
            by_class[number].append(op)
    repeated = {number: group for number, group in by_class.items() if len(group) > 1}
    if not repeated:
        return
    tree, edits = Tree(ops), Edits()
    for number, everywhere in repeated.items():
        groups = defaultdict(list)
        for op in everywhere:
            # A region that gave up an op waits for the next round.
            intact = op in present and (not op.regions or edits.instead.keys().isdisjoint(walk(op)))
            if op.block and intact and (classes.is_fixed(number) or is_speculatable(op)):
                groups[tree.wall[op.block]].append(op)
        for wall, group in groups.items():
            if len(group) > 1:
                anchor = (
                    wall.ops[0] if not group[0].operands and classes.is_fixed(number) else tree.common_anchor(group)
                )
                if merge_at(anchor, group, tree, edits, placer):
                    present.difference_update(inner for op in group for inner in walk(op)[1:])
    edits.apply(root)


def merge_at(anchor: Op, group: list[Op], tree: Tree, edits: Edits, placer: Placer) -> bool:
    def inputs(op: Op) -> list[Value]:
        uses = (edits.values.get(value, value) for inner in walk(op) for value in inner.uses())
        return [value for value in uses if not (op.regions and is_inside(value, op))]

    kept = next((op for op in group if all(tree.reaches(value, anchor) for value in inputs(op))), None)
    if not kept:
        return False
    for op in group:
        op.operands = [edits.values.get(value, value) for value in op.operands]
    for op in group:
        if op is not kept:
            for result in kept.results:
                placer.promises.inherit(result, op)
            placer.merged[kept] += [op, *placer.merged.pop(op, ())]
            edits.replace(op, [], kept.results)
    if kept is not anchor:
        edits.before[anchor].append(kept)
        edits.instead[kept] = []
        kept.block, tree.position[kept] = anchor.block, tree.position[anchor] - 0.5
    return True
