"""Which functions a round works on: those that the round before changed, and those that could learn from that."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from eggfold.ir.analysis.effects import Analysis, is_initializer
from eggfold.ir.analysis.uses import Uses
from eggfold.ir.functions import function_of
from eggfold.ir.graphs import reachable
from eggfold.ir.model import Op, Value
from eggfold.round import Step

# A part must leave out this many ops, and this share of all, since a whole round may yet have to follow it.
LEAST_LEFT_OUT, LEAST_SHARE = 1000, 2 / 3


def narrowed(step: Step, symbols: Collection[Op]) -> Step:
    """Restricts the next round to the functions among these symbols, if they can be worked on alone and that pays."""
    analysis, root = step.analysis, step.analysis.symbols.program.root
    functions = {function for function in symbols if function in analysis.calls}
    left_out = step.state.score.ops - sum(len(analysis.symbols.inside[function]) for function in functions)
    if left_out < max(LEAST_LEFT_OUT, LEAST_SHARE * step.state.score.ops):
        return step
    is_plain = all(function.parent is root and not is_initializer(function) for function in functions)
    has_top_level_code = any(op.results for op in root.regions[0][0].ops)
    return step._replace(analysis=analysis.on(functions)) if is_plain and not has_top_level_code else step


class Focus:
    """Follows the changes from round to round.

    A part has the functions in focus, the symbols that they use, and the suppliers of both. It also has every function
    from which one of those has learnt something. If a round changes a function that is not in focus, or finds new facts
    in it, that may affect the functions left out, and so the next round is whole.
    """

    def __init__(self) -> None:
        self.functions: set[Op] = set()
        self.learnt: dict[Value, object] = {}
        self.has_spread = False

    def follow(self, before: Step, after: Step, general: Collection[Op]) -> Step:
        """Notes what a round did, and returns its step, narrowed for the next. The `general` functions have yet to
        learn from their callers."""
        old, new = before.analysis, after.analysis
        was_whole, ops = not old.part.left_out, after.state.score.ops
        if was_whole and (ops < LEAST_LEFT_OUT or ops < before.state.score.ops * LEAST_SHARE):
            self.has_spread, self.learnt = False, dict(after.learnt)  # no part would pay, so none is sought
            return after
        changed = after.state.snapshot.changed_since(before.state.snapshot)
        changed.update(function for function, effects in new.summary.items() if effects != old.summary.get(function))
        with_new_facts = {
            function_of(value.block) for value, it in after.learnt.items() if it != self.learnt.get(value)
        }
        self.has_spread = not (was_whole or self.functions >= changed | with_new_facts)
        self.learnt = {**({} if was_whole else self.learnt), **after.learnt}
        self.functions = changed | new.calls.keys() & general
        is_local = self.functions and self.functions.issubset(new.calls) and not self.has_spread
        return narrowed(after, self.within_reach(old, new)) if is_local and not after.lacked_fast_math else after

    def within_reach(self, old: Analysis, new: Analysis) -> Collection[Op]:
        """The symbols of the next part."""
        uses, gone = Uses(new), old.calls.keys() - new.calls.keys()
        freed = {*old.symbols.taken, *old.symbols.pinned}.difference(new.symbols.taken, new.symbols.pinned)
        symbols = self.functions | uses.by(self.functions) | Uses(old).by(self.functions | gone) | freed
        callers = (caller for function in self.functions for caller in uses.users[function])
        near = symbols.union(callers, *map(uses.suppliers, symbols))
        sources = self.fact_sources(uses)
        return reachable(near, lambda function: sources.get(function, ()))

    def fact_sources(self, uses: Uses) -> Mapping[Op, set[Op]]:
        """For each function, those without which it would know less of its arguments, its calls or its loads."""
        found, analysis = defaultdict[Op, set[Op]](set), uses.analysis
        for symbol in analysis.place:
            found[symbol] = uses.users[symbol]
        for function in analysis.calls:
            found[function] = uses.used[function] & analysis.place.keys()
        for group in analysis.bottom_up:  # an assumption about one function of a recursive group needs them all
            for function, other in zip(group, group[1:] + group[:1], strict=True):
                found[function].add(other)
        for value in self.learnt:
            function = function_of(value.block)
            if not value.op:
                found[function] |= uses.suppliers(function)
            elif callee := analysis.callee.get(value.op):
                found[function].add(callee)
        return found
