"""Each program in faults/ was once handled wrongly. Its header says what must hold:

// run: opt {} --foreign       the command, in the case's folder; `opt {}` if missing
// exit: 1 3                   the right exit codes; 0 if missing
// count: arith.addi <= 1      ops of that name in the output; also >= and ==
// has: REGEX                  must match the output, and `lacks` must not
// then: COMMAND               must accept the output
"""

import operator
import re
import shlex
import shutil

import pytest
from support import ROOT, pipe

from eggfold.cli.main import run
from eggfold.ir.process import working

FOLDER = ROOT / "tests/faults"
RELATIONS = {"<=": operator.le, ">=": operator.ge, "==": operator.eq}


def count(op, text):
    names = "|".join(map(re.escape, {op, op.removeprefix("func.")}))
    return len(re.findall(rf'^ *(?:%[^=\n]*= *)?"?(?:{names})(?![\w.])', text, re.MULTILINE))


@pytest.mark.parametrize("case", sorted(FOLDER.glob("*.mlir")), ids=lambda case: case.stem)
def test_the_fault_stays_mended(case, monkeypatch, capfd):
    header = re.findall(r"^// (run|exit|count|has|lacks|then): *(.*?) *$", case.read_text(), re.MULTILINE)
    monkeypatch.chdir(FOLDER)
    with working():
        status = run(shlex.split(dict(header).get("run", "opt {}").replace("{}", case.name)))
    output, complaints = capfd.readouterr()
    assert str(status) in dict(header).get("exit", "0").split(), complaints
    assert "warning: stopped" not in complaints
    for key, value in header:
        if key == "count":
            op, relation, bound = value.split()
            assert RELATIONS[relation](count(op, output), int(bound)), f"{value}:\n{output}"
        elif key in ("has", "lacks"):
            assert bool(re.search(value, output)) == (key == "has"), f"{key} {value}:\n{output}"
        elif key == "then" and shutil.which((command := shlex.split(value))[0]):
            pipe(output, command)
