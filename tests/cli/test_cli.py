"""`eggfold opt` as a process: its flags, bad input, and what it leaves on disk."""

import json
import os
import pstats
import resource
import signal
import subprocess
import sys
import time

import pytest
from case_files import CASES
from iree.compiler.tools.binaries import find_tool
from support import COMMAND, ROOT, eggfold_command, needs, pipe

import eggfold
from eggfold.cli.main import MLIR_VERSION, run

CASE = CASES["fusion_needs_dedup_needs_fusion"]
GOOD = "func.func @f(%x: i32) -> i32 {\n  %0 = arith.addi %x, %x : i32\n  %1 = arith.addi %x, %x : i32\n  return %1 : i32\n}\n"


@pytest.fixture
def opt(tmp_path, monkeypatch, capfd):
    """The command in this process, on in.mlir, with out.mlir already there."""
    monkeypatch.chdir(tmp_path)

    def invoke(source, *flags):
        (tmp_path / "in.mlir").write_bytes(source if isinstance(source, bytes) else source.encode())
        (tmp_path / "out.mlir").write_text("old")
        status = run(["opt", "in.mlir", "-o", "out.mlir", *flags])
        return status, (tmp_path / "out.mlir").read_bytes(), capfd.readouterr().err

    return invoke


def chain(length):
    steps = "".join(f"%{index + 1} = arith.muli %{index}, %{index} : i32\n" for index in range(length))
    return f"func.func @f(%0: i32) -> i32 {{\n{steps}return %{length} : i32 }}"


def test_standard_input_to_standard_output():
    done = eggfold_command("opt", stdin=CASE.text)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == eggfold.optimize(CASE.text).text


def test_a_profiler_gets_to_write_its_profile(tmp_path):
    profile = tmp_path / "profile"
    assert "arith.addi" in pipe(GOOD, [sys.executable, "-m", "cProfile", "-o", profile, "-m", "eggfold", "opt"])
    assert "saturate" in pstats.Stats(str(profile)).get_stats_profile().func_profiles


def test_statistics(opt, tmp_path):
    status, _, printed = opt(CASE.text, "--stats", "--stats-json", "stats.json")
    report = eggfold.Report.model_validate_json((tmp_path / "stats.json").read_text())
    assert (status, report.before.globals, report.after.globals, report.stop_reason) == (0, 2, 1, "saturated")
    assert report.matches["globals/fuse-globals"] > 0
    for word in ("duplicate executables", "globals/fuse-globals", "e-nodes", "saturated", "extract"):
        assert word in printed


@pytest.mark.parametrize("name", ["fuse-globals", "globals/fuse-globals", "globals", "globals.egg"])
def test_a_rule_or_a_file_can_be_left_out(name):
    result = eggfold.optimize(CASE.text, disable=[name])
    assert result.report.after.globals == 2
    CASE.assert_behaves(result.text)


def test_chunks_are_separate_and_keep_their_lines(opt, tmp_path):
    status, output, _ = opt(f"{GOOD}// -----\n{GOOD}", "--split-input-file", "--stats-json", "stats.json")
    assert (status, output.decode()) == (0, "// -----\n".join([eggfold.optimize(GOOD).text] * 2))
    assert json.loads((tmp_path / "stats.json").read_text())["before"]["ops"] == 8
    status, output, message = opt(f"{GOOD}// -----\n{GOOD.replace('%1 :', '%2 :')}", "--split-input-file")
    assert (status, output) == (2, b"old")
    assert message.startswith("in.mlir:10:10: error:")


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        ("func.func @f( {", (), "in.mlir:1:14: error:"),
        ("func.func @f() -> i32 { return }", (), "in.mlir:1:25: error: 'func.return' op has 0 operands"),
        ('"my.op"() : () -> ()', (), "in.mlir:1:8: error:"),
        ("llvm.mlir.global @g() {dlti.x = #dlti.dl_spec<>} : i32", (), "eggfold opt --foreign"),
        (GOOD.encode("utf-16"), (), "in.mlir:1: error: not UTF-8"),
        (b"ML\xefR\x00broken", (), "in.mlir"),
        ("module {\n" * 200_000 + "}" * 200_000, (), "in.mlir:501: error: nested deeper than the limit of 500"),
        ("func.func private @f() attributes {a = " + "[" * 200_000, (), "nested deeper"),
        ("#m = affine_map<(d0) -> (" + "-" * 200_000 + "d0)>", (), "nested deeper"),
        (
            "#a0 = []\n" + "".join(f"#a{i + 1} = [#a{i}]\n" for i in range(9000)),
            (),
            "in.mlir:2001: error: a chain of aliases longer than the limit of 2000",
        ),
        (GOOD, ("--disable", "fuse-global"), "did you mean 'fuse-globals'?"),
        (GOOD, ("--rules", "missing.egg"), "missing.egg: error: cannot read it"),
        (GOOD, ("--max-seconds", "nan"), "not a positive number"),
        (GOOD, ("--stats-json", "no/such/folder.json"), "cannot write it"),
    ],
    ids=range(14),
)
def test_bad_input_gets_a_message_and_changes_nothing(opt, source, flags, message):
    status, output, printed = opt(source, *flags)
    assert (status, output) == (2, b"old")
    assert message in printed


def test_a_missing_file_is_named():
    done = eggfold_command("opt", "nowhere.mlir")
    assert (done.returncode, done.stderr) == (2, "nowhere.mlir: error: cannot read it: No such file or directory\n")


