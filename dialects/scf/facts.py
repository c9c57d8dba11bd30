"""The bounds of parallel loops, and the regions that run exactly once."""

from eggfold.dialects.scf.bounds import FORALL, PARALLEL, dimensions
from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.encode.phis import Phis
from eggfold.engine.encode.pure import PureOps
from eggfold.ir.model import Op, walk
from eggfold.ir.schema import Call
from eggfold.ir.tables import Effect

EXECUTE, SCOPE = "scf.execute_region", "memref.alloca_scope"
ON_THE_HEAP = ("memref.alloc", "memref.dealloc", "memref.copy")


def describe(encoding: Encoding, phis: Phis, pure: PureOps) -> None:
    if encoding.program.examples.keys().isdisjoint((PARALLEL, FORALL, EXECUTE, SCOPE)):
        return
    for op in (op for op in encoding.ops_in_functions() if op.regions):
        if op.name in (PARALLEL, FORALL):
            index = encoding.program.types.parse("index")
            for position, dimension in enumerate(dimensions(op) if index.width else ()):
                number, handle = encoding.constants.number, encoding.handle
                bounds = [number(index, each) if isinstance(each, int) else handle(each) for each in dimension]
                encoding.count(op, position, *bounds)
        elif not op.attributes and (op.name == EXECUTE or (op.name == SCOPE and not may_use_stack(op))):
            encoding.terms.fact("Encloses", encoding.number(op))


def may_use_stack(scope: Op) -> bool:
    """Whether an op in the scope may allocate on the stack. Calls do not count, as a callee frees its own stack."""
    others = (op for op in walk(scope)[1:] if op.name not in ON_THE_HEAP and not isinstance(op.traits.role, Call))
    return any(op.effect in (Effect.UNIQUE, Effect.UNKNOWN) for op in others)
