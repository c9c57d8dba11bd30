"""Marks a global immutable if only initializers, and functions that only they call, store to it."""

from collections import defaultdict

from eggfold.ir.analysis.effects import Analysis, is_initializer
from eggfold.ir.analysis.symbols import is_mutable
from eggfold.ir.model import Op
from eggfold.ir.schema import Global


def mark_immutable(analysis: Analysis) -> int:
    """Returns how many it marked.

    Back ends take an immutable global to get its value once, so one with several stores, or with a store as well as
    an initial value, stays as it is.
    """
    symbols, marked = analysis.symbols, 0
    stores = defaultdict(list)
    for op, symbol in symbols.accessed.items():
        if not op.results:
            stores[symbol].append(op)
    for symbol in analysis.place:
        assert isinstance(role := symbol.traits.role, Global)
        if symbol not in symbols.private or not is_mutable(symbol) or "" in next(iter(role.mutable.values()), [""]):
            continue
        values = len(stores[symbol]) + (role.initial in symbol.attributes)
        if values == 1 and all(runs_once_at_start(store, analysis) for store in stores[symbol]):
            symbol.drop(role.mutable)
            marked += 1
    return marked


def runs_once_at_start(op: Op, analysis: Analysis) -> bool:
    while (function := op.parent) in analysis.calls and function and op.block is function.regions[0][0]:
        if is_initializer(function):
            return True
        if not analysis.symbols.is_closed(function) or len(analysis.calls[function]) != 1:
            return False
        (op,) = analysis.calls[function]
    return False
