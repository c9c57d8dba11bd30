"""Two equal functions can be merged into one, or each be specialized to its callers' constants, but not both."""

from collections.abc import Callable, Collection
from itertools import chain

from iree.compiler import ir

from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.analysis.parts import Part
from eggfold.ir.analysis.symbols import Symbols, name_of
from eggfold.ir.analysis.uses import Uses
from eggfold.ir.graphs import reachable
from eggfold.ir.model import Op
from eggfold.ir.tables import HELPER_PREFIX
from eggfold.passes.twins import Families
from eggfold.round import Observer, Round, State, Step, Tally

Descend = Callable[[Round, Step, set[Op], Families], State]  # the rounds from a start, with these functions not merged
LEAST_CUT = 1000  # ops; a smaller program is run again whole
MOST_KEPT = 1 / 3  # of its ops, as the cut program is run twice


def merged_or_specialized(start: Step, round_: Round, descend: Descend) -> State:
    """Merges first. Where calls to a merged function still differ, tries its family apart, and keeps the cheaper."""

    def keeping_apart(families: list[list[Op]]) -> State:
        return descend(round_, round_.back_to(start.state), set(chain(*families)), Families())

    record, families = round_.tally.record, Families()
    together = descend(round_, start, set(), families)
    if not families.special or record.stop != "saturated":
        return together
    together.snapshot.restore()
    doubtful = families.in_doubt(Symbols(round_.program))
    if not doubtful or not may_gain(doubtful, together, start, round_, descend):
        return together
    better = cheaper(doubtful, apart := keeping_apart(doubtful), together)
    if len(better) in (0, len(doubtful)) or record.stop != "saturated":
        return min(together, apart)
    return min(together, apart, keeping_apart(better))


def cheaper(families: list[list[Op]], apart: State, together: State) -> list[list[Op]]:
    return [family for family in families if apart.cost_of(family) < together.cost_of(family)]


def may_gain(families: list[list[Op]], merged: State, start: Step, round_: Round, descend: Descend) -> bool:
    """Whether to run all the rounds again with these families apart. That seldom gains, so a large program is first cut
    down to the functions around them, and run both ways. Those results are only compared, and never kept."""
    start.state.snapshot.restore()
    members, symbols = set(chain(*families)), start.analysis.symbols
    kept = around(members, start.analysis)
    size, whole = sum(len(symbols.inside.get(each, ())) for each in kept), start.state.score.ops
    if whole - size < LEAST_CUT or size > MOST_KEPT * whole:
        return True
    cut_down(kept, symbols)
    trial = Round(round_.program, round_.setup, Tally(Observer(), seconds=round_.tally.seconds), round_.traced)
    trial.limits, cut = round_.limits, trial.state()
    apart = descend(trial, trial.back_to(cut), members, Families())
    if members & apart.score.functions.keys() == members & merged.score.functions.keys():  # they merged after all
        return False
    together = descend(trial, trial.back_to(cut), set(), Families())
    return apart < together or bool(cheaper(families, apart, together))


def around(functions: Collection[Op], analysis: Analysis) -> set[Op]:
    """These functions, their callers and the symbols that they use, both transitively, and the other suppliers of
    those symbols."""
    uses = Uses(analysis)
    below = reachable(functions, uses.used.__getitem__)
    return set(reachable(functions, uses.users.__getitem__)).union(below, *map(uses.suppliers, below))


def cut_down(kept: Collection[Op], symbols: Symbols) -> None:
    """Turns the module's other functions into declarations. A helper op names the symbols that they used, so that
    none of those is removed or has its signature changed."""
    program, shared = symbols.program, Part.of(kept, symbols).shared
    (block,) = program.root.regions[0]
    cut = {op for op in block.ops if op in symbols.inside and op not in kept}
    used = [op for op in block.ops if op in symbols.private and op not in cut and (op in shared or symbols.escapes(op))]
    for function in cut:
        function.regions = ([],)
    names = ir.ArrayAttr.get([ir.FlatSymbolRefAttr.get(name_of(symbol)) for symbol in used])
    block.insert(0, [program.make(f"{HELPER_PREFIX}uses", [], {"names": names})])
