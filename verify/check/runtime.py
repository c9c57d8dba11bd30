"""Programs on tensors, run by IREE's compiler and runtime in child processes."""

import importlib.util
import math
import pickle
import random
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, takewhile
from typing import Any

import numpy as np
from iree.compiler.tools.binaries import find_tool

from eggfold.ir import schema
from eggfold.ir.graphs import reachable
from eggfold.ir.io.text import print_module
from eggfold.ir.model import Op, Program, Value, walk
from eggfold.verify.check.arrays import Style
from eggfold.verify.check.inputs import Inputs
from eggfold.verify.check.interface import gained_flag, narrower_float
from eggfold.verify.check.runtime_limits import Limits, limits_of
from eggfold.verify.check.tolerance import typical
from eggfold.verify.check.verdict import Verdict, different, unknown
from eggfold.verify.interpret.constants import constant_value
from eggfold.verify.interpret.opaque import IREE_DIALECTS
from eggfold.verify.interpret.symbols import is_private, symbols_of
from eggfold.verify.interpret.tensors import element_of, unlike
from eggfold.verify.interpret.values import Datum, Unsupported

TIME_LIMIT = 300  # seconds, for each child process
EXAMPLES_PER_SEQUENCE = 25  # a sequence costs far more here than in the interpreter
ROUNDS = 3  # a sequence calls each function this often, so that what one call stores reaches the results of others
SMALL_CONSTANT = 64  # elements; a larger one holds weights, unless they are all equal
EXTENTS = (4, 5, 7, 6, 9, 8)  # of dynamic dimensions
# Few sequences have edge values, since one NaN spreads through a whole model and hides everything else.
STYLES = (Style.GROWING, Style.NORMAL, Style.SHRINKING, Style.EDGES, Style.SPREAD, Style.PICKED)
# Under fast math, by the bytes of a float. The runtime rounds each op, so this is wider than the interpreter's.
TOLERANCES = {2: 2e-2, 4: 1e-4, 8: 1e-5}
TARGET = ("--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=vmvx")
# iree-compile cannot start inside its stream phase, so iree-opt finishes that phase first.
END_OF_STREAM_PHASE = (
    "--iree-stream-cleanup-pipeline",
    "--iree-stream-automatic-reference-counting",
    "--iree-stream-annotate-constant-transient-size",
    "--iree-stream-optimization-pipeline",
    "--iree-stream-cleanup-pipeline",
    "--symbol-dce",
)
DTYPES = {
    **{f"i{width}": f"int{width}" for width in (8, 16, 32, 64)},
    **{f"f{width}": f"float{width}" for width in (16, 32, 64)},
    "i1": "bool",
    "index": "int64",
}

Calls = list[tuple[str, list[Any]]]
Results = list[list[Any] | str]  # of each call; the last may be the text of an error


class Failure(Exception):
    """A child process failed."""


@dataclass(frozen=True, slots=True)
class Parameter:
    element: str
    shape: tuple[int, ...] | None  # None for a scalar


def suits(program: Program) -> bool:
    ops = walk(program.root)
    if not all(map(program.module.context.is_registered_operation, {op.name for op in ops})):
        return False
    values = (value for op in ops for value in (*op.operands, *op.results))
    return any(op.dialect in IREE_DIALECTS for op in ops) or any(v.type.text.startswith("tensor") for v in values)


def check(before: Program, after: Program, *, examples: int, seed: int, fast_math: bool) -> Verdict:
    if importlib.util.find_spec("iree.runtime") is None:
        return unknown(
            "programs on tensors need IREE's runtime; install it with: pip install iree-base-runtime==3.14.0"
        )
    entries, skipped = entries_of(before)
    if not entries:
        return unknown(next(iter(skipped.values()), "BEFORE has no public function to call"))
    rng = random.Random(seed)
    styles = [style for style in STYLES if not (fast_math and style is Style.EDGES)]
    count = math.ceil(examples / EXAMPLES_PER_SEQUENCE)
    inputs, limits = Inputs((), constants_of(before) + constants_of(after), finite=fast_math), limits_of(before)
    sequences = [sequence(entries, rng, styles[n % len(styles)], inputs, limits) for n in range(count)]
    try:
        expected = execute(compile_program(before), sequences)
    except Failure as failure:
        return unknown(f"IREE cannot compile or run BEFORE: {failure}")
    # What BEFORE rejects may be undefined, so AFTER is not asked.
    valid: list[Any] = [list(takewhile(lambda each: is_valid(each, fast_math), results)) for results in expected]
    sequences = [calls[: len(results)] for calls, results in zip(sequences, valid, strict=True)]
    if not any(sequences):
        cause = expected[0][0] if isinstance(expected[0][0], str) else "a float that is not finite"
        return unknown(f"nothing was compared: BEFORE fails on every input, as in: {cause}")
    try:
        actual = execute(compile_program(after), sequences)
    except Failure as failure:
        return unknown(f"IREE runs BEFORE, but cannot compile or run AFTER: {failure}")
    if fast_math:
        actual = [tolerated(*each) for each in zip(sequences, valid, actual, strict=True)]
    if reports := list(filter(None, map(first_difference, sequences, valid, actual))):
        return different(f"{min(reports, key=lambda report: report.count(chr(10)))}\nrepeat with --seed {seed}")
    reached = reached_from({name for calls in sequences for name, _ in calls}, before)
    for name in (name for name in (*entries, *skipped) if name not in reached):
        return unknown(skipped.get(name, f"@{name} was not compared: BEFORE never finished a call of it"))
    if flag := gained_flag(before, after):
        return unknown(flag)
    if fast_math and (narrower := narrower_float(before, after, is_new=True)):
        return unknown(f"AFTER may be less precise than BEFORE, as it computes in {narrower}")
    parameters = [each for entry in entries.values() for each in entry]
    notes = [f"not called directly: {reason}" for reason in skipped.values()]
    if limits.integers and any(each.element[0] == "i" and each.element != "i1" for each in parameters):
        notes.append(f"integers in tensors were 0 to 3 only, because of '{limits.integers}'")
    if limits.sizes and any(sum((each.shape or ()).count(-1) for each in entry) > 1 for entry in entries.values()):
        notes.append(f"the dynamic sizes of a call were all equal, because of '{limits.sizes}'")
    summary = f"no difference found in {sum(map(bool, sequences))} sequences of calls, on IREE's runtime"
    return Verdict("same", "\n".join([summary, *notes]))


