"""`eggfold.jax.jit` beside `jax.jit`, on one core: python bench/jax_jit.py [shared|more|constants]... [-k NAME]...

`shared` has the programs of ../shared/tensor, and `more` those of tensor_programs.py. `constants` has products of
closed-over weights, which XLA's constant folder is slow to multiply: read their first calls.
"""

import os
import statistics
import time
from functools import partial

import click
import jax
import jax.numpy as jnp
from jax._src.lax.linalg import initialize_lapack
from jax.extend.core import Primitive
from jax.interpreters import mlir
from jaxlib.mlir.dialects import func
from measure import SHARED, heading, row

import eggfold.jax
from eggfold.options import Settings
from eggfold.setup import Setup
from eggfold.units import duration
from eggfold.verify.measure.backends import describe
from eggfold.verify.measure.programs import DTYPES, seeded_inputs, signature
from eggfold.verify.measure.timing import error, fastest_times

JITS = {
    "exact": eggfold.jax.jit,
    "`fast_math`": partial(eggfold.jax.jit, fast_math=True),
    "and `measure`": partial(eggfold.jax.jit, fast_math=True, measure=True),
}
SECONDS = 8  # of timing, for each program


def as_function(text):
    """A JAX function that lowers to this module, and arguments for it."""
    program = Setup.of(Settings(allow_unregistered_dialect=True)).parse(text, "")
    main = next(op for op in program.root.regions[0][0].ops if op.attributes["sym_name"].value == "main")
    types = [value.type for value in main.regions[0][0].ops[-1].operands]

    def lowering(context, *operands):
        name = mlir.merge_mlir_modules(context.module_context.module, "program", mlir.ir.Module.parse(text))
        return func.CallOp([mlir.ir.Type.parse(each.text) for each in types], name, operands).results

    primitive = Primitive("program")
    primitive.multiple_results = True
    primitive.def_abstract_eval(
        lambda *_: [jax.core.ShapedArray(each.shape, jnp.dtype(DTYPES[each.scalar.text])) for each in types]
    )
    mlir.register_lowering(primitive, lowering, cacheable=False)
    initialize_lapack()
    return lambda *operands: primitive.bind(*operands), seeded_inputs(signature(program)[1])


def shared():
    for path in sorted(SHARED.glob("tensor/programs/*.mlir")):
        function, arguments = as_function(path.read_text())
        yield path.stem, lambda jit, function=function: jit(function), arguments


def more():
    from tensor_programs import PROGRAMS, text_of

    for name, (function, _) in PROGRAMS.items():
        yield name, lambda jit, function=function: jit(function), as_function(text_of(name))[1]


def constants():
    for dtype in ("float32", "bfloat16"):
        given, a, b = (jax.random.normal(jax.random.key(n), (m, 512), dtype) for n, m in enumerate((4, 512, 512)))
        for name, second in (("two_weights", b), ("tied_weights", a)):
            yield f"{name}_{dtype}", lambda jit, a=a, second=second: jit(lambda x: (x @ a) @ second.T), [given]


def compare(name, decorate, arguments):
    """Prints a row, and returns its speedups."""
    calls, waits, results, arguments = [], [], [], jax.device_put(arguments)
    for jit in (jax.jit, *JITS.values()):
        jax.clear_caches()  # so that each pays for its own tracing
        start, function = time.perf_counter(), decorate(jit)
        results.append(jax.block_until_ready(function(*arguments)))
        waits.append(time.perf_counter() - start)
        calls.append(lambda function=function: jax.block_until_ready(function(*arguments)))
    for call in calls:
        call()
    given, *times = fastest_times(calls, SECONDS)
    expected, *actual = ([jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(each)])] for each in results)
    worst, speedups = max(error(expected, each) for each in actual), [given / each for each in times]
    first = " / ".join(f"{wait:.1f}" for wait in waits)
    row(name, duration(given), *(f"{each:.2f}" for each in speedups), f"{worst:.0e}", first)
    return speedups


def main(sections):
    @click.command()
    @click.argument("chosen", nargs=-1, type=click.Choice(list(sections)))
    @click.option("-k", "names", multiple=True, help="Only this program.")
    def command(chosen, names):
        print(describe("xla"))
        heading("program", "`jax.jit`", *JITS, "error", "first calls, s")
        cases = (case for section in chosen or sections for case in sections[section]())
        found = [compare(*case) for case in cases if not names or case[0] in names]
        for summary in (min, statistics.median, statistics.geometric_mean):
            row(summary.__name__, "", *(f"{summary(column):.2f}" for column in zip(*found, strict=True)), "", "")

    command()


os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # before XLA counts the cores
jax.config.update("jax_cpu_enable_async_dispatch", False)

if __name__ == "__main__":
    main({"shared": shared, "more": more, "constants": constants})
