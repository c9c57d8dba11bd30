"""A cost file for this machine: the numbers of `tensor` that best explain the times of small kernels."""

import re
from collections.abc import Callable, Sequence
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from eggfold.extract.cost import FOLDER, CostModel, Machine, built_in
from eggfold.extract.score import score
from eggfold.ir.files import read_text
from eggfold.ir.hooks import hooks
from eggfold.ir.io.reading import parse_program
from eggfold.ir.model import Program
from eggfold.ir.tables import load_tables
from eggfold.verify.measure.backends import Backend, compile_for, describe
from eggfold.verify.measure.programs import seeded_inputs, signature
from eggfold.verify.measure.timing import turn

COMPILING_SECONDS = 40
TIMING_SECONDS = 10
PASSES = 40
SHARES = [0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5]  # tried for `fused`; the estimate is linear in the other keys
RATES = [key for key, _ in Machine() if key not in ("fused", "batched")]


class Fit(NamedTuple):
    factor: float  # by which an estimate is typically off
    machine: Machine


def calibrate(backend: Backend, advance: Callable[[float], None]) -> str:
    """`advance` is told each share of the work that gets done."""
    texts = [text for dialect in hooks("kernels").values() for text in dialect.kernels()]
    programs, calls, deadline = [], [], monotonic() + COMPILING_SECONDS
    for text in texts:
        if monotonic() < deadline:
            programs.append(parse_program(text, "", allow_unregistered=False, foreign=False, tables=load_tables()))
            name, types = signature(programs[-1])
            calls.append(compile_for(backend, text, name)(seeded_inputs(types)))
        advance(0.5 / len(texts))
    times, deadline = [], monotonic() + TIMING_SECONDS
    for _ in range(PASSES):
        if monotonic() < deadline:
            times.append([1e9 * turn(call) for call in calls])
        advance(0.5 / PASSES)
    return cost_file(fit(programs, np.min(times, axis=0)), f"{len(calls)} kernels on {describe(backend)}")


def fit(programs: Sequence[Program], nanoseconds: Any) -> Fit:
    return min((fit_rates(programs, nanoseconds, fused) for fused in SHARES), key=lambda each: each.factor)


def fit_rates(programs: Sequence[Program], nanoseconds: Any, fused: float) -> Fit:
    """By Lee and Seung's multiplicative updates, for relative error: no rate can turn negative."""
    units = [Machine(**{key: 1}, fused=fused) for key in RATES]
    # The last column is the cost of calling at all, which is the same for every program.
    amounts = np.array([[*(estimate(program, unit) for unit in units), 1] for program in programs])
    shares = amounts / np.asarray(nanoseconds)[:, None]
    known = shares.any(axis=0)
    rates = np.divide(1, shares.max(axis=0), where=known, out=np.zeros(len(known)))
    for _ in range(2000):
        ratios = shares @ rates
        rates[known] *= np.sqrt((ratios**-2 @ shares)[known] / (ratios**-1 @ shares)[known])
    machine = Machine(
        **{key: round(float(f"{rate:.3g}"), 9) for key, rate in zip(RATES, rates, strict=False)}, fused=fused
    )
    return Fit(float(np.exp(np.abs(np.log(shares @ rates)).mean())), machine)


def estimate(program: Program, machine: Machine) -> float:
    with program.inside():
        return score(program, CostModel("", built_in("tensor").file.replace(machine=machine))).cost


def cost_file(fit: Fit, source: str) -> str:
    """The built-in file, with other numbers and another note of where they come from."""
    text = re.sub(r"\A(#.*\n)*", "", read_text(FOLDER / "tensor.toml"))
    for key, value in fit.machine:
        text = re.sub(rf"(?m)^{key} = \S+", f"{key} = {value:g}", text)
    note = f"# An estimate of run time in nanoseconds, from `eggfold calibrate`.\n# Fitted to {source}.\n"
    return f"{note}# Their estimates are off by a factor of {fit.factor:.2f} on average.\n{text}"
