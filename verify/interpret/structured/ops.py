"""From an op to its step."""

import math

from eggfold.ir.model import Op
from eggfold.verify.interpret.elementwise import lanewise
from eggfold.verify.interpret.machine import Frame, Machine, Step, types_of
from eggfold.verify.interpret.operands import MOST_ELEMENTS, Compiler, parts_of
from eggfold.verify.interpret.structured import affine, linalg, parallel, tensor, transfers, vector, views
from eggfold.verify.interpret.values import Unsupported

OPS = affine.OPS | views.OPS | tensor.OPS | linalg.OPS | vector.OPS | transfers.OPS
REGION_OPS = affine.REGION_OPS | parallel.REGION_OPS | tensor.REGION_OPS | vector.REGION_OPS
# The attributes that these ops follow, or that their regions repeat, or that change nothing that can be seen.
MODELLED = frozenset(
    """
    map condition step steps lowerBoundMap upperBoundMap lowerBoundsMap upperBoundsMap lowerBoundsGroups
    upperBoundsGroups reductions static_basis disjoint staticLowerBound staticUpperBound staticStep mapping
    static_offsets static_sizes static_strides reassociation static_output_shape permutation kind dim static_low
    static_high nofold inner_dims_pos outer_dims_perm static_inner_tiles read_only restrict writable memory_space
    indexing_maps iterator_types dimensions strides dilations cast doc library_call static_position mask offsets sizes
    mask_dim_sizes reduction_dims permutation_map in_bounds isWrite localityHint isDataCache
    """.split()  # noqa: SIM905
)


def step_for(op: Op, compiler: Compiler) -> Step | None:
    is_structured = op.dialect == "linalg" and bool(op.regions)
    if not (is_structured or op.name in OPS or op.name in REGION_OPS or (step := lanewise(op))):
        return None
    for type_ in types_of((*op.operands, *op.results)):
        parts = parts_of(type_)
        if not parts and type_.startswith(("tensor", "memref", "vector")):
            raise Unsupported(f"a {type_}")
        if parts and not type_.startswith("memref") and abs(math.prod(parts[0])) > MOST_ELEMENTS:
            raise Unsupported("this much work on tensors")
    if is_structured:
        return guarded(op, linalg.structured(op, compiler))
    if op.name in REGION_OPS:
        return guarded(op, REGION_OPS[op.name](op, compiler))
    return guarded(op, OPS[op.name](op)) if op.name in OPS else step


def guarded(op: Op, step: Step) -> Step:
    """Nothing has verified a foreign module, so its ranks and counts may not fit."""

    def run(machine: Machine, frame: Frame) -> None:
        try:
            step(machine, frame)
        except (LookupError, ValueError, TypeError, StopIteration) as error:
            raise Unsupported("these operands or attributes", op) from error

    return run
