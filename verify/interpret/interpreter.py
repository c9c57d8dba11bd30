"""A module's ops, compiled once to Python closures."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from eggfold.ir import schema
from eggfold.ir.model import Block, Op, Program, walk
from eggfold.ir.tables import Effect
from eggfold.verify.interpret import control, memory, opaque
from eggfold.verify.interpret.control import bind
from eggfold.verify.interpret.machine import Callee, Code, Frame, Machine, Region, Step, defined, step_of, types_of
from eggfold.verify.interpret.scalars import Scalar, literal, scalar_op
from eggfold.verify.interpret.values import (
    NULL,
    POINTER,
    POISON,
    Aborted,
    Buffer,
    Datum,
    OutOfSteps,
    Pointer,
    Token,
    Unsupported,
    modelling,
)

ADDRESS_OPS = {"memref.get_global": "name", "util.global.address": "global"}


def symbols_of(program: Program) -> dict[str, Op]:
    ops = (op for block in program.root.regions[0] for op in block.ops)
    return {op.attributes["sym_name"].value: op for op in ops if "sym_name" in op.attributes}


def is_global(op: Op) -> bool:
    return isinstance(op.traits.role, schema.Global) or op.name == "memref.global"


class Interpreter:
    """Raises `Unsupported` if the module has an op that it cannot model."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.symbols = symbols_of(program)
        self.reached: set[Block] = set()
        self.globals: dict[str, Buffer] = {}
        self.functions: dict[str, Code] = {}
        self.initializers: list[Callee] = []
        self.constants: list[Datum] = []
        with program.inside():
            for name, op in self.symbols.items():
                with modelling(op, self.program.name):
                    self.declare(name, op)
            for op in (op for block in program.root.regions[0] for op in block.ops):
                with modelling(op, self.program.name):
                    self.define(op)
            self.public_globals = [name for name in self.globals if not opaque.is_private(self.symbols[name])]

    def start(self, world: int) -> Machine:
        """A fresh instance, whose initializers have yet to run."""
        machine = Machine(world)
        machine.globals = {name: replace(buffer, cells=buffer.cells.copy()) for name, buffer in self.globals.items()}
        machine.exposed = {machine.globals[name]: f"@{name}" for name in self.public_globals}
        return machine

    def initialize(self, machine: Machine, arguments: Sequence[Datum]) -> Sequence[Datum]:
        for initializer in self.initializers:
            initializer(machine, arguments)
        return ()

    def coverage(self) -> float:
        """The share of the ops inside functions whose block has been entered."""
        inner = [op for op in walk(self.program.root)[1:] if op.parent is not self.program.root]
        return sum(op.block in self.reached for op in inner) / max(len(inner), 1)

    def declare(self, name: str, op: Op) -> None:
        if is_global(op):
            self.globals[name] = buffer = memory.initial_buffer(op)
            self.constants += buffer.cells[:8] if buffer.element else ()
        elif isinstance(op.traits.role, schema.Function):
            label = "a function" if any(op.regions) else f"@{name}"
            self.functions[name] = Code(label, memory.is_mergeable(op))

    def define(self, op: Op) -> None:
        role = op.traits.role
        name = op.attributes["sym_name"].value if "sym_name" in op.attributes else None
        if isinstance(role, schema.Function) and role.initializer:
            self.initializers.append(self.function(op))
        elif name in self.functions:
            if any(op.regions):
                self.functions[name].call = self.function(op)
        elif name in self.globals and any(op.regions):
            self.initializers.insert(0, self.global_initializer(name, op))
        elif name is None or any(op.regions):
            raise Unsupported(op=op)

    def global_initializer(self, name: str, op: Op) -> Callee:
        body, type_ = self.region(op.regions[0]), op.regions[0][-1].ops[-1].operands[0].type.text

        def run(machine: Machine, arguments: Sequence[Datum]) -> Sequence[Datum]:
            machine.globals[name].cells = memory.to_bytes(body(machine, Frame(), ())[0], type_)
            return ()

        return run

    def function(self, op: Op) -> Callee:
        body = self.region(op.regions[0])
        if "llvm.byval" in str(op.attributes.get("arg_attrs")):
            raise Unsupported("an argument passed by value")
        sure_arguments, sure_results = never_poison(op, "arg_attrs"), never_poison(op, "res_attrs")

        def call(machine: Machine, arguments: Sequence[Datum]) -> Sequence[Datum]:
            machine.depth -= 1
            if machine.depth < 0:
                raise OutOfSteps
            results = body(machine, Frame(), sure_arguments(arguments))
            machine.depth += 1
            return sure_results(results)

        return call

    def region(self, blocks: list[Block]) -> Region:
        return control.region_of(blocks, self.step, self.reached)

    def step(self, op: Op) -> Step:
        with modelling(op, self.program.name):
            step = control.structured(op, self.region) if op.regions else self.by_role(op) or self.by_name(op)
            registered = self.program.module.context.is_registered_operation(op.name)
            return step or opaque.unknown_op(op, self.symbols, self.globals, registered=registered)

    def by_role(self, op: Op) -> Step | None:
        match role := op.traits.role:
            case schema.Constant():
                return self.constant(op, role)
            case schema.Call():
                return self.call(op, op.attributes[role.callee].value if role.callee in op.attributes else None)
            case schema.Access(address=int(address)):
                return memory.access(op, address, role.value if isinstance(role, schema.Store) else None)
            case schema.Load():
                name = self.global_name(op, role.symbol)
                return step_of(op, lambda machine, *operands: machine.globals[name].cells[0])
            case schema.Store(value=stored):
                name = self.global_name(op, role.symbol)

                def store(machine: Machine, *operands: Datum) -> None:
                    machine.globals[name].cells[0] = operands[stored]

                return step_of(op, store)
        return None

    def by_name(self, op: Op) -> Step | None:
        if scalar := scalar_op(op.name, op.attributes, types_of(op.operands), types_of(op.results)):
            return scalar_step(op, scalar)
        if op.name in memory.OPS:
            return memory.OPS[op.name](op)
        match op.name:
            case "memref.get_global" | "util.global.address":
                return self.address(op, ADDRESS_OPS[op.name])
            case "util.unfoldable_constant" | "ub.poison":
                return self.constant(op, schema.Constant())
            case "index.sizeof":
                return step_of(op, lambda machine: 64)
            case "func.call_indirect":
                return self.call(op, None)
            case "util.optimization_barrier":
                return lambda machine, frame: bind(frame, op.results, [frame[operand] for operand in op.operands])
            case "cf.assert" | "llvm.intr.trap":
                return step_of(op, abort_unless)
        return None

    def global_name(self, op: Op, attribute: str) -> str:
        name: str = op.attributes[attribute].value
        if name not in self.globals:
            raise Unsupported(f"the global @{name}")
        return name

    def address(self, op: Op, attribute: str) -> Step:
        if code := self.functions.get(op.attributes[attribute].value):
            return step_of(op, lambda machine: code)
        name = self.global_name(op, attribute)
        if op.results[0].type.text.startswith("memref"):
            return step_of(op, lambda machine: machine.globals[name])
        return step_of(op, lambda machine: Pointer(machine.globals[name]))

    def constant(self, op: Op, role: schema.Constant) -> Step:
        if reference := op.traits.references & op.attributes.keys():
            return self.address(op, min(reference))
        (result,) = op.results
        type_ = result.type.text
        value: Datum
        if op.name in ("llvm.mlir.undef", "llvm.mlir.poison", "ub.poison"):
            value = POISON
        elif op.name in ("llvm.mlir.zero", "llvm.mlir.null"):
            value = NULL if type_ == POINTER else literal("0", type_)
        else:
            value = memory.constant_value(role.stands_for or str(op.attributes.get(role.value, op.name)), type_)
        self.constants.append(value)

        def step(machine: Machine, frame: Frame) -> None:
            frame[result] = value

        return step

    def call(self, op: Op, name: str | None) -> Step:
        """With no name, the first operand is the function."""
        direct = None if name is None else self.functions[name]
        operands = op.operands if direct else op.operands[1:]
        declaration = self.symbols[name] if name is not None and not any(self.symbols[name].regions) else None
        effect = opaque.external_effect(declaration) if declaration else Effect.UNKNOWN
        sure = never_poison(op, "arg_attrs")

        def step(machine: Machine, frame: Frame) -> None:
            target = direct or defined(frame[op.operands[0]], "a callee")
            if not isinstance(target, Code | Token):
                raise Unsupported("a call to an unknown address", op)
            callee = target.call if isinstance(target, Code) else None
            callee = callee or opaque.behaviour(machine.view(target, escapes=False), effect, types_of(op.results))
            bind(frame, op.results, callee(machine, sure([frame[operand] for operand in operands])))

        return step


