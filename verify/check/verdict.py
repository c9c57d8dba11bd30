"""The answer of a check."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

Reach = Literal["proved", "bounded", "tested"]


@dataclass(frozen=True, slots=True)
class Verdict:
    outcome: Literal["same", "different", "unknown"]
    message: str
    vacuous: bool = False  # BEFORE never finished a call, so there was nothing to hold AFTER to
    reach: Reach | None = None  # of "same", once Z3 has had its turn


def different(report: str) -> Verdict:
    return Verdict("different", f"different\n{report}")


def unknown(reason: str, *, vacuous: bool = False) -> Verdict:
    return Verdict("unknown", f"cannot tell: {reason}", vacuous)


def proved(tests: Verdict, bounds: Sequence[str]) -> Verdict:
    if not bounds:
        return replace(tests, message=f"{tests.message}\nproved for all inputs", reach="proved")
    return replace(tests, message=f"{tests.message}\nproved up to a bound: {'; '.join(bounds)}", reach="bounded")


def only_tested(tests: Verdict, obstacle: str) -> Verdict:
    return replace(tests, message=f"{tests.message}\nonly tested: {obstacle}", reach="tested")
