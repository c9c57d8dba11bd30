"""While the tensor algebra runs, JAX's solves and factorizations are the terms of tensor/solves.py."""

from collections.abc import Iterator
from contextlib import contextmanager

from eggfold.dialects.lapack.reading import Reader
from eggfold.dialects.lapack.writing import Writer
from eggfold.ir.editing.edits import drop_unused_symbols
from eggfold.ir.editing.snapshot import Snapshot
from eggfold.ir.model import Op, Program, Value, walk

SOURCES = ("stablehlo.custom_call", "stablehlo.cholesky", "stablehlo.triangular_solve")


@contextmanager
def opened(program: Program) -> Iterator[None]:
    """If no op changes meanwhile, the program is put back as it was written."""
    if not any(map(program.examples.get, SOURCES)):
        yield
        return
    given, reader = Snapshot(program.root), Reader(program)
    if not reader.read():
        yield
        return
    program.examples |= {op.name: op for op in reader.terms}
    drop_unused_symbols(program)
    before = operands_of(program)
    yield
    if operands_of(program) == before:
        given.restore()
    else:
        Writer(program, reader.loops, calls=bool(reader.calls), states_sharding=reader.states_sharding).write()


def operands_of(program: Program) -> dict[Op, list[Value]]:
    return {op: list(op.operands) for op in walk(program.root)}
