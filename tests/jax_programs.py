"""Random JAX programs as Python source, with hard data for them and a reference in `f64` that NumPy evaluates."""

import math
import random
import re
from dataclasses import dataclass, replace
from textwrap import indent
from types import SimpleNamespace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

DEVICES = 4
OFFSETS = {"float32": 1e4, "float16": 100, "bfloat16": 100, "int32": 1000}
DATA = ("normal", "offset", "positive")
MOST_CONSTANT = 2**14  # elements, since XLA folds slowly


class Scale(NamedTuple):
    sizes: tuple[int, ...]
    trips: tuple[int, ...]
    most_elements: int
    most_trips: int  # of a whole nest


SMALL = Scale((4, 16, 32, 32, 64, 64, 128, 256, 8192), (4, 8, 32), 2**19, 32)
LARGE = Scale((4, 16, 64, 128, 512, 1024, 4096, 32768), (16, 1000, 20_000, 100_000), 2**27, 10**7)
SHARDED = Scale((4, 8, 16, 64, 128, 256, 1024), (8, 64), 2**24, 512)


class Value(NamedTuple):
    name: str
    shape: tuple[int, ...]

    def __str__(self):
        return self.name


class Input(NamedTuple):
    """An argument, or a constant that the function closes over. `role` says which numbers it holds."""

    name: str
    shape: tuple[int, ...]
    role: str
    bound: int = 1  # of indices and labels; for weights, the length of the sum that they enter
    is_constant: bool = False
    sharded_axis: int | None = None

    def dtype(self, real):
        return jnp.dtype({"indices": "int32", "labels": "int32", "flags": "bool"}.get(self.role, real))

    def draw(self, rng, real, data):
        """The first row of `holes` is NaN, and the first of `labels` is -1, so that a select can leave it out."""
        if self.role in ("indices", "labels"):
            numbers = rng.integers(0, self.bound, self.shape)
        elif self.role in ("mask", "flags"):
            numbers = rng.random(self.shape) < 0.7
        else:
            numbers = rng.standard_normal(self.shape, "float32")
            numbers = 5 + numbers / 2 if data == "positive" else numbers
            if real == "int32":
                numbers = numbers * 4
            elif self.role == "weights" and data != "positive":
                numbers = numbers / math.sqrt(self.bound)
            numbers = numbers + OFFSETS[real] if data == "offset" and self.role != "weights" else numbers
        if self.role == "labels" or (self.role == "holes" and real != "int32"):
            numbers[0] = -1 if self.role == "labels" else np.nan
        return np.asarray(numbers).astype(self.dtype(real))


