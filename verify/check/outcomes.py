"""What can be seen of one call, and in words how two calls differ."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from eggfold.verify.interpret.tensors import Tensor
from eggfold.verify.interpret.values import Aborted, Datum, OutOfSteps, Stop, refines

SHOWN = 400  # characters of one value


@dataclass(slots=True)
class Outcome:
    """All that can be seen of one call."""

    results: list[Datum] = field(default_factory=list)
    trace: list[Datum] = field(default_factory=list)
    memory: dict[str, Datum] = field(default_factory=dict)
    stop: Stop | None = None
    steps: int = 0

    @property
    def seen(self) -> list[Datum]:
        return [self.results, self.trace, self.memory]


def contrast_of(old: Outcome, new: Outcome) -> tuple[str, str] | None:
    """The first thing that the two calls do differently."""
    for position, (one, other) in enumerate(zip(old.trace, new.trace, strict=False), 1):
        if not refines(one, other):
            return effect(position, one), effect(position, other)
    if type(old.stop) is not type(new.stop):
        return ending(old), ending(new)
    if len(old.trace) != len(new.trace):
        shared = min(len(old.trace), len(new.trace))
        first, second = (
            effect(shared + 1, each.trace[shared]) if each.trace[shared:] else "has no further effect"
            for each in (old, new)
        )
        return first, second
    if not refines(old.results, new.results):
        return element_contrast(old.results, new.results) or (ending(old), ending(new))
    for label, contents in old.memory.items():
        if not refines(contents, new.memory.get(label, contents)):
            return f"leaves {label} = {brief(contents)}", f"leaves {label} = {brief(new.memory[label])}"
    return None


def element_contrast(old: Sequence[Datum], new: Sequence[Datum]) -> tuple[str, str] | None:
    """The first element in which two tensors differ."""
    for position, (one, other) in enumerate(zip(old, new, strict=False)):
        if isinstance(one, Tensor) and isinstance(other, Tensor) and one.shape == other.shape and one != other:
            index = np.argwhere(one.unlike(other))[0].tolist()
            first, second = (each.show_at(index) for each in (one, other))
            where = f"at {index} of result {position}"
            return f"returns {first} {where}", f"returns {second} {where}"
    return None


def brief(value: Datum) -> str:
    text = repr(value).replace("'", "")
    return text if len(text) <= SHOWN else text[:SHOWN] + "..."


def effect(position: int, event: Datum) -> str:
    label, operands, memory = event
    return f"has as effect {position}: {label} on {brief(operands)}" + (f", with {brief(memory)}" if memory else "")


def ending(outcome: Outcome) -> str:
    match outcome.stop:
        case None:
            return f"returns {brief(outcome.results)}"
        case OutOfSteps():
            return "runs out of steps"
        case Aborted():
            return "aborts"
    return f"has undefined behaviour: {outcome.stop}"
