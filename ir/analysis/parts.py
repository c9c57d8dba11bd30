"""Some functions of a program, for a round that leaves the rest as it is."""

from collections.abc import Collection, Set
from dataclasses import dataclass

from eggfold.ir.analysis.symbols import Symbols
from eggfold.ir.model import Op, walk


@dataclass(frozen=True, slots=True)
class Part:
    """To the part, a function that is left out is a declaration whose effects are known, and a symbol that such a
    function uses is public."""

    roots: list[Op]  # the module, or some of its functions
    left_out: Set[Op] = frozenset()  # every other op
    shared: Set[Op] = frozenset()  # the functions and globals that those call, load or store

    @classmethod
    def of(cls, functions: Collection[Op], symbols: Symbols) -> "Part":
        roots = [function for function in symbols.functions if function in functions]
        left_out = set(walk(symbols.program.root)).difference(*map(walk, roots))
        uses = (*symbols.callee.items(), *symbols.accessed.items())
        return cls(roots, left_out, {symbol for op, symbol in uses if op in left_out})

    def ops(self) -> list[Op]:
        return [op for root in self.roots for op in walk(root)]
