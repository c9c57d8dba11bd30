"""Arguments and results as phis. What holds in a callee holds at each of its calls."""

from collections import defaultdict
from collections.abc import Collection

from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.encode.globals import Globals
from eggfold.engine.encode.memory import Memory
from eggfold.engine.encode.phis import Phis
from eggfold.ir.analysis.flows import can_change_signature
from eggfold.ir.analysis.handovers import loaded_arguments
from eggfold.ir.attributes import copied_arguments
from eggfold.ir.functions import returns_of
from eggfold.ir.model import Op, ties


def attributes_at(function: Op, key: str, position: int) -> object:
    entries = function.attributes.get(key, ())
    return entries[position] if position < len(entries) and len(entries[position]) else None


class Calls:
    def __init__(self, encoding: Encoding, phis: Phis, globals_: Globals, general: Collection[Op]) -> None:
        self.encoding, self.terms, self.phis, self.globals = encoding, encoding.terms, phis, globals_
        self.analysis = analysis = encoding.analysis
        self.general = general
        self.closed = {f: loaded_arguments(f, analysis) for f in analysis.calls if can_change_signature(f, analysis)}
        encoding.closed.update(self.closed)
        self.results: dict[Op, list[int]] = {}
        self.leaves: dict[Op, int] = {}  # the leaf that stands for each call in `At`
        self.copies: dict[tuple[str, object], set[int]] = {}  # many ops have the same lists, which are slow to read
        self.at_call: dict[tuple[Op, int], dict[Op, int]] = defaultdict(dict)  # a global's value at each call

    def add(self, call: Op, function: Op, memory: Memory, caller: Op) -> None:
        terms = self.terms
        if function not in self.results:
            self.results[function] = [terms.leaf() for _ in call.results]
        site = self.leaves[call] = terms.leaf()
        tied = ties(call) | ties(function)
        for position, (result, symbol) in enumerate(zip(call.results, self.results[function], strict=False)):
            handle = terms.leaf() if position in tied else terms.node("At", site, symbol)
            self.encoding.handles.setdefault(result, handle)
        for position, load in self.closed.get(function, {}).items():
            loaded = self.analysis.symbols.accessed[load]
            self.at_call[function, position][call] = self.globals.value(loaded, memory, caller)[0]

    def define(self) -> None:
        for function, symbols in self.results.items():
            if function not in self.analysis.part.left_out:
                self.define_results(function, symbols)
                self.define_arguments(function)

    def define_results(self, function: Op, symbols: list[int]) -> None:
        returns = returns_of(function)
        for position, symbol in enumerate(symbols if returns else ()):
            point = (function, returns[0].operands[position].type, attributes_at(function, "res_attrs", position))
            supplies = [(self.encoding.handle(op.operands[position]), ()) for op in returns]
            loops, sites = function in self.analysis.recursive, [op.block for op in returns]
            self.phis.add("Result", symbol, point, supplies, loops=loops, sites=sites)

    def copied(self, op: Op) -> Collection[int]:
        if (entries := op.attributes.get("arg_attrs")) is None:
            return ()
        if (op.name, entries) not in self.copies:
            self.copies[op.name, entries] = copied_arguments(op)
        return self.copies[op.name, entries]

    def define_arguments(self, function: Op) -> None:
        encoding, terms = self.encoding, self.terms
        calls = [call for call in self.analysis.calls[function] if call in self.leaves]
        apart = {position for op in (function, *calls) for position in (*self.copied(op), *ties(op).values())}
        for position, argument in enumerate(function.regions[0][0].args):
            if position in apart:
                continue
            symbol, operands = encoding.handle(argument), [encoding.handle(call.operands[position]) for call in calls]
            if self.results[function]:
                passed = zip(calls, operands, strict=True)
                encoding.operands_passed[symbol] = [(self.leaves[call], symbol, operand) for call, operand in passed]
            if function not in self.closed or function in self.general:
                continue
            point = (function, argument.type, attributes_at(function, "arg_attrs", position))
            self.phis.add("Argument", symbol, point, [(each, ()) for each in operands], sites=[c.block for c in calls])
            if load := self.closed[function].get(position):
                current = [self.at_call[function, position][call] for call in calls]
                columns = (terms.column([terms.node("One", each) for each in values]) for values in (operands, current))
                encoding.loads_to_move[function, position] = load
                terms.fact("PassesGlobal", encoding.number(function), position, *columns)
