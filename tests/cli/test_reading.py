"""Files that have no size, and syntax that MLIR lacks."""

import os
import resource

import pytest
from support import eggfold_command

import eggfold


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))


@pytest.mark.parametrize(("path", "text"), [(os.devnull, ""), ("/dev/stdin", "func.func @f() { return }")])
def test_an_empty_file_and_a_pipe_take_little_memory(path, text):
    done = eggfold_command("opt", path, stdin=text, preexec_fn=cap_memory)
    assert (done.returncode, "@f" in done.stdout, "module" in done.stdout) == (0, bool(text), True), done.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sdy.mesh mesh", "this is not the syntax of 'sdy.mesh'"),
        ("sdy.novel", "does not know the syntax of 'sdy.novel'"),
    ],
)
def test_an_sdy_op_that_cannot_be_read_is_named(line, cause):
    with pytest.raises(eggfold.InputError, match=f":2:3: error: .*{cause}"):
        eggfold.optimize(f"module {{\r\n  {line}\r\n}}")