def reached_from(names: set[str], program: Program) -> Collection[str]:
    """These functions, and all that they call."""

    def callees(name: str) -> set[str]:
        roles = ((op, op.traits.role) for op in walk(symbols[name]))
        called = {op.attributes[role.callee].value for op, role in roles if isinstance(role, schema.Call)}
        return called & symbols.keys()

    with program.inside():
        symbols = symbols_of(program)
        return reachable(names, callees)


def is_valid(results: list[Any] | str, fast_math: bool) -> bool:
    return not isinstance(results, str) and not (fast_math and any(np.isnan(each).any() for each in results))


def tolerated(calls: Calls, expected: list[list[Any]], actual: Results) -> Results:
    """With each float that is near enough replaced by what was expected. An element may be near 0 by chance, so its
    scale is at least what is typical of that result in all calls of the function."""
    seen: dict[tuple[str, int], list[Any]] = defaultdict(list)
    for (name, _), results in zip(calls, expected, strict=True):
        for position, result in enumerate(results):
            seen[name, position].append(np.asarray(result, float).ravel())
    scales = {key: typical(np.concatenate(arrays)) for key, arrays in seen.items()}

    def near(name: str, position: int, old: Any, new: Any) -> Any:
        one, other = np.asarray(old), np.asarray(new)
        if one.dtype.kind != "f" or (one.shape, one.dtype) != (other.shape, other.dtype):
            return new
        with np.errstate(all="ignore"):
            scale = np.maximum(np.nan_to_num(abs(one.astype(float)), posinf=0), scales[name, position])
            tolerance = TOLERANCES[4 if isinstance(old, float) else one.itemsize] * scale
            return np.where(abs(one - other) <= tolerance, one, other)

    return [
        new if isinstance(new, str) else [near(name, at, *pair) for at, pair in enumerate(zip(old, new, strict=True))]
        for (name, _), old, new in zip(calls, expected, actual, strict=False)
    ]


def entries_of(program: Program) -> tuple[dict[str, list[Parameter]], dict[str, str]]:
    """The public functions that can be called, and why the others cannot."""
    entries, skipped = {}, {}
    with program.inside():
        symbols = symbols_of(program)
        for name, op in symbols.items():
            if isinstance(op.traits.role, schema.Function) and any(op.regions) and not is_private(op):
                try:
                    entries[name] = [parameter(argument, op, symbols) for argument in op.regions[0][0].args]
                except Unsupported as error:
                    skipped[name] = f"@{name} takes {error.what}"
    return entries, skipped


def parameter(argument: Value, function: Op, symbols: dict[str, Op]) -> Parameter:
    type_ = argument.type
    if type_.text == "!hal.buffer_view":
        found = imported(argument, function, symbols, ())
    else:
        found = Parameter(type_.element.text, type_.shape) if type_.element else Parameter(type_.text, None)
    if found is None or found.element not in DTYPES:
        raise Unsupported(f"a {type_.text}, for which no input can be made")
    return found


def imported(view: Value, function: Op, symbols: dict[str, Op], callers: tuple[Op, ...]) -> Parameter | None:
    """What a buffer view must hold, by the op that imports or checks it, here or in a callee."""
    for op in (op for op in walk(function) if view in op.operands):
        if op.name == "hal.tensor.import" and (element := op.results[0].type.element):
            return Parameter(element.text, op.results[0].type.shape)
        if op.name == "hal.buffer_view.assert" and (source := op.operands[1].op) and "type" in source.attributes:
            sizes = [size.op.attributes.get("value") if size.op else None for size in op.operands[3:]]
            return Parameter(str(source.attributes["type"]), tuple(-1 if n is None else n.value for n in sizes))
        if isinstance(role := op.traits.role, schema.Call):
            callee = symbols[op.attributes[role.callee].value]
            if any(callee.regions) and callee not in callers:
                argument = callee.regions[0][0].args[op.operands.index(view)]
                if found := imported(argument, callee, symbols, (*callers, callee)):
                    return found
    return None


