"""How each family of dialects spells what the generator asks for. Ops go by their `arith` names."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from eggfold.verify.generate.writer import Var, Vars, Writer, declared, names, typed, types
from eggfold.verify.interpret.floats import FORMATS
from eggfold.verify.interpret.scalars import SYNONYMS
from eggfold.verify.interpret.values import POINTER, Datum, integer_width, signed

CELLS = 4  # in every buffer
LLVM_ONLY = frozenset({"promised_call", "promised_pointer", "promised_memory", "linked_constants", "inserted_field"})
FUNC_ONLY = frozenset({"short_loop", "affine_map", "inserted_element", "tested_size"})


@dataclass(frozen=True)
class Global:
    name: str
    type: str
    mutable: bool = True


@dataclass(frozen=True)
class Marks:
    """What a function or a call says besides its types. Each attribute is text, or empty."""

    linkage: str = ""
    attribute: str = ""
    parameters: Mapping[int, str] = field(default_factory=dict)
    result: str = ""


UNMARKED = Marks()


def marked(items: Sequence[str], attributes: Mapping[int, str]) -> str:
    return ", ".join(f"{item} {{{attributes[at]}}}" if attributes.get(at) else item for at, item in enumerate(items))


def braced(prefix: str, *attributes: str) -> str:
    listed = ", ".join(filter(None, attributes))
    return listed and f" {prefix}{{{listed}}}"


def number(value: Datum, type_: str) -> str:
    """As an attribute, with its type."""
    if type_ == "i1":
        return "true" if value % 2 else "false"
    if type_ not in FORMATS:
        return f"{signed(value % (1 << integer_width(type_)), integer_width(type_))} : {type_}"
    value = FORMATS[type_].round(float(value))
    plain = math.isfinite(value) and "e" not in repr(float(value))
    return f"{float(value) if plain else hex(FORMATS[type_].to_bits(value))} : {type_}"


class FuncSyntax:
    """`func` and `ml_program`, with `arith`, `cf`, `scf` and `memref`."""

    functions, branches = "func", "cf"
    index = "index"
    most_results = 6
    structured = True
    pin = ""  # keeps a function from being inlined
    lacks: frozenset[str] = frozenset({"initializer"}) | LLVM_ONLY

    def constant(self, value: Datum, type_: str) -> str:
        return f"arith.constant {number(value, type_)}"

    def has(self, name: str) -> bool:
        return True

    def operation(self, name: str, operands: Vars, flag: str = "") -> str:
        return f"arith.{name} {names(operands)} {flag}".rstrip() + f" : {operands[-1].type}"

    def comparison(self, predicate: str, a: Var, b: Var) -> str:
        return f"arith.cmp{'f' if a.type in FORMATS else 'i'} {predicate}, {a}, {b} : {a.type}"

    def cast(self, name: str, value: Var, type_: str, flag: str = "") -> str:
        flag = "" if flag == "nneg" else flag  # MLIR 22 has it only in `llvm`
        return f"arith.{name} {value} {flag}".rstrip() + f" : {value.type} to {type_}"

    def switch(self, selector: Var, default: str, cases: dict[int, str]) -> str:
        listed = "".join(f", {value}: {label}" for value, label in cases.items())
        return f"cf.switch {selector} : {selector.type}, [default: {default}{listed}]"

    def signature(self, name: str, parameters: Vars, results: Sequence[str], marks: Marks) -> str:
        arrow = f" -> ({marked(results, {0: marks.result})})" if results else ""
        return f"@{name}({marked([declared([each]) for each in parameters], marks.parameters)}){arrow}"

    def header(
        self, name: str, parameters: Vars, results: Sequence[str], marks: Marks, *, public: bool, pinned: bool
    ) -> str:
        linkage = marks.linkage and f"llvm.linkage = #llvm.linkage<{marks.linkage}>"
        start = f"{self.functions}.func {'' if public or linkage else 'private '}"
        attributes = braced("attributes ", linkage, marks.attribute, self.pin * pinned)
        return start + self.signature(name, parameters, results, marks) + attributes

    def declaration(self, name: str, parameters: Vars, results: Sequence[str]) -> str:
        return self.header(name, parameters, results, UNMARKED, public=False, pinned=False)

    def call(self, name: str, arguments: Vars, results: Sequence[str]) -> str:
        return f"{self.functions}.call @{name}({names(arguments)}) : ({types(arguments)}) -> ({', '.join(results)})"

    def return_(self, values: Vars) -> str:
        return f"{self.functions}.return {typed(values)}"

    def function_address(self, out: Writer, name: str, signature: str) -> Var:
        return out.value(f"func.constant @{name} : {signature}", signature)

    def indirect_call(self, address: Var, arguments: Vars, signature: str) -> str:
        return f"func.call_indirect {address}({names(arguments)}) : {signature}"

    def global_(self, global_: Global, initial: Datum, *, public: bool, pinned: bool) -> str:
        kind = ("public" if public else "private") + " mutable" * global_.mutable
        value = "" if initial is None else f"({number(initial, global_.type)})"
        return f"ml_program.global {kind} @{global_.name}{value} : {global_.type}"

    def load(self, out: Writer, global_: Global) -> Var:
        name = "global_load" if global_.mutable else "global_load_const"
        return out.value(f"ml_program.{name} @{global_.name} : {global_.type}", global_.type)

    def store(self, out: Writer, global_: Global, value: Var) -> None:
        out.emit(f"ml_program.global_store @{global_.name} = {value} : {value.type}")

    def buffer_type(self, element: str) -> str:
        return f"memref<{CELLS}x{element}>"

    def allocate(self, out: Writer, element: str) -> Var:
        return out.value(f"memref.alloc() : {self.buffer_type(element)}", self.buffer_type(element))

    def table(self, name: str, element: str, values: Sequence[int], *, constant: bool) -> str:
        kind = '"private"' + " constant" * constant
        return f"memref.global {kind} @{name} : {self.buffer_type(element)} = dense<{list(values)}>"

    def table_address(self, out: Writer, name: str, element: str) -> Var:
        return out.value(f"memref.get_global @{name} : {self.buffer_type(element)}", self.buffer_type(element))

    def read(self, out: Writer, buffer: Var, index: Var, element: str) -> Var:
        return out.value(f"memref.load {buffer}[{index}] : {buffer.type}", element)

    def write(self, out: Writer, buffer: Var, index: Var, value: Var) -> None:
        out.emit(f"memref.store {value}, {buffer}[{index}] : {buffer.type}")


class UtilSyntax(FuncSyntax):
    """IREE's `util`, with `arith`, `cf` and `scf`."""

    functions = "util"
    pin = "inlining_policy = #util.inline.never"
    lacks = LLVM_ONLY | FUNC_ONLY | {"memory", "unread_buffer", "indirect_call", "linked_twins", "promised_parameter"}

    def global_(self, global_: Global, initial: Datum, *, public: bool, pinned: bool) -> str:
        kind = ("public" if public else "private") + " mutable" * global_.mutable
        policy = " <inlining_policy = #util.inline.never>" * pinned
        value = f": {global_.type}" if initial is None else f"= {number(initial, global_.type)}"
        return f"util.global {kind} @{global_.name}{policy} {value}"

    def load(self, out: Writer, global_: Global) -> Var:
        return out.value(f"util.global.load @{global_.name} : {global_.type}", global_.type)

    def store(self, out: Writer, global_: Global, value: Var) -> None:
        out.emit(f"util.global.store {value}, @{global_.name} : {value.type}")


