"""The answer of a check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Verdict:
    outcome: Literal["same", "different", "unknown"]
    message: str
    vacuous: bool = False  # BEFORE never finished a call, so there was nothing to hold AFTER to


def different(report: str) -> Verdict:
    return Verdict("different", f"different\n{report}")


def unknown(reason: str, *, vacuous: bool = False) -> Verdict:
    return Verdict("unknown", f"cannot tell: {reason}", vacuous)
