"""Structured ops on tensors or on buffers. Each maker gives a value of the shape that is asked for."""

from collections.abc import Callable, Sequence

from eggfold.verify.choices import Choices
from eggfold.verify.generate.nests import Function, Shape, affine_map, listed, shape_of
from eggfold.verify.generate.vectors import Vectors
from eggfold.verify.generate.writer import Var, Vars, typed

SIZES = (2, 4, 3, 1, 4, 5)


class Structured(Function):
    """A buffer is written only while it is made, so it is a value like a tensor."""

    def __init__(self, choices: Choices) -> None:
        super().__init__(choices)
        self.kind, self.fuel = "memref" if choices.chance(35) else "tensor", 0
        self.on_tensors = self.kind == "tensor"

    def size(self) -> int:
        return self.choices.pick(SIZES)

    def operand(self, shape: Shape, *, plain: bool = False) -> Var:
        """`plain` rules out a memref with a layout."""
        makers: list[Callable[[Shape], Var]] = [self.elementwise, self.elementwise, self.mapped, self.fill, self.reduce]
        if 0 < len(shape) < 4:
            makers += [self.transpose, self.broadcast, self.product, self.product, self.convolution, self.update]
            makers += [self.reshape, self.vectors, self.vectors, self.dynamic]
            makers += [self.slice] * 2 * (self.on_tensors or not plain)
            makers += [self.pad, self.concatenate, self.generate, self.loop, self.unpack] * self.on_tensors
        known = [each for each in (*self.parameters, *self.out.scope) if each.type == self.type(self.kind, shape)]
        if self.fuel <= 0 or (known and self.choices.chance(15)):
            return self.choices.pick(known) if known and self.choices.chance(60) else self.leaf(shape)
        self.fuel -= 1
        self.out.offer([made := self.choices.pick(makers)(shape)])
        return made

    def leaf(self, shape: Shape) -> Var:
        if self.on_tensors and self.choices.chance(15):
            return self.value(f"arith.constant dense<{self.number()}> : {{}}", self.type("tensor", shape))
        return self.parameter(self.type(self.kind, shape))

    def empty(self, shape: Shape) -> Var:
        return self.value(
            f"{'tensor.empty' if self.on_tensors else 'memref.alloc'}() : {{}}", self.type(self.kind, shape)
        )

    def initial(self, shape: Shape) -> Var:
        """What an op may read and then write to."""
        if self.choices.chance(40):
            return self.fill(shape)
        return self.operand(shape) if self.on_tensors else self.named("copy", [self.operand(shape)], self.empty(shape))

    def named(self, name: str, ins: Vars, out: Var, suffix: str | None = None) -> Var:
        suffix = f"-> {out.type}" * self.on_tensors if suffix is None else suffix
        text = f"linalg.{name} ins({typed(ins)}) outs({typed([out])}) {suffix}"
        return [*self.out.emit(text, *[out.type] * self.on_tensors), out][0]

    def generic(self, ins: Vars, out: Var, maps: Sequence[Sequence[object]], rank: int, *, reads: bool) -> Var:
        """The dimensions that the last map leaves out are reduced."""
        kinds = [f'"{"parallel" if axis in maps[-1] else "reduction"}"' for axis in range(rank)]
        attributes = (
            f"{{indexing_maps = {listed([affine_map(rank, each) for each in maps])}, iterator_types = {listed(kinds)}}}"
        )
        opening = f"linalg.generic {attributes} ins({typed(ins)}) outs({typed([out])})"
        with self.region(
            opening, *[out.type] * self.on_tensors, closing="}" + f" -> {out.type}" * self.on_tensors
        ) as results:
            *terms, old = arguments = self.out.fresh(*[self.element] * len(maps))
            self.out.block(self.out.label(), arguments)
            if rank and self.choices.chance(25):
                terms.append(self.from_index(self.value(f"linalg.index {self.choices.below(rank)} : index", "index")))
            value = self.combined(terms)
            value = self.binary(old, value, self.reducer()) if reads else value
            self.out.emit(f"linalg.yield {typed([value])}")
        return [*results, out][0]

    def reducer(self) -> str:
        return self.choices.pick((self.add, self.add, self.multiply, "maximumf" if self.is_float else "maxsi"))

    def elementwise(self, shape: Shape) -> Var:
        def axes() -> list[int]:
            order = self.choices.permutation(len(shape)) if self.choices.chance(30) else list(range(len(shape)))
            return order[1:] if self.choices.chance(20) else order

        maps, reads = self.choices.repeat(axes, 50, 3, 1), self.choices.chance(20)
        ins = [self.operand(tuple(shape[axis] for axis in each)) for each in maps]
        out = self.initial(shape) if reads else self.empty(shape)
        return self.generic(ins, out, [*maps, range(len(shape))], len(shape), reads=reads)

    def mapped(self, shape: Shape) -> Var:
        ins = [self.operand(shape), self.operand(shape)]
        if self.on_tensors and self.choices.chance(40):
            return self.binary(ins[0], ins[1])
        return self.named(f"map {{ arith.{self.reducer()} }}", ins, self.empty(shape), "")

    def fill(self, shape: Shape) -> Var:
        return self.named("fill", [self.scalar()], self.empty(shape))

    def transpose(self, shape: Shape) -> Var:
        order = self.choices.permutation(len(shape))
        source = self.operand(tuple(shape[order.index(axis)] for axis in range(len(shape))))
        return self.named("transpose", [source], self.empty(shape), f"permutation = {order}")

    def broadcast(self, shape: Shape) -> Var:
        axis = self.choices.below(len(shape))
        source = self.operand(shape[:axis] + shape[axis + 1 :])
        return self.named("broadcast", [source], self.empty(shape), f"dimensions = [{axis}]")

    def reduce(self, shape: Shape) -> Var:
        axis, rank = self.choices.below(len(shape) + 1), len(shape) + 1
        source, out = self.operand((*shape[:axis], self.size(), *shape[axis:])), self.initial(shape)
        if self.choices.chance(50):
            return self.named(f"reduce {{ arith.{self.reducer()} }}", [source], out, f"dimensions = [{axis}]")
        return self.generic(
            [source], out, [range(rank), [each for each in range(rank) if each != axis]], rank, reads=True
        )

    def product(self, shape: Shape) -> Var:
        inner, name = self.size(), ("matvec", "matmul", "batch_matmul")[len(shape) - 1]
        left = self.operand((*(shape[:-1] or shape), inner))
        right = self.operand((*shape[:-2], inner, *shape[1:][-1:]))
        return self.named(name, [left, right], self.initial(shape))

    def convolution(self, shape: Shape) -> Var:
        if len(shape) < 3:
            window = tuple(self.choices.pick((2, 1, 3)) for _ in shape)
            source = self.operand(tuple(size + each - 1 for size, each in zip(shape, window, strict=True)))
            return self.named(f"conv_{len(shape)}d", [source, self.operand(window)], self.initial(shape))
        stride, dilation = self.choices.pick((1, 2)), self.choices.pick((1, 2))
        source = self.operand((shape[0], (shape[1] - 1) * stride + dilation + 1, shape[2]))
        name, window = self.choices.pick((("depthwise_conv_1d_nwc_wc", (2, shape[2])), ("pooling_nwc_max", (2,))))
        attributes = f"{{strides = dense<{stride}> : tensor<1xi64>, dilations = dense<{dilation}> : tensor<1xi64>}}"
        return self.named(f"{name} {attributes}", [source, self.operand(window)], self.initial(shape))

    def slice(self, shape: Shape) -> Var:
        sizes = (1, *shape) if self.on_tensors and self.choices.chance(25) else shape
        larger, offsets, steps = self.window(sizes)
        source = self.operand(larger)
        if not self.on_tensors:
            return self.subview(source, offsets, shape, steps)
        text = f"tensor.extract_slice {source}{offsets} {[*sizes]} {steps} : {source.type} to {{}}"
        return self.value(text, self.type("tensor", shape))

    def update(self, shape: Shape) -> Var:
        whole, offsets = self.initial(shape), [self.choices.below(size) for size in shape]
        if self.choices.chance(30):
            at, source = listed([*map(self.index, offsets)]), self.operand(shape)
            read, write = (
                ("tensor.extract", "tensor.insert {} into") if self.on_tensors else ("memref.load", "memref.store {},")
            )
            value = self.combined([self.value(f"{read} {source}{at} : {source.type}", self.element), self.scalar()])
            text = f"{write.format(value)} {whole}{at} : {whole.type}"
            return [*self.out.emit(text, *[whole.type] * self.on_tensors), whole][0]
        sizes = tuple(1 + self.choices.below(size - first) for size, first in zip(shape, offsets, strict=True))
        part, steps = self.operand(sizes), [1] * len(shape)
        if self.on_tensors:
            text = f"tensor.insert_slice {part} into {whole}{offsets} {[*sizes]} {steps} : {part.type} into {{}}"
            return self.value(text, whole.type)
        target = self.subview(whole, offsets, sizes, steps)
        self.out.emit(f"memref.copy {part}, {target} : {part.type} to {target.type}")
        return whole

    def reshape(self, shape: Shape) -> Var:
        return self.regrouped(self.kind, shape, lambda source: self.operand(source, plain=True))

    def dynamic(self, shape: Shape) -> Var:
        """An op whose first size is known only as it runs."""
        source, type_ = self.operand(shape, plain=True), self.type(self.kind, ("?", *shape[1:]))
        cast = self.value(f"{self.kind}.cast {source} : {source.type} to {{}}", type_)
        size = self.value(f"{self.kind}.dim {cast}, {self.index(0)} : {type_}", "index")
        out = self.value(f"{'tensor.empty' if self.on_tensors else 'memref.alloc'}({size}) : {{}}", type_)
        result = self.generic([cast], out, [range(len(shape))] * 2, len(shape), reads=False)
        return self.value(f"{self.kind}.cast {result} : {type_} to {{}}", source.type)

    def vectors(self, shape: Shape) -> Var:
        return Vectors(self, lambda read: self.operand(read, plain=True)).write(self.initial(shape))

    def pad(self, shape: Shape) -> Var:
        low = [self.choices.below(min(size, 3)) for size in shape]
        high = [self.choices.below(min(size - before, 2)) for size, before in zip(shape, low, strict=True)]
        source = self.operand(
            tuple(size - before - after for size, before, after in zip(shape, low, high, strict=True))
        )
        value, type_ = self.scalar(), self.type("tensor", shape)
        with self.region(
            f"tensor.pad {source} low{low} high{high}", type_, closing=f"}} : {source.type} to {type_}"
        ) as results:
            self.out.block(self.out.label(), self.out.fresh(*["index"] * len(shape)))
            self.out.emit(f"tensor.yield {typed([value])}")
        return results[0]

    def concatenate(self, shape: Shape) -> Var:
        axis = self.choices.below(len(shape))
        first = self.choices.below(shape[axis])
        parts = [
            self.operand((*shape[:axis], size, *shape[axis + 1 :])) for size in (first, shape[axis] - first) if size
        ]
        operands, types = typed(parts).split(" : ")
        return self.value(f"tensor.concat dim({axis}) {operands} : ({types}) -> {{}}", self.type("tensor", shape))

    def generate(self, shape: Shape) -> Var:
        source, type_ = self.operand(shape[::-1]), self.type("tensor", shape)
        with self.region("tensor.generate", type_, closing=f"}} : {type_}") as results:
            self.out.block(self.out.label(), at := self.out.fresh(*["index"] * len(shape)))
            read = self.value(f"tensor.extract {source}{listed(at[::-1])} : {source.type}", self.element)
            self.out.emit(f"tensor.yield {typed([self.combined([read, self.from_index(at[0])])])}")
        return results[0]

    def loop(self, shape: Shape) -> Var:
        """Row by row, in an `scf.forall` or an `scf.for`."""
        source, start, is_parallel = self.operand(shape), self.initial(shape), self.choices.chance(50)
        (row, whole), row_type = self.out.fresh("index", start.type), self.type("tensor", (1, *shape[1:]))
        where = f"{listed([row, *[0] * len(shape[1:])])} {[1, *shape[1:]]} {[1] * len(shape)}"
        if is_parallel:
            opening = f"scf.forall ({row}) in ({shape[0]}) shared_outs({whole} = {start})"
        else:
            low, high, step = map(self.index, (0, shape[0], 1))
            opening = f"scf.for {row} = {low} to {high} step {step} iter_args({whole} = {start})"
        with self.region(f"{opening} -> {start.type}", start.type) as results:
            part, old = (
                self.value(f"tensor.extract_slice {each}{where} : {each.type} to {{}}", row_type)
                for each in (source, whole)
            )
            new = self.generic([part], old, [range(len(shape))] * 2, len(shape), reads=True)
            inserted = f"insert_slice {new} into {whole}{where} : {row_type} into {whole.type}"
            if is_parallel:
                self.out.emit(f"scf.forall.in_parallel {{ tensor.parallel_{inserted} }}")
            else:
                self.out.emit(f"scf.yield {typed([self.value(f'tensor.{inserted}', whole.type)])}")
        return results[0]

    def unpack(self, shape: Shape) -> Var:
        axis, tile, order = (
            self.choices.below(len(shape)),
            self.choices.pick((2, 3)),
            self.choices.permutation(len(shape)),
        )
        tiled = (*(-(-shape[each] // tile) if each == axis else shape[each] for each in order), tile)
        tiling = f"outer_dims_perm = {order} inner_dims_pos = [{axis}] inner_tiles = [{tile}]"
        source, padding, out = self.operand(shape), self.scalar(), self.empty(tiled)
        text = f"linalg.pack {source} padding_value({typed([padding])}) {tiling} into {out} : {source.type} -> {{}}"
        tiles = self.value(text, out.type)
        tiles = self.generic([tiles], self.empty(tiled), [range(len(tiled))] * 2, len(tiled), reads=False)
        return self.value(
            f"linalg.unpack {tiles} {tiling} into {self.empty(shape)} : {tiles.type} -> {{}}", source.type
        )


def build(choices: Choices) -> str:
    b = Structured(choices)

    def result() -> Var:
        b.fuel = 1 + choices.below(4)
        return b.operand(tuple(choices.repeat(b.size, 55, 3, 1)))

    results = choices.repeat(result, 30, 2, 1)
    if b.on_tensors:
        return b.text(results)
    for each in results:  # by way of a buffer of its own, as the argument may be one that it views
        own = b.named("copy", [each], b.empty(shape_of(each)))
        b.out.emit(f"memref.copy {own}, {b.parameter(own.type)} : {own.type} to {own.type}")
    return b.text([])
