"""The functions of lists and types that any rule may call. Each gives None where it has no answer."""

import math
from typing import Any

from eggfold.rules.language.registry import function
from eggfold.tensor.operations import result_type
from eggfold.tensor.types import FLOAT_FORMATS, Dense, Ints, Tensor, element_of

Items = tuple[Any, ...]
MAX_LENGTH = 1 << 16


@function
def length(items: Items) -> int | None:
    return len(items) if isinstance(items, tuple) else None


@function
def item(items: Items, index: int) -> Any:
    return items[index] if 0 <= index < (length(items) or 0) else None


@function
def inverse(permutation: Ints) -> Ints | None:
    if not isinstance(permutation, tuple) or set(permutation) != set(range(len(permutation))):
        return None
    return tuple(map(permutation.index, range(len(permutation))))


@function
def compose(items: Items, indices: Ints) -> Items | None:
    return tuple(items[index] for index in indices) if all(0 <= index < len(items) for index in indices) else None


@function
def remove(items: Items, indices: Ints | int) -> Items | None:
    gone = {indices} if isinstance(indices, int) else set(indices)
    return tuple(each for i, each in enumerate(items) if i not in gone) if gone <= set(range(len(items))) else None


@function
def without(items: Items, others: Items) -> Items:
    return tuple(each for each in items if each not in others)


@function
def replace(items: Items, index: int, new: Any) -> Items | None:
    return (*items[:index], new, *items[index + 1 :]) if 0 <= index < len(items) else None


@function
def append(*lists: Any) -> Items:
    return tuple(each for items in lists for each in (items if isinstance(items, tuple) else (items,)))


@function
def range_(*bounds: int) -> Ints | None:
    return tuple(range(*bounds)) if len(range(*bounds)[: MAX_LENGTH + 1]) <= MAX_LENGTH else None


@function
def repeat(each: Any, count: int) -> Items | None:
    return (each,) * count if 0 <= count <= MAX_LENGTH else None


@function
def position(items: Items, sought: Any) -> int | Ints | None:
    """The index of `sought` in `items` or, if `sought` is a list, the index of each of its items."""
    if isinstance(sought, tuple):
        return tuple(map(items.index, sought)) if set(sought) <= set(items) else None
    return items.index(sought) if sought in items else None


@function
def contains(items: Items, sought: Any) -> bool:
    return position(items, sought) is not None


@function
def every(items: Items, sought: Any) -> bool:
    return all(each == sought for each in items)


@function
def sorted_(items: Ints) -> Ints:
    return tuple(sorted(items))


@function
def reversed_(items: Items) -> Items:
    return items[::-1]


@function
def sum_(items: Ints) -> int:
    return sum(items)


@function
def product(items: Ints) -> int:
    return math.prod(items)


@function
def type_of(constant: Dense) -> Tensor:
    return constant.type


@function
def element(type_: Tensor | str) -> str:
    return type_.element if isinstance(type_, Tensor) else type_


@function
def shape(type_: Tensor | str) -> Ints | None:
    return type_.shape if isinstance(type_, Tensor) else () if scalar(type_) else None


@function
def rank(type_: Tensor | str) -> int | None:
    return None if (sizes := shape(type_)) is None else len(sizes)


@function
def dim(type_: Tensor | str, index: int) -> Any:
    return item(shape(type_) or (), index)


@function
def with_shape(type_: Tensor | str, sizes: Ints) -> Tensor | None:
    return Tensor(sizes, element(type_)) if scalar(element(type_)) and min(sizes, default=0) >= -1 else None


@function
def with_element(type_: Tensor | str, other: Tensor | str) -> Tensor | str | None:
    return with_shape(other, type_.shape) if isinstance(type_, Tensor) else element(other) if scalar(type_) else None


@function
def scalar(type_: Tensor | str) -> bool:
    return isinstance(type_, str) and not type_.startswith(("tensor<", "vector<"))


@function
def static(type_: Tensor | str) -> bool:
    return isinstance(type_, Tensor) and type_.is_static and bool(type_.kind)


@function
def kind(type_: Tensor | str) -> str | None:
    return element_of(element(type_)).kind or None


@function
def integral(type_: Tensor | str) -> bool:
    """Whether the type's elements are signed, unsigned or boolean."""
    return kind(type_) not in (None, "float")


@function
def width(type_: Tensor | str) -> int | None:
    text = element(type_)
    if isinstance(type_, Tensor) and not type_.is_static:
        return None
    return 64 if text == "index" else int(text[1:]) if text[0] == "i" else element_of(text).width or None


@function
def integer(type_: Tensor | str) -> bool:
    return element(type_)[0] == "i" and bool(width(type_))


@function
def sized(type_: Tensor | str) -> bool:
    return integer(type_) and element(type_) != "index"


@function
def least(type_: Tensor | str) -> int | None:
    return -1 << bits - 1 if integer(type_) and (bits := width(type_) or 0) <= 64 else None


@function
def float_(type_: Tensor | str) -> bool:
    return kind(type_) == "float" and bool(width(type_))


@function
def precision(type_: Tensor | str) -> int | None:
    return FLOAT_FORMATS[element(type_)][1] if float_(type_) else None


@function
def infer_as(stated: Tensor | str | None, op: str, *fields: Any) -> Tensor | None:
    """The type of a valid op on static tensors. The fields are its operands' types, then its attributes."""
    return result_type(op, stated, *fields)


@function
def infer(op: str, *fields: Any) -> Tensor | None:
    return infer_as(None, op, *fields)


@function
def reassociable(type_: Tensor | str) -> bool:
    """Whether ops on this type may be regrouped under fast math. Without that, a rule asks `integral` in its place."""
    return kind(type_) is not None