def constants_of(program: Program) -> list[Datum]:
    found = []
    with program.inside():
        for op in walk(program.root):
            if isinstance(role := op.traits.role, schema.Constant) and role.value in op.attributes:
                value, type_ = op.attributes[role.value], op.results[0].type
                if math.prod(type_.shape) <= SMALL_CONSTANT or getattr(value, "is_splat", False):
                    with suppress(Unsupported):
                        found.append(constant_value(value, type_.text))
    return found


def sequence(
    entries: dict[str, list[Parameter]], rng: random.Random, style: Style, inputs: Inputs, limits: Limits
) -> Calls:
    def argument(parameter: Parameter, extents: list[int]) -> Any:
        sizes = zip(parameter.shape or (), cycle(extents[:1] if limits.sizes else extents), strict=False)
        shape = tuple(extent if size < 0 else size for size, extent in sizes)
        element, seed = element_of(parameter.element), rng.getrandbits(64)
        assert element
        if parameter.shape is None and style is Style.EDGES and not element.is_inexact:
            values = inputs.array(Style.PICKED, shape, element, seed)
        elif limits.integers and not element.is_inexact:
            values = np.random.default_rng(seed).integers(4, size=shape)
        else:
            values = inputs.array(style, shape, element, seed)
        values = np.asarray(values).astype(DTYPES[parameter.element])
        return values.item() if parameter.shape is None else values

    def call(name: str) -> tuple[str, list[Any]]:
        shared = rng.sample(EXTENTS, len(EXTENTS))
        extents = (rng.sample(EXTENTS, len(EXTENTS)) if limits.are_independent else shared for _ in entries[name])
        return name, list(map(argument, entries[name], extents))

    return [call(name) for _ in range(ROUNDS) for name in rng.sample(list(entries), len(entries))]


def child(command: list[str], stdin: bytes, time_limit: int = TIME_LIMIT) -> bytes:
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=time_limit, check=False)
    except subprocess.TimeoutExpired:
        raise Failure(f"it took more than {time_limit} s") from None
    if done.returncode:
        raise Failure(done.stderr.decode(errors="replace")[:1000].strip() or f"exit status {done.returncode}")
    return done.stdout


def compile_program(program: Program) -> bytes:
    """Compile from the stage that the ops show."""
    names = " ".join({op.name for op in walk(program.root)})
    source, flags = print_module(program.module).encode(), []
    if re.search(r"\bstream\.(cmd|resource)\.", names):
        source = child([find_tool("iree-opt"), *END_OF_STREAM_PHASE, "-"], source)
        flags = ["--compile-from=stream"]
    elif "stream." in names:
        flags = ["--compile-from=flow"]
    elif re.search(r"\b(flow\.(executable|dispatch)|hal\.)", names) and has_device(program):
        flags = ["--compile-from=dispatch-creation"]
    return child([find_tool("iree-compile"), *TARGET, *flags, "-"], source)


def has_device(program: Program) -> bool:
    """The early phases give a module its device."""
    return any(str(op.attributes.get("type")) == "!hal.device" for op in symbols_of(program).values())


def execute(binary: bytes, sequences: list[Calls]) -> list[Results]:
    output = child(
        [sys.executable, "-P", "-m", "eggfold.verify.check.runtime_child"], pickle.dumps((binary, sequences))
    )
    results: list[Results] = pickle.loads(output)
    return results


def first_difference(calls: Calls, expected: list[list[Any]], actual: Results) -> str | None:
    for position, (old, new) in enumerate(zip(expected, actual, strict=False), 1):
        if contrast := f"AFTER fails: {new}" if isinstance(new, str) else contrast_of(old, new):
            lines = [f"  {name}({', '.join(map(describe, arguments))})" for name, arguments in calls[:position]]
            return "\n".join(("calls:", *lines, contrast))
    return None


def contrast_of(old: list[Any], new: list[Any]) -> str | None:
    for position, (one, other) in enumerate(zip(map(np.asarray, old), map(np.asarray, new), strict=True)):
        if (one.shape, one.dtype) != (other.shape, other.dtype):
            return f"BEFORE has result {position} of {describe(one)}\nAFTER  has result {position} of {describe(other)}"
        unequal = unlike(one, other) if one.dtype.kind == "f" else one != other
        if unequal.any():
            index = tuple(np.argwhere(unequal)[0].tolist())
            where = f"at {list(index)} of result {position}"
            return f"BEFORE returns {one[index]!s} {where}\nAFTER  returns {other[index]!s} {where}"
    return None


def describe(value: Any) -> str:
    return f"{value.dtype}{list(value.shape)}" if isinstance(value, np.ndarray) else repr(value)
