"""A module as plain records. Crossing MLIR's binding is slow, so all work between reading and writing is on these."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from iree.compiler import ir

from eggfold.ir.registered import is_registered
from eggfold.ir.schema import Condition
from eggfold.ir.tables import Effect, Tables, Traits

SEGMENT_SPELLINGS = ("operandSegmentSizes", "operand_segment_sizes")
TIED = "tied_operands"
MODULE = "builtin.module"


@dataclass(eq=False, slots=True)
class Type:
    handle: ir.Type
    text: str
    element: Type | None = None  # of a ranked tensor or a vector
    shape: tuple[int, ...] = ()  # -1 where it is dynamic
    width: int = 0  # of a signless integer, an index or a float, or of such elements in a static shape
    is_float: bool = False

    @property
    def scalar(self) -> Type:
        return self.element or self


@dataclass(eq=False, slots=True)
class Value:
    type: Type
    op: Op | None = None  # None for a block argument
    owner: Block | None = None  # of a block argument
    handle: ir.Value | None = None  # of a block argument that was parsed

    @property
    def block(self) -> Block:
        block = self.op.block if self.op else self.owner
        assert block
        return block


@dataclass(eq=False, slots=True)
class Edge:
    target: Block
    args: list[Value] | None  # None when no table says which operands go along it


@dataclass(eq=False, slots=True)
class Block:
    parent: Op
    args: list[Value] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)

    @property
    def edges(self) -> tuple[Edge, ...]:
        return self.ops[-1].edges if self.ops else ()

    def set_ops(self, ops: list[Op]) -> None:
        self.ops = ops
        for op in ops:
            op.block = self

    def insert(self, position: int, ops: list[Op]) -> None:
        self.ops[position:position] = ops
        for op in ops:
            op.block = self


class Inlined(NamedTuple):
    """The origin of an op that came out of a callee."""

    origin: ir.Operation
    call: ir.Operation

    @property
    def location(self) -> ir.Location:
        return ir.Location.callsite(self.origin.location, [self.call.location])


class Naming(NamedTuple):
    """What an op's attributes say about symbols. It is cached on the op until its `attributes` are replaced."""

    attributes: dict[str, ir.Attribute]
    name: str | None
    is_private: bool
    type: Type | None  # of a global
    target: str | None  # the callee or the global, if its role's slot holds a plain name
    mentions: tuple[str, ...]  # the attributes that name any symbol


@dataclass(eq=False, slots=True, repr=False)
class Op:
    name: str
    traits: Traits
    effect: Effect
    operands: list[Value]
    attributes: dict[str, ir.Attribute]  # shared between ops: replace it, never change it
    properties: frozenset[str] = frozenset()  # the attributes that only MLIR's parser can set
    results: list[Value] = field(default_factory=list)
    regions: tuple[list[Block], ...] = ()
    edges: tuple[Edge, ...] = ()
    block: Block | None = None
    isolated: bool = False
    origins: tuple[ir.Operation | Inlined, ...] = ()  # the parsed ops that it stands for, whose locations it takes
    naming: Naming | None = None

    @property
    def dialect(self) -> str:
        return self.name.partition(".")[0]

    @property
    def parent(self) -> Op | None:
        return self.block.parent if self.block else None

    def uses(self) -> list[Value]:
        if not self.edges:
            return self.operands
        return self.operands + [value for edge in self.edges for value in edge.args or ()]

    def meets(self, condition: Condition) -> bool:
        for name, texts in condition.items():  # noqa: SIM110, as this is asked of every symbol and access
            if spelling(self.attributes.get(name)) not in texts:
                return False
        return True

    def set(self, name: str, value: ir.Attribute) -> None:
        self.attributes = {**self.attributes, name: value}

    def drop(self, names: Iterable[str]) -> None:
        gone = frozenset(names)
        self.attributes = {name: value for name, value in self.attributes.items() if name not in gone}

    def segments(self) -> list[int] | None:
        name = next((name for name in SEGMENT_SPELLINGS if name in self.attributes), None)
        return None if name is None else list(self.attributes[name])

    def set_segments(self, sizes: list[int]) -> None:
        for name in SEGMENT_SPELLINGS:
            if name in self.attributes:
                self.set(name, ir.DenseI32ArrayAttr.get(sizes))

    def drop_operands(self, positions: frozenset[int]) -> None:
        if (sizes := self.segments()) is not None:
            owners = [segment for segment, size in enumerate(sizes) for _ in range(size)]
            for position in positions:
                sizes[owners[position]] -= 1
            self.set_segments(sizes)
        self.operands[:] = [value for position, value in enumerate(self.operands) if position not in positions]


def spelling(attribute: ir.Attribute | None) -> str:
    """The attribute's text, or "" for None. The commonest kinds bypass `str`, which starts a printer each time."""
    if attribute is None:
        return ""
    if type(attribute) is ir.StringAttr and attribute.value_bytes.isalpha():
        return f'"{attribute.value}"'
    return "unit" if type(attribute) is ir.UnitAttr else str(attribute)


def string_of(attribute: ir.StringAttr | ir.FlatSymbolRefAttr) -> str:
    """The string in an attribute. One that is not UTF-8, on which the bindings raise, comes back quoted and escaped."""
    try:
        text: str = attribute.value
    except (RuntimeError, UnicodeDecodeError):
        return str(attribute).removeprefix("@")
    return text


