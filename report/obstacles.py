"""What stands in the way of removing a global, a function or a value."""

from collections import defaultdict
from collections.abc import Iterator

from eggfold.engine.classes import Classes, describe
from eggfold.ir.analysis.cfg import Cfg
from eggfold.ir.analysis.flows import block_flow, can_change_signature, function_flows, is_structured, structured_flows
from eggfold.ir.analysis.handovers import stored_value
from eggfold.ir.analysis.hashing import attributes_of
from eggfold.ir.analysis.symbols import name_of, type_of_global
from eggfold.ir.attributes import meaning
from eggfold.ir.io.lift import place
from eggfold.ir.meanings import Meaning
from eggfold.ir.model import Op, Value, walk
from eggfold.ir.schema import Condition, Global, Symbol

MOST_RIVALS = 3


def unmet(op: Op, condition: Condition) -> str | None:
    return next((name for name, texts in condition.items() if not op.meets({name: texts})), None)


class Obstacles:
    def __init__(self, classes: Classes, names: dict[Value, str]) -> None:
        self.classes, self.encoding, self.names = classes, classes.encoding, names
        self.analysis, self.symbols = self.encoding.analysis, self.encoding.analysis.symbols
        self.stores: dict[Op, dict[int, Op]] = defaultdict(dict)
        for store, run in self.encoding.runs.items():
            self.stores[self.symbols.accessed[store]][run] = store

    def at(self, op: Op) -> str:
        return f"{op.name} at {place(op, self.encoding.program.name)}"

    def spelt(self, value: Value) -> str:
        literal = self.classes.constants.get(self.classes.of(value) or -1)
        return describe(literal) if literal else self.names.get(value, "another value")

    def of(self, subject: Op | Value) -> Iterator[str]:
        if isinstance(subject, Value):
            yield from self.of_value(subject)
            return
        yield from self.exposure(subject)
        if subject in self.encoding.globals:
            yield from self.of_global(subject)
        elif users := self.analysis.calls.get(subject) or self.symbols.references.get(subject):
            yield f"it is used by {self.at(users[0])}, and equals no symbol that could stand for it"

    def exposure(self, symbol: Op) -> Iterator[str]:
        role, op = symbol.traits.role, self.symbols.pinned.get(symbol)
        if symbol not in self.symbols.private:
            yield "it is public"
        if symbol.traits.obstacle:
            yield f"no table explains its attribute '{symbol.traits.obstacle}'"
        elif isinstance(role, Symbol) and (name := unmet(symbol, role.final)):
            yield f"its attribute '{name}' lets what eggfold cannot see replace it or change it"
        elif op and op.traits.obstacle:
            yield self.unexplained(op)
        elif symbol in self.symbols.pinned:
            yield f"it is named where eggfold cannot follow, by {self.at(op) if op else 'a type'}"
        elif symbol in self.symbols.taken:
            yield f"its address is taken by {self.at(self.symbols.references[symbol][0])}"

    def unexplained(self, op: Op) -> str:
        return f"no table explains the attribute '{op.traits.obstacle}' of {self.at(op)}"

    def fixing(self, function: Op) -> Iterator[str]:
        yield from self.exposure(function)
        for op in (function, *self.analysis.calls[function]):
            if op.traits.fixed_by:
                yield f"the attribute '{op.traits.fixed_by}' of {self.at(op)} fixes it"
        yield "its kind of call fixes it"

    def of_global(self, symbol: Op) -> Iterator[str]:
        if load := next((op for op, each in self.symbols.accessed.items() if each is symbol and op.results), None):
            yield f"it is read by {self.at(load)}"
        if symbol in self.encoding.kept:
            name = next(iter(meaning(symbol, Meaning.NEVER_INLINED)), None)
            cause = f"its attribute '{name}' forbids" if name else "its attributes, or its size, forbid"
            yield f"{cause} inlining it"
        elif stores := list(self.stores[symbol].values()):
            initial = self.encoding.initials.get(symbol)
            first = self.classes.of_handle[initial] if initial else self.classes.of(stored_value(stores[0]))
            store = next((op for op in stores if self.classes.of(stored_value(op)) != first), stores[0])
            yield f"it is not constant: {self.at(store)} stores {self.spelt(stored_value(store))}"
        program = self.encoding.program
        alike = [g for g in self.encoding.points if type_of_global(g, program) is type_of_global(symbol, program)]
        alike.sort(key=lambda other: len(self.stores[other].keys() ^ self.stores[symbol].keys()))
        for other in [each for each in alike if each is not symbol][:MOST_RIVALS] if symbol in alike else ():
            yield f"it is not fused with @{name_of(other)}: {self.difference(symbol, other)}"

    def difference(self, symbol: Op, other: Op) -> str:
        assert isinstance(role := symbol.traits.role, Global)
        aside = ("sym_name", role.initial)
        if attributes_of(symbol, aside) != attributes_of(other, aside):
            return "their attributes differ"
        initials = {self.encoding.initials.get(each) for each in (symbol, other)}
        if len(initials) > 1:
            return "they start with different values"
        ours, theirs = self.stores[symbol], self.stores[other]
        for run, store in (ours | theirs).items():
            if run not in ours or run not in theirs:
                name = name_of(self.symbols.accessed[store])
                return f"{self.at(store)} stores to @{name} alone, before a call, a branch or a return"
        for run, store in ours.items():
            values = stored_value(store), stored_value(theirs[run])
            if self.classes.of(values[0]) != self.classes.of(values[1]):
                first, second = map(self.spelt, values)
                return f"{self.at(store)} stores {first}, and {self.at(theirs[run])} stores {second}"
        return "no rule that is turned on fuses them"

    def of_value(self, value: Value) -> Iterator[str]:
        owner = value.op or value.block.parent
        if user := next((op for op in walk(value.block.parent) if value in op.uses()), None):
            yield f"it is used by {self.at(user)}"
        flows = structured_flows(owner) if owner.regions and is_structured(owner) else []
        if owner in self.analysis.calls and value.block is owner.regions[0][0]:
            if not can_change_signature(owner, self.analysis):
                yield f"@{name_of(owner)} keeps its signature: {next(self.fixing(owner))}"
                return
            flows = [function_flows(owner, self.analysis.calls[owner])[0]]
        elif owner.traits.obstacle:
            yield self.unexplained(owner)
        elif callee := self.analysis.callee.get(owner):
            if callee.traits.fixed_by:
                yield f"@{name_of(callee)} keeps its signature: {next(self.fixing(callee))}"
            flows = [function_flows(callee, [owner])[1]]
        elif not value.op and not flows:
            region = next(region for region in owner.regions if value.block in region)
            flows = list(filter(None, [block_flow(value.block, Cfg(region))]))
        elif not flows:
            yield "no rule makes it equal to anything cheaper that is available here"
        for flow in flows:
            for targets in (span.values[span.start :] for span in flow.targets if value in span.values[span.start :]):
                supplied = [(span.op, span.values[span.start :]) for span in flow.sources]
                yield from self.of_phi(targets, targets.index(value), supplied) if supplied else ()

    def of_phi(self, targets: list[Value], position: int, supplied: list[tuple[Op, list[Value]]]) -> Iterator[str]:
        of, (first, values) = self.classes.of, supplied[0]
        sites = [(first, values), *((op, each) for op, each in supplied if of(each[position]) != of(values[position]))]
        passes = ", and ".join(f"{self.at(op)} passes {self.spelt(each[position])}" for op, each in sites[:2])
        yield f"it is not constant: {passes}"
        others = [i for i, other in enumerate(targets) if i != position and other.type is targets[position].type]
        for index in others[:MOST_RIVALS]:
            for op, each in [(op, each) for op, each in supplied if of(each[position]) != of(each[index])][:1]:
                pair = f"{self.spelt(each[position])} and {self.spelt(each[index])}"
                yield f"it differs from {self.spelt(targets[index])}: {self.at(op)} passes {pair}"
