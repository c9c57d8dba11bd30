"""Moves loads and stores of globals from the callers into the callee."""

from eggfold.engine.classes import Classes
from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.analysis.symbols import Symbols
from eggfold.ir.edits import Edits, copy_access
from eggfold.ir.functions import returns_of
from eggfold.passes.liveness import sweep


def has_moves(classes: Classes) -> bool:
    return bool(classes.conclusions["LoadMoves"] or classes.conclusions["StoreMoves"])


def move_accesses(classes: Classes) -> None:
    """Only on the program as it was encoded: a global that fuses in the same step could be read too late."""
    encoding, edits = classes.encoding, Edits()
    symbols = encoding.analysis.symbols
    for function, (position,) in classes.conclusions["LoadMoves"]:
        entry = function.regions[0][0]
        if not classes.is_fixed(classes.of(entry.args[position])):
            made = copy_access(encoding.loads_to_move[function, position], symbols)
            edits.before[entry.ops[0]] += made
            edits.values[entry.args[position]] = made[-1].results[0]
    for function, (position,) in classes.conclusions["StoreMoves"]:
        stores = encoding.stores_to_move[function, position]
        edits.instead.update({store: [] for store in stores})
        for store in {symbols.accessed[store]: store for store in stores}.values():
            for end in returns_of(function):
                edits.before[end] += copy_access(store, symbols, end.operands[position])
    edits.apply(encoding.program.root)
    sweep(Analysis(Symbols(encoding.program)))