def walk(root: Op) -> list[Op]:
    """`root` and every op inside it, in text order."""
    found, pending = [], [iter([root])]
    while pending:
        for op in pending[-1]:
            found.append(op)
            if op.regions:
                pending.append(chain(*[block.ops for region in op.regions for block in region]))
                break
        else:
            pending.pop()
    return found


def use_counts(root: Op) -> Counter[Value]:
    """How often `root` and the ops inside it use each value."""
    return Counter(value for op in walk(root) for value in op.uses())


def ties(op: Op) -> dict[int, int]:
    """The results that reuse an operand's storage, and which operand."""
    if TIED not in op.attributes:
        return {}
    positions = (entry.value for entry in op.attributes[TIED])
    return {result: operand for result, operand in enumerate(positions) if operand >= 0}


def substitute(root: Op, replacements: dict[Value, Value]) -> None:
    def final(value: Value) -> Value:
        path = []
        while value in replacements:
            path.append(value)
            value = replacements[value]
        replacements.update(dict.fromkeys(path, value))
        return value

    def replace(values: list[Value]) -> None:
        values[:] = map(replacements.get, values, values)
        if not replaced.isdisjoint(values):  # a replacement was itself replaced
            values[:] = map(final, values)

    replaced = replacements.keys()
    for op in walk(root) if replacements else ():
        if not replaced.isdisjoint(op.operands):
            replace(op.operands)
        for edge in op.edges:
            replace(edge.args or [])


def blocks_of(root: Op) -> list[Block]:
    return [block for op in walk(root) if op.regions for region in op.regions for block in region]


class Types:
    """One record for each distinct type."""

    def __init__(self) -> None:
        self.known: dict[ir.Type, Type] = {}
        self.index_width = 64

    def forget_index_width(self) -> None:
        """Makes the width of `index` unknown, for a target on which it is not 64.
        Rules and folding then leave it alone."""
        self.index_width = 0
        for each in self.known.values():
            each.width *= each.scalar.text != "index"

    def __getitem__(self, handle: ir.Type) -> Type:
        found = self.known.get(handle)
        if found is None:
            found = self.known[handle] = self._describe(handle.maybe_downcast())
        return found

    def parse(self, text: str) -> Type:
        return self[ir.Type.parse(text)]

    def tensor(self, shape: Iterable[int], element: Type) -> Type:
        return self[ir.RankedTensorType.get(list(shape), element.handle)]

    def _describe(self, handle: ir.Type) -> Type:
        described = Type(handle, str(handle))
        if isinstance(handle, ir.IndexType):
            described.width = self.index_width
        elif isinstance(handle, ir.IntegerType) and handle.is_signless:
            described.width = handle.width
        elif isinstance(handle, ir.FloatType):
            described.width, described.is_float = handle.width, True
        elif isinstance(handle, ir.RankedTensorType | ir.VectorType):
            element = described.element = self[handle.element_type]
            described.shape = tuple(max(size, -1) for size in handle.shape)
            if -1 not in described.shape and not element.element and not getattr(handle, "encoding", None):
                described.width, described.is_float = element.width, element.is_float
        return described


@dataclass(eq=False, slots=True)
class Program:
    name: str  # of its file
    root: Op
    module: ir.Module  # as parsed; never changed
    tables: Tables
    types: Types
    examples: dict[str, Op]  # the first op of each name, to spell new ones by
    mentions: dict[ir.Attribute, tuple[tuple[str, ...], ...]] = field(default_factory=dict)
    blob_samples: dict[str, Hashable] = field(default_factory=dict)
    spell: Callable[[str], str] = str  # undoes, on printed text, what was done to get the input past the parser
    contents: Callable[[ir.Attribute], ir.Attribute] = lambda value: value  # of a constant left out of the input

    @contextmanager
    def inside(self) -> Iterator[None]:
        """Enters the program's MLIR context and an unknown location, which the bindings then use by default."""
        with self.module.context, ir.Location.unknown():
            yield

    def make(self, name: str, operands: list[Value], attributes: dict[str, ir.Attribute], *types: Type) -> Op:
        """A new pure op, spelt like the others of its name or, failing that, of its dialect."""
        traits = self.tables[name]
        op = Op(name, traits, Effect.PURE, operands, attributes)
        op.results = [Value(type_, op) for type_ in types]
        if example := self.examples.get(name):
            op.properties = example.properties
        elif not traits.helper and not is_registered(name, self.module.context):
            in_properties = any(other.properties for other in self.examples.values())
            op.properties = frozenset(attributes if in_properties else ())
        return op


def is_inside(value: Value, op: Op) -> bool:
    block: Block | None = value.block
    while block and block.parent is not op:
        block = block.parent.block
    return block is not None


def inputs_of(op: Op) -> list[Value]:
    """The values that an op, and the ops inside it, use from outside it."""
    if not op.regions:
        return op.uses()
    ops = walk(op)
    own = {*ops[1:], *(block for each in ops for region in each.regions for block in region)}
    return [value for each in ops for value in each.uses() if (value.op or value.owner) not in own]


def sources(op: Op) -> list[Op]:
    """The ops that compute its inputs."""
    return [value.op for value in inputs_of(op) if value.op]
