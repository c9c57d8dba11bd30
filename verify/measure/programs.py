"""Modules of one signature, run beside each other on seeded inputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from eggfold.ir.analysis.symbols import name_of, naming
from eggfold.ir.io.reading import parse_program
from eggfold.ir.model import Op, Program, Type
from eggfold.ir.schema import Function
from eggfold.ir.tables import load_tables
from eggfold.verify.measure.backends import Backend, Call, CannotRun, compile_for
from eggfold.verify.measure.timing import Clock, error, fastest_times

DTYPES = {
    **{f"i{width}": f"int{width}" for width in (8, 16, 32, 64)},
    **{f"ui{width}": f"uint{width}" for width in (8, 16, 32, 64)},
    **{f"f{width}": f"float{width}" for width in (16, 32, 64)},
    **{f"complex<f{width}>": f"complex{2 * width}" for width in (32, 64)},
    "bf16": "bfloat16",  # NumPy learns this name from the back ends' own `ml_dtypes`
    "i1": "bool",
}
MAX_INPUT_ELEMENTS = 1 << 30


@dataclass(frozen=True, slots=True)
class Measurement:
    seconds: float
    error: float  # against the first module


def measure(
    texts: Sequence[str], backend: Backend, seconds: float = math.inf, clock: Clock = perf_counter
) -> list[Measurement]:
    """Calls `@main`, or the only public function. Equal texts are run once. Raises `CannotRun`."""
    program = parse_program(texts[0], "<input>", allow_unregistered=True, foreign=False, tables=load_tables())
    name, types = signature(program)
    check_inputs(types)
    compiled = {text: compile_for(backend, text, name) for text in dict.fromkeys(texts)}
    inputs = seeded_inputs(types)
    # IREE may write a result over an argument, as it does for `outs`. So only each first call is compared.
    calls: list[Call] = [bind([each.copy() for each in inputs]) for bind in compiled.values()]
    expected = calls[0]()
    errors = [error(expected, call() if index else expected) for index, call in enumerate(calls)]
    measured = dict(zip(compiled, map(Measurement, fastest_times(calls, seconds, clock), errors), strict=True))
    return [measured[text] for text in texts]


def signature(program: Program) -> tuple[str, list[Type]]:
    with program.inside():
        function = entry_of(program)
        return name_of(function), [argument.type for argument in function.regions[0][0].args]


def entry_of(program: Program) -> Op:
    functions = (
        op for op in program.root.regions[0][0].ops if isinstance(op.traits.role, Function) and any(op.regions)
    )
    public = {name_of(op): op for op in functions if not naming(op, program).is_private}
    if "main" not in public and len(public) != 1:
        raise CannotRun(f"it has {len(public)} public functions, and none is @main")
    return public.get("main") or public.popitem()[1]


def check_inputs(types: Sequence[Type]) -> None:
    for type_ in types:
        if not type_.text.startswith("tensor<") or type_.scalar.text not in DTYPES or -1 in type_.shape:
            raise CannotRun(f"it takes a {type_.text}, and only tensors of static shape can be made up")
    if sum(math.prod(type_.shape) for type_ in types) > MAX_INPUT_ELEMENTS:
        raise CannotRun(f"its arguments have more than the limit of {MAX_INPUT_ELEMENTS:,} elements")


def seeded_inputs(types: Sequence[Type]) -> list[Any]:
    """Such that most programs stay finite: small indices, positive scales, and matrices that keep a vector's size."""
    random, inputs = np.random.default_rng(0), []
    for type_ in types:
        dtype, shape = np.dtype(DTYPES[type_.scalar.text]), type_.shape
        values: Any
        if dtype.kind in "biu":
            values = random.integers(2 if dtype.kind == "b" else 100, size=shape)
        elif len(shape) < 2:
            values = random.uniform(0.5, 1.5, shape)
        else:
            values = random.standard_normal(shape, np.float32) / math.sqrt(2 * shape[-1] or 1)
        inputs.append(np.asarray(values, dtype))
    return inputs
