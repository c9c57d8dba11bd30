"""Saves the state of a program, and restores it."""

from eggfold.ir.graphs import reachable
from eggfold.ir.model import Op, walk


class Snapshot:
    """The state of every record, to go back to when an edit does not pay."""

    def __init__(self, root: Op) -> None:
        self.ops = ops = walk(root)
        self.operands, self.results = [tuple(op.operands) for op in ops], [tuple(op.results) for op in ops]
        self.attributes, self.origins = [op.attributes for op in ops], [op.origins for op in ops]
        self.regions = [(op, [tuple(region) for region in op.regions]) for op in ops if op.regions]
        blocks = [block for _, regions in self.regions for region in regions for block in region]
        self.blocks = [(block, block.parent, tuple(block.args), tuple(block.ops)) for block in blocks]
        self.edges = [(e, e.target, None if e.args is None else tuple(e.args)) for b in blocks for e in b.edges]

    def changed_since(self, old: "Snapshot") -> set[Op]:
        """The ops right inside the root that are new, or have changed anywhere within. The program must be in this
        state."""
        before = dict(zip(old.ops, zip(old.operands, old.results, old.attributes, strict=True), strict=True))
        now = zip(self.ops, zip(self.operands, self.results, self.attributes, strict=True), strict=True)
        changed = {op for op, state in now if before.get(op) != state}
        changed.update(parent for _, parent, _, _ in set(self.blocks).difference(old.blocks))
        changed.update(target.parent for _, target, _ in set(self.edges).difference(old.edges))
        around = reachable(changed, lambda op: [op.parent] if op.parent else [])
        return {op for op in around if op.parent is self.ops[0]}

    def restore(self) -> None:
        states = zip(self.ops, self.operands, self.results, self.attributes, self.origins, strict=True)
        for op, operands, results, attributes, origins in states:
            op.operands, op.results, op.attributes, op.origins = list(operands), list(results), attributes, origins
        for op, regions in self.regions:
            op.regions = tuple(map(list, regions))
        for edge, target, passed in self.edges:
            edge.target, edge.args = target, None if passed is None else list(passed)
        for block, parent, args, ops in self.blocks:
            block.parent, block.args = parent, list(args)
            block.set_ops(list(ops))