def never_poison(op: Op, attribute: str) -> Callable[[Sequence[Datum]], Sequence[Datum]]:
    """A filter that holds values to their `noundef` attributes."""
    positions = [at for at, each in enumerate(op.attributes.get(attribute, ())) if "llvm.noundef" in each]

    def checked(values: Sequence[Datum]) -> Sequence[Datum]:
        for position in positions:
            defined(values[position], "a noundef value")
        return values

    return checked


def abort_unless(machine: Machine, condition: Datum = 0) -> None:
    if not defined(condition, "an assertion"):
        raise Aborted


def scalar_step(op: Op, scalar: Scalar) -> Step:
    apply, is_open, result = scalar.apply, scalar.is_open, op.results[0]

    def general(machine: Machine, frame: Frame) -> None:
        operands = [frame[operand] for operand in op.operands]
        if is_open and is_open(*operands):
            machine.choices[op.name, result.type.text, repr(operands)] = op
        value = apply(*operands)
        frame.update(zip(op.results, value if len(op.results) > 1 else (value,), strict=True))

    if is_open or len(op.results) > 1 or len(op.operands) != 2:
        return general
    left, right = op.operands

    def binary(machine: Machine, frame: Frame) -> None:
        frame[result] = apply(frame[left], frame[right])

    return binary
