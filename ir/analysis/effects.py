"""What each op and function may read and write, across calls. A set of places is a bit mask."""

from collections.abc import Callable, Collection, Iterable
from copy import copy
from typing import NamedTuple

from eggfold.ir.analysis.cfg import reverse_postorder
from eggfold.ir.analysis.loops import counts_to_a_bound
from eggfold.ir.analysis.parts import Part
from eggfold.ir.analysis.symbols import Symbols, is_mutable
from eggfold.ir.graphs import components, reachable
from eggfold.ir.model import Block, Op, ties
from eggfold.ir.schema import Function, Store, While
from eggfold.ir.tables import Effect

MEMORY = 0  # the place that stands for everything but the tracked globals
OUTSIDE = 1 << 1  # marks code that we cannot see, until we know what that can reach
CALLBACK = 1 << 2  # marks such code that may also call a public function
FIRST_GLOBAL = 3


class Effects(NamedTuple):
    reads: int = 0
    writes: int = 0
    unique: bool = False
    may_hang: bool = False

    @property
    def is_pure(self) -> bool:
        return not (self.reads or self.writes or self.unique)

    @property
    def is_removable(self) -> bool:
        return not (self.writes or self.may_hang)

    @property
    def touches_globals(self) -> bool:
        return (self.reads | self.writes).bit_length() > FIRST_GLOBAL


NOTHING, HANGS = Effects(), Effects(may_hang=True)
OWN_EFFECTS = [NOTHING, Effects(reads=1), Effects(unique=True), Effects(writes=1), Effects(1 | OUTSIDE, 1 | OUTSIDE)]


def combine(parts: Iterable[Effects]) -> Effects:
    reads, writes, unique, may_hang = NOTHING
    for part in parts:
        if part is not NOTHING:
            reads, writes = reads | part.reads, writes | part.writes
            unique, may_hang = unique or part.unique, may_hang or part.may_hang
    return Effects(reads, writes, unique, may_hang)


