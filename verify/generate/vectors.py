"""Expressions on vectors. Each maker gives a vector of the shape that is asked for."""

import math
from collections.abc import Callable

from eggfold.verify.generate.nests import Function, Shape, affine_map, listed, shape_of
from eggfold.verify.generate.writer import Var


class Vectors:
    def __init__(self, b: Function, source: Callable[[Shape], Var]) -> None:
        """`source` gives a tensor or a memref to read from."""
        self.b, self.choices, self.source, self.fuel = b, b.choices, source, 1 + b.choices.below(4)

    def vector(self, shape: Shape) -> Var:
        self.fuel -= 1
        makers = [self.arithmetic, self.broadcast, self.transpose, self.reshape, self.insert, self.extract]
        makers += [self.shuffle, self.window, self.select, self.reduce] + [self.product] * 2 * (len(shape) == 2)
        return self.choices.pick(makers)(shape) if self.fuel >= 0 and len(shape) < 3 else self.read(shape)

    def value(self, text: str, shape: Shape) -> Var:
        return self.b.value(text, self.b.type("vector", shape))

    def mask(self, shape: Shape) -> Var:
        ends, type_ = [1 + self.choices.below(size) for size in shape], f"vector<{'x'.join(map(str, shape))}xi1>"
        if self.choices.chance(50):
            return self.b.value(f"vector.constant_mask {ends} : {{}}", type_)
        return self.b.value(f"vector.create_mask {listed([*map(self.b.index, ends)])[1:-1]} : {{}}", type_)

    def read(self, shape: Shape) -> Var:
        """At times transposed, masked, or in part out of bounds."""
        order = self.choices.permutation(len(shape))
        read = tuple(shape[order.index(axis)] for axis in range(len(shape)))
        source, starts = self.source(read), [int(self.choices.chance(20)) for _ in shape]
        at = [*map(self.b.index, starts)]
        within = [str(not starts[axis] and self.choices.chance(70)).lower() for axis in order]
        mask = f", {self.mask(read)}" if self.choices.chance(20) else ""
        attributes = f"{{in_bounds = {listed(within)}, permutation_map = {affine_map(len(shape), order)}}}"
        return self.value(
            f"vector.transfer_read {source}{listed(at)}, {self.b.scalar()}{mask} {attributes} : {source.type}, {{}}",
            shape,
        )

    def arithmetic(self, shape: Shape) -> Var:
        left = self.vector(shape)
        is_constant = self.choices.chance(30)
        return self.b.binary(
            left,
            self.value(f"arith.constant dense<{self.b.number()}> : {{}}", shape) if is_constant else self.vector(shape),
        )

    def scalar(self) -> Var:
        if self.choices.chance(40):
            return self.b.scalar()
        source = self.vector((4,))
        if self.choices.chance(50):
            return self.b.value(
                f"vector.extract {source}[{self.choices.below(4)}] : {{}} from {source.type}", self.b.element
            )
        return self.b.value(
            f"vector.reduction <{self.kind()}>, {source}, {self.b.scalar()} : {source.type} into {{}}", self.b.element
        )

    def kind(self) -> str:
        return self.choices.pick(("add", "mul") if self.b.is_float else ("add", "mul", "maxsi", "minui", "xor", "and"))

    def broadcast(self, shape: Shape) -> Var:
        source = self.vector(self.choices.pick((shape[1:], (shape[0], 1)))) if shape[1:] else self.scalar()
        return self.value(f"vector.broadcast {source} : {source.type} to {{}}", shape)

    def transpose(self, shape: Shape) -> Var:
        source = self.vector(shape[::-1])
        return self.value(f"vector.transpose {source}, {[*range(len(shape))][::-1]} : {source.type} to {{}}", shape)

    def reshape(self, shape: Shape) -> Var:
        source = self.vector(self.choices.pick(((math.prod(shape),), shape[::-1], (1, *shape))))
        return self.value(f"vector.shape_cast {source} : {source.type} to {{}}", shape)

    def insert(self, shape: Shape) -> Var:
        part, whole = self.vector(shape[1:]) if shape[1:] else self.scalar(), self.vector(shape)
        return self.value(
            f"vector.insert {part}, {whole}[{self.choices.below(shape[0])}] : {part.type} into {{}}", shape
        )

    def extract(self, shape: Shape) -> Var:
        source = self.vector((2, *shape))
        return self.value(f"vector.extract {source}[{self.choices.below(2)}] : {{}} from {source.type}", shape)

    def shuffle(self, shape: Shape) -> Var:
        a, b = self.vector((2, *shape[1:])), self.vector((3, *shape[1:]))
        picked = [self.choices.below(5) for _ in range(shape[0])]
        return self.value(f"vector.shuffle {a}, {b} {picked} : {a.type}, {b.type}", shape)

    def window(self, shape: Shape) -> Var:
        """In generic form, as versions of MLIR spell these two ops differently."""
        offsets, strides = [self.choices.below(min(size, 3)) for size in shape], [1] * len(shape)
        if self.choices.chance(50):
            source = self.vector(tuple(size + offset for size, offset in zip(shape, offsets, strict=True)))
            attributes = f"<{{offsets = {offsets}, sizes = {[*shape]}, strides = {strides}}}>"
            return self.value(f'"vector.extract_strided_slice"({source}) {attributes} : ({source.type}) -> {{}}', shape)
        part = self.vector(tuple(size - offset for size, offset in zip(shape, offsets, strict=True)))
        whole = self.vector(shape)
        attributes = f"<{{offsets = {offsets}, strides = {strides}}}>"
        return self.value(
            f'"vector.insert_strided_slice"({part}, {whole}) {attributes} : ({part.type}, {{}}) -> {{}}', shape
        )

    def select(self, shape: Shape) -> Var:
        mask, a, b = self.mask(shape), self.vector(shape), self.vector(shape)
        return self.value(f"arith.select {mask}, {a}, {b} : {mask.type}, {{}}", shape)

    def reduce(self, shape: Shape) -> Var:
        axis = self.choices.below(len(shape) + 1)
        source, start = self.vector((*shape[:axis], 3, *shape[axis:])), self.vector(shape)
        return self.value(
            f"vector.multi_reduction <{self.kind()}>, {source}, {start} [{axis}] : {source.type} to {{}}", shape
        )

    def product(self, shape: Shape) -> Var:
        if self.choices.chance(40):
            a, b, start = self.vector(shape[:1]), self.vector(shape[1:]), self.vector(shape)
            return self.value(f"vector.outerproduct {a}, {b}, {start} : {a.type}, {b.type}", shape)
        axes, sizes = [(0, 2), self.choices.pick(((2, 1), (1, 2))), (0, 1)], (*shape, 3)
        a, b, start = (self.vector((sizes[row], sizes[column])) for row, column in axes)
        maps = listed([affine_map(3, each) for each in axes])
        attributes = f'{{indexing_maps = {maps}, iterator_types = ["parallel", "parallel", "reduction"]}}'
        return self.value(f"vector.contract {attributes} {a}, {b}, {start} : {a.type}, {b.type} into {{}}", shape)

    def write(self, target: Var) -> Var:
        """The target, with a vector written over all of it or a part."""
        shape = shape_of(target)
        vector, at = self.vector(shape), [self.b.index(int(self.choices.chance(20))) for _ in shape]
        mask = f", {self.mask(shape)}" if self.choices.chance(20) else ""
        text = f"vector.transfer_write {vector}, {target}{listed(at)}{mask} : {vector.type}, {target.type}"
        return [*self.b.out.emit(text, *[target.type] * target.type.startswith("tensor")), target][0]
