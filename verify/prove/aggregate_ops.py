"""What the ops on aggregates, sizes and affine maps mean, and the small valid instances of each.

Every op has some value even where it is undefined. An e-graph also merges terms in code that never runs, so a rule must
hold for those values too.
"""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial, reduce
from itertools import product
from typing import Any, NamedTuple

import z3

from eggfold.rules.language.literals import value_of_text

Term = Any  # an integer, or Z3's term for one. An element of any type is one too
Place = tuple[Term, ...]
OPERAND = -1 << 63  # in a position, it stands for the next operand
BOUND = "ranks 0 to 3, sizes 1 to 3 or dynamic, and constant indices -1 to 3"
SMALL = [(), *((size,) for size in (1, 2, 3)), *product((1, 2, 3), repeat=2), (2, 1, 2)]
OPEN = [(-1,), (-1, 2), (3, -1), (-1, -1), (-1, 2, -1), (-1, -1, -1)]
MAPS = [
    *("() -> (5)", "() -> (4, -2)", "(d0) -> (d0)", "()[s0] -> (s0)", "(d0) -> (d0, d0)", "(d0) -> (d0, 2)"),
    *("(d0) -> (d0 * 32 + 4)", "(d0) -> (d0 mod 3)", "(d0) -> (d0 floordiv 2)", "(d0) -> ((-d0) ceildiv 4)"),
    *("(d0)[s0] -> (d0)", "(d0)[s0] -> (s0)", "(d0, d1) -> (d1)", "(d0, d1) -> (d0, d1)", "(d0)[s0] -> (d0 * s0)"),
    *("(d0)[s0] -> (d0 mod s0)", "(d0)[s0] -> (d0 floordiv s0)", "(d0)[s0] -> (d0 ceildiv s0, s0 - d0)"),
    *("(d0, d1)[s0] -> (d1)", "(d0, d1)[s0] -> (d0 - d1 * 2 + s0)", "(d0)[s0, s1] -> (s1 + 1, d0 - s0)"),
]


class Type(NamedTuple):
    kind: str = ""  # none for a scalar
    sizes: tuple[int, ...] | None = ()  # None if it has no rank
    element: str = "i32"

    @property
    def text(self) -> str:
        if self.kind == "array":
            return "".join(f"!llvm.array<{size} x " for size in self.shape) + self.element + ">" * len(self.shape)
        sizes = "*x" if self.sizes is None else "".join(f"{size}x".replace("-1", "?") for size in self.sizes)
        return f"{self.kind}<{sizes}{self.element}>" if self.kind else self.element

    @property
    def shape(self) -> tuple[int, ...]:
        return self.sizes or ()

    def part(self, depth: int) -> "Type":
        return self._replace(sizes=self.shape[depth:]) if self.shape[depth:] else Type(element=self.element)


SCALAR, INDEX = Type(), Type(element="index")


class Value(NamedTuple):
    rank: Term
    size: Callable[[Term], Term]
    at: Callable[[Place], Term]


class Outcome(NamedTuple):
    value: Value
    defined: Any = True


class Instance(NamedTuple):
    result: Type
    operands: tuple[Type, ...]
    attributes: tuple[Any, ...] = ()


class Model(NamedTuple):
    instances: Callable[[], Iterator[Instance]]
    meaning: Callable[..., Outcome]  # of the instance, then its operands


def pick(items: Sequence[Term], index: Term) -> Term:
    """The last item also stands at any index beyond the list."""
    picked = items[-1] if items else 0
    for place in range(len(items) - 1):
        picked = z3.If(index == place, items[place], picked)
    return picked


def shaped(sizes: Sequence[Term], at: Callable[[Place], Term]) -> Value:
    return Value(len(sizes), partial(pick, sizes), at)


def number(term: Term) -> Value:
    return shaped((), lambda _: term)


def unknown(name: str, type_: Type) -> Value:
    def function(part: str, *arguments: Term) -> Term:
        return z3.Function(f"{name}.{part}{len(arguments)}", *[z3.IntSort()] * (len(arguments) + 1))(*arguments)

    return claimed(Value(function("rank"), partial(function, "size"), lambda place: function("at", *place)), type_)


