"""From plain records to a new MLIR module. Attributes, types and locations are the parsed ones, not copies."""

from collections.abc import Hashable
from functools import cache

from iree.compiler import ir

from eggfold.ir.model import Block, Op, Program, Value
from eggfold.ir.schema import Branch


def lower(program: Program) -> ir.Module:
    with program.inside():
        builder = Builder(program)
        module = ir.Module.create(builder.location(program.root))
        for name, attribute in program.root.attributes.items():
            module.operation.attributes[name] = attribute
        builder.fill(program.root.regions[0][0], module.body)
        builder.finish()
    return module


@cache
def quoted(name: str) -> str:
    return str(ir.StringAttr.get(name))


def count_branch_operands(op: Op) -> None:
    if not isinstance(role := op.traits.role, Branch):
        return
    sizes = [len(edge.args or ()) for edge in op.edges]
    op.set_segments([1, sizes[0], sum(sizes[1:])])
    if role.on == "cases":
        op.set(role.segments, ir.DenseI32ArrayAttr.get(sizes[1:]))


class Builder:
    def __init__(self, program: Program) -> None:
        self.context, self.file = program.module.context, program.name
        self.values: dict[Value, ir.Value] = {}
        self.blocks: dict[Block, ir.Block] = {}
        self.stand_ins: dict[Value, ir.Operation] = {}
        self.templates: dict[Hashable, tuple[ir.Module, ir.Operation]] = {}
        self.originals: dict[Hashable, ir.Operation] = {}

    def named(self, location: ir.Location) -> ir.Location:
        """The location with the input's file name in place of the "-" that the parser gave it."""
        if isinstance(location, ir.FileLineColLoc) and location.filename == "-":
            return ir.Location.file(self.file, location.start_line, location.start_col)
        return location

    def location(self, op: Op) -> ir.Location:
        places = [self.named(origin.location) for origin in op.origins]
        return places[0] if len(places) == 1 else ir.Location.fused(places) if places else ir.Location.unknown()

    def value(self, value: Value) -> ir.Value:
        if (built := self.values.get(value)) is not None:
            return built
        if value not in self.stand_ins:  # used above its definition
            self.stand_ins[value] = ir.Operation.create("builtin.unrealized_conversion_cast", [value.type.handle])
        return self.stand_ins[value].result

    def finish(self) -> None:
        for value, stand_in in self.stand_ins.items():
            stand_in.result.replace_all_uses_with(self.values[value])
            stand_in.erase()

    def fill(self, block: Block, target: ir.Block) -> None:
        for op in block.ops:
            if op.edges:
                count_branch_operands(op)
            built = self.copy(op) if op.properties else self.create(op)
            target.append(built)
            self.values.update(zip(op.results, built.results, strict=True))
            for index, region in enumerate(op.regions):
                self.fill_region(region, built.regions[index])

    def fill_region(self, region: list[Block], target: ir.Region) -> None:
        for block in region:
            built = self.blocks[block] = target.blocks.append()
            for argument in block.args:
                where = self.named(argument.handle.location) if argument.handle else self.location(block.parent)
                self.values[argument] = built.add_argument(argument.type.handle, where)
        for block in region:
            self.fill(block, self.blocks[block])

    def create(self, op: Op) -> ir.Operation:
        return ir.Operation.create(
            op.name,
            [result.type.handle for result in op.results],
            [self.value(value) for value in op.uses()],
            op.attributes,
            [self.blocks[edge.target] for edge in op.edges],
            len(op.regions),
            self.location(op),
            False,
        ).operation

    def copy(self, op: Op) -> ir.Operation:
        """Builds an op that has properties, by cloning.
        Setting them is slow, so ops with shared attributes do it once."""
        uses, registered = op.uses(), self.context.is_registered_operation(op.name)
        types = [value.type for value in (uses + op.results if registered else op.results)]
        key = (op.name, id(op.attributes), op.properties, len(uses), len(op.edges), len(op.regions), *types)
        if key not in self.originals:
            self.originals[key] = self.from_template(op, registered)
        built = self.originals[key].clone(ip=False).operation
        built.location = self.location(op)
        operands = built.operands
        for index, value in enumerate(uses):
            operands[index] = self.value(value)
        for index, edge in enumerate(op.edges):
            built.successors[index] = self.blocks[edge.target]
        return built

    def from_template(self, op: Op, registered: bool) -> ir.Operation:
        """Builds an op with its attributes, by cloning a parsed op of its shape: only parsing can make properties."""
        names = sorted(op.properties & op.attributes.keys())
        # A registered op is verified as it is parsed, so it needs real values. Others are set below.
        entries = [f"{quoted(name)} = {op.attributes[name] if registered else 'unit'}" for name in names]
        types = [value.type.text if registered else "none" for value in op.uses()]
        key = (op.name, *entries, None, *types, None, *(r.type for r in op.results), len(op.edges), len(op.regions))
        if key not in self.templates:
            self.templates[key] = self.parse_template(op, entries, types)
        template = self.templates[key][1]
        built = template.clone(ip=ir.InsertionPoint(template)).operation
        attributes = built.attributes
        for name, attribute in op.attributes.items():
            if not (registered and name in op.properties):
                attributes[name] = attribute
        return built

    def parse_template(self, op: Op, entries: list[str], types: list[str]) -> tuple[ir.Module, ir.Operation]:
        arguments = ", ".join(f"%a{index}: {type_}" for index, type_ in enumerate(types))
        text = f"{quoted(op.name)}({', '.join(f'%a{index}' for index in range(len(types)))})"
        text += f"[{', '.join(['^next'] * len(op.edges))}]" if op.edges else ""
        text += f" <{{{', '.join(entries)}}}>" if entries else ""
        text += f" ({', '.join(['{}'] * len(op.regions))})" if op.regions else ""
        text += f" : ({', '.join(types)}) -> ({', '.join(result.type.text for result in op.results)})"
        end = '"eggfold.end"() : () -> ()'
        text += f"\n^next: {end}" if op.edges else f"\n{end}"
        allowed, self.context.allow_unregistered_dialects = self.context.allow_unregistered_dialects, True
        try:
            module = ir.Module.parse(f'"eggfold.template"() ({{ ^entry({arguments}): {text} }}) : () -> ()')
        finally:
            self.context.allow_unregistered_dialects = allowed
        return module, module.body.operations[0].regions[0].blocks[0].operations[0].operation
