"""The structured ops of `linalg`, on tensors and buffers. Each runs its own region over its own indexing maps."""

import math
from functools import cache

from iree.compiler import ir
from iree.compiler._mlir_libs._mlirDialectsLinalg import get_indexing_maps  # its public home takes 0.4 s to import

from eggfold.ir.io.text import new_context
from eggfold.ir.model import Op
from eggfold.verify.interpret.elementwise import note_order
from eggfold.verify.interpret.machine import Frame, Machine, Step, types_of
from eggfold.verify.interpret.memory import clash, position, touch
from eggfold.verify.interpret.operands import (
    Compiler,
    Ops,
    closed,
    element_in,
    numbers,
    opened,
    points,
    shape_in,
    spend,
    step_with_frame,
)
from eggfold.verify.interpret.structured.maps import Map, extents, maps_in, projection
from eggfold.verify.interpret.values import Datum, Undefined, Unsupported, View

MOST_STEPS = 50_000  # of one op with static sizes
ELEMENTWISE = frozenset(
    """
    map fill copy elementwise add sub mul div div_unsigned max min powf select abs ceil floor negf exp log reciprocal
    round sqrt rsqrt square tanh erf
    """.split()  # noqa: SIM905
)


@cache
def named_maps(name: str, attributes: str, ins: tuple[str, ...], outs: tuple[str, ...]) -> list[Map]:
    """Only MLIR knows the maps of most named ops. It is asked about a copy, as a foreign op has no interfaces."""
    names = [f"%{at}" for at in range(len(ins) + len(outs))]
    results = f"-> {', '.join(outs)}" * outs[0].startswith("tensor")
    text = f"""{", ".join(names)} = builtin.unrealized_conversion_cast to {", ".join(ins + outs)}
        {name} {{{attributes}}} ins({", ".join(names[: len(ins)])} : {", ".join(ins)})
        outs({", ".join(names[len(ins) :])} : {", ".join(outs)}) {results}"""
    try:
        module = ir.Module.parse(text, new_context(allow_unregistered=False, foreign=False))
    except ir.MLIRError:
        raise Unsupported from None
    return maps_in(str(get_indexing_maps(module.body.operations[1])))


def indexing_maps(op: Op, outputs: int) -> list[Map]:
    name, types = op.name.partition(".")[2], tuple(types_of(op.operands))
    ranks = [len(shape_in(type_)) for type_ in types]
    rank = max(ranks)
    if "indexing_maps" in op.attributes:
        return maps_in(str(op.attributes["indexing_maps"]))
    if name in ELEMENTWISE:
        return [projection(rank, range(each)) for each in ranks]
    if name == "transpose":
        return [projection(rank, range(rank)), projection(rank, numbers(op, "permutation"))]
    if name in ("broadcast", "reduce"):
        kept = [axis for axis in range(rank) if axis not in numbers(op, "dimensions")]
        return [projection(rank, range(rank) if each == rank else kept) for each in ranks]
    attributes = ", ".join(f"{key} = {op.attributes[key]}" for key in ("strides", "dilations") if key in op.attributes)
    return named_maps(op.name, attributes, types[:-outputs], types[-outputs:])


def structured(op: Op, compiler: Compiler) -> Step:
    ((block,),), types = op.regions, types_of(op.operands)
    outputs = len(block.ops[-1].operands)
    maps, body, first_output = indexing_maps(op, outputs), compiler.region([block]), len(types) - outputs
    static = {
        axis: size
        for each, type_ in zip(maps, types, strict=True)
        for axis, size in zip(each.plain, shape_in(type_), strict=True)
    }
    if abs(math.prod(size for axis, size in static.items() if axis is not None)) * len(block.ops) > MOST_STEPS:
        raise Unsupported("this much work on tensors")
    rounds = any(each.name in ("arith.addf", "arith.subf", "arith.mulf", "math.fma") for each in block.ops)
    element_types = [element_in(type_) for type_ in types[first_output:]]

    def run(machine: Machine, frame: Frame, *operands: Datum) -> list[Datum]:
        views = [opened(machine, *each) for each in zip(operands, types, strict=True)]
        sizes = extents(maps, [view.shape for view in views])
        spend(machine, math.prod(sizes))
        space = list(points(sizes))
        places = [[position(view, each.at(point)) for point in space] for view, each in zip(views, maps, strict=True)]
        forbid_overlap(views, places, first_output)
        cells = [touch(machine, views[at], places[at], writing=at >= first_output) for at in range(len(views))]
        partial_results: list[Datum] = []
        for frame[block], *where in zip(space, *places, strict=True):
            arguments = [each[at] for each, at in zip(cells, where, strict=True)]
            partial_results += (results := body(machine, frame, arguments[: len(block.args)]))
            for each, at, result in zip(cells[first_output:], where[first_output:], results, strict=True):
                each[at] = result
        if rounds and len(set(places[-1])) < len(space):
            note_order(machine, op, partial_results, element_types)
        written = zip(views[first_output:], types[first_output:], strict=True)
        return [closed(machine, view, type_) for view, type_ in written if type_.startswith("tensor")]

    return step_with_frame(op, run)


def forbid_overlap(views: list[View], places: list[list[int]], first_output: int) -> None:
    for output in range(first_output, len(views)):
        for other in range(output):
            if views[other].buffer is views[output].buffer and clash(places[other], places[output]):
                raise Undefined("an output that overlaps another operand")


def index(op: Op) -> Step:
    owner, (dimension,) = op, numbers(op, "dim")
    while owner.parent and owner.parent.dialect != "linalg":
        owner = owner.parent
    return step_with_frame(op, lambda machine, frame: [frame[owner.block][dimension]])


OPS: Ops = {"linalg.index": index}
