"""What `clang -g` writes is still valid for LLVM once functions are inlined."""

from support import needs, pipe

import eggfold

SOURCE = """
int more(int);
static int inner(int n) { int s = 0; for (int i = 0; i < n; i++) s += more(i); return s; }
static int middle(int n) { return inner(n + 1) * 3; }
int run(int n) { return middle(n) + 1; }
"""


@needs("clang-22", "opt-22", "mlir-translate-22")
def test_a_loop_that_is_inlined_twice_over_keeps_its_locations():
    clang = ["clang-22", "-g", "-O1", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-xc", "-", "-o", "-"]
    importing = ["mlir-translate-22", "--import-llvm", "--mlir-print-op-generic", "--mlir-print-debuginfo"]
    module = pipe(SOURCE, clang, ["opt-22", "-S", "-passes=sroa"], importing)
    result = eggfold.optimize(module, foreign=True, inline=True).print(debuginfo=True)
    assert result.count('"llvm.call"') == 1 and "startLoc" in result
    code = pipe(result, ["mlir-translate-22", "--mlir-to-llvmir"], ["opt-22", "-S", "-passes=verify"])
    assert "!llvm.loop" in code and 'name: "inner"' in code
