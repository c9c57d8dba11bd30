"""Which symbol each op names, and which symbols are named where eggfold cannot follow."""

import re
from collections import defaultdict
from functools import cache

from iree.compiler import ir

from eggfold.ir.functions import call_test, function_of, has_body, returns_plainly
from eggfold.ir.graphs import reachable
from eggfold.ir.io.text import STRING, print_attribute
from eggfold.ir.model import MODULE, Block, Naming, Op, Program, Type, Value, string_of, walk
from eggfold.ir.schema import Access, Call, Function, Global, Store, Symbol
from eggfold.ir.tables import Effect

Path = tuple[str, ...]
NAME = re.compile(rf"@([\w$.\-]+|{STRING})")
STRING_OR_PATH = re.compile(rf"{STRING}|({NAME.pattern}(?:::{NAME.pattern})*)")
NAMELESS = {
    *(ir.IntegerAttr, ir.BoolAttr, ir.FloatAttr, ir.StringAttr, ir.UnitAttr, ir.AffineMapAttr),
    *(ir.DenseElementsAttr, ir.DenseIntElementsAttr, ir.DenseFPElementsAttr, ir.DenseResourceElementsAttr),
    *(ir.DenseI32ArrayAttr, ir.DenseI64ArrayAttr),
}
PRIVATE_BY_DEFAULT = Symbol()


def name_of(symbol: Op) -> str:
    return string_of(symbol.attributes["sym_name"])


def is_symbol(op: Op) -> bool:
    return isinstance(op.attributes.get("sym_name"), ir.StringAttr)


def paths_in_text(text: str) -> tuple[Path, ...]:
    found = (match[1] for match in STRING_OR_PATH.finditer(text) if match[1]) if "@" in text else ()
    return tuple(
        tuple(string_of(ir.StringAttr.parse(name)) if name[0] == '"' else name for name in NAME.findall(path))
        for path in found
    )


def paths_in(attribute: ir.Attribute, program: Program) -> tuple[Path, ...]:
    """The symbol references in an attribute. The bindings cannot walk a dialect's attribute, so this searches its text,
    once, with any weights left out."""
    if type(attribute) in NAMELESS:
        return ()
    if type(attribute) is ir.FlatSymbolRefAttr:
        return ((string_of(attribute),),)
    paths = program.mentions.get(attribute)
    if paths is None:
        text = print_attribute(attribute, use_local_scope=True, large_elements_limit=0)
        paths = program.mentions[attribute] = paths_in_text(text)
    return paths


def is_mutable(symbol: Op) -> bool:
    assert isinstance(symbol.traits.role, Global)
    return symbol.meets(symbol.traits.role.mutable)


def runs_in_place(op: Op) -> bool:
    """Whether the op runs as ordinary code of its function. It does not if an op around it has effects of its own, and
    so may run its regions later, or many times at once."""
    while (parent := op.parent) and not isinstance(parent.traits.role, Function):
        if parent.traits.implied_body or not (
            parent.traits.open or (parent.traits.described and parent.effect is Effect.PURE)
        ):
            return False
        op = parent
    return True


def scope_of(block: Block) -> Op:
    """The nearest op around the block outside which its values cannot be used."""
    while not block.parent.traits.isolated and block.parent.block:
        block = block.parent.block
    return block.parent


def naming(op: Op, program: Program) -> Naming:
    attributes = op.attributes
    if op.naming and op.naming.attributes is attributes:
        return op.naming
    role, slot = op.traits.role, op.traits.slot
    name, is_private, type_, target, mentions = None, False, None, None, []
    if "sym_name" in attributes and is_symbol(op):
        name, kind = name_of(op), role if isinstance(role, Symbol) else op.traits.definition
        if kind or program.module.context.is_registered_operation(op.name):
            is_private = op.meets((kind or PRIVATE_BY_DEFAULT).private)
        if isinstance(role, Global) and isinstance(spelt := attributes.get(role.type), ir.TypeAttr):
            type_ = program.types[spelt.value]
    for key, attribute in attributes.items():
        if key == slot:
            mentions.append(key)
            if type(attribute) is ir.FlatSymbolRefAttr and op.meets(role.when) and not op.traits.obstacle:  # type: ignore[union-attr]
                target = string_of(attribute)
        elif type(attribute) not in NAMELESS and paths_in(attribute, program):
            mentions.append(key)
    op.naming = Naming(attributes, name, is_private, type_, target, tuple(mentions))
    return op.naming


