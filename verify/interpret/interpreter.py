"""A module's ops, compiled once to Python closures."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from eggfold.ir import schema
from eggfold.ir.model import Block, Op, Program, walk
from eggfold.ir.tables import Effect
from eggfold.verify.interpret import calls, control, elementwise, memory, opaque, pointers, symbols
from eggfold.verify.interpret.arithmetic import ROUNDED, Arithmetic
from eggfold.verify.interpret.callbacks import Callbacks, may_be_reentered
from eggfold.verify.interpret.constants import constant_value
from eggfold.verify.interpret.control import bind
from eggfold.verify.interpret.layout import filled, to_bytes
from eggfold.verify.interpret.machine import (
    Callee,
    Code,
    Frame,
    Machine,
    Region,
    Step,
    defined,
    digest,
    scramble,
    step_of,
    types_of,
)
from eggfold.verify.interpret.promises import attributes_of
from eggfold.verify.interpret.remarks import noting, remarks_on, worded
from eggfold.verify.interpret.scalars import scalar_op
from eggfold.verify.interpret.stablehlo import operation, steps
from eggfold.verify.interpret.structured import ops
from eggfold.verify.interpret.values import NULL, POISON, Aborted, Buffer, Datum, Pointer, Unsupported, modelling

ADDRESS_OPS = {"memref.get_global": "name", "util.global.address": "global"}
OTHER_LAYOUT = re.compile(r'"big"|!llvm\.ptr = dense<\[?(?!64)\d')


class Interpreter:
    """Raises `Unsupported` if the module has an op that it cannot model."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.symbols = symbols.symbols_of(program)
        self.reached: set[Block] = set()
        self.globals: dict[str, Buffer] = {}
        self.functions: dict[str, Code] = {}
        self.initializers: list[Callee] = []
        self.constants: list[Datum] = []
        self.has_tensors = False  # whether it works on any, or on vectors, views or affine loops
        self.undeclared: dict[str, Buffer] = {}  # the outside's globals that this module does not name
        self.callbacks = Callbacks()
        with program.inside():
            with modelling(program.root, program.name):
                if OTHER_LAYOUT.search(str(program.root.attributes.get("dlti.dl_spec"))):
                    raise Unsupported("a target that is big-endian or has other than 64-bit pointers")
            for name, op in self.symbols.items():
                with modelling(op, self.program.name):
                    self.declare(name, op)
            self.external = {name for name in self.globals if symbols.is_external(self.symbols[name])}
            self.weak = {name for name in self.globals if symbols.is_weak(self.symbols[name])}
            for op in symbols.top_level(program):
                with modelling(op, self.program.name):
                    self.define(op)
            self.callbacks.functions = {
                name: code for name, code in self.functions.items() if may_be_reentered(self.symbols[name], code)
            }
            self.public_globals = [
                name for name in self.globals if name in self.external or not symbols.is_private(self.symbols[name])
            ]

    def start(self, world: int, arithmetic: Arithmetic = ROUNDED) -> Machine:
        """A fresh instance, whose initializers have yet to run."""
        machine = Machine(world, arithmetic)
        machine.globals = {name: replace(buffer, cells=buffer.cells.copy()) for name, buffer in self.globals.items()}
        machine.exposed = {machine.globals[name]: f"@{name}" for name in self.public_globals}
        for name in self.external | self.weak if machine.relinks else self.external:
            scramble(machine.globals[name], digest(world, name))
        for name, buffer in self.undeclared.items():
            machine.exposed[scramble(replace(buffer, cells=buffer.cells.copy()), digest(world, name))] = f"@{name}"
        return machine

    def share_outside(self, other: Interpreter) -> None:
        """An external global exists whether or not a module declares it, so a lost store to it shows."""
        self.undeclared = {name: other.globals[name] for name in sorted(other.external - {*self.public_globals})}
        for name in self.callbacks.functions.keys() - other.callbacks.functions.keys():  # both get the same calls
            del self.callbacks.functions[name]

    def initialize(self, machine: Machine, arguments: Sequence[Datum]) -> Sequence[Datum]:
        for initializer in self.initializers:
            initializer(machine, arguments)
        return ()

    def coverage(self) -> float:
        """The share of the ops inside functions whose block has been entered."""
        inner = [op for op in walk(self.program.root)[1:] if op.parent is not self.program.root]
        return sum(op.block in self.reached for op in inner) / max(len(inner), 1)

    def declare(self, name: str, op: Op) -> None:
        if symbols.is_global(op):
            self.globals[name] = buffer = symbols.initial_buffer(op)
            self.constants += buffer.cells[:8] if buffer.element else ()
        elif isinstance(op.traits.role, schema.Function):
            own = any(op.regions)
            self.functions[name] = Code(name, own and symbols.is_private(op), own and symbols.is_mergeable(op))

    def define(self, op: Op) -> None:
        role = op.traits.role
        name = op.attributes["sym_name"].value if "sym_name" in op.attributes else None
        if isinstance(role, schema.Function) and role.initializer:
            self.initializers.append(calls.function(op, self.region(op.regions[0])))
        elif name in self.functions:
            if any(op.regions):
                self.functions[name].parameters = tuple(types_of(op.regions[0][0].args))
                self.functions[name].call = calls.function(op, self.region(op.regions[0]))
        elif name in self.globals and any(op.regions):
            self.initializers.insert(0, self.global_initializer(name, op))
        elif op.name == "llvm.mlir.global_ctors":
            listed = zip(op.attributes["priorities"], op.attributes["ctors"], strict=True)
            for _, symbol in sorted(listed, key=lambda pair: pair[0].value):
                self.initializers.append(self.constructor(symbol.value))
        elif op.name not in symbols.DESCRIPTIONS and (name is None or any(op.regions)):
            raise Unsupported(op=op)

    def constructor(self, name: str) -> Callee:
        if not any((op := self.symbols[name]).regions):
            raise Unsupported(f"the external constructor @{name}")
        return calls.function(op, self.region(op.regions[0]))

    def global_initializer(self, name: str, op: Op) -> Callee:
        body, type_ = self.region(op.regions[0]), op.regions[0][-1].ops[-1].operands[0].type.text

        def run(machine: Machine, arguments: Sequence[Datum]) -> Sequence[Datum]:
            if name not in self.external and not (machine.relinks and name in self.weak):
                machine.globals[name].cells = to_bytes(body(machine, Frame(), ())[0], type_, padding=0)
            return ()

        return run

    def region(self, blocks: list[Block]) -> Region:
        return control.region_of(blocks, self.step, self.reached)

    def step(self, op: Op) -> Step:
        with modelling(op, self.program.name):
            if op.name.startswith("llvm.intr.dbg."):
                return lambda machine, frame: None
            if op.dialect in ("stablehlo", "chlo") and (step := steps.step_for(op, self.region)):
                self.has_tensors = True
                return noting(op, remarks_on(op, operation.MODELLED), step)
            if step := control.structured(op, self.region) if op.regions else self.by_role(op) or self.by_name(op):
                remarks = remarks_on(op, ["alignment"] * (op.name in ("memref.alloc", "memref.alloca")))
                if not isinstance(op.traits.role, schema.Call):  # an intrinsic has attributes on its operands too
                    entries = enumerate([*attributes_of(op, "arg_attrs"), *attributes_of(op, "res_attrs")])
                    remarks |= {f"{word} on value {at}": "unit" for at, entry in entries for word in worded(entry)}
                return noting(op, remarks, step)
            if step := ops.step_for(op, self):
                self.has_tensors = True
                return noting(op, remarks_on(op, ops.MODELLED), step)
            registered = self.program.module.context.is_registered_operation(op.name)
            step = opaque.unknown_op(op, self.symbols, self.globals, registered=registered)
            return self.callbacks.after(step) if op.effect is Effect.UNKNOWN and op.traits.calls_back else step

    def by_role(self, op: Op) -> Step | None:
        match role := op.traits.role:
            case schema.Constant():
                return self.constant(op, role)
            case schema.Call():
                direct = self.functions[op.attributes[role.callee].value] if role.callee in op.attributes else None
                return calls.call(op, direct, self.symbols, self.callbacks)
            case schema.Access(address=int(address)):
                return pointers.access(op, address, role.value if isinstance(role, schema.Store) else None)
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
            return elementwise.scalar_step(op, scalar)
        if compile_op := memory.OPS.get(op.name) or pointers.OPS.get(op.name):
            return compile_op(op)
        match op.name:
            case name if name in ADDRESS_OPS:
                return self.address(op, ADDRESS_OPS[name])
            case "util.unfoldable_constant" | "ub.poison":
                return self.constant(op, schema.Constant())
            case "index.sizeof":
                return step_of(op, lambda machine: 64)
            case "func.call_indirect":
                return calls.call(op, None, self.symbols, self.callbacks)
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
        symbol = self.symbols.get(op.attributes[attribute].value)
        optional = symbol is not None and symbols.linkage(symbol) == "extern_weak"
        if code := self.functions.get(op.attributes[attribute].value):
            return step_of(op, lambda machine: NULL if optional and machine.relinks else code)
        name = self.global_name(op, attribute)
        if op.results[0].type.text.startswith("memref"):
            return step_of(op, lambda machine: machine.globals[name])
        return step_of(op, lambda machine: NULL if optional and machine.relinks else Pointer(machine.globals[name]))

    def constant(self, op: Op, role: schema.Constant) -> Step:
        if reference := op.traits.references & op.attributes.keys():
            return self.address(op, min(reference))
        (result,) = op.results
        type_ = result.type.text
        value: Datum
        if op.name in ("llvm.mlir.undef", "llvm.mlir.poison", "ub.poison"):
            value = POISON
        elif op.name in ("llvm.mlir.zero", "llvm.mlir.null"):
            value = filled(type_, 0)
        else:
            value = constant_value(role.stands_for or op.attributes.get(role.value, op.name), type_)
        self.constants.append(value)

        def step(machine: Machine, frame: Frame) -> None:
            frame[result] = value

        return step


def abort_unless(machine: Machine, condition: Datum = 0) -> None:
    if not defined(condition, "an assertion"):
        raise Aborted
