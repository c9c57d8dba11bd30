"""Code outside the module may call one of its public functions before it returns."""

from dataclasses import dataclass, field

from eggfold.ir import schema
from eggfold.ir.model import Op
from eggfold.verify.interpret.machine import Code, Frame, Machine, Step, arbitrary, digest
from eggfold.verify.interpret.symbols import is_weak

LABEL = "a call back of "  # in the trace


def promises(op: Op | None, name: str) -> bool:
    """`llvm` spells some promises as attributes, and others inside `passthrough`."""
    return op is not None and (name in op.attributes or f'"{name}"' in str(op.attributes.get("passthrough")))


def may_be_reentered(op: Op, code: Code) -> bool:
    role = op.traits.role
    is_reentrant = isinstance(role, schema.Function) and role.reentrant and not promises(op, "norecurse")
    return is_reentrant and bool(code.call) and not code.is_private and not is_weak(op)


@dataclass(slots=True)
class Callbacks:
    """In a quarter of the worlds, each external effect calls one public function. Callbacks do not nest."""

    functions: dict[str, Code] = field(default_factory=dict)
    is_running: bool = False

    def run(self, machine: Machine) -> None:
        if machine.world // 4 % 4 != 1 or self.is_running or not self.functions:
            return
        seed = digest(machine.world, len(machine.trace))
        code = self.functions[sorted(self.functions)[seed % len(self.functions)]]
        arguments = [arbitrary(type_, digest(seed, at)) for at, type_ in enumerate(code.parameters)]
        shown = ", ".join(repr(machine.view(argument, escapes=True)) for argument in arguments)
        assert code.call
        self.is_running = True
        try:
            machine.record(f"{LABEL}{code.name}({shown})", code.call(machine, arguments), sees_all=True)
        finally:
            self.is_running = False

    def after(self, step: Step) -> Step:
        def calling_back(machine: Machine, frame: Frame) -> None:
            step(machine, frame)
            if machine.guesses:  # an unknown op may as well be pure
                self.run(machine)

        return calling_back
