"""Reads the indexing maps of a `linalg` op."""

from collections.abc import Sequence

from iree.compiler import ir

from eggfold.rules.linalg.nests import UNIT
from eggfold.tensor.types import Ints, Tensor


def loops_of(maps: ir.ArrayAttr, types: Sequence[Tensor | str]) -> tuple[Ints, tuple[Ints, ...]] | None:
    """The size of each loop, and for each operand the loop of each dimension.

    None unless each index is a loop of its own or the 0 of a dimension of size 1, and all sizes are known.
    """
    if len(maps) != len(types) or not all(isinstance(each, ir.AffineMapAttr) for each in maps):
        return None
    sizes, found = {UNIT: 1}, []
    for map_, type_ in zip((each.value for each in maps), types, strict=True):
        loops = tuple(map(loop_of, map_.results))
        if not (isinstance(type_, Tensor) and type_.is_static and type_.size and type_.rank == len(loops)):
            return None
        for loop, size in zip(loops, type_.shape, strict=True):
            if loop is None or sizes.setdefault(loop, size) != size or (loop != UNIT and loops.count(loop) > 1):
                return None
        found.append(tuple(loop for loop in loops if loop is not None))
    every = range(maps[0].value.n_dims)
    return (tuple(sizes[loop] for loop in every), tuple(found)) if sizes.keys() == {UNIT, *every} else None


def loop_of(index: ir.AffineExpr) -> int | None:
    text = str(index)
    return UNIT if text == "0" else int(text[1:]) if text[0] == "d" and text[1:].isdigit() else None
