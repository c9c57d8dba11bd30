"""A changed value as an expression, over the values that both versions of the program have."""

from collections.abc import Mapping, Sequence
from functools import partial

from iree.compiler import ir

from eggfold.ir.graphs import components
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

LONGEST = 60  # characters; a longer expression is written in steps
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


class ExpressionWriter:
    def __init__(
        self, before: Version, after: Version, spans: Mapping[Op, Span | None], names: dict[Value, str]
    ) -> None:
        self.before, self.after, self.spans, self.names = before, after, spans, names
        # An expression may be many ops, and its value is that of the last.
        self.last = {(op.block, span): op for op, span in spans.items() if op.results and not op.traits.role}
        self.forget()

    def forget(self) -> None:
        """Starts a paragraph, whose names are its own."""
        self.made_up: dict[Value, str] = {}  # for the values that are not shown and have no name
        self.steps: dict[tuple[Value, Version], tuple[str, str]] = {}  # the name and the text of each

    def say(self, value: Value, version: Version, *, opened: bool = False) -> str:
        """`opened` shows how even a value with a name is computed. A long expression adds to `steps`."""

        def parts(each: Value) -> Sequence[Value] | None:
            op = each.op
            is_open = op and op in version.operands and len(op.results) == 1 and (each, version) not in self.steps
            return (
                version.operands[op] if op and is_open and (self.is_shown(op) or (opened and each is value)) else None
            )

        phrases = {each: Phrase("…") for group in components([value], lambda x: parts(x) or ()) for each in group}
        for each in phrases:  # operands first
            operands = parts(each)
            if operands is None or not each.op:
                phrases[each] = Phrase(self.label(each, version))
                continue
            # Parts become steps until it is short: first those that the user named, then the longest.
            for part in sorted(operands, key=lambda part: (not self.name(part), -len(phrases[part].text))):
                is_long = len(phrase_of(each.op, [phrases[each] for each in operands]).text) > LONGEST
                if is_long and parts(part):
                    self.steps[part, version] = self.name(part) or self.new_name(), phrases[part].text
                    phrases[part] = Phrase(self.label(part, version))
            phrases[each] = phrase_of(each.op, [phrases[part] for part in operands])
        return phrases[value].text

    def label(self, value: Value, version: Version) -> str:
        if step := self.steps.get((value, version)):
            return step[0]
        return self.name(value) or self.made_up.setdefault(value, self.new_name())

    def new_name(self) -> str:
        return f"t{len(self.made_up) + len(self.steps) + 1}"

    def is_shown(self, op: Op) -> bool:
        """Whether to spell the op out: it changed, or it is a constant or a view with no name."""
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
        """For an argument that a loop carries unchanged, the name of its initial value."""
        loop = argument.block.parent
        if not isinstance(loop.traits.role, While) or argument not in self.before.arguments:
            return None
        position, (body,) = self.before.arguments[argument], loop.regions[-1]
        given, handed = self.before.operands[loop], self.before.operands.get(body.ops[-1], ())
        return self.name(given[position]) if handed[position : position + 1] == (argument,) else None
