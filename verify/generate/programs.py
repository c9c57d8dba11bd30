"""Random valid programs, full of what whole-program optimizations look for and of near misses."""

import random
from collections.abc import Collection, Sequence
from typing import Literal, get_args

from hypothesis import strategies as st

from eggfold.verify.choices import Choices, Seeded, strategy
from eggfold.verify.generate import (
    affine,
    calls,
    cleanups,
    control,
    facts,
    linalg,
    linkage,
    patterns,
    promises,
    scalar,
    state,
)
from eggfold.verify.generate.builder import Builder, Shape
from eggfold.verify.generate.syntax import FuncSyntax, LlvmSyntax, UtilSyntax
from eggfold.verify.generate.tensor import programs as tensor_programs
from eggfold.verify.generate.writer import Vars

Dialects = Literal["func", "util", "llvm", "arith", "stablehlo", "affine", "linalg"]
SYNTAXES = {"func": FuncSyntax(), "util": UtilSyntax(), "llvm": LlvmSyntax(), "arith": FuncSyntax()}
# Shape -> weight. A program shrinks towards the first.
SHAPES: dict[Shape, int] = {
    **scalar.SHAPES,
    **calls.SHAPES,
    **state.SHAPES,
    **control.SHAPES,
    **promises.SHAPES,
    **linkage.SHAPES,
    **patterns.SHAPES,
    **cleanups.SHAPES,
    **facts.SHAPES,
}
TYPES = ("i32", "i32", "i32", "i8", "i8", "i64", "i16", "i1", "i5", "i128", "index", "f32", "f32", "f32", "f64", "f16")


def generate(
    rng: random.Random, dialects: Dialects = "func", *, types: Sequence[str] = TYPES, without: Collection[str] = ()
) -> str:
    """`types`, for scalars, has an integer of 8 bits or more. `without` names shapes, such as "external_call", or
    "show" for the external calls that only display a value."""
    return build(Seeded(rng), dialects, types, without)


def programs(dialects: Dialects = "func") -> st.SearchStrategy[str]:
    """A Hypothesis strategy for the text of valid MLIR modules that terminate.

    `dialects` is one of:
    - "func": `func` and `ml_program`, with `arith`, `cf`, `scf` and `memref`;
    - "util": IREE's `util`, with `arith`, `cf` and `scf`;
    - "llvm": the scalar part of `llvm`;
    - "arith": one function of straight-line `arith`;
    - "stablehlo": tensors, with sizes of 0 and 1, dynamic sizes and mixed types;
    - "affine": loop nests of `affine` and `scf` on buffers;
    - "linalg": structured ops on tensors or on buffers, with `tensor`, `vector` and the views of `memref`.
    """
    if dialects not in get_args(Dialects):
        raise ValueError(f"dialects must be one of {', '.join(map(repr, get_args(Dialects)))}, not {dialects!r}")
    return strategy(lambda choices: build(choices, dialects, TYPES, ()))


def build(choices: Choices, dialects: Dialects, types: Sequence[str], without: Collection[str]) -> str:
    if dialects == "stablehlo":
        return tensor_programs.build(choices, without)
    if dialects in ("affine", "linalg"):
        return (affine.build if dialects == "affine" else linalg.build)(choices)
    syntax, straight = SYNTAXES[dialects], dialects == "arith"
    offered = {shape: SHAPES[shape] for shape in scalar.SHAPES} if straight else SHAPES
    shapes = {shape: weight for shape, weight in offered.items() if shape.__name__ not in {*without, *syntax.lacks}}
    b = Builder(choices, syntax, shapes, types)
    b.can_show = "show" not in without

    def body(parameters: Vars) -> Vars:
        b.statements(93 if straight else 85, 20, 1)
        return b.loose_ends(syntax.most_results)

    def entry() -> None:
        parameters = [b.main, *b.some_types(2)]
        if state.memory in shapes and choices.chance(15):
            parameters.append(syntax.buffer_type(b.main))
        b.function(b.symbol("main"), parameters, body, public=True)

    choices.repeat(entry, 50, 1 if straight else 3, 1)
    return b.text()
