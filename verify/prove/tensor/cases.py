"""Each way for a rule to match within a bound. In a case only the elements are unknown."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np

from eggfold.rules.language.compute import Bindings, Computer
from eggfold.rules.language.functions import infer_as, kind
from eggfold.rules.language.syntax import Expr, Form, subforms, variables
from eggfold.tensor.numbers import Numbers, bounds
from eggfold.tensor.operations import operation
from eggfold.tensor.types import Dense, NoMatch, Tensor, element_of
from eggfold.verify.prove.tensor import einsums, solves, stablehlo, windows
from eggfold.verify.prove.tensor.meaning import fitted
from eggfold.verify.prove.tensor.pattern import SPLATS, Node, Pattern, Steps, is_term, type_name
from eggfold.verify.prove.tensor.space import ANY, Fields, Space, shapes_within
from eggfold.verify.prove.verdict import Unmodelled

SOURCES = stablehlo.SOURCES | einsums.SOURCES | solves.SOURCES | windows.SOURCES
DRAWS = 12  # for one term of a sample, before it starts over
CALL = 3  # the work of one condition; that of one choice is 1
FLOATS = (1.0, 0.0, 2.0, -1.0, -0.0, 0.5, 3.0, 0.1, math.inf, -math.inf, math.nan)
INTEGERS = (1, 0, 2, -1, 3, 7)
FEW = 4  # how many of these numbers are tried once the element types are fixed


class Unknown(NamedTuple):
    """A tensor of unknown elements. In a splat they are all equal."""

    name: str
    type: Tensor
    is_splat: bool = False


class Splat(NamedTuple):
    number: float
    type: Tensor


class Application(NamedTuple):
    op: str
    type: Tensor
    operands: tuple["Tree", ...]
    attributes: tuple[Any, ...]


Tree = Unknown | Splat | Dense | Application


class Case(NamedTuple):
    sides: tuple[tuple[Tree, Tree], ...]
    bindings: Bindings
    reals: bool  # it applies only under fast math, where floats are real numbers


class OutOfWork(Exception):
    pass


@dataclass(slots=True)
class Work:
    """Counted in choices, not in seconds, so that a verdict does not depend on the machine."""

    allowed: float
    done: float = 0

    def spend(self, amount: float) -> None:
        self.done += amount
        if self.done > self.allowed:
            raise OutOfWork


LISTED: dict[Hashable, list[tuple[Any, ...]]] = {}  # rules share most of their ops


def sources(node: Node, result: Tensor, space: Space) -> Fields:
    meaning = operation(node.head)
    source = SOURCES.get(node.head) or (stablehlo.alike if meaning and meaning.elementwise else None)
    if not source:
        raise Unmodelled(f"there is no model of '{node.head}'")
    return source(result, len(node.operands), space)


def has_fixed_attributes(node: Node) -> bool:
    """Whether the rule spells out the op's attributes. It is then quicker to list the operands' shapes."""
    meaning, name = operation(node.head), node.head.removeprefix("stablehlo.")
    fields = node.fields[: 1 if name == "dot_general" else None]
    return name in ("dot_general", "transpose", "slice", "pad") and bool(meaning) and not variables(*fields)


@dataclass(slots=True, eq=False)
class Matcher:
    pattern: Pattern
    space: Space
    work: Work
    pinned: dict[str, str]  # the element type of each value, or of none
    computer: Computer = field(init=False)
    known: dict[Hashable, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.computer = Computer(self.pattern.functions)

    def cases(self) -> Iterator[Case]:
        for matched in self.match(list(self.pattern.nodes.values()), {}):
            for bindings in self.draw(list(self.pattern.drawn.items()), matched):
                self.work.spend(4 * CALL)
                try:
                    built = [self.built(other, bindings) for _, other in self.pattern.equations]
                    roots = [self.matched(root, bindings) for root, _ in self.pattern.equations]
                except NoMatch:
                    continue
                yield Case(tuple(zip(roots, built, strict=True)), bindings, self.has_reals(bindings))

    def has_reals(self, bindings: Bindings) -> bool:
        types = self.values(self.pattern.regrouped, bindings)
        return self.pattern.rule.fast_math or any(kind(each) == "float" for each in types)

    def match(self, nodes: list[Node], bindings: Bindings) -> Iterator[Bindings]:
        if not nodes:
            yield bindings
            return
        node, *rest = nodes
        for result in self.types(node, bindings):
            for option in self.options(node, result):
                self.work.spend(1)
                agrees = all(bindings.get(name, value) == value for name, value in option.items())
                if agrees and self.holds(node.steps, joined := bindings | option):
                    yield from self.match(rest, joined)
                    if self.space.rng:
                        return

    def holds(self, steps: Steps, bindings: Bindings) -> bool:
        self.work.spend(CALL * len(steps))
        return self.computer.run(steps, bindings)

    def types(self, node: Node, bindings: Bindings) -> Iterable[Tensor]:
        for expr in (type_name(node.name), node.type):
            if all(name in bindings for name in variables(expr)):
                stated = self.computer.value(expr, bindings)
                return [stated] if isinstance(stated, Tensor) and stated.is_static and stated.kind else []
        elements = [self.pinned[node.name]] if self.pinned else self.space.pick(self.space.elements)
        return (Tensor(shape, element) for element in elements for shape in self.space.shapes())

    def options(self, node: Node, result: Tensor) -> Iterable[Bindings]:
        """What the node binds, for each way to have this result."""
        if self.space.rng:
            return (each for _ in range(DRAWS) for each in self.bind(node, result, self.ways(node, result)))
        if (node, result) not in self.known:
            self.known[node, result] = list(self.bind(node, result, self.ways(node, result)))
        return self.known[node, result]  # type: ignore[no-any-return]

    def ways(self, node: Node, result: Tensor) -> Iterable[tuple[Any, ...]]:
        if node.head in SPLATS:
            return [()] if result.kind in (("float",) if node.head == "Float" else ("signed", "boolean")) else []
        if has_fixed_attributes(node):
            return self.with_fixed_attributes(node, result)
        found, key = sources(node, result, self.space), (node.head, len(node.operands), result, self.space)
        if self.space.rng:
            self.work.spend(2 * CALL)
            return [each for each in found if infer_as(result, node.head, *each)]
        if key not in LISTED:
            distinct = dict.fromkeys(islice(found, most := max(int(self.work.allowed - self.work.done), 0) + 1))
            if next(found, None) is not None:
                self.work.spend(most)
            LISTED[key] = [each for each in distinct if infer_as(result, node.head, *each)]
        self.work.spend(len(LISTED[key]))
        return LISTED[key]

    def with_fixed_attributes(self, node: Node, result: Tensor) -> Iterator[tuple[Any, ...]]:
        attributes = [ANY if variables(each) else self.computer.value(each, {}) for each in node.fields]
        if node not in self.known:
            self.work.spend(len(shapes_within(self.space.bound)) ** len(node.operands) / 2)
            self.known[node] = by_result = defaultdict(list)
            for shapes in product(shapes_within(self.space.bound), repeat=len(node.operands)):
                if found := infer_as(None, node.head, *(Tensor(shape, "f32") for shape in shapes), *attributes):
                    by_result[found.shape].append(shapes)
        self.work.spend(1)
        elements = stablehlo.factors(result.element, self.space) if "dot" in node.head else [result.element]
        for shapes, element in product(self.space.pick(self.known[node][result.shape]), elements):
            yield *(Tensor(shape, element) for shape in shapes), *attributes

    def bind(self, node: Node, result: Tensor, ways: Iterable[tuple[Any, ...]]) -> Iterator[Bindings]:
        own: Bindings = {type_name(node.name): result}
        if not self.computer.match(node.type, result, own):
            return
        patterns = [*map(type_name, node.operands), *node.fields]
        for way in ways:
            bindings = dict(own)
            kept = zip(node.operands if self.pinned else (), way, strict=False)
            if all(type_.element == self.pinned[name] for name, type_ in kept) and all(
                self.computer.match(pattern, value, bindings) or value is ANY
                for pattern, value in zip(patterns, way, strict=False)
            ):
                yield bindings

    def draw(self, constants: list[tuple[str, Steps]], bindings: Bindings) -> Iterator[Bindings]:
        if not constants:
            yield bindings
            return
        (name, steps), *rest = constants
        for constant in self.space.pick(self.constants(name, bindings)):
            self.work.spend(1)
            if self.holds(steps, joined := bindings | {name: constant}):
                yield from self.draw(rest, joined)

    def constants(self, name: str, bindings: Bindings) -> list[Any]:
        splat = next((each for each in self.pattern.nodes.values() if each.fields == [name]), None)
        type_ = bindings[type_name(splat.name if splat else name)]
        if (key := (bool(splat), type_)) not in self.known:
            numbers = self.numbers(type_.element)
            if splat:
                self.known[key] = [-each if type_.kind == "boolean" else each for each in numbers]
            else:
                mixed = [np.resize(np.array(numbers[start:], object), type_.shape) for start in (0, 1)]
                arrays = [*(np.full(type_.shape, each, object) for each in numbers), *mixed]
                arrays += [np.arange(type_.size).reshape(type_.shape)]
                held = (Dense(type_, Numbers().numbers(type_.element, each)) for each in arrays)
                self.known[key] = list(dict.fromkeys(held))
        return self.known[key]  # type: ignore[no-any-return]

    def numbers(self, element: str) -> list[Any]:
        named = [item for each in subforms(*self.pattern.facts) for item in each if isinstance(item, int | float)]
        named += [each + step for each in named for step in (-1, 1)]
        is_float = element_of(element).kind == "float"
        usual = (FLOATS if is_float else (*INTEGERS, *bounds(element)))[: FEW if self.pinned else None]
        numbers = (
            each for each in (*usual, *named) if math.isfinite(each) or (is_float and not self.pattern.rule.fast_math)
        )
        return list({str(each): each for each in (fitted(element, each, reals=False) for each in numbers)}.values())

    def matched(self, name: str, bindings: Bindings) -> Tree:
        type_, node = bindings[type_name(name)], self.pattern.nodes.get(name)
        if name in bindings:
            if not isinstance(constant := bindings[name], Dense) or constant.type != type_:
                raise NoMatch
            return constant
        if not node:
            return Unknown(name, type_)
        if node.head in SPLATS:
            return self.splat(node.head, type_, node.fields[0], bindings, wraps=False)
        operands = tuple(self.matched(each, bindings) for each in node.operands)
        return Application(node.head, type_, operands, self.values(node.fields, bindings))

    def values(self, exprs: Iterable[Expr], bindings: Bindings) -> tuple[Any, ...]:
        return tuple([self.computer.value(each, bindings) for each in exprs])

    def splat(self, head: str, type_: Any, number: Expr, bindings: Bindings, *, wraps: bool) -> Tree:
        if not isinstance(type_, Tensor) or type_.kind not in (
            ("float",) if head == "Float" else ("signed", "boolean")
        ):
            raise NoMatch
        if isinstance(number, str) and number not in bindings:
            return Unknown(number, type_, is_splat=True)
        value, half = self.computer.value(number, bindings), 1 << element_of(type_.element).width - 1
        if head == "Int" and not (isinstance(value, int) and (wraps or -half <= value < half)):
            raise NoMatch
        return Splat(value, type_)

    def built(self, expr: Expr, bindings: Bindings) -> Tree:
        if isinstance(expr, str) and expr in self.pattern.values:
            return self.matched(expr, bindings)
        if not isinstance(expr, Form) or not is_term(expr):
            if not isinstance(constant := self.computer.value(expr, bindings), Dense):
                raise NoMatch
            return constant
        type_, end = self.computer.value(expr[1], bindings), 2 + self.pattern.operand_count(expr)
        if expr.head in SPLATS:
            return self.splat(expr.head, type_, expr[2], bindings, wraps=True)
        operands = tuple(self.built(each, bindings) for each in expr[2:end])
        return Application(expr.head, type_, operands, self.values(expr[end:], bindings))
