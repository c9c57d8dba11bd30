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
            if op.results[0].type is base.type and {*op.attributes[role.indices]} <= {0, role.dynamic}:
                offsets = [*map(handle, indices)] or [encoding.constants.number(encoding.program.types.parse("i64"), 0)]
                addresses = [handle(base), *(encoding.terms.leaf() for _ in offsets[1:]), handle(op.results[0])]
                for before, after, offset in zip(addresses, addresses[1:], offsets, strict=False):
                    fact("Offsets", after, before, offset)
