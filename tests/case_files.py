"""The programs in cases/: what the header of each says, and running its calls."""

import re
from dataclasses import dataclass
from pathlib import Path

from support import read

from eggfold.verify.check.inputs import Call, Scenario
from eggfold.verify.check.runs import entries_of, run
from eggfold.verify.interpret.interpreter import Interpreter
from eggfold.verify.interpret.scalars import literal
from eggfold.verify.interpret.values import refines

FOLDER = Path(__file__).with_name("cases")


def items(text):
    return [item.strip() for item in text.split(",") if item.strip()]


def outcomes(text, calls, **reading):
    """What the initializers do, then each of `calls`, which reads like "put(1, 2.5); get()"."""
    interpreter = Interpreter(read(text, **reading))
    entries = {entry.name: entry for entry in entries_of(interpreter)}
    parsed = [
        Call(entries[name], tuple(literal(*pair) for pair in zip(items(listed), entries[name].parameters, strict=True)))
        for name, listed in re.findall(r"([\w.$]+)\((.*?)\)", calls)
    ]
    return list(run(interpreter, Scenario(parsed)))


@dataclass(frozen=True)
class Case:
    name: str
    text: str
    calls: str
    gives: list[list[int | float]]
    at_most: dict[str, int]

    def assert_behaves(self, text, **reading):
        """`text` gives the results in the header, with the effects that the case itself has."""
        actual = outcomes(text, self.calls, **reading)
        assert not actual[-1].stop, f"a call does not return: {actual[-1].stop!r}"
        results = [outcome.results for outcome in actual[1:]]
        assert refines(self.gives, results), f"gives {results}, not {self.gives}"
        expected = outcomes(self.text, self.calls, allow_unregistered=True, tables=reading.get("tables", ()))
        old, new = ([outcome.trace for outcome in each] for each in (expected, actual))
        assert refines(old, new), f"has the effects {new}, not {old}"


def load_case(path):
    text = path.read_text(encoding="utf-8")
    header = dict(re.findall(r"^// (calls|gives|at most): (.*)$", text, re.MULTILINE))
    gives = [
        [int(item) if item.isdigit() else float(item) for item in items(listed)]
        for listed in re.findall(r"\[(.*?)\]", header["gives"])
    ]
    at_most = {name: int(bound) for name, bound in re.findall(r"(\w+)=(\d+)", header.get("at most", ""))}
    return Case(path.stem, text, header["calls"], gives, at_most)


CASES = {path.stem: load_case(path) for path in sorted(FOLDER.glob("*.mlir"))}
