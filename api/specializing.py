"""Two equal functions can be merged into one, or each be specialized to its callers' constants, but not both."""

from collections.abc import Callable

from eggfold.ir.analysis.symbols import Symbols
from eggfold.ir.model import Op
from eggfold.passes.twins import Families
from eggfold.round import Round, State, Step

Descend = Callable[[Step, set[Op], Families], State]  # the rounds from a start, with these functions never merged


def merged_or_specialized(start: Step, round_: Round, descend: Descend) -> State:
    """Merges first. Where calls to a merged function still differ, tries its family apart, and keeps the cheaper."""

    def keeping_apart(families: list[list[Op]]) -> State:
        return descend(round_.back_to(start.state), {each for family in families for each in family}, Families())

    record, families = round_.tally.record, Families()
    together = descend(start, set(), families)
    if not families.special or record.stop != "saturated":
        return together
    together.snapshot.restore()
    if not (doubtful := families.in_doubt(Symbols(round_.program))):
        return together
    apart = keeping_apart(doubtful)
    better = [family for family in doubtful if apart.cost_of(family) < together.cost_of(family)]
    if len(better) in (0, len(doubtful)) or record.stop != "saturated":
        return min(together, apart)
    return min(together, apart, keeping_apart(better))
