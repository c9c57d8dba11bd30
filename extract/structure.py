"""The choices of structure: whether an argument, a result or a global stays, and where an access to a global runs."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from eggfold.engine.classes import Classes, describe
from eggfold.extract.build import Builder
from eggfold.extract.cost import CostModel
from eggfold.extract.frequency import Frequencies, Frequency
from eggfold.extract.score import signature_price
from eggfold.ir.analysis.handovers import stored_results, stored_value
from eggfold.ir.attributes import meaning
from eggfold.ir.functions import returns_of
from eggfold.ir.meanings import Meaning
from eggfold.ir.model import Op, Value, ties
from eggfold.ir.schema import Constant
from eggfold.ir.tables import Tables

Key = tuple[Op | None, Hashable]  # a function and a class; or an op, and a part of it that is paid for once
NUDGE = 1e-6  # too little to outweigh a price, and enough to break a tie


class Alternative(NamedTuple):
    label: str
    price: float
    needs: Sequence[Key] = ()


def tie_break(name: str, tables: Tables) -> float:
    """What a new dataflow op costs beyond its price. The operand list of an op as written costs one NUDGE, and should
    win a tie against any new op but a negation, which has only one operand to route."""
    dataflow = tables[name].dataflow
    return NUDGE * (0.5 if name in dataflow.ops.get("negation", ()) else 2) if dataflow else 0


class Structure:
    """For each key with such a choice, its alternatives: first as the program has it, then any edit."""

    def __init__(self, classes: Classes, cost: CostModel, frequencies: Frequencies, *, moves_stores: bool) -> None:
        self.classes, self.cost, self.frequencies, self.builder = classes, cost, frequencies, Builder(classes)
        self.encoding, self.analysis = classes.encoding, classes.encoding.analysis
        self.alternatives: dict[Key, list[Alternative]] = {}
        self.fixed: set[Key] = set()  # constants and final globals that may stay as they are written
        self.loads: dict[Key, tuple[Op, int]] = {}  # the argument that a load would replace
        self.stores: dict[Key, tuple[Op, int]] = {}  # the result that a store would replace
        self.passed: dict[Op, set[int]] = defaultdict(set)  # operands that are needed only if their place stays
        self.stores_to: dict[Op, list[Op]] = defaultdict(list)
        for store in self.encoding.runs:
            self.stores_to[self.analysis.symbols.accessed[store]].append(store)
        self.offer_fixed()
        # An access runs as often wherever it stands, so only a shorter signature is a reason to move it.
        if cost.file.argument:
            self.offer_loads()
        if cost.file.result and moves_stores:
            self.offer_stores()

    def needed_by(self, op: Op) -> list[Value]:
        if op not in self.passed:
            return op.uses()
        return [value for position, value in enumerate(op.operands) if position not in self.passed[op]]

    def frequency(self, op: Op) -> Frequency:
        assert op.block
        return self.frequencies[op.block]

    def price(self, op: Op) -> float:
        return self.frequency(op).price(op, self.cost)

    def access_price(self, access: Op, frequency: Frequency) -> float:
        """The price of a copy of a load or store at this frequency, with the op that takes the global's address."""
        address = getattr(access.traits.role, "address", None)
        ops = [access] if address is None else [access, access.operands[address].op]
        return sum(frequency.price(op, self.cost) for op in ops if op)

    def rebuilt(self, number: int, replaced: Op | None, frequency: Frequency) -> Alternative:
        if literal := self.classes.constants.get(number):
            name = self.builder.constant_name(literal, replaced, frequency.function)
            times = frequency.times if self.cost.file.fixed_factor == 1 else self.cost.file.fixed_factor
            return Alternative(describe(literal), self.cost.of(name, (), [literal.type], frequency.depth) * times)
        load = self.encoding.loads[self.classes.finals[number]]
        return Alternative(load.name, self.access_price(load, frequency))

    def offer_fixed(self) -> None:
        """Offers, for each fixed value, the choice between keeping its source and rebuilding it. A function that
        already has that constant, or loads that final global, gets no choice."""
        classes, accessed = self.classes, self.analysis.symbols.accessed
        first: dict[tuple[Op | None, int], Value] = {}
        spelt = set()
        for value, handle in self.encoding.handles.items():
            number = classes.of_handle[handle]
            if classes.is_fixed(number) and (frequency := self.frequencies.get(value.block)):
                key, op = (frequency.function, number), value.op
                first.setdefault(key, value)
                if op and (type(op.traits.role) is Constant or (op in accessed and number not in classes.constants)):
                    spelt.add(key)
        for function in self.encoding.closed:
            self.note_passed(function)
        for key, value in first.items():
            if key not in spelt and (written := self.as_written(value, key[1])):
                self.offer(key, value, written)

    def note_passed(self, function: Op) -> None:
        """Notes the operands of its calls and returns that supply a fixed value."""
        classes, calls = self.classes, self.analysis.calls[function]
        for ops, received in (calls, function.regions[0][0].args), (returns_of(function), calls[0].results):
            positions = {position for position, value in enumerate(received) if classes.is_fixed(classes.of(value))}
            for op in ops if positions else ():
                self.passed[op] |= positions

    def offer(self, key: tuple[Op | None, int], value: Value, written: Alternative) -> None:
        function, number = key
        rebuilt, file = self.rebuilt(number, value.op, self.frequencies[value.block]), self.cost.file
        literal = self.classes.constants.get(number)
        # No choice for an address: if only the callee named it, the caller's promises about memory could be false.
        if literal and isinstance(literal.value, Op) and self.is_address(literal.value):
            return
        if not literal and function and self.has_summary(function):
            return
        if not (literal or (file.result if value.op else file.argument)):
            self.alternatives[key] = [written]
        elif rebuilt.price > written.price:  # or else the extractor would drop the written one at once
            self.alternatives[key] = [written._replace(price=written.price + NUDGE * bool(literal)), rebuilt]
        else:
            return
        self.fixed.add(key)

    def is_address(self, constant: Op) -> bool:
        return not constant.traits.references.isdisjoint(constant.attributes)

    def has_summary(self, function: Op) -> bool:
        return any(meaning(op, Meaning.SUMMARY) for op in (function, *self.analysis.calls[function]))

    def as_written(self, value: Value, number: int) -> Alternative | None:
        op, function = value.op, self.frequencies[value.block].function
        if not op:
            is_argument = function in self.encoding.closed and function and value.block is function.regions[0][0]
            return self.argument(function, value.block.args.index(value)) if function and is_argument else None
        if callee := self.analysis.callee.get(op):
            return self.result(op, callee, op.results.index(value), number)
        if symbol := self.analysis.symbols.accessed.get(op):
            price, key = self.price(op), (symbol, "global")
            if price < self.rebuilt(number, op, self.frequency(op)).price and key not in self.alternatives:
                whole = self.cost.file.global_ + sum(map(self.price, [symbol, *self.stores_to[symbol]]))
                self.alternatives[key] = [Alternative(symbol.name, whole * (symbol in self.analysis.symbols.private))]
            return Alternative(op.name, price, [key])
        if op in self.encoding.named and not self.cost.is_flat and number in self.classes.constants:
            needs = [(function, self.classes.of(operand)) for operand in op.operands]
            return Alternative(op.name, self.price(op) * self.cost.file.fixed_factor, needs)
        return None

    def argument(self, function: Op, position: int) -> Alternative:
        calls = self.analysis.calls[function]
        operands = [(self.frequency(call).function, self.classes.of(call.operands[position])) for call in calls]
        needs = [key for key in dict.fromkeys(operands) if key[0] is not function]
        return Alternative("argument", self.cost.file.argument * (1 + len(calls)), needs)

    def result(self, call: Op, callee: Op, position: int, number: int) -> Alternative:
        """The alternative of keeping a call's result. It pays for its place in the callee's signature, and for the call
        if nothing else needs that."""
        needs: list[Key] = []
        if callee in self.encoding.closed:
            needs.append((callee, ("result", position)))
            price = self.cost.file.result * (1 + len(self.analysis.calls[callee]))
            returned = [] if callee in self.analysis.recursive else [(callee, number)]
            self.alternatives[needs[-1]] = [Alternative("result", price, returned)]
        all_fixed = all(self.classes.is_fixed(self.classes.of(result)) for result in call.results)
        if all_fixed and self.analysis.of(call).is_removable:
            needs.append((call, "call"))
            price = self.price(call) + signature_price(callee, self.cost)
            self.alternatives[needs[-1]] = [Alternative(call.name, price)]
        return Alternative("result", 0, needs)

    def offer_loads(self) -> None:
        """Offers to replace an argument by a load in the callee. A global that is about to fuse with another waits for
        the next round, as a new load would keep the two apart."""
        classes, encoding = self.classes, self.encoding
        fusing = {symbol for group in classes.fused_globals() for symbol in group}
        for function, (position,) in classes.conclusions["LoadMoves"]:
            entry, load = function.regions[0][0], encoding.loads_to_move[function, position]
            key = (function, number := classes.of(entry.args[position]))
            if key in self.alternatives or classes.is_fixed(number) or self.analysis.symbols.accessed[load] in fusing:
                continue
            moved = Alternative(load.name, self.access_price(load, self.frequencies[entry]))
            self.alternatives[key], self.loads[key] = [self.argument(function, position), moved], (function, position)
            for call in self.analysis.calls[function]:
                self.passed[call].add(position)

    def offer_stores(self) -> None:
        accessed = self.analysis.symbols.accessed
        for (function, position), stores in stored_results(self.analysis).items():
            is_fixed = self.classes.is_fixed(self.classes.of(stored_value(stores[0])))
            if function in self.encoding.closed and position not in ties(function) and not is_fixed:
                key, returns = (function, ("store", position)), returns_of(function)
                signature = self.cost.file.result * (1 + len(self.analysis.calls[function]))
                written = Alternative("result", signature + sum(map(self.price, stores)))
                kinds = {accessed[store]: store for store in stores}.values()
                moved = sum(self.access_price(each, self.frequency(end)) for each in kinds for end in returns)
                self.alternatives[key] = [written, Alternative(stores[0].name, moved)]
                self.stores[key] = function, position