def claimed(x: Value, type_: Type) -> Value:
    """The value, with each static size of the type in place of its own."""
    if type_.sizes is None:
        return x
    return shaped([x.size(k) if size < 0 else size for k, size in enumerate(type_.sizes)], x.at)


def is_inside(place: Place, x: Value) -> Any:
    return z3.And([z3.And(index >= 0, index < x.size(k)) for k, index in enumerate(place)])


def are_equal(one: Place, other: Place) -> Any:
    return z3.And([a == b for a, b in zip(one, other, strict=False)])


def flat(place: Place, sizes: Sequence[int]) -> Term:
    return sum(index * math.prod(sizes[k + 1 :]) for k, index in enumerate(place))


def types(kind: str, *, dynamic: bool = False) -> list[Type]:
    return [Type(kind, sizes) for sizes in SMALL + OPEN * dynamic if sizes or kind != "array"]


def place_of(op: Instance, indices: Sequence[Value]) -> Place:
    given = iter([each.at(()) for each in indices])
    return tuple(next(given) if each == OPERAND else each for each in op.attributes[0]) if op.attributes else (*given,)


def extract(op: Instance, x: Value, *indices: Value) -> Outcome:
    place = place_of(op, indices)
    return Outcome(shaped(op.result.shape, lambda rest: x.at((*place, *rest))), is_inside(place, x))


def insert(op: Instance, x: Value, whole: Value, *indices: Value) -> Outcome:
    place = place_of(op, indices)

    def at(sought: Place) -> Term:
        return z3.If(are_equal(place, sought), x.at(sought[len(place) :]), whole.at(sought))

    return Outcome(whole._replace(at=at), is_inside(place, whole))


def reads(kind: str) -> Iterator[Instance]:
    """The instances of an extract. A vector or an array takes a position, and a tensor an index for each dimension."""
    for whole in types(kind, dynamic=kind == "tensor"):
        if kind == "tensor":
            yield Instance(SCALAR, (whole, *[INDEX] * len(whole.shape)))
            continue
        choices = [[*range(size), *[-1, OPERAND] * (kind == "vector")] for size in whole.shape]
        for depth in range(bool(choices), len(choices) + 1):
            for position in product(*choices[:depth]):
                yield Instance(whole.part(depth), (whole, *[INDEX] * position.count(OPERAND)), (position,))


def lanes() -> Iterator[Instance]:
    return (Instance(SCALAR, (Type("vector", (size,)), SCALAR)) for size in (1, 2, 3))


def writes(instances: Callable[[], Iterator[Instance]], *, whole_first: bool = False) -> Model:
    def each() -> Iterator[Instance]:
        for part, (whole, *indices), attributes in instances():
            yield Instance(whole, (whole, part, *indices) if whole_first else (part, whole, *indices), attributes)

    return Model(each, (lambda op, whole, x, *indices: insert(op, x, whole, *indices)) if whole_first else insert)


def slices() -> Iterator[Instance]:
    for whole in (Type("tensor", sizes) for sizes in [(1,), (3,), (-1,), (2, 2)]):
        spans = [
            [(a, n, step) for a, n, step in product((0, 1), (1, 2, 3), (1, 2)) if a + (n - 1) * step < size % 4]
            for size in whole.shape
        ]
        for chosen in product(*spans):
            starts, counts, strides = zip(*chosen, strict=True)
            yield Instance(Type("tensor", counts), (whole,), (starts, counts, strides))


def sliced(op: Instance, place: Place) -> Place:
    return tuple(start + index * stride for index, start, _, stride in zip(place, *op.attributes, strict=True))


def is_slice_of(op: Instance, whole: Value) -> Any:
    return is_inside(sliced(op, tuple(count - 1 for count in op.attributes[1])), whole)


def extract_slice(op: Instance, x: Value) -> Outcome:
    return Outcome(shaped(op.result.shape, lambda place: x.at(sliced(op, place))), is_slice_of(op, x))


