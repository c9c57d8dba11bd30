"""Cost models: what one op costs."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Literal

from iree.compiler import ir

from eggfold.engine.classes import Classes, Node
from eggfold.extract.build import Builder
from eggfold.extract.path_cost import PathPrice
from eggfold.extract.work import parts_of, work_of
from eggfold.ir.entries import Checked, Entry
from eggfold.ir.errors import InputError, suggestion
from eggfold.ir.files import read_own_toml, read_toml
from eggfold.ir.io.text import new_context
from eggfold.ir.model import MODULE, Op, Type, Value
from eggfold.ir.process import MAX_NESTING
from eggfold.ir.schema import Call, Function, Return
from eggfold.ir.tables import HELPER_PREFIX
from eggfold.ir.work import Work, elements_of, sizes, types_of
from eggfold.rules.language.expansion import expansion, expansion_of

FOLDER = Path(__file__).with_name("costs")
MAX_COST = 1e15  # of one op, so that sums stay finite

Amount = Annotated[float, Checked(ge=0, le=MAX_COST, allow_inf_nan=False, strict=True)]
Fraction = Annotated[float, Checked(ge=0, le=1, allow_inf_nan=False, strict=True)]
Factor = Annotated[float, Checked(ge=1, le=MAX_COST, allow_inf_nan=False, strict=True)]
Switch = Annotated[bool, Checked(strict=True)]


def as_printed(text: str) -> str:
    """A type's text as MLIR prints it. Prices are looked up by that text, so a misspelt type, or `tensor<4 x f32>`,
    would otherwise match nothing."""
    try:
        return str(ir.Type.parse(text, new_context(foreign=True)))
    except ir.MLIRError:
        raise ValueError("not an MLIR type") from None


TypeText = Annotated[str, Checked(after=as_printed, max_length=2 * MAX_NESTING)]


class Price(Entry):
    base: Amount | None = None
    per_element: Amount = 0
    per_multiply: Amount = 0
    types: dict[TypeText, Amount] = {}


def number_as_price(entry: Any) -> Any:
    return entry if isinstance(entry, dict) else {"base": entry}


def with_dialect(name: str) -> str:
    """Rejects an op name with no dialect, which is what TOML makes of an unquoted `arith.muli`: a table named
    `arith`."""
    if "." not in name:
        raise ValueError('write an op with its dialect and in quotes, like "arith.muli"')
    return name


Priced = Annotated[Price, Checked(before=number_as_price)]
OpName = Annotated[str, Checked(after=with_dialect)]


class Machine(Entry):
    """Nanoseconds for each unit of an op's work."""

    launch: Amount = 0
    flop: Amount = 0
    serial_flop: Amount = 0
    byte: Amount = 0
    strided_byte: Amount = 0
    fused: Fraction = 1  # the share of its launch and its bytes that an op pays if it fuses
    batched: Fraction = 1  # the share of a launch that each further matrix of a batched product pays

    def time(self, work: Work, flop_factor: float = 1) -> float:
        launches = min(work.launches, 1 + self.batched * (work.launches - 1))
        overhead = self.launch * launches + self.byte * work.bytes
        return (
            self.flop * work.flops * flop_factor
            + self.serial_flop * work.serial_flops
            + self.strided_byte * work.strided_bytes
            + overhead * (self.fused if work.fuses else 1)
        )


class Memory(Entry):
    """The limit on peak memory: `factor` times the input's, or `extra` bytes more than it, whichever is larger."""

    factor: Factor = 2
    extra: Amount = 32e6

    def spare(self, peak: float) -> float:
        """The bytes that a result may need beyond the input's `peak`."""
        return max((self.factor - 1) * peak, self.extra)


class Growth(Entry):
    """The factor by which one rewrite may raise the work of the ops that it replaces."""

    flops: Factor | None = None
    bytes: Factor | None = None


class CostFile(Entry):
    format: Literal[1] = 1
    default: Amount = 1
    argument: Amount = 1
    result: Amount = 1
    global_: Amount = 0
    loop_factor: Amount = 1
    trip_counts: Switch = False
    inline: Switch = False
    fixed_factor: Fraction = 1
    min_gain: Fraction = 0
    f64_factor: Factor = 1
    rules: list[Literal["tensor", "tensor/wide"]] = []  # built-in rules that only such a cost can choose well among
    machine: Machine | None = None
    memory: Memory = Memory()
    growth: Growth = Growth()
    path: PathPrice | None = None
    dialects: dict[str, Priced] = {}
    ops: dict[OpName, Priced] = {}


@dataclass(frozen=True, slots=True)
class OpFacts:
    """What a cost function is told about an op."""

    name: str
    operand_types: tuple[str, ...]
    result_types: tuple[str, ...]
    loop_depth: int
    elements: int
    multiplies: int
    attributes: Mapping[str, Any] = field(default_factory=dict, compare=False)
    work: Work = field(default=Work(), compare=False)


