"""Another version of MLIR, and C: each hazard is compiled, optimized with no dialect registered, and run."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import LONG, ROOT, SHARED, needs, needs_shared, pipe

import eggfold
from eggfold.testing import assert_equivalent

GENERIC = "--mlir-print-op-generic"
TOOLS = needs("clang-22", "opt-22", "mlir-opt-22", "mlir-translate-22")
HAZARDS = sorted((Path(__file__).parents[1] / "c").glob("*.c"))


def imported(source):
    clang = ["clang-22", "-w", "-O0", "-Xclang", "-disable-O0-optnone", "-S", "-emit-llvm", "-xc", "-", "-o", "-"]
    return pipe(source, clang, ["opt-22", "-S", "-passes=sroa"], ["mlir-translate-22", "--import-llvm", GENERIC])


def output_of(module, folder):
    program = str(folder / "program")
    pipe(module, ["mlir-translate-22", "--mlir-to-llvmir"], ["clang-22", "-w", "-O2", "-xir", "-", "-o", program])
    return pipe("", [program])


@TOOLS
@pytest.mark.parametrize("path", HAZARDS, ids=lambda path: path.stem)
def test_a_hazard_prints_the_same(path, tmp_path):
    """The header of each file says what it prints, and what the result must and must not contain."""
    source = path.read_text()
    module = imported(source)
    result = eggfold.optimize(module, foreign=True).text
    assert (
        output_of(result, tmp_path).strip()
        == output_of(module, tmp_path).strip()
        == re.search("prints: (.*)", source)[1]
    )
    custom = pipe(result, ["mlir-opt-22"])
    for text, count in re.findall(r"// has: (.*) \* (\d+)", source):
        assert custom.count(text) == int(count), custom


@TOOLS
def test_attributes_go_with_what_they_describe(tmp_path):
    text = """
    llvm.mlir.global internal @cell(7 : i32) : i32
    llvm.func @printf(!llvm.ptr, ...) -> i32
    llvm.mlir.global private constant @format("%d\\00")
    llvm.func internal @put(%unused: i32 {llvm.noundef}, %p: !llvm.ptr {llvm.nonnull}, %x: i32 {llvm.signext})
        -> (i32 {llvm.noundef}) attributes {no_inline, memory_effects = #llvm.memory_effects<other = none,
        argMem = readwrite, inaccessibleMem = none, errnoMem = none, targetMem0 = none, targetMem1 = none>} {
      llvm.store %x, %p : i32, !llvm.ptr
      llvm.return %unused : i32
    }
    llvm.func @main(%n: i32) -> i32 {
      %undef = llvm.mlir.undef : i32
      %poison = llvm.mlir.poison : i32
      %p = llvm.mlir.addressof @cell : !llvm.ptr
      %format = llvm.mlir.addressof @format : !llvm.ptr
      %0 = llvm.call @put(%undef, %p, %n) : (i32, !llvm.ptr, i32) -> i32
      %1 = llvm.load %p : !llvm.ptr -> i32
      %2 = llvm.add %1, %n : i32
      %3 = llvm.call @put(%poison, %p, %2) : (i32, !llvm.ptr, i32) -> i32
      %4 = llvm.load %p : !llvm.ptr -> i32
      %5 = llvm.call @printf(%format, %4) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr, i32) -> i32
      %zero = llvm.mlir.constant(0 : i32) : i32
      llvm.return %zero : i32
    }"""
    result = eggfold.optimize(pipe(text, ["mlir-opt-22", GENERIC]), foreign=True).text
    assert output_of(result, tmp_path) == "2"
    assert not any(word in result for word in ("noundef", "nonnull", "memory_effects", "undef", "poison"))


@TOOLS
def test_aliases_inside_another_versions_attributes_survive(tmp_path):
    source = "int main(void) { int s = 0;\n#pragma clang loop unroll(disable)\nfor (int i = 0; i < 4; i++) s += i; return s - 6; }"
    module = imported(source)
    assert re.search(r"loop_annotation<.*#loop_unroll", module)
    assert output_of(eggfold.optimize(module, foreign=True).text, tmp_path) == ""


def test_a_foreign_call_that_does_not_fit_is_never_written():
    text = """"func.func"() <{sym_name = "f", function_type = () -> ()}> ({
      %0 = "func.call"() <{callee = @f}> : () -> i32
      "func.return"() : () -> ()
    }) : () -> ()"""
    with pytest.raises(eggfold.InputError, match=r"<input>:2:12: error: 'func.call' does not match"):
        eggfold.optimize(text, foreign=True)


@TOOLS
@needs_shared
@pytest.mark.skipif(not Path("/usr/include/stb").is_dir(), reason="needs libstb-dev and libxxhash-dev")
@pytest.mark.parametrize("name", ["format", "hash", "table", *(["png"] if LONG else [])])
def test_a_real_library(name, tmp_path):
    script = [sys.executable, "-B", SHARED / "c/pipeline.py", SHARED / f"c/{name}.c"]
    module = pipe("", script)
    (tmp_path / "out.mlir").write_text(eggfold.optimize(module, foreign=True).text)
    *rows, verdict = subprocess.run(
        [*script, tmp_path / "out.mlir"], capture_output=True, text=True
    ).stdout.splitlines()
    ops, signature = ({row.split()[0]: int(re.findall(r"\d+", row)[column]) for row in rows} for column in (0, 1))
    assert verdict == "same"
    assert ops["candidate"] <= min(ops["mlir"], ops["llvm"])
    assert signature["input"] - signature["candidate"] >= 0.8 * (signature["input"] - signature["llvm"])

    def spellings(text):
        """Each op with its properties, less its flags and what counts or types its operands."""
        aside = r"(overflowFlags|noWrapFlags|operandSegmentSizes|case_operand_segments|function_type|var_callee_type|\w+_attrs)"
        ops = re.findall(r'("llvm\.[\w.]+")\(.*?<\{(.*)\}>', text)
        return {
            (op, tuple(key for key in re.findall(r"(\w+) =", keys) if not re.match(aside, key))) for op, keys in ops
        }

    bare = pipe(eggfold.optimize(module, foreign=True, default_rules=False).text, ["mlir-opt-22", GENERIC])
    assert spellings(bare) <= spellings(module)


def test_a_jax_training_step_shrinks_and_computes_the_same():
    text = (ROOT / "examples/jax/train_step.mlir").read_text()
    result = eggfold.optimize(text)
    assert result.report.after.functions < result.report.before.functions
    assert "%0:5 = stablehlo.while" in result.text  # from 9
    assert_equivalent(text, result.text, examples=3)


@TOOLS
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_debug_information_survives(level, tmp_path):
    source = """
    int printf(const char *, ...);
    struct node { struct node *next; int value; };
    static int bias;
    __attribute__((noinline)) static int square(int x, int unused) { int y = x * x; return y + x * x; }
    __attribute__((noinline)) static int sum(struct node *n) { int k = 0; for (; n; n = n->next) k += n->value + bias; return k; }
    int main(int count, char **words) {
      struct node last = {0, count}, first = {&last, 2};
      bias = count;
      printf("%d", square(bias, count) + sum(&first));
    }"""
    clang = ["clang-22", "-g", level, "-Xclang", "-disable-O0-optnone", "-S", "-emit-llvm", "-xc", "-", "-o", "-"]
    importer = ["mlir-translate-22", "--import-llvm", GENERIC, "--mlir-print-debuginfo"]
    module = pipe(source, clang, ["opt-22", "-S", "-passes=sroa"], importer)
    result = eggfold.optimize(module, foreign=True).print(debuginfo=True)
    assert output_of(result, tmp_path) == "7"
    code = pipe(result, ["mlir-translate-22", "--mlir-to-llvmir"])
    assert all(
        text in code for text in ('DISubprogram(name: "square"', 'DILocalVariable(name: "k"', "DILocation(line: 10")
    )


@pytest.mark.parametrize(("first", "second", "left"), [("%zero", "%zero", 0), ("%zero", "%i", 1), ("%i", "%zero", 1)])
def test_an_address_whose_indices_are_all_zero_goes_in_the_first_round(first, second, left):
    result = eggfold.optimize(f"""
      llvm.func @main(%base: !llvm.ptr, %i: i64) -> !llvm.ptr {{
        %zero = llvm.mlir.constant(0 : i64) : i64
        %0 = llvm.getelementptr %base[{first}, {second}] : (!llvm.ptr, i64, i64) -> !llvm.ptr, !llvm.array<4 x i32>
        llvm.return %0 : !llvm.ptr
      }}""")
    assert (result.text.count("getelementptr"), result.report.rounds) == (left, 2)
