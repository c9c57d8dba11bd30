"""A module's symbols, and the meaning of each op of it that is neither control flow nor a call."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from iree.compiler import ir

from eggfold.ir import schema
from eggfold.ir.meanings import Meaning as Kind
from eggfold.ir.model import Op, Program
from eggfold.verify.interpret import symbols
from eggfold.verify.interpret.constants import constant_value, elements
from eggfold.verify.interpret.opaque import described_dialects
from eggfold.verify.interpret.remarks import PROMISES, remarks_on
from eggfold.verify.interpret.scalars import literal
from eggfold.verify.interpret.tensors import tensor_parts
from eggfold.verify.interpret.values import POISON, mention
from eggfold.verify.validate import memory, tensors
from eggfold.verify.validate.control import DeadEnd, Values
from eggfold.verify.validate.globals import global_of, load_global, store_global
from eggfold.verify.validate.logic import Unmodelled, negated
from eggfold.verify.validate.run import Run
from eggfold.verify.validate.scalars import Meaning, is_set, scalar_meaning
from eggfold.verify.validate.values import (
    Reference,
    Scalar,
    Symbolic,
    Target,
    filled,
    is_reference,
    scalar_of,
    scalars_in,
    shape_of,
    sort_of,
)

# These say where a symbol is put and who may replace it, and not what it computes.
PLACEMENT = ("linkage", "llvm.linkage", "dso_local", "llvm.dso_local", "comdat", "section", "alignment", "visibility_")
ADDRESSES = {"memref.get_global": "name", "llvm.mlir.addressof": "global_name", "func.constant": "value"}


class Module:
    """Raises `Unmodelled` when it gets to something that has no formula."""

    def __init__(self, program: Program, *, is_before: bool) -> None:
        self.program, self.is_before = program, is_before
        self.meanings: dict[Op, tuple[Meaning | None, list[str]]] = {}
        self.constants: dict[int, Scalar] = {}
        # Those of `unexplained_functions` that both modules have. Whatever they do, it is the same in both.
        self.sealed: set[tuple[str, str]] = set()
        self.rounds = False  # whether it has met a float
        if program.types.index_width != 64:
            raise Unmodelled("no model of an index that has not 64 bits")
        with program.inside():
            self.symbols = symbols.symbols_of(program)
            self.globals = {name: global_of(name, op) for name, op in self.symbols.items() if symbols.is_global(op)}
            self.functions = {name: op for name, op in self.symbols.items() if is_function(op)}
            self.initializers = [op for op in symbols.top_level(program) if is_function(op, initializer=True)]
            defined = {name: op for name, op in self.functions.items() if any(op.regions)}
            self.entries = [name for name, op in defined.items() if not symbols.is_private(op)]
            self.gaps = [gap for name in self.globals for gap in self.unexplained(self.symbols[name], PLACEMENT)]
            self.has_weak = any(map(symbols.is_weak, self.symbols.values()))
            self.addressed = {f"@{name}" for name in self.globals if self.symbols[name].dialect in ("llvm", "memref")}
            for op in symbols.top_level(program):
                if not ("sym_name" in op.attributes or op in self.initializers or op.name in symbols.DESCRIPTIONS):
                    raise Unmodelled(f"no model of {mention(op, program.name)}")

    def unexplained(self, op: Op, modelled: Sequence[str]) -> list[str]:
        """The attributes with no model, but for BEFORE's promises. Ignoring those only makes more inputs defined."""
        return [
            f"no model of '{name}' on {mention(op, self.program.name)}"
            for name in remarks_on(op, modelled)
            if not (self.is_before and (name in PROMISES or op.traits.attributes[name] is Kind.PROMISE))
        ]

    def unexplained_functions(self) -> set[tuple[str, str]]:
        """The name and the text of each private function that has an attribute with no model, and names no symbol."""
        with self.program.inside():
            odd = ((name, op) for name, op in self.functions.items() if self.unexplained(op, PLACEMENT) and op.origins)
            own: Iterator[tuple[str, ir.Operation]] = (
                (name, op.origins[0]) for name, op in odd if any(op.regions) and symbols.is_private(op)
            )
            texts = ((name, op.get_asm(print_generic_op_form=True, use_local_scope=True)) for name, op in own)
            return {(name, text) for name, text in texts if "@" not in text and "dense_resource" not in text}

    def meaning(self, op: Op) -> tuple[Meaning | None, list[str]]:
        """What an op does, unless it is control flow or a call, and its gaps."""
        if op not in self.meanings:
            self.rounds |= any(each.type.scalar.is_float for each in op.results)
            modelled: Sequence[str] = PLACEMENT if is_function(op) else ()
            meaning: Meaning | None
            if recorded := tensors.recorded_meaning(op):
                meaning, modelled = recorded
            else:
                meaning = self.by_role(op) or self.by_name(op)
            modelled = (*modelled, "alignment") if op.name in memory.ALIGNED else modelled
            is_opaque = not op.traits.role and not self.is_registered(op)  # its attributes are part of its name
            gaps = [] if is_opaque and not op.regions else self.unexplained(op, modelled)
            if "arg_attrs" in op.attributes or "res_attrs" in op.attributes:
                is_held = isinstance(op.traits.role, schema.Call | schema.Function) or op.name == "func.call_indirect"
                gaps += [] if is_held else [f"no model of attributes on values, in {mention(op, self.program.name)}"]
            self.meanings[op] = meaning, gaps
        return self.meanings[op]

    def is_registered(self, op: Op) -> bool:
        """Whether MLIR or eggfold gives it a meaning."""
        return op.dialect in described_dialects() or self.program.module.context.is_registered_operation(op.name)

    def by_role(self, op: Op) -> Meaning | None:
        if op.name in ADDRESSES:
            return partial(self.address, op.attributes[ADDRESSES[op.name]].value)
        match role := schema.Constant() if op.name == "util.unfoldable_constant" else op.traits.role:
            case schema.Constant() if not op.operands and op.traits.references.isdisjoint(op.attributes):
                value = self.constant(op, role)
                return lambda run, operands: [value]
            case schema.Access(address=None) if op.meets(role.when) and len(op.operands) + len(op.results) == 1:
                name = op.attributes[role.symbol].value
                if isinstance(role, schema.Store):
                    return lambda run, operands: store_global(run, run.globals[name], operands[role.value])
                return lambda run, operands: load_global(run, run.globals[name], op.results[0])
        return None

    def by_name(self, op: Op) -> Meaning | None:
        if isinstance(role := op.traits.role, schema.Access) and not op.meets(role.when):
            return None
        if op.name == "llvm.icmp" and is_reference(op.operands[0].type.text):
            return partial(memory.compare_pointers, op)
        if function := memory.OPS.get(op.name) or tensors.OPS.get(op.name) or OPS.get(op.name):
            return partial(function, op)
        if op.name.startswith("llvm.intr.dbg."):
            return lambda run, operands: []
        if role or not (scalar := scalar_meaning(op, registered=self.is_registered(op))):
            return None
        if not any(each.type.element for each in (*op.operands, *op.results)):
            return scalar
        return partial(tensors.elementwise, op, scalar) if op.dialect in ("arith", "math") else None

    def address(self, name: str, run: Run, operands: Values) -> list[Symbolic]:
        if name not in self.globals | self.functions or symbols.linkage(self.symbols[name]) == "extern_weak":
            raise Unmodelled(f"no model of the address of @{name}")
        return [Reference((Target(True, name if name in self.functions else run.globals[name]),))]

    def constant(self, op: Op, role: schema.Constant) -> Symbolic:
        type_, is_zero = op.results[0].type, op.name in ("llvm.mlir.zero", "llvm.mlir.null")
        if op.name == "llvm.mlir.undef":  # it is no poison, so BEFORE's must not be taken for one
            raise Unmodelled(f"no model of {mention(op, self.program.name)}")
        if op.name == "llvm.mlir.poison":
            return poison(op, None, ())[0]
        if is_zero and is_reference(type_.text):
            return Reference((Target(True, None),))
        element, attribute = type_.scalar.text, role.stands_for or op.attributes.get(role.value, op.name)
        sort_of(element)
        if is_zero:
            cells = [literal("0", element)]
        elif type_.element:
            shape_of(type_)
            if not isinstance(attribute, ir.DenseElementsAttr):
                raise Unmodelled(f"no model of the constant of {mention(op, self.program.name)}")
            tensor = tensor_parts(type_.text) and constant_value(attribute, type_.text)
            cells = elements(attribute, element) if tensor is None else tensor.array.ravel().tolist()
        else:
            cells = [constant_value(attribute, element)]
        value = filled(type_, lambda at: scalar_of(cells[at % len(cells)], element))
        self.constants.update((each.value.get_id(), each) for each in scalars_in(value)[:4] if each.poison is False)
        return value