@dataclass(frozen=True)
class Program:
    seed: int
    scale: Scale
    real: str  # the type of its numbers
    inputs: tuple[Input, ...]
    statements: tuple[tuple[Value, str], ...]
    results: tuple[str, ...]

    @property
    def arguments(self):
        return [each for each in self.inputs if not each.is_constant]

    def body(self):
        return "\n".join(text for _, text in self.statements)

    def source(self):
        lines = [f"real = jnp.{self.real}"]
        for each in self.inputs:
            sharded = "" if each.sharded_axis is None else f", sharded along axis {each.sharded_axis}"
            closed = ", closed over" * each.is_constant
            lines.append(f"# {each.name}: {each.dtype(self.real)}{list(each.shape)}, {each.role}{closed}{sharded}")
        lines.append(f"def program({', '.join(each.name for each in self.arguments)}):")
        return "\n".join([*lines, indent(f"{self.body()}\nreturn [{', '.join(self.results)}]", "    ")])

    def constants(self):
        chosen = [each for each in self.inputs if each.is_constant]
        return {each.name: each.draw(self.rng(each), self.real, "normal") for each in chosen}

    def rng(self, each, *more):
        return np.random.default_rng([self.seed, int(each.name[1:]), *more])

    def draw(self, data, number):
        return [each.draw(self.rng(each, number), self.real, data) for each in self.arguments]

    def function(self):
        names = {"jnp": jnp, "lax": jax.lax, **jax.device_put(self.constants())}
        exec(self.source(), names)
        return names["program"]

    def types(self):
        return [
            jax.ShapeDtypeStruct(each.shape, each.dtype(self.real), sharding=self.sharding(each))
            for each in self.arguments
        ]

    def sharding(self, each):
        if self.scale != SHARDED:
            return None
        spec = ("x" if axis == each.sharded_axis else None for axis in range(len(each.shape)))
        return NamedSharding(Mesh(jax.devices()[:DEVICES], ("x",)), PartitionSpec(*spec))

    def reference(self, arguments):
        """The results in `f64`, and the largest magnitude of any value outside a loop's body."""
        given = self.constants() | {each.name: array for each, array in zip(self.arguments, arguments, strict=True)}
        names = {name: array.astype(float) if array.dtype == self.real else array for name, array in given.items()}
        names |= {"jnp": NUMPY, "lax": LAX, "real": np.float64}
        with np.errstate(all="ignore"):
            exec(self.body(), names)
        largest = max(np.abs(names[value.name]).max() for value, _ in self.statements)
        return [np.asarray(names[name]) for name in self.results], largest

    def pruned(self):
        """Without what no result needs."""
        needed, kept = set(self.results), []
        for value, text in reversed(self.statements):
            if value.name in needed:
                needed |= set(re.findall(r"\w+", text))
                kept.insert(0, (value, text))
        return replace(self, statements=tuple(kept), inputs=tuple(each for each in self.inputs if each.name in needed))

    def smaller(self):
        """Programs that return one value alone, or take one as an argument."""
        for value, _ in self.statements:
            if self.results != (value.name,):
                yield replace(self, results=(value.name,)).pruned()
        for value, _ in reversed(self.statements):
            if value.name not in self.results:
                rest = tuple(each for each in self.statements if each[0] != value)
                yield replace(self, statements=rest, inputs=(*self.inputs, Input(*value, "data"))).pruned()


def scan(step, state, rows, length):
    outputs = []
    for index in range(length):
        state, output = step(state, None if rows is None else rows[index])
        outputs.append(output)
    return state, np.stack(outputs)


def fori_loop(start, stop, step, state):
    for index in range(start, stop):
        state = step(index, state)
    return state


NUMPY = SimpleNamespace(**vars(np) | {"einsum": lambda *operands: np.einsum(*operands, optimize=True)})
LAX = SimpleNamespace(
    scan=scan,
    fori_loop=fori_loop,
    map=lambda step, rows: np.stack([step(row) for row in rows]),
    dynamic_slice_in_dim=lambda x, start, size, axis: np.take(x, range(start, start + size), axis),
)


def without(shape, axis, *instead):
    return (*shape[:axis], *instead, *shape[axis + 1 :])


