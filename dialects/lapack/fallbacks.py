"""The branches that run only where a factorization which eggfold brought in has failed."""

from eggfold.dialects.lapack.calls import FALLBACK, FRONTEND
from eggfold.ir.model import Block


def is_fallback(block: Block) -> bool:
    return any(FALLBACK in str(op.attributes[FRONTEND]) for op in block.ops if FRONTEND in op.attributes)
