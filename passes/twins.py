"""Points the references to twin symbols at one of them."""

from collections import Counter, defaultdict

from iree.compiler import ir

from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.analysis.symbols import Symbols, name_of, paths_in
from eggfold.ir.analysis.twins import can_stand_in, definition_bodies, inner_symbols
from eggfold.ir.editing.edits import drop_symbols
from eggfold.ir.graphs import components
from eggfold.ir.io.skimming import Skimmer
from eggfold.ir.model import Op, Program, walk
from eggfold.ir.schema import Call, Function
from eggfold.ir.tables import Tables


def possible_twins(analysis: Analysis) -> set[Op]:
    """The private functions that have the type of another function, and so may be or become its twin."""

    def kind(function: Op) -> object:
        assert isinstance(role := function.traits.role, Function)
        return function.block, function.attributes.get(role.type)

    counts = Counter(map(kind, analysis.calls))
    return {each for each in analysis.calls if counts[kind(each)] > 1 and analysis.symbols.is_closed(each)}


class Families:
    """The functions that merged, in groups that must merge or stay apart together: twins, and twins that they call."""

    def __init__(self) -> None:
        self.links: dict[Op, list[Op]] = defaultdict(list)
        self.special: list[Op] = []  # the members that some call could have specialized

    def add(self, survivors: dict[Op, Op], analysis: Analysis) -> None:
        members = {*survivors, *survivors.values()}
        calls = [(caller, callee) for caller in members for callee in analysis.callees[caller] if callee in members]
        for first, second in (*survivors.items(), *calls):
            self.links[first].append(second)
            self.links[second].append(first)
        for call, callee in analysis.callee.items():
            if callee in members and may_specialize(call, analysis.symbols):
                self.special.append(callee)

    def in_doubt(self, symbols: Symbols) -> list[list[Op]]:
        """The families that might be cheaper unmerged: a call of a member could specialize it, at the merge and still
        now."""
        calls = symbols.callee.items()
        still = {callee for call, callee in calls if callee in self.links and may_specialize(call, symbols)}
        families = components(self.special, self.links.__getitem__)
        return [family for family in families if not still.isdisjoint(family)]


def may_specialize(call: Op, symbols: Symbols) -> bool:
    """Whether a call could specialize its callee: it passes a constant, a global or a repeated value, or could ignore a
    result."""
    fixed = (each.op and (not each.op.operands or each.op in symbols.accessed) for each in call.operands)
    return any(fixed) or len(set(call.operands)) < len(call.operands) or len(call.results) > 1


def merge_twins(bodies: dict[Op, int], symbols: Symbols) -> dict[Op, Op]:
    """Redirects references to one survivor of each group of twins.
    Returns each symbol left unused, with its survivor."""

    def can_go(symbol: Op) -> bool:
        compared = isinstance(symbol.traits.role, Function) and symbol in symbols.taken  # code may compare addresses
        return symbol in symbols.private and symbol not in symbols.pinned and not compared

    survivors: dict[Op, Op] = {}
    position = {op: index for members in symbols.members.values() for index, op in enumerate(members.values())}
    groups = defaultdict(list)
    for symbol, body in bodies.items():
        groups[body].append(symbol)
    for group in (group for group in groups.values() if len(group) > 1):
        group.sort(key=lambda symbol: position[symbol])
        group[:] = [symbol for symbol in group if can_go(symbol) or can_stand_in(symbol)]
        if not group:
            continue
        survivor = next((symbol for symbol in group if not can_go(symbol)), group[0])
        gone = [symbol for symbol in group if symbol is not survivor and can_go(symbol)]
        survivors.update(dict.fromkeys(gone, survivor))
        survivor.origins += tuple(origin for symbol in gone for origin in symbol.origins)
    for call, callee in symbols.callee.items():
        if callee in survivors and isinstance(role := call.traits.role, Call):
            call.set(role.callee, ir.FlatSymbolRefAttr.get(name_of(survivors[callee])))
    renames: dict[Op, dict[Op, Op]] = defaultdict(dict)
    for symbol, survivor in survivors.items():
        pairs = {symbol: survivor, **dict(zip(inner_symbols(symbol), inner_symbols(survivor), strict=True))}
        for op in symbols.references.get(symbol, ()):
            renames[op] |= pairs
    for op, pairs in renames.items():
        for slot in op.traits.references & op.attributes.keys():
            op.set(slot, renamed(op.attributes[slot], pairs, symbols))
    return survivors


def lift_without_twins(module: ir.Module, tables: Tables, name: str) -> Program:
    """Lifts a module, merging the executables that are plain copies before their ops are read. The program is then
    smaller than the input, so this is of no use for a report."""
    with module.context, ir.Location.unknown():
        skimmer = Skimmer(tables, module.context, name)
        program = skimmer.program(module)
        skimmer.add_stand_ins()
        if skimmer.unread:
            symbols = Symbols(program)
            unused = symbols.unused()
            used = (each for members in symbols.members.values() for each in members.values() if each not in unused)
            drop_symbols(merge_twins(definition_bodies(used, program), symbols).keys())
            skimmer.read([op for op in walk(program.root) if op in skimmer.unread])
    return program


def renamed(attribute: ir.Attribute, pairs: dict[Op, Op], symbols: Symbols) -> ir.Attribute:
    if isinstance(attribute, ir.ArrayAttr):
        return ir.ArrayAttr.get([renamed(each, pairs, symbols) for each in attribute])
    (path,) = paths_in(attribute, symbols.program)
    names: list[str] = []
    scope = None
    for name in path:
        if scope is None:
            scope = next((symbol for symbol in pairs if symbol in symbols.private and name_of(symbol) == name), None)
        else:
            scope = symbols.members[scope].get(name)
        names.append(name_of(pairs[scope]) if scope else name)
    return ir.SymbolRefAttr.get(names)
