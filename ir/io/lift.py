"""From MLIR's objects to plain records, with one visit to each op through the bindings."""

import re
from collections.abc import Callable, Hashable
from dataclasses import replace
from sys import intern
from typing import NamedTuple

from iree.compiler import ir

from eggfold.ir.attributes import RESHAPED, objections
from eggfold.ir.errors import InputError
from eggfold.ir.io.classes import teach_bindings
from eggfold.ir.io.properties import add_properties, is_exact, outline
from eggfold.ir.io.text import position
from eggfold.ir.meanings import POSITIONAL, Meaning
from eggfold.ir.model import Block, Edge, Op, Program, Types, Value, string_of, ties
from eggfold.ir.process import MAX_NESTING
from eggfold.ir.schema import Access, Branch
from eggfold.ir.tables import Effect, Tables, Traits, matcher

NO_NAMES = frozenset[str]()
DATA_LAYOUT = "dlti.dl_spec"
OTHER_INDEX_WIDTH = re.compile(r"\bindex *[=,] *(?!64\b)\d")
Lift = Callable[[ir.Module, Tables, str], Program]


def lift(module: ir.Module, tables: Tables, name: str = "-") -> Program:
    with module.context, ir.Location.unknown():
        return Lifter(tables, module.context, name).program(module)


def place(op: Op, file: str = "-") -> str:
    """`file:line:column`, for messages."""
    return position(op.origins[0].location, file) if op.origins else file


class Kind(NamedTuple):
    """What all ops of one name have in common."""

    name: str
    traits: Traits
    effect: Effect | None
    hides_properties: bool
    needs_explaining: bool