def insert_slice(op: Instance, x: Value, whole: Value) -> Outcome:
    def at(sought: Place) -> Term:
        found = whole.at(sought)
        for place in product(*map(range, op.attributes[1])):
            found = z3.If(are_equal(sliced(op, place), sought), x.at(place), found)
        return found

    return Outcome(whole._replace(at=at), is_slice_of(op, whole))


def made(*before: Type) -> Iterator[Instance]:
    return (Instance(each, (*before, *[INDEX] * each.shape.count(-1))) for each in types("tensor", dynamic=True))


def new(op: Instance, element: Term, *dynamic: Value) -> Outcome:
    given = iter([each.at(()) for each in dynamic])
    value = shaped([next(given) if size < 0 else size for size in op.result.shape], lambda _: element)
    return Outcome(value, z3.And([each.at(()) >= 0 for each in dynamic]))


def lists(kind: str) -> Model:
    def meaning(op: Instance, *elements: Value) -> Outcome:
        items, shape = [each.at(()) for each in elements], op.result.shape
        return Outcome(shaped(shape, lambda place: pick(items, flat(place, shape))))

    return Model(lambda: (Instance(each, (SCALAR,) * math.prod(each.shape)) for each in types(kind)), meaning)


def broadcasts() -> Iterator[Instance]:
    for result, source in product(types("vector"), [SCALAR, *types("vector")]):
        pairs = zip(source.shape[::-1], result.shape[::-1], strict=False)
        if len(source.shape) <= len(result.shape) and all(size in (1, other) for size, other in pairs):
            yield Instance(result, (source,))


def broadcast(op: Instance, x: Value) -> Outcome:
    source, shape = op.operands[0].shape, op.result.shape
    kept = range(len(shape) - len(source), len(shape))

    def at(place: Place) -> Term:
        return x.at(tuple(place[k] if size == shape[k] else 0 for k, size in zip(kept, source, strict=True)))

    return Outcome(shaped(shape, at))


def reshape(op: Instance, x: Value) -> Outcome:
    source, shape = op.operands[0].shape, op.result.shape

    def at(place: Place) -> Term:
        index = z3.IntVal(0) + flat(place, shape)
        return x.at(tuple(index / math.prod(source[k + 1 :]) % size for k, size in enumerate(source)))

    return Outcome(x if source == shape else shaped(shape, at))


def casts(choices: Sequence[Type], fits: Callable[[Type, Type], bool]) -> Callable[[], Iterator[Instance]]:
    return lambda: (
        Instance(result, (source,)) for result, source in product(choices, repeat=2) if fits(result, source)
    )


def resizable(kind: str) -> list[Type]:
    return [Type(kind, sizes) for sizes in [None, (), (2,), (3,), (3, 2), *OPEN[:5]]]


def agree(a: Type, b: Type) -> bool:
    if a.sizes is None or b.sizes is None:
        return a != b or a.kind == "tensor"
    return len(a.sizes) == len(b.sizes) and all(m == n or min(m, n) < 0 for m, n in zip(a.sizes, b.sizes, strict=True))


def resize(op: Instance, x: Value) -> Outcome:
    value, sizes = claimed(x, op.result), range(len(op.result.shape))
    return Outcome(value, z3.And(value.rank == x.rank, *(value.size(k) == x.size(k) for k in sizes)))


def same_bits(kind: str, *elements: str) -> Model:
    choices = [Type(kind, (2,) if kind else (), element) for element in elements]
    return Model(casts(choices, lambda *_: True), lambda _, x: Outcome(x))


def asks(kind: str, *indices: Type) -> Iterator[Instance]:
    choices = {*types(kind, dynamic=True), *resizable(kind)}
    return (Instance(INDEX, (each, *indices)) for each in sorted(choices, key=str))


def dim(_: Instance, x: Value, index: Value) -> Outcome:
    return Outcome(number(x.size(k := index.at(()))), z3.And(k >= 0, k < x.rank))


