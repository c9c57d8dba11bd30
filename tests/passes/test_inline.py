"""Under `inline=True` a call gives way to its callee's body, where the cost model finds that no dearer."""

import pytest
from support import needs, ops_named, pipe

import eggfold
from eggfold.testing import assert_equivalent


def calling(times, ops=1, head="private @g(%v0: i32) -> i32"):
    body = "\n".join(f"%v{i + 1} = arith.muli %v{i}, %v{i} : i32" for i in range(ops))
    calls = "\n".join(f"%v{i + 1} = call @g(%v{i}) : (i32) -> i32" for i in range(times))
    return f"""func.func {head} {{ {body}\n return %v{ops} : i32 }}
    func.func @f(%v0: i32) -> i32 {{ {calls}\n return %v{times} : i32 }}"""


RECURSIVE = """
func.func private @g(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %more = arith.cmpi ne, %x, %zero : i32
  %0 = scf.if %more -> i32 {
    %half = arith.shrui %x, %one : i32
    %1 = func.call @g(%half) : (i32) -> i32
    %2 = arith.addi %1, %one : i32
    scf.yield %2 : i32
  } else { scf.yield %x : i32 }
  return %0 : i32
}
func.func @f(%x: i32) -> i32 { %0 = call @g(%x) : (i32) -> i32 return %0 : i32 }"""
TWO_RETURNS = """
func.func private @log(i32)
func.func private @g(%c: i1, %x: i32) -> i32 {
  cf.cond_br %c, ^a, ^b
^a:
  call @log(%x) : (i32) -> ()
  return %x : i32
^b:
  %0 = arith.muli %x, %x : i32
  return %0 : i32
}
func.func @f(%c: i1, %x: i32) -> i32 {
  %0 = call @g(%c, %x) : (i1, i32) -> i32
  %1 = arith.xori %0, %x : i32
  return %1 : i32
}"""


@pytest.mark.parametrize(
    ("text", "options", "calls"),
    [
        (calling(1, ops=20), {}, 0),
        (calling(5), {}, 0),
        (calling(5, ops=20), {}, 5),
        (calling(5, ops=20), {"cost": lambda op: 100 if op.name == "func.call" else 1}, 0),
        (calling(1), {"inline": False}, 1),
        (calling(1, head="@g(%v0: i32) -> i32"), {}, 1),
        (calling(1, head="private @g(%v0: i32) -> i32 attributes {no_inline}"), {}, 1),
        (RECURSIVE, {}, 2),
        (TWO_RETURNS, {}, 1),
    ],
    ids=["once", "small", "large", "dear calls", "no flag", "public", "marked", "recursive", "two returns"],
)
def test_which_calls_stay(text, options, calls):
    result = eggfold.optimize(text, **{"inline": True, **options})
    assert len(ops_named(result.text, "func.call")) == calls
    assert_equivalent(text, result.text)


def test_a_tree_of_calls_does_not_explode(tmp_path):
    text = "func.func private @g0(i32)\n"
    for depth in range(1, 41):
        call = f"call @g{depth - 1}(%x) : (i32) -> ()\n"
        text += f"func.func {'private' * (depth < 40)} @g{depth}(%x: i32) {{ {call * 2} return }}\n"
    (cost := tmp_path / "functions.toml").write_text('default = 0\nargument = 0\nops."func.func" = 1')
    result = eggfold.optimize(text, inline=True, cost=cost)
    assert result.report.after.functions < 40 and result.report.after.ops < 15_000


@needs("clang-22", "opt-22", "mlir-translate-22")
def test_debug_information_follows_an_inlined_body():
    source = "static int g(int x) { return x > 3 ? x * x : x - 1; } int f(int x) { return g(x) + 2; }"
    text = pipe(
        source,
        ["clang-22", "-g", "-O1", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-xc", "-", "-o", "-"],
        ["opt-22", "-S", "-passes=sroa"],
        ["mlir-translate-22", "--import-llvm", "--mlir-print-op-generic", "--mlir-print-debuginfo"],
    )
    result = eggfold.optimize(text, foreign=True, inline=True).print(debuginfo=True)
    assembly = pipe(result, ["mlir-translate-22", "--mlir-to-llvmir"], ["opt-22", "-S", "-passes=verify"])
    assert "@g(" not in assembly and "inlinedAt" in assembly
