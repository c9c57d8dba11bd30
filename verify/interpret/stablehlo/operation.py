"""One op as its kernel sees it: attributes as plain values, and the types of its results."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from eggfold.ir.model import Op
from eggfold.verify.interpret.arithmetic import Arithmetic
from eggfold.verify.interpret.constants import tensor_constant
from eggfold.verify.interpret.tensors import Array, Element, Tensor

# Attributes that the kernels read. A precision is compared as leeway: see accuracy.py.
MODELLED = frozenset(
    """
    permutation broadcast_dimensions broadcast_sizes dimension dimensions iota_dimension start_indices limit_indices
    strides slice_sizes edge_padding_low edge_padding_high interior_padding comparison_direction compare_type
    dot_dimension_numbers dimension_numbers scatter_dimension_numbers precision_config window_dimensions window_strides
    base_dilations window_dilations padding lhs_dilation rhs_dilation window_reversal feature_group_count
    batch_group_count
    """.split()  # noqa: SIM905
)


class Attributes(dict[str, Any]):
    """The fields of a structured attribute stand beside the others. What is left out is an empty list."""

    def __missing__(self, name: str) -> list[int]:
        return []


@dataclass(frozen=True, slots=True)
class Operation:
    name: str  # without the dialect
    attributes: Attributes
    shape: tuple[int, ...]  # of the first result, with -1 where it is dynamic
    element: Element
    arithmetic: Arithmetic
    body: Callable[[Sequence[Tensor]], Sequence[Tensor]]  # the region, on all elements at once
    adds: bool  # the region is the sum of its two arguments

    def computed(self, array: Array, operands: Sequence[Tensor]) -> Array:
        return self.arithmetic.result(array, self.element, operands)


Kernel = Callable[..., Array | list[Array]]  # takes the `Operation` and the operands


def integers(text: str) -> list[int]:
    return [int({"true": "1", "false": "0"}.get(word, word)) for word in re.findall(r"-?\d+|true|false", text)]


def attributes_of(op: Op) -> Attributes:
    found = Attributes()
    for name in op.attributes.keys() & MODELLED:
        text = str(op.attributes[name])
        if text.startswith("array<"):
            found[name] = integers(text.partition(":")[2])
        elif text.startswith("dense<"):
            found[name] = tensor_constant(op.attributes[name], str(op.attributes[name].type)).array.tolist()
        elif text[0].isdigit():
            found[name] = integers(text)[0]
        elif text.startswith("#stablehlo.conv<"):
            found[name] = [layout.split(", ") for layout in re.findall(r"\[(.*?)\]", text)]
        elif text.startswith("#stablehlo."):
            fields = re.findall(r"(\w+) = (\[.*?\]|\d+)", text)
            found |= {key: integers(value) if value[0] == "[" else int(value) for key, value in fields}
        else:
            found[name] = re.findall(r"\w+", text)[-1:]
    return found
