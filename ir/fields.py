"""The part of a dialect table that declares an op to the rule language."""

from pydantic import NonNegativeInt

from eggfold.ir.files import Entry


class Fields(Entry):
    operands: NonNegativeInt | None = None
    attributes: list[str] = []
    defaults: dict[str, str] = {}
    names: dict[str, list[str]] = {}
    model: str | None = None
