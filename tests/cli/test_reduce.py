"""`eggfold reduce`, with small scripts in the place of a faulty compiler."""

import os
import pty
import random
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import COMMAND, ROOT, SCALE, needs, pipe, read

from eggfold.cli.main import run
from eggfold.ir.model import walk
from eggfold.verify.check.equivalence import check
from eggfold.verify.generate.programs import generate

EXAMPLE = (ROOT / "examples/reducing/unpack.mlir").read_text()
NARROWING = "mlir-opt-22 --arith-int-range-narrowing=int-bitwidths-supported=8,16,32"


def on(word, deed):
    """A command that does the deed to a module with the word in it, and passes others through."""
    return shlex.join(["sh", "-c", f'text=$(cat); case "$text" in *{word}*) {deed};; esac; printf %s "$text"'])


def names_in(text, **options):
    return [op.name for op in walk(read(text, **options).root)[1:]]


@pytest.fixture
def reduce(tmp_path, monkeypatch, capfd):
    """The command in this process, with out.mlir already there."""
    monkeypatch.chdir(tmp_path)

    def invoke(command, *flags, source=EXAMPLE):
        Path("in.mlir").write_text(source)
        Path("out.mlir").write_text("old")
        status = run(["reduce", "in.mlir", "--pass", command, "-o", "out.mlir", *flags])
        assert not list(tmp_path.glob(".eggfold*"))
        return status, Path("out.mlir").read_text(), capfd.readouterr().err

    return invoke


@needs("mlir-opt-22")
def test_the_example_shrinks_to_its_shift(reduce):
    status, small, said = reduce(NARROWING)
    assert status == 0 and "miscompiles" in said and "AFTER  returns [poison]" in said
    assert len(small.splitlines()) < 12 and "arith.shrui" in small
    assert check(read(small), read(pipe(small, NARROWING.split()))).outcome == "different"


def test_a_miscompile_inside_a_loop_and_a_call(reduce):
    status, small, said = reduce("sed s/arith.addi/arith.muli/")
    assert status == 0 and "BEFORE returns" in said
    assert names_in(small) == ["func.func", "arith.addi", "func.return"]


@pytest.mark.parametrize(
    ("deed", "report"),
    [("kill -SEGV $$", "crashes:\nsignal 11"), ("echo error: no >&2; exit 1", "fails:\nexit status 1\nerror: no")],
)
def test_a_crash(reduce, deed, report):
    status, small, said = reduce(on("arith.subi", deed))
    assert status == 0 and report in said
    assert names_in(small) == ["func.func", "arith.subi", "func.return"]


def test_one_crash_does_not_become_another(reduce):
    script = "case $(cat) in *arith.subi*) echo Assertion a >&2;; *) echo Assertion b >&2;; esac; kill -ABRT $$"
    status, small, said = reduce(shlex.join(["sh", "-c", script]))
    assert status == 0 and "arith.subi" in small and "Assertion a" in said


def is_running(pid):
    time.sleep(0.1)
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rpartition(") ")[2][0] not in "ZX"


def test_a_hang_leaves_no_process_behind(reduce):
    source = "func.func @f(%x: i8) -> i8 { %0 = arith.subi %x, %x : i8 %1 = arith.muli %0, %x : i8 return %1 : i8 }"
    status, small, said = reduce(on("arith.subi", "sleep 60 & echo $! > pid; wait"), "--timeout", "0.5", source=source)
    assert status == 0 and "hangs" in said
    assert names_in(small) == ["func.func", "arith.subi", "func.return"]
    assert not is_running(int(Path("pid").read_text()))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("cat", "in.mlir: error: it shows no fault: no difference"),
        ("true", "writes no module"),
        ("echo nonsense", "its output cannot be read"),
        ("cat --no-such-flag", "fails even on an empty module"),
        ("no-such-command --flag", "cannot run 'no-such-command'"),
        ("./in.mlir", "cannot run './in.mlir'"),
        ("sed 's/a/b/", "No closing quotation"),
        (" ", "The command is empty"),
    ],
)
def test_no_fault_or_no_command(reduce, command, message):
    status, out, said = reduce(command, source="func.func @f(%x: i8) -> i8 { return %x : i8 }")
    assert (status, out) == (2, "old") and message in said


def test_an_invalid_module(reduce):
    status, out, said = reduce("cat", source="func.func @f() -> i8 { return }")
    assert (status, out) == (2, "old") and said.startswith("in.mlir:1:")


def test_no_shell_reads_the_command(reduce):
    Path("my pass").write_text('#!/bin/sh\nprintf "%s\\n" "$@" > words; cat\n')
    Path("my pass").chmod(0o755)
    reduce("""'./my pass' "a b" $HOME '$(touch made)' ; * > made""", source="func.func @f() { return }")
    assert Path("words").read_text().splitlines() == ["a b", "$HOME", "$(touch made)", ";", "*", ">", "made"]
    assert not Path("made").exists()


def test_another_versions_generic_form(reduce):
    source = read(EXAMPLE).module.operation.get_asm(print_generic_op_form=True).replace("arith.subi", "new.op")
    status, small, _ = reduce(on("new.op", "kill -ABRT $$"), "--foreign", source=source)
    assert status == 0 and names_in(small, allow_unregistered=True) == ["func.func", "new.op", "func.return"]


@pytest.mark.parametrize("dialects", ["func", "util", "llvm", "stablehlo"])
@pytest.mark.parametrize("seed", range(SCALE))
def test_any_op_of_a_generated_program_is_isolated(reduce, dialects, seed):
    source = generate(random.Random(seed), dialects)
    name = random.Random(seed).choice(
        [op.name for op in walk(read(source).root) if op.results and not op.name.startswith("func.")]
    )
    status, small, said = reduce(on(name, "kill -ABRT $$"), source=source)
    assert status == 0, said
    assert name in small and len(names_in(small)) < 10, small


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_progress_on_a_terminal_and_a_clean_stop(tmp_path, number):
    (tmp_path / "in.mlir").write_text(EXAMPLE)
    (tmp_path / "out.mlir").write_text("old")
    # It crashes on the file, which has a comment, and hangs on the first module that is printed from it.
    script = "case $(cat) in *nibbles*) kill -ABRT $$;; *arith*) echo $$ > p; mv p pid; exec sleep 60;; esac"
    ours, theirs = pty.openpty()
    arguments = ["reduce", "in.mlir", "-o", "out.mlir", "--pass", shlex.join(["sh", "-c", script])]
    with subprocess.Popen([*COMMAND, *arguments], cwd=tmp_path, stderr=theirs) as process:
        while not (tmp_path / "pid").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(number)
    assert process.returncode == 130 and b"lines, 1 modules tried" in os.read(ours, 4096)
    assert not is_running(int((tmp_path / "pid").read_text()))
    assert sorted(each.name for each in tmp_path.iterdir()) == ["in.mlir", "out.mlir", "pid"]
    assert (tmp_path / "out.mlir").read_text() == "old"
