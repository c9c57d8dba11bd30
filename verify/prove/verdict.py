"""What can be said of a rule, and of one case of it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Kind = Literal["proved", "tested", "argued", "refuted", "unchecked"]
WORST_FIRST: tuple[Kind, ...] = ("refuted", "unchecked", "tested", "proved")


@dataclass(frozen=True, slots=True)
class RuleVerdict:
    kind: Kind
    detail: str


class Unmodelled(Exception):
    """The rule says something that we cannot give a meaning to."""


class Vacuous(Unmodelled):
    def __init__(self) -> None:
        super().__init__("no types and values that were tried meet its conditions")


class Finding(NamedTuple):
    """`holds` is None where nothing could be shown either way."""

    holds: bool | None
    counterexample: str = ""
