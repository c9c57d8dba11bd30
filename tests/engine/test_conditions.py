"""Below a branch its condition is known, and nowhere else."""

import pytest
from support import ops_named

import eggfold
from eggfold.engine.egraph import EGraph
from eggfold.testing import assert_equivalent


def branching(test, type_, use):
    """`use` runs before the branch, on each side of it, and after it."""

    def at(place):
        return f"%{place} = {use}\n func.call @log(%{place}) : ({type_}) -> ()\n"

    return f"""func.func private @log({type_})
    func.func @f(%x: {type_}, %y: {type_}, %other: i1) {{
      %three = arith.constant 3{".0" * (type_ == "f32")} : {type_}
      {test}
      scf.if %c {{ {at("yes")} }} else {{ {at("no")} }}
      {at("after")}
      return
    }}"""


def logged(text):
    calls = ops_named(text, "func.call")
    return [value.op.name.removeprefix("arith.") if value.op else "argument" for op in calls for value in op.operands]


SQUARE = "arith.muli %x, %x : i32"
EQUAL = "%e = arith.cmpi eq, %x, %three : i32\n"


@pytest.mark.parametrize(
    ("test", "use", "expected"),
    [
        ("%c = arith.cmpi eq, %x, %three : i32", SQUARE, ["constant", "muli", "muli"]),
        ("%c = arith.cmpi ne, %x, %three : i32", SQUARE, ["muli", "constant", "muli"]),
        ("%c = arith.cmpi sge, %x, %three : i32", SQUARE, ["muli", "muli", "muli"]),
        ("%c = arith.cmpi eq, %x, %y : i32", "arith.subi %x, %y : i32", ["constant", "subi", "subi"]),
        ("%c = arith.cmpi slt, %x, %y : i32", "arith.select %c, %x, %y : i32", ["argument", "argument", "select"]),
        (EQUAL + "%c = arith.andi %e, %other : i1", SQUARE, ["constant", "muli", "muli"]),
        (EQUAL + "%c = arith.ori %e, %other : i1", SQUARE, ["muli", "muli", "muli"]),
    ],
)
def test_what_each_side_knows(test, use, expected):
    text = branching(test, "i32", use)
    result = eggfold.optimize(text).text
    assert logged(result) == expected
    assert_equivalent(text, result)


def test_equal_floats_may_differ_in_sign():
    text = branching("%c = arith.cmpf oeq, %x, %y : f32", "f32", "arith.divf %three, %x : f32")
    text = text.replace("%yes = arith.divf %three, %x", "%yes = arith.divf %three, %y")
    assert len(ops_named(eggfold.optimize(text).text, "arith.divf")) == 2


def test_equal_pointers_may_reach_different_objects():
    text = """llvm.func @f(%p: !llvm.ptr, %q: !llvm.ptr) -> !llvm.ptr {
      %0 = llvm.getelementptr %q[1] : (!llvm.ptr) -> !llvm.ptr, i8
      %c = llvm.icmp "eq" %p, %q : !llvm.ptr
      llvm.cond_br %c, ^same, ^other
    ^same:
      %1 = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, i8
      llvm.return %1 : !llvm.ptr
    ^other:
      llvm.return %0 : !llvm.ptr
    }"""
    assert len(ops_named(eggfold.optimize(text).text, "llvm.getelementptr")) == 2


def test_a_block_that_both_ways_reach_knows_nothing():
    text = """func.func private @log(i32)
    func.func @f(%x: i32) -> i32 {
      %three = arith.constant 3 : i32
      %c = arith.cmpi eq, %x, %three : i32
      cf.cond_br %c, ^join, ^other
    ^other:
      call @log(%x) : (i32) -> ()
      cf.br ^join
    ^join:
      %0 = arith.muli %x, %x : i32
      return %0 : i32
    }"""
    assert len(ops_named(eggfold.optimize(text).text, "arith.muli")) == 1


@pytest.mark.parametrize(
    "use",
    [
        "arith.subi %v, %y : i16",
        "func.call @pure(%v, %y) : (i16, i16) -> i16",
        "scf.if %other -> i16 { %d = arith.subi %v, %y : i16 scf.yield %d : i16 } else { scf.yield %y : i16 }",
    ],
)
@pytest.mark.parametrize("test", ["eq", "ne"])
def test_what_uses_a_value_that_is_known_on_one_side_is_not_hoisted(use, test):
    arm = f"{{ %v = arith.ori %x, %y : i16 %u = {use} scf.yield %u : i16 }}"
    text = f"""func.func @pure(%a: i16, %b: i16) -> i16 {{ %0 = arith.subi %a, %b : i16 return %0 : i16 }}
    func.func @f(%x: i16, %y: i16, %other: i1) -> i16 {{
      %c = arith.cmpi {test}, %y, %x : i16
      %r = scf.if %c -> i16 {arm} else {arm}
      return %r : i16
    }}"""
    assert_equivalent(text, eggfold.optimize(text).text)


def test_each_decided_branch_is_read_once(monkeypatch):
    """Each branch here is decided by the one before, so reading all of them each time would be quadratic."""
    step = """%c{0} = arith.cmpi slt, %{0}, %0 : i32
      cf.cond_br %c{0}, ^then{0}, ^join{0}(%{0} : i32)
      ^then{0}: %p{0} = arith.muli %{0}, %{0} : i32
      cf.br ^join{0}(%p{0} : i32)
      ^join{0}(%{1}: i32):"""
    body = "\n".join(step.format(each, each + 1) for each in range(20))
    read, numbers = [], EGraph.numbers
    monkeypatch.setattr(EGraph, "numbers", lambda *given: read.extend(rows := numbers(*given)) or rows)
    result = eggfold.optimize(f"func.func @main(%0: i32) -> i32 {{ {body} return %20 : i32 }}")
    assert (result.report.after.ops, sum(len(row) == 2 for row in read)) == (2, 20)
