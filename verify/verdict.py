"""The answer of a check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Verdict:
    outcome: Literal["same", "different", "unknown"]
    message: str


def different(report: str) -> Verdict:
    return Verdict("different", f"different\n{report}")


def unknown(reason: str) -> Verdict:
    return Verdict("unknown", f"cannot tell: {reason}")
