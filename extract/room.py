"""The memory that a result may need, beside what its input needs."""

import math
from collections.abc import Collection

from eggfold.extract.cost import CostModel
from eggfold.extract.memory import constant_bytes, peak_memory, widened_bytes
from eggfold.ir.model import Op, Program, walk

SHRINKING = 4  # how much smaller each cap is than the one before
CAPS = 4  # that are tried between having none and allowing nothing


class Room:
    """Keeps a result's peak memory within the cost file's bound. A peak is no sum over ops, so no extractor can price
    it: a result over the bound is extracted again, with a falling cap on the size of new tensors."""

    def __init__(self, program: Program, cost: CostModel, *, is_bounded: bool) -> None:
        self.program, self.cap, self.new = program, math.inf, set[Op]()
        self.is_bounded, self.bound, self.caps = is_bounded, math.inf, list[float]()
        if is_bounded:
            spare = cost.file.memory.spare(peak := peak_memory(program))
            self.bound = peak + spare + self.beside_the_peak()
            self.caps = [spare / SHRINKING**step for step in range(CAPS)]
        self.caps += [0]

    def admits(self, old: Collection[Op]) -> bool:
        """Whether the program fits, now that a round has replaced some of the `old` ops."""
        if not self.is_bounded:
            return True
        self.new |= set(walk(self.program.root)).difference(old)
        return peak_memory(self.program, self.new) + self.beside_the_peak() <= self.bound

    def beside_the_peak(self) -> int:
        """The bytes of constants and widened copies. They count before and after, but do not raise the spare room, as
        a back end may never allocate them."""
        return constant_bytes(self.program) + widened_bytes(self.program)

    def tighten(self) -> bool:
        """Lowers the cap on the size of new tensors by a step. False if it was already zero."""
        if not self.caps:
            return False
        self.cap = self.caps.pop(0)
        return True
