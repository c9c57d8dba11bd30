"""The ops whose results are the same in every run of a program."""

from eggfold.ir.analysis.effects import Analysis
from eggfold.ir.analysis.symbols import Symbols
from eggfold.ir.model import Op, Program, inputs_of, walk


def fixed_ops(program: Program) -> set[Op]:
    """Constants, loads of final globals, and what is computed from those alone, with all that is inside it."""
    analysis, fixed = Analysis(Symbols(program)), set[Op]()
    accessed = analysis.symbols.accessed
    for function, written in analysis.still_written().items():
        for op in analysis.symbols.inside[function]:
            if not op.results or op in analysis.callee or op in fixed:
                continue
            if op in accessed:
                is_fixed = not written >> analysis.place[accessed[op]] & 1
            else:
                is_fixed = analysis.of(op).is_pure and all(value.op in fixed for value in inputs_of(op))
            if is_fixed:
                fixed.update(walk(op))
    return fixed
