"""Rounds that work on some functions and leave the rest out."""

import random

import pytest
from support import SCALE, assert_same, read

import eggfold
from eggfold import focus, specializing
from eggfold.ir.analysis.effects import is_initializer
from eggfold.ir.analysis.symbols import name_of
from eggfold.optimizer import optimize_program
from eggfold.options import Settings
from eggfold.round import Observer, Round
from eggfold.setup import Setup
from eggfold.verify.generate.programs import generate

# Makes a program large enough for parts, and cannot be improved.
BALLAST = "func.func @ballast(%0: i64, %y: i64) -> i64 {{\n{}\nreturn %1200 : i64 }}\n".format(
    "\n".join(f"%{i + 1} = arith.{('muli', 'xori')[i % 2]} %{i}, %y : i64" for i in range(1200))
)


def programs(first, count):
    for seed in range(first, first + count * SCALE):
        yield seed, generate(random.Random(seed), ("util", "func", "llvm")[seed % 3])


class Parts(Observer):
    """Collects the names of the functions that each round encoded."""

    def __init__(self):
        self.rounds = []

    def saturated(self, classes):
        inside = classes.encoding.analysis.symbols.inside
        self.rounds.append({name_of(each) for each, ops in inside.items() if classes.encoding.pure.keys() & ops})


def watched(text):
    parts = Parts()
    return optimize_program(read(text), Setup.of(Settings()), parts).text, parts.rounds


def test_a_round_is_right_whichever_functions_it_leaves_out(monkeypatch):
    steps = Round.steps

    def on_any_part(self, start, *others):
        functions = [f for f in start.analysis.calls if f.parent is self.program.root and not is_initializer(f)]
        part = start.analysis.on([each for each in functions if chance.random() < 0.7])
        return steps(self, start._replace(analysis=part), *others)

    monkeypatch.setattr(Round, "steps", on_any_part)
    for seed, text in programs(400_000, 9):
        chance = random.Random(seed)
        assert_same(text, eggfold.optimize(text).text, seed, sequences=6)


def test_parts_give_what_whole_rounds_give(monkeypatch):
    whole = {seed: eggfold.optimize(text).text for seed, text in programs(410_000, 6)}
    monkeypatch.setattr(focus, "LEAST_LEFT_OUT", 1)
    monkeypatch.setattr(focus, "LEAST_SHARE", 0)
    assert {seed: eggfold.optimize(text).text for seed, text in programs(410_000, 6)} == whole


def test_later_rounds_leave_out_what_no_change_can_reach():
    text = """
    func.func @main(%x: i32, %y: i32) -> i32 {
      %zero = arith.constant 0 : i32
      %0 = arith.addi %x, %zero : i32
      %1 = arith.muli %0, %y : i32
      return %1 : i32
    }"""
    assert watched(BALLAST + text)[1] == [{"ballast", "main"}, {"main"}]


def test_a_fact_passes_through_functions_that_it_does_not_change():
    """Once the dead call has gone, `inner` gets only numbers below 16, by way of two functions."""
    text = """
    func.func private @inner(%x: i32) -> i1 {
      %limit = arith.constant 16 : i32
      %0 = arith.cmpi ult, %x, %limit : i32
      return %0 : i1
    }
    func.func private @middle(%x: i32, %out: memref<i1>) {
      %0 = call @inner(%x) : (i32) -> i1
      memref.store %0, %out[] : memref<i1>
      return
    }
    func.func private @outer(%out: memref<i1>, %x: i32) {
      call @middle(%x, %out) : (i32, memref<i1>) -> ()
      return
    }
    func.func @main(%x: i32, %out: memref<i1>) -> i32 {
      %mask = arith.constant 15 : i32
      %low = arith.andi %x, %mask : i32
      call @outer(%out, %low) : (memref<i1>, i32) -> ()
      %never = arith.cmpi ne, %x, %x : i32
      scf.if %never { func.call @outer(%out, %x) : (memref<i1>, i32) -> () }
      return %low : i32
    }"""
    result, rounds = watched(BALLAST + text)
    assert rounds[1] == {"main"}
    assert "arith.cmpi" not in result


def twins(body, left, right):
    functions = (f"func.func private @{name}(%x: i32, %k: i32) -> i32 {{ {body} return %r : i32 }}" for name in "fg")
    return f"""{" ".join(functions)}
    func.func @main(%x: i32) -> (i32, i32) {{
      %left = arith.constant {left} : i32
      %right = arith.constant {right} : i32
      %0 = call @f(%x, %left) : (i32, i32) -> i32
      %1 = call @g(%x, %right) : (i32, i32) -> i32
      return %0, %1 : i32, i32
    }}"""


PRODUCTS = "%0 = arith.muli %x, %k : i32 %1 = arith.xori %0, %x : i32 %2 = arith.muli %1, %k : i32"
PRODUCTS += " %3 = arith.xori %2, %0 : i32 %r = arith.muli %3, %k : i32"


@pytest.mark.parametrize(("constants", "reruns"), [((0, 1), True), ((3, 5), False)])
def test_a_large_program_is_run_again_only_if_twins_gain_apart(monkeypatch, constants, reruns):
    text = BALLAST + twins(PRODUCTS, *constants)
    result, rounds = watched(text)
    monkeypatch.setattr(specializing, "may_gain", lambda *_: True)
    expected, all_rounds = watched(text)
    assert result == expected
    assert (rounds == all_rounds) == reruns
