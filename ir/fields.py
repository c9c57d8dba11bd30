"""The part of a dialect table that declares an op to the rule language."""

from typing import Annotated, Literal

from eggfold.ir.entries import Checked, Entry, NonNegativeInt

COMBINER = "combiner"  # the field that stands for a region
SET = "set"  # the combiner that gives its second argument


class Syntax(Entry):
    """An attribute of a dialect's own, which holds one of some words, or some named parts."""

    text: Annotated[str, Checked(pattern=r"\{\}")]
    words: list[str] = []
    parts: dict[str, int | list[int]] = {}  # each with what it is when the text leaves it out


Kind = Literal["integer", "list", "array", "matrix", "derived"] | Syntax


IntegerType = Annotated[str, Checked(pattern=r"^([su]?i[1-9]\d{0,3}|index)$")]


class Fields(Entry):
    operands: NonNegativeInt | None = None
    attributes: list[str] = []
    defaults: dict[str, str] = {}
    implied: dict[str, str] = {}  # the function of the first operand's type that gives an attribute's default
    kinds: dict[str, Kind] = {}
    types: dict[str, IntegerType] = {}  # of an integer attribute, or of the items of a list
    names: dict[str, list[str]] = {}
    combiners: list[str] = []
    terminator: str | None = None
    model: str | None = None

    def check(self) -> None:
        if strays := [name for name in (*self.kinds, *self.implied, *self.types) if name not in self.attributes]:
            raise ValueError(f"'{strays[0]}' is not among its attributes")
        if self.combiners and not self.terminator:
            raise ValueError("an op with combiners needs a terminator")

    @property
    def data(self) -> tuple[str, ...]:
        """The fields after the operands."""
        return (*self.attributes, COMBINER) if self.combiners else tuple(self.attributes)

    @property
    def is_derived(self) -> bool:
        """Whether the dialect's `regions` hook computes its fields, from its attributes and its region."""
        return "derived" in self.kinds.values()

    @property
    def untyped(self) -> list[str]:
        """The attributes of integers whose type only an op of the program can tell."""
        numeric = (name for name in self.attributes if self.kinds.get(name, "integer") in ("integer", "list"))
        return [name for name in numeric if name not in self.types]

    @property
    def optional(self) -> list[str]:
        return [name for name in self.attributes if name in self.defaults or name in self.implied]
