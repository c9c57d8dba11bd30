"""A module under construction, and the ops that every maker writes."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from eggfold.verify.choices import Choices
from eggfold.verify.generate.writer import Var, Vars, Writer, declared, names, typed, types
from eggfold.verify.interpret.tensors import Element, element_of, tensor_parts

SIZES = (2, 3, 4, 1, 8, 12, 2, 16, 5, 1, 6, 0)
DYNAMIC = -1
MOST_ELEMENTS = 400
MOST_RANK = 4
MOST_DEPTH = 6


@dataclass(frozen=True)
class Type:
    shape: tuple[int, ...]
    element: str

    def __str__(self) -> str:
        return f"tensor<{''.join('?x' if size < 0 else f'{size}x' for size in self.shape)}{self.element}>"

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def facts(self) -> Element:
        found = element_of(self.element)
        assert found
        return found

    @property
    def is_static(self) -> bool:
        return DYNAMIC not in self.shape

    def shaped(self, shape: Sequence[int]) -> Type:
        return replace(self, shape=tuple(shape))

    def resized(self, axis: int, size: int) -> Type:
        return self.shaped([size if at == axis else old for at, old in enumerate(self.shape)])

    def of(self, element: str) -> Type:
        return replace(self, element=element)


INDEX = Type((), "i32")
Maker = Callable[["Builder", Type], Var | None]  # None, before it has written anything, if it cannot make that type


def type_of(value: Var) -> Type:
    parts = tensor_parts(value.type)
    assert parts
    return Type(parts[0], parts[1].name)


def attribute(value: object) -> str:
    if isinstance(value, list | tuple | range):
        return f"array<i64{': ' * bool(value)}{', '.join(map(str, value))}>"
    return f"{value} : i64" if isinstance(value, int) else str(value)


def structure(name: str, **fields: Sequence[int] | int) -> str:
    return f"#stablehlo.{name}<{', '.join(f'{key} = {value}' for key, value in fields.items())}>"


def literal(value: float, element: Element) -> str:
    if element.kind != "f":
        return str(element.fit(int(value) % (1 << element.width) if element.kind == "u" else int(value))).lower()
    rounded = float(element.fit(value))
    plain = math.isfinite(rounded) and "e" not in repr(rounded)
    return repr(rounded) if plain else hex(np.array(rounded).astype(element.stored).view(f"u{element.width // 8}"))


@dataclass
class Function:
    out: Writer = field(default_factory=Writer)
    parameters: list[Var] = field(default_factory=list)


class Builder:
    def __init__(
        self, choices: Choices, makers: Mapping[Maker, int], elements: Sequence[str], *, dynamic: bool, exact: bool
    ) -> None:
        self.choices, self.makers, self.elements, self.exact = choices, makers, elements, exact
        # There are few sizes, so that a wrong order of axes often has the right shape.
        self.sizes = [choices.pick(SIZES) for _ in range(3)] + [DYNAMIC] * (dynamic and choices.chance(15))
        self.main = choices.pick(elements)
        self.fuel = 0  # how many more makers may run
        self.stack: list[Maker] = []
        self.functions: list[Function] = []
        self.definitions: list[str] = []

    @property
    def out(self) -> Writer:
        return self.functions[-1].out

    def size(self, beside: Sequence[int] = (), *, dynamic: bool = False) -> int:
        """One that keeps a tensor small, which has the sizes `beside` too."""
        room = MOST_ELEMENTS // math.prod(max(size, 1) for size in beside)
        return self.choices.pick([size for size in self.sizes if size <= room and (dynamic or size >= 0)] or [1])

    def shape(self) -> tuple[int, ...]:
        sizes: list[int] = []
        for _ in range(self.choices.pick((1, 2, 2, 2, 3, 2, 0, 3))):
            sizes.append(self.size(sizes, dynamic=True))
        return tuple(sizes)

    def element(self) -> str:
        return self.choices.pick(self.elements) if self.choices.chance(25) else self.main

    def axis(self, rank: int) -> int:
        return self.choices.below(rank)

    def some(self, count: int, percent: int = 50) -> list[int]:
        return [each for each in range(count) if self.choices.chance(percent)]

    def value(self, type_: Type, *likely: Maker) -> Var:
        """Often by one of the `likely` makers, or by the one that asks, so that ops meet their like."""
        if self.fuel > 0 and len(self.stack) < MOST_DEPTH and self.choices.chance(90 - 8 * len(self.stack)):
            near = [maker for maker in likely or self.stack[-1:] if maker in self.makers]
            for _ in range(4):
                maker = (
                    self.choices.pick(near) if near and self.choices.chance(35) else self.choices.weighted(self.makers)
                )
                if made := self.choices.together(partial(self.by, maker, type_)):
                    return made
        return self.leaf(type_)

    def by(self, maker: Maker, type_: Type) -> Var | None:
        self.stack.append(maker)
        self.fuel -= 1
        made = maker(self, type_)
        self.fuel += made is None
        self.stack.pop()
        self.out.offer([made] if made else [])
        return made

    def leaf(self, type_: Type) -> Var:
        known = [each for each in (*self.functions[-1].parameters, *self.out.scope) if each.type == str(type_)]
        if known and self.choices.chance(45):
            return self.choices.pick(known[::-1])
        if type_.is_static and self.choices.chance(18):
            return self.any_constant(type_)
        return self.parameter(type_)

    def parameter(self, type_: Type) -> Var:
        self.functions[-1].parameters += self.out.fresh(str(type_))
        return self.functions[-1].parameters[-1]

    def number(self, element: Element) -> float:
        if self.exact or self.choices.chance(70):
            return self.choices.pick((0, 1, -1, 2, 3, -2, 0.5, -0.0))
        if element.kind == "f":
            return self.choices.pick((0.1, -2.7, 1e-3, 7.0, 1 / 3, math.inf, -math.inf, math.nan))
        return self.choices.pick((*element.bounds, element.width, element.width - 1, 7))

    def any_constant(self, type_: Type) -> Var:
        if self.choices.chance(45) or not 1 < math.prod(type_.shape) <= 48:
            return self.splat(self.number(type_.facts), type_)
        palette = [literal(self.number(type_.facts), type_.facts) for _ in range(4)]
        cells = np.random.default_rng(self.choices.below(256)).choice(palette, type_.shape)
        return self.constant(str(cells.tolist()).replace("'", ""), type_)

    def constant(self, text: str, type_: Type) -> Var:
        return self.out.value(f"stablehlo.constant dense<{text}> : {type_}", str(type_))

    def scalar(self, value: float, element: str = INDEX.element) -> Var:
        return self.constant(literal(value, INDEX.of(element).facts), INDEX.of(element))

    def splat(self, value: float, type_: Type) -> Var:
        """As a constant, or as JAX writes it."""
        if type_.shape and self.choices.chance(50):
            return self.broadcast(self.scalar(value, type_.element), [], type_)
        return self.constant(literal(value, type_.facts), type_)

    def op(self, name: str, operands: Vars, type_: Type, regions: str = "", **attributes: object) -> Var:
        listed = ", ".join(f"{key} = {attribute(value)}" for key, value in attributes.items())
        start = f'"{"chlo" if name == "square" else "stablehlo"}.{name}"({names(operands)}){regions}'
        return self.out.value(f"{start}{listed and f' {{{listed}}}'} : ({types(operands)}) -> {type_}", str(type_))

    def apply(self, name: str, *operands: Var) -> Var:
        return self.op(name, operands, type_of(operands[-1]))

    def compare(self, direction: str, a: Var, b: Var) -> Var:
        spelt = f"#stablehlo<comparison_direction {direction}>"
        return self.op("compare", [a, b], type_of(a).of("i1"), comparison_direction=spelt)

    def convert(self, value: Var, element: str) -> Var:
        return self.op("convert", [value], type_of(value).of(element))

    def broadcast(self, value: Var, axes: Sequence[int], type_: Type) -> Var:
        return self.op("broadcast_in_dim", [value], type_, broadcast_dimensions=axes)

    def transpose(self, value: Var, order: Sequence[int]) -> Var:
        type_ = type_of(value)
        return self.op("transpose", [value], type_.shaped([type_.shape[axis] for axis in order]), permutation=order)

    def iota(self, axis: int, type_: Type) -> Var:
        return self.op("iota", [], type_, iota_dimension=axis)

    def index(self) -> Var:
        return self.scalar(self.choices.pick((0, 1, 2, -1, 99))) if self.choices.chance(50) else self.leaf(INDEX)

    def region(self, parameters: Sequence[Type], body: Callable[[Vars], Vars]) -> str:
        start, arguments = len(self.out.lines), self.out.fresh(*map(str, parameters))
        with self.out.nested(1):
            if arguments:
                self.out.block("^bb0", arguments)
            self.out.emit(f"stablehlo.return {typed(body(arguments))}")
        lines = [line.text for line in self.out.lines[start:]]
        del self.out.lines[start:]
        return "\n".join(["{", *lines, "  " * self.out.indent + "}"])

    def function(self, name: str, body: Callable[[], Vars]) -> tuple[str, Vars]:
        """Its name and its parameters, which are what the body came to need."""
        self.functions.append(Function())
        results = body()
        own = self.functions.pop()
        start = "@main" if name == "main" else f"private @{(name := f'{name}{len(self.definitions)}')}"
        header = f"func.func {start}({declared(own.parameters)}) -> ({types(results)}) {{"
        lines = (line.text for line in own.out.lines)
        self.definitions.append("\n".join([header, *lines, f"  return {typed(results)}", "}", ""]))
        return name, own.parameters
