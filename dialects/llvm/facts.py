"""The indices of address arithmetic."""

from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.encode.phis import Phis
from eggfold.engine.encode.pure import PureOps
from eggfold.ir.schema import Indexing


def describe(encoding: Encoding, phis: Phis, pure: PureOps) -> None:
    fact, handle = encoding.terms.fact, encoding.handle
    for op in encoding.pure:
        if type(role := op.traits.role) is Indexing:
            number, (base, *indices) = encoding.number(op), op.operands
            for position, index in enumerate(indices, 1):
                if not index.type.element:
                    fact("Indexes", number, position, handle(index), 1 << role.bits - 1)
            if op.results[0].type is base.type:
                listed = any(op.attributes[role.indices])
                fact("Offsets", handle(op.results[0]), handle(base), int(listed))
