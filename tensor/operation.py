"""The record that declares a tensor op. Rules, constant folding, the cost, the prover and `explain` all read it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from eggfold.ir.fields import Fields, Kind
from eggfold.ir.model import Type
from eggfold.ir.work import Work, bytes_of, elements_of
from eggfold.tensor.notation import Phrase
from eggfold.tensor.types import Array, Tensor

# It has no effect and is defined on all operands of its shapes, so it may run where the program did not run it.
SPECULATABLE = ("speculatable",)
# It has no effect, but may assume something of its operands, such as that indices are sorted.
PURE = ("pure",)
LARGE_COLUMN = 1 << 15  # elements


class OpView(NamedTuple):
    """One use of an op, in a program or an e-graph. Its types may be dynamic, or no tensors at all."""

    operands: Sequence[Type]
    results: Sequence[Type]
    field: Callable[[str], Any]  # gives the attribute of that name as rules see it: a number, a tuple or a string

    @property
    def result(self) -> Type:
        return self.results[0]

    @property
    def bytes(self) -> int:
        """The size of all its operands and results."""
        return bytes_of(*self.operands, *self.results)


def is_column(type_: Type) -> bool:
    """Whether the type is large and has a last axis of 1, on which XLA's library for reductions does not vectorize."""
    return type_.shape[-1:] == (1,) and elements_of(type_) >= LARGE_COLUMN


def per_element(flops: int, serial: int = 0) -> Callable[[OpView], Work]:
    """The work of an op that takes so many flops for each element of its result, and fuses with its neighbours.

    `serial` counts the steps of the library function that a CPU calls for each float, where it has no vector form.
    """

    def work(op: OpView) -> Work:
        elements = elements_of(op.result)
        steps = (serial + is_column(op.result)) * op.result.is_float
        return Work(flops * elements, op.bytes, fuses=True, serial_flops=steps * elements)

    return work


class Operation(NamedTuple):
    """All that eggfold knows of one tensor op. Only the name is required: an op with no evaluation is never folded."""

    name: str
    fields: Fields | None = None
    """The operands and attributes that a rule writes after the op's type."""
    traits: tuple[str, ...] = ()
    """The lists of a dialect table that the op is in, such as `speculatable` and `commutative`."""
    result: Callable[..., Tensor | None] | None = None
    """`result(stated, *operand_types, *attributes)` gives the result type, or None if the op is invalid.
    All types are static. `stated` is the result type that a rule or a program wrote, or None if it wrote none."""
    evaluate: Callable[..., Array] | None = None
    """`evaluate(arithmetic, result_type, *operands, *attributes)` gives the elements of a valid op's result."""
    work: Callable[[OpView], Work] = per_element(1)
    """What running it takes, on a back end that fuses elementwise ops and stores tensors in row-major order."""
    notation: Callable[..., Phrase | None] | None = None
    """`notation(view, *operand_phrases)` writes it as NumPy code. With none, it is written as a call of its name."""
    infers: bool = True
    """Whether `result` can find the type when none is stated."""
    copies: int | None = 0
    """If each element of the result is a copy of one of the first n operands' elements, n. None means all operands."""
    scalars: Mapping[str, str] = {}
    """Of an elementwise op: for each kind of element that it takes, the scalar op that it applies."""

    @property
    def elementwise(self) -> bool:
        return bool(self.scalars)


def fields(operands: int | None, defaults: Mapping[str, str] = {}, /, **attributes: Kind | None) -> Fields:
    """`operands` is None if their number varies. Attributes go in alphabetical order, each with its kind or None.

    `defaults` has MLIR's text for each attribute that may be left out, or "" if it then has no value.
    """
    kinds = {name: kind for name, kind in attributes.items() if kind}
    return Fields(operands=operands, attributes=list(attributes), kinds=kinds, defaults=dict(defaults))