def test_nesting_up_to_the_limit_works(tmp_path):
    text = (
        "func.func private @g()\nfunc.func @f(%c: i1) {"
        + "scf.if %c {" * 490
        + "func.call @g() : () -> ()"
        + "}" * 490
        + "return }"
    )
    done = eggfold_command("opt", stdin=text)
    assert (done.returncode, done.stdout.count("call @g")) == (0, 1)


def test_a_fault_of_our_own_exits_with_70(opt, monkeypatch):
    from eggfold.extract.emit import placement

    monkeypatch.setattr(placement.Scope, "rewind", lambda self, mark: None)
    status, output, message = opt(CASES["keep_division_guarded"].text)
    assert (status, output) == (70, b"old")
    assert "a fault in eggfold" in message


@pytest.mark.parametrize(
    "saved",
    [
        GOOD.replace("\n", "\r\n"),
        "\ufeff" + GOOD,
        "\n\n" + GOOD.replace("\n", "\n\n"),
        f"module {{ {GOOD} }}",
        GOOD.rstrip(),
    ],
)
def test_a_file_as_people_save_it(opt, saved):
    assert opt(saved) == opt(GOOD)
    assert opt(saved + "\r\n// -----\r\n" + GOOD, "--split-input-file") == opt(
        f"{GOOD}// -----\n{GOOD}", "--split-input-file"
    )


def test_an_empty_file(opt):
    assert opt("") == (0, b"module {\n}\n", "")


def test_generic_form_and_bytecode_in_and_out(opt):
    clean = opt(GOOD)
    _, generic, _ = opt(GOOD, "--mlir-print-op-generic")
    _, bytecode, _ = opt(GOOD, "--emit-bytecode")
    assert (generic[:16], bytecode[:4]) == (b'"builtin.module"', b"ML\xefR")
    assert opt(generic) == opt(bytecode) == clean


def test_the_output_may_be_the_input_and_keeps_its_mode(tmp_path):
    path = tmp_path / "in.mlir"
    path.write_text(GOOD)
    path.chmod(0o640)
    assert eggfold_command("opt", path, "-o", path).returncode == 0
    assert (path.read_text(), path.stat().st_mode & 0o777) == (eggfold.optimize(GOOD).text, 0o640)
    assert list(tmp_path.iterdir()) == [path]


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    path = tmp_path / "out.mlir"
    path.write_text("old")
    source = f'func.func private @f() attributes {{note = "{"x" * 50_000}"}}\nfunc.func @g() {{ call @f() : () -> ()\nreturn }}'
    done = eggfold_command("opt", "-o", path, stdin=source, preexec_fn=small_disk)
    assert (done.returncode, done.stderr) == (2, f"{path}: error: cannot write it: File too large\n")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_closed_pipe_is_quiet():
    process = subprocess.Popen([*COMMAND, "opt"], stdin=-1, stdout=-1, stderr=-1)
    process.stdout.close()
    process.stdin.write(chain(3000).encode())
    process.stdin.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_ctrl_c_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.mlir"
    path.write_text("old")
    process = subprocess.Popen([*COMMAND, "opt", "-o", path], stdin=-1, stderr=-1)
    process.stdin.write(chain(100_000).encode())  # more than a pipe holds, so it is running once this returns
    process.stdin.close()
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGINT)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_long_chain_needs_no_recursion():
    assert eggfold.optimize(chain(12_000)).report.after.ops == 12_002
    folded = eggfold.optimize(chain(12_000).replace("(%0: i32) -> i32 {", "() -> i32 { %0 = arith.constant 3 : i32"))
    assert (folded.report.after.ops, folded.report.stop_reason) == (3, "saturated")
    assert f"constant {pow(3, 2**12_000, 2**32)} :" in folded.text


def test_help_loads_neither_mlir_nor_egglog():
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True)
    assert "opt" in done.stdout
    assert "click" in done.stderr
    assert "iree" not in done.stderr
    assert "egglog" not in done.stderr


def test_the_version_names_our_mlir():
    assert MLIR_VERSION in pipe("", [find_tool("iree-opt"), "--version"])
    assert MLIR_VERSION in eggfold_command("--version").stdout


def test_the_callers_module_is_left_as_it_is():
    from iree.compiler import ir

    module = ir.Module.parse(GOOD, ir.Context())
    before = str(module)
    result = eggfold.optimize(module)
    assert (str(module), result.text) == (before, eggfold.optimize(GOOD).text)
    assert result.module.context is module.context


def test_another_packages_module_is_read_through_its_text():
    class Theirs:
        def __init__(self):
            self.operation = self

        def get_asm(self, **flags):
            return GOOD

    assert eggfold.optimize(Theirs()).text == eggfold.optimize(GOOD).text


@needs("FileCheck-22")
def test_it_works_under_lit_and_filecheck(tmp_path):
    import shutil

    (tmp_path / "FileCheck").symlink_to(shutil.which("FileCheck-22"))
    suite = shutil.copytree(ROOT / "examples/lit", tmp_path / "suite")
    path = os.pathsep.join([str(tmp_path), os.path.dirname(sys.executable), os.environ["PATH"]])
    command = [sys.executable, "-c", "from lit.main import main; main()", "-v", suite]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "PATH": path})
    assert "Passed: 1" in done.stdout, done.stdout + done.stderr


def test_a_character_that_the_terminal_lacks_is_escaped():
    arguments = ("explain", ROOT / "examples/jax/train_step.mlir", "--cost", "tensor")
    done = eggfold_command(*arguments, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, errors="replace")
    assert done.returncode == 0 and "\\u2192" in done.stdout, done.stderr
