"""While we optimize, embedded operands are operands like any other, and each loop keeps its preheader."""

from collections.abc import Iterator
from contextlib import contextmanager

from iree.compiler import ir

from eggfold.dialects.neura.operands import body_of, close_operands, kernels, open_operands
from eggfold.ir.analysis.cfg import Cfg
from eggfold.ir.model import Op, Program

PREHEADER = "eggfold.preheader"


@contextmanager
def opened(program: Program) -> Iterator[None]:
    open_operands(program)
    # Neura gates a value twice if a conditional branch enters a loop directly. So mark each jump into a loop, since
    # straightening keeps a jump that has an attribute.
    for jump in (jump for function in kernels(program) for jump in loop_entries(Cfg(function.regions[0]))):
        jump.set(PREHEADER, ir.UnitAttr.get())
    yield
    for op in (op for function in kernels(program) for op in body_of(function) if PREHEADER in op.attributes):
        op.drop([PREHEADER])
    close_operands(program)


def loop_entries(cfg: Cfg) -> Iterator[Op]:
    for header in filter(cfg.latches, cfg.order):
        ends = (block.ops[-1] for block, _ in cfg.incoming[header] if block not in cfg.latches(header))
        yield from (end for end in ends if end.name == "neura.br")
