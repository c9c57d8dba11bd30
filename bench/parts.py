"""Optimize one file, and print as JSON where the seconds went: python bench/parts.py FILE"""

import gc
import json
import os
import sys
from collections import Counter
from contextlib import contextmanager
from importlib import import_module
from time import perf_counter

seconds = Counter()
LIBRARIES = ("importing the libraries", "MLIR: parse and print", "MLIR: one visit to each op", "inside egglog")


@contextmanager
def timed(part):
    start = perf_counter()
    yield
    seconds[part] += perf_counter() - start


def visit(op):
    """The least that any reader in Python must ask of the bindings."""
    blocks = [block for region in op.regions for block in region.blocks]
    inner = [visit(each.operation) for block in blocks for each in block.operations]
    return op.name, list(op.operands), list(op.results), op.attributes.items(), inner


def main(path):
    importing, parsing, visiting, in_egglog = LIBRARIES
    with timed(importing):
        from eggfold.cli.shared import import_mlir_alone

        import_mlir_alone()
        import_module("pydantic.main")
        import_module("pydantic.fields")
    with timed("importing eggfold"):
        from eggfold.engine.egraph import EGraph
        from eggfold.ir.io import reading
        from eggfold.optimizer import optimize_program
        from eggfold.options import Settings
        from eggfold.setup import Setup

        setup = Setup.of(Settings())

    for method in ("execute", "load", "freeze"):
        setattr(EGraph, method, timed(in_egglog)(getattr(EGraph, method)))
    reading.parse = timed(parsing)(reading.parse)
    with timed("reading into records"):
        program = setup.parse(*reading.read_source(path))
    with timed(visiting):
        visited = visit(program.module.operation)
    seconds["reading into records"] -= seconds[parsing] + seconds[visiting]
    with timed("the rest"):
        result = optimize_program(program, setup)
    with timed(parsing):
        result.print()
    seconds.update(result.report.seconds)
    seconds["the rest"] -= sum(result.report.seconds.values())
    seconds["saturate"] -= seconds[in_egglog]
    print(json.dumps(seconds), flush=True)
    os._exit(not visited)  # as the command does, without freeing


if __name__ == "__main__":
    gc.disable()
    main(sys.argv[1])
