"""A program as terms. Effects keep their order, as a skeleton whose operands are terms; pure ops float."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from eggfold.engine.encode.calls import Calls
from eggfold.engine.encode.conditions import Conditions, Known
from eggfold.engine.encode.constants import Constants
from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.encode.flags import FlagMatcher
from eggfold.engine.encode.globals import Globals
from eggfold.engine.encode.memory import EVERYTHING, Memory
from eggfold.engine.encode.phis import Gate, Phis, Supply
from eggfold.engine.encode.pure import PureOps
from eggfold.engine.encode.sites import Site, Sites
from eggfold.engine.encode.skeleton import SkeletonTerms
from eggfold.engine.encode.terms import Terms
from eggfold.ir.analysis.cfg import Cfg
from eggfold.ir.analysis.effects import MEMORY, NOTHING, Analysis, combine
from eggfold.ir.analysis.flows import Flow, Span, block_flow, is_structured, structured_flows
from eggfold.ir.analysis.loops import constant_bounds
from eggfold.ir.hooks import hooks
from eggfold.ir.integers import case_numbers
from eggfold.ir.model import Block, Op, walk
from eggfold.ir.schema import Branch, Choice, Constant, For, Function
from eggfold.ir.tables import Effect
from eggfold.rules.language.rule_set import RuleSet


@dataclass(frozen=True, slots=True)
class Frame:
    function: Op | None
    scope: int  # the nearest region that is not plain control flow
    known: Known


def encode(analysis: Analysis, rule_set: RuleSet, general: Collection[Op] = ()) -> Encoding:
    """Encodes the program, or a part. The functions in `general` learn nothing from their callers."""
    program, terms = analysis.symbols.program, Terms()
    encoding = Encoding(program, analysis, terms, Constants(program, rule_set, terms), Sites(analysis))
    encoder = Encoder(encoding, rule_set, general)
    encoding.frozen |= analysis.part.left_out
    for root in analysis.part.roots:
        encoder.foreign_regions(root, Frame(None, 0, {}))
    encoder.calls.define()
    encoder.globals.define()
    for dialect in hooks("facts").values():
        dialect.describe(encoding, encoder.phis, encoder.pure)
    if any(rule.topic == "regroup" for rule in rule_set.rules):
        for handle in encoding.handles.values():
            terms.fact("Written", handle)
    encoding.phis = list(encoder.phis.all.values())
    encoding.guesses = encoder.phis.withhold_cycles(encoding.control, encoding.handles)
    return encoding


class Encoder:
    def __init__(self, encoding: Encoding, rule_set: RuleSet, general: Collection[Op]) -> None:
        self.encoding, self.terms, self.analysis = encoding, encoding.terms, encoding.analysis
        self.handle = encoding.handle
        self.has_affine = any(op.traits.affine for op in encoding.program.examples.values())
        self.phis = Phis(self.terms, rule_set)
        self.pure = PureOps(encoding, rule_set)
        self.skeleton_terms = SkeletonTerms(encoding, self.pure)
        self.flags = FlagMatcher(encoding, rule_set)
        self.conditions = Conditions(encoding, self.pure)
        self.globals = Globals(encoding, self.phis)
        self.calls = Calls(encoding, self.phis, self.globals, general)

    def after(self, memory: Memory | None, clobbered: int) -> Memory:
        return Memory(memory, clobbered, self.terms.leaf())

    def block(self, block: Block, memory: Memory, frame: Frame) -> Memory:
        analysis, accessed, function = self.analysis, self.analysis.symbols.accessed, frame.function
        run, first_store = memory.epoch, None
        for argument in block.args:
            self.handle(argument)
        for op in block.ops:
            if function and (symbol := accessed.get(op)):
                if op.results:
                    self.globals.load(op, symbol, memory, function, first_store)
                else:
                    self.globals.store(op, symbol, memory, function, run)
                    first_store = first_store or op
            elif op.effect is Effect.PURE and op.results and not op.regions and not op.edges:
                self.pure.add(op, frame.scope)
                self.flags.add(op)
                self.skeleton_terms.add(op, memory)
                if frame.known:
                    self.conditions.add(op, frame.known, frame.scope)
            elif function or op.results or op.regions or op not in analysis.place:
                self.skeleton(op, memory, frame)
                self.skeleton_terms.add(op, memory)
                effects = analysis.of(op) if function or op not in analysis.calls else NOTHING
                if (effects.writes or op.regions) and not isinstance(op.traits.role, Function):
                    memory = self.after(memory, effects.writes)
                if effects.touches_globals:
                    run, first_store = self.terms.leaf(), None
        return memory

    def skeleton(self, op: Op, memory: Memory, frame: Frame) -> None:
        if op.regions:
            uses = self.conditions.uses
            self.regions(op, memory, frame)
            if frame.known and self.conditions.uses > uses:
                self.encoding.conditional.add(op)
        elif frame.function and (callee := self.analysis.callee.get(op)):
            self.calls.add(op, callee, memory, frame.function)
            if op.results and self.analysis.of(op).is_pure:
                self.pure.define(op, self.terms.generic((callee, self.pure.form(op)), [*map(self.handle, op.operands)]))
        elif op.effect is Effect.READS and op.results:
            operands = [memory.read(MEMORY).epoch, *map(self.handle, op.operands)]
            self.pure.define(op, self.terms.generic(self.pure.form(op), operands))
        elif isinstance(op.traits.role, Branch):
            self.test(op, frame)
        for result in op.results:
            self.handle(result)

    def test(self, op: Op, frame: Frame) -> None:
        if case_numbers(op):
            self.terms.fact("Tests", self.encoding.number(op), self.conditions.handle(op.operands[0], frame.known))

    def gates(self, op: Op) -> list[tuple[Gate, ...]]:
        """For each region of a choice, what must hold for it to be taken."""
        if not (numbers := case_numbers(op)):
            return [()] * len(op.regions)
        return [() if number is None else ((self.handle(op.operands[0]), number),) for number in numbers]

    def regions(self, op: Op, memory: Memory, frame: Frame) -> None:
        effects = self.analysis.of(op) if op.results else None
        is_pure = bool(effects and effects.is_pure)
        if not is_structured(op):
            self.foreign_regions(op, frame)
            if is_pure:
                self.pure.add(op, frame.scope)
            return
        is_choice = isinstance(op.traits.role, Choice)
        for way, region in enumerate(op.regions):
            if region:
                inner = replace(frame, known=self.conditions.along(op, way, frame.known))
                self.block(region[0], self.after(memory, 0 if is_choice else self.analysis.of(op).writes), inner)
        yielded = {value for region in op.regions for block in region for value in block.ops[-1].operands}
        if any(result in self.encoding.handles or result in yielded for result in op.results):  # in a graph region
            return
        self.choice(op, frame) if is_choice else self.loop(op)
        if is_pure and is_choice:
            self.pure.define(op, self.pure.with_regions(op, frame.scope))
        elif is_pure:  # equal loops give equal results, but the values inside them need not be equal
            self.encoding.pure[op] = self.pure.with_regions(op, frame.scope)

    def foreign_regions(self, op: Op, frame: Frame) -> None:
        """Encodes regions that are no structured control flow, assuming nothing about when, or how often, they run."""
        function = op if op in self.analysis.calls else frame.function
        if not (op.traits.described or op in self.encoding.frozen):
            self.encoding.frozen.update(walk(op)[1:])
        for region in () if op.traits.implied_body else filter(None, op.regions):
            memory = self.after(None, EVERYTHING)
            if len(region) == 1:
                self.block(region[0], memory, Frame(function, memory.epoch, {}))
            else:
                self.cfg(Cfg(region), memory, Frame(function, memory.epoch, {}))

    def choice(self, op: Op, frame: Frame) -> None:
        self.test(op, frame)
        (flow,) = structured_flows(op)
        self.meet(flow.targets[0], flow.sources, self.gates(op))
        inner = (each for region in op.regions for block in region for each in block.ops[:-1])
        if op.results and all(isinstance(each.traits.role, Constant) for each in inner):
            self.terms.fact("Yields", self.encoding.number(op))

    def loop(self, op: Op) -> None:
        carried, *forwarded = structured_flows(op)
        if isinstance(op.traits.role, For):
            self.meet(carried.targets[0], carried.sources, [(), ()], loops=True)
            self.counted_results(op, op.traits.role, carried)
            return
        goes_on = self.handle(op.regions[0][0].ops[-1].operands[0])
        self.terms.fact("Tests", self.encoding.number(op), goes_on)
        self.meet(carried.targets[0], carried.sources, [(), ((goes_on, -1),)], loops=True)
        flow = forwarded[0] if forwarded else Flow(carried.targets[:1], carried.targets[1:])
        for target in flow.targets:
            self.meet(target, flow.sources, [()])

    def counted_results(self, op: Op, role: For, carried: Flow) -> None:
        """Makes a counted loop's results phis: what it yields if it runs, and its initial values if not."""
        bounds, unsigned = [], role.unsigned in op.attributes
        if role.bounds == "operands":
            bounds = [self.handle(value) for value in op.operands[:3]]
            self.encoding.count(op, 0, *bounds, unsigned=unsigned)
        elif role.bounds == "maps" and (numbers := constant_bounds(op, role)):
            bounds = [self.encoding.constants.number(op.regions[0][0].args[0].type, number) for number in numbers]
        runs = self.terms.node("Runs", int(unsigned), *bounds[:2]) if bounds else self.terms.leaf()
        self.meet(carried.targets[1], carried.sources, [((runs, 0),), ((runs, -1),)])

    def meet(
        self,
        target: Span,
        sources: list[Span],
        gates: list[tuple[Gate, ...]],
        *,
        loops: bool = False,
        sites: Sequence[Site] = (),
    ) -> None:
        point = self.terms.leaf()
        for position, value in enumerate(target.values[target.start :]):
            supplied = [source.values[source.start + position] for source in sources]
            if all(each.type is value.type for each in supplied):
                supplies: list[Supply] = list(zip(map(self.handle, supplied), gates, strict=False))
                # An affine op restricts how its indices are computed, so an index from a region must not replace them.
                shielded = self.has_affine and not loops and value.type.text == "index" and is_structured(target.op)
                kind = "Result" if shielded else "Phi"
                self.phis.add(kind, self.handle(value), (point, value.type), supplies, loops=loops, sites=sites)

    def cfg(self, cfg: Cfg, entry: Memory, frame: Frame) -> None:
        clobbered = self.clobbered_at_joins(cfg)
        ends: dict[Block, Memory] = {}
        self.encoding.control.cfgs.update(dict.fromkeys(cfg.order, cfg))
        frames = {cfg.order[0]: frame}
        for block in cfg.order:
            if dominator := cfg.dominator.get(block):
                (_, edge), *others = cfg.incoming[block]
                frames[block] = frames[dominator]
                if not others and len(dominator.edges) > 1:
                    known = self.conditions.along(dominator.ops[-1], dominator.edges.index(edge), frames[block].known)
                    frames[block] = replace(frame, known=known)
            start = self.after(ends[dominator], clobbered[block]) if dominator else entry
            ends[block] = self.block(block, start, frames[block])
        for block in cfg.order[1:]:
            if block.args and (flow := block_flow(block, cfg)):
                edges = cfg.incoming[block]
                self.meet(flow.targets[0], flow.sources, [()] * len(edges), loops=bool(cfg.latches(block)), sites=edges)

    def clobbered_at_joins(self, cfg: Cfg) -> dict[Block, int]:
        written = {block: combine(map(self.analysis.of, block.ops)).writes for block in cfg.order}
        clobbered, frontiers = dict.fromkeys(cfg.order, 0), cfg.frontiers()
        pending = [block for block in reversed(cfg.order) if written[block]]
        while pending:
            block = pending.pop()
            places = written[block] | clobbered[block]
            for join in frontiers[block]:
                if places & ~clobbered[join]:
                    clobbered[join] |= places
                    pending.append(join)
        return clobbered
