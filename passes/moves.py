"""Moves loads and stores of globals from the callers into the callee, where the extractor chose to."""

from eggfold.engine.encode.encoding import Encoding
from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.analysis.handovers import stored_results
from eggfold.ir.analysis.symbols import Symbols
from eggfold.ir.editing.edits import Edits, copy_access
from eggfold.ir.functions import returns_of
from eggfold.ir.model import Op


def move_loads(arguments: list[tuple[Op, int]], encoding: Encoding) -> Analysis:
    edits = Edits()
    for function, position in arguments:
        entry = function.regions[0][0]
        made = copy_access(encoding.loads_to_move[function, position], encoding.analysis.symbols, function)
        edits.before[entry.ops[0]] += made
        edits.values[entry.args[position]] = made[-1].results[0]
    edits.apply(encoding.program.root)
    return Analysis(Symbols(encoding.program))


def move_stores(results: list[tuple[Op, int]], analysis: Analysis) -> Analysis:
    """Moves the stores of these results into their callees. Each is checked again: since it was chosen, its calls may
    have merged, or a load moved in between."""
    symbols, edits, movable = analysis.symbols, Edits(), stored_results(analysis)
    for function, position in filter(movable.__contains__, results):
        stores = movable[function, position]
        edits.instead.update({store: [] for store in stores})
        for store in {symbols.accessed[store]: store for store in stores}.values():
            for end in returns_of(function):
                edits.before[end] += copy_access(store, symbols, end, end.operands[position])
    edits.apply(symbols.program.root)
    return Analysis(Symbols(symbols.program))
