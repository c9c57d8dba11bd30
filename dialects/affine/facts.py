"""The bounds of `affine.for` and the condition of `affine.if`, as terms of `affine.min` and `affine.max`."""

import re

from eggfold.engine.encode.encoding import Encoding
from eggfold.engine.encode.phis import Phis
from eggfold.engine.encode.pure import PureOps
from eggfold.ir.analysis.flows import is_structured
from eggfold.ir.model import Op, Value
from eggfold.ir.schema import For

LOOP, CHOICE = "affine.for", "affine.if"
CONSTANT = re.compile(r"affine_map<\(\) -> \((-?\d+)\)>")


def describe(encoding: Encoding, phis: Phis, pure: PureOps) -> None:
    if encoding.program.examples.keys().isdisjoint((LOOP, CHOICE)):
        return
    index = encoding.program.types.parse("index")

    def term(name: str, text: str, operands: list[Value]) -> int:
        if found := CONSTANT.fullmatch(text):
            return encoding.constants.number(index, int(found[1]))
        if not (named := pure.signatures.get((name, len(operands)))):
            return encoding.terms.leaf()
        fields = encoding.constants.type(index), *map(encoding.handle, operands), encoding.constants.datum_number(text)
        return encoding.terms.node(named[1], *fields)

    ops = (op for op in encoding.ops_in_functions() if op.name in (LOOP, CHOICE))
    for op in filter(is_structured, ops if index.width else ()):
        if not isinstance(role := op.traits.role, For):
            encoding.terms.fact("Requires", encoding.number(op), term("affine.min", constraints(op), op.operands))
        elif (sizes := op.segments()) and (step := op.attributes.get("step")) is not None:
            lower = term("affine.max", str(op.attributes[role.maps[0]]), op.operands[: sizes[0]])
            upper = term("affine.min", str(op.attributes[role.maps[1]]), op.operands[sizes[0] : sum(sizes[:2])])
            encoding.count(op, 0, lower, upper, encoding.constants.number(index, step.value))


def constraints(choice: Op) -> str:
    """A map none of whose results is negative exactly where the condition holds."""
    operands, _, listed = str(choice.attributes["condition"]).removeprefix("affine_set<").partition(" : ")
    results = re.sub(r"([^,]+) == 0", r"\1, -(\1)", listed[1:-2]).replace(" >= 0", "")
    return f"affine_map<{operands} -> ({results or 0})>"
