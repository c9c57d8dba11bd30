"""While we optimize, embedded operands are operands like any other."""

from collections.abc import Iterator
from contextlib import contextmanager

from eggfold.dialects.neura.operands import close_operands, open_operands
from eggfold.ir.model import Program


@contextmanager
def opened(program: Program) -> Iterator[None]:
    open_operands(program)
    yield
    close_operands(program)
