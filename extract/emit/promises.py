"""A value never gains a promise, such as `nsw` or `nonnull`, that a value which it replaces did not have.

Promises are outside the e-graph, so two values of one class may differ in them, or in those of whatever they come
from. When one replaces the other, it keeps only what both had.
"""

from collections.abc import Iterator, Mapping

from eggfold.engine.classes import Classes
from eggfold.ir.analysis.sources import Sources
from eggfold.ir.attributes import drop_at, promises, promises_at
from eggfold.ir.integers import integer
from eggfold.ir.model import Op, Value, inputs_of
from eggfold.ir.tables import Effect
from eggfold.rules.language.skeleton import arm_values, has_terms

PATTERN_DEPTH = 3
LONG_WALK = 64  # values; a longer walk drops every promise upstream, so that later walks can stop at them


def is_computed(op: Op | None) -> bool:
    return op is not None and op.effect is Effect.PURE and not op.regions


def strict_operands(op: Op) -> list[Value]:
    """The operands that make the op's result poison if they are poison."""
    if op.traits.meaning != "arith.select" or len(op.operands) != 3:
        return op.operands
    condition, first, second = op.operands
    number = -1 if first is second else integer(condition)
    return [condition] if number is None else [condition, first if number else second]


def above(op: Op) -> set[Value]:
    """The op's operands, and theirs, up to `PATTERN_DEPTH` levels, whose poison would already reach its result."""
    found: set[Value] = set()
    layer = strict_operands(op)
    for _ in range(PATTERN_DEPTH):
        found.update(layer)
        ops = {value.op for value in layer}
        layer = [each for source in ops if source and is_computed(source) for each in strict_operands(source)]
    return found


def broken(made: Mapping[str, object], other: Mapping[str, object]) -> set[str]:
    return {name for name, value in made.items() if name not in other or other[name] != value}


class Promises:
    def __init__(self, classes: Classes) -> None:
        self.classes, self.sources = classes, Sources(classes.encoding.analysis)
        self.pending: list[tuple[Value, Value]] = []
        self.names_choices = any(value.op and value.op.regions for value in classes.matched)
        self.proved: set[tuple[Value, Value]] = set()  # a rule put flags on the first, in the place of the second
        self.cleared: set[Value] = set()

    def inherit(self, new: Value, old: Value) -> None:
        """Notes that `new` is about to replace `old`, so that it loses, now or in `settle`, the promises that `old`
        lacks."""
        op, other = new.op, old.op
        if op and other and op is not other and op.name == other.name and self.read_the_same(op, other):
            if op.attributes and op.attributes is not other.attributes:
                lost = broken(promises(op), other.attributes)
                op.drop(lost) if lost else None
            if op not in self.classes.encoding.analysis.symbols.accessed:
                return
        self.pending.append((new, old))

    def read_the_same(self, op: Op, other: Op) -> bool:
        if op.regions:  # ops of one term have the same promises inside, but ops of one class need not
            terms = self.classes.encoding.pure
            return op in terms and terms[op] == terms.get(other)
        return op.operands == other.operands or (op.traits.commutative and op.operands[::-1] == other.operands)

    def settle(self) -> None:
        """Drops the promises that `inherit` left pending.
        Call it after the replacements, before any argument or result goes."""
        done = set()
        for pair in self.pending:
            if pair not in done and pair[0] is not pair[1]:
                done.add(pair)
                self.weaken(*pair)
        self.pending.clear()

    def weaken(self, new: Value, old: Value) -> None:
        is_call = new.op in self.classes.encoding.analysis.callee
        if new.op and not (new.op.operands or new.op.regions or new.op.traits.slot or is_call):
            return
        if (new.op, new.owner) == (old.op, old.owner) and (mine := self.sources.of(new)):
            theirs = self.sources.of(old)
            assert theirs
            for (op, key, position), (_, _, other) in zip(mine.attributes, theirs.attributes, strict=True):
                drop_at(op, key, position, broken(promises_at(op, key, position), promises_at(op, key, other)))
            self.pending += [pair for pair in zip(mine.values, theirs.values, strict=True) if self.may_be_equal(*pair)]
            return
        trusted = above(old.op) if old.op and not old.op.regions else set()
        if len(sources := set(self.equal_sources(old))) == 1:  # with several, it may have come from any one
            trusted |= sources
        found = dict.fromkeys(each for each, _ in zip(self.upstream(new, trusted), range(LONG_WALK), strict=False))
        if len(found) == LONG_WALK:
            found = dict.fromkeys(self.upstream(new, set()))
            self.cleared.update(found)
        for value in found:
            if value in self.cleared or (value, old) not in self.proved:
                self.clear(value)

    def may_be_equal(self, first: Value, second: Value) -> bool:
        numbers = {self.classes.of(first), self.classes.of(second)}
        return len(numbers) == 1 or None in numbers

    def equal_sources(self, value: Value) -> list[Value]:
        sources = self.sources.of(value)
        return [each for each in sources.values if self.may_be_equal(each, value)] if sources else []

    def grounds(self, value: Value) -> list[Value] | None:
        """The values from which rules may have derived this one's class. None if it is opaque to the rules, in which
        case the replaced value came from it too."""
        if value.op and is_computed(value.op):
            return value.op.operands or None
        if self.names_choices and value.op and value.op.regions and has_terms(value.op):
            return inputs_of(value.op) + arm_values(value)
        if value.op and value.op in self.classes.encoding.pure:  # a call, a read or a choice, equal by congruence
            return inputs_of(value.op) + self.equal_sources(value)
        return self.equal_sources(value) or None

    def upstream(self, start: Value, trusted: set[Value]) -> Iterator[Value]:
        pending, seen = [start], set[Value]()
        while pending:
            value = pending.pop()
            if not (value in trusted or value in seen or value in self.cleared):
                seen.add(value)
                grounds = self.grounds(value)
                if grounds is not None or value is start:
                    yield value
                pending += grounds or ()

    def clear(self, value: Value) -> None:
        if value.op and (made := promises(value.op)):
            value.op.drop(made)
        if self.equal_sources(value) and (sources := self.sources.of(value)):
            for op, key, position in sources.attributes:
                drop_at(op, key, position, set(promises_at(op, key, position)))
