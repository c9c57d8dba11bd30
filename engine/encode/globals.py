"""Globals as phis. A site is the initial value, or a run of code in which nothing else can look at a global."""

from collections import defaultdict

from iree.compiler import ir

from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.encode.memory import Content, Memory
from eggfold.engine.encode.phis import Phis
from eggfold.ir.analysis.handovers import stored_value
from eggfold.ir.analysis.hashing import attributes_of
from eggfold.ir.analysis.symbols import is_mutable, type_of_global
from eggfold.ir.model import Op, Type
from eggfold.ir.schema import Global

MAX_COPIED_ELEMENTS = 256  # a larger constant stays in its global rather than be written out in several functions


class Globals:
    def __init__(self, encoding: Encoding, phis: Phis) -> None:
        self.encoding, self.terms, self.phis, self.analysis = encoding, encoding.terms, phis, encoding.analysis
        self.still_written = self.analysis.still_written()
        self.stores: dict[Op, dict[int, int]] = defaultdict(dict)  # a global -> run -> the last value stored
        self.store_ops: dict[Op, list[Op]] = defaultdict(list)
        self.first_reader: dict[Op, Op] = {}
        self.widely_read: set[Op] = set()  # in more than one function
        encoding.globals = {symbol: self.terms.leaf() for symbol in self.analysis.place}

    def value(self, symbol: Op, memory: Memory, function: Op) -> tuple[int, bool]:
        """What the global holds here, and whether a store that dominates put it there."""
        place = self.analysis.place[symbol]
        if not self.still_written[function] >> place & 1:
            return self.terms.node("Final", self.encoding.globals[symbol]), False
        epoch, stored = memory.read(place)
        if stored is None:
            return self.terms.node("At", epoch, self.encoding.globals[symbol]), False
        return stored, True

    def load(self, op: Op, symbol: Op, memory: Memory, function: Op, first_store: Op | None) -> None:
        handle, stored = self.value(symbol, memory, function)
        if self.encoding.loads.setdefault(symbol, op) is op:
            self.first_reader[symbol] = function
        elif self.first_reader[symbol] is not function:
            self.widely_read.add(symbol)
        if stored:
            handle = self.terms.node("Stored", self.terms.leaf(), handle)
        elif op not in self.encoding.frozen:
            self.encoding.reads[op] = first_store
        self.encoding.handles.setdefault(op.results[0], handle)

    def store(self, op: Op, symbol: Op, memory: Memory, function: Op, run: int) -> None:
        value = stored_value(op)
        new, place = self.encoding.handle(value), self.analysis.place[symbol]
        # Compare only with a stored or loaded value: a global that is 4 at every load need not be 4 before a store.
        if memory.read(place).stored is not None or self.analysis.symbols.accessed.get(value.op) is symbol:  # type: ignore[arg-type]
            old, stored = self.value(symbol, memory, function)
            if stored or old == new:
                self.terms.fact("Overwrites", self.encoding.number(op), old, new)
        memory.known[place] = Content(run, new)
        self.stores[symbol][run] = new
        self.store_ops[symbol].append(op)
        self.encoding.runs[op] = run

    def define(self) -> None:
        encoding, analysis = self.encoding, self.analysis
        seen, entries = analysis.initial_values_seen(), {each.regions[0][0] for each in analysis.initializers}
        for symbol, place in analysis.place.items():
            if symbol in analysis.part.shared:
                continue
            assert isinstance(role := symbol.traits.role, Global)
            private, type_ = symbol in analysis.symbols.private, type_of_global(symbol, encoding.program)
            only, *later = self.store_ops[symbol] or [symbol]
            is_set_once = only.block in entries and not later and not seen >> place & 1
            may_inline = type_ and self.may_inline(symbol, role, type_)
            if is_set_once and type_ and not (private and may_inline):
                self.terms.fact("Initializes", encoding.number(only), *self.stores[symbol].values())
            if not type_ or symbol not in encoding.loads or (not private and is_mutable(symbol)):
                continue
            stores = self.stores[symbol]
            initial = [encoding.constants.initial(symbol, type_)] if seen >> place & 1 or not stores else []
            others = attributes_of(symbol, ("sym_name", role.initial, *role.visibility()))
            point = (symbol.block if private else symbol, bool(initial), *stores, others)
            if not may_inline:
                encoding.kept.add(symbol)
                if not stores:
                    self.terms.fact("Unstored", encoding.globals[symbol], *initial)
            if initial:
                encoding.initials[symbol] = initial[0]
            supplies = [(value, ()) for value in (*initial, *stores.values())]
            blocks = {encoding.runs[store]: store.block for store in self.store_ops[symbol]}
            sites = [*[None] * len(initial), *map(blocks.get, stores)]
            kind = "Global" if may_inline else "KeptGlobal"
            self.phis.add(kind, encoding.globals[symbol], point, supplies, sites=sites)
            encoding.points[symbol] = self.phis.all[encoding.globals[symbol]].point

    def may_inline(self, symbol: Op, role: Global, type_: Type) -> bool:
        """Whether a global's loads may be replaced by its value. Not if it has an attribute that its role does not call
        harmless, such as one against inlining, or is a large constant that several functions read."""
        known = {"sym_name", role.type, role.initial, *role.private, *role.mutable, *role.harmless}
        known.update(() if type_.element else role.harmless_on_scalars, symbol.traits.ignored)
        initial = symbol.attributes.get(role.initial)
        return symbol.attributes.keys() <= known and not (symbol in self.widely_read and is_large(initial))


def is_large(constant: ir.Attribute | None) -> bool:
    if isinstance(constant, ir.DenseElementsAttr):
        return not constant.is_splat and len(constant) > MAX_COPIED_ELEMENTS
    return isinstance(constant, ir.DenseResourceElementsAttr)