def mask_of(places: Collection[int]) -> int:
    """A bit mask with these bits set. Built in one go, since a mask has a bit for every global of the program."""
    bits = bytearray(max(places, default=0) // 8 + 1)
    for place in places:
        bits[place >> 3] |= 1 << (place & 7)
    return int.from_bytes(bits, "little")


def is_initializer(function: Op) -> bool:
    return type(function.traits.role) is Function and function.traits.role.initializer


def has_cycle(region: list[Block]) -> bool:
    rank = {block: rank for rank, block in enumerate(reverse_postorder(region))}
    return any(rank[edge.target] <= rank[block] for block in rank for edge in block.edges)


class Analysis:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols, self.part = symbols, Part([symbols.program.root])
        tracked = [symbol for symbol in symbols.globals if not symbols.escapes(symbol)]
        self.place = {symbol: place for place, symbol in enumerate(tracked, FIRST_GLOBAL)}
        self.callee = {
            call: function
            for call, function in symbols.callee.items()
            if function in symbols.inside and symbols.pinned.get(function) is not function
        }
        self.calls: dict[Op, list[Op]] = {function: [] for function in symbols.functions}
        for call, function in self.callee.items():
            self.calls[function].append(call)
        self.callees = {
            function: list(dict.fromkeys(filter(None, map(self.callee.get, ops))))
            for function, ops in symbols.inside.items()
        }
        self.bottom_up = list(components(symbols.functions, self.callees.__getitem__))
        self.recursive = {f for group in self.bottom_up for f in group if len(group) > 1 or f in self.callees[f]}
        self.shared = mask_of([self.place[g] for g in tracked if g not in symbols.private and is_mutable(g)])
        self._own, self._calling_back = list(OWN_EFFECTS), Effects(1 | OUTSIDE, 1 | OUTSIDE | CALLBACK)
        self._nested: dict[Op, Effects] = {}
        self.summary: dict[Op, Effects] = {}
        self._summarize()

    def on(self, functions: Collection[Op]) -> "Analysis":
        """This analysis of the whole program, for a round that works only on these functions."""
        narrowed = copy(self)
        narrowed.part = Part.of(functions, self.symbols)
        return narrowed

    def own(self, op: Op) -> Effects:
        """The effects of an op, with its callee and without its regions."""
        if op.traits.role:
            if symbol := self.symbols.accessed.get(op):
                bit = 1 << self.place[symbol]
                return Effects(writes=bit) if isinstance(op.traits.role, Store) else Effects(reads=bit)
            if function := self.callee.get(op):
                effects = self.summary.get(function, HANGS)
                return effects._replace(unique=True) if ties(op) else effects
            if type(op.traits.role) is While and op.effect is Effect.PURE and not counts_to_a_bound(op):
                return HANGS
        effects = self._calling_back if op.effect is Effect.UNKNOWN and op.traits.calls_back else self._own[op.effect]
        if op.regions and op not in self.calls and any(len(each) > 1 and has_cycle(each) for each in op.regions):
            return effects._replace(may_hang=True)
        return effects

    def of(self, op: Op) -> Effects:
        if not op.regions:
            return self.own(op)
        if op not in self._nested:
            inner = [inner for region in op.regions for block in region for inner in block.ops]
            self._nested[op] = combine([self.own(op), self._together(inner, self.of)])
        return self._nested[op]

    def _together(self, ops: list[Op], effects_of: Callable[[Op], Effects]) -> Effects:
        accessed, loaded, stored, others = self.symbols.accessed, list[int](), list[int](), set()
        for op in ops:
            if op in accessed:
                (stored if type(op.traits.role) is Store else loaded).append(self.place[accessed[op]])
            elif op.effect or op.regions or op in self.callee:  # any other op is pure, and most are
                others.add(effects_of(op))
        return combine([Effects(mask_of(loaded), mask_of(stored)), *others] if loaded or stored else others)

    def _summarize(self) -> None:
        symbols = self.symbols
        for group in self.bottom_up:
            effects = self._together([op for function in group for op in symbols.inside[function]], self.own)
            if any(has_cycle(function.regions[0]) for function in group):
                effects = effects._replace(may_hang=True)
            self.summary.update(dict.fromkeys(group, effects))

        # Any op with unknown effects may call a function that has escaped. Only some may call the public ones.
        escaped = [function for function in symbols.functions if symbols.escapes(function)]
        reentered = [function for function in symbols.functions if self._is_reentered(function)]
        public = mask_of([place for symbol, place in self.place.items() if symbol not in symbols.private])
        seen = Effects(public | 1 | OUTSIDE, self.shared | 1 | OUTSIDE)
        outside = combine([seen, *map(self.summary.__getitem__, escaped)])
        self._calling_back = combine([self._calling_back, outside, *map(self.summary.__getitem__, reentered)])
        outside = self._own[Effect.UNKNOWN] = self._calling_back if outside.writes & CALLBACK else outside
        for function, effects in self.summary.items():
            if effects.writes & OUTSIDE:
                unseen = self._calling_back if effects.writes & CALLBACK else outside
                self.summary[function] = combine([effects, unseen])

        self.initializers = [function for function in symbols.functions if is_initializer(function)]
        self.entries = [f for f in symbols.functions if not symbols.is_closed(f) and not is_initializer(f)]
        early = self.initializers + escaped
        if any(self.summary[initializer].writes & CALLBACK for initializer in self.initializers):
            early += reentered
        self._early = reachable(early, self.callees.__getitem__) if self.initializers else ()

    def _is_reentered(self, function: Op) -> bool:
        assert isinstance(role := function.traits.role, Function)
        return role.reentrant and not role.initializer and function not in self.symbols.private

    def still_written(self) -> dict[Op, int]:
        """For each function, the globals that may yet be stored to once it has started."""
        later = written = self.shared | combine(self.summary[function] for function in self.entries).writes
        masks = {}
        for initializer in reversed(self.initializers):
            written = masks[initializer] = written | self.summary[initializer].writes
        return {f: masks.get(f, written if f in self._early else later) for f in self.symbols.functions}

    def initial_values_seen(self) -> int:
        """The globals that a load may read before any store."""
        exposed: dict[Op, int] = {}
        stored: dict[Op, int] = {}

        def scan(function: Op) -> tuple[int, int]:
            reads = written = 0
            loaded, just_stored = set[int](), set[int]()
            entry, *others = function.regions[0]
            for op in entry.ops:
                if symbol := self.symbols.accessed.get(op):
                    place = self.place[symbol]
                    if type(op.traits.role) is Store:
                        just_stored.add(place)
                    elif place not in just_stored and not written >> place & 1:
                        loaded.add(place)
                elif (effects := self.of(op)).touches_globals:
                    callee, written, just_stored = self.callee.get(op), written | mask_of(just_stored), set()
                    reads |= (exposed.get(callee, effects.reads) if callee else effects.reads) & ~written
                    written |= stored.get(callee, 0) if callee else 0
            written |= mask_of(just_stored)
            later = self._together([op for block in others for op in block.ops], self.of).reads
            return reads | mask_of(loaded) | later & ~written, written

        for function in (function for group in self.bottom_up for function in group):
            exposed[function], stored[function] = scan(function)
        seen, written = 0, 0
        for initializer in self.initializers:
            seen, written = seen | exposed[initializer] & ~written, written | stored[initializer]
        for function in self.entries:
            seen |= exposed[function] & ~written
        return seen
