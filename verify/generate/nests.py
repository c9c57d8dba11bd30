"""What the programs of loop nests and of structured ops share: one function, on one type of element."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from eggfold.verify.choices import Choices
from eggfold.verify.generate.writer import Var, Vars, Writer, declared, typed, types
from eggfold.verify.interpret.values import memref_layout

Shape = tuple[int, ...]
ELEMENTS = ("i32", "i32", "i32", "f32", "i8", "i64")
ON_INTEGERS = ("addi", "muli", "subi", "addi", "xori", "maxsi", "minui", "andi")
ON_FLOATS = ("addf", "mulf", "subf", "addf", "maximumf")


def shape_of(value: Var) -> Shape:
    sizes = value.type.partition("<")[2].partition(",")[0].split("x")
    return tuple(int(size) for size in sizes if size.isdigit())


def listed(items: Sequence[object]) -> str:
    return f"[{', '.join(map(str, items))}]"


def affine_map(rank: int, results: Sequence[object]) -> str:
    """A result that is a number stands for that dimension."""
    spelt = (f"d{each}" if isinstance(each, int) else str(each) for each in results)
    return f"affine_map<({', '.join(f'd{axis}' for axis in range(rank))}) -> ({', '.join(spelt)})>"


class Function:
    def __init__(self, choices: Choices) -> None:
        self.choices, self.out, self.element = choices, Writer(), choices.pick(ELEMENTS)
        self.is_float = self.element.startswith("f")
        self.add, self.multiply = ("addf", "mulf") if self.is_float else ("addi", "muli")
        self.parameters: list[Var] = []

    def parameter(self, type_: str) -> Var:
        self.parameters.append(Var(f"%arg{len(self.parameters)}", type_))
        return self.parameters[-1]

    def type(self, kind: str, shape: Sequence[object], layout: str = "") -> str:
        return f"{kind}<{''.join(f'{size}x' for size in shape)}{self.element}{layout}>"

    def value(self, text: str, type_: str) -> Var:
        """`{}` in the text stands for the type."""
        return self.out.value(text.replace("{}", type_), type_)

    def index(self, number: int) -> Var:
        return self.value(f"arith.constant {number} : index", "index")

    def number(self) -> str:
        return str(self.choices.pick((1, 0, 2, -1, 3, 7))) + ".0" * self.is_float

    def scalar(self) -> Var:
        if self.choices.chance(50):
            known = (each for each in self.parameters if each.type == self.element)
            return next(known, None) or self.parameter(self.element)
        return self.value(f"arith.constant {self.number()} : {{}}", self.element)

    def from_index(self, value: Var) -> Var:
        if not self.is_float:
            return self.value(f"arith.index_cast {value} : index to {{}}", self.element)
        integer = self.value(f"arith.index_cast {value} : index to i32", "i32")
        return self.value(f"arith.sitofp {integer} : i32 to {{}}", self.element)

    def binary(self, left: Var, right: Var, name: str = "") -> Var:
        name = name or self.choices.pick(ON_FLOATS if self.is_float else ON_INTEGERS)
        return self.value(f"arith.{name} {left}, {right} : {{}}", left.type)

    def combined(self, values: Vars) -> Var:
        """An expression of all these scalars, and at times of one more."""
        first, *others = [*values, self.scalar()] if not values or self.choices.chance(30) else values
        for other in others:
            first = self.binary(first, other)
        return first

    @contextmanager
    def region(self, opening: str, *result_types: str, closing: str = "}") -> Iterator[list[Var]]:
        results = self.out.emit(f"{opening} {{", *result_types)
        with self.out.nested(1):
            yield results
        self.out.emit(closing)

    def window(self, shape: Shape) -> tuple[Shape, list[int], list[int]]:
        """A larger shape, and the offsets and the strides of a slice of it that has this shape."""
        offsets, steps = [self.choices.below(3) for _ in shape], [self.choices.pick((1, 1, 1, 2)) for _ in shape]
        sizes = zip(offsets, shape, steps, strict=True)
        larger = tuple(first + (size - 1) * step + 1 + self.choices.below(2) for first, size, step in sizes)
        return larger, offsets, steps

    def subview(self, source: Var, offsets: Sequence[int], shape: Shape, steps: Sequence[int]) -> Var:
        start, strides = memref_layout(source.type, shape_of(source))
        known = [stride or 0 for stride in strides]
        given: list[object] = [*offsets]
        if offsets and self.choices.chance(30):
            given[0], start = self.index(offsets[0]), None
        offset = "?" if start is None else start + sum(map(math.prod, zip(offsets, known, strict=True)))
        layout = f", strided<{listed([*map(math.prod, zip(known, steps, strict=True))])}, offset: {offset}>"
        text = f"memref.subview {source}{listed(given)} {listed(shape)} {listed(steps)} : {source.type} to {{}}"
        return self.value(text, self.type("memref", shape, layout))

    def regrouped(self, dialect: str, shape: Shape, source_of: Callable[[Shape], Var]) -> Var:
        """A value of this shape, expanded or collapsed from one that `source_of` makes."""
        type_ = self.type(dialect, shape)
        if len(shape) > 1 and self.choices.chance(60):
            source = source_of((shape[0] * shape[1], *shape[2:]))
            groups = [[0, 1], *([axis] for axis in range(2, len(shape)))]
            return self.value(
                f"{dialect}.expand_shape {source} {groups} output_shape {listed(shape)} : {source.type} into {{}}",
                type_,
            )
        factor = self.choices.pick([each for each in (2, 3, 1) if shape[0] % each == 0])
        source = source_of((shape[0] // factor, factor, *shape[1:]))
        groups = [[0, 1], *([axis + 1] for axis in range(1, len(shape)))]
        return self.value(f"{dialect}.collapse_shape {source} {groups} : {source.type} into {{}}", type_)

    def text(self, results: Vars) -> str:
        self.out.emit(f"return {typed(results)}")
        header = f"func.func @main({declared(self.parameters)}){f' -> ({types(results)})' * bool(results)} {{"
        return "\n".join([header, *(line.text for line in self.out.lines), "}\n"])