class LlvmSyntax(FuncSyntax):
    """The scalar part of `llvm`."""

    functions = branches = "llvm"
    index = "i64"
    most_results = 1
    structured = False
    lacks = frozenset({"initializer", "odd_floats"}) | FUNC_ONLY

    def __init__(self) -> None:
        self.names = {name: own for own, name in SYNONYMS["llvm"].items() if not own.startswith("intr.")}
        self.names |= {name: name for name in ("select", "sitofp", "uitofp", "fptosi")}

    def constant(self, value: Datum, type_: str) -> str:
        return f"llvm.mlir.constant({number(value, type_)}) : {type_}"

    def has(self, name: str) -> bool:
        return name in self.names

    def operation(self, name: str, operands: Vars, flag: str = "") -> str:
        if flag.startswith("fastmath"):  # versions of MLIR agree on its generic form alone
            signature = f"({types(operands)}) -> {operands[0].type}"
            return f'"llvm.{self.names[name]}"({names(operands)}) <{{fastmathFlags = #llvm.{flag}}}> : {signature}'
        words = (flag, names(operands)) if flag in ("exact", "nneg") else (names(operands), flag)
        listed = f"i1, {operands[1].type}" if name == "select" else operands[0].type
        return " ".join(filter(None, (f"llvm.{self.names[name]}", *words, ":", listed)))

    def comparison(self, predicate: str, a: Var, b: Var) -> str:
        predicate = f"_{predicate}" if predicate in ("true", "false") else predicate
        return f'llvm.{"f" if a.type in FORMATS else "i"}cmp "{predicate}" {a}, {b} : {a.type}'

    def cast(self, name: str, value: Var, type_: str, flag: str = "") -> str:
        return f"{self.operation(name, [value], flag)} to {type_}"

    def switch(self, selector: Var, default: str, cases: dict[int, str]) -> str:
        listed = ", ".join(f"{value}: {label}" for value, label in cases.items())
        return f"llvm.switch {selector} : {selector.type}, {default} [{listed}]"

    def header(
        self, name: str, parameters: Vars, results: Sequence[str], marks: Marks, *, public: bool, pinned: bool
    ) -> str:
        start = f"llvm.func {marks.linkage or ('external' if public else 'internal')} "
        return start + self.signature(name, parameters, results, marks) + braced("attributes ", marks.attribute)

    def marked_call(self, name: str, arguments: Vars, results: Sequence[str], marks: Marks) -> str:
        signature = (
            f"({marked([each.type for each in arguments], marks.parameters)}) -> ({marked(results, {0: marks.result})})"
        )
        return f"llvm.call @{name}({names(arguments)}){braced('', marks.attribute)} : {signature}"

    def declaration(self, name: str, parameters: Vars, results: Sequence[str]) -> str:
        return self.header(name, parameters, results, UNMARKED, public=True, pinned=False)

    def function_address(self, out: Writer, name: str, signature: str) -> Var:
        return self.table_address(out, name, signature)

    def indirect_call(self, address: Var, arguments: Vars, signature: str) -> str:
        return f"llvm.call {address}({names(arguments)}) : {POINTER}, {signature}"

    def global_(self, global_: Global, initial: Datum, *, public: bool, pinned: bool) -> str:
        kind = ("external" if public else "internal") + " constant" * (not global_.mutable)
        value = number(0 if initial is None else initial, global_.type)
        return f"llvm.mlir.global {kind} @{global_.name}({value}) : {global_.type}"

    def load(self, out: Writer, global_: Global) -> Var:
        address = self.table_address(out, global_.name, global_.type)
        return out.value(f"llvm.load {address} : {POINTER} -> {global_.type}", global_.type)

    def store(self, out: Writer, global_: Global, value: Var) -> None:
        out.emit(f"llvm.store {typed([value, self.table_address(out, global_.name, global_.type)])}")

    def buffer_type(self, element: str) -> str:
        return POINTER

    def allocate(self, out: Writer, element: str) -> Var:
        count = out.value(self.constant(CELLS, "i32"), "i32")
        return out.value(f"llvm.alloca {count} x {element} : (i32) -> {POINTER}", POINTER)

    def table(self, name: str, element: str, values: Sequence[int], *, constant: bool) -> str:
        kind, contents = "internal" + " constant" * constant, f"dense<{list(values)}> : tensor<{CELLS}x{element}>"
        return f"llvm.mlir.global {kind} @{name}({contents}) : !llvm.array<{CELLS} x {element}>"

    def table_address(self, out: Writer, name: str, element: str) -> Var:
        return out.value(f"llvm.mlir.addressof @{name} : {POINTER}", POINTER)

    def cell(self, out: Writer, buffer: Var, index: Var, element: str) -> Var:
        text = f"llvm.getelementptr inbounds {buffer}[{index}] : ({POINTER}, {index.type}) -> {POINTER}, {element}"
        return out.value(text, POINTER)

    def read(self, out: Writer, buffer: Var, index: Var, element: str) -> Var:
        return out.value(f"llvm.load {self.cell(out, buffer, index, element)} : {POINTER} -> {element}", element)

    def write(self, out: Writer, buffer: Var, index: Var, value: Var) -> None:
        out.emit(f"llvm.store {typed([value, self.cell(out, buffer, index, value.type)])}")
