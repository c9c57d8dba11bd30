"""A way back to an earlier state of a program."""

from eggfold.ir.model import Op, walk


class Snapshot:
    """The state of every record, to go back to when an edit does not pay."""

    def __init__(self, root: Op) -> None:
        ops = walk(root)
        blocks = [block for op in ops for region in op.regions for block in region]
        self.ops = [(op, tuple(op.operands), tuple(op.results), op.attributes, op.block, op.origins) for op in ops]
        self.regions = [(op, [tuple(region) for region in op.regions]) for op in ops if op.regions]
        self.edges = [(e, e.target, None if e.args is None else tuple(e.args)) for op in ops for e in op.edges]
        self.blocks = [(block, block.parent, tuple(block.args), tuple(block.ops)) for block in blocks]

    def restore(self) -> None:
        for op, operands, results, attributes, holder, origins in self.ops:
            op.operands, op.results = list(operands), list(results)
            op.attributes, op.block, op.origins = attributes, holder, origins
        for op, regions in self.regions:
            op.regions = [list(region) for region in regions]
        for edge, target, passed in self.edges:
            edge.target, edge.args = target, None if passed is None else list(passed)
        for block, parent, args, ops in self.blocks:
            block.parent, block.args, block.ops = parent, list(args), list(ops)
