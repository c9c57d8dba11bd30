"""Refuses text that is nested too deeply.
MLIR's parser recurses, and dies without a message when its stack runs out."""

import re
from collections.abc import Iterator
from itertools import accumulate

from eggfold.ir.errors import InputError
from eggfold.ir.io.text import ALIAS, ALIAS_DEFINITION, STRING
from eggfold.ir.process import MAX_NESTING

STEPS = bytes.maketrans(b"([{<>}])", b"\x01" * 4 + b"\xff" * 4)  # as signed bytes
NOT_BRACKETS = bytes(set(range(256)) - set(b"([{<>}])"))
HIDES_BRACKETS = re.compile(rf'"0x[^"]*+"(?<!\\")|{STRING}|//.*|->|>=|<=')


def check_nesting(text: str, name: str) -> None:
    def error(line: int, cause: str = f"nested deeper than the limit of {MAX_NESTING} brackets") -> InputError:
        return InputError(f"{name}:{line + 1}: error: {cause}")

    if (signs := text.find("-" * MAX_NESTING)) >= 0 and "affine_" in text[text.rfind("\n", 0, signs) + 1 : signs]:
        raise error(text.count("\n", 0, signs))  # each sign of an affine expression nests
    depths: dict[str, int] = {}
    for alias in ALIAS_DEFINITION.finditer(text) if text.count("\n#") + text.count("\n!") >= MAX_NESTING else ():
        depths[alias[1]] = 1 + max((depths.get(each, 0) for each in ALIAS.findall(alias[2])), default=0)
        if depths[alias[1]] > 4 * MAX_NESTING:  # debug information makes long chains
            number = text.count("\n", 0, alias.start())
            raise error(number, f"a chain of aliases longer than the limit of {4 * MAX_NESTING}")
    if MAX_NESTING + 1 in bracket_depths(text):
        depth = 0
        for number, line in enumerate(text.split("\n")):
            *_, depth = on_line = list(bracket_depths(line, depth))
            if max(on_line) > MAX_NESTING:
                raise error(number)


def bracket_depths(text: str, start: int = 0) -> Iterator[int]:
    steps = HIDES_BRACKETS.sub("", text).encode().translate(STEPS, NOT_BRACKETS)
    return accumulate(memoryview(steps).cast("b"), initial=start)
