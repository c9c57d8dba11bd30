"""The part of a dialect table that declares an op to the rule language."""

from eggfold.ir.entries import Entry, NonNegativeInt


class Fields(Entry):
    operands: NonNegativeInt | None = None
    attributes: list[str] = []
    defaults: dict[str, str] = {}
    names: dict[str, list[str]] = {}
    model: str | None = None
