"""Loop nests of `affine` and `scf` on buffers, with every kind of dependence between their iterations."""

from collections.abc import Callable
from typing import NamedTuple

from eggfold.verify.choices import Choices
from eggfold.verify.generate.nests import Function, Shape, listed, shape_of
from eggfold.verify.generate.writer import Var, Vars, names

SIZES = (4, 6, 8, 5, 3)
SYMBOL_BOUND = 5


class Counter(NamedTuple):
    value: Var
    end: int  # it is less than this, and not negative

    def __str__(self) -> str:
        return self.value.name


Counters = tuple[Counter, ...]


class Nests(Function):
    """Passes on `affine` assume that nothing aliases, so arguments differ in type, and each has one view at most."""

    def __init__(self, choices: Choices) -> None:
        super().__init__(choices)
        self.buffers: list[Var] = []
        self.results: list[Var] = []
        bound = self.index(SYMBOL_BOUND)
        self.symbol = self.value(f"arith.remui {self.parameter('index')}, {bound} : index", "index")

    def shape(self) -> Shape:
        return tuple(self.choices.repeat(lambda: self.choices.pick(SIZES), 50, 2, 1))

    def argument(self, shape: Shape) -> Var:
        return self.parameter(self.type("memref", shape))

    def add_argument(self) -> None:
        shape, kind = self.shape(), self.choices.below(8)
        larger, offsets, steps = self.window(shape)
        taken = [shape_of(each) for each in self.parameters]
        if kind == 7 and larger not in taken:
            self.buffers.append(self.subview(self.argument(larger), offsets, shape, steps))
        elif shape not in taken:
            self.buffers.append(self.argument(shape))

    def add_local(self) -> None:
        def allocated(shape: Shape) -> Var:
            return self.value(f"memref.{self.choices.pick(('alloc', 'alloca'))}() : {{}}", self.type("memref", shape))

        shape = self.shape()
        buffer = self.regrouped("memref", shape, allocated) if self.choices.chance(15) else allocated(shape)
        self.whole(buffer, self.expression)
        self.buffers.append(buffer)

    def counter(self, end: int) -> Counter:
        return Counter(self.out.fresh("index")[0], end)

    def subscript(self, size: int, counters: Counters, preferred: int) -> str:
        """An affine expression that is less than `size`."""
        if not counters or self.choices.chance(8):
            return str(self.choices.below(size))
        i = counters[preferred % len(counters)] if self.choices.chance(70) else self.choices.pick(counters)
        j = self.choices.pick(counters)
        others = [
            (f"{i} + 1", i.end + 1),
            (f"{i.end - 1} - {i}", i.end),
            (f"{i} + {j}", i.end + j.end - 1),
            (f"{i} * 2", 2 * i.end - 1),
            (f"{i} floordiv 2", (i.end + 1) // 2),
            (f"{i} ceildiv 3", (i.end + 1) // 3 + 1),
            (f"({i} - 2) mod 3", 3),
            (f"{i} + symbol({self.symbol})", i.end + SYMBOL_BOUND - 1),
        ]
        text, end = self.choices.pick(others) if self.choices.chance(35) else (str(i), i.end)
        return text if end <= size else f"({text}) mod {size}"

    def place(self, buffer: Var, counters: Counters) -> str:
        shape = shape_of(buffer)
        subscripts = [self.subscript(size, counters, axis - len(shape)) for axis, size in enumerate(shape)]
        return f"{buffer}{listed(subscripts)} : {buffer.type}"

    def term(self, counters: Counters, buffers: Vars) -> Var:
        if buffers and not self.choices.chance(15):
            return self.value(f"affine.load {self.place(self.choices.pick(buffers), counters)}", self.element)
        if not counters:
            return self.scalar()
        i, j = self.choices.pick(counters), self.choices.pick(counters)
        operands = f"({i}, {j})[{self.symbol}]"
        kind = self.choices.below(5)
        if kind == 3:
            return self.from_index(
                self.value(f"affine.linearize_index disjoint [{i}, {j}] by ({i.end}, {j.end}) : index", "index")
            )
        if kind == 4:
            digits = self.out.emit(f"affine.delinearize_index {i} into (3) : index, index", "index", "index")
            return self.from_index(self.choices.pick(digits))
        results = ("(d0 - d1 * 3) floordiv 2 + s0", "d0 + 1, d1 * 2, s0", "d0 - 2, (d1 - s0) ceildiv 2")[kind]
        name = ("apply", "min", "max")[kind]
        return self.from_index(self.value(f"affine.{name} affine_map<(d0, d1)[s0] -> ({results})>{operands}", "index"))

    def expression(self, counters: Counters, without: Var | None = None) -> Var:
        buffers = [each for each in self.buffers if each != without]
        return self.combined(self.choices.repeat(lambda: self.term(counters, buffers), 45, 3, 1))

    def bounds(self, outer: Counters) -> tuple[str, int]:
        """Those of an `affine.for`, and the end of its counter."""
        end = self.choices.pick([size for each in self.buffers for size in shape_of(each)])
        options = [f"1 to {end}", f"0 to {end} step 2", f"0 to {end - 1}", f"{self.symbol} to {end}", "0 to 1"]
        options.append(f"0 to min affine_map<()[s0] -> (s0 + 1, {end})>()[{self.symbol}]")
        options += [f"affine_map<(d0) -> (d0)>({each}) to {end}" for each in outer[-1:]]
        return self.choices.pick(options) if self.choices.chance(35) else f"0 to {end}", end

    def store(self, counters: Counters) -> None:
        value, place = self.expression(counters), self.place(self.choices.pick(self.buffers), counters)
        if self.choices.chance(30):
            value = self.binary(self.value(f"affine.load {place}", self.element), value, self.add)
        self.out.emit(f"affine.store {value}, {place}")

    def statements(self, counters: Counters) -> None:
        kinds = [self.store] * 4 + [self.branch] * (self.out.indent < 4)
        kinds += [self.loop] * (5, 5, 1, 0)[len(counters)]
        self.choices.repeat(lambda: self.choices.pick(kinds)(counters), 25, 3, 1)

    def loop(self, counters: Counters) -> None:
        bounds, end = self.bounds(counters)
        with self.region(f"affine.for {(i := self.counter(end))} = {bounds}"):
            self.statements((*counters, i))

    def branch(self, counters: Counters) -> None:
        constraints = self.choices.pick(("d0 - 2 >= 0", "d0 - d1 == 0", "d0 mod 2 == 0", "s0 - d0 >= 0, d1 - 1 >= 0"))
        operands = f"({self.choices.pick(counters)}, {self.choices.pick(counters)})[{self.symbol}]"
        with self.region(f"affine.if affine_set<(d0, d1)[s0] : ({constraints})>{operands}"):
            self.statements(counters)
            if self.choices.chance(40):
                self.out.emit("} else {")
                self.store(counters)

    def whole(self, buffer: Var, value: Callable[[Counters], Var], counters: Counters = ()) -> None:
        """A perfect nest that stores to each element."""
        if len(counters) == len(shape := shape_of(buffer)):
            self.out.emit(f"affine.store {value(counters)}, {buffer}{listed(counters)} : {buffer.type}")
            return
        with self.region(f"affine.for {(i := self.counter(shape[len(counters)]))} = 0 to {i.end}"):
            self.whole(buffer, value, (*counters, i))

    def perfect_nest(self) -> None:
        self.whole(self.choices.pick(self.buffers), self.expression)

    def reduction(self) -> None:
        (bounds, end), start, (total,) = self.bounds(()), self.scalar(), self.out.fresh(self.element)
        opening = f"affine.for {(i := self.counter(end))} = {bounds} iter_args({total} = {start}) -> {self.element}"
        with self.region(opening, self.element) as results:
            self.out.emit(f"affine.yield {self.binary(total, self.expression((i,)))} : {self.element}")
        self.results += results

    def affine_parallel(self) -> None:
        buffer = self.choices.pick(self.buffers)
        counters = tuple(map(self.counter, shape := shape_of(buffer)))
        kind = self.choices.pick(("addf", "maximumf") if self.is_float else ("addi", "muli", "andi", "ori"))
        limits = " to ".join(f"({listed(each)[1:-1]})" for each in ([0] * len(shape), shape))
        opening = f'affine.parallel ({listed(counters)[1:-1]}) = {limits} reduce ("{kind}") -> {self.element}'
        with self.region(opening, self.element) as results:
            value = self.expression(counters, without=buffer)
            self.out.emit(f"affine.store {value}, {buffer}{listed(counters)} : {buffer.type}")
            self.out.emit(f"affine.yield {value} : {self.element}")
        self.results += results

    def plain_store(self, buffer: Var, at: Vars, sources: Vars) -> Var:
        """Updates an element with `memref`'s own ops."""
        terms = [self.value(f"memref.load {buffer}{listed(at)} : {buffer.type}", self.element)]
        for source in sources:
            indices = [self.binary(self.choices.pick(at), self.index(size), "remui") for size in shape_of(source)]
            terms.append(self.value(f"memref.load {source}{listed(indices)} : {source.type}", self.element))
        self.out.emit(f"memref.store {(value := self.combined(terms))}, {buffer}{listed(at)} : {buffer.type}")
        return value

    def scf_nest(self) -> None:
        buffer, source = self.choices.pick(self.buffers), self.choices.pick(self.buffers)
        at, kind = self.out.fresh(*["index" for _ in shape_of(buffer)]), self.choices.below(3)
        sources = [source] * (kind == 0 or source != buffer)
        if kind == 2:
            with self.region(f"scf.forall ({names(at)}) in ({listed(shape_of(buffer))[1:-1]})"):
                self.plain_store(buffer, at, sources)
            return
        lows = [self.symbol if self.choices.chance(20) else self.index(self.choices.below(2)) for _ in at]
        highs, steps = [*map(self.index, shape_of(buffer))], [self.index(self.choices.pick((1, 1, 2, 3))) for _ in at]
        if kind == 0:
            self.scf_for([*zip(at, lows, highs, steps, strict=True)], lambda: self.plain_store(buffer, at, sources))
            return
        opening = f"scf.parallel ({names(at)}) = ({names(lows)}) to ({names(highs)}) step ({names(steps)})"
        if not self.choices.chance(40):
            with self.region(opening):
                self.plain_store(buffer, at, sources)
            return
        with self.region(f"{opening} init ({self.scalar()}) -> {self.element}", self.element) as results:
            value, (a, b) = self.plain_store(buffer, at, sources), self.out.fresh(self.element, self.element)
            with self.region(f"scf.reduce({value} : {self.element})"):
                self.out.block(self.out.label(), (a, b))
                self.out.emit(f"scf.reduce.return {self.binary(a, b, self.add)} : {self.element}")
        self.results += results

    def scf_for(self, loops: list[tuple[Var, Var, Var, Var]], body: Callable[[], object]) -> None:
        (counter, low, high, step), *inner = loops
        with self.region(f"scf.for {counter} = {low} to {high} step {step}"):
            self.scf_for(inner, body) if inner else body()


def build(choices: Choices) -> str:
    b = Nests(choices)
    choices.repeat(b.add_argument, 65, 3, 1)
    kinds: list[Callable[[], None]] = [b.perfect_nest, b.perfect_nest, *[lambda: b.loop(())] * 3]
    kinds += [b.add_local, b.add_local, b.reduction, b.affine_parallel, b.scf_nest, b.scf_nest, b.scf_nest]
    choices.repeat(lambda: choices.pick(kinds)(), 65, 4, 1)
    for buffer in b.buffers:  # or a local one might never show
        if buffer not in b.parameters:
            b.results.append(b.value(f"affine.load {b.place(buffer, ())}", b.element))
    return b.text(b.results)