def is_function(op: Op, *, initializer: bool = False) -> bool:
    return isinstance(op.traits.role, schema.Function) and op.traits.role.initializer == initializer


def poison(op: Op, run: Run | None, operands: Values) -> list[Symbolic]:
    if is_reference((type_ := op.results[0].type).text):
        return [Reference((), True)]
    return [filled(type_, lambda at: scalar_of(POISON, type_.scalar.text))]


def abort_unless(op: Op, run: Run, operands: Values) -> list[Symbolic]:
    run.abort_if(negated(is_set(run.defined(operands[0]))) if operands else True)
    return []


def assume(op: Op, run: Run, operands: Values) -> list[Symbolic]:
    if len(operands) != 1:
        raise Unmodelled("no model of an operand bundle")
    run.undefined_if(negated(is_set(run.defined(operands[0]))))
    return []


def unreachable(op: Op, run: Run, operands: Values) -> list[Symbolic]:
    run.undefined_if(True)
    raise DeadEnd


OPS: dict[str, Callable[[Op, Run, Values], list[Symbolic]]] = {
    "ub.poison": poison,
    "cf.assert": abort_unless,
    "llvm.intr.trap": abort_unless,
    "llvm.intr.assume": assume,
    "llvm.unreachable": unreachable,
    "llvm.intr.expect": lambda op, run, operands: [operands[0]],
    "util.optimization_barrier": lambda op, run, operands: list(operands),
}