class Lifter:
    def __init__(self, tables: Tables, context: ir.Context, file: str) -> None:
        self.tables, self.context, self.file = tables, context, file
        self.types, self.depth = Types(), 0
        self.examples: dict[str, Op] = {}
        self.values: dict[ir.Value, Value] = {}
        self.blocks: dict[ir.Block, Block] = {}
        self.kinds: dict[str, Kind] = {}
        self.registered: dict[str, bool] = {}
        self.effects: dict[Hashable, Effect] = {}
        self.objections: dict[Hashable, tuple[str | None, str | None]] = {}
        self.alike: dict[str, Op] = {}  # by outline

    def program(self, module: ir.Module) -> Program:
        teach_bindings()
        return Program(self.file, self.op(module.operation, None), module, self.tables, self.types, self.examples)

    def value(self, handle: ir.Value) -> Value:
        """The record of an MLIR value, made on first sight. If that is a use, the definition fills it in later."""
        value = self.values.get(handle)
        if value is None:
            value = self.values[handle] = Value(self.types[handle.type])
        return value

    def op(self, handle: ir.Operation, block: Block | None) -> Op:
        name, known = handle.name, self.values.get
        kind = self.kinds.get(name) or self.kinds.setdefault(name, self.kind(name))
        operands = [known(operand) or self.value(operand) for operand in handle.operands]
        op = Op(kind.name, kind.traits, Effect.UNKNOWN, operands, {}, NO_NAMES, [], (), (), block, False, (handle,))
        for result in handle.results:
            value = self.value(result)
            value.op = op
            op.results.append(value)
        if like := self.alike.get(text := outline(handle) if kind.hides_properties else ""):
            op.attributes, op.properties = like.attributes, like.properties
            op.traits, op.effect = like.traits, like.effect
        else:
            self.describe(op, handle, kind, text)
        if len(handle.regions):
            self.add_regions(op, handle)
        return op

    def describe(self, op: Op, handle: ir.Operation, kind: Kind, text: str) -> None:
        self.examples.setdefault(op.name, op)
        try:
            op.attributes = {intern(key): attribute for key, attribute in handle.attributes.items()}
        except RuntimeError:  # the bindings can neither read nor set such a name
            raise InputError(f"{place(op, self.file)}: error: the name of an attribute is not UTF-8") from None
        if DATA_LAYOUT in op.attributes and OTHER_INDEX_WIDTH.search(str(op.attributes[DATA_LAYOUT])):
            self.types.forget_index_width()
        if text:
            add_properties(op, text, None if self.registered[op.name] else handle.attributes)
            if is_exact(text):
                self.alike[text] = op
        op.effect = self.effect(op, handle) if kind.effect is None else kind.effect
        if kind.needs_explaining:
            self.explain(op)

    def kind(self, name: str) -> Kind:
        traits = self.tables[name]
        registered = self.registered[name] = self.context.is_registered_operation(name)
        is_conditional = isinstance(traits.role, Access) and traits.role.when
        varies = traits.impure or traits.effect is Effect.UNIQUE or is_conditional
        reshaped = isinstance(traits.role, RESHAPED) or traits.definition is not None
        return Kind(name, traits, None if varies else traits.effect, not (traits.plain and registered), reshaped)

    def explain(self, op: Op) -> None:
        """Checks the op's attributes against the tables. One that none explains may mean anything, so the op is then
        left alone, with unknown effects."""
        meanings = op.traits.attributes
        name = op.attributes.get("sym_name")
        if isinstance(name, ir.StringAttr) and string_of(name).encode() != name.value_bytes:
            op.traits, op.effect = op.traits.left_alone("sym_name"), Effect.UNKNOWN  # we cannot write a non-UTF-8 name
            return
        for key, attribute in op.attributes.items():
            if meanings[key] is Meaning.HARMLESS and key not in POSITIONAL:
                continue
            entry = (op.name, key, attribute, len(op.results))
            obstacle, fixed_by = self.objections.get(entry) or self.objections.setdefault(entry, objections(op, key))
            if obstacle:
                op.traits, op.effect = op.traits.left_alone(obstacle), Effect.UNKNOWN
                return
            if fixed_by:
                op.traits = replace(op.traits, fixed_by=fixed_by)

    def add_regions(self, op: Op, handle: ir.Operation) -> None:
        unheard_of = not self.registered[op.name] and op.traits.effect is None and not op.traits.open
        op.isolated = op.traits.isolated or unheard_of or handle.has_trait(ir.IsIsolatedFromAboveTrait)
        self.depth += 1
        if self.depth > MAX_NESTING:  # bytecode has no brackets to count beforehand
            raise InputError(f"{place(op, self.file)}: error: nested deeper than the limit of {MAX_NESTING} regions")
        for region in handle.regions:
            handles = list(region.blocks)
            blocks = [Block(op) for _ in handles]
            self.blocks.update(zip(handles, blocks, strict=True))
            for source, block in zip(handles, blocks, strict=True):
                for argument in source.arguments:
                    block.args.append(value := self.value(argument))
                    value.owner, value.handle = block, argument
                block.ops = [self.op(inner.operation, block) for inner in source.operations]
                for end in block.ops[-1:]:
                    self.add_edges(end, end.origins[0])
            op.regions += (blocks,)
        self.depth -= 1

    def add_edges(self, op: Op, handle: ir.Operation) -> None:
        op.edges = tuple([Edge(self.blocks[successor], None) for successor in handle.successors])
        if not op.edges or not isinstance(role := op.traits.role, Branch):
            return
        start = own = int(role.on != "nothing")
        for edge, successor in zip(op.edges, handle.successors, strict=True):
            count = len(successor.arguments)
            edge.args = op.operands[start : start + count]
            start += count
        expected = {"nothing": 1, "condition": 2}.get(role.on, len(op.edges))
        if start != len(op.operands) or len(op.edges) != expected:
            raise InputError(f"{place(op, self.file)}: error: the operands of '{op.name}' do not match its successors")
        del op.operands[own:]

    def effect(self, op: Op, handle: ir.Operation) -> Effect:
        stated, role = op.traits.effect, op.traits.role
        if isinstance(role, Access) and role.when and not op.meets(role.when):
            return Effect.UNKNOWN
        if is_impure(op) or (stated is Effect.UNIQUE and not op.results):
            return Effect.UNKNOWN
        if stated is not None and (stated is not Effect.UNIQUE or not self.registered[op.name]):
            return stated
        if not self.registered[op.name]:
            return Effect.UNKNOWN
        key = (op.name, *op.attributes.items(), *(value.type for value in op.operands))
        if key not in self.effects:
            least = Effect.UNIQUE if stated or ties(op) else Effect.PURE
            self.effects[key] = max(least, declared_effect(handle))
        return self.effects[key]


def is_impure(op: Op) -> bool:
    if not (impure := op.traits.impure):
        return False
    types = (value.type.text for value in op.operands + op.results)
    return any(map(op.meets, impure.when)) or any(map(matcher(tuple(impure.types)), types))


def declared_effect(handle: ir.Operation) -> Effect:
    try:
        effects = [instance.effect for instance in ir.MemoryEffectsOpInterface(handle).get_effects()]
    except ValueError:  # it does not say
        return Effect.PURE if handle.has_trait(ir.RecursiveMemoryEffectsTrait) else Effect.UNKNOWN
    if all(effect == ir.MemoryEffect.Read for effect in effects):
        return Effect.READS if effects else Effect.PURE
    return Effect.UNIQUE if all(effect == ir.MemoryEffect.Allocate for effect in effects) else Effect.UNKNOWN
