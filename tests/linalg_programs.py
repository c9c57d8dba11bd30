"""Writes programs in linalg, with generics as the importers of PyTorch and ONNX write them."""

import re
from typing import NamedTuple


class Tensor(NamedTuple):
    name: str
    shape: tuple[int, ...]
    element: str

    @property
    def type(self):
        return f"tensor<{''.join(f'{size}x' for size in self.shape)}{self.element}>"


def listed(tensors):
    return f"{', '.join(x.name for x in tensors)} : {', '.join(x.type for x in tensors)}"


def maps_of(spec):
    """Of a spec as `einsum` has it, in which `0` is the one index of a dimension of size 1."""
    operands = re.split(",|->", spec.removeprefix("->"))
    loops = sorted({*"".join(operands)} - {"0"})
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(each)})>" for each in operands)
    return f"[{maps}]", ["parallel" if loop in operands[-1] else "reduction" for loop in loops]


class Function:
    def __init__(self):
        self.arguments, self.lines = [], []

    def argument(self, *shape, element="f32"):
        self.arguments.append(Tensor(f"%arg{len(self.arguments)}", shape, element))
        return self.arguments[-1]

    def op(self, text, shape, element="f32"):
        """`{t}` stands for the type of the result."""
        result = Tensor(f"%{len(self.lines)}", tuple(shape), element)
        self.lines.append(f"{result.name} = {text.replace('{t}', result.type)}")
        return result

    def empty(self, *shape, element="f32"):
        return self.op("tensor.empty() : {t}", shape, element)

    def fill(self, *shape, number="0.0", element="f32"):
        scalar = self.op(f"arith.constant {number} : {element}", ())
        empty = self.empty(*shape, element=element)
        return self.op(f"linalg.fill ins({scalar.name} : {element}) outs({listed([empty])}) -> {{t}}", shape, element)

    def named(self, name, inputs, out, after="-> {t}"):
        return self.op(f"linalg.{name} ins({listed(inputs)}) outs({listed([out])}) {after}", out.shape, out.element)

    def matmul(self, a, b, out=None):
        return self.named("matmul", [a, b], out or self.fill(a.shape[0], b.shape[1]))

    def generic(self, spec, inputs, out, *body):
        """The inputs are `%a`, `%b` and so on, and the output `%out`. The body gives the value that it ends with."""
        maps, iterators = maps_of(spec)
        names = [*(f"%{name}" for name in "abcdef"[: len(inputs)]), "%out"]
        arguments = ", ".join(f"{name}: {x.element}" for name, x in zip(names, [*inputs, out], strict=True))
        ops, last = "\n".join(each for each in body if "=" in each), body[-1].split()[0]
        head = f"generic {{indexing_maps = {maps}, iterator_types = {iterators}}}".replace("'", '"')
        operands = f"{f'ins({listed(inputs)})' if inputs else ''} outs({listed([out])})"
        region = f"{{\n^bb0({arguments}):\n{ops}\nlinalg.yield {last} : {out.element}\n}}"
        return self.op(f"linalg.{head} {operands} {region} -> {{t}}", out.shape, out.element)

    def text(self, *results):
        arguments = ", ".join(f"{x.name}: {x.type}" for x in self.arguments)
        lines = [*self.lines, f"return {listed(results)}"]
        return f"func.func @main({arguments}) -> ({', '.join(x.type for x in results)}) {{\n{chr(10).join(lines)}\n}}\n"
