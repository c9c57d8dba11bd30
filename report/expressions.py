"""A changed value as an expression, over the values that both versions of the program have."""

from collections.abc import Mapping, Sequence
from functools import partial

from iree.compiler import ir

from eggfold.ir.integers import unsplat
from eggfold.ir.model import Op, Value
from eggfold.ir.schema import Call, Constant, While
from eggfold.ir.work import types_of
from eggfold.report.changes import Version
from eggfold.report.sources import Span, argument_name, variable_of
from eggfold.rules.language.attributes import field_of
from eggfold.tensor.notation import SIGN, Phrase, call, infix
from eggfold.tensor.operation import OpView
from eggfold.tensor.operations import OPERATIONS

LONGEST = 200  # characters; past that, the innermost parts are left out
DEEPEST = 30
ARITH = {
    f"arith.{name}{kind}": symbol for name, symbol in (("add", "+"), ("sub", "-"), ("mul", "*")) for kind in "if"
} | {"arith.divf": "/"}


def phrase_of(op: Op, operands: Sequence[Phrase]) -> Phrase:
    """An op as a NumPy user would write it, given how its operands are written."""
    role, meaning = op.traits.role, OPERATIONS.get(op.name)
    if isinstance(role, Constant):
        return constant(op.attributes.get(role.value))
    if isinstance(role, Call):
        return call(str(op.attributes.get(role.callee, "call")).removeprefix("@"), *operands)
    if op.name in ARITH:
        return infix(operands[0], ARITH[op.name], operands[1])
    view = OpView(*types_of(op), partial(field_of, op))
    written = meaning.notation(view, *operands) if meaning and meaning.notation else None
    return written or call(op.name.rpartition(".")[2], *operands)


def constant(value: ir.Attribute | None) -> Phrase:
    value = unsplat(value)
    if isinstance(value, ir.FloatAttr):
        return Phrase(f"{value.value:.6g}", SIGN)
    is_integer = isinstance(value, ir.IntegerAttr | ir.BoolAttr)
    return Phrase(str(value).partition(" :")[0], SIGN) if is_integer else Phrase("constant")


class Speaker:
    def __init__(
        self, before: Version, after: Version, spans: Mapping[Op, Span | None], names: dict[Value, str]
    ) -> None:
        self.before, self.after, self.spans, self.names = before, after, spans, names
        # An expression may be many ops, and its value is that of the last.
        self.last = {(op.block, span): op for op, span in spans.items() if op.results and not op.traits.role}
        self.made_up: dict[Value, str] = {}

    def say(self, value: Value, version: Version, *, opened: bool = False) -> str:
        """`opened` shows how even a value with a name is computed."""
        given, text, made_up = self.made_up, "", self.made_up
        for depth in range(1, DEEPEST):
            self.made_up = dict(given)
            deeper = self.phrase(value, version, depth, opened).text
            if text and len(deeper) > LONGEST:
                break
            text, made_up = deeper, self.made_up
        self.made_up = made_up
        return text

    def phrase(self, value: Value, version: Version, depth: int, opened: bool = False) -> Phrase:
        op = value.op
        if op not in version.operands or not op or len(op.results) > 1 or not (opened or self.is_shown(op)):
            return Phrase(self.name(value) or self.made_up.setdefault(value, f"t{len(self.made_up) + 1}"))
        if not depth and op.operands:
            return Phrase("…")
        return phrase_of(op, [self.phrase(each, version, depth - 1) for each in version.operands[op]])

    def is_shown(self, op: Op) -> bool:
        """What changed is, and so is a nameless constant or view."""
        old, new = self.before.operands.get(op), self.after.operands.get(op)
        is_view = old == new and not op.traits.role and not self.before.flops.get(op) and len(op.operands) < 2
        is_plain = is_view or isinstance(op.traits.role, Constant)
        return old is None or new is None or (is_plain and not self.name(op.results[0]))

    def name(self, value: Value) -> str | None:
        if value in self.names:
            return self.names[value]
        if op := value.op:
            return variable_of(op) if self.last.get((op.block, self.spans.get(op))) is op else None
        return argument_name(value) or self.name_outside(value)

    def name_outside(self, argument: Value) -> str | None:
        """Of what a loop only hands on."""
        loop = argument.block.parent
        if not isinstance(loop.traits.role, While) or argument not in self.before.arguments:
            return None
        position, (body,) = self.before.arguments[argument], loop.regions[-1]
        given, handed = self.before.operands[loop], self.before.operands.get(body.ops[-1], ())
        return self.name(given[position]) if handed[position : position + 1] == (argument,) else None