class CostModel:
    def __init__(self, name: str, file: CostFile, function: Callable[[OpFacts], float] | None = None) -> None:
        self.name, self.file, self.function = name, file, function
        self.counts_loops = function is not None or file.loop_factor != 1
        self.is_flat = not (self.counts_loops or file.ops or file.dialects or file.machine)
        self.prices_tensors = bool(file.rules or file.trip_counts or file.machine)
        self.unit: Literal["ns"] | None = "ns" if file.machine else None
        self.prices: dict[Hashable, float] | None = None

    def for_one_run(self) -> "CostModel":
        """A copy that remembers its prices, and so keeps their program alive."""
        model = CostModel(self.name, self.file, self.function)
        model.prices = {}
        return model

    def from_file(self, op: OpFacts) -> float:
        file = self.file
        price = file.ops.get(op.name) or file.dialects.get(op.name.partition(".")[0]) or Price()
        typed = (price.types[text] for text in (*op.result_types, *op.operand_types) if text in price.types)
        base = next(typed, file.default if price.base is None else price.base)
        cost = base + price.per_element * op.elements + price.per_multiply * op.multiplies
        if file.machine:
            is_f64 = any(text.endswith(("f64", "f64>")) for text in op.result_types)
            cost += file.machine.time(op.work, file.f64_factor if is_f64 else 1)
        return cost * math.prod([file.loop_factor] * min(op.loop_depth, 16))

    def of(
        self,
        name: str,
        operands: Sequence[Type],
        results: Sequence[Type],
        depth: int,
        attributes: Mapping[str, Any] = {},
        works: bool = True,
        parts: Sequence[Op] | None = None,
    ) -> float:
        """The cost of one op at loop depth `depth`.
        `parts` are the ops that its definition expands to, if it has one."""
        if name.startswith(HELPER_PREFIX):
            return 0
        if self.is_flat:
            return self.file.default
        elements = elements_of((results or operands)[0]) if results or operands else 1
        reduced = sizes(operands[0])[-1:] if operands else []
        texts = [tuple(type_.text for type_ in types) for types in (operands, results)]
        if parts is not None and self.goes_by_definition(name, parts):
            return min(sum(self.of_op(part, depth) for part in parts), MAX_COST)
        work = work_of(name, operands, results, attributes, parts) if works else Work(launches=0)
        multiplies = elements * math.prod(reduced) if work.multiplies is None else work.multiplies
        facts = OpFacts(name, texts[0], texts[1], depth, elements, multiplies, attributes, work)
        if self.function is None:
            cost = self.from_file(facts)
        elif not isinstance(cost := self.function(facts), float | Real) or not 0 <= cost < math.inf:
            raise InputError(f"error: the cost function gave {cost!r} for '{name}'; costs are finite and not negative")
        return float(min(cost, MAX_COST))

    def goes_by_definition(self, name: str, parts: Sequence[Op]) -> bool:
        """Whether a defined op is priced as the sum of its parts: the cost file prices one of them, but not the op
        itself. Otherwise an unpriced op goes by its work."""

        def is_priced(op: str) -> bool:
            return op in self.file.ops or op.partition(".")[0] in self.file.dialects

        return self.function is None and not is_priced(name) and any(is_priced(part.name) for part in parts)

    def of_node(self, node: Node, operands: Sequence[Type], depth: int, classes: Classes) -> float:
        if self.is_flat:
            return self.of(node.signature.op, (), (), depth)
        builder, tables = Builder(classes), classes.encoding.program.tables
        parts = parts_of(expansion(tables, node.signature, node.type, list(map(Value, operands)), builder.values(node)))
        works = not tables[node.signature.op].only_gives_shape(operands)
        return self.of(node.signature.op, operands, [node.type], depth, builder.attributes(node), works, parts)

    def counts_runs(self, op: Op) -> bool:
        """Whether the op is priced by how often it runs, and not just by being there."""
        return self.of_op(op, 1) > self.of_op(op, 0) or (self.file.trip_counts and self.of_op(op, 0) > 0)

    def of_op(self, op: Op, depth: int) -> float:
        if self.is_flat:
            return self.of(op.name, (), (), depth)
        operands, results = types_of(op)
        hands_on = isinstance(op.traits.role, Function | Call | Return) or op.name == MODULE  # and copies no tensor
        works = not (hands_on or is_in_kernel(op) or op.traits.only_gives_shape(operands))
        prices, whole = {} if self.prices is None else self.prices, op if op.regions else None
        key = (op.name, depth, works, len(operands), *operands, *results, *op.attributes.items(), whole)
        if key not in prices:
            prices[key] = self.of(op.name, operands, results, depth, op.attributes, works, parts_of(expansion_of(op)))
        return prices[key]


def is_in_kernel(op: Op) -> bool:
    """Whether it is in the scalar body of an op on tensors, whose work includes its own."""
    traits = op.parent.traits if op.parent else None
    return bool(traits and (traits.implied_body or (traits.fields and traits.fields.is_derived)))


def built_in_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


@cache
def built_in(name: str) -> CostModel:
    return CostModel(name, read_own_toml(FOLDER / f"{name}.toml", CostFile))


@cache
def flop_count() -> CostModel:
    """A cost model that counts the flops of one run, leaving out those on fixed weights alone."""
    return CostModel("flops", built_in("tensor").file.replace(machine=Machine(flop=1), fixed_factor=0, f64_factor=1))


@cache
def byte_count() -> CostModel:
    """A cost model that counts the bytes that one run moves."""
    file = flop_count().file
    return CostModel("bytes", file.replace(machine=Machine(byte=1, fused=0.5)))


def growth_bounds(cost: CostModel) -> list[tuple[CostModel, float]]:
    """The cost file's `[growth]`: models that count flops or bytes, each with the factor that one rewrite may add."""
    growth = cost.file.growth
    return [(count(), factor) for count, factor in ((flop_count, growth.flops), (byte_count, growth.bytes)) if factor]


def load_cost(source: str | Path | Callable[[OpFacts], float]) -> CostModel:
    if callable(source):
        return CostModel(getattr(source, "__name__", "function"), CostFile(), source)
    if isinstance(source, str) and source.lower() in built_in_names():
        return built_in(source.lower())
    if not Path(source).suffix and not Path(source).exists():
        known = built_in_names()
        cause = f"no cost model is named '{source}'; give a file or one of {', '.join(known)}"
        raise InputError(f"error: {cause}{suggestion(str(source), known)}")
    return CostModel(str(source), read_toml(Path(source), CostFile))
