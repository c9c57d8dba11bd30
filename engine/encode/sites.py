"""The places that supply values to phis, and which places and tests control must pass to reach each."""

from collections.abc import Iterator

from eggfold.ir.analysis.cfg import Cfg
from eggfold.ir.analysis.effects import Analysis, is_initializer
from eggfold.ir.analysis.flows import is_structured
from eggfold.ir.functions import function_of
from eggfold.ir.integers import way_taken
from eggfold.ir.model import Block, Edge, Op, Value
from eggfold.ir.schema import Branch, Choice, For, Function

Site = Block | tuple[Block, Edge]  # a block, or an edge with its source


class Sites:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.cfgs: dict[Block, Cfg] = {}  # of the reachable blocks in regions that have several

    def guards(self, site: Site) -> Iterator[Site | Value]:
        """The nearest sites and tests that may keep control from this one."""
        if isinstance(site, tuple):
            yield site[0]
            yield from site[0].ops[-1].operands[:1]
        elif (cfg := self.cfgs.get(site)) and site in cfg.dominator:
            first, *others = cfg.incoming[site]
            yield cfg.dominator[site] if others else first
        elif isinstance(site.parent.traits.role, Function):
            yield from self.callers(site.parent)
        elif site.parent.block:
            yield site.parent.block
            yield from site.parent.operands[:2] if site.parent.traits.role else ()

    def callers(self, function: Op) -> list[Block]:
        """The block of each call from another function. Empty if it may also be entered in some other way."""
        symbols = self.analysis.symbols
        if function not in self.analysis.calls or not symbols.is_closed(function) or is_initializer(function):
            return []
        own = set(symbols.inside[function]) if function in self.analysis.recursive else ()
        return [call.block for call in self.analysis.calls[function] if call.block and call not in own]

    def ways_in(self, block: Block) -> int:
        """How many calls or edges lead into the block, not counting back edges and calls from its own function."""
        if (cfg := self.cfgs.get(block)) and block in cfg.dominator:
            return len(cfg.incoming[block]) - sum(cfg.dominates(block, latch) for latch in cfg.latches(block))
        return len(self.callers(block.parent)) if isinstance(block.parent.traits.role, Function) else 1

    def leads_to(self, site: Site) -> Iterator[Site]:
        """The sites that control may enter straight from this one, once for each call or edge that `ways_in` counts."""
        if isinstance(site, tuple):
            source, edge = site
            cfg = self.cfgs.get(source)
            if cfg and (cfg.rank[source] < cfg.rank[edge.target] or not cfg.dominates(edge.target, source)):
                yield edge.target
            return
        for op in site.ops:
            if (callee := self.analysis.callee.get(op)) and callee is not function_of(site):
                yield callee.regions[0][0]
            if op.regions and not isinstance(op.traits.role, Function):
                yield from (region[0] for region in op.regions if region)
        yield from ((site, edge) for edge in site.edges)


def not_taken(op: Op, number: int) -> list[Site]:
    """The edges or regions that never run if the op's condition is always this number."""
    role, ways = op.traits.role, list[Site | None]()
    if isinstance(role, Branch) and op.block:
        ways += [(op.block, edge) for edge in op.edges]
    elif is_structured(op):
        ways += [region[0] if region else None for region in op.regions]
    if isinstance(role, Branch | Choice) and ways:
        del ways[way_taken(op, number)]
        return list(filter(None, ways))
    return list(filter(None, ways[0 if isinstance(role, For) else 1 :])) if not number else []
