"""Which functions and globals each function calls, loads or stores, and the other way round."""

from collections import defaultdict
from collections.abc import Iterable

from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.functions import function_of
from eggfold.ir.model import Op


class Uses:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.used: dict[Op, set[Op]] = defaultdict(set)
        self.users: dict[Op, set[Op]] = defaultdict(set)
        for op, symbol in (*analysis.callee.items(), *analysis.symbols.accessed.items()):
            if op.block:  # or it was built and never placed
                self.used[function := function_of(op.block)].add(symbol)
                self.users[symbol].add(function)

    def by(self, functions: Iterable[Op]) -> set[Op]:
        return set[Op]().union(*map(self.used.__getitem__, functions))

    def suppliers(self, symbol: Op) -> set[Op]:
        """The functions that must all be seen to know what a function is passed, or what a global holds."""
        return self.users[symbol] if symbol in self.analysis.place or self.analysis.symbols.is_closed(symbol) else set()
