"""The control flow of a region: order, dominance and loops."""

from collections import Counter
from collections.abc import Collection, Iterator

from eggfold.ir.graphs import reachable
from eggfold.ir.model import Block, Edge


def reverse_postorder(region: list[Block]) -> list[Block]:
    """The reachable blocks, each after those that dominate it."""
    if len(region) < 2:
        return region
    order, seen, path = [], {region[0]}, [(region[0], reversed(region[0].edges))]
    while path:
        for edge in path[-1][1]:
            if (target := edge.target) not in seen:
                seen.add(target)
                path.append((target, reversed(target.edges)))
                break
        else:
            order.append(path.pop()[0])
    return order[::-1]


class Cfg:
    """The control flow of one region."""

    def __init__(self, region: list[Block]) -> None:
        self.order = reverse_postorder(region)
        self.rank = {block: rank for rank, block in enumerate(self.order)}
        self.incoming: dict[Block, list[tuple[Block, Edge]]] = {block: [] for block in self.order}
        for block in self.order:
            for edge in block.edges:
                self.incoming[edge.target].append((block, edge))
        self.dominator: dict[Block, Block] = {}  # the immediate one; the entry has none
        self._refine_dominators(self.order[1:])
        joins = [block for block in self.order[1:] if len(self.incoming[block]) > 1]
        # One pass in this order is enough, unless a loop has two entries. That shows as a change at its header.
        changed = self._refine_dominators(list(filter(self.latches, joins)))
        while changed:
            changed = self._refine_dominators(joins)

    def _refine_dominators(self, blocks: list[Block]) -> bool:
        changed, entry = False, self.order[0]
        for block in blocks:
            known = [source for source, _ in self.incoming[block] if source in self.dominator or source is entry]
            common = known.pop()
            for other in reversed(known):
                while common is not other:
                    if self.rank[common] > self.rank[other]:
                        common = self.dominator[common]
                    else:
                        other = self.dominator[other]
            changed |= self.dominator.get(block) is not common
            self.dominator[block] = common
        return changed

    def preorder(self) -> Iterator[tuple[Block, int]]:
        """Each block with its depth, in a preorder walk of the dominator tree."""
        children: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block, dominator in self.dominator.items():
            children[dominator].append(block)
        pending = [(self.order[0], 0)]
        while pending:
            block, depth = pending.pop()
            yield block, depth
            pending += [(child, depth + 1) for child in reversed(children[block])]

    def dominates(self, block: Block, other: Block) -> bool:
        while self.rank[other] > self.rank[block]:
            other = self.dominator[other]
        return other is block

    def latches(self, block: Block) -> list[Block]:
        """The blocks that jump back to this one."""
        return [source for source, _ in self.incoming[block] if self.rank[source] >= self.rank[block]]

    def frontiers(self) -> dict[Block, list[Block]]:
        """For each block, the joins at which its dominance ends."""
        frontiers: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block in self.order[1:]:
            for source, _ in self.incoming[block]:
                while source is not self.dominator[block] and frontiers[source][-1:] != [block]:
                    frontiers[source].append(block)
                    source = self.dominator[source]
        return frontiers

    def loop_body(self, header: Block) -> Collection[Block]:
        """The blocks of the loop that starts at `header`. Empty if no block jumps back to it."""

        def sources(block: Block) -> list[Block]:
            inside = (source for source, _ in self.incoming[block] if self.rank[source] >= self.rank[header])
            return [] if block is header else list(inside)

        return reachable(self.latches(header), sources)

    def loop_depths(self) -> Counter[Block]:
        return Counter(block for header in self.order for block in self.loop_body(header))