def affine(combine: Callable[[Term, Term], Term] | None) -> Model:
    def instances() -> Iterator[Instance]:
        for text in MAPS:
            if combine or len(parsed(text)[1]) == 1:
                yield Instance(INDEX, (INDEX,) * len(parsed(text)[0]), (f"affine_map<{text}>",))

    def meaning(op: Instance, *operands: Value) -> Outcome:
        names, results = parsed(op.attributes[0].removeprefix("affine_map<").removesuffix(">"))
        given, conditions = dict(zip(names, operands, strict=True)), []

        def value(expr: Any) -> Term:
            if isinstance(expr, ast.Name | ast.Constant):
                return z3.IntVal(0) + (given[expr.id].at(()) if isinstance(expr, ast.Name) else expr.value)
            if isinstance(expr, ast.UnaryOp):
                return -value(expr.operand)
            a, b = value(expr.left), value(expr.right)
            conditions.extend([b > 0] * isinstance(expr.op, ast.Mod | ast.FloorDiv | ast.MatMult))
            return ARITHMETIC[type(expr.op)](a, b)

        values = list(map(value, results))
        return Outcome(number(reduce(combine, values) if combine else values[0]), z3.And(conditions))

    return Model(instances, meaning)


ARITHMETIC: dict[type, Callable[[Term, Term], Term]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Mod: operator.mod,
    ast.FloorDiv: operator.truediv,  # Z3's rounds down, for a positive divisor
    ast.MatMult: lambda a, b: (a + b - 1) / b,
}


@cache
def parsed(text: str) -> tuple[list[str], list[ast.expr]]:
    """A map's operands and results. With `@` for `ceildiv`, the results are Python's expressions."""
    operands, _, results = text.partition(" -> ")
    results = results.replace("floordiv", "//").replace("ceildiv", "@").replace("mod", "%")
    listed = ast.parse(f"[{results[1:-1]}]", mode="eval").body
    assert isinstance(listed, ast.List)
    return re.findall(r"\w+", operands), listed.elts


MODELS = {
    "affine.apply": affine(None),
    "affine.min": affine(lambda a, b: z3.If(a < b, a, b)),
    "affine.max": affine(lambda a, b: z3.If(a > b, a, b)),
    "builtin.unrealized_conversion_cast": same_bits("", "i32", "f32", "index"),
    "linalg.fill": Model(
        lambda: (Instance(each, (SCALAR, each)) for each in types("tensor", dynamic=True)),
        lambda _, x, whole: Outcome(whole._replace(at=lambda _: x.at(()))),
    ),
    "llvm.bitcast": same_bits("", "i32", "f32"),
    "llvm.extractelement": Model(lanes, extract),
    "llvm.insertelement": writes(lanes, whole_first=True),
    "llvm.extractvalue": Model(partial(reads, "array"), extract),
    "llvm.insertvalue": writes(partial(reads, "array"), whole_first=True),
    "memref.memory_space_cast": same_bits("memref", "i32", "i32, 1"),
    "tensor.bitcast": same_bits("tensor", "i32", "f32"),
    "tensor.empty": Model(made, lambda op, *sizes: new(op, z3.Int("unset"), *sizes)),
    "tensor.splat": Model(partial(made, SCALAR), lambda op, x, *sizes: new(op, x.at(()), *sizes)),
    "tensor.extract_slice": Model(slices, extract_slice),
    "tensor.insert_slice": writes(slices)._replace(meaning=insert_slice),
    "vector.bitcast": same_bits("vector", "i32", "f32"),
    "vector.broadcast": Model(broadcasts, broadcast),
    "vector.shape_cast": Model(casts(types("vector"), lambda a, b: math.prod(a.shape) == math.prod(b.shape)), reshape),
}
for _kind in ("tensor", "vector"):
    MODELS[f"{_kind}.extract"] = Model(partial(reads, _kind), extract)
    MODELS[f"{_kind}.insert"] = writes(partial(reads, _kind))
    MODELS[f"{_kind}.from_elements"] = lists(_kind)
for _kind in ("tensor", "memref"):
    MODELS[f"{_kind}.cast"] = Model(casts(resizable(_kind), agree), resize)
    MODELS[f"{_kind}.dim"] = Model(partial(asks, _kind, INDEX), dim)
    MODELS[f"{_kind}.rank"] = Model(partial(asks, _kind), lambda _, x: Outcome(number(x.rank)))


@cache
def as_seen(type_: Type) -> Any:
    """The type as the conditions of a rule see it."""
    return value_of_text(type_.text)