class Writer:
    """Each building block takes a value, and gives the expression and shape of the next.

    Nothing compares or rounds a computed value, since a last digit could then change a result by any amount.
    """

    def __init__(self, seed):
        self.seed, self.pick = seed, random.Random(seed)
        self.scale = self.pick.choice([SMALL] * 5 + [LARGE] * 4 + [SHARDED])
        self.real = self.pick.choice(["float32"] * 5 + ["float16"] * 2 + ["bfloat16"] * 2 + ["int32"])
        self.is_float = self.real != "int32"
        self.is_frozen = seed % 8 == 4  # as a trained model is: it closes over its weights, and starts from a lookup
        self.is_recurrent = seed % 8 == 6  # it has a loop with work that the next trip does not need
        self.inputs, self.statements, self.count, self.trips = [], [], 0, 1

    def program(self):
        start = (
            self.lookup() if self.is_frozen else self.operand(self.shape(self.pick.choice([1, 2, 2, 2, 2, 3])), "data")
        )
        if self.is_recurrent:
            last = self.chain(self.let(*self.recurrence(start)), self.pick.choice([0, 0, 1]))
        else:
            last = self.chain(start, self.pick.choice([2, 2, 3, 4]))
        shared = [self.pick.choice(self.statements)[0].name] if self.pick.random() < 0.15 else []
        results = tuple(dict.fromkeys([last.name, *shared]))
        return Program(self.seed, self.scale, self.real, tuple(self.inputs), tuple(self.statements), results).pruned()

    def chain(self, x, steps):
        """Rewrites pay where something large is made and then cut down, so the two kinds of block mostly alternate."""
        cuts = self.pick.random() < (0.75 if self.is_frozen else 0.25)
        for _ in range(steps):
            x = self.let(*self.pick.choice(self.cutting() if cuts and x.shape else self.making(x))(x))
            cuts ^= self.pick.random() < 0.85
        return x

    def cutting(self):
        return [self.matmul] * 4 + [self.product, self.reduction, self.selection] * 2 + [self.one_hot]

    def making(self, x):
        blocks = [self.product, self.scaling, self.sum, self.broadcast]
        if x.shape:
            blocks += [self.matmul, self.difference] * 4 + [self.layout, self.masking, self.left_out, self.scaling]
            blocks += [self.penalty, self.nonlinear] * self.is_float
        if x.shape and self.is_float and self.scale == SMALL:  # only what is run can show a loss of accuracy
            blocks += [self.difference, self.scaling, self.left_out, self.penalty] * 3
        if self.trips * min(self.scale.trips) <= self.scale.most_trips:
            blocks += [self.loop] * (1 if self.trips > 1 else 16 if self.scale == LARGE else 2)
        return blocks

    def name(self, letter):
        self.count += 1
        return f"{letter}{self.count}"

    def let(self, expression, shape, before=""):
        value = Value(self.name("v"), tuple(shape))
        self.statements.append((value, f"{before}{value} = {expression}"))
        return value

    def size(self, *beside):
        """One that keeps an array with each of these shapes in bounds."""
        room = self.scale.most_elements // max(map(math.prod, beside))
        return self.pick.choice([each for each in self.scale.sizes if each <= room] or [1])

    def shape(self, rank):
        shape = ()
        for _ in range(rank):
            shape += (self.size((8, *shape)),)  # leaves room to grow
        return tuple(self.pick.sample(shape, rank))

    def axis(self, x):
        return self.pick.randrange(len(x.shape))

    def partial(self, shape):
        return tuple(size if self.pick.random() < 0.6 else 1 for size in shape)

    def input(self, shape, role, bound=1, is_constant=False):
        axes = [axis for axis, size in enumerate(shape) if size % DEVICES == 0]
        is_sharded = self.scale == SHARDED and not is_constant and self.pick.random() < (0.4 if self.inputs else 1)
        axis = self.pick.choice(axes) if axes and is_sharded else None
        self.inputs.append(Input(self.name("c" if is_constant else "a"), tuple(shape), role, bound, is_constant, axis))
        return Value(*self.inputs[-1][:2])

    def operand(self, shape, role, bound=1):
        """An argument, new or used before, a closed-over constant, or a table."""
        same = [each for each in self.inputs if each[1:3] == (tuple(shape), role)]
        if same and self.pick.random() < 0.3:
            return Value(*self.pick.choice(same)[:2])
        if shape and self.pick.random() < (0.15 if self.inputs else 0.25):
            return self.table(shape)
        is_constant = math.prod(shape) <= MOST_CONSTANT and (self.is_frozen or self.pick.random() < 0.35)
        return self.input(shape, role, bound, is_constant)

    def table(self, shape):
        """Small numbers that are computed from iotas."""
        rest = math.prod(shape[1:])
        places = f"(jnp.arange({shape[0]})[:, None] * {self.pick.choice([3, 5])} + jnp.arange({rest})) % 17 - 8"
        table = f"({places}).astype(real).reshape{tuple(shape)}"
        return self.let(self.pick.choice([f"jnp.sin({table})", f"{table} / 8"]) if self.is_float else table, shape)

    def lookup(self):
        """One row of a table, or a few. They are short, so that the weights that follow can be constants."""
        width, count = self.pick.choice([16, 32, 64]), self.pick.choice([(), (), (4,)])
        table = self.table((self.size((width,)), width))
        return self.let(f"{table}[{self.input(count, 'indices', table.shape[0])}]", (*count, width))

    def matmul(self, x):
        size = self.size(x.shape[:-1], x.shape[-1:])
        if self.pick.random() < 0.15:
            return f"{x} @ {self.operand(x.shape[-1:], 'weights', x.shape[-1])}", x.shape[:-1]
        is_transposed = self.pick.random() < 0.3
        weights = self.operand((size, x.shape[-1]) if is_transposed else (x.shape[-1], size), "weights", x.shape[-1])
        return f"{x} @ {weights}{'.T' * is_transposed}", (*x.shape[:-1], size)

    def product(self, x):
        pick, letters = self.pick, "abcdefghijklmnop"[: len(x.shape)]
        sizes = dict(zip(letters, x.shape, strict=True))
        shared = [each for each in letters if pick.random() < 0.6]
        summed = [each for each in shared if pick.random() < 0.7]
        kept = [each for each in letters if each not in summed]
        sizes["z"] = self.size([sizes[each] for each in kept], [sizes[each] for each in shared])
        new = ["z"] * (len(kept) < 3 and pick.random() < 0.8)
        own, kept = (pick.sample(each + new, len(each + new)) for each in (shared, kept))
        other = self.operand([sizes[each] for each in own], "weights", math.prod(sizes[each] for each in summed))
        formula = f"{letters},{''.join(own)}->{''.join(kept)}"
        return f"jnp.einsum('{formula}', {x}, {other})", [sizes[each] for each in kept]

    def reduction(self, x):
        axis, kind = self.axis(x), self.pick.choice(["sum", "sum", "max", "mean" if self.is_float else "min"])
        return f"{x}.{kind}({axis})", without(x.shape, axis)

    def selection(self, x):
        axis = self.axis(x)
        size, before = x.shape[axis], ":, " * axis
        count = self.size(without(x.shape, axis))
        part, start = max(size // self.pick.choice([2, 4, 16]), 1), self.pick.randrange(size)
        match self.pick.randrange(5):
            case 0:
                return f"{x}[{before}{start}]", without(x.shape, axis)
            case 1:
                step = self.pick.choice([1, 2])
                return f"{x}[{before}:{part}:{step}]", without(x.shape, axis, len(range(0, part, step)))
            case 2:
                return f"{x}[{before}{self.input((), 'indices', size)}]", without(x.shape, axis)
            case 3:
                first = self.input((), "indices", size - part + 1)
                return f"lax.dynamic_slice_in_dim({x}, {first}, {part}, {axis})", without(x.shape, axis, part)
        return f"{x}[{before}{self.input((count,), 'indices', size)}]", without(x.shape, axis, count)

    def layout(self, x):
        axis, order = self.axis(x), self.pick.sample(range(len(x.shape)), len(x.shape))
        match self.pick.randrange(3):
            case 0 if 2 * math.prod(x.shape) <= self.scale.most_elements:
                shape = without(x.shape, axis, 2 * x.shape[axis])
                return f"jnp.concatenate([{x}, {self.operand(x.shape, 'data')}], {axis})", shape
            case 1 if len(x.shape) > 2:
                return f"{x}.reshape(-1, {x.shape[-1]})", (math.prod(x.shape[:-1]), x.shape[-1])
        return f"jnp.transpose({x}, {order})", [x.shape[each] for each in order]

    def broadcast(self, x):
        axis = self.pick.randint(0, len(x.shape))
        shape = (*x.shape[:axis], self.size(x.shape), *x.shape[axis:])
        return f"jnp.broadcast_to(jnp.expand_dims({x}, {axis}), {shape})", shape

    def scaling(self, x):
        if self.pick.random() < 0.3:
            return f"{x} * {self.operand(self.partial(x.shape), 'weights')}", x.shape
        factors = ["* 0.1", "* (1 / 4096)", "/ 1000", f"/ {max(x.shape, default=3)}"] * self.is_float
        return f"{x} {self.pick.choice(['* 3', '* -64', *factors])}", x.shape

    def sum(self, x):
        other = self.operand(self.partial(x.shape), "data")
        if len(x.shape) == 2 and self.pick.random() < 0.5:
            rank = self.pick.choice(self.scale.sizes[:2])
            left, right = self.operand((x.shape[0], rank), "weights"), self.operand((rank, x.shape[1]), "weights", rank)
            other = f"{left} @ {right}"
        return f"{x} {self.pick.choice('+-')} {other}", x.shape

    def difference(self, x):
        """Of values that are near each other when the data has an offset."""
        axis = min(self.axis(x), self.axis(x))  # mostly of rows, since a matmul sums the last axis
        size, before = x.shape[axis], ":, " * axis
        match self.pick.randrange(5):
            case 0 | 1 | 2 if size * math.prod(x.shape) <= self.scale.most_elements:
                return f"{x}[{before}:, None] - {x}[{before}None]", without(x.shape, axis, size, size)
            case 3 if size > 1:
                return f"{x}[{before}1:] - {x}[{before}:-1]", without(x.shape, axis, size - 1)
        return (
            f"{x} - {x}.{self.pick.choice(['max', 'mean' if self.is_float else 'min'])}({axis}, keepdims=True)",
            x.shape,
        )

    def masking(self, x):
        shape = self.partial(x.shape)
        if self.pick.random() < 0.5:
            return f"{x} * {self.input(shape, 'mask')}", x.shape
        return f"jnp.where({self.input(shape, 'flags')}, {x}, {self.pick.choice([0, 0, 1])})", x.shape

    def penalty(self, x):
        """The result is clipped, or the size of what is penalized would hide the errors of the rest."""
        huge = 1e4 if self.real == "float16" else 1e9
        x = self.let(f"{x} + -{huge:g} * (1 - {self.input(self.partial(x.shape), 'mask')})", x.shape)
        if self.pick.random() < 0.7:
            x = self.let(*self.pick.choice(self.cutting())(x))
        return f"jnp.clip({x}, -100, 100)", x.shape

    def one_hot(self, x):
        count = self.size(x.shape[:-1], x.shape[-1:])
        rows = f"({self.input((count,), 'indices', x.shape[-1])}[:, None] == jnp.arange({x.shape[-1]})).astype(real)"
        return f"{x} @ {rows}.T", (*x.shape[:-1], count)

    def left_out(self, x):
        """NaNs that a select keeps from every result."""
        classes, rest = self.size(x.shape), ", None" * (len(x.shape) - 1)
        labels = self.input(x.shape[:1], "labels", classes)
        holes = f"({x} + {self.input(x.shape, 'holes')})"
        if self.pick.random() < 0.4:
            return f"jnp.where({labels}[:{rest}] >= 0, {holes}, 0)", x.shape
        chosen = f"({labels}[:, None] == jnp.arange({classes}))[:, :{rest}]"
        return f"jnp.where({chosen}, {holes}[:, None], 0).sum(0)", (classes, *x.shape[1:])

    def nonlinear(self, x):
        return self.pick.choice([f"jnp.tanh({x})", f"jnp.maximum({x}, 0)", f"jnp.abs({x})"]), x.shape

    def loop(self, x):
        """Over the rows of `x`, over those of an argument, or with `x` as its state."""
        pick, outer, trips_around = self.pick, self.statements, self.trips
        room = self.scale.most_trips // trips_around
        trips = pick.choice([each for each in self.scale.trips if each <= room])
        kind, step = pick.choice(["map", "map", "scan", "scan", "fori"]), self.name("step")
        row, state = Value(self.name("row"), x.shape), Value(self.name("state"), x.shape)
        if kind != "scan" and len(x.shape) > 1 and x.shape[0] <= room and pick.random() < 0.5:
            rows, trips, row = x, x.shape[0], Value(row.name, x.shape[1:])
        else:
            row = Value(row.name, x.shape[-1:])
            rows = self.input((trips, *row.shape), "data")
        self.statements, self.trips = [], trips_around * trips
        if kind == "scan":
            start = state
        elif rows == x or not x.shape:
            start = row if rows == x else self.let(f"{row} * {x}", ())
        else:
            start = self.let(f"{x} @ {row}", x.shape[:-1])
        y = self.chain(start, pick.randint(1, 2))
        while y.shape and kind != "fori" and trips * math.prod(y.shape) > self.scale.most_elements:
            y = self.let(*self.reduction(y))
        body, shape = [text for _, text in self.statements], (trips, *y.shape)
        self.statements, self.trips = outer, trips_around
        if kind == "map":
            head, body, call = row, [*body, f"return {y}"], f"lax.map({step}, {rows})"
        elif kind == "scan":
            moved, rows = pick.choice([(f"{state} + {row}", rows), (f"{state} + 1", None)])
            moved = f"jnp.tanh({moved})" if self.is_float else moved
            head, body = f"{state}, {row}", [*body, f"return {moved}, {y}"]
            call = f"lax.scan({step}, {x}, {rows}, {trips})[1]"
        else:
            total = pick.choice([f"{state} + {y}", f"jnp.maximum({state}, {y})"])
            head, body, shape = f"index, {state}", [f"{row} = {rows}[index]", *body, f"return {total}"], y.shape
            call = f"lax.fori_loop(0, {trips}, {step}, jnp.zeros({shape}, real))"
        return call, shape, f"def {step}({head}):\n{indent(chr(10).join(body), '    ')}\n"

    def recurrence(self, x):
        """A loop with `x` as its state, beside a value that each trip overwrites or adds to. Or least squares on `x`."""
        pick, outer, step = self.pick, self.statements, self.name("step")
        trips, kind = pick.choice(self.scale.trips), pick.choice(["last", "row", "sum", "product", "product", "fit"])
        if kind == "fit" and len(x.shape) == 2 and self.is_float:
            y = self.let(f"{x} @ {self.input(x.shape[1:], 'weights', x.shape[1])}", x.shape[:1])  # a close fit
            head = f"def {step}(index, w):\n    return w - {x}.T @ ({x} @ w - {y}) / ({x} * {x}).sum()\n"
            return f"lax.fori_loop(0, {4 * trips}, {step}, jnp.zeros({x.shape[1]}, real))", x.shape[1:], head
        state, row = Value(self.name("state"), x.shape), Value(self.name("row"), x.shape[-1:])
        rows, self.statements, self.trips = self.input((trips, *row.shape), "data"), [], trips
        moved = self.let(f"jnp.tanh({state} + {row})" if self.is_float else f"{state} + {row}", x.shape)
        y = self.chain(pick.choice([state, moved]), pick.randint(kind != "product", 2))
        while y.shape and (trips if kind == "row" else row.shape[0]) * math.prod(y.shape) > self.scale.most_elements:
            y = self.let(*self.reduction(y))
        if kind == "product" and len(y.shape) == len(x.shape) == 2 and y.shape[0] == x.shape[0]:
            y = self.let(f"{y}.T @ {state}", (y.shape[1], x.shape[1]))
        elif kind == "product":
            y = self.let(f"{y}[..., None] * {row}", (*y.shape, *row.shape))
        body = [text for _, text in self.statements]
        self.statements, self.trips = outer, 1
        if kind == "row":
            head, body = f"{state}, {row}", [*body, f"return {moved}, {y}"]
            call = f"lax.scan({step}, {x}, {rows}, {trips})[1][-1]"
        else:
            total = y if kind == "last" else f"total {pick.choice('+-')} {y}"
            head = "index, both"
            body = [f"({state}, total), {row} = both, {rows}[index]", *body, f"return {moved}, {total}"]
            call = f"lax.fori_loop({pick.choice([0, 0, 1])}, {trips}, {step}, ({x}, jnp.ones({y.shape}, real)))[1]"
        return call, y.shape, f"def {step}({head}):\n{indent(chr(10).join(body), '    ')}\n"


def generate(seed):
    return Writer(seed).program()
