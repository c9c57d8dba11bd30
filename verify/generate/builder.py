"""A module under construction: its symbols, its values, and the small pieces that every shape is made of."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from eggfold.verify.check.inputs import draw_float, draw_integer
from eggfold.verify.choices import Choices
from eggfold.verify.generate.syntax import UNMARKED, FuncSyntax, Global, Marks
from eggfold.verify.generate.writer import Line, Var, Vars, Writer
from eggfold.verify.interpret.floats import FORMATS
from eggfold.verify.interpret.scalars import is_scalar
from eggfold.verify.interpret.values import Datum, integer_width

Shape = Callable[["Builder"], None]
MOST_LINES = 45  # no statement starts after this many, but those that are under way finish
MOST_NESTING = 3
MOST_FOLDED = 4  # loose ends that are folded into one result; any others stay dead


@dataclass(frozen=True)
class Function:
    name: str
    parameters: Sequence[str]
    results: Sequence[str]
    lines: Sequence[Line] = ()


class Builder:
    def __init__(self, choices: Choices, syntax: FuncSyntax, shapes: Mapping[Shape, int], types: Sequence[str]) -> None:
        self.choices, self.syntax, self.shapes = choices, syntax, shapes
        self.types = [type_ for type_ in types if type_ != "index" or syntax.index == "index"]
        # Most values have one type, so that they meet.
        self.main = choices.pick([type_ for type_ in self.types if integer_width(type_) >= 8 and type_ != "index"])
        self.declarations: list[str] = []
        self.definitions: list[Line] = []
        self.globals: list[Global] = []
        self.functions: list[Function] = []  # only finished ones, so that calls form no cycle by accident
        self.writers: list[Writer] = []
        self.symbols = self.nesting = 0
        self.can_show = True

    @property
    def out(self) -> Writer:
        return self.writers[-1]

    def text(self) -> str:
        return "\n".join([*self.declarations, *(line.text for line in self.definitions), ""])

    def symbol(self, prefix: str) -> str:
        self.symbols += 1
        return f"{prefix}{self.symbols - 1}"

    def statements(self, percent: int = 55, most: int = 3, least: int = 0) -> None:
        def statement() -> None:
            written = len(self.definitions) + sum(len(writer.lines) for writer in self.writers)
            if written < MOST_LINES or not self.out.lines:
                self.choices.weighted(self.shapes)(self)

        if self.nesting < MOST_NESTING:
            self.nesting += 1
            self.choices.repeat(statement, percent // self.nesting if self.nesting > 2 else percent, most, least)
            self.nesting -= 1

    def type(self) -> str:
        return self.choices.pick(self.types) if self.choices.chance(20) else self.main

    def some_types(self, most: int, least: int = 1) -> list[str]:
        return self.choices.repeat(self.type, 50, most, least)

    def number(self, type_: str) -> Datum:
        return draw_float(self.choices, type_) if type_ in FORMATS else draw_integer(self.choices, integer_width(type_))

    def constant(self, value: Datum, type_: str) -> Var:
        return self.out.value(self.syntax.constant(value, type_), type_)

    def any_constant(self, type_: str) -> Var:
        value = self.number(type_)
        other = -value if type_ in FORMATS else value + 1
        return self.out.value(self.syntax.constant(value, type_), type_, [self.syntax.constant(other, type_)])

    def operand(self, type_: str | None = None) -> Var:
        """Values that nothing uses yet come first, so that little of a program is dead."""
        type_ = type_ or self.main
        visible = [value for value in reversed(self.out.scope) if value.type == type_]
        unused = [value for value in visible if value not in self.out.used]
        if self.choices.chance(12) or not (visible or self.scalars()):
            value = self.any_constant(type_)
        elif visible:
            value = self.choices.pick(unused * 3 + visible)
        else:
            value = self.convert(self.choices.pick(self.scalars()), type_)
            self.out.offer([value])
        self.out.used.add(value)
        return value

    def operands(self, types: Sequence[str]) -> list[Var]:
        return [self.operand(type_) for type_ in types]

    def scalars(self) -> list[Var]:
        return [value for value in reversed(self.out.scope) if is_scalar(value.type)]

    def apply(self, name: str, *operands: Var) -> Var:
        return self.out.value(self.syntax.operation(name, operands), operands[-1].type)

    def compare(self, predicate: str, a: Var, b: Var) -> Var:
        return self.out.value(self.syntax.comparison(predicate, a, b), "i1")

    def cast(self, name: str, value: Var, type_: str, flag: str = "") -> Var:
        return self.out.value(self.syntax.cast(name, value, type_, flag), type_)

    def convert(self, value: Var, type_: str) -> Var:
        """Never poison, unless `value` is."""
        source = value.type
        if source == type_:
            return value
        if source in FORMATS and type_ in FORMATS and FORMATS[source].width != FORMATS[type_].width:
            return self.cast("extf" if FORMATS[source].width < FORMATS[type_].width else "truncf", value, type_)
        if source in FORMATS:
            return self.convert(self.compare("olt", value, self.any_constant(source)), type_)
        if type_ in FORMATS:
            integer = self.convert(value, self.main) if source == "index" else value
            return self.cast(self.choices.pick(("sitofp", "uitofp")), integer, type_)
        if "index" in (source, type_):
            return self.cast(self.choices.pick(("index_cast", "index_castui")), value, type_)
        widens = integer_width(source) < integer_width(type_)
        return self.cast(self.choices.pick(("extsi", "extui")) if widens else "trunci", value, type_)

    def combine(self, a: Var, b: Var) -> Var:
        return self.apply("subf" if a.type in FORMATS else self.choices.pick(("addi", "subi", "xori", "muli")), a, b)

    def condition(self) -> Var:
        if self.choices.chance(12):
            return self.any_constant("i1")
        if self.choices.chance(20):
            return self.operand("i1")
        return self.compare(self.choices.pick(("slt", "eq", "ne", "ult", "sge")), self.operand(), self.operand())

    def small(self, type_: str) -> Var:
        """From 0 to 3, known now or only at run time."""
        if self.choices.chance(55):
            return self.convert(self.apply("andi", self.operand(), self.constant(3, self.main)), type_)
        return self.constant(self.choices.pick((2, 0, 1, 3)), type_)

    def new_global(self, type_: str, initial: Datum, *, mutable: bool = True) -> Global:
        global_ = Global(self.symbol("g"), type_, mutable)
        public, pinned = self.choices.chance(8), self.choices.chance(8)
        self.declarations.append(self.syntax.global_(global_, initial, public=public, pinned=pinned))
        return global_

    def initial_value(self, type_: str) -> Datum:
        return None if self.choices.chance(20) else self.number(type_)

    def load(self, global_: Global) -> Var:
        return self.syntax.load(self.out, global_)

    def store(self, global_: Global, value: Var) -> None:
        self.syntax.store(self.out, global_, value)

    def call(self, function: Function, arguments: Vars) -> list[Var]:
        return self.out.emit(self.syntax.call(function.name, arguments, function.results), *function.results)

    def external(self, function: Function, argument: Var) -> list[Var]:
        declaration = self.syntax.declaration(function.name, [Var("%x", argument.type)], function.results)
        if declaration not in self.declarations:
            self.declarations.append(declaration)
        return self.call(function, [argument])

    def show(self, value: Var) -> None:
        """Passes it to an external function. Among the results, poison in another value would hide this one."""
        if self.can_show:
            self.external(Function(f"show_{value.type}", [value.type], []), value)
        else:
            self.out.offer([value])

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        self.writers.append(Writer())
        yield self.out
        self.writers.pop()

    def function(
        self,
        name: str,
        parameters: Sequence[str],
        body: Callable[[Vars], Vars],
        marks: Marks = UNMARKED,
        *,
        public: bool = False,
    ) -> Function:
        with self.writing() as out:
            arguments = out.fresh(*parameters)
            out.offer(arguments)
            returned = body(arguments)
            out.emit(self.syntax.return_(returned))
        results = [value.type for value in returned]
        pinned = not public and self.choices.chance(50)
        header = self.syntax.header(name, arguments, results, marks, public=public, pinned=pinned)
        function = Function(name, parameters, results, [Line(header + " {"), *out.lines, Line("}")])
        self.definitions += function.lines
        return function

    def loose_ends(self, most: int) -> list[Var]:
        """What a function should return if its work is to be seen: the values that nothing uses."""
        ends = [value for value in self.scalars() if value not in self.out.used] or [self.operand()]
        del ends[most + MOST_FOLDED :]
        while len(ends) > most:
            last = ends.pop()
            ends[-1] = self.apply("xori", self.convert(ends[-1], self.main), self.convert(last, self.main))
        return ends
