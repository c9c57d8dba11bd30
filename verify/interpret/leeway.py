"""How far from exact an op on floats is allowed to be. The interpreter takes none of it, but a back end may.

A run notes the leeway of each op that it passes, under what the op computes. AFTER may have none that BEFORE lacks.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field

from eggfold.ir.model import Op


@dataclass(slots=True)
class Leeway:
    least: dict[Hashable, tuple[frozenset[str], Op]] = field(default_factory=dict)  # what all such ops have
    anywhere: set[str] = field(default_factory=set)

    def note(self, computation: Hashable, kinds: frozenset[str], op: Op) -> None:
        self.anywhere |= kinds
        known = self.least.get(computation)
        self.least[computation] = (kinds & known[0] if known else kinds), op

    def beyond(self, other: "Leeway") -> tuple[str, Op] | None:
        """A kind that the other run did not allow for the same computation or, if it made none such, for any."""
        for computation, (kinds, op) in self.least.items() if self.anywhere else ():
            if gained := kinds - (other.least[computation][0] if computation in other.least else other.anywhere):
                return min(gained), op
        return None