class Symbols:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.members: dict[Op, dict[str, Op]] = defaultdict(dict)
        self.functions: list[Op] = []  # those with a body, initializers too, in text order
        self.globals: list[Op] = []
        self.private: set[Op] = set()
        self.callee: dict[Op, Op] = {}
        self.accessed: dict[Op, Op] = {}  # a load or a store -> its global, if no other op can touch that
        self.references: dict[Op, list[Op]] = defaultdict(list)  # a symbol -> the ops whose slots name it
        self.taken: set[Op] = set()  # its address is a value
        self.pinned: dict[Op, Op | None] = {}  # a symbol -> an op that names it outside any slot
        self.needs: dict[Op, list[Op]] = defaultdict(list)  # a private symbol, or the root -> those that it names
        self.inside: dict[Op, list[Op]] = {}  # a function -> the ops in it
        self.misfits: list[Op] = []  # calls that do not match their callees
        self._addresses: dict[Value, Op] = {}
        self._resolved: dict[tuple[Op, ir.Attribute], list[Op]] = {}
        self._call_test = cache(call_test)

        self._declare(program.root, None)
        self._scan([program.root], (), program.root, None)
        self._scan_types()
        self._follow_addresses()
        if escaping := {*self.taken, *self.pinned}.intersection(self.accessed.values()):
            self.accessed = {op: symbol for op, symbol in self.accessed.items() if symbol not in escaping}

    def escapes(self, symbol: Op) -> bool:
        return symbol in self.taken or symbol in self.pinned

    def is_closed(self, symbol: Op) -> bool:
        """Whether the symbol is private, and every use of it is a call, a load or a store that we see."""
        return symbol in self.private and not self.escapes(symbol)

    def unused(self) -> set[Op]:
        return self.private - reachable([self.program.root], lambda symbol: self.needs.get(symbol, ()))

    def _declare(self, op: Op, executable: Op | None) -> None:
        if op.traits.definition:
            executable = op
        blocks = [block for region in op.regions for block in region]
        for inner in [each for block in blocks for each in block.ops if each.regions or "sym_name" in each.attributes]:
            if "sym_name" in inner.attributes and (name := (named := naming(inner, self.program)).name) is not None:
                self.members[op][name] = inner
                if executable:  # an export names a function of the module beside it
                    self.members[executable].setdefault(name, inner)
                if named.is_private and op.name == MODULE:
                    self.private.add(inner)
            if inner.regions:
                self._declare(inner, executable)

    def _scan(self, ops: list[Op], scopes: tuple[Op, ...], outer: Op, function: Op | None) -> None:
        """Records the symbols that one block's ops name, as needed by the nearest private symbol around those ops."""
        in_place, program, private = bool(function and ops) and runs_in_place(ops[0]), self.program, self.private
        inside = self.inside[function] if function else []
        for op in ops:
            owner = op if op in private else outer
            if op.attributes:
                _, name, _, _, target, mentions = naming(op, program)
                followed = function and target is not None and self._follow(op, target, scopes[-1], owner, in_place)
                for key in mentions:
                    if not (followed and key == op.traits.slot):
                        self._note_mention(op, key, op.attributes[key], scopes, owner)
                if name is not None and isinstance(role := op.traits.role, Global):
                    self.globals.append(op)
                    if role.final and not op.meets(role.final):
                        self.pinned[op] = op
                if name is not None and op.traits.obstacle:
                    self.pinned[op] = op
                    self.needs[outer].append(op)
            inside.append(op)
            if function and op.traits.embeds:  # it may name an argument by its position
                self.pinned[function] = function
            if op.regions:
                self._scan_regions(op, scopes, owner, function)

    def _scan_regions(self, op: Op, scopes: tuple[Op, ...], owner: Op, function: Op | None) -> None:
        if isinstance(role := op.traits.role, Function) and has_body(op):
            function = op
            self.functions.append(op)
            self.inside[op] = []
            if op.traits.obstacle or not (op.meets(role.final) and returns_plainly(op)):
                self.pinned[op] = op
        if op in self.members or op.name == MODULE:
            scopes = (*scopes, op)
        for region in op.regions:
            for block in region:
                self._scan(block.ops, scopes, owner, function)

    def _follow(self, op: Op, name: str, scope: Op, owner: Op, in_place: bool) -> bool:
        symbol, is_call = self.members[scope].get(name), type(op.traits.role) is Call
        if not symbol or not (self._call_test(symbol)(op) if is_call else self._fits_access(op, symbol)):
            if is_call and symbol and isinstance(symbol.traits.role, Function):
                self.misfits.append(op)
            return False
        if not in_place and (is_call or not op.results or is_mutable(symbol)):
            return False
        (self.callee if is_call else self.accessed)[op] = symbol
        self.needs[owner].append(symbol)
        return True

    def _fits_access(self, op: Op, symbol: Op) -> bool:
        role = op.traits.role
        values = op.operands[role.value : role.value + 1] if type(role) is Store else op.results
        return len(values) == 1 and values[0].type is naming(symbol, self.program).type

    def _note_mention(self, op: Op, name: str, attribute: ir.Attribute, scopes: tuple[Op, ...], owner: Op) -> None:
        key = (scopes[-1] if scopes and op not in self.members else op, attribute)
        if key not in self._resolved:
            paths = paths_in(attribute, self.program)
            self._resolved[key] = [symbol for path in paths for symbol in self._resolve(path, scopes)]
            if op in self.members:  # a module's attribute may name what is in it
                self._resolved[key] += [symbol for path in paths for symbol in self._resolve(path, (op,))]
        named = self._resolved[key]
        self.needs[owner] += named
        for symbol in named:
            if name not in op.traits.references or not is_reference(attribute) or is_in_pinning_global(op):
                self.pinned.setdefault(symbol, op)
                continue
            self.references[symbol].append(op)
            if isinstance(symbol.traits.role, Global) and len(op.results) == 1:
                self._addresses[op.results[0]] = symbol
            else:
                self.taken.add(symbol)

    def _resolve(self, path: Path, scopes: tuple[Op, ...]) -> list[Op]:
        """The symbols that a path may name, from the innermost scope outwards. Only a match in a module or an
        executable ends the search, as only those are known to be symbol tables."""
        found = []
        for scope in reversed(scopes):
            symbol: Op | None = scope
            for name in path:
                if symbol and (symbol := self.members.get(symbol, {}).get(name)):
                    found.append(symbol)
            if path[0] in self.members.get(scope, ()) and (scope.traits.definition or scope.name == MODULE):
                break
        return found

    def _scan_types(self) -> None:
        """Pins the symbols that types name. A type has no place in the module, so its names count in every scope."""
        names = {
            name for type_ in self.program.types.known.values() for path in paths_in_text(type_.text) for name in path
        }
        for symbol in [members[name] for members in self.members.values() for name in names & members.keys()]:
            self.pinned.setdefault(symbol, None)
            self.needs[self.program.root].append(symbol)

    def _follow_addresses(self) -> None:
        """Records loads and stores through a global's address as accesses of it. Any other use marks it as taken."""
        addresses = self._addresses.keys()
        scopes = dict.fromkeys(scope_of(value.block) for value in addresses)
        for op in [op for scope in scopes for op in walk(scope) if not addresses.isdisjoint(op.uses())]:
            role, is_in_function = op.traits.role, op.block and function_of(op.block) in self.inside
            for position, value in enumerate(op.uses()):
                if symbol := self._addresses.get(value):
                    plain = isinstance(role, Access) and role.address == position and op.meets(role.when)
                    if plain and is_in_function and runs_in_place(op) and self._fits_access(op, symbol):
                        self.accessed[op] = symbol
                    else:
                        self.taken.add(symbol)


def type_of_global(symbol: Op, program: Program) -> Type | None:
    return naming(symbol, program).type


def is_in_pinning_global(op: Op) -> bool:
    if not (holder := op.parent) or not isinstance(role := holder.traits.role, Global):
        return False
    return role.pins is not None and holder.meets(role.pins)


def is_reference(attribute: ir.Attribute) -> bool:
    if isinstance(attribute, ir.ArrayAttr):
        return all(map(is_reference, attribute))
    return isinstance(attribute, ir.SymbolRefAttr | ir.FlatSymbolRefAttr)
